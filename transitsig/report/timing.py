"""The panels that show a signal from one transit to the next: depths, times and the river."""

import numpy as np
from matplotlib.axes import Axes

from transitsig.core.arrays import Floats
from transitsig.report import style
from transitsig.report.photometry import PageData
from transitsig.report.timeline import Timeline
from transitsig.results.photometry import REACH
from transitsig.results.signal import Signal

_MOST_RIVER_ROWS = 120
_ROW_SNR = 5.0  # weaker transits share a row of the river


def draw_depths(axes: Axes, data: PageData, signal: Signal, scale: float, unit: str) -> None:
    depth, error = (scale * signal.transits[name] for name in ("depth_ppm", "depth_err_ppm"))
    _against_time(axes, data, signal, depth, error)
    axes.axhline(
        scale * signal.row["depth_ppm"], color=style.signal_colour(signal.number), zorder=3
    )
    axes.set(title="Depth of each transit", ylabel=f"Depth ({unit})")
    if signal.transits["suspect"].any():
        style.caption(axes, "suspect", style.WARNING)


def draw_timing(axes: Axes, data: PageData, signal: Signal) -> None:
    axes.set_title("Timing residuals")
    minutes, colour = signal.transits["timing_offset_minutes"], style.signal_colour(signal.number)
    if np.isnan(minutes).all() and not signal.swing:
        return style.draw_absence(axes, "too weak to time one by one")
    timeline = _against_time(axes, data, signal, minutes, 1440 * signal.transits["time_err_days"])
    axes.set_ylabel("O − C (min)")
    if signal.swing:
        time = timeline.samples(1000)
        axes.plot(timeline.place(time), 1440 * signal.swing.delay(time), color=colour, zorder=3)
        style.caption(axes, "fitted swing", colour)
    else:
        axes.axhline(0, color=colour, zorder=3)


def draw_river(axes: Axes, data: PageData, signal: Signal, time: Floats, flux: Floats) -> None:
    """Orbit after orbit at the mean period, so that transits that wander make a winding band."""
    ephemeris, row = signal.ephemeris, signal.row
    axes.set_title("River")
    offset, orbit = ephemeris.offset(time), ephemeris.number(time)
    wander = abs(offset - signal.offset(time)).max(initial=0)
    reach = min(REACH * ephemeris.duration + wander, ephemeris.period / 2)
    near = abs(offset) < reach
    if not near.any():
        return style.draw_absence(axes, "no transit observed")

    seen = len(np.unique(orbit[near]))
    rows = np.clip((max(row["snr"], 0) / _ROW_SNR) ** 2, 4, _MOST_RIVER_ROWS)
    together = int(np.ceil(seen / np.nan_to_num(rows, nan=4)))
    orbits = np.arange(orbit.min() - 0.5, orbit.max() + together, together)
    strength = np.nan_to_num(row["snr"]) * np.sqrt(together / seen)
    width = max(ephemeris.duration / np.clip(strength / 2, 3, 12), data.usual_exposure)
    edges = np.linspace(-reach, reach, max(int(2 * reach / width), 1) + 1)
    total, count = (
        np.histogram2d(orbit[near], offset[near], (orbits, edges), weights=weights)[0]
        for weights in (flux[near], None)
    )
    mean = np.ma.array(total / np.maximum(count, 1), mask=count == 0)

    timeline, depth = Timeline.of(data.time), 1e-6 * abs(row["depth_ppm"])
    noise = data.scatter / np.sqrt(np.median(count[count > 0]))
    axes.pcolormesh(
        24 * edges, timeline.place(ephemeris.epoch + orbits * ephemeris.period), mean,
        cmap="Blues_r", vmin=-max(depth, noise) - noise, vmax=noise, rasterized=True,
    )  # fmt: skip
    if signal.swing:  # the contacts, since a line down the middle would hide the transit
        due = timeline.samples(1000)
        for contact in (-ephemeris.duration / 2, ephemeris.duration / 2):
            hours = 24 * (signal.swing.delay(due) + contact)
            axes.plot(hours, timeline.place(due), color=style.INK, lw=0.4)
    timeline.label(axes, ticks=6, vertical=True)
    axes.set(xlabel="Hours from the mean ephemeris", xlim=24 * edges[[0, -1]])
    axes.set(ylabel=data.time_label, facecolor=style.FAINT)
    style.caption(axes, f"{together} orbits a row" if together > 1 else "")


def _against_time(
    axes: Axes, data: PageData, signal: Signal, values: Floats, errors: Floats
) -> Timeline:
    timeline = Timeline.of(data.time)
    place, suspect = timeline.place(signal.transits["time"]), signal.transits["suspect"]
    for chosen, colour in ((~suspect, style.INK), (suspect, style.WARNING)):
        style.draw_errors(axes, place[chosen], values[chosen], errors[chosen], colour)
    timeline.label(axes, ticks=3 if data.time[0] > 1e5 else 4)
    axes.set_xlabel(data.time_label)
    return timeline
