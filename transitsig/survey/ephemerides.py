"""Signals that several stars share: light from one binary, or an effect of the spacecraft."""

import numpy as np

from transitsig.core.arrays import Floats, Integers, Records
from transitsig.survey.sky import Sky

COLUMNS = (
    "period_days",
    "period_err_days",
    "epoch",
    "epoch_bjd",
    "epoch_err_days",
    "duration_hours",
    "n_transits",
)
# Among thousands of signals many agree within their errors by accident. So a match counts only if
# so close a one is this unlikely, which keeps the share of false flags the same in any survey.
FLAG_BELOW_CHANCE = 0.02
_PERIOD_RATIOS = (0.5, 1.0, 2.0)  # a binary may be found at half its period in one of the stars
_SIGMAS = 3.5
_LEAST_ERROR = 0.03  # durations; strong signals have errors far below their systematic differences
_NEIGHBOURHOOD = 0.25  # in ln period, to either side
_NEAR_ARCSEC = 300.0  # 14 TESS pixels, which the light of a bright binary can cross
_NEAR_SHARE = 0.9  # of the false flags that are allowed, spent on near pairs


class _Signals:
    def __init__(self, rows: Records, sky: Sky) -> None:
        self.sky = sky
        self.near_share = sky.neighbours(_NEAR_ARCSEC) / max(sky.located - 1, 1)
        self.period, self.duration = rows["period_days"], rows["duration_hours"] / 24
        # Inputs with no stated offset can still be compared with each other.
        self.epoch = np.where(np.isnan(rows["epoch_bjd"]), rows["epoch"], rows["epoch_bjd"])
        least = _LEAST_ERROR * self.duration
        self.epoch_err = np.fmax(rows["epoch_err_days"], least)
        self.period_err = np.fmax(rows["period_err_days"], least / np.fmax(rows["n_transits"], 1))
        self.order = np.argsort(self.period)
        low, high = self.between(*np.exp([[-_NEIGHBOURHOOD], [_NEIGHBOURHOOD]]) * self.period)
        self.per_ln_period = (high - low) / (2 * _NEIGHBOURHOOD)

    def between(self, shortest: Floats, longest: Floats) -> Integers:
        """Bounds in `order` of the signals with such periods."""
        return np.searchsorted(self.period[self.order], [shortest, longest])

    def chance(self, one: int, others: Integers, ratio: float) -> Floats:
        """That some unrelated signal agrees with this one as closely as each of the others does.

        Infinite for those that do not have `ratio` times its period and transit when it does.
        """
        own, theirs = self.period[one], self.period[others] / ratio
        own_err, their_err = self.period_err[one], self.period_err[others] / ratio
        period_err = np.hypot(own_err, their_err)

        # Carry one epoch to the other with the better of the two periods.
        step = np.where(own_err < their_err, own, theirs) * min(ratio, 1)
        step_err = np.minimum(own_err, their_err) * min(ratio, 1)
        apart = self.epoch[others] - self.epoch[one]
        steps = np.rint(apart / step)
        time_err = np.hypot(np.hypot(self.epoch_err[one], self.epoch_err[others]), steps * step_err)
        phase_known = 2 * time_err < np.maximum(self.duration[one], self.duration[others])

        # The signals expected inside the error ellipse through the other, in ln period and phase.
        distance = np.hypot((theirs - own) / period_err, (apart - steps * step) / time_err)
        area = np.pi * distance**2 * (period_err / own) * (time_err / step)
        density = np.maximum(self.per_ln_period[one], self.per_ln_period[others])
        chance = -np.expm1(-len(_PERIOD_RATIOS) * density * area * self._rivals(one, others))
        return np.where(phase_known & (distance < _SIGMAS), chance, np.inf)

    def _rivals(self, one: int, others: Integers) -> Floats:
        """The weight of all accidents. Few stars lie side by side, so few of those pairs agree."""
        separation = self.sky.separation(one, others)
        near = np.maximum(self.near_share[one], self.near_share[others]) / _NEAR_SHARE
        weight = np.where(separation < _NEAR_ARCSEC, near, 1 / (1 - _NEAR_SHARE))
        return np.where(np.isnan(separation), 1, weight)


def find_shared(rows: Records, star: Integers, sky: Sky) -> tuple[Integers, Floats]:
    """For each row, the best match among other stars' rows and its chance, or -1 and NaN."""
    signals = _Signals(rows, sky)
    partner, best = np.full(len(rows), -1), np.full(len(rows), np.inf)
    # Wide enough for every pair to be seen from its member with the larger error.
    reach = np.sqrt(2) * _SIGMAS * signals.period_err
    for ratio in _PERIOD_RATIOS:
        low, high = signals.between(*ratio * (signals.period + np.array([-reach, reach])))
        for one in np.flatnonzero(high - low > (ratio == 1)).tolist():
            others = signals.order[low[one] : high[one]]
            chance = np.where(star[others] != star[one], signals.chance(one, others, ratio), np.inf)
            if chance.min() < best[one]:
                partner[one], best[one] = others[chance.argmin()], chance.min()
            better = chance < best[others]
            partner[others[better]], best[others[better]] = one, chance[better]
    return partner, np.where(partner >= 0, best, np.nan)
