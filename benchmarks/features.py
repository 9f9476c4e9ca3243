"""Times of transitsig's features, in Python and as commands. The method is in docs/speed.md."""

import shutil
from functools import cache
from pathlib import Path

from common import real_data
from measure import Rows, Timing, isolated, once, run_parts, seconds, timed
from measure import transitsig_command as command

_SEARCH_HEADER = ["Input", "Points", "Python, warm", "Command", "Peak MB", "Candidates"]
# For each: arguments of simulate, the star's density, and each planet's period and depth in ppm.
_SIMULATED = {
    "One TESS sector": ({"mission": "tess"}, 1.0, [(3.71, 800)]),
    "M dwarf, 3 TESS sectors": ({"mission": "tess", "days": 82}, 30.0, [(1.93, 1500)]),
    "Giant, Kepler": ({"granulation_ppm": 200}, 0.01, [(53.1, 500)]),
    "20-second data, 2 sectors": (
        {"mission": "tess", "days": 55, "cadence_seconds": 20},
        1.0,
        [(5.3, 700)],
    ),
    "No planet, Kepler": ({}, 1.0, []),
    "Six planets, Kepler": ({}, 1.0, [(p, 400) for p in (4.1, 9.7, 17.3, 38.9, 71.3, 163.0)]),
}
_REAL = {
    "pi-men": "one TESS sector",
    "l-98-59": "M dwarf, three planets",
    "toi-2266": "M dwarf, sectors two years apart",
    "tic-325178933": "giant",
    "toi-519-tglc": "community product, three cadences",
    "k2-3": "K2",
    "kepler-2-short-cadence": "hot Jupiter",
    "kic-1026032": "eclipsing binary",
    "kic-892667": "no planet",
    "kepler-11": "six planets",
}
_SMALL_AND_LARGE = ("One TESS sector", "Six planets, Kepler")
_NULL_TRIALS, _INJECTIONS, _BATCH = 20, 40, 40


def _simulate(name: str, path: Path) -> None:
    from transitsig.results.simulated_fits import write_simulation
    from transitsig.simulation import make_planet, simulate

    arguments, density, planets = _SIMULATED[name]
    orbits = [make_planet(period, depth, 1326.5, density=density) for period, depth in planets]
    write_simulation(simulate(planets=orbits, **arguments), path)


@cache
def _file(name: str, scratch: Path) -> Path:
    path = scratch / f"star-{list(_SIMULATED).index(name)}.fits"
    isolated(_simulate, name, path)
    return path


def _search_in_python(source: Path, settings: dict) -> Timing:
    import transitsig

    timing = timed(lambda: transitsig.search(source, transitsig.Settings(**settings)))
    (target,) = timing.value.tables["targets"]
    return timing._replace(value=(target["points_used"], target["n_candidates"]))


def _search(label: str, source: Path, scratch: Path, **settings: object) -> list[object]:
    settings["threads"] = 1
    warm, _ = isolated(_search_in_python, source, settings)
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    whole = timed(lambda: command("search", source, "-o", scratch / "out.h5", *options), False)
    points, candidates = warm.value
    times = seconds(warm.wall), seconds(whole.wall)
    return [label, f"{points:,}", *times, f"{whole.value:.0f}", candidates]


def simulated(scratch: Path) -> Rows:
    """Searches of simulated stars (wall time, one thread)"""
    yield [*_SEARCH_HEADER, "Planets"]
    for name, (_, density, planets) in _SIMULATED.items():
        yield [*_search(name, _file(name, scratch), scratch, stellar_density=density), len(planets)]


def options(scratch: Path) -> Rows:
    """Other settings, on a simulated Kepler star without a planet (wall time, one thread)"""
    yield ["Setting", *_SEARCH_HEADER[1:]]
    star = _file("No planet, Kepler", scratch)
    for name, value in [
        ("prior", "realistic"),
        ("prior", "wide"),
        ("noise", "gaussian"),
        ("integrator", "cubature"),
        ("null_trials", _NULL_TRIALS),
    ]:
        yield _search(f"`{name} = {value}`", star, scratch, **{name: value})


def _report_in_python(result: Path) -> Timing:
    from transitsig import SearchResult
    from transitsig.report.document import write_report

    return timed(lambda: write_report(SearchResult.read(result), result.with_suffix(".pdf")))


def outputs(scratch: Path) -> Rows:
    """Reports and tables from a result (wall time)"""
    yield ["Result", "Report in Python, warm", "`report`", "`export`"]
    result = scratch / "result.h5"
    for name in _SMALL_AND_LARGE:
        command("search", _file(name, scratch), "-o", result)
        timings = [isolated(_report_in_python, result)[0]]
        timings += [timed(lambda x=x: command(x, result), False) for x in ("report", "export")]
        yield [name, *(seconds(timing.wall) for timing in timings)]


def surveys(scratch: Path) -> Rows:
    """Many searches in one command, start-up included (wall time, all cores)"""
    yield ["Command", "Star", "Searches", "Time", "Time a search", "Peak MB of one process"]
    for number, name in enumerate(("One TESS sector", "No planet, Kepler")):
        star, folder = _file(name, scratch), scratch / f"survey-{number}"
        folder.mkdir()
        copies = [shutil.copy(star, folder / f"{copy}.fits") for copy in range(_BATCH)]
        (folder / "targets.txt").write_text("\n".join(map(str, copies)))
        for count, arguments in [
            (_BATCH, ("batch", folder / "targets.txt", "-o", folder / "batch")),
            (_INJECTIONS, ("inject", star, "--trials", _INJECTIONS, "-o", folder / "inject")),
        ]:
            run = once(lambda arguments=arguments: command(*arguments))  # a second would resume
            times = seconds(run.wall), seconds(run.wall / count)
            yield [f"`{arguments[0]}`", name, count, *times, f"{run.value:.0f}"]


def real(scratch: Path) -> Rows:
    """Searches of real stars on default settings (wall time, one thread)"""
    yield _SEARCH_HEADER
    for name, kind in _REAL.items():
        yield _search(f"{name} ({kind})", real_data() / name, scratch)


if __name__ == "__main__":
    run_parts(__doc__, (simulated, options, outputs, surveys), (real,))
