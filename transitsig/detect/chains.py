"""The scan for transits that wander: short linear folds, chained by dynamic programming.

A link is a few transits at one period. Its score is the sum of their log likelihood ratios at a
fixed depth, and the next link pays for each step by which its length differs. One pass finds the
best chain in a band of periods. The best chains are then refined into a period and a swing.
"""

import math

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parallel, kernel, subroutine
from transitsig.core.vectors import LANES, any_lane_above, best_of_lanes
from transitsig.detect.event_grid import EventGrid, write_scores
from transitsig.detect.posterior import Posterior
from transitsig.detect.swings import FEWEST_TRANSITS, fit_swing

_LINK = 5  # transits; with fewer, each change of length costs more than the transits give
_PENALTY = 0.6  # in ln likelihood, for each step of change
_TARGET_SNR = 10.0  # of the whole train, at the fixed depth
_SHORTEST_PERIOD = 3.0  # closer planets are seldom near a resonance, and their swings are small
_LEAST_SHARE = 1 / 1500  # of an orbit in transit; chains of a white dwarf would fill the memory
_LEAST_DUTY = 0.3  # share of the baseline with data: a chain cannot cross years of nothing
_BAND_RATIO, _OVERLAP = 1.1, 0.012
_NEAR = 1.04
_TYPICAL_CHORD = 0.8
_REFINED = 3


def periods_that_wander(posterior: Posterior) -> tuple[float, float]:
    """The range that is searched for swings; empty if the data hold too few transits."""
    events, plan = posterior.events, posterior.plan
    baseline = events.series.time[-1] - events.series.time[0]
    shortest = max(plan.period_min, _SHORTEST_PERIOD)
    if not plan.wandering or events.watched < _LEAST_DUTY * baseline:
        return shortest, 0.0
    brief = (plan.star.central_duration(1.0) / _LEAST_SHARE) ** 1.5
    return shortest, min(plan.period_max, events.watched / FEWEST_TRANSITS, float(brief))


def swinging_templates(
    posterior: Posterior, grids: list[EventGrid], near: float | None = None
) -> tuple[Floats, Floats]:
    """Templates with a swing, and the ln B that is expected of each; at any period, or near one."""
    shortest, longest = periods_that_wander(posterior)
    if near:
        shortest, longest = max(shortest, near / _NEAR), min(longest, near * _NEAR)
    if longest <= shortest or not grids:
        return np.empty((0, 6)), np.empty(0)
    count = math.ceil(math.log(longest / shortest) / math.log(_BAND_RATIO))
    edges = np.geomspace(shortest, longest, count + 1)

    def best_in(band: int) -> tuple[float, Floats, float]:
        wanted = _TYPICAL_CHORD * posterior.plan.central_duration(edges[band])
        grid = min(grids, key=lambda grid: (abs(math.log(grid.duration / wanted)), -grid.step))
        return *best_chain(grid, edges[band], edges[band + 1]), grid.duration

    chains = sorted(in_parallel(best_in, range(count)), key=lambda chain: -chain[0])
    fitted = list(
        in_parallel(
            lambda chain: fit_swing(posterior, chain[1], _LINK, chain[2]), chains[:_REFINED]
        )
    )
    return np.array([each[0] for each in fitted]), np.array([each[1] for each in fitted])


def best_chain(grid: EventGrid, shortest: float, longest: float) -> tuple[float, Floats]:
    """The score of the best chain, and the time at which each of its links begins."""
    low = max(int(_LINK * shortest * (1 - _OVERLAP) / grid.step), _LINK)
    high = int(_LINK * longest * (1 + _OVERLAP) / grid.step) + 1
    length = int(grid.slots[-1]) + 1
    expected = _TARGET_SNR / math.sqrt(grid.events * grid.step / shortest)
    stride = (length + 2 * high + 2 * LANES) // LANES * LANES
    work = np.empty((high - low + 3, stride), dtype=np.int16)
    work[0], work[1], work[2:, :high] = 0, -(2**14), 0
    unit = expected * write_scores(grid, expected, 2 * _LINK * (length // low + 2), work[0, high:])
    nodes = np.empty(length // low + 3, dtype=np.int64)
    penalty = max(round(_PENALTY / unit), 1)
    total, count = _chain(work.ravel(), stride, length, low, high, penalty, LANES, nodes)
    # A chain of many links has had many choices, which noise makes use of.
    score = total * unit - _PENALTY * count
    return score, grid.origin + grid.step * nodes[count - 1 :: -1]


@subroutine
def _offset(link: int, transit: int) -> int:
    return (2 * link * transit + _LINK) // (2 * _LINK)


@subroutine
def _terms(row: int, link: int, end: int) -> tuple[int, int, int, int, int, int]:
    """Where the best chain up to a link's start is kept, and the scores of its transits."""
    start = end - link
    later = start + _offset(link, 1), start + _offset(link, 2), start + _offset(link, 3)
    return row + start, start, later[0], later[1], later[2], start + _offset(link, 4)


@kernel
def _chain(
    work: Integers,
    stride: int,
    length: int,
    low: int,
    high: int,
    penalty: int,
    lanes: int,
    nodes: Integers,
) -> tuple[int, int]:
    """Returns the best total and how many nodes it has; those are in `nodes`, the last one first.

    `work` has rows that begin `high` places before the data: the scores, one that never wins, and
    for each length of link the best chain that can go on with such a link from each place.
    """
    size, first_row = length + 2 * high, (2 - low) * stride
    for block in range(high, size, low):  # within a block no link depends on another
        count = min(low, size - block)
        for link in range(low, high + 1):
            row = first_row + link * stride
            a, b, c, d, e, f = _terms(row, link, block)
            for at in range(0, count, lanes):
                terms = a + at, b + at, c + at, d + at, e + at, f + at
                best_of_lanes(
                    work, row + block + at, terms, row - stride + block + at, np.int16(penalty)
                )
        for link in range(high - 1, low - 1, -1):
            row = first_row + link * stride + block
            for at in range(row, row + count, lanes):
                best_of_lanes(work, at, (at,), at + stride, np.int16(penalty))

    best, end, link = -(2**15), size - 1, low
    for trial in range(low, high + 1):
        row = first_row + trial * stride
        for at in range(size - high, size - high + trial, lanes):
            if any_lane_above(work, row + at, 0, np.int16(best)):  # the scores begin with zeros
                for place in range(at, min(at + lanes, size)):
                    if work[row + place] > best:
                        best, link, end = work[row + place], trial, place
    count = 0
    while end >= high and count < len(nodes):
        nodes[count] = end - high
        count += 1
        top, following = -(2**20), link
        for trial in range(low, high + 1):
            total = -penalty * abs(trial - following)
            for place in _terms(first_row + trial * stride, trial, end):
                total += work[place]
            if total > top:
                top, link = total, trial
        end -= link
    return best, count
