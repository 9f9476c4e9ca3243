"""The coarse scan: fold each event table over its periods, and keep the best peaks.

For a given depth A the log likelihood ratio of a train is Σ (A N − A² D / 2), one sum to fold
rather than two. It touches SNR² / 2 at the best depth and is flat around it, so each band of
periods is folded once, at the depth of a planet that would be just significant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parallel
from transitsig.core.errors import InputError
from transitsig.noise.events import Events
from transitsig.scan.fold import best_folds
from transitsig.scan.plan import Plan

MOST_TEMPLATES = 2e12  # some minutes on one core
MOST_TRANSITS = 200_000
_BAND_RATIO = 1.6
_KEPT = (6, 48)  # peaks from each band: few where there are few templates
_FEWEST_BINS = 4
# Spacings, in units of the filter's resolution. Short transits cost most and are least likely.
_FINE, _COARSE = 0.9, 1.3
_DURATION_STEP = 1.2


@dataclass(frozen=True)
class Peaks:
    """Days, and a rough log likelihood ratio."""

    period: Floats
    epoch: Floats
    duration: Floats
    energy: Floats


class Grid(NamedTuple):
    """Templates of one duration, a step apart."""

    duration: float
    step: float


class Band(NamedTuple):
    grid: Grid
    shortest: int  # periods, in steps
    longest: int


def refuse_absurd_grid(plan: Plan, baseline: float, exposure: float) -> None:
    period = np.geomspace(plan.period_min, plan.period_max, 64)
    step = np.hypot(plan.duration_limits(period)[0], exposure) / 2
    templates = np.trapezoid(baseline / step**2, period)
    if plan.period_min < _FEWEST_BINS * exposure:
        raise InputError(
            f"period_min of {plan.period_min:g} d is under {_FEWEST_BINS} exposures of"
            f" {exposure * 86400:.0f} s, so no transit could be resolved"
        )
    if templates > MOST_TEMPLATES or baseline / plan.period_min > MOST_TRANSITS:
        raise InputError(
            f"periods of {plan.period_min:g} to {plan.period_max:g} d over {baseline:.0f} d of data"
            f" need {templates:.1e} templates of up to {baseline / plan.period_min:.0f} transits;"
            f" the limits are {MOST_TEMPLATES:.0e} and {MOST_TRANSITS}."
            " Narrow the periods or durations"
        )


def scan(events: Events, plan: Plan, progress: Callable[[float], None] = lambda _: None) -> Peaks:
    bands = _bands(events, plan)
    baseline = events.series.time[-1] - events.series.origin
    cost = np.array(
        [baseline / grid.step * (longest - shortest + 1) for grid, shortest, longest in bands]
    )
    # Roughly the SNR that noise reaches somewhere among that many templates.
    threshold = np.sqrt(2 * np.log(cost.sum() + 1e4))
    if events.noise.empirical:
        events.density  # noqa: B018 - computed once, before the threads share it
    grids = sorted({band.grid for band in bands})
    series = dict(zip(grids, in_parallel(lambda grid: _Series(events, grid), grids), strict=True))
    keep = np.clip(_KEPT[1] * (cost / cost.max()) ** 0.25, *_KEPT).astype(int)

    order, found = np.argsort(-cost, kind="stable"), []
    folds = in_parallel(lambda i: series[bands[i].grid].fold(bands[i], threshold, keep[i]), order)
    for peaks, done in zip(folds, np.cumsum(cost[order]), strict=True):
        found.append(peaks)
        progress(done / cost.sum())
    return Peaks(*np.concatenate(found, axis=1))


def _bands(events: Events, plan: Plan) -> list[Band]:
    """Each duration serves the periods at which it is the nearest one to some searched duration."""
    period = np.geomspace(plan.period_min, plan.period_max, 400)
    low, high = plan.duration_limits(period)
    ladder = [max(plan.duration_range[0], events.series.step)]
    while ladder[-1] < plan.duration_range[1]:
        ladder.append(ladder[-1] * float(np.exp(_DURATION_STEP * _sharpness(events, ladder[-1]))))
    # The refinement reaches the ends of the range from a little further away.
    slack = np.minimum(np.maximum(high / low, 1) ** 0.5, np.exp(0.4 * _sharpness(events, low)))
    first, last, likely = (
        np.rint(np.interp(np.log(limit), np.log(ladder), np.arange(len(ladder))))
        for limit in (low * slack, high / slack, plan.likely_duration(period))
    )
    bands = []
    for number, duration in enumerate(ladder):
        searched = (first <= number) & (number <= last) & (low <= high)
        for served, coarseness in ((number >= likely, _FINE), (number < likely, _COARSE)):
            grid = Grid(duration, coarseness * float(events.resolution(duration)))
            if len(places := np.flatnonzero(searched & served)):
                ends = period[[max(places[0] - 1, 0), min(places[-1] + 1, len(period) - 1)]]
                bands += _split(grid, *(ends / grid.step).astype(int))
    return bands


def _sharpness(events: Events, duration: Floats | float) -> Floats:
    return np.minimum(events.resolution(duration) / duration, 0.5)


def _split(grid: Grid, shortest: int, longest: int) -> list[Band]:
    shortest = max(shortest, _FEWEST_BINS)
    stop = max(longest, shortest) + 1
    count = int(np.ceil(np.log(stop / shortest) / np.log(_BAND_RATIO)))
    edges = sorted({round(shortest * (stop / shortest) ** (i / count)) for i in range(count + 1)})
    return [Band(grid, low, high - 1) for low, high in pairwise(edges)]


class _Series:
    """The single events on one grid, ready to fold."""

    def __init__(self, events: Events, grid: Grid) -> None:
        self.grid, self.origin = grid, events.series.origin
        self.index = index = events.times_near_data(*grid)
        times = self.origin + grid.step * index
        self.snr, root, covered = events.ordinary_snr(times, grid.duration)
        self.events = max(float(covered.sum()), 1e-9)
        self.root = root / np.float32(np.sqrt(root @ root / self.events) or 1)
        self.largest = float(np.max(abs(self.snr) * self.root))
        breaks = np.flatnonzero(np.diff(index) > 1)
        self.stretches: Integers = index[np.c_[np.r_[0, breaks + 1], np.r_[breaks, -1]]]

    def fold(self, band: Band, threshold: float, keep: int) -> Floats:
        transits = max(self.events / np.sqrt(band.shortest * (band.longest + 1)), 2.5)
        expected = np.float32(threshold / np.sqrt(transits))  # SNR of one typical transit
        # 16 bits must hold the longest sum. With thousands of transits that takes clipping,
        # which then costs little, as a signal that reaches the clip is strong many times over.
        rows = min(self.index[-1] // band.shortest + 1,
                   (np.diff(self.stretches) // band.shortest + 2).sum())  # fmt: skip
        clip = min(self.largest + expected, max(12000 / rows, 1.5))
        unit = clip * rows / (np.iinfo(np.int16).max - rows / 2) if rows < 30000 else clip
        score = np.clip(self.root * (self.snr - expected / 2 * self.root), -clip, clip)
        series = np.zeros(self.index[-1] + 1, dtype=np.int16)
        series[self.index] = np.rint(score / np.float32(unit))
        total, period, place = best_folds(series, self.stretches, band.shortest, band.longest, keep)
        # Back from the likelihood at a fixed depth to that at the best one.
        snr = np.maximum(total * unit * expected / threshold + threshold / 2, 0)
        duration, step = self.grid
        epoch = self.origin + place * step
        return np.array([period * step, epoch, np.full(len(total), duration), snr**2 / 2])
