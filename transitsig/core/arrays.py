"""Names for the array types that the stages pass around, and index arithmetic on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Integers = NDArray[Any]
Booleans = NDArray[Any]
Records = NDArray[Any]


def running_total(values: Floats) -> Floats:
    """The sum of the values before each one, and then of all."""
    total = np.zeros(len(values) + 1, dtype=values.dtype)
    values.cumsum(out=total[1:])
    return total


def numbered(flags: Booleans) -> Integers:
    """For each True, the number of its stretch of them, from 1; and 0 for each False."""
    opens = flags.copy()
    opens[1:] &= ~flags[:-1]
    return opens.cumsum(dtype=np.int32) * flags


def stretches_at(flags: Booleans, places: Booleans) -> Booleans:
    """The whole of each stretch of True that holds any of these places."""
    if not (held := flags & places).any():
        return held
    number = numbered(flags)
    chosen = np.zeros(number.max() + 1, dtype=bool)
    chosen[number[held]] = True
    return chosen.take(number)


def median(values: Floats) -> float:
    """Of finite values. NumPy's own takes several times as long."""
    if not len(values):
        return np.nan
    rank = len(values) // 2
    ordered = np.partition(values, rank)
    return float(ordered[rank] if len(values) % 2 else (ordered[:rank].max() + ordered[rank]) / 2)


def ln_sum(ln_values: Floats, axis: int | None = None) -> Any:
    """ln Σ exp(values), without the overhead of SciPy's."""
    top = np.maximum(ln_values.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(ln_values - top).sum(axis=axis) + 1e-300) + top.squeeze(axis)
