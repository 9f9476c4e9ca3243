"""Time `transitsig batch`: against bare searches, on two workers, and on very long lists.

See docs/surveys.md.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
import psutil
from common import print_table
from field_stars import field_stars
from measure import Rows, isolated, verdict

_KEPLER_STARS = 200_000  # about as many as the mission observed
_PARTS = ("sectors", "workers", "lists")
_ONE_IN = 20  # stars has a planet


class Measured(NamedTuple):
    wall: float
    cpu: float
    megabytes: list[float]  # of a worker with its searching process, as time goes on


def simulate_stars(folder: Path, tess: int, kepler: int) -> list[Path]:
    """The Kepler stars are spread evenly, so that every part of a run has the same mix."""
    from transitsig.results.simulated_fits import write_simulation
    from transitsig.simulation import MISSIONS, make_planet, simulate

    paths, total = [], tess + kepler
    for number in range(total):
        mission = "kepler" if (number + 1) * kepler // total > number * kepler // total else "tess"
        planet = make_planet(2 + 9 * number / total, 600, MISSIONS[mission].start + 1)
        paths.append(folder / f"{mission}-{number}.fits")
        planets = [planet] if number % _ONE_IN == 0 else []
        write_simulation(simulate(mission, planets, seed=number), paths[-1])
    os.sync()
    return paths


def bare_searches(paths: list[Path]) -> list[tuple[float, float]]:
    """Wall and CPU seconds of each search in one warm process that writes nothing."""
    from transitsig import Settings, search

    search(paths[0], Settings(threads=1))
    times = []
    for path in paths:
        wall, cpu = time.perf_counter(), time.process_time()
        search(path, Settings(threads=1))
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return times


def whole_command(targets: Path, workers: int) -> Measured:
    output = targets.parent / f"{targets.stem}-{workers}"
    arguments = ["batch", targets, "-o", output, "--workers", str(workers)]
    start, cpu, megabytes = time.perf_counter(), {}, []
    with psutil.Popen([sys.executable, "-m", "transitsig", *arguments], stdout=2) as client:
        while True:
            with suppress(psutil.NoSuchProcess):
                below = client.children(recursive=True)
                cpu |= {process.pid: sum(process.cpu_times()[:2]) for process in (client, *below)}
                if searchers := [process for process in below if process.ppid() != client.pid]:
                    sizes = [p.memory_info().rss + p.parent().memory_info().rss for p in searchers]
                    megabytes.append(max(sizes) / 1e6)
            with suppress(psutil.TimeoutExpired):
                if client.wait(0.25):
                    raise subprocess.CalledProcessError(client.returncode, arguments)
                return Measured(time.perf_counter() - start, sum(cpu.values()), megabytes)


def workers(scratch: Path, tess: int, kepler: int) -> Rows:
    paths, _ = isolated(simulate_stars, scratch, tess, kepler)
    (scratch / "targets.txt").write_text("\n".join(path.name for path in paths))
    missions = [[path for path in paths if path.name.startswith(m)] for m in ("tess", "kepler")]
    # Mean wall and CPU seconds of each mission. Every third star is enough, and saves minutes.
    means = [np.mean(isolated(bare_searches, own[::3])[0], axis=0) for own in missions]
    bare, bare_cpu = tess * means[0] + kepler * means[1]
    one, two = (whole_command(scratch / "targets.txt", count) for count in (1, 2))

    yield ["Measure", "Value", "Goal"]
    for name, (wall, cpu, *_) in {
        "Bare": (bare, bare_cpu),
        "1 worker": one,
        "2 workers": two,
    }.items():
        yield [name, f"{wall:.1f} s ({cpu:.1f} s of CPU)", ""]
    gain, overhead = one.wall / two.wall, one.wall / bare - 1
    yield ["2 workers against 1", f"{gain:.2f}×", verdict("1.8×", gain >= 1.8)]
    yield ["Overhead of 1 worker", f"{overhead:.1%}", verdict("under 15%", overhead < 0.15)]
    quarter = len(one.megabytes) // 4
    early, late = median(one.megabytes[quarter : 2 * quarter]), median(one.megabytes[-quarter:])
    flat = verdict("within 10%", late < 1.1 * early)
    yield ["Worker memory, second and last quarter", f"{early:.0f} MB, {late:.0f} MB", flat]
    for mission, (seconds, _) in zip(("TESS sectors", "Kepler stars"), means, strict=True):
        rate = 3600 / (seconds * 2 * two.wall / bare)
        yield [f"{mission} per core-hour, with 2 workers", f"{rate:,.0f}", ""]
    yield [f"{_KEPLER_STARS:,} Kepler stars", f"{_KEPLER_STARS / rate:.0f} core-hours", ""]


def sectors(scratch: Path, originals: list[Path], copies: int) -> Rows:
    names = [f"{copy}-{path.name}" for copy in range(copies) for path in originals]
    for name, path in zip(names, originals * copies, strict=True):
        (scratch / name).symlink_to(path.resolve())
    (scratch / "sectors.txt").write_text("\n".join(names))
    # Half before and half after, since a shared machine's speed drifts.
    before = isolated(bare_searches, originals * (copies // 2))[0]
    batch = whole_command(scratch / "sectors.txt", 1)
    after = isolated(bare_searches, originals * (copies - copies // 2))[0]
    bare = np.sum([*before, *after], axis=0)

    yield ["Time", "Bare searches", "Batch", "Its own cost a star", "Ratio", "Goal"]
    for name, alone, whole in zip(("Wall", "CPU"), bare, batch[:2], strict=True):
        own, ratio = 1000 * (whole - alone) / len(names), whole / alone
        times = f"{alone:.1f} s", f"{whole:.1f} s", f"{own:.1f} ms"
        yield [name, *times, f"{ratio:.2f}", verdict("1.5", ratio <= 1.5)]


def trivial_batch(targets: Path) -> dict[str, tuple[float, float]]:
    """Wall seconds and the client's CPU seconds for each phase of a batch."""
    from trivial_job import trivial_star

    from transitsig import Settings
    from transitsig.survey.batch import run_batch
    from transitsig.survey.cluster import Cluster
    from transitsig.survey.target_list import read_targets

    marks = {"start": (time.perf_counter(), time.process_time())}

    def mark(doing: str, done: float = 1) -> None:
        if doing in ("Merging", "end"):
            marks[doing] = time.perf_counter(), time.process_time()

    stars, folder = read_targets(targets, Settings()), targets.with_suffix("")
    batch = run_batch(
        stars, folder, Settings(), Cluster(workers=2), progress=mark, job=trivial_star
    )
    mark("end")
    assert batch.summary and batch.summary.n_stars == len(stars) and not batch.run.failures
    return {
        name: (marks[end][0] - marks[start][0], marks[end][1] - marks[start][1])
        for name, start, end in (("run", "start", "Merging"), ("merge", "Merging", "end"))
    }


