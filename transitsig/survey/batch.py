"""Search many stars: a result file for each, and one catalogue."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from transitsig.core.atomic import PathLike, check_writable
from transitsig.core.settings import Settings
from transitsig.survey.catalog import write_catalog
from transitsig.survey.cluster import DEFAULT_CLUSTER, WHOLE, Cluster, Shard
from transitsig.survey.known import Known
from transitsig.survey.runner import (
    Product,
    Progress,
    Run,
    make_folder,
    remove_partial_files,
    run_tasks,
)
from transitsig.survey.star_job import StarTask, load_kernels, search_star
from transitsig.survey.stars import SurveyStar
from transitsig.survey.summary import Summary

CATALOG = "catalog.h5"


@dataclass(frozen=True)
class Batch:
    run: Run
    summary: Summary | None  # None, and no new catalogue, while other shards are unfinished


def run_batch(
    stars: Sequence[SurveyStar],
    folder: PathLike,
    settings: Settings,
    cluster: Cluster = DEFAULT_CLUSTER,
    shard: Shard = WHOLE,
    progress: Progress | None = None,
    job: Callable[[StarTask], Product] = search_star,
    known: Known | None = None,
) -> Batch:
    """Bring the folder up to date with these stars. `settings` is what the catalogue records."""
    folder, start = Path(folder).absolute(), time.time()
    make_folder(folder / "stars")
    check_writable(folder / CATALOG)
    run = run_tasks(
        [StarTask(star, folder) for star in stars],
        job,
        folder,
        prepare=partial(load_kernels, settings) if job is search_star else None,
        cluster=cluster,
        shard=shard,
        progress=progress,
    )
    if run.entries is None:
        return Batch(run, None)
    if progress:
        progress("Merging", 1)
    remove_partial_files(folder, start)
    remove_partial_files(folder / "stars", start)
    return Batch(run, write_catalog(folder / CATALOG, stars, run.entries, settings, known))
