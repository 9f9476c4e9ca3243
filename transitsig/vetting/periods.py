"""The periods that the data leave open: with few transits, or with seasons far apart."""

import numpy as np

from transitsig.core.arrays import Booleans, Floats, ln_sum
from transitsig.detect.posterior import Posterior, periodic
from transitsig.detect.prior import UNEXPECTED
from transitsig.events.matched_filter import Events
from transitsig.fit.solution import Solution

_REFUTED_CHI2 = 9.0
_NEAREST_ORBITS = np.array([-2, -1, 1, 2])
_SHORTEST_IN_DURATIONS = 4
_FEW_TRANSITS = 16  # with more, gaps do not hide all those of a shorter period
_MISCOUNTS = 6  # orbits across a gap between seasons, either way
_MOST_PERIODS = 400
_LEAST_PROBABILITY = 1e-3


def seen_transits(solution: Solution) -> Booleans:
    """The transits whose data could, or do, show them."""
    depths = solution.depths
    return (depths.weight >= 0.1 * depths.weight.max()) | (depths.each_snr > 3)


def longest_multiple(solution: Solution) -> int:
    """Of the period, that still meets every transit seen. It needs none hidden between them."""
    return max(int(np.gcd.reduce(np.diff(solution.schedule.numbers[seen_transits(solution)]))), 1)


def allowed_periods(posterior: Posterior, solution: Solution) -> tuple[Floats, Floats]:
    """Longest first, with their probabilities. Empty when three or more transits leave no doubt.

    Each puts a whole number of orbits between two transits on either side of the longest gap.
    """
    schedule, seen, duration = solution.schedule, seen_transits(solution), solution.duration
    numbers, events = schedule.numbers[seen], posterior.events
    if len(numbers) < 2 or schedule.wanders:
        return np.empty(0), np.empty(0)
    gap = int(np.diff(numbers).argmax()) + 1
    first, last = (part[len(part) // 2] for part in (numbers[:gap], numbers[gap:]))
    orbits, span = last - first, (last - first) * schedule.period
    if len(numbers) <= _FEW_TRANSITS:
        shortest = max(
            _SHORTEST_IN_DURATIONS * duration, schedule.period / 40, events.watched / 200
        )
        counts = np.arange(1, max(min(int(span / shortest), orbits + _MOST_PERIODS), orbits) + 1)
    elif numbers[gap] - numbers[gap - 1] > len(numbers) / 2:
        counts = np.arange(max(orbits - _MISCOUNTS, 1), orbits + _MISCOUNTS + 1)
    else:
        return np.empty(0), np.empty(0)

    periods = span / counts
    trains = posterior.measure(
        periodic(periods, schedule.epoch + first * schedule.period, duration)
    )
    # Strong transits that two periods share fit them alike, up to the template's own faults.
    energy = np.maximum(trains.snr, 0) ** 2 / 2
    energy /= max(1.0, energy.max() / 450)
    # Whatever the limits of the search: even in ln(period) and in epoch, with the star's durations.
    ratio = np.log(duration / posterior.plan.star.central_duration(periods))
    ln_prior = np.log((posterior.plan.ratio.pdf(ratio) + UNEXPECTED) / periods**2 / counts)
    ln_posterior = energy + ln_prior
    chance = np.exp(ln_posterior - ln_sum(ln_posterior))
    kept = (chance > _LEAST_PROBABILITY) | (counts == orbits)
    if kept.sum() == 1 and len(numbers) > 2:
        return np.empty(0), np.empty(0)
    return periods[kept], chance[kept] / chance[kept].sum()


def likeliest_fraction(
    posterior: Posterior, solution: Solution, periods: Floats, chances: Floats
) -> int:
    """What to divide the period by. Daylight can hide all other transits of a shorter one.

    Two transits keep the longest period, which is the only one that they vouch for.
    """
    if not 2 < seen_transits(solution).sum() <= _FEW_TRANSITS:
        return 1
    if not len(periods) or periods[chances.argmax()] < posterior.prior.lowest_period:
        return 1
    parts = solution.schedule.period / periods[chances.argmax()]
    return round(parts) if abs(parts - round(parts)) < 1e-6 else 1


def shortest_open_period(
    events: Events, time: float, duration: float, depth: float, start: float
) -> float:
    """The first period from `start` upward at which a lone transit's repeats go unseen."""
    observed = events.bins.time
    beyond = max(time - observed[0], observed[-1] - time) + duration
    period = max(start, _SHORTEST_IN_DURATIONS * duration)
    while period < beyond:
        periods = period + duration / 4 * np.arange(256)
        is_open = _left_open(events, time, duration, depth, periods)
        if is_open.any():
            return float(periods[is_open][0])
        period = periods[-1]
    return float(max(start, beyond))


def _left_open(
    events: Events, time: float, duration: float, depth: float, periods: Floats
) -> Booleans:
    """False for each period that would put further transits where the data show none."""

    def refutation(times: Floats) -> Floats:
        signal, weight, _, _ = events.measure(times, duration)
        return (abs(times - time) > duration) * (depth**2 * weight - 2 * depth * signal)

    # Most periods fall to their nearest orbits, which spares following them through all the data.
    is_open = refutation(time + periods[:, None] * _NEAREST_ORBITS).sum(axis=1) < 3 * _REFUTED_CHI2
    observed, left = events.bins.time, periods[is_open]
    first = np.ceil((observed[0] - duration / 2 - time) / left)
    counts = (np.floor((observed[-1] + duration / 2 - time) / left) - first + 1).astype(np.intp)
    which = np.repeat(np.arange(len(left)), counts)
    orbits = np.arange(len(which)) + (first + counts - counts.cumsum())[which]
    chi2 = np.bincount(which, refutation(time + left[which] * orbits), len(left))
    is_open[is_open] = chi2 < _REFUTED_CHI2
    return is_open
