"""Four doubles as one value in a kernel, for loops too short for the compiler to vectorise.

Quads add, subtract and multiply, with each other or with a float on the right.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

DOUBLES, _INDEX = ir.VectorType(ir.DoubleType(), 4), ir.IntType(32)
untyped_intrinsic: Any = intrinsic  # its types omit the first argument, which Numba supplies


class _Quad(types.Type):
    def __init__(self) -> None:
        super().__init__("Quad")


@register_model(_Quad)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, DOUBLES)


_QUAD = _Quad()


def in_every_lane(builder: Any, value: Any, lanes: int = 4) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, lanes)(None))


def address_of(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def load_vector(builder: Any, address: Any, kind: Any, align: int) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=align, typ=kind)


def load_first(builder: Any, address: Any, count: Any) -> Any:
    """Up to four doubles, and zeros for the rest, whose memory is not touched."""
    lanes = ir.VectorType(count.type, 4)([0, 1, 2, 3])
    wanted = builder.icmp_signed("<", lanes, in_every_lane(builder, count))
    values = [builder.bitcast(address, DOUBLES.as_pointer()), _INDEX(8), wanted, DOUBLES(None)]
    kind = ir.FunctionType(DOUBLES, [value.type for value in values])
    masked_load = cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.load.v4f64.p0")
    return builder.call(masked_load, values)


def _pick(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INDEX, len(lanes))(lanes))


def sum_lanes(builder: Any, quad: Any) -> Any:
    halves = builder.fadd(_pick(builder, quad, quad, [0, 1]), _pick(builder, quad, quad, [2, 3]))
    return builder.fadd(*(builder.extract_element(halves, _INDEX(lane)) for lane in range(2)))


def _define(operation: Any, instruction: str) -> None:
    def kind_of(left: Any, right: Any) -> Any:
        return _QUAD if left == _QUAD and right in (_QUAD, types.float64) else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], in_every_lane(builder, values[1]))

    type_callable(operation)(lambda _: kind_of)
    lower_builtin(operation, _Quad, types.Any)(emit)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def holds_doubles(array: Any) -> bool:
    return bool(array.layout == "C" and array.dtype == types.float64)


@untyped_intrinsic
def zeros(_: Any) -> Any:
    return _QUAD(), lambda *_: DOUBLES(None)


@untyped_intrinsic
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """array[at:][:min(count, 4)], and then zeros."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return load_first(builder, address_of(context, builder, array, *values[:2]), values[2])

    return (_QUAD(array, types.intp, types.intp), emit) if holds_doubles(array) else None


@untyped_intrinsic
def load_row(_: Any, array: Any, row: Any) -> Any:
    """Of a table with four columns of float32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.mul(values[1], values[1].type(4))
        address = address_of(context, builder, array, values[0], first)
        singles = load_vector(builder, address, ir.VectorType(ir.FloatType(), 4), 4)
        return builder.fpext(singles, DOUBLES)

    return (_QUAD(array, types.intp), emit) if array == types.float32[:, ::1] else None


@untyped_intrinsic
def store(_: Any, array: Any, at: Any, quad: Any) -> Any:
    """array[at:][:4] = quad."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = address_of(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(address, DOUBLES.as_pointer()), align=8)

    return (types.void(array, types.intp, _QUAD), emit) if holds_doubles(array) else None


@untyped_intrinsic
def lane(_: Any, quad: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.float64(_QUAD, types.intp), emit


@untyped_intrinsic
def total(_: Any, quad: Any) -> Any:
    return types.float64(_QUAD), lambda _, builder, __, values: sum_lanes(builder, values[0])


@untyped_intrinsic
def interpolate(_: Any, table: Any, places: Any, last: Any) -> Any:
    """The table at fractional indices, which are first held between 0 and `last`.

    That has to be less than the table's last index.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = values[1]
        for side, limit in ((">", DOUBLES(None)), ("<", in_every_lane(builder, values[2]))):
            place = builder.select(builder.fcmp_ordered(side, place, limit), place, limit)
        whole = builder.fptosi(place, ir.VectorType(_INDEX, 4))
        pairs = []  # of neighbours
        for each in range(4):
            index = builder.zext(builder.extract_element(whole, _INDEX(each)), cgutils.intp_t)
            address = address_of(context, builder, table, values[0], index)
            pairs.append(load_vector(builder, address, ir.VectorType(ir.DoubleType(), 2), 8))
        even, odd = (_pick(builder, pairs[at], pairs[at + 2], [0, 1, 2, 3]) for at in range(2))
        low, high = _pick(builder, even, odd, [0, 4, 2, 6]), _pick(builder, even, odd, [1, 5, 3, 7])
        share = builder.fsub(place, builder.sitofp(whole, DOUBLES))
        return builder.fadd(low, builder.fmul(share, builder.fsub(high, low)))

    return (_QUAD(table, _QUAD, types.float64), emit) if holds_doubles(table) else None
