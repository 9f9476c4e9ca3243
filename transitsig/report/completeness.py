"""The picture of an injection run: its map, and its efficiency against the expected SNR."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike, replacing
from transitsig.report.style import MUTED, draw_absence, signal_colour
from transitsig.survey.completeness import wilson_interval
from transitsig.survey.efficiency_fit import STAGES, RadiusMaps, can_be_found, share_found

_MOST_LABELLED_BINS = 12
_SNR_EDGES = np.geomspace(1, 100, 21)


def draw_completeness(
    cells: Records, trials: Records, fits: Records, maps: RadiusMaps | None, path: PathLike
) -> None:
    """A PNG of the tables `completeness` and `efficiency`, and of the trials that ran."""
    figure = Figure(figsize=(12.5, 5.5), dpi=130, layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(1.35, 1))
    _draw_cells(left, cells)
    if maps:
        _draw_contours(left, maps)
    _draw_efficiency(right, trials[can_be_found(trials)], fits)
    with replacing(path) as file:
        figure.savefig(file, format="png")


def _draw_cells(axes: Axes, cells: Records) -> None:
    periods = np.union1d(cells["period_min_days"], cells["period_max_days"])
    radii = np.union1d(cells["radius_min_earth"], cells["radius_max_earth"])
    shares = cells["completeness"].reshape(len(periods) - 1, len(radii) - 1)

    axes.set(xscale="log", yscale="log", facecolor="0.9")
    mesh = axes.pcolormesh(periods, radii, 100 * shares.T, vmin=0, vmax=100, cmap="viridis")
    axes.figure.colorbar(mesh, label="Found and kept as a candidate (%)")
    for axis, edges in ((axes.xaxis, periods), (axes.yaxis, radii)):
        ticks = edges[:: 1 + len(edges) // _MOST_LABELLED_BINS]
        axis.set_ticks(ticks, [f"{float(f'{tick:.3g}'):g}" for tick in ticks])
    axes.minorticks_off()
    if max(shares.shape) <= _MOST_LABELLED_BINS:
        for cell in cells[cells["n_injected"] > 0]:
            axes.text(
                np.sqrt(cell["period_min_days"] * cell["period_max_days"]),
                np.sqrt(cell["radius_min_earth"] * cell["radius_max_earth"]),
                f"{cell['n_recovered']}/{cell['n_injected']}",
                color="black" if cell["completeness"] > 0.55 else "white",
                ha="center",
                va="center",
                size=9,
            )
    recovered, injected = cells["n_recovered"].sum(), cells["n_injected"].sum()
    axes.set_title(f"Completeness: {recovered:,} of {injected:,} planets recovered")
    axes.set(xlabel="Period (days)", ylabel="Planet radius (Earth radii)")


def _draw_contours(axes: Axes, maps: RadiusMaps) -> None:
    outline = [withStroke(linewidth=3, foreground="black")]
    for name, chance, colour in (
        ("predicted", maps.predicted, "white"),
        ("fitted to the trials", maps.fitted, "#ff8c42"),
    ):
        if chance is not None:
            for level, dashes in ((0.5, "-"), (0.9, "--")):
                lines = axes.contour(
                    maps.periods, maps.radii, chance.T, [level], linestyles=dashes, colors=colour
                )
                lines.set(path_effects=outline)
                label = f"{level:.0%} {name}"
                axes.plot([], [], dashes, color=colour, path_effects=outline, label=label)
    axes.legend(
        title="Found before vetting", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.11)
    )


def _draw_efficiency(axes: Axes, trials: Records, fits: Records) -> None:
    axes.set_title("Planets with two or more transits")
    if not len(trials):
        return draw_absence(axes, "no trial has an expected SNR and two transits")
    snr = np.clip(trials["expected_snr"], _SNR_EDGES[0], _SNR_EDGES[-1])
    tried = np.histogram(snr, _SNR_EDGES)[0]
    centres, smooth = np.sqrt(_SNR_EDGES[1:] * _SNR_EDGES[:-1]), np.geomspace(1, 100, 200)
    labels = ("found", "and kept by vetting")
    for number, (fit, outcomes) in enumerate(zip(fits, STAGES.values(), strict=True)):
        found = np.histogram(snr[np.isin(trials["outcome"], outcomes)], _SNR_EDGES)[0]
        share, low, high = (100 * values for values in wilson_interval(found, tried))
        colour, errors = signal_colour(number + 1), abs(np.array([low, high]) - share)
        place = centres * 1.03**number
        axes.errorbar(place, share, errors, fmt="o", ms=4, color=colour, label=labels[number])
        curve = share_found(smooth, fit["snr_middle"], fit["width"], fit["plateau"])
        axes.plot(smooth, 100 * curve, color=colour)
    axes.set(xscale="log", xlabel="Expected SNR", ylabel="Share (%)", ylim=(-3, 103))
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50, 100], map(str, ticks))
    axes.axhline(50, color=MUTED, lw=0.5)
    axes.legend(loc="lower right")
