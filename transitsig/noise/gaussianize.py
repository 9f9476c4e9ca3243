"""Pull isolated outliers into a normal distribution, and leave transits alone."""

import numpy as np
from scipy import special

from transitsig.core.arrays import Floats

_TAIL_SCALE = 3.0
_CORE = 2.0  # G is the identity within this many standard deviations, to a few per cent
_LEAST_SHARE = 0.05
_SCATTER_BLOCK = 256
_MAD_TO_SIGMA = 1.4826


def local_scatter(residual: Floats) -> Floats:
    """A robust standard deviation that follows slow changes."""
    blocks = max(len(residual) // _SCATTER_BLOCK, 1)
    size = len(residual) // blocks
    table = abs(residual[: blocks * size]).reshape(blocks, size)
    medians = np.partition(table, size // 2, axis=1)[:, size // 2]
    padded = np.r_[medians[0], medians, medians[-1]]
    smooth = (padded[:-2] + 2 * medians + padded[2:]) / 4
    scatter = _MAD_TO_SIGMA * np.maximum(np.maximum(smooth, 0.9 * medians), 1e-12)
    return np.interp(np.arange(len(residual)), size * (np.arange(blocks) + 0.5), scatter)


def gaussianize(residual: Floats) -> Floats:
    """w·G(x) + (1 − w)·x for consecutive residuals x with a unit normal core.

    G = Φ⁻¹∘F, where F is the core plus a Student-t tail with its own weight on each side.
    w is the probability that neither neighbour is an outlier on the same side.
    """
    result = residual.copy()
    for side in (1, -1):
        signed = np.r_[0, side * residual, 0]
        far = np.flatnonzero(signed > _CORE)
        size = signed[far]
        weight = 0.01
        for _ in range(12):  # expectation-maximisation; the core hides the rest of the tail
            weight = _outlier_probability(size, weight).sum() / _tail_beyond(_CORE) / len(residual)
            weight = min(weight, 0.2)
        survival = (1 - weight) * special.ndtr(-size) + weight * _tail_beyond(size)
        # No normal sample of this size goes further, however rare the tail makes such a value.
        mapped = np.minimum(-special.ndtri(np.maximum(survival, 0.5 / len(residual))), size)
        isolated = np.ones(len(far))
        for neighbour in (far - 1, far + 1):
            # The slightest doubt would keep much of a huge outlier, so the two must be comparable.
            comparable = signed[neighbour] > _LEAST_SHARE * size
            isolated *= 1 - comparable * _outlier_probability(signed[neighbour], max(weight, 0.06))
            # In red noise an outlier drags its neighbours the other way; they are not at fault.
            isolated *= abs(signed[neighbour]) < size
        result[far - 1] -= side * isolated * (size - mapped)
    return result


def _outlier_probability(size: Floats, weight: float) -> Floats:
    tail = weight * (2 + (size / _TAIL_SCALE) ** 2) ** -1.5 / _TAIL_SCALE
    core = (1 - weight) * np.exp(-(size**2) / 2) / np.sqrt(2 * np.pi)
    return tail / (tail + core)


def _tail_beyond(size: Floats | float) -> Floats:
    """Survival function of Student's t with two degrees of freedom."""
    scaled = size / _TAIL_SCALE
    root = np.sqrt(2 + scaled**2)
    return 1 / (root * (root + scaled))
