"""The posterior volume of a peak (eq. 37), by three integrators."""

import math
from typing import Literal

import numpy as np
from scipy.special import ndtr

from transitsig.core.arrays import Floats
from transitsig.stats.cubature import degree_seven_rule
from transitsig.stats.shape import LnPosterior, Shape, curvature, measure_shape
from transitsig.stats.significance import LN_2PI, ln_gaussian_volume

Integrator = Literal["grid", "cubature", "laplace"]

# Each integrator takes its scale from where ln posterior has fallen by so much.
_GRID_DROP, _CUBATURE_DROP, _LAPLACE_DROP = 1.0, 2.5, 0.05
# The rule's points lie on axes and diagonals, as do the ridges of many peaks, which it then
# overweights. Any oblique rotation avoids that.
_ASKEW = np.array([[45, -10, 30], [18, 51, -10], [-26, 18, 45]]) / 55

# Lengths are in widths of the peak.
_SPACING = 1.0
_STRETCH = 4.0  # cells grow beyond this distance, which makes heavy tails cheap
_REACH = 20.0
_DEPTH = 6.0  # the lattice grows from cells that hold over e^-6 of the fullest one
_CUSP_OFFSET = 0.5 - 12**-0.5  # a cusp this far from a node adds no error of second order
_MISSED_TOP = 2.0  # start again when a node is higher than the given peak by so much
_MOST_RESTARTS = 8
_IMBALANCE = 0.2


def ln_posterior_volume(
    ln_posterior: LnPosterior,
    peak: Floats,
    steps: Floats,
    method: Integrator = "grid",
    refinement: float = 1.0,
) -> float:
    """ln ∫ exp(ln_posterior(z) − ln_posterior(peak)) dz over the neighbourhood of a peak.

    `ln_posterior` maps (n, d) points to n values, −inf or NaN outside the prior. `steps`
    guesses the width along each axis, and may be 10 times too narrow or 500 times too wide.
    `refinement` divides the spacing of the grid.
    """
    peak, steps = np.asarray(peak, float), np.asarray(steps, float)
    top = float(ln_posterior(peak[None])[0])
    if not math.isfinite(top):
        raise ValueError(f"ln posterior is {top} at the peak")

    def ln_ratio(offsets: Floats) -> Floats:
        return np.fmax(ln_posterior(peak + offsets), -np.inf) - top

    if method == "grid":
        return _grid(ln_ratio, steps, refinement, _MOST_RESTARTS)
    if method == "cubature":
        return _cubature(ln_ratio, steps)
    if method == "laplace":
        return _laplace(ln_ratio, steps)
    raise ValueError(f"unknown integrator {method!r}: choose grid, cubature or laplace")


def laplace_covariance(ln_ratio: LnPosterior, steps: Floats) -> Floats:
    """Σ of eq. 4, for a function that has its peak, of height 0, at the origin."""
    axes = _gaussian_frame(ln_ratio, steps, _LAPLACE_DROP).axes
    return axes.T @ axes


def _laplace(ln_ratio: LnPosterior, steps: Floats) -> float:
    """Eq. 4: the Gaussian with the curvature of the very top, less what lies beyond a limit."""
    shape = _gaussian_frame(ln_ratio, steps, _LAPLACE_DROP)
    inside = np.diff(ndtr(shape.limits)).prod()
    return shape.ln_determinant + float(ln_gaussian_volume(np.eye(len(steps))) + np.log(inside))


def _cubature(ln_ratio: LnPosterior, steps: Floats) -> float:
    """The degree-7 rule, applied to the posterior over a Gaussian that matches its flanks."""
    points, weights = degree_seven_rule()
    if len(steps) > points.shape[1]:
        raise ValueError("the cubature rule covers at most 3 dimensions")
    points = points @ _ASKEW[:, : len(steps)]  # turning or projecting the rule keeps its degree
    shape = _gaussian_frame(ln_ratio, steps, _CUBATURE_DROP)
    terms = ln_ratio(points @ shape.axes) + (points**2 + LN_2PI).sum(axis=1) / 2 + np.log(weights)
    return shape.ln_determinant + float(np.logaddexp.reduce(terms))


