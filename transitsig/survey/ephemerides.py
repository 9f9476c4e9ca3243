"""Signals that several stars share: light from one binary, or an effect of the spacecraft."""

import numpy as np

from transitsig.arrays import Booleans, Integers, Records

COLUMNS = ("period_days", "period_err_days", "epoch", "epoch_bjd", "epoch_err_days")
COLUMNS += ("duration_hours", "n_transits")
_PERIOD_RATIOS = (0.5, 1.0, 2.0)  # a binary may be found at half its period in one of the stars
_SIGMAS = 3.0
_SLACK = 0.1  # durations; strong signals have errors far below their systematic differences


class _Signals:
    def __init__(self, rows: Records) -> None:
        self.period, self.duration = rows["period_days"], rows["duration_hours"] / 24
        # Inputs with no stated offset can still be compared with each other.
        self.epoch = np.where(np.isnan(rows["epoch_bjd"]), rows["epoch"], rows["epoch_bjd"])
        slack = _SLACK * self.duration / _SIGMAS
        self.epoch_err = np.fmax(rows["epoch_err_days"], slack)
        self.period_err = np.fmax(rows["period_err_days"], slack / np.fmax(rows["n_transits"], 1))

    def coincide(self, one: int, others: Integers, ratio: float) -> Booleans:
        """Whether the others have `ratio` times this one's period, and transit when it does."""
        own_err, their_err = self.period_err[one], self.period_err[others] / ratio
        theirs = self.period[others] / ratio
        same_period = abs(theirs - self.period[one]) < _SIGMAS * np.hypot(own_err, their_err)

        # Carry one epoch to the other with the better of the two periods.
        step = np.where(own_err < their_err, self.period[one], theirs) * min(ratio, 1)
        step_err = np.minimum(own_err, their_err) * min(ratio, 1)
        apart = self.epoch[others] - self.epoch[one]
        steps = np.rint(apart / step)
        variance = self.epoch_err[one] ** 2 + self.epoch_err[others] ** 2 + (steps * step_err) ** 2
        tolerance = _SIGMAS * np.sqrt(variance)
        phase_known = tolerance < np.maximum(self.duration[one], self.duration[others])
        return same_period & phase_known & (abs(apart - steps * step) < tolerance)


def find_shared(rows: Records, star: Integers) -> Integers:
    """For each row, the first row of another star with the same ephemeris, or -1."""
    signals, count = _Signals(rows), len(rows)
    order = np.argsort(signals.period)
    periods = signals.period[order]
    # Wide enough for every pair to be seen from its member with the larger error.
    reach = np.sqrt(2) * _SIGMAS * signals.period_err
    partner = np.full(count, count)
    for ratio in _PERIOD_RATIOS:
        low = np.searchsorted(periods, ratio * (signals.period - reach))
        high = np.searchsorted(periods, ratio * (signals.period + reach))
        for one in np.flatnonzero(high - low > (ratio == 1)):
            others = order[low[one] : high[one]]
            others = others[(star[others] != star[one]) & signals.coincide(one, others, ratio)]
            partner[one] = others.min(initial=partner[one])
            partner[others] = np.minimum(partner[others], one)
    return np.where(partner < count, partner, -1)
