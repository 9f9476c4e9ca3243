"""What vetting reports. A number is NaN where its test could not be made."""

import math
from dataclasses import dataclass

from transitsig.core.columns import column


@dataclass(frozen=True, kw_only=True)
class Verdict:
    disposition: str = column("candidate, not_significant, false_alarm or eclipsing_binary.")
    flags: str = column("The vetting tests that fired, comma-separated.", "")
    ln_bayes_binary: float = column("ln odds of a binary over a planet.", math.nan)
    ln_bayes_variability: float = column("ln odds of stellar variability over a planet.", math.nan)
    ln_bayes_defects: float = column("ln odds of defects or noise over a planet.", math.nan)
    odd_depth_ppm: float = column("Depth of the odd transits, counted from the epoch.", math.nan)
    even_depth_ppm: float = column("Depth of the even transits.", math.nan)
    odd_even_depth_sigma: float = column(
        "Significance of the difference in their depths.", math.nan
    )
    odd_even_timing_sigma: float = column(
        "Significance of the difference in their timing.", math.nan
    )
    secondary_phase: float = column(
        "Phase of the strongest other dip; the transit is at 0.", math.nan
    )
    secondary_duration_hours: float = column("Its duration.", math.nan)
    secondary_depth_ppm: float = column("Its depth.", math.nan)
    secondary_depth_err_ppm: float = column("The error of that depth.", math.nan)
    secondary_sigma: float = column(
        "Its significance, after allowing for the phases tried.", math.nan
    )
    occultation_limit_ppm: float = column(
        "Deepest secondary that a planet in this orbit could give.", math.nan
    )
    grazing_probability: float = column(
        "Chance that impact + radius ratio exceeds 1: a V shape.", math.nan
    )
    least_radius_ratio: float = column(
        "Smallest radius ratio that the shape allows, at 2σ.", math.nan
    )
    duration_ratio: float = column(
        "Duration over that of a central transit of this star.", math.nan
    )
    sinusoid_ratio: float = column(
        "χ² gained by a smooth periodic wave over that by the transit.", math.nan
    )
    brightening_ratio: float = column(
        "SNR of the strongest bump in the fold over the transit's.", math.nan
    )
    strongest_event_share: float = column(
        "Share of SNR² that the strongest transit holds.", math.nan
    )
    depth_scatter_sigma: float = column(
        "Significance of the scatter among the transits' depths.", math.nan
    )
    timing_scatter_sigma: float = column("Significance of the scatter among their times.", math.nan)
    suspect_event_share: float = column("Share of SNR² at gap edges and momentum dumps.", math.nan)
    instrumental_period_offset: float = column(
        "Distance to a spacecraft's period, in widths.", math.nan
    )
    centroid_shift_sigma: float = column(
        "Significance of the centroid's shift in transit.", math.nan
    )
    centroid_offset_pixels: float = column(
        "Distance to the dimming source that the shift implies.", math.nan
    )
    centroid_offset_err_pixels: float = column("Its error.", math.nan)
    allowed_periods_days: str = column("If in doubt, the periods that the gaps leave open.", "")
    allowed_period_probabilities: str = column("The probability of each of them.", "")
    ttv_perturber: int = column(
        "The signal whose near-resonance gives this swing's period, or 0.", 0
    )


@dataclass(frozen=True, kw_only=True)
class Transit:
    """One observed transit of a candidate."""

    number: int = column("Orbits since the candidate's epoch.")
    time: float = column("Mid-transit in input time: measured if it can be, else predicted.")
    time_err_days: float = column("Its error. NaN when the transit is too weak to be timed.")
    timing_offset_minutes: float = column("Measured minus predicted time. NaN when not timed.")
    group_offset_minutes: float = column("The same for a group of neighbours that can be timed.")
    group_offset_err_minutes: float = column("Its error.")
    depth_ppm: float = column("Depth of this transit.")
    depth_err_ppm: float = column("Its error.")
    snr: float = column("Depth over its error.")
    coverage: float = column("Fraction of the transit that has data.")
    suspect: bool = column("It lies at the edge of a gap or on a momentum dump.")


@dataclass(frozen=True, kw_only=True)
class SingleTransit:
    """An isolated transit-shaped event that belongs to no candidate."""

    time: float = column("Mid-transit, in input time.")
    time_err_days: float = column("Its error.")
    duration_hours: float = column("First to last contact.")
    depth_ppm: float = column("Depth at mid-transit.")
    depth_err_ppm: float = column("Its error.")
    snr: float = column("Matched-filter SNR.")
    shape_delta_chi2: float = column("χ² by which a transit beats the best defect shape.")
    p_value: float = column("Chance of so good an event anywhere among this star's noise.")
    period_min_days: float = column("Shortest period that its duration and the data allow.")
    period_max_days: float = column("Longest period that its duration makes plausible.")
    disposition: str = column("candidate, false_alarm or eclipsing_binary.")
    flags: str = column("The tests that fired, comma-separated.")
    ln_bayes_binary: float = column("ln odds of a binary over a planet.")
    ln_bayes_defects: float = column("ln odds of a defect over a planet.")


@dataclass(frozen=True)
class NullSignal:
    """A significant peak of a search with jittered templates, vetted as any other."""

    trial: int = column("The null trial, from 1.")
    period_days: float = column("Its period.")
    depth_ppm: float = column("Its depth.")
    planet_radius_earth: float = column("The radius that it would have.")
    p_value: float = column("Its p-value.")
    disposition: str = column("What vetting made of it.")


def winner(ln_binary: float, ln_no_eclipse: float) -> str:
    """The disposition, from the odds of a planet's rivals."""
    if ln_no_eclipse > max(ln_binary, 0):
        return "false_alarm"
    return "eclipsing_binary" if ln_binary > 0 else "candidate"
