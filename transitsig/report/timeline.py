"""Panels against time, with the long gaps between sectors cut out."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from transitsig.core.arrays import Floats
from transitsig.report.style import MUTED

_LONG_GAP, _CUT_WIDTH = 0.25, 0.025  # as fractions of the time that has data


@dataclass(frozen=True)
class Timeline:
    """Maps times to places along an axis. Stretches keep their scale; long gaps shrink."""

    edges: Floats  # start and end of each stretch
    places: Floats

    @classmethod
    def of(cls, time: Floats) -> Timeline:
        steps = np.diff(time)
        covered = np.minimum(steps, 3 + np.median(steps)).sum()
        cuts = np.flatnonzero(steps > _LONG_GAP * covered)
        edges = np.sort(np.r_[time[0], time[cuts], time[cuts + 1], time[-1]])
        widths = np.diff(edges)
        widths[1::2] = _CUT_WIDTH * covered
        return cls(edges, np.r_[0, np.cumsum(widths)])

    def place(self, time: Floats) -> Floats:
        return np.interp(time, self.edges, self.places)

    def samples(self, count: int) -> Floats:
        """Times for drawing a curve, with a NaN to break it at each cut."""
        stretches = self.edges.reshape(-1, 2)
        return np.concatenate([np.r_[np.linspace(a, b, count), np.nan] for a, b in stretches])

    def label(self, axes: Axes, ticks: int = 10, vertical: bool = False) -> None:
        length = self.places[-1]
        step = np.diff(MaxNLocator(ticks, steps=[1, 2, 5, 10]).tick_values(0, length))[0]
        times: list[float] = []
        for start, end in self.edges.reshape(-1, 2):
            multiples = step * np.arange(np.ceil(start / step), np.floor(end / step) + 1)
            for time in multiples if len(multiples) else [np.round((start + end) / 2)]:
                if not times or np.ptp(self.place(np.r_[times[-1], time])) > 0.6 * length / ticks:
                    times.append(time)
        axis, draw_line = (axes.yaxis, axes.axhline) if vertical else (axes.xaxis, axes.axvline)
        axis.set_ticks(self.place(np.array(times)), [f"{time:.10g}" for time in times])
        axes.set(**{"ylim" if vertical else "xlim": (-0.01 * length, 1.01 * length)})
        for cut in self.places[1:-1].reshape(-1, 2):
            draw_line(cut.mean(), color=MUTED, lw=0.6, ls=(0, (4, 3)))
