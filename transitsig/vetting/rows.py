"""What vetting reports. A number is NaN where its test could not be made."""

from dataclasses import dataclass

from transitsig.core.columns import column
from transitsig.inference.fit_result import TransitFit


@dataclass(frozen=True, kw_only=True)
class Verdict:
    disposition: str = column("candidate, not_significant, false_alarm or eclipsing_binary.")
    flags: str = column("The vetting tests that fired, comma-separated.")
    odd_depth_ppm: float = column("Depth of the odd transits, counted from the epoch.")
    even_depth_ppm: float = column("Depth of the even transits.")
    odd_even_depth_sigma: float = column("Significance of the difference in their depths.")
    odd_even_timing_sigma: float = column("Significance of the difference in their timing.")
    secondary_phase: float = column("Phase of the strongest other dip; the transit is at 0.")
    secondary_duration_hours: float = column("Its duration.")
    secondary_depth_ppm: float = column("Its depth.")
    secondary_depth_err_ppm: float = column("The error of that depth.")
    secondary_sigma: float = column("Its significance, after allowing for the phases tried.")
    occultation_limit_ppm: float = column(
        "Deepest secondary that a planet in this orbit could give."
    )
    grazing_probability: float = column("Chance that impact + radius ratio exceeds 1: a V shape.")
    least_radius_ratio: float = column("Smallest radius ratio that the shape allows, at 2σ.")
    duration_ratio: float = column("Duration over that of a central transit of this star.")
    sinusoid_ratio: float = column("χ² gained by a smooth periodic wave over that by the transit.")
    brightening_ratio: float = column("SNR of the strongest bump in the fold over the transit's.")
    strongest_event_share: float = column("Share of SNR² that the strongest transit holds.")
    depth_scatter_sigma: float = column("Significance of the scatter among the transits' depths.")
    timing_scatter_sigma: float = column("Significance of the scatter among their times.")
    suspect_event_share: float = column("Share of SNR² at gap edges and momentum dumps.")
    instrumental_period_offset: float = column("Distance to a spacecraft's period, in widths.")
    centroid_shift_sigma: float = column("Significance of the centroid's shift in transit.")
    centroid_offset_pixels: float = column("Distance to the dimming source that the shift implies.")
    centroid_offset_err_pixels: float = column("Its error.")
    allowed_periods_days: str = column("If in doubt, the periods that the gaps leave open.")


@dataclass(frozen=True, kw_only=True)
class Transit:
    """One observed transit of a candidate."""

    number: int = column("Orbits since the candidate's epoch.")
    time: float = column("Mid-transit in input time: measured if it can be, else predicted.")
    time_err_days: float = column("Its error. NaN when the transit is too weak to be timed.")
    timing_offset_minutes: float = column("Measured minus predicted time. NaN when not timed.")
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


@dataclass(frozen=True)
class Assessment:
    fit: TransitFit
    verdict: Verdict
    transits: tuple[Transit, ...]
