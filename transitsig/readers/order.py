"""Order statistics of finite values, several times as fast as NumPy's own.

np.median and np.quantile select several ranks at once, which leaves NumPy's vectorised path.
"""

from typing import Any

import numpy as np

from transitsig.core.arrays import Floats, median

SIGMAS_PER_MAD = 1.4826


def quantile(values: Floats, share: float) -> float:
    """The value of that rank, rounded down."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def sample(values: Any, count: int = 100) -> Any:
    """From `count` to twice as many of the values, evenly spread, or all if there are fewer."""
    return values[:: max(1, len(values) // count)]


def point_scatter(values: Floats) -> float:
    """The noise of one point, from how far points lie off the line through their neighbours."""
    middle = sample(np.arange(1, len(values) - 1), 500)
    bends = values[middle - 1] - 2 * values[middle] + values[middle + 1]
    return SIGMAS_PER_MAD * median(np.abs(bends)) / 6**0.5
