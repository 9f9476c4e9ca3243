"""Tell a light curve that has been through a filter, which takes part of each transit with it."""

import math

import numpy as np

from transitsig.core.arrays import median
from transitsig.core.lightcurve import Segment
from transitsig.readers.order import point_scatter

_LONG = 2.0  # days; a filter that leaves such waves alone does little to a transit
_FEWEST_WAVES = 10
_LEAST_POWER = 0.15  # of white noise's; none of 20,000 such sectors has less


def is_flattened(segment: Segment) -> bool:
    """Whether slow changes are far weaker than white noise alone would make them."""
    width = max(1, int(_LONG / 16 / segment.cadence))
    waves = int(len(segment.flux) * segment.cadence / _LONG)
    if waves < _FEWEST_WAVES or segment.cadence > _LONG / 16:
        return False
    flux = segment.flux[: len(segment.flux) // width * width]
    noise = point_scatter(flux)
    # Some filters are fitted to all points, and some skip the outliers.
    both = np.array([flux, np.clip(flux, -4 * noise, 4 * noise)])
    for power in np.abs(np.fft.rfft(both.reshape(2, -1, width).sum(axis=2))) ** 2:
        # Fast pulsations raise the first measure of the white noise, and eclipses the second.
        white = min(len(flux) * noise**2, median(power[waves + 1 :]) / math.log(2))
        if power[1 : waves + 1].mean() < _LEAST_POWER * white:
            return True
    return False
