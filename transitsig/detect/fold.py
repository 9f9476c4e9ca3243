"""The fast folding algorithm, on 16-bit sums.

A series is cut into rows of `period` bins. A node of the tree holds, for each total drift across
its rows, their sum along that drift. Empty rows are left out of the tree, so gaps cost nothing.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, subroutine
from transitsig.core.vectors import LANES, add_vectors, any_lane_above, any_sum_above

_MOST_LEVELS = 64
_ONE = 1 << 32
NO_HIT = -(2**15)
_SAME_PEAK = 3.5  # bins by which two lines may part from the first row to the last


@subroutine
def _add(work: Integers, out: int, left: int, right: int, shift: int, period: int) -> None:
    """out = left + right, with the second rolled by `shift`. It spills up to a vector past out."""
    seam = period - shift
    add_vectors(work, out, left, right + shift, seam)
    add_vectors(work, out + seam, left + seam, right, shift)


@subroutine
def _highest(
    work: Integers, left: int, right: int, shift: int, period: int, best: int, skip: int
) -> tuple[int, int]:
    """The largest such sum above `best`, and its phase, which is -1 if there is none."""
    phase, first, right = -1, 0, right + shift
    for stop in (period - shift, period):
        if any_sum_above(work, left + first, right + first, stop - first, np.int16(best)):
            for done in range(first, stop, LANES):
                if any_lane_above(work, left + done, right + done, np.int16(best)):
                    for at in range(done, min(done + LANES, stop)):
                        total = work[np.uintp(left + at)] + work[np.uintp(right + at)]
                        if total > best and at != skip:
                            best, phase = total, at
        first, right = stop, right - period
    return best, phase


@subroutine
def _filled_rows(stretches: Integers, period: int, filled: Integers) -> tuple[int, bool]:
    """List the rows that hold data; return how many, and whether that has changed the list."""
    count, last, changed = 0, -1, False
    for stretch in range(len(stretches)):
        first = max(int((stretches[stretch, 0] + 0.5) / period), last + 1)  # quicker than //
        last = max(last, int((stretches[stretch, 1] + 0.5) / period))
        for row in range(first, last + 1):
            changed |= filled[np.uintp(count)] != row
            filled[np.uintp(count)] = row
            count += 1
    return count, changed


@subroutine
def _split(filled: Integers, first: int, last: int) -> int:
    """The last filled row in the earlier half of the span, as an index into `filled`."""
    middle = (filled[first] + filled[last] - 1) // 2
    if filled[last] - filled[first] == last - first:
        return first + middle - filled[first]
    while last - first > 1:
        probe = (first + last) // 2
        first, last = (probe, last) if filled[probe] <= middle else (first, probe)
    return first


@subroutine
def _list_merges(filled: Integers, count: int, stack: Integers, merges: Integers) -> None:
    """The tree's nodes, each before its children. Each row has the fields that `fold` unpacks."""
    stack[0, 0], stack[0, 1], stack[0, 2], waiting = 0, count - 1, 0, 1
    for node in range(count - 1):
        waiting -= 1
        first, last, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        middle = _split(filled, first, last)
        for low, high in ((first, middle), (middle + 1, last)):
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = low, high, depth + 1
            waiting += high > low
        top, later, merge = filled[first], filled[middle + 1], merges[node]
        span, left_span = filled[last] - top, filled[middle] - top
        merge[0], merge[1], merge[2], merge[3], merge[4] = depth, top, later, span, left_span
        # Drifts are shared out in fixed point, rounding ties so that both ends stay exact.
        merge[5], merge[6] = int(left_span / span * _ONE), int((later - top) / span * _ONE)


class Workspace(NamedTuple):
    work: Integers  # the series, and two scratch areas
    room: int  # of each
    filled: Integers
    stack: Integers
    merges: Integers


