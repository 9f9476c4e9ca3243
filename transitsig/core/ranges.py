"""Many ranges of indices as one array."""

import numpy as np

from transitsig.core.arrays import Integers
from transitsig.core.compiled import allocating_kernel


@allocating_kernel
def ranges(first: Integers, stop: Integers) -> Integers:
    """arange(first, stop) for each pair, joined."""
    count = 0
    for pair in range(len(first)):
        count += max(stop[pair] - first[pair], 0)
    joined, count = np.empty(count, dtype=np.int64), 0
    for pair in range(len(first)):
        for index in range(first[pair], stop[pair]):
            joined[count] = index
            count += 1
    return joined
