"""The page of isolated transits."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from transitsig.core.transit import template
from transitsig.report import style
from transitsig.report.numbers import p_value_text, with_minus
from transitsig.report.photometry import PageData, binned
from transitsig.results.signal import rows_of

_ROWS, _COLUMNS = 3, 3


def singles_page(data: PageData) -> Figure:
    events = data.result.tables["single_transits"]
    shown = np.sort(events[np.argsort(-events["snr"])[: _ROWS * _COLUMNS]], order="time")
    subtitle = f"The {len(shown)} strongest of {len(events)}. " * (len(shown) < len(events))
    page = style.new_page(
        f"{data.name}, single transits",
        f"{subtitle}With the star's variability left in; the model is a transit on a slope",
    )
    columns = min(len(shown), _COLUMNS)
    grid = page.add_gridspec(
        max(-(-len(shown) // columns), min(columns, 2)), columns,
        left=0.07, right=0.97, top=0.88, bottom=0.06, hspace=0.38, wspace=0.24,
    )  # fmt: skip
    flux = 1e6 * (data.residual + data.trend)
    for cell, event in zip(grid, rows_of(shown), strict=False):  # type: ignore[call-overload]
        axes, duration = page.add_subplot(cell), event["duration_hours"]
        hours = 24 * (data.time - event["time"])
        near = abs(hours) < 2.5 * duration

        def dip(hours: np.ndarray, event: dict[str, Any] = event) -> np.ndarray:
            return -event["depth_ppm"] * template(
                hours, event["duration_hours"], 24 * data.usual_exposure
            )

        line = np.polynomial.Polynomial.fit(hours[near], flux[near] - dip(hours[near]), 1)
        relative = flux[near] - line(0)
        style.draw_points(axes, hours[near], relative)
        style.draw_errors(axes, *binned(hours[near], relative, duration / 6))
        fine = np.linspace(-2.5 * duration, 2.5 * duration, 401)
        axes.plot(fine, dip(fine) + line(fine) - line(0), color=style.signal_colour(1), zorder=3)
        p_value = p_value_text(np.log10(max(event["p_value"], np.finfo(float).tiny)))
        axes.set(
            title=f"SNR {event['snr']:.1f}, p = {with_minus(p_value)}",
            xlabel=f"Hours from {event['time']:.3f}",
            ylabel="Flux (ppm)",
            xlim=fine[[0, -1]],
        )
        periods = f"P = {event['period_min_days']:.0f} to {event['period_max_days']:.0f} d"
        style.caption(axes, periods)
        _verdict(axes, event)
    return page


def _verdict(axes: Axes, event: dict[str, Any]) -> None:
    """In room made above the data."""
    if not event["disposition"]:
        return
    flags = f": {event['flags'].replace(',', ', ')}" * bool(event["flags"])
    text = textwrap.fill(event["disposition"].replace("_", " ") + flags, 48, max_lines=2)
    colour = style.INK if event["disposition"] == "candidate" else style.WARNING
    axes.text(0.02, 0.97, text, va="top", color=colour, transform=axes.transAxes)
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + 0.18 * (high - low))
