"""transitsig's speed beside its peers in one run. The method is in docs/speed.md."""

from functools import cache
from pathlib import Path

import field_speed
import h5py
import workloads
from common import Planet, real_data
from measure import Rows, Timing, isolated, once, python, run_parts, seconds, timed, verdict
from measure import transitsig_command as command
from workloads import KEPLER, LONG_STARS, ROWS, SIX_PLANETS, SPREAD, SUN, Workload


@cache
def _star(work: Workload, scratch: Path, planets: tuple[Planet, ...] | None = None) -> Path:
    """With the workload's own planet, unless others are given."""
    path = scratch / f"{abs(hash((work, planets)))}.npy"
    isolated(work.save, path, (work.planet,) if planets is None else planets)
    return path


def _on_defaults(
    work: Workload, scratch: Path, planets: tuple[Planet, ...]
) -> tuple[Timing, float]:
    star = _star(work, scratch, planets)
    return isolated(workloads.time_defaults, star, work.planet.host, planets)


@cache
def _ours(work: Workload, scratch: Path) -> tuple[Timing, float]:
    return isolated(workloads.time_search, work, _star(work, scratch))


@cache
def _peer(name: str, work: Workload, scratch: Path) -> tuple[tuple[Timing, Timing], float]:
    return isolated(workloads.time_peer, name, work, _star(work, scratch))


def _name(work: Workload) -> str:
    return "{}, {:g}-{:g} d".format(work.label, *work.periods)


def _found(*timings: Timing) -> str:
    return " / ".join("yes" if timing.value else "NO" for timing in timings)


def rows(scratch: Path) -> Rows:
    """The whole search against wotan + gerbls (CPU time, one thread; pairs are ours / theirs)"""
    yield [
        "Work",
        "transitsig",
        "wotan",
        "gerbls",
        "Times faster",
        "Goal",
        "Peak MB",
        "Planet found",
    ]
    for work in ROWS:
        ours, our_memory = _ours(work, scratch)
        (wotan, gerbls), their_memory = _peer("gerbls", work, scratch)
        ratio = (wotan.cpu + gerbls.cpu) / ours.cpu
        yield [
            _name(work),
            *(seconds(timing.cpu) for timing in (ours, wotan, gerbls)),
            f"{ratio:.2f}",
            verdict(f"{work.goal:g}", ratio >= work.goal and ours.value),
            f"{our_memory:.0f} / {their_memory:.0f}",
            _found(ours, gerbls),
        ]


def stages(scratch: Path) -> Rows:
    """Where the time goes (CPU time, one thread)"""
    yield ["Work", "ingest", "whiten", "scan", "score", "gerbls / scan", "Goal"]
    for work in ROWS:
        times, _ = isolated(workloads.time_stages, work, _star(work, scratch))
        (_, gerbls), _ = _peer("gerbls", work, scratch)
        ratio = gerbls.cpu / times[2]
        goal = verdict("15", ratio >= 15) if work is ROWS[0] else ""
        yield [_name(work), *map(seconds, times), f"{ratio:.1f}", goal]


def threads(scratch: Path) -> Rows:
    """Two threads against one (wall time)"""
    yield ["Work", "One", "Two", "Times faster", "Goal", "Planet found"]
    for work in ROWS[:2]:
        one, _ = _ours(work, scratch)
        two, _ = isolated(workloads.time_search, work, _star(work, scratch), {"threads": 2})
        ratio = one.wall / two.wall
        times = seconds(one.wall), seconds(two.wall)
        yield [_name(work), *times, f"{ratio:.2f}", verdict("1.6", ratio >= 1.6), _found(one, two)]
    star = _star(KEPLER, scratch, ())
    one, two = (isolated(workloads.time_defaults, star, SUN, (), count)[0] for count in (1, 2))
    ratio, times = one.wall / two.wall, (seconds(one.wall), seconds(two.wall))
    yield ["Kepler 4 years, no planet", *times, f"{ratio:.2f}", verdict("1.6", ratio >= 1.6), ""]


def density(scratch: Path) -> Rows:
    """Without a stellar density, when more durations are searched (CPU time, one thread)"""
    yield ["Work", "With", "Without", "Times slower", "Planet found"]
    for work in ROWS:
        known, _ = _ours(work, scratch)
        blank = {"stellar_density": None}
        unknown, _ = isolated(workloads.time_search, work, _star(work, scratch), blank)
        times = seconds(known.cpu), seconds(unknown.cpu)
        yield [_name(work), *times, f"{unknown.cpu / known.cpu:.2f}", _found(known, unknown)]


def startup(scratch: Path) -> Rows:
    """The command (wall time)"""
    yield ["Command", "Time", "Peak MB", "Goal"]
    sector = scratch / "sector.fits"
    command("simulate", "-o", sector, "--mission", "tess", "--planet", "3.71,800")
    search = "search", sector, "-o", scratch / "sector.h5"
    empty_cache = {"NUMBA_CACHE_DIR": str(scratch / "numba")}
    first = once(lambda: command(*search, **empty_cache))
    later = timed(lambda: command(*search, **empty_cache), warm_up=False)
    lightkurve = timed(lambda: python("-c", "import lightkurve"))
    share, compiling = later.wall / lightkurve.wall, first.wall - later.wall
    for name, timing, goal in [
        ('`python -c ""`', timed(lambda: python("-c", "")), ""),
        ("`transitsig --help`", timed(lambda: command("--help")), ""),
        ('`python -c "import lightkurve"`', lightkurve, ""),
        ("`search` of one TESS sector", later, verdict(f"{share:.2f} of that import", share <= 1)),
        ("The same, first run", first, verdict("under 40 s to compile", compiling < 40)),
    ]:
        yield [name, seconds(timing.wall), f"{timing.value:.0f}", goal]


