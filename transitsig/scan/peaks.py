"""The coarse scan: fold each event table over its periods, and keep the best peaks.

For a given depth A the log likelihood ratio of a train is Σ (A N − A² D / 2), one sum to fold
rather than two. It touches SNR² / 2 at the best depth and is flat around it, so each band of
periods is folded once, at the depth of a planet that would be just significant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transitsig.arrays import Floats, Integers
from transitsig.compiled import in_parallel
from transitsig.errors import InputError
from transitsig.noise.density import equivalent_snr
from transitsig.noise.events import DURATION_RATIO, Events, EventTable
from transitsig.scan.fold import best_folds
from transitsig.scan.plan import Plan

MOST_TEMPLATES = 2e12  # some minutes on one core
MOST_TRANSITS = 200_000
_BAND_RATIO = 1.6
_KEPT = (6, 48)  # peaks from each band: few where there are few templates
_FEWEST_BINS = 4


@dataclass(frozen=True)
class Peaks:
    """Days, and a rough log likelihood ratio."""

    period: Floats
    epoch: Floats
    duration: Floats
    energy: Floats


class Band(NamedTuple):
    table: int
    shortest: int  # periods, in bins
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
            f" the limits are {MOST_TEMPLATES:.0e} and {MOST_TRANSITS}. Narrow the periods or durations"
        )


def scan(events: Events, plan: Plan, progress: Callable[[float], None] = lambda _: None) -> Peaks:
    bands = _bands(events, plan)
    cost = np.array([_templates(events.tables[band.table], band) for band in bands], dtype=float)
    # Roughly the SNR that noise reaches somewhere among that many templates.
    threshold = np.sqrt(2 * np.log(cost.sum() + 1e4))
    if events.noise.empirical:
        events.ln_density  # noqa: B018 - computed once, before the threads share it
    numbers = sorted({band.table for band in bands})
    series = dict(zip(numbers, in_parallel(lambda n: _Series(events, n), numbers), strict=True))
    keep = np.clip(_KEPT[1] * (cost / cost.max()) ** 0.25, *_KEPT).astype(int)

    order, found = np.argsort(-cost, kind="stable"), []
    folds = in_parallel(lambda i: series[bands[i].table].fold(bands[i], threshold, keep[i]), order)
    for peaks, done in zip(folds, np.cumsum(cost[order]), strict=True):
        found.append(peaks)
        progress(done / cost.sum())
    return Peaks(*np.concatenate(found, axis=1))


def _templates(table: EventTable, band: Band) -> int:
    return int(table.index[-1]) * (band.longest - band.shortest + 1)


def _bands(events: Events, plan: Plan) -> list[Band]:
    """Each table serves the periods at which it is the nearest one to some searched duration."""
    period = np.geomspace(plan.period_min, plan.period_max, 400)
    low, high = plan.duration_limits(period)
    # The refinement reaches the ends of the range from a little further away.
    slack = np.clip(high / low, 1, DURATION_RATIO) ** 0.5
    first, last = (
        np.clip(np.rint(np.log(limit / events.tables[0].duration) / np.log(DURATION_RATIO)),
                0, len(events.tables) - 1)
        for limit in (low * slack, high / slack)
    )  # fmt: skip
    bands = []
    for number, table in enumerate(events.tables):
        served = np.flatnonzero((first <= number) & (number <= last) & (low <= high))
        if len(served):
            shortest = max(int(period[max(served[0] - 1, 0)] / table.step), _FEWEST_BINS)
            stop = max(int(period[min(served[-1] + 1, len(period) - 1)] / table.step), shortest) + 1
            count = int(np.ceil(np.log(stop / shortest) / np.log(_BAND_RATIO)))
            edges = np.unique(np.rint(shortest * (stop / shortest) ** np.linspace(0, 1, count + 1)))
            bands += [
                Band(number, int(a), int(b) - 1) for a, b in zip(edges, edges[1:], strict=False)
            ]
    return bands


class _Series:
    """One event table, ready to fold."""

    def __init__(self, events: Events, number: int) -> None:
        self.table = table = events.tables[number]
        self.snr = table.snr
        if events.noise.empirical:
            self.snr = equivalent_snr(table.snr, events.ln_density[number])
        typical = np.mean(table.information[table.observed]) if table.observed.any() else 1.0
        self.root = np.sqrt(table.information / np.float32(typical))
        self.events = table.observed.sum()
        self.largest = float(np.max(abs(self.snr) * self.root))
        breaks = np.flatnonzero(np.diff(table.index) > 1)
        self.stretches: Integers = table.index[np.c_[np.r_[0, breaks + 1], np.r_[breaks, -1]]]

    def fold(self, band: Band, threshold: float, keep: int) -> Floats:
        table = self.table
        transits = max(self.events / np.sqrt(band.shortest * (band.longest + 1)), 2.5)
        expected = np.float32(threshold / np.sqrt(transits))  # SNR of one typical transit
        # 16 bits must hold the longest sum. With thousands of transits that takes clipping,
        # which then costs little, as a signal that reaches the clip is strong many times over.
        rows = min(table.index[-1] // band.shortest + 1,
                   (np.diff(self.stretches) // band.shortest + 2).sum())  # fmt: skip
        clip = min(self.largest + expected, max(12000 / rows, 1.5))
        unit = clip * rows / (np.iinfo(np.int16).max - rows / 2) if rows < 30000 else clip
        score = np.clip(self.root * (self.snr - expected / 2 * self.root), -clip, clip)
        series = np.zeros(table.index[-1] + 1, dtype=np.int16)
        series[table.index] = np.rint(score / np.float32(unit))
        total, period, place = best_folds(series, self.stretches, band.shortest, band.longest, keep)
        # Back from the likelihood at a fixed depth to that at the best one.
        snr = np.maximum(total * unit * expected / threshold + threshold / 2, 0)
        durations = np.full(len(total), table.duration)
        return np.array(
            [period * table.step, table.origin + place * table.step, durations, snr**2 / 2]
        )
