"""Lone dips and bumps in a light curve, and how much more each is like a transit than a defect."""

from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.transit import template
from transitsig.inference.fit_likelihood import local_information
from transitsig.noise.events import STRONG_SNR, Events
from transitsig.vetting.spacecraft import MOSTLY_SEEN

_MOST_EVENTS = 12  # of each sign
_DECAYS = np.array([0.15, 0.4, 0.8, 2.0])  # in durations
_ONSETS = np.linspace(-0.6, 0.6, 13)  # in durations from the middle
_FEWEST_CELLS = 2.5  # an event with fewer that have data has no shape to judge
_WINDOW = 5  # durations on each side


@dataclass(frozen=True)
class LoneEvent:
    """Depth and SNR are positive for a bump too."""

    time: float
    time_err: float
    duration: float
    depth: float
    snr: float
    advantage: float  # χ² by which a transit beats the best defect


def lone_events(events: Events, sign: int) -> list[LoneEvent]:
    """The strongest dips (sign 1) or bumps (−1), each at its best time and duration."""
    found = []
    for table in events.tables:
        high = np.flatnonzero((sign * table.snr > STRONG_SNR) & table.observed)
        found.append((table.time[high], np.full(len(high), table.duration), sign * table.snr[high]))
    time, duration, snr = np.concatenate(found, axis=1)
    chosen: list[LoneEvent] = []
    for _ in range(_MOST_EVENTS):
        if not snr.any():
            break
        best = snr.argmax()
        if not _is_ringing(events, time[best], duration[best], sign * snr[best]):
            chosen.append(_describe(events, time[best], duration[best], sign))
        snr[abs(time - time[best]) < duration + 1.5 * duration[best]] = 0
    return chosen


def _is_ringing(events: Events, time: float, duration: float, snr: float) -> bool:
    """The filter answers an event with weaker ones of the other sign on both sides."""
    for table in events.tables:
        reach = 2 * (duration + table.duration)
        first, stop = np.searchsorted(table.time, [time - reach, time + reach])
        if (table.snr[first:stop] / snr < -1).any():
            return True
    return False


def _describe(events: Events, time: float, duration: float, sign: int) -> LoneEvent:
    exposure = events.noise.cells.exposure
    for reach in (0.4, 0.12):
        steps = np.linspace(-reach, reach, 9)
        times, durations = np.meshgrid(time + duration * steps, duration * np.exp(steps))
        snr = sign * events.snr(times, durations)
        time, duration = times.flat[snr.argmax()], durations.flat[snr.argmax()]
    signal, weight, coverage = events.measure(np.array([time]), duration)

    cells = events.noise.cells
    reach = _WINDOW * (duration + exposure.max())
    near = np.arange(*np.searchsorted(cells.time, [time - reach, time + reach]))
    offset = cells.time[near] - time
    step = duration / 50
    early, transit, late = (
        template(offset + x, duration, exposure[near]) for x in (step, 0, -step)
    )
    models = np.vstack([transit, (late - early) / (2 * step), _defects(offset, duration)])
    models *= events.noise.usable[near]
    information = local_information(events, np.full(len(models), near[0]), models)
    scale = float(events.inverse_variance(np.array([time]), duration)[0])
    information = np.where(information > 1e-6 * information[0], information, np.inf)
    chi2 = scale * (models @ events.noise.weighted[near]) ** 2 / information
    # A mask may take a steep ingress for a defect, so only true gaps count against the first.
    seen = exposure[near] @ (cells.observed[near] & (abs(offset) < duration / 2)) / duration
    resolved = seen > MOSTLY_SEEN and coverage[0] * duration > _FEWEST_CELLS * exposure[near].max()
    return LoneEvent(
        time=float(time),
        time_err=float(min(weight[0] / abs(signal[0]) / np.sqrt(scale * information[1]), duration)),
        duration=float(duration),
        depth=float(sign * signal[0] / weight[0]),
        snr=float(snr.max()),
        advantage=float(chi2[0] - chi2[2:].max()) if resolved else 0.0,
    )


def _defects(offset: Floats, duration: float) -> Floats:
    """Jumps that decay forward or backward in time, from a spike to nearly a step."""
    onsets = np.unique(np.minimum(np.searchsorted(offset, duration * _ONSETS), len(offset) - 1))
    elapsed = np.vstack([offset - offset[onsets, None], offset[onsets, None] - offset]) / duration
    return (np.exp(-abs(elapsed) / _DECAYS[:, None, None]) * (elapsed >= 0)).reshape(
        -1, len(offset)
    )
