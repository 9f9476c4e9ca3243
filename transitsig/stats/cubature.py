"""Stroud and Secrest's 27-point rule of degree 7 for a normal weight in three dimensions."""

from functools import cache
from itertools import product

import numpy as np

from transitsig.core.arrays import Floats


@cache
def degree_seven_rule() -> tuple[Floats, Floats]:
    """Points (27, 3) and weights that average any polynomial of degree 7 over a unit normal.

    The points are the origin and the sign changes and permutations of (r,0,0), (t,t,0) and (s,s,s),
    with weights R, T and S. Odd moments vanish by symmetry. The even ones must satisfy

        <x²y²z²> = 1,  <x⁴y²> = 3,  <x⁶> = 15   so   8 S s⁶ = 1,  4 T t⁶ = 2,  2 R r⁶ = 10,
        <x²y²> = 1,  <x⁴> = 3                   so   1/s² = 1 − 2/t²,  1/r² = (1 − 1/t²) / 5,
        <x²> = 1                                so   21/t⁴ − 12/t² + 1 = 0.

    Of the two roots, this one keeps the points nearer to the peak.
    """
    edge = (6 - np.sqrt(15)) / 21
    inverse_squares = np.array([1, (1 - edge) / 5, edge, 1 - 2 * edge])
    signs = np.array(list(product((-1, 0, 1), repeat=3)))
    orbit = np.count_nonzero(signs, axis=1)
    weights = (np.array([0, 5, 1 / 2, 1 / 8]) * inverse_squares**3)[orbit]
    weights[orbit == 0] = 1 - weights.sum()
    return signs / np.sqrt(inverse_squares[orbit, None]), weights
