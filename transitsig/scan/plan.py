"""Which periods and durations are searched. The scan and the prior both take them from here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.core.settings import Settings
from transitsig.core.star import Star
from transitsig.scan.durations import DurationRatio, duration_ratio

_SHORTEST_PERIOD = 0.5
_CLOSEST_ORBIT = 1.25  # stellar radii
_LONGEST_SHARE = 0.35  # of an orbit spent in transit
_QUANTILES = (0.05, 0.998)  # below the first, transits graze and are too weak to be worth the cost
_UNLIKELY = 0.15
_LONGEST_EXPOSURE = 10 / 1440
_EXPOSURES_PER_TRANSIT = 8


@dataclass(frozen=True)
class Plan:
    """All in days."""

    star: Star
    prior: str
    period_min: float
    period_max: float
    duration_min: float | None  # as the user gave them
    duration_max: float | None

    @property
    def ratio(self) -> DurationRatio:
        return duration_ratio(self.star.ln_density_err)

    @cached_property
    def _ratio_limits(self) -> list[float]:
        return [self.ratio.quantile(share) for share in _QUANTILES]

    def central_duration(self, period: Floats | float) -> Floats:
        return np.minimum(self.star.central_duration(period), _LONGEST_SHARE * period)

    def duration_limits(self, period: Floats) -> tuple[Floats, Floats]:
        central = self.central_duration(period)
        if self.prior == "circular":
            return central, central
        if self.prior == "wide":
            low = np.full(len(period), self.central_duration(self.period_min))
            high = np.full(len(period), 2 * self.central_duration(self.period_max))
        else:
            low, high = (limit * central for limit in self._ratio_limits)
        if self.duration_min:
            low = np.full(len(period), self.duration_min)
            high = np.maximum(high, 2 * low)
        high = np.minimum(self.duration_max or high, _LONGEST_SHARE * period)
        return low if self.duration_min else np.minimum(low, high / 2), high

    def likely_duration(self, period: Floats) -> Floats:
        """Few transits are shorter than this."""
        if self.prior == "realistic":
            return self.ratio.quantile(_UNLIKELY) * self.central_duration(period)
        return self.duration_limits(period)[0]

    @cached_property
    def duration_range(self) -> tuple[float, float]:
        low, high = self.duration_limits(np.array([self.period_min, self.period_max]))
        return float(low[0]), float(high[1])

    @property
    def longest_exposure(self) -> float:
        """Faster cadences are averaged up to this: it loses nothing of the shortest transits."""
        typical = self.star.central_duration(self.period_min) / np.exp(self.star.ln_density_err / 3)
        shortest = self.duration_range[0]
        return float(min(_LONGEST_EXPOSURE, typical / _EXPOSURES_PER_TRANSIT, shortest / 1.5))


def make_plan(baseline: float, star: Star, settings: Settings) -> Plan:
    """Fill in the default limits. The user's own are kept as they are, or refused."""
    longest = settings.period_max or baseline / 2
    if longest > baseline:
        raise InputError(
            f"period_max is {longest:g} d, but two transits must fit in the"
            f" {baseline:.6g} d of data"
        )
    shortest = settings.period_min or max(
        _SHORTEST_PERIOD, min(star.period_at(_CLOSEST_ORBIT), longest / 2)
    )
    if shortest >= longest:
        raise InputError(
            f"no periods to search: the shortest is {shortest:g} d and the longest {longest:.4g} d"
            f" (the data span {baseline:.4g} d); set period_min or period_max"
        )
    low, high = (hours and hours / 24 for hours in (settings.duration_min, settings.duration_max))
    plan = Plan(star, settings.prior, shortest, longest, low, high)
    if settings.prior == "circular" and (low or high):
        raise InputError("the circular prior fixes the duration, so it takes no duration limits")
    if max(low or 0, high or 0) > _LONGEST_SHARE * longest:
        raise InputError(
            f"a transit of {24 * max(low or 0, high or 0):g} h does not fit in the longest orbit,"
            f" {longest:.4g} d: at most {_LONGEST_SHARE:.0%} of an orbit is in transit"
        )
    return plan
