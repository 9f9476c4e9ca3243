"""Completeness by injection and recovery, for one star or many."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike, check_writable
from transitsig.core.errors import SettingsError, TransitsigError
from transitsig.core.settings import Settings
from transitsig.report.completeness import draw_completeness
from transitsig.survey.cluster import DEFAULT_CLUSTER, WHOLE, Cluster, Shard
from transitsig.survey.completeness import completeness_map
from transitsig.survey.efficiency_fit import FITTED_COLUMNS, fit_efficiency, radius_maps
from transitsig.survey.journal import Entry, read_blocks
from transitsig.survey.population import Population
from transitsig.survey.runner import Progress, Run, make_folder, remove_partial_files, run_tasks
from transitsig.survey.star_job import load_kernels
from transitsig.survey.stars import SurveyStar
from transitsig.survey.tables import select, write_blocks
from transitsig.survey.trial_job import TrialTask, read_star, run_trial

TABLES, PICTURE = "injections.h5", "completeness.png"
MOST_TRIALS, MOST_BINS = 10_000_000, 100


@dataclass(frozen=True)
class Injections:
    run: Run
    outcomes: Counter[str]  # of every shard's trials
    completeness: Records | None  # None, and no new files, while other shards are unfinished
    efficiency: Records | None = None


def run_injections(
    stars: Sequence[SurveyStar],
    folder: PathLike,
    settings: Settings,
    population: Population,
    trials: int = 200,
    bins: tuple[int, int] = (5, 5),
    cluster: Cluster = DEFAULT_CLUSTER,
    shard: Shard = WHOLE,
    progress: Progress | None = None,
) -> Injections:
    """Run this many trials on each star. Those that the folder holds already are not repeated."""
    if not 1 <= trials * len(stars) <= MOST_TRIALS:
        raise SettingsError(f"trials times stars must be from 1 to {MOST_TRIALS:,}")
    if not 1 <= min(bins) <= max(bins) <= MOST_BINS:
        raise SettingsError(f"bins must be from 1 to {MOST_BINS}")
    if len(stars) == 1:  # say what is wrong once, and before any worker starts
        population.periods(*read_star(stars[0]), stars[0].settings)

    folder, start = Path(folder).absolute(), time.time()
    make_folder(folder)
    for name in (TABLES, PICTURE):
        check_writable(folder / name)
    run = run_tasks(
        [TrialTask(star, number + 1, population) for star in stars for number in range(trials)],
        run_trial,
        folder,
        prepare=partial(load_kernels, settings),
        cluster=cluster,
        shard=shard,
        progress=progress,
    )
    if run.entries is None:
        return Injections(run, Counter(), None)
    remove_partial_files(folder, start)
    return Injections(run, *_write(folder, run.entries, settings, population, bins))


def _write(
    folder: Path,
    entries: Sequence[Entry],
    settings: Settings,
    population: Population,
    bins: tuple[int, int],
) -> tuple[Counter[str], Records, Records]:
    if all(entry.error for entry in entries):
        raise TransitsigError(f"every trial failed; the first: {entries[0].error}")
    dtypes, kept, sensitivities = set(), [], []
    for block in read_blocks(entries):
        rows = block["injections"].rows
        dtypes.add(rows.dtype)
        kept.append(select(rows, "period_days", "radius_earth", *FITTED_COLUMNS))
        if "sensitivity" in block:
            sensitivities.append(block["sensitivity"].rows)
    trials = np.concatenate(kept)
    ran = trials[trials["outcome"] != b"failed"]
    cells, fits = completeness_map(ran, population, bins), fit_efficiency(ran)
    tables, maps = {"completeness": cells, "efficiency": fits}, None
    if sensitivities:
        tables["sensitivity"] = np.concatenate(sensitivities)
        maps = radius_maps(tables["sensitivity"], fits, cells)

    blocks = ({"injections": block["injections"].rows} for block in read_blocks(entries))
    layouts = {name: table.dtype for name, table in tables.items()}
    layouts["injections"] = np.result_type(*dtypes)
    write_blocks(folder / TABLES, settings, layouts, chain(blocks, [tables]))
    draw_completeness(cells, ran, fits, maps, folder / PICTURE)
    return Counter(outcome.decode() for outcome in trials["outcome"]), cells, fits
