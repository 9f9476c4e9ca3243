"""The mid-times of a transit train: on a line, on a line plus a swing, or each where it fell."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, median
from transitsig.events.kernels import OBSERVED_SHARE
from transitsig.events.matched_filter import Events
from transitsig.fit.regression import regress

_REACH = (3.0, 0.04, 0.25)  # how far a transit is sought: durations, periods, and periods at most
_STEPS_PER_DURATION, _MOST_STEPS = 6, 120
_SHORTER = (1.0, 0.6, 0.35)  # one long template may have covered short, scattered transits
_SHARPER_CHI2 = 1.3  # factor
_HIDDEN = 0.4  # against 0.5 for a transit in plain view: a deeper event may have one inside it


@dataclass(frozen=True)
class Schedule:
    period: float
    epoch: float
    numbers: Integers  # of the transits, counted from the epoch
    delays: Floats  # of each from the straight line
    frequency: float = 0.0  # of a swing that is fitted along with the line
    free: bool = False  # each transit is fitted on its own
    held: bool = False  # none is

    @cached_property
    def predicted(self) -> Floats:
        return self.epoch + self.period * self.numbers

    @cached_property
    def times(self) -> Floats:
        return self.predicted + self.delays

    @property
    def wanders(self) -> bool:
        return self.free or bool(self.frequency)

    @cached_property
    def design(self) -> Floats:
        """(transits, terms): how each time changes with the epoch, the period and any swing."""
        angle = 2 * np.pi * self.frequency * self.period * self.numbers
        swing = [np.sin(angle), np.cos(angle)] if self.frequency else []
        return np.array([np.ones(len(angle)), self.numbers, *swing]).T

    def only(self, keep: Booleans) -> Schedule:
        return replace(self, numbers=self.numbers[keep], delays=self.delays[keep])

    def from_transit(self, number: int, every: int = 1) -> Schedule:
        """Counted from this transit, at a multiple of the period."""
        kept = self.only((self.numbers - number) % every == 0)
        epoch, numbers = self.epoch + number * self.period, (kept.numbers - number) // every
        return replace(kept, period=every * self.period, epoch=epoch, numbers=numbers)

    def with_line_moved(self, epoch: float, period: float) -> Schedule:
        """The same times, about a line that differs by so much."""
        delays = self.delays - epoch - period * self.numbers
        return replace(self, epoch=self.epoch + epoch, period=self.period + period, delays=delays)

    def covariance(self, weight: Floats, duration: float) -> Floats:
        """Of the terms of the design. The duration bounds what the data leave open."""
        return regress(self.delays, weight[None], self.design, duration**-2).covariance[0]

    def respond(self, pull: Floats, weight: Floats, duration: float) -> Floats:
        """The best shift of each transit, given (..., transits) pulls on them."""
        if self.held:
            return 0 * pull
        if self.free:
            return pull / (weight + (4 / duration) ** 2)
        return pull @ self.design @ self.covariance(weight, duration) @ self.design.T

    def shifted(self, shifts: Floats, weight: Floats) -> Schedule:
        """Move the transits, and draw the line through them again."""
        moved = replace(self, delays=self.delays + shifts)
        # Strong transits count alike: they scatter about the line by more than their errors.
        root = np.sqrt(np.minimum(weight, median(weight)) / (weight.max() or 1) + 1e-6)
        fitted = moved.delays if self.free else shifts
        line = np.linalg.lstsq(self.design * root[:, None], fitted * root)[0]
        return moved.with_line_moved(*line[:2])


def observed(events: Events, schedule: Schedule, duration: float) -> Schedule:
    """The transits that have data, counted from a well-observed one near the middle."""
    _, weight, coverage, _ = events.measure(schedule.times, duration)
    good = schedule.numbers[coverage >= min(OBSERVED_SHARE, coverage.max())]
    middle = schedule.numbers @ (weight + 1e-30) / (weight + 1e-30).sum()
    seen = schedule.only(coverage >= min(0.1, coverage.max()))
    return seen.from_transit(int(good[abs(good - middle).argmin()]))


def every_orbit(events: Events, schedule: Schedule) -> Schedule:
    """With the orbits whose transits have no data, from before the first bin to past the last."""
    first, last = (events.bins.time[[0, -1]] - schedule.epoch) // schedule.period
    numbers = np.arange(int(first), int(last) + 2)
    delays = np.interp(numbers, schedule.numbers, schedule.delays)
    return replace(schedule, numbers=numbers, delays=delays)


def follow(events: Events, schedule: Schedule, duration: float) -> tuple[Schedule, float]:
    """Find each of a train's strong transits wherever it fell, and their duration."""
    schedule = every_orbit(events, schedule)
    reach = max(_REACH[0] * duration, _REACH[1] * schedule.period)
    reach, best = min(reach, _REACH[2] * schedule.period), (-np.inf, schedule.delays, duration)
    for share in _SHORTER:
        length = max(share * duration, events.series.step)
        own = reach if share == 1 else duration
        steps = min(int(_STEPS_PER_DURATION * own / length) + 1, _MOST_STEPS)
        offsets = own / steps * np.arange(-steps, steps + 1)
        signal, weight, coverage, _ = events.measure(schedule.times[:, None] + offsets, length)
        snr = signal / np.sqrt(weight + 1e-30)
        orbits = np.arange(len(snr))
        strongest = (orbits, (snr * (coverage > 0.8)).argmax(axis=1))
        seen = coverage.min(axis=1) >= min(0.5, median(coverage.min(axis=1)))
        seen &= weight[strongest] > 0
        depth = median((signal / (weight + 1e-30))[strongest][seen]) if seen.any() else 0.0
        expected = depth * np.sqrt(weight)
        # The likelihood of a transit of this planet's own depth, so that others' are passed over.
        gain = expected * np.where(snr < 1.6 * expected + 3, snr - expected / 2, _HIDDEN * expected)
        cost = (4 + 0.05 * median(expected[strongest]) ** 2 / 2) / length
        path = _smoothest(gain, cost * abs(offsets[:, None] - offsets))
        chi2 = (snr[orbits, path] ** 2).sum() / (1 if share == 1 else _SHARPER_CHI2)
        if chi2 > best[0]:
            best = chi2, schedule.delays + offsets[path], length
    followed = observed(events, replace(schedule, delays=best[1], free=True), best[2])
    weight = events.measure(followed.times, best[2])[1]
    return followed.shifted(np.zeros(len(weight)), weight), best[2]


def _smoothest(gain: Floats, cost: Floats) -> Integers:
    """The choice for each orbit with the most gain, less the cost of each change (Viterbi)."""
    middle = gain.shape[1] // 2
    total, came_from = gain[0] - cost[middle] / 20, np.zeros(gain.shape, dtype=np.intp)
    for orbit in range(1, len(gain)):
        options = total - cost
        came_from[orbit] = options.argmax(axis=1)
        total = options.max(axis=1) + gain[orbit]
    path = [total.argmax()]
    for orbit in range(len(gain) - 1, 0, -1):
        path.append(came_from[orbit, path[-1]])
    return np.array(path[::-1])
