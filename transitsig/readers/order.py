"""Order statistics of finite values, several times as fast as NumPy's own.

np.median and np.quantile select several ranks at once, which leaves NumPy's vectorised path.
"""

import numpy as np

from transitsig.core.arrays import Floats


def quantile(values: Floats, share: float) -> float:
    """The value of that rank, rounded down."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def median(values: Floats) -> float:
    rank = len(values) // 2
    ordered = np.partition(values, rank)
    return float(ordered[rank] if len(values) % 2 else (ordered[:rank].max() + ordered[rank]) / 2)
