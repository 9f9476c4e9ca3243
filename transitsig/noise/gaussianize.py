"""Pull isolated outliers into a normal distribution, and leave transits alone."""

import numpy as np
from scipy import special

from transitsig.core.arrays import Floats
from transitsig.noise.model import Noise

_TAIL_SCALE = 3.0
_CORE = 2.5  # G is the identity within this many standard deviations, to a few per cent
_LEAST_SHARE = 0.05
_TAIL_WEIGHTS = (0.06, 0.2)  # the least that a neighbour is judged by, and the most there can be
_SCATTER_BLOCK = 256
_MAD_TO_SIGMA = 1.4826


def find_outliers(noise: Noise) -> Floats:
    """What Gaussianization takes from each usable bin."""
    bins, outliers = noise.bins, np.zeros(len(noise.bins))
    weighted = noise.precision.weigh(bins.flux - noise.signals)
    for group, spectrum in enumerate(noise.spectra):
        own = (noise.usable & (bins.group == group)).nonzero()[0]
        if len(own):
            # Each bin's distance from what all the others predict for it.
            variance = 1 / spectrum.toeplitz[spectrum.order] + spectrum.white * bins.excess[own]
            residual = weighted[own] * np.sqrt(variance)
            scatter = _local_scatter(residual)
            residual /= scatter
            outliers[own] = (residual - gaussianize(residual)) * scatter * np.sqrt(variance)
    return outliers


def _local_scatter(residual: Floats) -> Floats:
    """A robust standard deviation that follows slow changes."""
    blocks = max(len(residual) // _SCATTER_BLOCK, 1)
    size = len(residual) // blocks
    table = abs(residual[: blocks * size]).reshape(blocks, size)
    medians = np.partition(table, size // 2, axis=1)[:, size // 2]
    padded = np.concatenate([medians[:1], medians, medians[-1:]])
    smooth = (padded[:-2] + 2 * medians + padded[2:]) / 4
    scatter = _MAD_TO_SIGMA * np.maximum(np.maximum(smooth, 0.9 * medians), 1e-12)
    return np.interp(np.arange(len(residual)), size * (np.arange(blocks) + 0.5), scatter)


def gaussianize(residual: Floats) -> Floats:
    """w·G(x) + (1 − w)·x for consecutive residuals x with a unit normal core.

    G = Φ⁻¹∘F, where F is the core plus a Student-t tail with its own weight on each side.
    w is the probability that neither neighbour is an outlier on the same side.
    """
    far, count = (abs(residual) > _CORE).nonzero()[0], len(residual)
    size, side, below = abs(residual[far]), np.sign(residual[far]), residual[far] < 0
    weight = np.full(len(far), 0.01)
    for _ in range(3):  # expectation-maximisation; the core hides the rest of the tail
        found = np.bincount(below, _outlier_probability(size, weight), 2)
        weight = np.minimum(found / _tail_beyond(_CORE) / count, _TAIL_WEIGHTS[1])[1 * below]
    survival = (1 - weight) * special.ndtr(-size) + weight * _tail_beyond(size)
    # No normal sample of this size goes further, however rare the tail makes such a value.
    mapped = np.minimum(-special.ndtri(np.maximum(survival, 0.5 / count)), size)

    neighbours = side * np.concatenate([[0], residual, [0]])[[far, far + 2]]
    # The slightest doubt would keep much of a huge outlier, so the two must be comparable.
    comparable = neighbours > _LEAST_SHARE * size
    doubt = comparable * _outlier_probability(neighbours, np.maximum(weight, _TAIL_WEIGHTS[0]))
    # In red noise an outlier drags its neighbours the other way; they are not at fault.
    isolated = ((1 - doubt) * (abs(neighbours) < size)).prod(axis=0)
    result = residual.copy()
    result[far] -= side * isolated * (size - mapped)
    return result


def _outlier_probability(size: Floats, weight: Floats) -> Floats:
    tail = weight * (2 + (size / _TAIL_SCALE) ** 2) ** -1.5 / _TAIL_SCALE
    core = (1 - weight) * np.exp(-(size**2) / 2) / np.sqrt(2 * np.pi)
    return tail / (tail + core)


def _tail_beyond(size: Floats | float) -> Floats:
    """Survival function of Student's t with two degrees of freedom."""
    scaled = size / _TAIL_SCALE
    root = np.sqrt(2 + scaled**2)
    return 1 / (root * (root + scaled))
