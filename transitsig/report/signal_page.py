"""A signal's page: everything that decides whether it deserves telescope time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from transitsig.core.arrays import Booleans, Floats
from transitsig.report import style
from transitsig.report.facts import draw_facts
from transitsig.report.numbers import with_error, with_minus
from transitsig.report.photometry import Photometry, binned, fit_of, varies_in_time
from transitsig.report.timeline import Timeline
from transitsig.vetting.flags import SIGNIFICANT

_REACH = 1.75  # durations shown on each side of a transit
_TRANSITS_SHOWN = 5


def signal_page(data: Photometry, row: Any) -> Figure:
    page = style.new_page(
        f"{data.name}, signal {row['candidate']}",
        "Shown without the star's variability, its masked defects and all other signals"
        + ", with each transit centred on its measured time" * varies_in_time(row),
    )
    grid = page.add_gridspec(
        4, 1, left=0.07, right=0.705, top=0.89, bottom=0.06, hspace=0.42,
        height_ratios=(2.1, 1.1, 1, 1),
    )  # fmt: skip
    panels = _Panels(data, row)
    top = grid[0].subgridspec(1, 2, wspace=0.27, width_ratios=(1.75, 1))
    panels.fold(*style.split(top[0], 2, 1, share="x", hspace=0.07, height_ratios=(3.6, 1)))
    panels.orbit(page.add_subplot(top[1]))
    odd, even, secondary = style.split(grid[1], 1, 3, wspace=0.27)
    even.sharey(odd)
    panels.alternate(odd, "odd", 1)
    panels.alternate(even, "even", 0)
    panels.secondary(secondary)
    panels.individual(style.split(grid[2], 1, _TRANSITS_SHOWN, share="y", wspace=0.06))
    depths, timing = style.split(grid[3], 1, 2, wspace=0.25)
    panels.depths(depths)
    panels.timing(timing)
    draw_facts(page, row)
    return page


class _Panels:
    def __init__(self, data: Photometry, row: Any) -> None:
        self.data, self.row, self.fit = data, row, fit_of(row)
        self.colour = style.signal_colour(row["candidate"])
        shown = data.isolated(self._own_points())
        self.time, self.residual = data.time[shown], data.residual[shown]
        self.flux = self.residual + data.models[row["candidate"]][shown]
        self.trend = 1e6 * data.curve["trend"][shown]
        self.hours = 24 * self.fit.ephemeris.offset(data.aligned(row, self.time))
        self.reach = min(_REACH * self.fit.duration_hours, 12 * self.fit.period_days)
        self.near = abs(self.hours) < self.reach
        self.transits = data.transits_of(row)
        self.scale, self.unit = (1e-3, "ppt") if row["depth_ppm"] > 900 else (1.0, "ppm")
        self.flux_label = f"Flux ({self.unit})"

    def _own_points(self) -> Booleans:
        """Around the transits and the secondary."""
        time, row = self.data.time, self.row
        own = (
            24 * abs(self.fit.ephemeris.offset(self.data.aligned(row, time)))
            < _REACH * row["duration_hours"]
        )
        return own | (
            abs(self._hours_from_secondary(time)) < _REACH * row["secondary_duration_hours"]
        )

    def _hours_from_secondary(self, time: Floats) -> Floats:
        delay = np.nan_to_num(self.row["secondary_phase"]) * self.fit.period_days
        return 24 * self.fit.ephemeris.offset(time - delay)

    def fold(self, axes: Axes, below: Axes) -> None:
        hours = self.hours[self.near]
        bins = float(np.clip(self.row["snr"] / 4, 5, 25))
        width = self.fit.duration_hours / bins
        self._draw(axes, hours, self.flux[self.near], width, self.row["depth_ppm"])
        self._model(axes)
        axes.set(title="Folded transit and fit", ylabel=self.flux_label)
        self._draw(below, hours, self.residual[self.near], width, 0)
        below.axhline(0, color=self.colour)
        below.locator_params(axis="y", nbins=3)
        below.set(xlabel="Hours from mid-transit", ylabel="Residual")

    def orbit(self, axes: Axes) -> None:
        turn = 24 * self.fit.period_days
        phase = (self.hours / turn + 0.25) % 1 - 0.25
        width = max(self.fit.duration_hours / turn / 2, 1e-4)
        self._draw(axes, phase, self.flux, width, self.row["depth_ppm"], errors=False)
        hours = np.r_[-turn / 4, np.linspace(-1, 1, 101) * self.reach / _REACH, 0.75 * turn]
        axes.plot(hours / turn, self._model_at(hours), color=self.colour, lw=0.8, zorder=1.5)
        axes.set(title="Whole orbit", xlabel="Phase", xlim=(-0.25, 0.75), xticks=[0, 0.25, 0.5])
        axes.set_ylabel(self.flux_label)

    def alternate(self, axes: Axes, name: str, parity: int) -> None:
        axes.set_title(f"{name.capitalize()} transits")
        chosen = self.near & (self.fit.ephemeris.number(self.time) % 2 == parity)
        if not chosen.any():
            axes.text(0.5, 0.5, "none observed", ha="center", transform=axes.transAxes)
        else:
            width = self.fit.duration_hours / float(np.clip(self.row["snr"] / 6, 3, 12))
            depth = np.nanmax([self.row[f"{kind}depth_ppm"] for kind in ("", "odd_", "even_")])
            self._draw(axes, self.hours[chosen], self.flux[chosen], width, depth)
            self._caption(axes, f"{self.row[f'{name}_depth_ppm']:.0f} ppm")
        self._model(axes)
        axes.set(xlabel="Hours", ylabel=self.flux_label if parity else "")

    def secondary(self, axes: Axes) -> None:
        phase, duration = self.row["secondary_phase"], self.row["secondary_duration_hours"]
        depth = self.row["secondary_depth_ppm"]
        axes.set_title("Secondary" if self.row["secondary_sigma"] > SIGNIFICANT else "Other dip")
        hours = self._hours_from_secondary(self.time)
        near = abs(hours) < _REACH * duration
        if np.isnan(phase) or not near.any():
            return style.draw_absence(axes, "not measured")
        # The trend was learned with the secondary in the data, and has taken some of its depth.
        clear = abs(hours) >= min(0.75 * duration, abs(hours).max())
        flux = (
            self.residual + self.trend - np.interp(self.time, self.time[clear], self.trend[clear])
        )
        strength = abs(depth) / self.row["secondary_depth_err_ppm"]
        self._draw(axes, hours[near], flux[near], duration / np.clip(strength / 4, 3, 12), depth)
        axes.axvspan(-duration / 2, duration / 2, color=self.colour, alpha=0.1, lw=0)
        axes.axhline(0, color=style.MUTED, lw=0.5)
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])
        axes.set(
            xlabel=f"Hours from phase {phase:.3f}", xlim=(-_REACH * duration, _REACH * duration)
        )
        self._caption(axes, f"{with_error(depth, self.row['secondary_depth_err_ppm'])} ppm")
        singles = self.data.result.tables["single_transits"]
        if (abs(self._hours_from_secondary(singles["time"])) < duration).any():
            axes.text(0.5, 0.88, "a single transit", ha="center", transform=axes.transAxes)

    def individual(self, panels: list[Axes]) -> None:
        """The strongest transits: a false alarm is at its plainest there."""
        shown = np.sort(np.argsort(-self.transits["snr"])[: len(panels)])
        numbers = self.fit.ephemeris.number(self.time)
        for axes, transit in zip(panels, self.transits[shown], strict=False):
            predicted = self.fit.epoch + transit["number"] * self.fit.period_days
            centre = transit["time"] if varies_in_time(self.row) else predicted
            chosen = self.near & (numbers == transit["number"])
            if chosen.any():
                width = self.fit.duration_hours / float(np.clip(transit["snr"] / 3, 3, 12))
                depth = self.transits["depth_ppm"][shown].max()
                self._draw(axes, self.hours[chosen], self.flux[chosen], width, depth)
            self._model(axes)
            axes.locator_params(axis="x", nbins=6, steps=[1, 2, 3, 5, 10])
            ticks = axes.get_xticks()
            axes.set_xticks(ticks[abs(ticks) < 0.9 * self.reach])
            axes.set_xlabel(f"Hours from {centre:.2f}", size=7)
        for axes in panels[len(shown) :]:
            axes.set_visible(False)
        every = len(shown) == len(self.transits)
        title = "Each transit" if every else f"The {len(shown)} strongest transits"
        panels[0].set(title=title, ylabel=self.flux_label)

    def depths(self, axes: Axes) -> None:
        depth, error = (self.scale * self.transits[name] for name in ("depth_ppm", "depth_err_ppm"))
        self._against_time(axes, depth, error, self.scale * self.row["depth_ppm"])
        axes.set(title="Depth of each transit", ylabel=f"Depth ({self.unit})")
        if self.transits["suspect"].any():
            self._caption(axes, "at a gap or dump", style.WARNING)

    def timing(self, axes: Axes) -> None:
        axes.set_title("Timing residuals")
        minutes = self.transits["timing_offset_minutes"]
        if np.isnan(minutes).all():
            return style.draw_absence(axes, "the transits are too weak to time one by one")
        self._against_time(axes, minutes, 1440 * self.transits["time_err_days"], 0)
        axes.set_ylabel("O − C (min)")

    def _against_time(self, axes: Axes, values: Floats, errors: Floats, expected: float) -> None:
        timeline = Timeline.of(self.data.time)
        place, suspect = timeline.place(self.transits["time"]), self.transits["suspect"]
        for chosen, colour in ((~suspect, style.INK), (suspect, style.WARNING)):
            style.draw_errors(axes, place[chosen], values[chosen], errors[chosen], colour)
        axes.axhline(expected, color=self.colour, zorder=3)
        timeline.label(axes, ticks=5)
        axes.set_xlabel(self.data.time_label)

    def _draw(
        self, axes: Axes, x: Floats, flux: Floats, width: float, depth: float, errors: bool = True
    ) -> None:
        """Points and their means, on a scale that suits the means. Shared axes only widen."""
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
        return 1e6 * self.scale * self.fit.flux(self.fit.epoch + hours / 24, self.data.exposure)

    def _model(self, axes: Axes) -> None:
        hours = np.linspace(-self.reach, self.reach, 401)
        axes.plot(hours, self._model_at(hours), color=self.colour, zorder=3)
        axes.set_xlim(-self.reach, self.reach)
        axes.locator_params(axis="x", steps=[1, 2, 5, 10])

    @staticmethod
    def _caption(axes: Axes, text: str, colour: str = style.INK) -> None:
        axes.set_title(with_minus(text), loc="right", weight="normal", size=7.5, color=colour)
