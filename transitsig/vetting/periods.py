"""The periods that the data leave open when few transits were seen."""

import math

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.transit import Ephemeris
from transitsig.inference.fit import Solution
from transitsig.noise.events import Events
from transitsig.vetting.flags import SIGNIFICANT

_REFUTED_CHI2 = 9.0
_NEAREST_ORBITS = np.array([-2, -1, 1, 2])
_SHORTEST_IN_DURATIONS = 4
_FEW_TRANSITS = 8  # with more, gaps do not hide all those of a shorter period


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
    is_open = refutation(nearest).reshape(-1, len(_NEAREST_ORBITS)).sum(axis=1) < 3 * _REFUTED_CHI2
    observed, left = events.noise.cells.time, periods[is_open]
    first = np.ceil((observed[0] - duration / 2 - time) / left)
    counts = (np.floor((observed[-1] + duration / 2 - time) / left) - first + 1).astype(np.intp)
    which = np.repeat(np.arange(len(left)), counts)
    orbits = np.arange(len(which)) + (first + counts - counts.cumsum())[which]
    chi2 = np.bincount(which, refutation(time + left[which] * orbits), len(left))
    is_open[is_open] = chi2 < _REFUTED_CHI2
    return is_open


def longest_ephemeris(solution: Solution) -> Ephemeris:
    """The longest period that meets every transit seen. It needs none hidden between them."""
    schedule, seen = solution.schedule, _seen(solution)
    factor = max(int(np.gcd.reduce(np.diff(schedule.numbers[seen]))), 1)
    epoch = float(schedule.predicted[seen][0])
    return Ephemeris(factor * schedule.period, epoch, solution.ephemeris.duration)


def allowed_periods(events: Events, solution: Solution) -> Floats:
    """The longest period, and each whole fraction of it whose other transits all fall in gaps.

    Empty when three or more transits leave no doubt.
    """
    seen, longest = solution.schedule.times[_seen(solution)], longest_ephemeris(solution)
    if len(seen) < 2 or (len(seen) > _FEW_TRANSITS and longest.period == solution.schedule.period):
        return np.empty(0)
    most = math.floor(longest.period / (_SHORTEST_IN_DURATIONS * longest.duration))
    periods, depth = longest.period / np.arange(2, most + 1), solution.model.depth[0]
    periods = periods[
        periods_left_open(events, longest.epoch, longest.duration, depth, periods, seen)
    ]
    return np.append(longest.period, periods) if len(periods) or len(seen) == 2 else np.empty(0)


def _seen(solution: Solution) -> Booleans:
    """The transits whose data could, or do, show them."""
    depths = solution.depths
    return (depths.weight >= 0.1 * depths.weight.max()) | (depths.each_snr > SIGNIFICANT)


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
