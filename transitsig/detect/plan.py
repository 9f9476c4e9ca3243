"""Which periods and durations are searched. The scan and the prior both take them from here."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.core.star import UNKNOWN_STAR, Star
from transitsig.detect.durations import DurationRatio, duration_ratio

MOST_TEMPLATES = 2e12  # some minutes on one core
MOST_TRANSITS = 200_000
FEWEST_BINS = 4  # in an orbit
LONGEST_SHARE = 0.35  # of an orbit spent in transit
_SHORTEST_PERIOD = 0.125  # tides tear apart any rocky planet that is closer
_QUANTILES = (0.05, 0.995)  # below the first, transits graze and are too weak to be worth the cost
_UNLIKELY = 0.15
_LONGEST_SPACING = 10 / 1440
_BINS_PER_TRANSIT = 4


@dataclass(frozen=True)
class Plan:
    """All in days."""

    star: Star
    prior: str
    period_min: float
    period_max: float
    duration_min: float | None  # as the user gave them
    duration_max: float | None
    # Under the prior of real planets a peak may be followed out of the scan's default range.
    population: bool = False
    lowest_period: float = 0.0
    wandering: bool = False

    @property
    def ratio(self) -> DurationRatio:
        return duration_ratio(self.star.ln_density_err)

    def central_duration(self, period: Floats | float) -> Floats:
        return np.minimum(self.star.central_duration(period), LONGEST_SHARE * period)

    def duration_limits(self, period: Floats) -> tuple[Floats, Floats]:
        """Of the scan."""
        central = self.central_duration(period)
        if self.prior == "circular":
            return central, central
        if self.prior == "wide":
            low = np.full(len(period), self.central_duration(self.period_min))
            high = np.full(len(period), 2 * self.central_duration(self.period_max))
        else:
            low, high = (self.ratio.quantile(share) * central for share in _QUANTILES)
        if self.population and self.star.source == "header":  # it may be a dwarf after all
            low = np.minimum(low, UNKNOWN_STAR.central_duration(period) / 2)
        if self.duration_min:
            low = np.full(len(period), self.duration_min)
            high = np.maximum(high, 2 * low)
        high = np.minimum(self.duration_max or high, LONGEST_SHARE * period)
        return low if self.duration_min else np.minimum(low, high / 2), high

    def duration_bounds(self, period: Floats) -> tuple[Floats, Floats]:
        """Of the prior."""
        low, high = self.duration_limits(period)
        if not self.population:
            return low, high
        longest = self.duration_max or self.table_range[1]
        return low if self.duration_min else low / 2, np.minimum(longest, LONGEST_SHARE * period)

    def longest_folded(self, watched: float) -> float:
        """Beyond this an orbit seldom shows even one transit, and two must each stand out."""
        return min(self.period_max, max(1.5 * watched, 2 * self.period_min))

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
    def table_range(self) -> tuple[float, float]:
        """Eclipses and single transits may last longer than any that the scan looks for."""
        shortest, longest = self.duration_range
        return shortest, longest * (1.2 if self.population else 1)

    @property
    def longest_spacing(self) -> float:
        """Faster cadences are averaged up to this: it loses little of the shortest transits."""
        period = min(max(self.period_min, 1.0), self.period_max)
        typical = self.star.central_duration(period) / np.exp(self.star.ln_density_err / 3)
        given = min(self.duration_min or np.inf, (self.duration_max or np.inf) / 2) / 1.5
        return float(min(_LONGEST_SPACING, typical / _BINS_PER_TRANSIT, given))


def make_plan(lightcurve: LightCurve, star: Star, settings: Settings) -> Plan:
    """Fill in the default limits. The user's own are kept as they are, or refused."""
    baseline, cadence = lightcurve.baseline, min(part.cadence for part in lightcurve.segments)
    longest = settings.period_max or baseline
    if longest > baseline:
        raise InputError(
            f"period_max is {longest:g} d, but two transits must fit in the"
            f" {baseline:.6g} d of data"
        )
    shortest = settings.period_min or max(
        min(_SHORTEST_PERIOD, longest / 2), (FEWEST_BINS + 2) * cadence
    )
    if shortest >= longest:
        raise InputError(
            f"no periods to search: the shortest is {shortest:g} d and the longest {longest:.4g} d"
            f" (the data span {baseline:.4g} d); set period_min or period_max"
        )
    low, high = (hours and hours / 24 for hours in (settings.duration_min, settings.duration_max))
    if settings.prior == "circular" and (low or high):
        raise InputError("the circular prior fixes the duration, so it takes no duration limits")
    if max(low or 0, high or 0) > LONGEST_SHARE * longest:
        raise InputError(
            f"a transit of {24 * max(low or 0, high or 0):g} h does not fit in the longest orbit,"
            f" {longest:.4g} d: at most {LONGEST_SHARE:.0%} of an orbit is in transit"
        )
    population = settings.prior == "realistic" and settings.noise == "empirical"
    lowest = shortest / 3 if population and not settings.period_min else shortest
    wandering = population and settings.timing_variations == "on"
    plan = Plan(star, settings.prior, shortest, longest, low, high, population, lowest, wandering)
    watched = sum(len(part.time) * part.cadence for part in lightcurve.segments)
    _refuse_absurd_grid(plan, baseline, cadence, plan.longest_folded(watched))
    return plan


def _refuse_absurd_grid(plan: Plan, baseline: float, cadence: float, folded: float) -> None:
    spacing = max(cadence, plan.longest_spacing)
    if plan.period_min < FEWEST_BINS * spacing:
        raise InputError(
            f"period_min of {plan.period_min:g} d is under {FEWEST_BINS} exposures of"
            f" {spacing * 86400:.0f} s, so no transit could be resolved"
        )
    transits = baseline / plan.period_min
    if 4 * baseline * folded / spacing**2 < MOST_TEMPLATES and transits < MOST_TRANSITS:
        return
    period = np.geomspace(plan.period_min, folded, 64)
    step = np.hypot(plan.duration_limits(period)[0], spacing) / 2
    templates = np.trapezoid(baseline / step**2, period)
    if templates > MOST_TEMPLATES or transits > MOST_TRANSITS:
        raise InputError(
            f"periods of {plan.period_min:g} to {plan.period_max:g} d over {baseline:.0f} d of data"
            f" need {templates:.1e} templates of up to {transits:.0f} transits;"
            f" the limits are {MOST_TEMPLATES:.0e} and {MOST_TRANSITS}."
            " Narrow the periods or durations"
        )
