"""The size and tilt of a posterior peak, measured from its values alone."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from transitsig.core.arrays import Floats

LnPosterior = Callable[[Floats], Floats]

_RUNGS = 2.0 ** np.arange(-9, 5)  # distances tried, in units of the guess
_SIDES = np.array([-1.0, 1.0])
_LIMIT_SAMPLES = 16
_LIMIT_MATTERS = 5.0  # a limit is ignored where ln posterior has already fallen by more
_TILTED = 0.4  # eigenvalue of the scaled curvature below which the axes are turned


@dataclass(frozen=True)
class Shape:
    """A frame in which the peak resembles a unit normal: point = offset @ axes."""

    axes: Floats  # (d, d), one row a direction
    limits: Floats  # (d, 2): offsets at which the prior ends, or ∓inf

    @property
    def ln_determinant(self) -> float:
        return float(np.linalg.slogdet(self.axes)[1])


def measure_shape(ln_ratio: LnPosterior, steps: Floats, drop: float) -> Shape:
    """Match a Gaussian to where `ln_ratio`, which peaks at 0 at the origin, falls by `drop`."""
    shape = _scale_axes(ln_ratio, np.diag(steps), drop)
    # Axes that meet a limit are not turned, so that a lattice can end exactly on it.
    free = np.isinf(shape.limits).all(axis=1)
    if free.sum() < 2:
        return shape
    values, vectors = np.linalg.eigh(curvature(ln_ratio, shape.axes[free], np.sqrt(2 * drop)))
    if values[0] > _TILTED:
        return shape
    axes = shape.axes.copy()
    axes[free] = (vectors / np.sqrt(np.maximum(values, 0.01))).T @ axes[free]
    return _scale_axes(ln_ratio, axes, drop)


def curvature(ln_ratio: LnPosterior, axes: Floats, step: float) -> Floats:
    """Minus the Hessian along axes of unit curvature. A pair that leaves the prior gets zero."""
    matrix = np.eye(len(axes))
    if len(axes) > 1:
        first, second = np.array(list(combinations(range(len(axes)), 2))).T
        along, across = axes[first] + axes[second], axes[first] - axes[second]
        values = ln_ratio(step * np.concatenate([along, -along, across, -across])).reshape(4, -1)
        values = np.where(np.isfinite(values).all(axis=0), values, 0)
        mixed = (values[2] + values[3] - values[0] - values[1]) / (4 * step**2)
        matrix[first, second] = matrix[second, first] = mixed
    return matrix


def _scale_axes(ln_ratio: LnPosterior, axes: Floats, drop: float) -> Shape:
    """Walk out along each axis, both ways, with doubling strides."""
    size = len(axes)
    rays = _SIDES[:, None] * axes[:, None, :]
    falls = -ln_ratio((rays[:, :, None, :] * _RUNGS[:, None]).reshape(-1, size))
    distances = [0.0, *_RUNGS.tolist()]
    widths, limits = np.empty(size), np.empty((size, 2))
    for axis, both_ways in enumerate(falls.reshape(size, 2, -1).tolist()):
        reaches = []
        for side, outward in enumerate(both_ways):
            fall = [0.0, *outward]
            inside = fall.index(np.inf) if np.inf in fall else len(fall)
            limits[axis, side] = np.inf
            if inside < len(fall) and fall[inside - 1] < _LIMIT_MATTERS:
                bracket = distances[inside - 1 : inside + 1]
                limits[axis, side] = _locate_limit(ln_ratio, rays[axis, side], *bracket)
            reaches += _crossing(distances, fall[:inside], drop)
        reaches = reaches or [min(limits[axis].max(), distances[-1])]
        # The geometric mean is exact for a Gaussian, even seen from beside its top.
        widths[axis] = np.sqrt(reaches[0] * reaches[-1] / (2 * drop))
    return Shape(axes * widths[:, None], _SIDES * limits / widths[:, None])


def _crossing(distances: list[float], fall: list[float], drop: float) -> list[float]:
    """The first distance at which the fall reaches `drop`; none if a limit comes first."""
    for rung in range(1, len(fall)):
        if fall[rung] >= drop:
            near, far = max(fall[rung - 1], 0) ** 0.5, fall[rung] ** 0.5
            stride = distances[rung] - distances[rung - 1]
            return [distances[rung - 1] + stride * (drop**0.5 - near) / (far - near)]
    return distances[-1:] if len(fall) == len(distances) else []


def _locate_limit(ln_ratio: LnPosterior, ray: Floats, inside: float, outside: float) -> float:
    stride = (outside - inside) / _LIMIT_SAMPLES
    samples = inside + stride * np.arange(1, _LIMIT_SAMPLES)
    return float(inside + stride * (np.isfinite(ln_ratio(samples[:, None] * ray)).sum() + 0.5))