def lists(scratch: Path, sizes: list[int]) -> Rows:
    yield ["Targets", "Schedule", "Resume", "Merge", "Client's peak memory"]
    (scratch / "inputs").mkdir()
    for size in sizes:
        names = [f"inputs/{number}.fits" for number in range(size)]
        for name in names:
            (scratch / name).touch()
        (targets := scratch / f"list-{size}.txt").write_text("\n".join(names))
        (first, peak), (again, peak_again) = (isolated(trivial_batch, targets) for _ in range(2))
        phases = first["run"], again["run"], again["merge"]
        peak = max(peak, peak_again)
        memory = f"{peak:.0f} MB ({verdict('under 1 GB', peak < 1000)})"
        yield [f"{size:,}", *(f"{wall:.1f} s ({cpu:.1f})" for wall, cpu in phases), memory]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=_PARTS, help="Default: all.")
    parser.add_argument("--stars", type=int, help="Quiet stars of the field, for sectors.")
    parser.add_argument("--copies", type=int, default=10, help="Of each of them.")
    parser.add_argument("--files", type=Path, nargs="+", help="For sectors, in their place.")
    parser.add_argument("--tess", type=int, default=1000, help="Sectors, for workers.")
    parser.add_argument("--kepler", type=int, default=100, help="4-year stars, for workers.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 30_000, 100_000])
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print(f"{os.cpu_count()} logical cores, load {os.getloadavg()[0]:.1f} at the start.")
    with tempfile.TemporaryDirectory() as scratch:
        if options.part in (None, "sectors"):
            originals = options.files or field_stars(["quiet"], options.stars)
            table = sectors(Path(scratch), originals, options.copies)
            print_table(
                f"{len(originals):,} files, {options.copies} times over", next(table), table
            )
        if options.part in (None, "workers"):
            table = workers(Path(scratch), options.tess, options.kepler)
            title = f"{options.tess:,} TESS sectors and {options.kepler:,} Kepler stars"
            print_table(title, next(table), table)
        if options.part in (None, "lists"):
            table = lists(Path(scratch), options.sizes)
            print_table("Trivial targets: wall time (the client's CPU time)", next(table), table)


if __name__ == "__main__":
    main()