def large(scratch: Path) -> Rows:
    """Ten times the points, at a fixed period range (CPU time, one thread)"""
    yield ["Work", "Points", "Time", "Peak MB", "Planet found", "Goal"]
    for work in LONG_STARS:
        timing, memory = _ours(work, scratch)
        points = _star(work, scratch).stat().st_size // 16
        ratio = timing.cpu / _ours(LONG_STARS[0], scratch)[0].cpu
        goal = verdict(f"{ratio:.1f} times the time, at most 15", ratio <= 15)
        goal += "; " + verdict("under 2 GB", memory < 2000)
        cells = f"{points:,}", seconds(timing.cpu), f"{memory:.0f}", _found(timing)
        yield [_name(work), *cells, goal if work is LONG_STARS[-1] else ""]


def planets(scratch: Path) -> Rows:
    """Further planets in four Kepler years, on default settings (CPU time, one thread)"""
    yield ["Planets", "Time", "Times a planet-free star", "Peak MB", "Found", "Others", "Goal"]
    free, memory = _on_defaults(KEPLER, scratch, ())
    yield [0, seconds(free.cpu), "1.0", f"{memory:.0f}", *free.value, ""]
    for count in (1, len(SIX_PLANETS)):
        timing, memory = _on_defaults(KEPLER, scratch, SIX_PLANETS[:count])
        ratio, most = timing.cpu / free.cpu, 1 + count / 2
        goal = verdict(f"at most {most:g}", ratio <= most and timing.value[0] == count)
        goal += "; " + verdict("under 400 MB", memory < 400)
        yield [count, seconds(timing.cpu), f"{ratio:.1f}", f"{memory:.0f}", *timing.value, goal]


def gaps(scratch: Path) -> Rows:
    """Data spread over years, on default settings (CPU time, one thread)"""
    yield ["Work", "Points", "Planet-free", "With a planet", "Peak MB", "Planet found", "Others"]
    for work in SPREAD:
        runs = [_on_defaults(work, scratch, each) for each in ((), (work.planet,))]
        (free, host), memory = zip(*runs, strict=True)
        points = _star(work, scratch, ()).stat().st_size // 16
        times, (found, others) = (seconds(free.cpu), seconds(host.cpu)), host.value
        outcome = "yes" if found else "NO", others + free.value[1]
        yield [work.label, f"{points:,}", *times, f"{max(memory):.0f}", *outcome]


def field(scratch: Path) -> Rows:
    """Real TESS sectors, 0.25-20 d, from file to table (mean CPU time a star, one thread)"""
    yield [
        "Stars", "Timed", "transitsig", "wotan + gerbls", "Times faster", "Goal",
        "Stars a core-hour", "Core-hours a million", "gerbls crashed",
    ]  # fmt: skip
    for label, (group, goal) in field_speed.GROUPS.items():
        (times, crashes), _ = isolated(field_speed.time_group, group)
        ours, theirs = times.mean(axis=0)
        yield [
            label,
            len(times),
            *map(seconds, (ours, theirs)),
            f"{theirs / ours:.2f}",
            verdict(f"{goal:g}", theirs / ours >= goal),
            f"{3600 / ours:,.0f}",
            f"{1e6 * ours / 3600:.1f}",
            crashes,
        ]


def slow_peers(scratch: Path) -> Rows:
    """astropy's BLS and TLS, without wotan (CPU time, one thread)"""
    yield ["Work", "Peer", "Time", "transitsig is faster by", "Peak MB", "Planet found"]
    for work in ROWS:
        for name in ("astropy BLS", "TLS"):
            (_, peer), memory = _peer(name, work, scratch)
            ratio = f"{peer.cpu / _ours(work, scratch)[0].cpu:.1f}"
            yield [_name(work), name, seconds(peer.cpu), ratio, f"{memory:.0f}", _found(peer)]


def kepler_11(scratch: Path) -> Rows:
    """The whole command on Kepler-11 against one pass of TLS (wall time, one thread each)"""
    yield ["Tool", "Time", "Peak MB", "Found", "Goal"]
    folder, result = real_data() / "kepler-11", scratch / "kepler-11.h5"
    ours = timed(lambda: command("search", folder, "-o", result, "--threads", 1))
    with h5py.File(result) as file:
        planets = sum(file["candidates"]["disposition"] == b"candidate")
    yield ["transitsig", seconds(ours.wall), f"{ours.value:.0f}", f"{planets} candidates", ""]
    tls, memory = isolated(workloads.time_tls_pass, folder, result)
    share = ours.wall / tls.wall
    goal = verdict(f"{share:.3f} of TLS's time, under 0.1", share < 0.1 and planets >= 6)
    yield ["TLS", seconds(tls.wall), f"{memory:.0f}", f"{tls.value.period:.3f} d", goal]


if __name__ == "__main__":
    run_parts(
        __doc__,
        (rows, stages, threads, density, startup, large, planets, gaps),
        (field, slow_peers, kepler_11),
    )
