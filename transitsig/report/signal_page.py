"""A signal's page: everything that decides whether it deserves telescope time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from transitsig.core.arrays import Floats
from transitsig.report import style
from transitsig.report.facts import draw_facts
from transitsig.report.numbers import number_text, with_error
from transitsig.report.photometry import PageData, binned
from transitsig.report.timing import draw_depths, draw_river, draw_timing
from transitsig.results.photometry import REACH
from transitsig.results.signal import Signal

_TRANSITS_SHOWN = 4


def signal_page(data: PageData, signal: Signal) -> Figure:
    page = style.new_page(
        f"{data.name}, signal {signal.number}" + ", at a given ephemeris" * signal.is_targeted,
        "Shown without the star's variability, its defects and all other signals"
        + ", and except in the river with the transits aligned" * signal.wanders,
    )
    grid = page.add_gridspec(
        4, 1, left=0.07, right=0.705, top=0.89, bottom=0.06, hspace=0.42,
        height_ratios=(2.1, 1.1, 1, 1),
    )  # fmt: skip
    panels = _Panels(data, signal)
    top = grid[0].subgridspec(1, 2, wspace=0.27, width_ratios=(1.75, 1))
    panels.fold(*style.split(top[0], 2, 1, share="x", hspace=0.07, height_ratios=(3.6, 1)))
    panels.orbit(page.add_subplot(top[1]))
    odd, even, secondary = style.split(grid[1], 1, 3, wspace=0.27)
    even.sharey(odd)
    panels.alternate(odd, "odd", 1)
    panels.alternate(even, "even", 0)
    panels.secondary(secondary)
    bottom = grid[2:].subgridspec(2, 2, hspace=0.55, wspace=0.24, width_ratios=(2.75, 1))
    panels.individual(style.split(bottom[0, 0], 1, _TRANSITS_SHOWN, share="y", wspace=0.06))
    depths, timing = style.split(bottom[1, 0], 1, 2, wspace=0.3)
    draw_depths(depths, data, signal, panels.scale, panels.unit)
    draw_timing(timing, data, signal)
    draw_river(page.add_subplot(bottom[:, 1]), data, signal, panels.time, 1e-6 * panels.flux)
    draw_facts(page, signal)
    return page


class _Panels:
    """Fluxes are in ppm."""

    def __init__(self, data: PageData, signal: Signal) -> None:
        self.data, self.signal, self.row = data, signal, signal.row
        self.colour = style.signal_colour(signal.number)
        shown = ~(data.defect | data.is_cut_out(signal))
        self.time, self.trend = data.time[shown], 1e6 * data.trend[shown]
        self.flux = 1e6 * (data.detrended - data.others(signal))[shown]
        self.residual = self.flux - 1e6 * signal.flux(self.time, data.exposure[shown])
        self.hours = 24 * signal.offset(self.time)
        self.duration = self.row["duration_hours"]
        self.reach = min(REACH * self.duration, 12 * self.row["period_days"])
        self.near = abs(self.hours) < self.reach
        self.orbits = signal.ephemeris.number(self.time)
        self.scale, self.unit = (1e-3, "ppt") if self.row["depth_ppm"] > 900 else (1.0, "ppm")
        self.flux_label = f"Flux ({self.unit})"

    def fold(self, axes: Axes, below: Axes) -> None:
        hours = self.hours[self.near]
        width = self._bin_width(self.row["snr"] / 4, 5, 25)
        self._draw(axes, hours, self.flux[self.near], width, self.row["depth_ppm"])
        self._model(axes)
        if self.signal.is_targeted and not self.signal.is_detected:
            self._limit(axes)
        axes.set(title="Folded transit and fit", ylabel=self.flux_label)
        self._draw(below, hours, self.residual[self.near], width, 0)
        below.axhline(0, color=self.colour)
        below.locator_params(axis="y", nbins=3)
        below.set(xlabel="Hours from mid-transit", ylabel="Residual")

    def _limit(self, axes: Axes) -> None:
        limit = -self.scale * self.row["depth_limit_ppm"]
        if np.isfinite(limit):
            axes.axhline(limit, color=style.INK, lw=0.7, ls="--", label="95% limit on the depth")
            axes.set_ylim(bottom=min(axes.get_ylim()[0], 1.2 * limit))
            style.legend_above(axes)

    def orbit(self, axes: Axes) -> None:
        turn = 24 * self.row["period_days"]
        phase = (self.hours / turn + 0.25) % 1 - 0.25
        width = max(self.duration / turn / 2, 1e-4)
        self._draw(axes, phase, self.flux, width, self.row["depth_ppm"], errors=False)
        hours = np.r_[-turn / 4, np.linspace(-1, 1, 101) * self.reach / REACH, 0.75 * turn]
        axes.plot(hours / turn, self._model_at(hours), color=self.colour, lw=0.8, zorder=1.5)
        axes.set(title="Whole orbit", xlabel="Phase", xlim=(-0.25, 0.75), xticks=[0, 0.25, 0.5])
        axes.set_ylabel(self.flux_label)

    def alternate(self, axes: Axes, name: str, parity: int) -> None:
        axes.set_title(f"{name.capitalize()} transits")
        chosen = self.near & (self.orbits % 2 == parity)
        if not chosen.any():
            axes.text(0.5, 0.5, "none observed", ha="center", transform=axes.transAxes)
        else:
            width = self._bin_width(self.row["snr"] / 6)
            depth = np.fmax.reduce([self.row[f"{kind}depth_ppm"] for kind in ("", "odd_", "even_")])
            self._draw(axes, self.hours[chosen], self.flux[chosen], width, depth)
            style.caption(axes, number_text(self.row[f"{name}_depth_ppm"], "z.0f") + " ppm")
        self._model(axes)
        axes.set(xlabel="Hours", ylabel=self.flux_label if parity else "")

    def secondary(self, axes: Axes) -> None:
        phase, duration = self.row["secondary_phase"], self.row["secondary_duration_hours"]
        depth = self.row["secondary_depth_ppm"]
        axes.set_title("Secondary" if "secondary" in self.signal.flags else "Other dip")
        hours = 24 * self.signal.offset_from_secondary(self.time)
        near = abs(hours) < REACH * duration
        if np.isnan(phase) or not near.any():
            return style.draw_absence(axes, "not measured")
        # A secondary that was not fitted has lost some of its depth to the trend.
        clear = abs(hours) >= min(0.75 * duration, abs(hours).max())
        flux = self.flux + self.trend - np.interp(self.time, self.time[clear], self.trend[clear])
        strength = abs(depth) / self.row["secondary_depth_err_ppm"]
        self._draw(axes, hours[near], flux[near], duration / np.clip(strength / 4, 3, 12), depth)
        axes.axvspan(-duration / 2, duration / 2, color=self.colour, alpha=0.1, lw=0)
        axes.axhline(0, color=style.MUTED, lw=0.5)
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])
        axes.set(xlabel=f"Hours from phase {phase:.3f}", xlim=(-REACH * duration, REACH * duration))
        style.caption(axes, f"{with_error(depth, self.row['secondary_depth_err_ppm'])} ppm")
        singles = self.data.result.tables["single_transits"]
        if (abs(24 * self.signal.offset_from_secondary(singles["time"])) < duration).any():
            axes.text(0.5, 0.88, "a single transit", ha="center", transform=axes.transAxes)

    def individual(self, panels: list[Axes]) -> None:
        """The strongest transits: a false alarm is at its plainest there."""
        transits = self.signal.transits
        shown = transits[np.sort(np.argsort(-transits["snr"])[: len(panels)])]
        if not len(shown):
            style.draw_absence(panels[0], "none observed")
        for axes, transit in zip(panels, shown, strict=False):
            centre = transit["time"] - self.signal.offset(np.array([transit["time"]]))[0]
            chosen = self.near & (self.orbits == self.signal.ephemeris.number(centre))
            width = self._bin_width(transit["snr"] / 3)
            self._draw(axes, self.hours[chosen], self.flux[chosen], width, shown["depth_ppm"].max())
            self._model(axes)
            axes.locator_params(axis="x", nbins=5, steps=[1, 2, 3, 5, 10])
            ticks = axes.get_xticks()
            axes.set_xticks(ticks[abs(ticks) < 0.9 * self.reach])
            axes.set_xlabel(f"h from {centre:.2f}", size=7)
        for axes in panels[max(len(shown), 1) :]:
            axes.set_visible(False)
        every = len(shown) == len(transits)
        title = "Each transit" if every else f"The {len(shown)} strongest transits"
        panels[0].set(title=title, ylabel=self.flux_label)

    def _bin_width(self, bins: float, fewest: int = 3, most: int = 12) -> float:
        """In hours, for about this many bins across the transit."""
        return self.duration / float(np.clip(np.nan_to_num(bins), fewest, most))

    def _draw(
        self, axes: Axes, x: Floats, flux: Floats, width: float, depth: float, errors: bool = True
    ) -> None:
        """Points and their means, on a scale that suits the means. Shared axes only widen."""
        if not len(x):
            return
        depth = np.nan_to_num(depth)
        centre, mean, error = binned(x, self.scale * flux, width)
        style.draw_points(
            axes, x, self.scale * flux, style.FAINT if len(x) > 1000 else style.POINTS
        )
        if errors:
            style.draw_errors(axes, centre, mean, error)
        else:
            style.draw_points(axes, centre, mean, style.INK, zorder=2)
        margin = max(4.5 * float(np.median(error)), 0.12 * self.scale * abs(depth), 1e-3)
        low, high = np.quantile(mean, [0.02, 0.98])
        margin = margin if depth else max(margin, 0.6 * (high - low))
        limits = [min(low, -self.scale * depth) - margin, max(high, 0) + margin]
        if not axes.get_autoscaley_on():
            limits += axes.get_ylim()
        axes.set_ylim(min(limits), max(limits))

    def _model_at(self, hours: Floats) -> Floats:
        return 1e6 * self.scale * self.signal.transit(hours / 24, self.data.usual_exposure)

    def _model(self, axes: Axes) -> None:
        hours = np.linspace(-self.reach, self.reach, 401)
        axes.plot(hours, self._model_at(hours), color=self.colour, zorder=3)
        axes.set_xlim(-self.reach, self.reach)
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])