def _gaussian_frame(ln_ratio: LnPosterior, steps: Floats, drop: float) -> Shape:
    """The measured shape, with the correlations that remain in it taken out."""
    shape = measure_shape(ln_ratio, steps, drop)
    values, vectors = np.linalg.eigh(curvature(ln_ratio, shape.axes, math.sqrt(2 * drop)))
    if values[0] < 0.05:  # so rough that differences say nothing of correlations
        return shape
    return Shape((vectors / np.sqrt(values)) @ vectors.T @ shape.axes, shape.limits)


def _grid(ln_ratio: LnPosterior, steps: Floats, refinement: float, restarts: int) -> float:
    """The midpoint rule on a lattice that floods outward from the peak, a wave to a call."""
    shape = measure_shape(ln_ratio, steps, _GRID_DROP)
    nodes, ln_widths = zip(*(_axis(ends, refinement) for ends in shape.limits), strict=True)
    sizes = tuple(map(len, nodes))
    closed = np.ones(sizes, bool)  # the outer layer stays so, which bounds the flood
    closed[(slice(1, -1),) * len(sizes)] = False
    strides = np.array(closed.strides)
    neighbours, closed = np.r_[strides, -strides], closed.ravel()

    core = [np.flatnonzero(abs(axis) < 2 * _SPACING) for axis in nodes]
    wave = np.ravel_multi_index(np.ix_(*core), sizes).ravel()
    ln_masses, fullest, highest, summit = [], -np.inf, 0.0, np.zeros(len(sizes))
    places = []
    while len(wave := wave[~closed[wave]]):
        closed[wave] = True
        cells = np.unravel_index(wave, sizes)
        offsets = np.array([axis[at] for axis, at in zip(nodes, cells, strict=True)]).T @ shape.axes
        values = ln_ratio(offsets)
        best = values.argmax()
        if values[best] > highest:
            highest, summit = float(values[best]), offsets[best]
        ln_mass = values + sum(axis[at] for axis, at in zip(ln_widths, cells, strict=True))
        ln_masses.append(ln_mass)
        places.append(cells)
        fullest = max(fullest, ln_mass.max())
        wave = np.unique(wave[ln_mass > fullest - _DEPTH, None] + neighbours)

    if highest > _MISSED_TOP and restarts:
        return highest + _grid(
            lambda offsets: ln_ratio(summit + offsets) - highest, steps, refinement, restarts - 1
        )
    if fullest == -np.inf:  # the prior is a sliver between the nodes
        return _laplace(ln_ratio, steps)
    masses = np.exp(np.concatenate(ln_masses) - fullest)
    # Lattices of every other node all give the same sum, unless the peak has finer detail.
    indices = np.concatenate(places, axis=1)
    sums = np.bincount(2 ** np.arange(len(sizes)) @ (indices % 2), masses, 2 ** len(sizes))
    # On a plateau they differ only because the wide cells of the rim hold the most.
    place = indices[:, masses.argmax()]
    plateau = ((place == 1) | (place == np.array(sizes) - 2)).any()
    if sums.std() > _IMBALANCE * sums.mean() and refinement < 2 and not plateau:
        return _grid(ln_ratio, steps, 2 * refinement, restarts)
    return shape.ln_determinant + float(fullest + np.log(masses.sum()))


def _axis(limits: Floats, refinement: float) -> tuple[Floats, Floats]:
    """Nodes and ln widths of cells, even in asinh(x), with an edge on each finite limit."""
    lower, upper, reach = np.arcsinh(np.append(limits, _REACH) / _STRETCH).tolist()
    spacing = _SPACING / _STRETCH / refinement
    if math.isfinite(upper - lower):
        spacing = (upper - lower) / math.ceil(max((upper - lower) / spacing, 2))
        reach = min(reach, 2 * (upper - lower))
    nearest = min(lower, upper, key=abs)
    node = (nearest + spacing / 2) % spacing if math.isfinite(nearest) else _CUSP_OFFSET * spacing
    count = math.ceil(reach / spacing) + 1
    even = node + spacing * np.arange(-count, count + 1)
    return _STRETCH * np.sinh(even), np.log(_STRETCH * spacing * np.cosh(even))
