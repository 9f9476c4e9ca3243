"""The fast folding algorithm, on 16-bit sums.

A series is cut into rows of `period` bins. A node of the tree holds, for each total drift across
its rows, their sum along that drift. Empty rows are left out of the tree, so gaps cost nothing.
Each row repeats its first bins after its last, so that a whole vector can be read at any phase.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from transitsig.core.arrays import Integers
from transitsig.core.compiled import kernel, subroutine

LANES = 32
_VECTOR = ir.VectorType(ir.IntType(16), LANES)
_MOST_LEVELS = 64
_ONE = 1 << 32
_intrinsic: Any = intrinsic  # Numba supplies the first argument, which its types do not say


def _vector_at(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _vector_sum(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    places = (_vector_at(context, builder, kind, array, index) for index in indices)
    return builder.add(*(builder.load(place, align=2, typ=_VECTOR) for place in places))


# Rows are short, so these two are spelled out as whole vectors: a loop that the compiler
# vectorises spends longer on its overlap checks and its remainder than on the sums.
@_intrinsic
def _add_lanes(_: Any, work: Any, out: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total = _vector_sum(context, builder, work, values[0], *values[2:])
        builder.store(total, _vector_at(context, builder, work, *values[:2]), align=2)

    return types.void(work, types.intp, types.intp, types.intp), emit


@_intrinsic
def _any_lane_above(_: Any, work: Any, left: Any, right: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[3], ir.IntType(32)(0))
        limits = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        above = builder.icmp_signed(">", _vector_sum(context, builder, work, *values[:3]), limits)
        return builder.icmp_unsigned(
            "!=", builder.bitcast(above, mask := ir.IntType(LANES)), mask(0)
        )

    return types.boolean(work, types.intp, types.intp, types.int16), emit


@subroutine
def _add(
    work: Integers, out: int, left: int, right: int, shift: int, period: int, lanes: int
) -> None:
    """out = left + right, with the second rolled by `shift`."""
    done, right = 0, right + shift
    while done < period - shift:
        _add_lanes(work, out + done, left + done, right + done)
        done += lanes
    right -= period
    while done < period + LANES:
        _add_lanes(work, out + done, left + done, right + done)
        done += lanes


@subroutine
def _highest(
    work: Integers, left: int, right: int, shift: int, period: int, lanes: int, best: int
) -> tuple[int, int]:
    """The largest such sum above `best`, and its phase, which is -1 if there is none."""
    phase, done, right = -1, 0, right + shift
    for end in (period - shift, period):
        while done < end:
            if _any_lane_above(work, left + done, right + done, np.int16(best)):
                for at in range(done, min(done + lanes, period)):
                    total = work[np.uintp(left + at)] + work[np.uintp(right + at)]
                    if total > best:
                        best, phase = total, at
            done += lanes
        right -= period
    return best, phase


@subroutine
def _filled_rows(stretches: Integers, period: int, filled: Integers) -> int:
    """List the rows that hold data; return how many."""
    count, last = 0, -1
    for stretch in range(len(stretches)):
        first = max(stretches[stretch, 0] // period, last + 1)
        last = max(last, stretches[stretch, 1] // period)
        for row in range(first, last + 1):
            filled[count] = row
            count += 1
    return count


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


@kernel
def fold(
    work: Integers,
    buffers: Integers,
    stretches: Integers,
    shortest: int,
    longest: int,
    lanes: int,
    filled: Integers,
    stack: Integers,
    hits: Integers,
) -> None:
    """Fold work[:buffers[0]] at every period from `shortest` up to `longest` + 1 bins.

    `buffers` says where two scratch areas of `work` begin. `hits` keeps the best phases, at most
    one for each trial period, as rows of: sum, period, first row, rows spanned, drift, phase.
    `lanes` is LANES: as a constant it makes the compiler unroll the short loops, at a loss.
    """
    weakest = 0
    for period in range(shortest, longest + 1):
        stride = (period + 2 * LANES - 1) // LANES * LANES
        count = _filled_rows(stretches, period, filled)
        # Depth first, so that a node's rows are still in the cache when it is merged.
        stack[0, 0], stack[0, 1], stack[0, 2] = 0, count - 1, 0
        depth = 0 if count > 1 else -1
        while depth >= 0:
            first, last, visits = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            middle = _split(filled, first, last)
            if visits == 0 and middle > first:
                stack[depth, 2] = 1
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = first, middle, 0
                continue
            if visits < 2 and last > middle + 1:
                stack[depth, 2] = 2
                depth += 1
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = middle + 1, last, 0
                continue

            top, later = filled[first], filled[middle + 1]
            span, left_span, right_span = (
                filled[last] - top,
                filled[middle] - top,
                filled[last] - later,
            )
            below = buffers[(depth + 1) % 2]
            left_rows = below + top * stride if left_span else top * period
            right_rows = below + later * stride if right_span else later * period
            # Drifts are shared out in fixed point, rounding ties so that both ends stay exact.
            left_rate, shift_rate = int(left_span / span * _ONE), int((later - top) / span * _ONE)
            out, wrapped = buffers[depth % 2] + top * stride, 0
            for drift in range(span + 1 if depth else span):
                moved = (drift * shift_rate + _ONE * 499 // 1000) >> 32
                left = left_rows + ((drift * left_rate + _ONE * 501 // 1000) >> 32) * stride
                right = right_rows + min(drift - moved, right_span) * stride
                wrapped += period if moved - wrapped >= period else 0
                if depth:
                    _add(work, out + drift * stride, left, right, moved - wrapped, period, lanes)
                    continue
                best, phase = _highest(
                    work, left, right, moved - wrapped, period, lanes, hits[weakest, 0]
                )
                if phase >= 0:
                    hits[weakest, 0], hits[weakest, 1], hits[weakest, 2] = best, period, top
                    hits[weakest, 3], hits[weakest, 4], hits[weakest, 5] = span, drift, phase
                    for hit in range(len(hits)):
                        if hits[hit, 0] < hits[weakest, 0]:
                            weakest = hit
            depth -= 1


def best_folds(
    series: Integers, stretches: Integers, shortest: int, longest: int, keep: int
) -> tuple[Any, Any, Any]:
    """The highest sums of an int16 series, with their periods and a middle event's place, in bins.

    `stretches` lists the first and last bin of each part of the series that is not all zeros.
    """
    rows = len(series) // shortest + 2
    room = (len(series) + 2 * longest + 2 * LANES * (rows + 4)) // LANES * LANES
    space = np.empty(3 * room + LANES, dtype=np.int16)
    work = space[-space.ctypes.data % (2 * LANES) // 2 :]  # rows then start on cache lines
    work[: len(series)], work[len(series) : room] = series, 0
    hits = np.zeros((keep, 6), dtype=np.int64)
    hits[:, 0] = np.iinfo(np.int16).min
    filled, stack = np.empty(rows, dtype=np.int64), np.empty((_MOST_LEVELS, 3), dtype=np.int64)
    fold(work, np.array([room, 2 * room]), stretches, shortest, longest, LANES, filled, stack, hits)

    total, period, top, span, drift, phase = hits[hits[:, 1] > 0].T
    slope, middle = drift / span, span // 2
    place = (top + middle) * period + (phase + slope * middle) % period
    # A drift that wraps around its row skips no event, so the period is a little longer.
    return total, period + slope * period / (period - slope), place
