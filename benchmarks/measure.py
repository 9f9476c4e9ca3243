"""Timing and peak memory, of functions and of commands."""

import argparse
import multiprocessing
import os
import platform
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from common import ROOT, print_table

Rows = Iterator[list[object]]  # the header first
Part = Callable[[Path], Rows]  # given a scratch folder

_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_MOST_RUNS, _ENOUGH_SECONDS = 9, 2.5


class Timing(NamedTuple):
    cpu: float
    wall: float
    value: Any = None


def once(work: Callable[[], Any]) -> Timing:
    cpu, wall = time.process_time(), time.perf_counter()
    value = work()
    return Timing(time.process_time() - cpu, time.perf_counter() - wall, value)


def timed(work: Callable[[], Any], warm_up: bool = True) -> Timing:
    """The median of as many runs as fit in a few seconds."""
    if warm_up:
        work()
    cpus: list[float] = []
    walls: list[float] = []
    while len(walls) < _MOST_RUNS and sum(walls) < _ENOUGH_SECONDS:
        run = once(work)
        cpus.append(run.cpu)
        walls.append(run.wall)
    return Timing(statistics.median(cpus), statistics.median(walls), run.value)


def isolated(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Call a function in a new process. Returns its value and that process's peak megabytes.

    A child starts from its parent's peak, so the parent must leave all heavy work to these.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, function, *arguments).result()


def unless_it_crashes(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a forked child, and give None if that dies: gerbls can segfault."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        try:
            return pool.submit(function, *arguments).result()
        except BrokenProcessPool:
            return None


def _with_memory(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return function(*arguments), _megabytes(resource.getrusage(resource.RUSAGE_SELF))


def _megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss * _BYTES_PER_RSS_UNIT / 1e6


def python(*arguments: object, **environment: str) -> float:
    """Run this Python to a successful end. Returns the peak megabytes of its largest process."""
    command = [sys.executable, *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen(
            command, stdout=log, stderr=log, cwd=ROOT, env=os.environ | environment
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()}")
    return _megabytes(usage)


def transitsig_command(*arguments: object, **environment: str) -> float:
    return python("-m", "transitsig", *arguments, **environment)


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def verdict(goal: str, met: bool) -> str:
    return f"{goal}: {'met' if met else 'MISSED'}"


def run_parts(description: str, usual: Sequence[Part], others: Sequence[Part] = ()) -> None:
    """Print a table for each part named on the command line. Its docstring is the title."""
    parts = {part.__name__.replace("_", "-"): part for part in (*usual, *others)}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "parts",
        nargs="*",
        type=lambda name: parts.get(name) or parser.error(f"the parts are {', '.join(parts)}"),
        default=usual,
        help=f"any of {', '.join(parts)}. Default: the first {len(usual)}.",
    )
    parser.add_argument("--rows", type=int, help="measure only the first rows of each table")
    options = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # for the children
    print(
        f"{os.cpu_count()} logical cores ({platform.machine()}), Python "
        f"{platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start."
    )
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.parts:
            table = part(Path(scratch))
            print_table(part.__doc__, next(table), islice(table, options.rows))