def workspace(length: int, shortest: int, longest: int) -> Workspace:
    """For a series of this length, which the caller puts at the start of `work`."""
    rows = length // shortest + 2
    room = (length + 2 * longest + 2 * LANES * (rows + 4)) // LANES * LANES
    space = np.empty(3 * room + 2 * LANES, dtype=np.int16)
    work = space[-space.__array_interface__["data"][0] % (2 * LANES) // 2 :]  # on a cache line
    work[: length + longest + 2 * LANES] = 0
    stack = np.empty((_MOST_LEVELS, 3), dtype=np.int64)
    merges = np.empty((rows, 7), dtype=np.int64)
    return Workspace(work, room, np.empty(rows, dtype=np.int64), stack, merges)


@kernel
def fold(
    space: Workspace,
    stretches: Integers,
    shortest: int,
    longest: int,
    floor: int,
    evenly: bool,
    hits: Floats,
) -> None:
    """Fold the series at every period from `shortest` up to `longest` + 1 bins.

    `stretches` lists the first and last bin of each part of the series that is not all zeros.
    `hits` gets the best peaks above `floor`, as rows of: sum, period, and the place of a middle
    event. With `evenly`, each row gets the best line in its own slice of the periods instead.
    """
    work, listed = space.work, 0
    hits[:, 0] = NO_HIT
    weakest, least = 0, floor
    for period in range(shortest, longest + 1):
        stride = (period + 2 * LANES - 1) // LANES * LANES
        count, changed = _filled_rows(stretches, period, space.filled)
        if changed or count != listed:  # neighbouring periods often share a tree
            _list_merges(space.filled, count, space.stack, space.merges)
            listed = count
        # Depth first, so that a node's rows are still in the cache when it is merged.
        for node in range(count - 2, -1, -1):
            merge = space.merges[np.uintp(node)]
            depth, top, later, span, left_span = merge[0], merge[1], merge[2], merge[3], merge[4]
            left_rate, shift_rate, right_span = merge[5], merge[6], top + span - later
            below = space.room * (2 - (depth & 1))
            left_rows = below + top * stride if left_span else top * period
            right_rows = below + later * stride if right_span else later * period
            out, wrapped = space.room * (1 + (depth & 1)) + top * stride, 0
            touching, opening = later == top + left_span + 1, work[np.uintp(later * period)]
            for drift in range(span + 1 if depth else span):
                moved = (drift * shift_rate + _ONE * 499 // 1000) >> 32
                left_drift = (drift * left_rate + _ONE * 501 // 1000) >> 32
                left = left_rows + left_drift * stride
                right = right_rows + min(drift - moved, right_span) * stride
                wrapped += period if moved - wrapped >= period else 0
                shift = moved - wrapped
                # One line steps from the last bin of a row to the first of the next, which is
                # the same event again.
                twice = (period - shift) * (shift > 0) if touching and moved > left_drift else -1
                if depth:
                    _add(work, out + drift * stride, left, right, shift, period)
                    if twice >= 0:
                        work[np.uintp(out + drift * stride + twice)] -= opening
                    continue
                if evenly:
                    along = np.log((period + drift / span) / shortest) / np.log(
                        (longest + 1) / shortest
                    )
                    weakest = min(int(along * len(hits)), len(hits) - 1)
                    least = max(int(hits[weakest, 0]), floor)
                best, phase = _highest(work, left, right, shift, period, least, twice)
                if twice >= 0:
                    total = work[np.uintp(left + twice)] + work[np.uintp(right)] - opening
                    if total > best:
                        best, phase = total, twice
                if phase >= 0:
                    rivals = hits[weakest : weakest + 1] if evenly else hits
                    exact, place = _line(period, top, span, drift, phase)
                    weakest = keep_hit(rivals, weakest * (not evenly), best, exact, place, span)
                    least = max(int(hits[weakest, 0]), floor)


@subroutine
def _line(period: int, top: int, span: int, drift: int, phase: int) -> tuple[float, float]:
    """Its period, and the place of a middle event."""
    slope, middle = drift / span, span // 2
    # A line that wraps around its row skips a row, so its period is a little longer.
    exact = period + slope * period / (period - slope)
    return exact, (top + middle) * period + (phase + slope * middle) % period


@subroutine
def keep_hit(hits: Floats, weakest: int, total: int, exact: float, place: float, span: int) -> int:
    """Put a line among the hits, unless a better one is its neighbour. Returns the weakest."""
    slot = weakest
    for hit in range(len(hits)):
        if abs(hits[hit, 1] - exact) * span < _SAME_PEAK and hits[hit, 0] > NO_HIT:
            apart = (hits[hit, 2] - place) / exact
            if abs(apart - np.rint(apart)) * exact < _SAME_PEAK / 2:
                slot = hit
    if total > hits[slot, 0]:
        hits[slot, 0], hits[slot, 1], hits[slot, 2] = total, exact, place
    for hit in range(len(hits)):
        if hits[hit, 0] < hits[weakest, 0]:
            weakest = hit
    return weakest
