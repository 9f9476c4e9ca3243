"""Isolated outliers in and around transits. Inside a deep one, only a model reveals them."""

import numpy as np

from transitsig.core.arrays import Floats, Integers, median
from transitsig.events.matched_filter import Events

_OUTLIER_SIGMA = 4.0
_RINGING_BINS = 21
_MOST_OUTLIERS = 0.02  # share of the bins; more than that is a fault of the model


def find_outliers(
    events: Events,
    bins: Integers,
    residual: Floats,
    known: Floats,
    duration: float,
    leeway: Floats,
) -> Floats:
    """How far each outlier lies from what the other bins predict for it; zero elsewhere.

    `residual` is C⁻¹ (data − model − known outliers). `leeway` is how far the model may be off.
    """
    noise = events.noise
    diagonal = np.array([spectrum.diagonal for spectrum in noise.spectra])
    white = np.array([spectrum.white for spectrum in noise.spectra])
    group = noise.bins.group[bins]
    weight = 1 / (1 / diagonal[group] + white[group] * noise.bins.excess[bins])
    weight *= events.inverse_variance(duration)[bins]
    excess = known + residual / weight
    sigma = abs(excess) * np.sqrt(weight)
    sigma /= np.hypot(max(1.48 * median(sigma), 1), leeway * np.sqrt(weight))
    signed = np.concatenate([[0], np.sign(excess) * sigma, [0]])
    neighbours = np.array([signed[:-2], signed[2:]]) * np.sign(excess)
    # In red noise an outlier drags its neighbours the other way; they are not at fault.
    far = (sigma > _OUTLIER_SIGMA) & (abs(neighbours) < sigma).all(axis=0)
    ringing = np.convolve(
        abs(residual) / np.sqrt(weight) * far, np.full(_RINGING_BINS, 0.25), "full"
    )
    far &= sigma > ringing[_RINGING_BINS // 2 :][: len(bins)]
    if far.sum() > max(_MOST_OUTLIERS * len(bins), 2):
        return np.zeros(len(bins))
    return excess * (far & (neighbours < 1 + sigma / 4).all(axis=0))
