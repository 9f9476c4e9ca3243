"""The scan for transits that wander: short linear folds, chained by dynamic programming.

A link is a few transits at one period. Its score is the sum of their log likelihood ratios at a
fixed depth, and the next link pays for each step by which its length differs. One pass finds the
best chain in a band of periods. The best chains are then refined into a period and a swing.
"""

import math

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parallel, kernel, subroutine
from transitsig.detect.event_grid import EventGrid
from transitsig.detect.posterior import Posterior
from transitsig.detect.swings import FEWEST_TRANSITS, fit_swing

_LINK = 5  # transits; with fewer, each change of length costs more than the transits give
_PENALTY = 0.6  # in ln likelihood, for each step of change
_TARGET_SNR = 10.0  # of the whole train, at the fixed depth
_SHORTEST_PERIOD = 3.0  # closer planets are seldom near a resonance, and their swings are small
_LEAST_DUTY = 0.3  # share of the baseline with data: a chain cannot cross years of nothing
_BAND_RATIO, _OVERLAP = 1.1, 0.012
_TYPICAL_CHORD = 0.8
_REFINED = 3


def periods_that_wander(posterior: Posterior) -> tuple[float, float]:
    """The range that is searched for swings; empty if the data hold too few transits."""
    events, plan = posterior.events, posterior.plan
    baseline = events.series.time[-1] - events.series.time[0]
    shortest = max(plan.period_min, _SHORTEST_PERIOD)
    if not plan.wandering or events.watched < _LEAST_DUTY * baseline:
        return shortest, 0.0
    return shortest, min(plan.period_max, events.watched / FEWEST_TRANSITS)


def swinging_templates(posterior: Posterior, grids: list[EventGrid]) -> tuple[Floats, Floats]:
    """Templates with a swing, and the ln B that is expected of each."""
    shortest, longest = periods_that_wander(posterior)
    if longest <= shortest or not grids:
        return np.empty((0, 6)), np.empty(0)
    count = math.ceil(math.log(longest / shortest) / math.log(_BAND_RATIO))
    edges = np.geomspace(shortest, longest, count + 1)

    def best_in(band: int) -> tuple[float, Floats, float]:
        wanted = _TYPICAL_CHORD * posterior.plan.central_duration(edges[band])
        grid = min(grids, key=lambda grid: (abs(math.log(grid.duration / wanted)), -grid.step))
        return *best_chain(grid, edges[band], edges[band + 1]), grid.duration

    chains = sorted(in_parallel(best_in, range(count)), key=lambda chain: -chain[0])
    fitted = [
        fit_swing(posterior, nodes, _LINK, duration) for _, nodes, duration in chains[:_REFINED]
    ]
    return np.array([each[0] for each in fitted]), np.array([each[1] for each in fitted])


def best_chain(grid: EventGrid, shortest: float, longest: float) -> tuple[float, Floats]:
    """The score of the best chain, and the time at which each of its links begins."""
    low = max(int(_LINK * shortest * (1 - _OVERLAP) / grid.step), _LINK)
    high = int(_LINK * longest * (1 + _OVERLAP) / grid.step) + 1
    length = int(grid.slots[-1]) + 1
    expected = _TARGET_SNR / math.sqrt(grid.events * grid.step / shortest)
    scores = np.zeros(length + 2 * high, dtype=np.int16)
    unit = expected * grid.scores(expected, 2 * _LINK * (length // low + 2), scores[high:])
    totals = np.empty((high - low + 1, length + high), dtype=np.int16)
    nodes = np.empty(length // low + 3, dtype=np.int64)
    penalty = np.int16(max(round(_PENALTY / unit), 1))
    total, count = _chain(scores, low, high, penalty, totals, nodes)
    # A chain of many links has had many choices, which noise makes use of.
    score = total * unit - _PENALTY * count
    return score, grid.origin + grid.step * nodes[count - 1 :: -1]


@subroutine
def _offset(link: int, transit: int) -> int:
    return (2 * link * transit + _LINK) // (2 * _LINK)


@subroutine
def _ending_at(scores: Integers, totals: Integers, low: int, high: int, link: int, end: int) -> int:
    """The best chain whose last link has this length and end."""
    total = totals[link - low, end - link] if end >= link else 0
    for transit in range(_LINK):
        total += scores[high + end - link + _offset(link, transit)]
    return total


@kernel
def _chain(
    scores: Integers, low: int, high: int, penalty: int, totals: Integers, nodes: Integers
) -> tuple[int, int]:
    """totals[link, t] becomes the best chain that can go on from t with a link of that length.

    The scores have `high` zeros before and after. Returns the best total and how many nodes it
    has; those are in `nodes`, the last one first.
    """
    size = totals.shape[1]
    length = size - high
    for block in range(0, size, low):  # within a block no link depends on another
        stop = min(block + low, size)
        for link in range(low, high + 1):
            out, before = totals[link - low], totals[max(link - low - 1, 0)]
            begun = min(max(link, block), stop)
            at = high - link
            a, b, c = scores[at:], scores[at + _offset(link, 1) :], scores[at + _offset(link, 2) :]
            d, e = scores[at + _offset(link, 3) :], scores[at + _offset(link, 4) :]
            for end in range(block, begun):
                i = np.uintp(end)
                out[i] = a[i] + b[i] + c[i] + d[i] + e[i]
            earlier, now = out[begun - link :] if begun >= link else out, out[begun:]
            for step in range(stop - begun):
                i, j = np.uintp(begun + step), np.uintp(step)
                now[j] = np.int16(earlier[j] + a[i] + b[i] + c[i] + d[i] + e[i])
            if link > low:
                for end in range(block, stop):
                    i = np.uintp(end)
                    out[i] = max(out[i], np.int16(before[i] - penalty))
        for link in range(high - 1, low - 1, -1):
            out, after = totals[link - low], totals[link - low + 1]
            for end in range(block, stop):
                i = np.uintp(end)
                out[i] = max(out[i], np.int16(after[i] - penalty))

    best, end, link = -(2**15), length, low
    for row in range(high - low + 1):
        last, top = totals[row, length:], np.int16(-(2**15))
        for place in range(high):
            top = max(top, last[np.uintp(place)])
        if top > best:
            best, link, end = top, low + row, length
            while totals[row, end] != top:
                end += 1
    count = 0
    while end >= 0 and count < len(nodes):
        nodes[count] = end
        count += 1
        top, following = -(2**20), link
        for trial in range(low, high + 1):
            total = _ending_at(scores, totals, low, high, trial, end)
            if total - penalty * abs(trial - following) > top:
                top, link = total - penalty * abs(trial - following), trial
        end -= link
    return best, count
