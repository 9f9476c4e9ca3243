"""Loops over short arrays, spelled out as whole vectors.

A loop that the compiler vectorises spends longer on its overlap checks and its remainder than on
the sums, when it has a few dozen terms.
"""

from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
_SHORTS, _DOUBLES = ir.VectorType(ir.IntType(16), LANES), ir.VectorType(ir.DoubleType(), 4)
_INDEX = ir.IntType(32)
_intrinsic: Any = intrinsic  # Numba supplies the first argument, which its types do not say


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _load(builder: Any, address: Any, kind: Any, align: int) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=align, typ=kind)


def _sum_of_shorts(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    places = (_address(context, builder, kind, array, index) for index in indices)
    return reduce(builder.add, (_load(builder, place, _SHORTS, 2) for place in places))


def _store_shorts(
    context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: Any
) -> None:
    place = _address(context, builder, kind, array, index)
    builder.store(lanes, builder.bitcast(place, _SHORTS.as_pointer()), align=2)


def _in_every_lane(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


@_intrinsic
def add_lanes(_: Any, work: Any, out: Any, left: Any, right: Any) -> Any:
    """work[out:][:LANES] = work[left:][:LANES] + work[right:][:LANES]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total = _sum_of_shorts(context, builder, work, values[0], *values[2:])
        _store_shorts(context, builder, work, values[0], values[1], total)

    return types.void(work, types.intp, types.intp, types.intp), emit


@_intrinsic
def best_of_lanes(_: Any, work: Any, out: Any, terms: Any, rival: Any, penalty: Any) -> Any:
    """At `out`: the sum of the lanes at `terms`, or if higher those at `rival` less a penalty."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total = _sum_of_shorts(
            context, builder, work, values[0], *cgutils.unpack_tuple(builder, values[2])
        )
        other = _sum_of_shorts(context, builder, work, values[0], values[3])
        other = builder.sub(other, _in_every_lane(builder, values[4]))
        best = builder.select(builder.icmp_signed(">", total, other), total, other)
        _store_shorts(context, builder, work, values[0], values[1], best)

    return types.void(work, types.intp, terms, types.intp, types.int16), emit


@_intrinsic
def any_lane_above(_: Any, work: Any, left: Any, right: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limits = _in_every_lane(builder, values[3])
        above = builder.icmp_signed(
            ">", _sum_of_shorts(context, builder, work, *values[:3]), limits
        )
        mask = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(above, mask), mask(0))

    return types.boolean(work, types.intp, types.intp, types.int16), emit


def _add_products(
    builder: Any, starts: Any, first: Any, stop: Any, kind: Any, size: int, chains: int, total: Any
) -> None:
    """Each chain is a vector of `size` sums, and does not wait for the others."""
    sums = [cgutils.alloca_once_value(builder, kind(None)) for _ in range(chains)]
    with cgutils.for_range_slice(builder, first, stop, stop.type(size * chains)) as (index, _):
        for chain, own in enumerate(sums):
            at = builder.add(index, stop.type(size * chain))
            terms = (_load(builder, builder.gep(start, [at]), kind, 8) for start in starts)
            product = builder.fmul(*terms, flags=["contract"])
            builder.store(builder.fadd(builder.load(own), product, flags=["contract"]), own)
    joined = reduce(builder.fadd, map(builder.load, sums))
    lanes = [builder.extract_element(joined, _INDEX(lane)) for lane in range(size * (size > 1))]
    add = partial(builder.fadd, flags=["reassoc"])
    builder.store(reduce(add, lanes or [joined], builder.load(total)), total)


@_intrinsic
def dot(_: Any, left: Any, left_at: Any, right: Any, right_at: Any, count: Any) -> Any:
    """left[left_at:][:count] · right[right_at:][:count], for contiguous arrays of float64."""
    if not all(array.layout == "C" and array.dtype == types.float64 for array in (left, right)):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        starts = [_address(context, builder, left, *values[:2])]
        starts.append(_address(context, builder, right, *values[2:4]))
        done = values[4].type(0)
        count = builder.select(builder.icmp_signed(">", values[4], done), values[4], done)
        total = cgutils.alloca_once_value(builder, ir.DoubleType()(0))
        for kind, size, chains in ((_DOUBLES, 4, 4), (_DOUBLES, 4, 1), (ir.DoubleType(), 1, 1)):
            stop = builder.and_(count, count.type(-size * chains))
            with builder.if_then(builder.icmp_signed(">", stop, done)):
                _add_products(builder, starts, done, stop, kind, size, chains, total)
            done = stop
        return builder.load(total)

    return types.float64(left, types.intp, right, types.intp, types.intp), emit


@_intrinsic
def sliding_dots(
    _: Any, taps: Any, taps_at: Any, series: Any, series_at: Any, count: Any, out: Any, out_at: Any
) -> Any:
    """out[out_at + i] = dot(taps, taps_at, series, series_at + i, count), for each of LANES."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.VectorType(ir.DoubleType(), LANES)
        total = cgutils.alloca_once_value(builder, kind(None))
        first_tap = _address(context, builder, taps, *values[:2])
        first = _address(context, builder, series, *values[2:4])
        with cgutils.for_range(builder, values[4]) as loop:
            tap = _load(builder, builder.gep(first_tap, [loop.index]), kind.element, 8)
            terms = _load(builder, builder.gep(first, [loop.index]), kind, 8)
            product = builder.fmul(_in_every_lane(builder, tap), terms, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        place = _address(context, builder, out, *values[5:])
        builder.store(builder.load(total), builder.bitcast(place, kind.as_pointer()), align=8)

    return types.void(taps, types.intp, series, types.intp, types.intp, out, types.intp), emit
