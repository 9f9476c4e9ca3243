"""The coarse scan: fold the single events over all periods, and keep the best peaks.

For a given depth A the log likelihood ratio of a train is Σ (A N − A² D / 2), one sum to fold
rather than two. It touches SNR² / 2 at the best depth and is flat around it, so each band of
periods is folded once, at the depth of a planet that would be just significant.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parallel, kernel, subroutine
from transitsig.detect.chains import swinging_templates
from transitsig.detect.event_grid import EventGrid, event_grid, write_scores
from transitsig.detect.fold import NO_HIT, Workspace, fold, workspace
from transitsig.detect.plan import FEWEST_BINS
from transitsig.detect.posterior import Posterior, periodic
from transitsig.detect.prior import (
    Prior,
    ln_expected_volume,
    ln_prior,
    nearest_allowed,
    peak_widths,
)
from transitsig.events.kernels import DURATION_RATIO

_BAND_RATIO = 1.6
_KEPT = (4, 32)  # peaks from each band: few where there are few templates
# Spacings, in units of the filter's resolution. Short transits cost most and are least likely.
_FINE, _COARSE = 0.9, 1.3
_DURATION_STEP = 1.2
_THOROUGH = 0.67  # of all three, in the paper's set-ups
_COSTLY = 3e7  # templates that take about a millisecond
_HOPELESS = 0.55  # of the SNR that noise reaches: a lower peak is never the best
_PAIRED_EVENTS, _MOST_FRACTIONS = 12, 40


@dataclass(frozen=True)
class Peaks:
    templates: Floats
    ln_bayes_factor: Floats  # a rough one


class Job(NamedTuple):
    """Bands of periods on one grid of events."""

    duration: float
    step: float
    edges: tuple[int, ...]  # in steps
    templates: float


def scan(posterior: Posterior, progress: Callable[[float], None] = lambda _: None) -> Peaks:
    longest = posterior.plan.longest_folded(posterior.events.watched)
    grids, found = fold_periods(posterior, longest, 0, progress)
    proposed = _pairs(posterior, longest)
    parts = [(periodic(*found[:, :3].T), found[:, 4])]
    parts += [(proposed, posterior.measure(proposed).ln_mass)] if len(proposed) else []
    if posterior.plan.wandering:
        parts.append(swinging_templates(posterior, grids))
    return Peaks(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def fold_periods(
    posterior: Posterior,
    longest: float,
    slices: int,
    progress: Callable[[float], None] = lambda _: None,
) -> tuple[list[EventGrid], Floats]:
    """The grids that were folded, and rows of period, epoch, duration, SNR and a rough ln B.

    The rows are the best peaks; or, with `slices`, the best line in about that many of the periods.
    """
    ln_range = math.log(longest / posterior.plan.period_min)
    jobs = sorted(_jobs(posterior, longest), key=lambda job: -job.templates)
    total = sum(job.templates for job in jobs)
    # Roughly the SNR that noise reaches somewhere among that many templates.
    threshold = math.sqrt(2 * math.log(total + 1e4))
    each = in_parallel if total > _COSTLY else map
    kinds = sorted({job[:2] for job in jobs})
    problem = posterior.problem
    grids = dict(zip(kinds, each(lambda kind: event_grid(posterior, *kind), kinds), strict=True))

    def work(job: Job) -> Floats:
        grid, share = grids[job[:2]], job.templates / (len(job.edges) - 1) / 1e9
        keep = int(min(max(_KEPT[1] * share**0.2, _KEPT[0]), _KEPT[1]))
        keep = _KEPT[1] if posterior.as_in_paper else keep
        keep = int(slices * math.log(_BAND_RATIO) / ln_range) + 1 if slices else keep
        space = workspace(grid.slots[-1] + 1, job.edges[0], job.edges[-1])
        found = np.empty((len(job.edges) - 1, keep, 5))
        _fold_bands(
            grid, np.array(job.edges), space, problem.prior, problem.tables.durations[0], threshold,
            slices > 0, found,
        )  # fmt: skip
        return found.reshape(-1, 5)

    found, done = [np.empty((0, 5))], 0.0
    for job, hits in zip(jobs, each(work, jobs), strict=True):
        found.append(hits)
        done += job.templates
        progress(done / total)
    rows = np.concatenate(found)
    return list(grids.values()), rows[rows[:, 4] > -np.inf]


@kernel
def _fold_bands(
    grid: EventGrid,
    edges: Integers,
    space: Workspace,
    prior: Prior,
    first_table: float,
    threshold: float,
    evenly: bool,
    found: Floats,
) -> None:
    for band in range(len(edges) - 1):
        shortest, stop = edges[band], edges[band + 1]
        transits = max(grid.events / np.sqrt(shortest * stop), 2.5)
        expected = threshold / np.sqrt(transits)  # SNR of one typical transit
        rows = len(grid.slots) // shortest + 2 * len(grid.stretches)  # that can hold data
        rows = min(rows, grid.slots[-1] // shortest + 1)
        scale = write_scores(grid, expected, rows, space.work) * expected / threshold
        floor = NO_HIT if evenly else int(min((_HOPELESS - 0.5) * threshold / scale, 2**14))
        fold(space, grid.stretches, shortest, stop - 1, floor, evenly, found[band])
        _describe(found[band], grid, prior, scale, threshold, first_table, transits)


@subroutine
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


def _jobs(posterior: Posterior, longest: float) -> list[Job]:
    """Each duration serves the periods at which it is the nearest one to some searched duration."""
    events, plan = posterior.events, posterior.plan
    period = plan.period_min * (longest / plan.period_min) ** (np.arange(200) / 199)
    low, high = plan.duration_limits(period)
    scale = _THOROUGH if posterior.as_in_paper else 1.0
    ladder, resolutions = [max(plan.duration_range[0], events.series.step)], []
    while True:
        resolutions.append(float(events.resolution(ladder[-1])))
        if ladder[-1] >= high[-1]:
            break
        ladder.append(
            ladder[-1] * math.exp(scale * _DURATION_STEP * min(resolutions[-1] / ladder[-1], 0.5))
        )
    # The refinement reaches the ends of the range from a little further away.
    ends = np.array([low, high])
    sharpness = np.minimum(events.resolution(ends) / ends, 0.5)
    slack = np.minimum(np.maximum(high / low, 1) ** 0.5, np.exp(0.4 * sharpness))
    limits = np.log([low * slack[0], high / slack[1], plan.likely_duration(period)])
    first, last, likely = np.rint(np.interp(limits, np.log(ladder), np.arange(len(ladder))))
    baseline = events.series.time[-1] - events.series.origin

    jobs = []
    for number, (duration, resolution) in enumerate(zip(ladder, resolutions, strict=True)):
        searched = (first <= number) & (number <= last) & (low <= high)
        parts = [(searched, _FINE)]
        if baseline * longest / resolution**2 > _COSTLY:
            parts = [
                (searched & (number >= likely), _FINE),
                (searched & (number < likely), _COARSE),
            ]
        for served, coarseness in parts:
            places, step = served.nonzero()[0], scale * coarseness * resolution
            if not len(places):
                continue
            shortest = max(int(period[max(places[0] - 1, 0)] / step), FEWEST_BINS)
            stop = max(int(period[min(places[-1] + 1, len(period) - 1)] / step), shortest) + 1
            count = math.ceil(math.log(stop / shortest) / math.log(_BAND_RATIO))
            edges = sorted(
                {round(shortest * (stop / shortest) ** (i / count)) for i in range(count + 1)}
            )
            costly = baseline / step * (stop - shortest) > _COSTLY
            cuts = range(0, len(edges), 1 if costly else len(edges) - 1)
            jobs += [
                Job(
                    duration, step, tuple(edges[a : b + 1]), baseline / step * (edges[b] - edges[a])
                )
                for a, b in pairwise(cuts)
            ]
    return jobs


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
