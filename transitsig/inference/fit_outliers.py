"""Isolated outliers in and around transits. Inside a deep one, only a model reveals them."""

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.noise.events import Events

_OUTLIER_SIGMA = 4.0
_RINGING_CELLS = 21
_MOST_OUTLIERS = 0.02  # share of the cells; more than that is a fault of the model


def find_outliers(
    events: Events,
    cells: Integers,
    residual: Floats,
    known: Floats,
    duration: float,
    leeway: Floats,
) -> Floats:
    """How far each outlier lies from what the other cells predict for it; zero elsewhere.

    `residual` is C⁻¹ (data − model − known outliers). `leeway` is how far the model may be off.
    """
    noise = events.noise
    diagonal = np.array([spectrum.toeplitz[spectrum.order] for spectrum in noise.spectra])
    weight = diagonal[noise.cells.group[cells]]
    weight = weight * events.inverse_variance(noise.cells.time[cells], duration)
    excess = known + residual / weight
    sigma = abs(excess) * np.sqrt(weight)
    sigma /= np.hypot(max(1.48 * np.median(sigma), 1), leeway * np.sqrt(weight))
    signed = np.concatenate([[0], np.sign(excess) * sigma, [0]])
    neighbours = np.array([signed[:-2], signed[2:]]) * np.sign(excess)
    # In red noise an outlier drags its neighbours the other way; they are not at fault.
    far = (sigma > _OUTLIER_SIGMA) & (abs(neighbours) < sigma).all(axis=0)
    ringing = np.convolve(
        abs(residual) / np.sqrt(weight) * far, np.full(_RINGING_CELLS, 0.25), "full"
    )
    far &= sigma > ringing[_RINGING_CELLS // 2 :][: len(cells)]
    if far.sum() > max(_MOST_OUTLIERS * len(cells), 2):
        return np.zeros(len(cells))
    return excess * (far & (neighbours < 1 + sigma / 4).all(axis=0))
