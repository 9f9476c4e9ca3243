"""Eclipses that are plain to the eye. They can hold most of the power, and so pass for noise."""

from itertools import product

import numpy as np
from scipy import ndimage

from transitsig.core.arrays import Booleans
from transitsig.noise.cells import Cells, ranges

_WINDOW_DAYS = (0.75, 3.0)  # the short one follows spots; the long one spans a day-long transit
_DEPTH = 2.5  # times what the brightest 2% of the cells exceed: 5σ in white noise
_WINGS = 0.5  # of a dip's length, on each side


def find_deep_dips(cells: Cells, usable: Booleans) -> Booleans:
    """Runs of cells that fall much further below a running median than any rise above it."""
    deep = np.zeros(len(usable), dtype=bool)
    for group, days in product(range(cells.group.max() + 1), _WINDOW_DAYS):
        own = np.flatnonzero(usable & (cells.group == group))
        if not len(own):
            continue
        flux, window = cells.flux[own], int(days / cells.exposure[own[0]]) | 1
        height = flux - ndimage.median_filter(flux, min(window, len(own)), mode="mirror")
        bright = np.partition(height, int(0.98 * len(own)))[int(0.98 * len(own))]
        low = np.r_[False, height < -_DEPTH * bright, False] & (bright > 0)
        first, stop = np.flatnonzero(low[1:] != low[:-1]).reshape(-1, 2).T
        wings, run = np.ceil(_WINGS * (stop - first)).astype(int), stop - first > 1
        deep[own[np.clip(ranges((first - wings)[run], (stop + wings)[run]), 0, len(own) - 1)]] = 1
    return deep
