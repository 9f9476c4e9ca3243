"""A signal that is a sum of known features with unknown weights, in Gaussian noise (eq. 13)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, log_ndtr, logsumexp

from transitsig.core.arrays import Floats, Integers
from transitsig.stats.significance import LN_2PI

_DEGENERATE = 1e-10  # of the largest eigenvalue of the Gram matrix


@dataclass(frozen=True)
class LinearFit:
    weights: Floats
    energy: Floats  # half the improvement of χ²
    rank: Integers  # independent features


def fit_linear(projections: Floats, gram: Floats) -> LinearFit:
    """The best weights, from projections mᵢᵀC⁻¹x and the Gram matrix mᵢᵀC⁻¹mⱼ.

    Shapes are (..., d) and (..., d, d). Features should be of like size: a combination that the
    data hardly see, such as a sine sampled at its zeros, gets no weight.
    """
    values, vectors = np.linalg.eigh(gram)
    seen = values > _DEGENERATE * values[..., -1:]
    rotated = np.einsum("...ij,...i->...j", vectors, projections)
    solved = np.where(seen, rotated, 0) / np.where(seen, values, 1)
    return LinearFit(
        weights=np.einsum("...ij,...j->...i", vectors, solved),
        energy=(rotated * solved).sum(axis=-1) / 2,
        rank=seen.sum(axis=-1),
    )


def linear_ln_bayes_factor(energy: float, features: int, weight_max: float) -> float:
    """Eq. 14, for orthonormal features with weights uniform in a ball of radius `weight_max`."""
    ln_ball = features / 2 * math.log(math.pi * weight_max**2) - math.lgamma(features / 2 + 1)
    return energy + features / 2 * LN_2PI - ln_ball


def linear_ln_states(energy: Floats, features: int) -> Floats:
    """ln of the states of one energy: a sphere of radius √(2E), in units of (2π)^((d−1)/2)."""
    return math.log(4 * math.pi) / 2 + (features - 1) / 2 * np.log(energy) - gammaln(features / 2)


def linear_log_p_value(energy: float, features: int) -> float:
    """Eq. 32, which is the χ² tail at 2E, as a finite sum that cannot underflow."""
    if energy <= 0:
        return 0.0
    powers = np.arange(features / 2 - 1, -0.25, -1)
    terms = powers * math.log(energy) - energy - gammaln(powers + 1)
    if features % 2:
        terms = np.append(terms, math.log(2) + log_ndtr(-math.sqrt(2 * energy)))
    return min(float(logsumexp(terms)), 0.0)
