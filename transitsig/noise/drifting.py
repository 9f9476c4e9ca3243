"""Linear regression with coefficients that drift in time, under a prior chosen by its evidence."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve_banded, cholesky_banded

from transitsig.core.arrays import Floats, Integers


class Prior(NamedTuple):
    """Natural logarithms of the scales of a first-order Markov prior on the coefficients."""

    first: float = 2.0  # size of the first term's coefficient, in units of the noise
    rest: float = 2.0  # size of the second's
    decay: float = 0.5  # later ones fall as this power of their rank
    memory: float = 3.0  # correlation time, in knots

    def precision(self, knots: int, terms: int) -> tuple[Floats, Floats]:
        """The inverse covariance: its diagonal, and its entries between neighbouring knots."""
        ranks = np.maximum(np.arange(terms - 1), 1)
        size = np.exp(np.r_[self.first, self.rest - np.exp(self.decay) * np.log(ranks)])
        link = np.exp(-np.exp(-self.memory))
        scale = 1 / (size**2 * (1 - link**2))
        diagonal = np.r_[1, np.full(knots - 2, 1 + link**2), 1]
        return np.outer(diagonal, scale).ravel(), np.tile(-link * scale, knots - 1)


class DriftingRegression:
    """target = Σ coefficient × term + unit noise, each coefficient linear between knots.

    The samples are evenly spaced, and fill a whole number of intervals between knots.
    """

    def __init__(self, target: Floats, terms: Floats, spacing: int) -> None:
        self.terms, self.spacing = terms, spacing
        self.knots = len(target) // spacing + 1
        later = np.arange(len(target)) % spacing / spacing
        columns = np.vstack([terms * (1 - later), terms * later, target])
        self._intervals = columns.T.reshape(self.knots - 1, spacing, -1).copy()

    def normal_equations(self, weights: Floats) -> tuple[Floats, Floats]:
        """The matrix in LAPACK's lower banded form, and the right-hand side."""
        count = len(self.terms)
        weighted = self._intervals * weights.reshape(-1, self.spacing, 1)
        products = weighted.transpose(0, 2, 1) @ self._intervals
        # Each knot's columns of the matrix, from its diagonal block down, padded with zeros.
        columns = np.zeros((self.knots, 3 * count, count))
        columns[:-1, : 2 * count] = products[:, :-1, :count]
        columns[1:, :count] += products[:, count:-1, count:-1]
        right = np.zeros((self.knots, count))
        right[:-1] = products[:, -1, :count]
        right[1:] += products[:, -1, count:-1]
        term = np.arange(count)
        bands = columns[:, np.arange(2 * count)[:, None] + term, term]
        return bands.transpose(1, 0, 2).reshape(2 * count, -1), right.ravel()

    def solve(self, equations: tuple[Floats, Floats], prior: Prior) -> tuple[Floats, float]:
        """The coefficients at the knots, and ln(evidence) up to a constant."""
        count = len(self.terms)
        bands, right = equations[0].copy(), equations[1]
        diagonal, between = prior.precision(self.knots, count)
        bands[0] += diagonal
        bands[count, :-count] += between
        factor = cholesky_banded(bands, lower=True, check_finite=False)
        solution = cho_solve_banded((factor, True), right, check_finite=False)
        scale = diagonal[:count]
        ln_prior_determinant = np.sum(
            self.knots * np.log(scale) + np.log1p(-((between[:count] / scale) ** 2))
        )
        evidence = (right @ solution + ln_prior_determinant) / 2 - np.log(factor[0]).sum()
        return solution.reshape(self.knots, count).T, float(evidence)

    def coefficients(self, weights: Floats, prior: Prior, at: Integers | None = None) -> Floats:
        """Each term's coefficient at these samples, or at all."""
        at_knots, _ = self.solve(self.normal_equations(weights), prior)
        knot, offset = np.divmod(np.arange(len(weights)) if at is None else at, self.spacing)
        return at_knots[:, knot] + np.diff(at_knots)[:, knot] * (offset / self.spacing)


_LOWEST, _HIGHEST = Prior(-4, -4, -0.5, 0), Prior(10, 10, 1.5, 8)
_STEPS = Prior(0.7, 0.5, 0.2, 0.7)


def most_probable_prior(regression: DriftingRegression, weights: Floats, start: Prior) -> Prior:
    """Climb the evidence one scale at a time. Terms that explain nothing shrink to nothing."""
    equations = regression.normal_equations(weights)
    best = start
    _, highest = regression.solve(equations, best)
    for name, step, low, high in zip(Prior._fields, _STEPS, _LOWEST, _HIGHEST, strict=True):
        for direction in (step, -step):
            while low <= (value := getattr(best, name) + direction) <= high:
                trial = best._replace(**{name: value})
                _, evidence = regression.solve(equations, trial)
                if evidence <= highest:
                    break
                best, highest = trial, evidence
    return best
