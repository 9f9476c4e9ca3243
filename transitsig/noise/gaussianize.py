"""Pull isolated outliers into a normal distribution, and leave transits alone."""

import math

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, subroutine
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
            error = np.sqrt(1 / spectrum.diagonal + spectrum.white * bins.excess[own])
            residual = weighted[own] * error
            scatter = _local_scatter(residual)
            residual /= scatter
            outliers[own] = (residual - gaussianize(residual)) * scatter * error
    return outliers


def _local_scatter(residual: Floats) -> Floats:
    """A robust standard deviation that follows slow changes."""
    blocks = max(len(residual) // _SCATTER_BLOCK, 1)
    size = len(residual) // blocks
    table = abs(residual[: blocks * size]).reshape(blocks, size)
    table.partition(size // 2)
    medians = table[:, size // 2]
    padded = np.concatenate([medians[:1], medians, medians[-1:]])
    smooth = (padded[:-2] + 2 * medians + padded[2:]) / 4
    scatter = _MAD_TO_SIGMA * np.maximum(np.maximum(smooth, 0.9 * medians), 1e-12)
    return np.interp(np.arange(len(residual)), size * (np.arange(blocks) + 0.5), scatter)


def gaussianize(residual: Floats) -> Floats:
    """w·G(x) + (1 − w)·x for consecutive residuals x with a unit normal core.

    G = Φ⁻¹∘F, where F is the core plus a Student-t tail with its own weight on each side.
    w is the probability that neither neighbour is an outlier on the same side.
    """
    result = residual.copy()
    _pull_in(residual, (abs(residual) > _CORE).nonzero()[0], result)
    return result


@kernel
def _pull_in(residual: Floats, far: Integers, result: Floats) -> None:
    count = len(residual)
    for side in range(-1, 2, 2):
        weight = 0.01
        for _ in range(3):  # expectation-maximisation; the core hides the rest of the tail
            found = 0.0
            for place in far:
                if side * residual[place] > 0:
                    found += _outlier_probability(abs(residual[place]), weight)
            weight = min(found / _tail_beyond(_CORE) / count, _TAIL_WEIGHTS[1])
        for place in far:
            size, isolated = side * residual[place], 1.0
            if size < 0:
                continue
            for beside in range(place - 1, place + 2, 2):
                neighbour = side * residual[beside] if 0 <= beside < count else 0.0
                # In red noise an outlier drags its neighbours the other way; they are not at fault.
                isolated *= abs(neighbour) < size
                # The slightest doubt would keep much of a huge outlier: the two must be comparable.
                if neighbour > _LEAST_SHARE * size:
                    isolated *= 1 - _outlier_probability(neighbour, max(weight, _TAIL_WEIGHTS[0]))
            survival = (1 - weight) * _normal_beyond(size) + weight * _tail_beyond(size)
            # No normal sample of this size goes further, however rare the tail makes such a value.
            survival, mapped = max(survival, 0.5 / count), _CORE
            for _ in range(6):  # Newton's method on ln(survival)
                beyond = _normal_beyond(mapped)
                mapped += np.log(beyond / survival) * beyond / _normal_density(mapped)
            result[place] -= side * isolated * max(size - mapped, 0.0)


@subroutine
def _outlier_probability(size: float, weight: float) -> float:
    tail = weight * (2 + (size / _TAIL_SCALE) ** 2) ** -1.5 / _TAIL_SCALE
    return tail / (tail + (1 - weight) * _normal_density(size))


@subroutine
def _normal_density(size: float) -> float:
    return np.exp(-size * size / 2) / np.sqrt(2 * np.pi)


@subroutine
def _normal_beyond(size: float) -> float:
    return math.erfc(size / np.sqrt(2.0)) / 2


@subroutine
def _tail_beyond(size: float) -> float:
    """Survival function of Student's t with two degrees of freedom."""
    scaled = size / _TAIL_SCALE
    root = np.sqrt(2 + scaled * scaled)
    return 1 / (root * (root + scaled))
