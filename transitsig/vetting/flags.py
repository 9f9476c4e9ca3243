"""The named tests. They are for people to read: the verdict comes from the Bayes factors."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from transitsig.core.star import EARTH_RADII_PER_SUN, Star
from transitsig.fit.result import TransitFit
from transitsig.vetting.binaries import SLOWEST_ORBIT
from transitsig.vetting.rows import Verdict

SIGNIFICANT = 3.0  # sigma
SHORT_DURATION = 0.3  # of a central transit's


@dataclass(frozen=True)
class Case:
    """A candidate's numbers: those in the table, and a few that only the tests need."""

    numbers: Verdict
    fit: TransitFit
    star: Star
    brightening_snr: float
    secondary_is_twin: bool


@dataclass(frozen=True)
class Flag:
    name: str
    column: str
    rule: str
    fires: Callable[[Any, Case], bool]  # given that column's value; False for NaN


def too_large(radius_ratio: float, star: Star) -> bool:
    if math.isnan(star.radius):
        return radius_ratio > 0.3
    return radius_ratio * star.radius * EARTH_RADII_PER_SUN > 30


def _has_other_periods(periods: str, case: Case) -> bool:
    return any(abs(float(period) - case.fit.period_days) > 1e-5 for period in periods.split())


def _duration_slack(case: Case) -> float:
    """The factor by which 2σ errors of the density and the duration could move their ratio."""
    from_duration = case.fit.duration_err_hours / case.fit.duration_hours
    return math.exp(min(2 * math.hypot(case.star.ln_density_err / 3, from_duration), 50))


def _above(limit: float) -> Callable[[float, Case], bool]:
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
    Flag(
        "too_large",
        "least_radius_ratio",
        "above 30 Earth radii; 0.3 if the star's size is unknown",
        lambda ratio, case: too_large(ratio, case.star),
    ),
    Flag(
        "long_duration",
        "duration_ratio",
        "2σ above 1.5",
        lambda ratio, case: ratio > SLOWEST_ORBIT * _duration_slack(case),
    ),
    Flag(
        "short_duration",
        "duration_ratio",
        "2σ below 0.3",
        lambda ratio, case: ratio < SHORT_DURATION / _duration_slack(case),
    ),
    Flag("sinusoid", "sinusoid_ratio", "above 0.8", _above(0.8)),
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


def fired_flags(case: Case) -> str:
    return ",".join(f.name for f in FLAGS if f.fires(getattr(case.numbers, f.column), case))
