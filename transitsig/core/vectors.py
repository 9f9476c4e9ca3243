"""Loops over short arrays, spelled out as whole vectors.

A loop that the compiler vectorises spends longer on its overlap checks and its remainder than on
the sums, when it has a few dozen terms.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from transitsig.core.quads import (
    DOUBLES,
    address_of,
    holds_doubles,
    in_every_lane,
    load_first,
    load_vector,
    sum_lanes,
    untyped_intrinsic,
)

LANES = 32
_SHORTS = ir.VectorType(ir.IntType(16), LANES)


def _sum_of_shorts(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    places = (address_of(context, builder, kind, array, index) for index in indices)
    return reduce(builder.add, (load_vector(builder, place, _SHORTS, 2) for place in places))


def _store_shorts(
    context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: Any
) -> None:
    place = address_of(context, builder, kind, array, index)
    builder.store(lanes, builder.bitcast(place, _SHORTS.as_pointer()), align=2)


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.icmp_signed(">", one, other), one, other)


def _any_above(builder: Any, lanes: Any, limits: Any) -> Any:
    mask, above = ir.IntType(LANES), builder.icmp_signed(">", lanes, limits)
    return builder.icmp_unsigned("!=", builder.bitcast(above, mask), mask(0))


@contextmanager
def _each_vector(builder: Any, count: Any) -> Iterator[Any]:
    """Offsets 0, LANES, ... below `count`, but at least one. The loop is too short to unroll."""
    before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    offset = builder.phi(count.type)
    yield offset
    following = builder.add(offset, count.type(LANES))
    offset.add_incoming(count.type(0), before)
    offset.add_incoming(following, loop)
    again = builder.cbranch(builder.icmp_signed("<", following, count), loop, after)
    hints = builder.module.add_metadata([builder.module.add_metadata(["llvm.loop.unroll.disable"])])
    if len(hints.operands) == 1:  # LLVM wants the list to begin with itself
        hints.operands = (hints, *hints.operands)
    again.set_metadata("llvm.loop", hints)
    builder.position_at_end(after)


@untyped_intrinsic
def add_vectors(_: Any, work: Any, out: Any, left: Any, right: Any, count: Any) -> Any:
    """work[out:][:count] = work[left:][:count] + work[right:][:count], and up to LANES more."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        with _each_vector(builder, values[4]) as offset:
            at, *terms = (builder.add(start, offset) for start in values[1:4])
            total = _sum_of_shorts(context, builder, work, values[0], *terms)
            _store_shorts(context, builder, work, values[0], at, total)

    return types.void(work, types.intp, types.intp, types.intp, types.intp), emit


@untyped_intrinsic
def any_sum_above(_: Any, work: Any, left: Any, right: Any, count: Any, limit: Any) -> Any:
    """Among those that `add_vectors` would make."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limits = in_every_lane(builder, values[4], LANES)
        highest = cgutils.alloca_once(builder, _SHORTS)
        builder.store(limits, highest)
        with _each_vector(builder, values[3]) as offset:
            terms = (builder.add(start, offset) for start in values[1:3])
            total = _sum_of_shorts(context, builder, work, values[0], *terms)
            builder.store(_larger(builder, total, builder.load(highest)), highest)
        return _any_above(builder, builder.load(highest), limits)

    return types.boolean(work, types.intp, types.intp, types.intp, types.int16), emit


@untyped_intrinsic
def best_of_lanes(_: Any, work: Any, out: Any, terms: Any, rival: Any, penalty: Any) -> Any:
    """At `out`: the sum of the lanes at `terms`, or if higher those at `rival` less a penalty."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        total = _sum_of_shorts(
            context, builder, work, values[0], *cgutils.unpack_tuple(builder, values[2])
        )
        other = _sum_of_shorts(context, builder, work, values[0], values[3])
        other = builder.sub(other, in_every_lane(builder, values[4], LANES))
        _store_shorts(context, builder, work, values[0], values[1], _larger(builder, total, other))

    return types.void(work, types.intp, terms, types.intp, types.int16), emit


@untyped_intrinsic
def any_lane_above(_: Any, work: Any, left: Any, right: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        limits = in_every_lane(builder, values[3], LANES)
        return _any_above(builder, _sum_of_shorts(context, builder, work, *values[:3]), limits)

    return types.boolean(work, types.intp, types.intp, types.int16), emit


@untyped_intrinsic
def dot(_: Any, left: Any, left_at: Any, right: Any, right_at: Any, count: Any) -> Any:
    """left[left_at:][:count] · right[right_at:][:count], for contiguous arrays of float64."""
    if not (holds_doubles(left) and holds_doubles(right)):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        starts = [address_of(context, builder, left, *values[:2])]
        starts.append(address_of(context, builder, right, *values[2:4]))
        count, index = values[4], values[4].type
        # Four sums, so that none waits for the others.
        sums = [cgutils.alloca_once_value(builder, DOUBLES(None)) for _ in range(4)]

        def add(own: Any, at: Any, load: Any) -> None:
            terms = (load(builder, builder.gep(start, [at])) for start in starts)
            product = builder.fmul(*terms, flags=["contract"])
            builder.store(builder.fadd(builder.load(own), product, flags=["contract"]), own)

        whole = partial(load_vector, kind=DOUBLES, align=8)
        # The odd terms come first, so that no load reaches into what was just stored behind.
        count = _larger(builder, count, index(0))
        odd, short = builder.and_(count, index(3)), builder.and_(count, index(15))
        add(sums[0], index(0), partial(load_first, count=odd))
        with cgutils.for_range_slice(builder, odd, short, index(4)) as (at, _):
            add(sums[0], at, whole)
        with builder.if_then(builder.icmp_signed(">", count, short)):
            with cgutils.for_range_slice(builder, short, count, index(16)) as (at, _):
                for place, own in enumerate(sums):
                    add(own, builder.add(at, index(4 * place)), whole)
            builder.store(reduce(builder.fadd, map(builder.load, sums)), sums[0])
        return sum_lanes(builder, builder.load(sums[0]))

    return types.float64(left, types.intp, right, types.intp, types.intp), emit


@untyped_intrinsic
def sliding_dots(
    _: Any, taps: Any, taps_at: Any, series: Any, series_at: Any, count: Any, out: Any, out_at: Any
) -> Any:
    """out[out_at + i] = dot(taps, taps_at, series, series_at + i, count), for each of LANES."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.VectorType(ir.DoubleType(), LANES)
        total = cgutils.alloca_once_value(builder, kind(None))
        first_tap = address_of(context, builder, taps, *values[:2])
        first = address_of(context, builder, series, *values[2:4])
        with cgutils.for_range(builder, values[4]) as loop:
            tap = load_vector(builder, builder.gep(first_tap, [loop.index]), kind.element, 8)
            terms = load_vector(builder, builder.gep(first, [loop.index]), kind, 8)
            product = builder.fmul(in_every_lane(builder, tap, LANES), terms, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        place = address_of(context, builder, out, *values[5:])
        builder.store(builder.load(total), builder.bitcast(place, kind.as_pointer()), align=8)

    return types.void(taps, types.intp, series, types.intp, types.intp, out, types.intp), emit
