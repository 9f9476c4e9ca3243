"""The coarse scan: fold the single events over all periods, and keep the best peaks.

For a given depth A the log likelihood ratio of a train is Σ (A N − A² D / 2), one sum to fold
rather than two. It touches SNR² / 2 at the best depth and is flat around it, so each band of
periods is folded once, at the depth of a planet that would be just significant.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parallel, kernel
from transitsig.detect.anchors import (
    FEW_TRANSITS,
    SEASON_LN_LIKELIHOOD,
    anchors_of,
    follow_anchors,
    seasons_of,
)
from transitsig.detect.chains import swinging_templates
from transitsig.detect.event_grid import EventGrid, event_grid, write_scores
from transitsig.detect.fold import NO_HIT, Workspace, fold, workspace
from transitsig.detect.jobs import BAND_RATIO, COSTLY, TURNS, Job, plan_jobs
from transitsig.detect.posterior import Posterior, periodic
from transitsig.detect.prior import (
    Prior,
    ln_expected_volume,
    ln_prior,
    nearest_allowed,
    peak_widths,
)
from transitsig.events.kernels import DURATION_RATIO

_KEPT = (4, 32)  # peaks from each band: few where there are few templates
_HOPELESS = 0.55  # of the SNR that noise reaches: a lower peak is never the best
_LOUD = 20.0  # a rough ln B
_PAIRED_EVENTS, _MOST_FRACTIONS = 12, 40


@dataclass(frozen=True)
class Peaks:
    templates: Floats
    ln_bayes_factor: Floats  # a rough one
    whole: bool = True  # or else the scan stopped early, at a loud peak


def scan(
    posterior: Posterior, progress: Callable[[float], None] = lambda _: None, whole: bool = True
) -> Peaks:
    """Unless it must be `whole`, it ends once every period has been tried and one peak is loud.

    That signal has to leave the data before a weaker one can be judged, and the scan is repeated.
    """
    longest = posterior.plan.longest_folded(posterior.events.watched)
    folding = Folding(posterior, longest, progress)
    found, loud = np.empty((0, 5)), None
    turns = [[job for job in folding.jobs if job.turn == turn] for turn in range(TURNS)]
    for jobs in [folding.jobs] if whole or posterior.as_in_paper else filter(None, turns):
        if found[:, 4].max(initial=0) > _LOUD:
            loud = float(found[found[:, 4].argmax(), 0])
            break
        found = np.concatenate([found, folding.run(jobs)])
    proposed = _pairs(posterior, longest)
    parts = [(periodic(*found[:, :3].T), found[:, 4])]
    parts += [(proposed, posterior.measure(proposed).ln_mass)] if len(proposed) else []
    if posterior.plan.wandering:
        parts.append(swinging_templates(posterior, list(folding.grids.values()), loud))
    templates, ln_bayes_factor = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Peaks(templates, ln_bayes_factor, loud is None)


class Folding:
    """The jobs that cover all periods up to the longest, and the grids of those that have run."""

    def __init__(
        self,
        posterior: Posterior,
        longest: float,
        progress: Callable[[float], None] = lambda _: None,
    ) -> None:
        self.jobs = sorted(plan_jobs(posterior, longest), key=lambda job: -job.templates)
        self.grids: dict[tuple[float, float], EventGrid] = {}
        self._posterior, self._progress = posterior, progress
        self._total, self._done = sum(job.templates for job in self.jobs), 0.0
        # Roughly the SNR that noise reaches somewhere among that many templates.
        self._threshold = math.sqrt(2 * math.log(self._total + 1e4))

    def run(self, jobs: list[Job], ln_slice: float = 0.0) -> Floats:
        """Rows of period, epoch, duration, SNR and a rough ln B.

        They are the best peaks; or the best line in each slice of ln(period), if one is given.
        """
        each = in_parallel if self._total > COSTLY else map
        kinds = sorted({job[:2] for job in jobs} - self.grids.keys())
        self._posterior.problem  # noqa: B018  (made once, and not by each thread)
        grids = each(lambda kind: event_grid(self._posterior, *kind), kinds)
        self.grids.update(zip(kinds, grids, strict=True))
        found = [np.empty((0, 5))]
        for job, hits in zip(jobs, each(partial(self._fold, ln_slice), jobs), strict=True):
            found.append(hits.reshape(-1, 5))
            self._done += job.templates
            self._progress(self._done / self._total)
        rows = np.concatenate(found)
        return rows[rows[:, 4] > -np.inf]

    def _fold(self, ln_slice: float, job: Job) -> Floats:
        posterior, grid, edges = self._posterior, self.grids[job[:2]], job.edges
        share = job.templates / (len(edges) - 1) / 1e9
        keep = int(min(max(_KEPT[1] * share**0.2, _KEPT[0]), _KEPT[1]))
        keep = _KEPT[1] if posterior.as_in_paper else keep
        keep = int(math.log(BAND_RATIO) / ln_slice) + 1 if ln_slice else keep
        found = np.empty((len(edges) - 1, keep, 5))
        space = workspace(grid.slots[-1] + 1, edges[0], edges[-1])
        prior, first_table = posterior.prior, posterior.events.tables.durations[0]
        if job.templates > COSTLY and not (ln_slice or posterior.as_in_paper):  # it has one band
            few = grid.events / edges[0] <= FEW_TRANSITS
            if len(seasons := grid.slots[:0] if few else seasons_of(grid)) or few:
                transits, scale, floor = _score_band(grid, *edges, self._threshold, space.work)
                least = int(min(SEASON_LN_LIKELIHOOD / self._threshold / scale, 2**14))
                anchors = anchors_of(grid, space, seasons, edges[0], edges[1], least)
                follow_anchors(space.work, grid.stretches, anchors, floor, found[0])
                _describe(found[0], grid, prior, scale, self._threshold, first_table, transits)
                return found
        _fold_bands(
            grid, np.array(edges), space, prior, first_table, self._threshold, found, ln_slice > 0
        )
        return found


@kernel
def _fold_bands(
    grid: EventGrid,
    edges: Integers,
    space: Workspace,
    prior: Prior,
    first_table: float,
    threshold: float,
    found: Floats,
    evenly: bool,
) -> None:
    for band in range(len(edges) - 1):
        shortest, stop = edges[band], edges[band + 1]
        transits, scale, floor = _score_band(grid, shortest, stop, threshold, space.work)
        floor = NO_HIT if evenly else floor
        fold(space, grid.stretches, shortest, stop - 1, floor, evenly, found[band])
        _describe(found[band], grid, prior, scale, threshold, first_table, transits)


@kernel
def _score_band(
    grid: EventGrid, shortest: int, stop: int, threshold: float, series: Integers
) -> tuple[float, float, int]:
    """Write the series. Returns a train's transits, the SNR of one count, and a hopeless sum."""
    transits = max(grid.events / np.sqrt(shortest * stop), 2.5)
    expected = threshold / np.sqrt(transits)  # SNR of one typical transit
    rows = len(grid.slots) // shortest + 2 * len(grid.stretches)  # that can hold data
    rows = min(rows, grid.slots[-1] // shortest + 1)
    scale = write_scores(grid, expected, rows, series) * expected / threshold
    return transits, scale, int(min((_HOPELESS - 0.5) * threshold / scale, 2**14))


@kernel
def _describe(
    hits: Floats,
    grid: EventGrid,
    prior: Prior,
    scale: float,
    threshold: float,
    first_table: float,
    transits: float,
) -> None:
    for hit in hits:
        if hit[0] == NO_HIT:
            hit[4] = -np.inf
            continue
        # Back from the likelihood at a fixed depth to that at the best one.
        snr = max(hit[0] * scale + threshold / 2, 0.0)
        period, duration = nearest_allowed(prior, hit[1] * grid.step, grid.duration)
        table = np.log(duration / first_table) / np.log(DURATION_RATIO)
        table, spread = min(max(table, 0.0), len(prior.by_duration) - 1.0), transits / np.sqrt(12)
        time_width, stretch_width = peak_widths(prior, table, snr**2 / 2)
        hit[4] = snr**2 / 2 + ln_prior(prior, period, duration, table, spread)
        hit[4] += ln_expected_volume(prior, time_width, stretch_width, spread)
        hit[0], hit[1], hit[2], hit[3] = period, grid.origin + hit[2] * grid.step, duration, snr


def _pairs(posterior: Posterior, folded_up_to: float) -> Floats:
    """The periods that join two strong dips. The fold caps such events, and may pass them over."""
    lone = posterior.events.lone
    dips = (lone.snr > 0).nonzero()[0][:_PAIRED_EVENTS]
    if len(dips) < 2:
        return np.empty((0, 6))
    one, other = (dips[each] for each in np.triu_indices(len(dips), 1))
    parts = np.arange(1, _MOST_FRACTIONS + 1)[:, None]
    period = abs(lone.time[one] - lone.time[other]) / parts
    wanted = (parts <= 2) | (period > folded_up_to)
    wanted &= (posterior.plan.period_min <= period) & (period <= posterior.plan.period_max)
    pair = wanted.nonzero()[1]
    duration = np.sqrt(lone.duration[one] * lone.duration[other])[pair]
    low, high = posterior.plan.duration_bounds(period[wanted])
    return periodic(period[wanted], lone.time[one][pair], duration.clip(1.001 * low, high / 1.001))
