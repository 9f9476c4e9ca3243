"""The best lines through a series without folding all of it.

A train's score is a sum over parts of the data, so if it is high, some part's is too. With a few
transits the parts are those transits; with a few seasons far apart, the seasons. Only the lines
through such an anchor are then summed, at a cost that the empty years hardly add to.
"""

from itertools import pairwise

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, subroutine
from transitsig.detect.event_grid import EventGrid
from transitsig.detect.fold import NO_HIT, Workspace, fold, keep_hit

FEW_TRANSITS = 4.5
# Noise passes this once in 4,000 lines. One of up to five seasons of a significant train does too.
SEASON_LN_LIKELIHOOD = 6.1
_SINGLES = 1e-3  # share of the events, which is those above an SNR of 3.1
_FEWEST_SINGLES = 16
_MOST_SEASONS = 5
_BREAK, _MOSTLY_EMPTY = 0.1, 0.6  # shares of the baseline: one gap between seasons, and all
_LINES_AT_ONCE = 4096
_FRACTION = 20  # bits of a place in fixed point


def seasons_of(grid: EventGrid) -> Integers:
    """The first stretch of each season, and then their number. Empty if there is little to save."""
    first, last = grid.stretches.T
    gaps = (first[1:] - last[:-1]) / (last[-1] - first[0])
    breaks = np.argsort(-gaps)[: _MOST_SEASONS - 1]
    breaks = np.sort(breaks[gaps[breaks] > _BREAK])
    if gaps[breaks].sum() < _MOSTLY_EMPTY:
        return breaks[:0]
    return np.concatenate([[0], breaks + 1, [len(first)]])


def _strongest_events(grid: EventGrid, seasons: Integers, period: int) -> Integers:
    """Their slots; but none in a season so long that it holds two transits, and can be folded."""
    slots, strength = grid.slots, grid.snr * np.minimum(grid.root, 1)
    count = min(max(int(_SINGLES * grid.events), _FEWEST_SINGLES), len(slots))
    slots = slots[np.argpartition(-strength, count - 1)[:count]]
    for first, stop in pairwise(seasons):
        start, end = grid.stretches[first, 0], grid.stretches[stop - 1, 1]
        if end - start > period:
            slots = slots[(slots < start) | (slots > end)]
    return slots


def anchors_of(
    grid: EventGrid, space: Workspace, seasons: Integers, shortest: int, stop: int, floor: int
) -> Floats:
    """Rows of a place, and the least and most period through it. A season must pass `floor`."""
    singles = _strongest_events(grid, seasons, stop)
    anchors = [np.column_stack(np.broadcast_arrays(singles, float(shortest), float(stop)))]
    for first, end in pairwise(seasons):
        own = grid.stretches[first:end]
        if (length := own[-1, 1] - own[0, 0]) > shortest:
            lines = np.empty((int(length * np.log(stop / shortest)) + 1, 3))
            fold(space, own, shortest, stop - 1, floor, True, lines)
            _, period, place = lines[lines[:, 0] > NO_HIT].T
            doubt = 0.6 / np.maximum(length / period - 1, 1)
            anchors.append(np.column_stack([place, period - doubt, period + doubt]))
    return np.concatenate(anchors)


def follow_anchors(
    series: Integers, stretches: Integers, anchors: Floats, floor: int, hits: Floats
) -> None:
    """As `fold`, for the lines through these anchors."""
    hits[:, 0] = NO_HIT
    _follow(series, stretches, anchors, floor, np.empty(_LINES_AT_ONCE, dtype=np.int32), hits)


@subroutine
def _add_transit(
    series: Integers, first: int, last: int, place: float, step: float, totals: Integers
) -> None:
    """totals[i] += series[place + i · step], wherever that is between first and last."""
    low, high = 0, len(totals)
    if step:
        one, other = (first - place) / step, (last - place) / step
        low, high = max(int(np.ceil(min(one, other))), 0), min(int(max(one, other) + 1), high)
    at, stride = int((place + low * step + 0.5) * 2**_FRACTION), int(step * 2**_FRACTION)
    for line in range(low, high):
        totals[np.uintp(line)] += series[np.uintp(at >> _FRACTION)]
        at += stride


@kernel
def _follow(
    series: Integers,
    stretches: Integers,
    anchors: Floats,
    floor: int,
    space: Integers,
    hits: Floats,
) -> None:
    """Sum the lines through each, at periods that part by a bin at the far end of the data."""
    start, end, weakest = stretches[0, 0], stretches[-1, 1], 0
    for anchor in anchors:
        place, shortest, longest = anchor[0], anchor[1], anchor[2]
        while shortest < longest:
            step = shortest / max(place - start, end - place, shortest)
            totals = space[: min(int((longest - shortest) / step) + 1, len(space))]
            totals[:], after = 0, shortest + step * len(totals)
            for stretch in range(len(stretches)):
                first, last = stretches[stretch, 0], stretches[stretch, 1]
                early, late = first - place, last - place
                earliest = int(np.ceil(min(early / shortest, early / after)))
                for orbit in range(earliest, int(np.floor(max(late / shortest, late / after))) + 1):
                    _add_transit(
                        series, first, last, place + orbit * shortest, orbit * step, totals
                    )
            best = floor
            for line in range(len(totals)):
                best = max(best, totals[np.uintp(line)])
            for line in range(len(totals) if best > max(hits[weakest, 0], floor) else 0):
                if totals[line] > max(hits[weakest, 0], floor):
                    period = shortest + line * step
                    middle = place + period * np.rint(((start + end) / 2 - place) / period)
                    span = int((end - start) / period) + 1
                    weakest = keep_hit(hits, weakest, np.int64(totals[line]), period, middle, span)
            shortest = after
