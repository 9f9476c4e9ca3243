"""Do the tasks that are not done yet, and record each as it ends."""

import os
import re
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, Protocol

from transitsig.core.arrays import Records
from transitsig.core.errors import TransitsigError
from transitsig.survey.cluster import Cluster, Shard
from transitsig.survey.engine import Outcome, run_jobs, warm_up
from transitsig.survey.journal import Entry, Journal, pack

Progress = Callable[[str, float], None]


class Task(Protocol):
    """Picklable. It is done while both stamps are those in the journal."""

    @property
    def key(self) -> str: ...

    def input_stamp(self) -> str: ...

    def output_stamp(self) -> str: ...

    def failure(self, reason: str) -> Mapping[str, Records]: ...


@dataclass(frozen=True)
class Product:
    """What a job returns."""

    rows: bytes = b""  # from `journal.pack`
    output_stamp: str = ""
    reused: bool = False  # the job found its work done
    halt: str = ""  # why no other task can succeed either


@dataclass(frozen=True)
class Run:
    """What became of this shard's tasks."""

    done: int
    reused: int
    failures: dict[str, str]  # reasons by key
    job_seconds: float
    entries: list[Entry] | None  # of every task, in order; None while other shards are unfinished


def run_tasks(
    tasks: Sequence[Task],
    job: Callable[[Any], Product],
    folder: Path,
    *,
    prepare: Callable[[bool], None] | None,
    cluster: Cluster,
    shard: Shard,
    progress: Progress | None,
) -> Run:
    """Run `job` on each of the shard's tasks that is new, changed or failed."""
    make_folder(folder / "journal")
    report = progress or (lambda doing, done: None)
    mine = tasks[shard.number - 1 :: shard.count]
    with closing(Journal(folder / "journal")) as journal:
        todo, stamps = [], []
        for place, task in enumerate(mine):
            report("Looking for finished work", place / len(mine))
            entry, stamp = journal.entries.get(task.key), task.input_stamp()
            if entry is None or entry.error or not _is_current(entry, task, stamp):
                todo.append(task)
                stamps.append(stamp)

        done, seconds = 0, 0.0
        with closing(_outcomes(todo, job, prepare, cluster, report)) as outcomes:
            for outcome in outcomes:
                task = todo[outcome.index]
                product = outcome.value or Product(pack(task.failure(outcome.error)))
                if product.halt:
                    raise TransitsigError(f"{product.halt}; run again to resume")
                stamp = stamps[outcome.index]
                journal.append(task.key, stamp, product.output_stamp, outcome.error, product.rows)
                done += not (outcome.error or product.reused)
                seconds += outcome.seconds

    failures = {task.key: error for task in mine if (error := journal.entries[task.key].error)}
    entries = _all_entries(tasks, journal, shard)
    return Run(done, len(mine) - done - len(failures), failures, seconds, entries)


def file_stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TransitsigError(f"cannot make the folder {folder}: {error.strerror}") from error


def remove_partial_files(folder: Path, before: float) -> None:
    """Delete what processes that were killed before this time had begun to write."""
    with os.scandir(folder) as files:
        for file in files:
            if re.fullmatch(r"\.[0-9a-f]{16}\.part", file.name):
                with suppress(OSError):
                    if file.stat().st_mtime < before:
                        Path(file).unlink()


def _outcomes(
    todo: list[Task],
    job: Callable[[Any], Product],
    prepare: Callable[[bool], None] | None,
    cluster: Cluster,
    report: Progress,
) -> Generator[Outcome]:
    if not todo:
        return
    report("Starting workers", 0)
    with cluster.connect(len(todo)) as client:
        if prepare:
            report("Waiting for a worker to load the kernels; the first time it compiles them", 0)
            warm_up(client, prepare)
        start, failed = time.monotonic(), 0
        for count, outcome in enumerate(run_jobs(client, job, todo, cluster.timeout), 1):
            yield outcome
            failed += bool(outcome.error)
            left = timedelta(seconds=round((time.monotonic() - start) * (len(todo) / count - 1)))
            report(f"{count:,} of {len(todo):,}, {failed:,} failed, {left} left", count / len(todo))


def _all_entries(tasks: Sequence[Task], journal: Journal, shard: Shard) -> list[Entry] | None:
    if shard.count > 1:
        journal.refresh()
    entries = []
    for place, task in enumerate(tasks):
        entry, mine = journal.entries.get(task.key), place % shard.count == shard.number - 1
        if entry is None or not (mine or _is_current(entry, task, task.input_stamp())):
            return None
        entries.append(entry)
    return entries


def _is_current(entry: Entry, task: Task, input_stamp: str) -> bool:
    if entry.input_stamp != input_stamp:
        return False
    return bool(entry.error) or entry.output_stamp == task.output_stamp()
