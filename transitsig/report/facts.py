"""The column of numbers and flags on a signal's page."""

import math
import textwrap
from typing import Any

from matplotlib.figure import Figure

from transitsig.report import style
from transitsig.report.numbers import number_text, p_value_text, sigma_text, with_error, with_minus
from transitsig.report.summary import allowed_periods_text
from transitsig.results.signal import Signal
from transitsig.vetting.flags import FLAGS

_LEFT, _RIGHT, _TOP, _BOTTOM, _LINE = 0.735, 0.97, 0.897, 0.025, 0.0198
_GAP = 1.5  # lines, before a heading
_FITTED = (
    ("Period (d)", "period_days", "period_err_days"),
    ("Epoch", "epoch", "epoch_err_days"),
    ("Duration (h)", "duration_hours", "duration_err_hours"),
    ("Depth (ppm)", "depth_ppm", "depth_err_ppm"),
    ("Radius ratio", "radius_ratio", "radius_ratio_err"),
    ("Impact parameter", "impact", "impact_err"),
    ("a / R★", "a_over_rstar", "a_over_rstar_err"),
    ("Implied density (solar)", "implied_density_solar", "implied_density_err_solar"),
    ("Radius (Earth)", "planet_radius_earth", "planet_radius_err_earth"),
    ("Insolation (Earth)", "insolation_earth", "insolation_err_earth"),
)
_TESTS = {
    "odd_even_depth_sigma": "Odd against even depth (σ)",
    "odd_even_timing_sigma": "Odd against even timing (σ)",
    "secondary_sigma": "Secondary (σ)",
    "secondary_phase": "Phase of the secondary",
    "grazing_probability": "Chance of grazing",
    "least_radius_ratio": "Least radius ratio",
    "duration_ratio": "Duration / central duration",
    "sinusoid_ratio": "Sinusoid / transit",
    "brightening_ratio": "Brightening / transit",
    "strongest_event_share": "Share of the strongest event",
    "depth_scatter_sigma": "Scatter of depths (σ)",
    "timing_scatter_sigma": "Scatter of times (σ)",
    "suspect_event_share": "Share at gaps and dumps",
    "instrumental_period_offset": "Distance to a spacecraft period",
    "centroid_shift_sigma": "Centroid shift (σ)",
    "centroid_offset_pixels": "Offset of the source (pixels)",
}
_RIVALS = {
    "ln_bayes_binary": "Eclipsing binary",
    "ln_bayes_variability": "Stellar variability",
    "ln_bayes_defects": "Defects",
}
Line = tuple[str, str, bool]  # label, value, and whether it is a warning


def draw_facts(page: Figure, signal: Signal) -> None:
    row = signal.row
    verdict, is_planet = row["disposition"].replace("_", " "), row["disposition"] == "candidate"
    if signal.is_detected and not signal.is_significant:
        verdict, is_planet = "seen at this ephemeris", True
    page.text(_RIGHT, 0.955, verdict, size=14, color=_colour(not is_planet), ha="right")
    every = {
        "At the given ephemeris": _targeted(row) if signal.is_targeted else [],
        "Significance" + " in the blind search" * signal.is_targeted: _significance(row),
        "Rivals: ln B against a planet": _rivals(row),
        "Fit": _fit(row) + (_swing(row) if signal.swing else []),
        "Vetting": _vetting(signal),
    }
    sections, notes = {title: lines for title, lines in every.items() if lines}, _notes(signal)
    count = sum(len(lines) + _GAP for lines in sections.values()) + len(notes)
    step = min(_LINE, (_TOP - _BOTTOM) / count)
    y, size = _TOP, min(8, 530 * step)
    for heading, lines in sections.items():
        page.text(_LEFT, y, heading, weight="bold", size=size + 0.5)
        for label, value, warning in lines:
            y -= step
            page.text(_LEFT, y, label, size=size, color=style.WARNING if warning else style.MUTED)
            page.text(_RIGHT, y, with_minus(value), size=size, ha="right", color=_colour(warning))
        y -= _GAP * step
    for place, line in enumerate(notes):
        page.text(_LEFT, y - place * step, line, size=size)


def _colour(warning: bool) -> str:
    return style.WARNING if warning else style.INK


def _targeted(row: Any) -> list[Line]:
    return [
        ("p-value, if it came from other data", f"{row['p_value_targeted']:.2g}", False),
        ("Depth below (ppm, 95%)", number_text(row["depth_limit_ppm"], ".0f"), False),
        ("Radius below (Earth)", number_text(row["radius_limit_earth"], ".2f"), False),
        ("Allowed phases covered", number_text(row["phase_coverage"], ".0%"), False),
    ]


def _significance(row: Any) -> list[Line]:
    return [
        ("p-value", f"{p_value_text(row['log10_p_value'])} ({sigma_text(row['sigma'])}σ)", False),
        ("ln Bayes factor", f"{row['ln_bayes_factor']:z.1f}", False),
        ("SNR", f"{row['snr']:z.1f}", False),
        ("Transits observed", str(row["n_transits"]), False),
    ]


def _rivals(row: Any) -> list[Line]:
    lines = [
        (label, number_text(row[name], "z.1f"), row[name] > 0) for name, label in _RIVALS.items()
    ]
    return [] if all(math.isnan(row[name]) for name in _RIVALS) else lines


def _fit(row: Any) -> list[Line]:
    return [(label, with_error(row[name], row[error]), False) for label, name, error in _FITTED]


def _swing(row: Any) -> list[Line]:
    amplitude = with_error(row["ttv_amplitude_minutes"], row["ttv_amplitude_err_minutes"])
    period = with_error(row["ttv_period_days"], row["ttv_period_err_days"])
    return [("Timing swing (min)", amplitude, False), ("Its period (d)", period, False)]


def _vetting(signal: Signal) -> list[Line]:
    fired = {flag.column for flag in FLAGS if flag.name in signal.flags}
    return [(label, _test(signal.row, name), name in fired) for name, label in _TESTS.items()]


def _test(row: Any, name: str) -> str:
    return sigma_text(row[name]) if name.endswith("_sigma") else number_text(row[name], "z.2f")


def _notes(signal: Signal) -> list[str]:
    row = signal.row
    notes = [f"Flags: {row['flags'].replace(',', ', ') or 'none'}"]
    if row["ttv_perturber"]:
        notes.append(f"The swing has the period that signal {row['ttv_perturber']} predicts.")
    if periods := allowed_periods_text(row):
        notes.append(f"Periods allowed (d): {periods}")
    return [line for note in notes for line in textwrap.wrap(note, 44, max_lines=4)]
