"""Eclipses so deep that a first spectrum would take their shape for the star's.

Noise of any spectrum rises above its running median as far as it falls below. Eclipses do not.
"""

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.compiled import in_parts
from transitsig.core.ranges import ranges
from transitsig.noise.bins import Bins

_WINDOWS = (0.6, 2.5)  # days
_BLOCKS = 5  # in a window
_DEEP = 5.0  # times the height that a sixth of the bins rise above the median
_FEWEST = 3  # consecutive bins; fewer are for Gaussianization to judge


def find_deep_dips(bins: Bins, usable: Booleans) -> Booleans:
    """The bins of each, from where it leaves the running median to where it returns."""
    own, deep = usable.nonzero()[0], np.zeros(len(bins), dtype=bool)
    flux, error = bins.flux[own], np.sqrt(1 + bins.excess[own])
    for window in _WINDOWS:
        size = max(round(window / bins.widest / _BLOCKS), 3)
        if len(own) < 2 * _BLOCKS * size:
            break
        residual = flux - _running_median(flux, size)
        high = len(own) * 5 // 6
        height = np.partition(residual, high)[high]
        low = residual < -_DEEP * height * error
        risen = int(np.count_nonzero(residual > _DEEP * height))
        if np.count_nonzero(low) <= max(2 * risen, _FEWEST):
            continue
        edges = np.diff(residual < -height, prepend=False, append=False).nonzero()[0]
        first, stop = edges[::2], edges[1::2]
        dips = np.add.reduceat(low, first) > 0
        dips &= stop - first >= _FEWEST
        deep[own[ranges(np.maximum(first[dips] - 1, 0), np.minimum(stop[dips] + 1, len(own)))]] = (
            True
        )
    return deep if np.count_nonzero(deep) < len(own) / 2 else np.zeros_like(deep)


def _running_median(flux: Floats, size: int) -> Floats:
    """Over `_BLOCKS` blocks of this size, from one block to the next."""
    shape, width = (len(flux) // size - _BLOCKS + 1, _BLOCKS * size), flux.itemsize
    windows = np.ndarray(shape, flux.dtype, flux, strides=(size * width, width))
    medians, rank = np.empty(len(windows)), _BLOCKS * size // 2

    def work(first: int, stop: int) -> None:
        medians[first:stop] = np.partition(windows[first:stop], rank)[:, rank]

    in_parts(work, len(windows), 10 * windows.size)
    return np.interp(np.arange(len(flux)), size * (np.arange(len(medians)) + _BLOCKS / 2), medians)
