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


def ln_sum(ln_values: Floats, axis: int | None = None) -> Any:
    """ln Σ exp(values), without the overhead of SciPy's."""
    top = np.maximum(ln_values.max(axis=axis, keepdims=True), -1e300)
    return np.log(np.exp(ln_values - top).sum(axis=axis) + 1e-300) + top.squeeze(axis)
