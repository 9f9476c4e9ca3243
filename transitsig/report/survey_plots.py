"""A survey's own diagnostics, as pictures for its page."""

import io
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter
from scipy.stats import beta

from transitsig.core.arrays import Floats, Records
from transitsig.report import style
from transitsig.report.timeline import Timeline
from transitsig.survey.cross_checks import event_times
from transitsig.survey.signal_list import (
    FEW_TRANSITS,
    SignalList,
    sparse_transit_times,
    typical_limit,
)

_COLOURS = {b"candidate": "#0072b2", b"eclipsing_binary": "#e69f00", b"false_alarm": style.WARNING}
_SPACECRAFT_PERIODS = {"TESS orbit": 13.7, "K2 thrusters": 0.2452, "Kepler orbit": 372.5}
_SMALLEST_P = 1e-6
_SAME_TIME_DAYS = 0.25


def survey_plots(survey: SignalList) -> Iterator[tuple[str, str, bytes]]:
    """A title, how to read it, and a PNG, for each picture."""
    for title, caption, draw in _PLOTS:
        with style.styled():
            figure, image = Figure(figsize=(4.6, 3.0), layout="constrained"), io.BytesIO()
            draw(figure.add_subplot(), survey)
            figure.savefig(image, format="png", dpi=220)
        yield title, caption, image.getvalue()


def _by_disposition(rows: Records) -> Iterator[tuple[Records, str, str]]:
    for name, colour in _COLOURS.items():
        if len(own := rows[rows["disposition"] == name]):
            yield own, colour, f"{name.decode().replace('_', ' ')} ({len(own):,})"


def _logarithmic(axes: Axes, *names: str) -> None:
    for name in names:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.10g}"))
        low, high = getattr(axes, f"get_{name}lim")()
        if high / low > 10:
            axis.set_minor_formatter(NullFormatter())


def _against_period(column: str, limit: str, label: str) -> Callable[[Axes, SignalList], None]:
    def draw(axes: Axes, survey: SignalList) -> None:
        rows = survey.periodic[survey.periodic[column] > 0]
        if not len(rows):
            return style.draw_absence(axes, "no signal has one")
        size = 3.5 if len(rows) < 1000 else 1.5
        for own, colour, name in _by_disposition(rows):
            style.draw_points(axes, own["period_days"], own[column], colour, size=size, label=name)
        period, median = typical_limit(survey, limit)
        if len(period):
            axes.plot(period, median, color=style.MUTED, ls="--", lw=0.8)
            text = "dashes: half are found on the median star"
            axes.text(0.98, 0.03, text, ha="right", color=style.MUTED, transform=axes.transAxes)
        _logarithmic(axes, "x", "y")
        axes.set(xlabel="Period (days)", ylabel=label)
        style.legend_above(axes)

    return draw


def _stacked(axes: Axes, groups: list[tuple[Floats, str, str]], edges: Floats) -> None:
    values, colours, labels = zip(*groups, strict=True)
    axes.hist(values, list(edges), stacked=True, color=colours, label=labels, histtype="stepfilled")
    axes.locator_params(axis="y", integer=True)
    style.legend_above(axes)


def _bins(count: int) -> int:
    """A pile-up is narrow, so there are as many bins as the eye can follow."""
    return int(np.clip(4 * np.sqrt(count), 40, 300))


def _periods(axes: Axes, survey: SignalList) -> None:
    period = survey.periodic["period_days"]
    if not len(period):
        return style.draw_absence(axes, "no periodic signal")
    edges = np.geomspace(period.min() / 1.1, period.max() * 1.1, _bins(len(period)))
    groups = [(own["period_days"], *rest) for own, *rest in _by_disposition(survey.periodic)]
    _stacked(axes, groups, edges)  # type: ignore[arg-type]
    for name, days in _SPACECRAFT_PERIODS.items():
        if edges[0] < days < edges[-1]:
            axes.axvline(days, color=style.MUTED, lw=0.5, ls=":")
            place: dict[str, Any] = {
                "transform": axes.get_xaxis_transform(),
                "ha": "right",
                "va": "top",
            }
            axes.text(days, 0.98, name, rotation=90, size=6.5, color=style.MUTED, **place)
    _logarithmic(axes, "x")
    axes.set(xlabel="Period (days)", ylabel="Signals")


