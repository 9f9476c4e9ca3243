"""The periods that the data leave open when only one or two transits were seen."""

import math

import numpy as np

from transitsig.arrays import Booleans, Floats
from transitsig.noise.events import Events

_REFUTED_CHI2 = 9.0
_NEAREST_ORBITS = np.array([-2, -1, 1, 2])
_SHORTEST_IN_DURATIONS = 4


def periods_left_open(
    events: Events, time: float, duration: float, depth: float, periods: Floats, seen: Floats
) -> Booleans:
    """False for each period that would put further transits where the data show none."""

    def refutation(times: Floats) -> Floats:
        signal, weight, _ = events.measure(times, duration)
        unseen = abs(times[:, None] - seen).min(axis=1) > duration
        return unseen * (depth**2 * weight - 2 * depth * signal)

    # Most periods fall to their nearest orbits, which spares following them through all the data.
    nearest = (time + periods[:, None] * _NEAREST_ORBITS).ravel()
    is_open = refutation(nearest).reshape(len(periods), -1).sum(axis=1) < 3 * _REFUTED_CHI2
    observed, left = events.noise.cells.time, periods[is_open]
    first = np.ceil((observed[0] - duration / 2 - time) / left)
    counts = (np.floor((observed[-1] + duration / 2 - time) / left) - first + 1).astype(np.intp)
    which = np.repeat(np.arange(len(left)), counts)
    orbits = np.arange(len(which)) + (first + counts - counts.cumsum())[which]
    chi2 = np.bincount(which, refutation(time + left[which] * orbits), len(left))
    is_open[is_open] = chi2 < _REFUTED_CHI2
    return is_open


def two_transit_periods(events: Events, seen: Floats, duration: float, depth: float) -> Floats:
    """Their separation, and each whole fraction of it whose other transits all fall in gaps."""
    separation = float(seen[1] - seen[0])
    most = max(math.floor(separation / (_SHORTEST_IN_DURATIONS * duration)), 1)
    periods = separation / np.arange(1, most + 1)
    is_open = periods_left_open(events, seen[0], duration, depth, periods, seen)
    is_open[0] = True
    return periods[is_open]


def shortest_open_period(
    events: Events, time: float, duration: float, depth: float, start: float
) -> float:
    """The first period from `start` upward at which a lone transit's repeats go unseen."""
    observed = events.noise.cells.time
    beyond = max(time - observed[0], observed[-1] - time) + duration
    period = max(start, _SHORTEST_IN_DURATIONS * duration)
    while period < beyond:
        periods = period + duration / 4 * np.arange(1024)
        is_open = periods_left_open(events, time, duration, depth, periods, np.array([time]))
        if is_open.any():
            return float(periods[is_open][0])
        period = periods[-1]
    return float(max(start, beyond))
