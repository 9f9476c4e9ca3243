"""The star's page: its light curve, its noise, and what the search saw."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from transitsig.report import style
from transitsig.report.numbers import describe_search, p_value_text, with_error, with_minus
from transitsig.report.photometry import PageData
from transitsig.report.timeline import Timeline
from transitsig.results.signal import Signal

_MOST_ROWS = 10
_LOWEST_LN_B = -14
_PLAIN = FuncFormatter(lambda value, _: with_minus(f"{value:g}"))


def star_page(data: PageData) -> Figure:
    facts = [data.target["missions"].replace(",", " and "), *describe_search(data.target)]
    page = style.new_page(data.name, "; ".join(filter(None, facts)))
    rows = min(len(data.result.tables["candidates"]), _MOST_ROWS)
    table_top = 0.035 + 0.0185 * (rows + 1)
    grid = page.add_gridspec(
        2, 1, left=0.07, right=0.945, top=0.89, bottom=table_top + 0.075, hspace=0.28,
        height_ratios=(2, 1),
    )  # fmt: skip
    raw, flat = style.split(grid[0], 2, 1, hspace=0.2, height_ratios=(1, 1.25))
    timeline = Timeline.of(data.time)
    _light_curve(raw, data, timeline)
    _detrended(flat, data, timeline)
    panels = [_spectrum, _periodogram] + [_sensitivity] * ("sensitivity" in data.result.tables)
    for draw, axes in zip(panels, style.split(grid[1], 1, len(panels), wspace=0.25), strict=True):
        draw(axes, data)
    _table(page, data, table_top)
    page.align_ylabels()
    return page


def _light_curve(axes: Axes, data: PageData, timeline: Timeline) -> None:
    place, defect = timeline.place(data.time), data.defect
    flux, trend = 1e3 * data.flux, 1e3 * data.trend
    style.draw_points(axes, place, flux)
    before_gap = np.flatnonzero(np.diff(data.time) > 10 * data.exposure[1:]) + 1
    line = [np.insert(values, before_gap, np.nan) for values in (place, trend)]
    axes.plot(*line, color=style.INK, lw=0.4, label="stellar variability", rasterized=True)
    if defect.any():
        style.draw_points(axes, place[defect], flux[defect], style.WARNING, size=1.6, zorder=3)
        axes.plot([], [], "o", color=style.WARNING, ms=2.5, label="masked defects")
    _limit(axes, flux[~defect])
    low, high = axes.get_ylim()  # a masked dip should be seen, but not flatten all the rest
    axes.set_ylim(np.clip(1.1 * np.quantile(flux, 1e-4), low - 2 * (high - low), low), high)
    timeline.label(axes)
    axes.set(title="Light curve", ylabel="Flux (ppt)", xticklabels=[])
    style.legend_above(axes)


def _detrended(axes: Axes, data: PageData, timeline: Timeline) -> None:
    kept = ~data.defect
    place, flux = timeline.place(data.time), 1e3 * data.detrended
    style.draw_points(axes, place[kept], flux[kept])
    for signal in sorted(data.detected, key=lambda signal: signal.row["depth_ppm"]):
        if signal.row["depth_ppm"] > 2e6 * data.scatter:  # a shallower one would only colour noise
            during, colour = kept & (data.models[signal.number] < 0), _colour(signal)
            style.draw_points(axes, place[during], flux[during], colour, size=1.8, zorder=2)
    _limit(axes, flux[kept])
    timeline.label(axes)
    axes.set(title="Without the variability", xlabel=data.time_label, ylabel="Flux (ppt)")
    _mark_transits(axes, data, timeline)


def _mark_transits(axes: Axes, data: PageData, timeline: Timeline) -> None:
    """A lane of ticks for each signal, in room made above the data."""
    lanes = [
        (signal.transits["time"], "|", _colour(signal), str(signal.number))
        for signal in data.detected[:_MOST_ROWS]
    ]
    if len(singles := data.result.tables["single_transits"]):
        lanes.append((singles["time"], "v", style.INK, "single"))
    if not lanes:
        return
    height = min(0.06, 0.36 / len(lanes))
    for lane, (times, marker, colour, label) in enumerate(lanes):
        axes.plot(
            timeline.place(times), np.full(len(times), 0.98 - height * (lane + 0.5)), marker,
            color=colour, ms=80 * height, mew=1, label=label, transform=axes.get_xaxis_transform(),
        )  # fmt: skip
    low, high = axes.get_ylim()
    axes.set_ylim(low, low + (high - low) / (1 - height * len(lanes)))
    axes.set_title("Without the variability, transits marked")
    style.legend_above(axes, handlelength=0.6, markerscale=0.07 / height)


def _limit(axes: Axes, flux: np.ndarray) -> None:
    """Wide enough for any transit, and not set by a flare."""
    low, high = np.quantile(flux, [1e-4, 0.999])
    axes.set_ylim(low - 0.1 * (high - low), high + 0.15 * (high - low))


def _spectrum(axes: Axes, data: PageData) -> None:
    spectra = data.result.curves["spectrum"]
    for number in np.unique(spectra["spectrum"]):
        one = spectra[(spectra["spectrum"] == number) & (spectra["frequency_per_day"] > 0)]
        frequency, hide = one["frequency_per_day"], "_" * int(number > 0)
        axes.loglog(
            frequency, 1e12 * one["measured"], color=style.POINTS, lw=0.7, label=hide + "measured"
        )
        axes.loglog(frequency, 1e12 * one["model"], color=style.INK, lw=0.9, label=hide + "model")
    axes.margins(x=0)
    axes.xaxis.set_major_formatter(_PLAIN)
    axes.set(title="Noise spectrum", xlabel="Frequency (per day)", ylabel="Power (ppm² d)")
    style.legend_above(axes)


def _periodogram(axes: Axes, data: PageData) -> None:
    peaks, rows = data.result.curves["periodogram"], data.result.tables["candidates"]
    axes.set_xscale("log")
    style.draw_points(axes, peaks["period_days"], peaks["ln_bayes_factor"])
    for signal in data.signals:
        point = (signal.row["period_days"], max(signal.row["ln_bayes_factor"], _LOWEST_LN_B))
        axes.plot(*point, "o", color=_colour(signal), ms=4.5, mew=0, clip_on=False)
        axes.annotate(
            str(signal.number), point, (0, 4), ha="center", textcoords="offset points", size=7.5
        )
    axes.axhline(0, color=style.MUTED, lw=0.5)
    axes.set_yscale("asinh", linear_width=10)
    axes.set_yticks([-10, 0, 10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5])
    axes.set_yticks([], minor=True)
    low, high = data.target["period_min_days"], data.target["period_max_days"]
    # A true period may be a multiple or a fraction of one searched, and a given one is anywhere.
    shortest, longest = rows["period_days"].min(initial=low), rows["period_days"].max(initial=high)
    limits = shortest / (1.15 if shortest < low else 1), longest * (1.15 if longest > high else 1)
    for span in ((limits[0], low), (high, limits[1])):
        axes.axvspan(*span, color=style.FAINT, alpha=0.5, lw=0)
    _period_axis(axes, *limits)
    axes.set_ylabel("ln Bayes factor")
    highest = np.nanmax(np.r_[rows["ln_bayes_factor"], peaks["ln_bayes_factor"], 6])
    axes.set_ylim(_LOWEST_LN_B, 3 * highest)
    axes.set_title("Significance against period")
    axes.yaxis.set_major_formatter(_PLAIN)


def _sensitivity(axes: Axes, data: PageData) -> None:
    """A planet above the curves would have been found."""
    table = data.result.tables["sensitivity"]
    axes.set_title("Sensitivity")
    table = table[np.isfinite(table["depth_50_ppm"])]
    if not len(table):
        return style.draw_absence(axes, "no depth is found half of the time")
    period, half, most = (table[name] for name in ("period_days", "depth_50_ppm", "depth_90_ppm"))
    axes.loglog(period, half, color=style.INK, lw=0.9, label="50%")
    axes.loglog(period, most, color=style.INK, lw=0.9, ls="--", label="90% found")
    for signal in data.detected:
        point = signal.row["period_days"], signal.row["depth_ppm"]
        axes.plot(*point, "o", color=_colour(signal), ms=4.5, mew=0)
    _period_axis(axes, data.target["period_min_days"], data.target["period_max_days"])
    axes.set_ylabel("Depth (ppm)")
    _plain_ticks(axes.yaxis, *axes.get_ylim())
    style.legend_above(axes, handlelength=1.6)

    scale = float(np.median(table["radius_50_earth"] / np.sqrt(half)))  # radius ∝ √depth
    if scale > 0:
        radii = axes.secondary_yaxis(
            "right",
            functions=(
                lambda depth: scale * np.sqrt(np.abs(depth)),
                lambda r: np.square(r) / scale**2,
            ),
        )
        radii.set_ylabel("Radius (Earth)")
        _plain_ticks(radii.yaxis, *scale * np.sqrt(axes.get_ylim()))
        axes.tick_params(which="both", right=False)


def _period_axis(axes: Axes, low: float, high: float) -> None:
    axes.set(xlim=(low, high), xlabel="Period (d)")
    _plain_ticks(axes.xaxis, low, high)


def _plain_ticks(axis: Axis, low: float, high: float) -> None:
    """For a logarithmic axis, as many as there is room for."""
    steps = (1,) if high > 3000 * low else (1, 3) if high > 100 * low else (1, 2, 5)
    axis.set_major_locator(LogLocator(subs=steps if high > 6 * low else (1, 1.5, 2, 3, 5, 7)))
    axis.set_major_formatter(_PLAIN)
    axis.set_minor_formatter(NullFormatter())


def _colour(signal: Signal) -> str:
    return style.signal_colour(signal.number) if signal.is_detected else style.MUTED


def _table(page: Figure, data: PageData, top: float) -> None:
    header = ("Period (d)", "Epoch", "Duration (h)", "Depth (ppm)", "SNR", "p-value")
    right_edges = (0.25, 0.39, 0.49, 0.59, 0.645, 0.735)
    for x, text in zip(right_edges, header, strict=True):
        page.text(x, top, text, ha="right", weight="bold")
    page.text(0.76, top, "Disposition", weight="bold")
    rows = data.signals
    for line, signal in enumerate(rows[:_MOST_ROWS], 1):
        row, y = signal.row, top - 0.004 - 0.0185 * line
        cells = (
            with_error(row["period_days"], row["period_err_days"]),
            with_error(row["epoch"], row["epoch_err_days"]),
            with_error(row["duration_hours"], row["duration_err_hours"]),
            with_error(row["depth_ppm"], row["depth_err_ppm"]),
            f"{row['snr']:.1f}",
            p_value_text(row["log10_p_value"]),
        )
        page.text(0.07, y, f"● {row['candidate']}", color=_colour(signal), weight="bold")
        for x, text in zip(right_edges, cells, strict=True):
            page.text(x, y, with_minus(text), ha="right")
        verdict = row["disposition"].replace("_", " ") + ", flagged" * bool(row["flags"])
        if signal.is_targeted:
            verdict += with_minus(f"; targeted p {row['p_value_targeted']:.1g}")
        page.text(0.76, y, verdict)
    if len(rows) > _MOST_ROWS:
        page.text(0.07, y - 0.0185, f"and {len(rows) - _MOST_ROWS} more", color=style.MUTED)