def _times(axes: Axes, survey: SignalList) -> None:
    """A signal with few transits may rest on one event of the spacecraft's."""
    groups = [
        (
            sparse_transit_times(survey),
            _COLOURS[b"candidate"],
            f"signals of up to {FEW_TRANSITS} transits",
        ),
        (event_times(survey.singles), style.WARNING, "single transits"),
    ]
    times = np.sort(np.concatenate([group[0] for group in groups]))
    if not len(times):
        return style.draw_absence(axes, "no single transit, and no signal with few")
    offset = 2_450_000 if times[0] > 2_450_000 else 0
    timeline = Timeline.of(np.sort(np.r_[times - 1, times + 1]) - offset)
    # Bins as short as a transit, however long the survey: each is drawn as a line.
    bins = np.unique(times // _SAME_TIME_DAYS)
    below = np.zeros(len(bins), int)
    for values, colour, label in groups:
        count = np.bincount(np.searchsorted(bins, values // _SAME_TIME_DAYS), minlength=len(bins))
        place = timeline.place((bins + 0.5) * _SAME_TIME_DAYS - offset)
        axes.vlines(place, below, below + count, colour, lw=1, label=label)
        below = below + count
    axes.locator_params(axis="y", integer=True)
    axes.set_ylim(bottom=0)
    style.legend_above(axes)
    timeline.label(axes, ticks=6)
    axes.set(
        xlabel=f"Time (BJD − {offset})" if offset else "Time (days)", ylabel="Events in six hours"
    )
    for cut in axes.lines:
        cut.set(color=style.FAINT, zorder=0)


def _best_p_values(survey: SignalList) -> Floats:
    values = survey.targets["best_p_value"]
    return np.sort(values[~np.isnan(values)])


def _p_value_tail(axes: Axes, survey: SignalList) -> None:
    p_values = _best_p_values(survey)
    if not (count := len(p_values)):
        return style.draw_absence(axes, "no star was searched")
    grid = np.geomspace(_SMALLEST_P, 1, 300)
    below = np.searchsorted(p_values, grid, side="right")
    rest = max(count - below[0], 1)
    ranks = np.geomspace(1, rest, 100)
    low, high = (beta.ppf(level, ranks, rest + 1 - ranks) for level in (0.025, 0.975))
    axes.fill_betweenx(ranks, low, high, color=style.FAINT, lw=0, label="noise alone (95%)")
    axes.plot(grid, np.where(below, below, np.nan), color=style.INK, label="all stars")
    weak = below - below[0]
    label = "without those below 10⁻⁶"
    axes.plot(grid, np.where(weak, weak, np.nan), color=_COLOURS[b"candidate"], label=label)
    _logarithmic(axes, "y")
    axes.set(xscale="log", xlim=(_SMALLEST_P, 1), xlabel="p-value", ylabel="Stars below it")
    style.legend_above(axes)


def _p_value_bulk(axes: Axes, survey: SignalList) -> None:
    p_values, edges = _best_p_values(survey), np.linspace(0, 1, 21)
    axes.hist(p_values, list(edges), color=_COLOURS[b"candidate"], label="stars")
    level = np.sum(p_values >= edges[1]) / (len(edges) - 2)  # the first bin holds the real signals
    axes.axhline(level, color=style.INK, ls="--", lw=0.8, label="uniform")
    axes.set(xlim=(0, 1), xlabel="p-value", ylabel="Stars")
    style.legend_above(axes)


_PLOTS = (
    (
        "Period and radius",
        "Only signals whose star has a radius.",
        _against_period("planet_radius_earth", "radius_50_earth", "Radius (Earth radii)"),
    ),
    (
        "Period and depth",
        "Every periodic signal.",
        _against_period("depth_ppm", "depth_50_ppm", "Depth (ppm)"),
    ),
    ("Pile-ups in period", "A narrow spike is the spacecraft's, or one bright binary's.", _periods),
    ("Pile-ups in time", "Many stars that dim at one time share a fault, not a planet.", _times),
    (
        "Small p-values",
        "Each star's best p-value. Real signals lift the line above the band.",
        _p_value_tail,
    ),
    (
        "All p-values",
        "Noise alone is uniform. A rise toward 1 shows a cautious search.",
        _p_value_bulk,
    ),
)
