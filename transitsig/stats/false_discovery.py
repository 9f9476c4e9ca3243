"""Control of the false discovery rate among many tests."""

import numpy as np

from transitsig.core.arrays import Floats


def q_values(p_values: Floats) -> Floats:
    """Benjamini and Hochberg's q: the lowest false discovery rate at which each test is accepted.

    NaN marks a test that was not made. It stays NaN and is not counted.
    """
    p_values = np.asarray(p_values, float)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    rates = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    result = np.full(len(p_values), np.nan)
    result[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return result
