"""A survey's page: draw each star that has a signal, then write the index."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transitsig import __version__
from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike, check_writable
from transitsig.core.errors import InputError
from transitsig.report.document import write_report
from transitsig.report.survey_page import write_survey_page
from transitsig.report.thumbnails import thumbnails
from transitsig.results.result import SearchResult
from transitsig.survey.cluster import DEFAULT_CLUSTER, WHOLE, Cluster, Shard
from transitsig.survey.journal import pack, read_blocks
from transitsig.survey.known import Known
from transitsig.survey.runner import (
    Product,
    Progress,
    Run,
    file_stamp,
    make_folder,
    remove_partial_files,
    run_tasks,
)
from transitsig.survey.signal_list import read_signals
from transitsig.survey.stars import digest


@dataclass(frozen=True, slots=True)
class DrawTask:
    key: str  # the star
    result: Path
    folder: Path | None  # of its full pages, if they are wanted
    endings: tuple[str, ...]  # of the pages that the index links to

    @property
    def page(self) -> Path | None:
        return self.folder and self.folder / self.result.with_suffix(".png").name

    def input_stamp(self) -> str:
        return digest(__version__, file_stamp(self.result), bool(self.folder))

    def output_stamp(self) -> str:
        if not (page := self.page):
            return ""
        return digest([file_stamp(page.with_stem(page.stem + end)) for end in self.endings])

    def failure(self, reason: str) -> dict[str, Records]:
        return {}


def draw_star(task: DrawTask) -> Product:
    result = SearchResult.read(task.result)
    if not result.curves:
        raise InputError(f"{task.result}: holds no light curve")
    if task.page:
        write_report(result, task.page)
    return Product(pack({"thumbnails": thumbnails(result)}), task.output_stamp())


def write_triage(
    catalog: PathLike,
    index: PathLike,
    known: Known | None = None,
    full_pages: bool = True,
    cluster: Cluster = DEFAULT_CLUSTER,
    shard: Shard = WHOLE,
    progress: Progress | None = None,
) -> Run:
    """Write the index, and beside it a folder of pages. Stars that are drawn already are kept."""
    index, start = Path(index).absolute(), time.time()
    check_writable(index)
    survey = read_signals(catalog, known)
    folder = index.with_name(f"{index.stem}_files")
    make_folder(folder)

    endings: dict[bytes, set[str]] = {}
    for name, number in survey.periodic[["target", "candidate"]].tolist():
        endings.setdefault(name, {""}).add(f"-{number}")
    for name in survey.singles["target"].tolist():
        endings.setdefault(name, {""}).add("-singles")
    hosts = survey.targets[np.isin(survey.targets["target"], list(endings))]
    tasks = [
        DrawTask(
            name.decode(),
            Path(catalog).absolute().parent / result_file.decode(),
            folder if full_pages else None,
            tuple(sorted(endings[name])),
        )
        for name, result_file in hosts[["target", "result_file"]].tolist()
    ]
    run = run_tasks(
        tasks, draw_star, folder, prepare=None, cluster=cluster, shard=shard, progress=progress
    )
    if run.entries is None:
        return run
    remove_partial_files(folder, start)
    stacks = [block["thumbnails"] for block in read_blocks(run.entries) if block]
    curves = {
        (tasks[task].key, signal.decode()): curve.decode()
        for stack in stacks
        for task, (signal, curve) in zip(stack.task.tolist(), stack.rows.tolist(), strict=True)
    }
    pages = {
        task.key: f"{folder.name}/{task.page.stem}"
        for task, entry in zip(tasks, run.entries, strict=True)
        if task.page and not entry.error
    }
    write_survey_page(survey, curves, pages, index)
    return run
