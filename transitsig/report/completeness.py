"""The picture of a completeness map."""

import numpy as np
from matplotlib.figure import Figure

from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike, replacing

_MOST_LABELLED_BINS = 12


def draw_completeness(cells: Records, path: PathLike) -> None:
    """A PNG of the `completeness` table. Each cell is labelled with its counts."""
    periods = np.union1d(cells["period_min_days"], cells["period_max_days"])
    radii = np.union1d(cells["radius_min_earth"], cells["radius_max_earth"])
    shares = cells["completeness"].reshape(len(periods) - 1, len(radii) - 1)

    figure = Figure(figsize=(7.5, 5.5), dpi=130, layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", facecolor="0.9")
    mesh = axes.pcolormesh(periods, radii, 100 * shares.T, vmin=0, vmax=100, cmap="viridis")
    figure.colorbar(mesh, label="Found and kept as a candidate (%)")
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
    with replacing(path) as file:
        figure.savefig(file, format="png")
