"""The column of numbers and flags on a signal's page."""

import math
import textwrap
from typing import Any

from matplotlib.figure import Figure

from transitsig.report import style
from transitsig.report.numbers import p_value_text, with_error, with_minus
from transitsig.vetting.flags import FLAGS

_LEFT, _RIGHT, _TOP, _LINE = 0.735, 0.97, 0.897, 0.0198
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
Line = tuple[str, str, bool]  # label, value, and whether it is a warning


def draw_facts(page: Figure, row: Any) -> None:
    disposition = row["disposition"]
    colour = style.INK if disposition == "candidate" else style.WARNING
    page.text(_RIGHT, 0.955, disposition.replace("_", " "), size=14, color=colour, ha="right")
    y = _TOP
    sections = {"Significance": _significance(row), "Fit": _fit(row), "Vetting": _vetting(row)}
    for heading, lines in sections.items():
        page.text(_LEFT, y, heading, weight="bold", size=8.5)
        for label, value, warning in lines:
            y -= _LINE
            page.text(_LEFT, y, label, color=style.WARNING if warning else style.MUTED)
            colour = style.WARNING if warning else style.INK
            page.text(_RIGHT, y, with_minus(value), ha="right", color=colour)
        y -= 1.7 * _LINE
    notes = [f"Flags: {row['flags'].replace(',', ', ') or 'none'}"]
    if row["allowed_periods_days"]:
        notes.append(f"Periods allowed (d): {row['allowed_periods_days'].replace(' ', ', ')}")
    text = "\n".join(textwrap.fill(note, 44, max_lines=4) for note in notes)
    page.text(_LEFT, y + 0.5 * _LINE, text, va="top", linespacing=1.4)


def _significance(row: Any) -> list[Line]:
    return [
        ("p-value", f"{p_value_text(row['log10_p_value'])} ({row['sigma']:.1f}σ)", False),
        ("ln Bayes factor", f"{row['ln_bayes_factor']:.1f}", False),
        ("SNR", f"{row['snr']:.1f}", False),
        ("Transits observed", str(row["n_transits"]), False),
    ]


def _fit(row: Any) -> list[Line]:
    return [(label, with_error(row[name], row[error]), False) for label, name, error in _FITTED]


def _vetting(row: Any) -> list[Line]:
    fired = {flag.column for flag in FLAGS if flag.name in row["flags"].split(",")}
    return [
        (label, "–" if math.isnan(row[name]) else f"{row[name]:z.2f}", name in fired)
        for name, label in _TESTS.items()
    ]
