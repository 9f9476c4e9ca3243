"""The thresholds of the vetting tests, and the disposition that follows from them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from transitsig.core.star import Star
from transitsig.inference.fit import EARTH_RADII_PER_SUN
from transitsig.inference.fit_result import TransitFit
from transitsig.vetting.rows import Verdict

SIGNIFICANT = 3.0  # sigma
_CHANCE_SNR = 5.0  # the search pairs a lone event with the best of many trials of noise
_LARGEST_PLANET = 30 / EARTH_RADII_PER_SUN  # solar radii
_SLOWEST_ORBIT = 1.5  # an eccentric planet's duration over a circular one's


@dataclass(frozen=True)
class Evidence:
    """A candidate's numbers: those in the table, and a few that only the rules need."""

    numbers: Verdict
    fit: TransitFit
    star: Star
    transits: int
    typical_snr: float  # of one transit; those that are mostly unseen count as zero
    snr_without_strongest: float
    snr_without_suspects: float
    brightening_snr: float
    secondary_is_twin: bool
    has_companion: bool = False  # the period was doubled, and the events left out are real too


@dataclass(frozen=True)
class Flag:
    name: str
    column: str
    rule: str
    fires: Callable[[Any, Evidence], bool]  # given that column's value; False for NaN


def _too_large(least_ratio: float, case: Evidence) -> bool:
    if math.isnan(case.star.radius):
        return least_ratio > 0.4
    return least_ratio * case.star.radius > _LARGEST_PLANET or least_ratio > 0.5


def _grazes_too_slowly(case: Evidence) -> bool:
    """A grazing chord is short. If it takes long, the eclipsed star is larger than was thought."""
    density = case.fit.implied_density_solar + 2 * case.fit.implied_density_err_solar
    radius = case.star.radius * (case.star.density / density) ** (1 / 3) / _SLOWEST_ORBIT
    return case.numbers.least_radius_ratio * radius > _LARGEST_PLANET


def _has_other_periods(periods: str, case: Evidence) -> bool:
    return any(abs(float(period) - case.fit.period_days) > 1e-5 for period in periods.split())


def _duration_slack(case: Evidence) -> float:
    """The factor by which 2σ errors of the density and the duration could move their ratio."""
    from_duration = case.fit.duration_err_hours / case.fit.duration_hours
    return math.exp(2 * math.hypot(case.star.ln_density_err / 3, from_duration))


def _above(limit: float) -> Callable[[float, Evidence], bool]:
    return lambda value, _: value > limit


FLAGS = (
    Flag("odd_even_depth", "odd_even_depth_sigma", "above 3", _above(SIGNIFICANT)),
    Flag("odd_even_timing", "odd_even_timing_sigma", "above 3", _above(SIGNIFICANT)),
    Flag("secondary", "secondary_sigma", "above 3", _above(SIGNIFICANT)),
    Flag(
        "half_period",
        "secondary_phase",
        "0.5, and a twin of the primary",
        lambda _, case: case.secondary_is_twin,
    ),
    Flag("ambiguous_period", "allowed_periods_days", "lists another period", _has_other_periods),
    Flag("v_shape", "grazing_probability", "above 0.9", _above(0.9)),
    Flag("too_large", "least_radius_ratio", "above 30 Earth radii, or 0.5", _too_large),
    Flag(
        "long_duration",
        "duration_ratio",
        "2σ above 1.5",
        lambda ratio, case: ratio > _SLOWEST_ORBIT * _duration_slack(case),
    ),
    Flag(
        "short_duration",
        "duration_ratio",
        "2σ below 0.3",
        lambda ratio, case: ratio < 0.3 / _duration_slack(case),
    ),
    Flag("sinusoid", "sinusoid_ratio", "above 1", _above(1)),
    Flag(
        "brightening",
        "brightening_ratio",
        "above 0.6, and SNR above 5",
        lambda ratio, case: ratio > 0.6 and case.brightening_snr > 5,
    ),
    Flag("one_event", "strongest_event_share", "above 0.8", _above(0.8)),
    Flag("unequal_depths", "depth_scatter_sigma", "above 3", _above(SIGNIFICANT)),
    Flag("timing_variations", "timing_scatter_sigma", "above 3", _above(SIGNIFICANT)),
    Flag("suspect_events", "suspect_event_share", "above 0.7", _above(0.7)),
    Flag("instrumental_period", "instrumental_period_offset", "below 1", lambda x, _: x < 1),
    Flag(
        "centroid_shift",
        "centroid_shift_sigma",
        "above 4, and over 0.5 pixels",
        lambda sigma, case: sigma > 4 and case.numbers.centroid_offset_pixels > 0.5,
    ),
)


def fired_flags(case: Evidence) -> list[str]:
    return [flag.name for flag in FLAGS if flag.fires(getattr(case.numbers, flag.column), case)]


def disposition(case: Evidence) -> str:
    fired = set(fired_flags(case))
    if _is_artefact(case, fired):
        return "false_alarm"
    return "eclipsing_binary" if _is_binary(case, fired) else "candidate"


def _is_artefact(case: Evidence, fired: set[str]) -> bool:
    """Stellar variability, events that do not belong together, or the spacecraft's own."""
    faint_events = case.typical_snr < 15
    return (
        bool(fired & {"sinusoid", "brightening"})
        or ({"one_event", "unequal_depths"} <= fired and case.snr_without_strongest < _CHANCE_SNR)
        or ("odd_even_depth" in fired and case.transits == 2)
        or ("suspect_events" in fired and faint_events and case.snr_without_suspects < SIGNIFICANT)
        or ({"instrumental_period", "unequal_depths"} <= fired and faint_events)
    )


def _is_binary(case: Evidence, fired: set[str]) -> bool:
    numbers = case.numbers
    least_secondary = numbers.secondary_depth_ppm - 2 * numbers.secondary_depth_err_ppm
    least_offset = numbers.centroid_offset_pixels - 3 * numbers.centroid_offset_err_pixels
    return (
        "too_large" in fired
        or case.has_companion
        or (
            "secondary" in fired
            and "half_period" not in fired
            and least_secondary > numbers.occultation_limit_ppm
        )
        or ("v_shape" in fired and (numbers.least_radius_ratio > 0.2 or _grazes_too_slowly(case)))
        or ("centroid_shift" in fired and least_offset > 1.5)
    )
