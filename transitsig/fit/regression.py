"""Weighted least squares with a few terms, for many sets of weights at once.

A fit does this dozens of times, on so few values that NumPy's calls would take all the time.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel


class Regression(NamedTuple):
    """For each set of weights."""

    coefficients: Floats
    covariance: Floats
    chi2: Floats
    ln_determinant: Floats  # of the covariance


def regress(values: Floats, weights: Floats, design: Floats, ridge: float = 0.0) -> Regression:
    """`design` is (values, terms). `ridge` is the weight of a prior of zero on each coefficient."""
    terms = design.shape[1]
    rows = np.empty((terms + 1, len(values)))
    rows[:terms], rows[terms] = design.T, values
    swept, sums = np.empty((len(weights), terms, terms + 1)), np.empty((2, len(weights)))
    _sweep(rows, np.ascontiguousarray(weights), ridge, swept, sums)
    return Regression(swept[..., terms], swept[..., :terms], *sums)


@kernel
def _sweep(rows: Floats, weights: Floats, ridge: float, swept: Floats, sums: Floats) -> None:
    """Gauss-Jordan elimination of the normal equations, in place. The last row holds the values."""
    terms = len(rows) - 1
    for fit in range(len(weights)):
        matrix, weight, chi2, ln_determinant = swept[fit], weights[fit], 0.0, 0.0
        for row in range(terms):
            for column in range(terms + 1):
                total = ridge * (row == column)
                for point in range(len(weight)):
                    total += weight[point] * rows[row, point] * rows[column, point]
                matrix[row, column] = total
        for pivot in range(terms):
            inverse = 1 / matrix[pivot, pivot]
            matrix[pivot, pivot], ln_determinant = 1.0, ln_determinant + np.log(inverse)
            for column in range(terms + 1):
                matrix[pivot, column] *= inverse
            for row in range(terms):
                if row != pivot:
                    factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                    for column in range(terms + 1):
                        matrix[row, column] -= factor * matrix[pivot, column]
        for point in range(len(weight)):
            residual = rows[terms, point]
            for row in range(terms):
                residual -= matrix[row, terms] * rows[row, point]
            chi2 += weight[point] * residual**2
        sums[0, fit], sums[1, fit] = chi2, ln_determinant
