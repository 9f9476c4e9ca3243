"""Tell a light curve that has been through a filter, which takes part of each transit with it."""

import math

import numpy as np

from transitsig.core.lightcurve import Segment
from transitsig.readers.order import median, point_scatter

_LONG = 2.0  # days; a filter that leaves such waves alone does little to a transit
_FEWEST_WAVES = 10
_LEAST_POWER = 0.15  # of the faster waves'; none of 20,000 sectors of white noise has less


def is_flattened(segment: Segment) -> bool:
    """Whether slow changes are far weaker than white noise alone would make them."""
    width = max(1, int(_LONG / 16 / segment.cadence))
    waves = int(len(segment.flux) * segment.cadence / _LONG)
    if waves < _FEWEST_WAVES or segment.cadence > _LONG / 16:
        return False
    flux = segment.flux[: len(segment.flux) // width * width]
    limit = 4 * point_scatter(flux)
    # Some filters are fitted to all points, and some skip the outliers.
    means = np.array([flux, np.clip(flux, -limit, limit)]).reshape(2, -1, width).sum(axis=2)
    return any(
        power[1 : waves + 1].mean() < _LEAST_POWER * median(power[waves + 1 :]) / math.log(2)
        for power in np.abs(np.fft.rfft(means)) ** 2
    )
