"""The mid-times of a transit train: on a straight line, or each where the data put it."""

from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.transit import Ephemeris
from transitsig.noise.events import Events

WELL_COVERED = 0.5
_FINDABLE_SNR = 10.0
_FURTHEST_DURATIONS = 3.0
_SHORTER = np.array([1.0, 0.7, 0.5, 0.35, 0.25])  # durations
_SHARPER_CHI2 = 1.3  # factor


@dataclass(frozen=True)
class Schedule:
    period: float
    epoch: float
    numbers: Integers  # of the transits that have data, counted from the epoch
    delays: Floats  # of each from the straight line; all zero unless `wanders`
    wanders: bool = False

    @property
    def predicted(self) -> Floats:
        return self.epoch + self.period * self.numbers

    @property
    def times(self) -> Floats:
        return self.predicted + self.delays

    @property
    def design(self) -> Floats:
        """(transits, 2): how each time changes with the epoch and with the period."""
        return np.column_stack([np.ones(len(self.numbers)), self.numbers])

    def line_covariance(self, weight: Floats, duration: float) -> Floats:
        """Of epoch and period. The duration bounds what the data leave open."""
        return np.linalg.inv((self.design.T * weight) @ self.design + np.eye(2) / duration**2)

    def respond(self, pull: Floats, weight: Floats, duration: float) -> Floats:
        """The best shift of each transit, given (..., transits) pulls on them."""
        if self.wanders:
            return pull / (weight + (4 / duration) ** 2)
        return pull @ self.design @ self.line_covariance(weight, duration) @ self.design.T

    def shifted(self, shifts: Floats, weight: Floats) -> "Schedule":
        """Move the transits, and draw the line through them again."""
        delays = self.delays + shifts
        # Strong transits count alike: they scatter about the line by more than their errors.
        root = np.sqrt(np.minimum(weight, np.median(weight)) / (weight.max() or 1) + 1e-6)
        line = np.linalg.lstsq(self.design * root[:, None], delays * root)[0]
        delays = (delays - self.design @ line) * self.wanders
        return replace(
            self, epoch=self.epoch + line[0], period=self.period + line[1], delays=delays
        )


def observed_schedule(events: Events, ephemeris: Ephemeris) -> Schedule:
    """The transits that have data, counted from a well-observed one near the middle."""
    times = events.transit_times(ephemeris)
    _, weight, coverage = events.measure(times, ephemeris.duration)
    seen = coverage >= min(0.1, coverage.max())
    times, weight, coverage = times[seen], weight[seen], coverage[seen]
    good = times[coverage >= min(WELL_COVERED, coverage.max())]
    epoch = good[np.argmin(abs(good - np.average(times, weights=weight + 1e-30)))]
    numbers = np.rint((times - epoch) / ephemeris.period).astype(np.int64)
    return Schedule(ephemeris.period, float(epoch), numbers, np.zeros(len(times)))


def unblurred(events: Events, schedule: Schedule, duration: float) -> tuple[Schedule, float] | None:
    """Times and duration of short, scattered transits, if one long template has covered them."""
    trials = duration * np.linspace(-0.5, 0.5, 21)
    snr = events.snr(schedule.times[:, None] + trials, duration * _SHORTER[:, None, None])
    chi2 = (snr.max(axis=2, initial=0) ** 2).sum(axis=1)
    best = snr[chi2.argmax()]
    shifts = trials[best.argmax(axis=1)] * (best.max(axis=1) > _FINDABLE_SNR)
    if chi2.max() < _SHARPER_CHI2 * chi2[0] or np.ptp(shifts) < duration / 4:
        return None
    moved = replace(schedule, wanders=True).shifted(shifts, best.max(axis=1, initial=0) ** 2)
    return moved, duration * float(_SHORTER[chi2.argmax()])


def follow_strays(events: Events, schedule: Schedule, duration: float, depth: float) -> Schedule:
    """Let transits leave the line, and look further afield for strong ones that are absent."""
    times, delays = schedule.times, schedule.delays.copy()
    signal, weight, _ = events.measure(times, duration)
    strong = depth**2 * weight > _FINDABLE_SNR**2
    reach = min(_FURTHEST_DURATIONS * duration, schedule.period / 8)
    trials = np.linspace(-reach, reach, 49)
    absent = np.flatnonzero(strong & (signal < 0.7 * depth * weight))
    if len(absent):
        signal, weight, _ = events.measure((times[absent, None] + trials).ravel(), duration)
        gain = (2 * depth * signal - depth**2 * weight).reshape(len(absent), -1)
        found = gain.max(axis=1) > _FINDABLE_SNR**2 / 2
        delays[absent[found]] += trials[gain.argmax(axis=1)[found]]
    return replace(schedule, delays=delays, wanders=True)
