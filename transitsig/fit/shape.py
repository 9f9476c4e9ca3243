"""The posterior of a transit's shape.

Along the impact parameter it is far from Gaussian: flat up to some value, then a long tail of
grazing orbits. So that one is gridded, and the others are solved by Gauss-Newton at each node.
Priors: impact uniform; radius ratio (up to about 1) and duration log-uniform; u1 Gaussian.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel
from transitsig.core.vectors import dot
from transitsig.fit.likelihood import Folded
from transitsig.fit.profile import Profiles, bounded, differences, limits_of, lookalikes

# Widths of the priors. The first two only keep a fit to noise from running away.
_PRIOR_WEIGHT = np.array([2.0, 1.0, 0.13]) ** -2
_PRIOR_CURVATURE = np.diag(_PRIOR_WEIGHT)
_LARGEST_STEP = np.array([0.5, 0.3, 0.2])
_NODES = 16
_MOST_ZOOMS = 3
_MOST_STEPS = 6
_NEGLIGIBLE = 7.0  # ln posterior below the peak
_EDGES = np.linspace(0, _NODES - 1, 20 * _NODES)
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2
_QUANTILES = (np.arange(100) + 0.5) / 100


@dataclass(frozen=True)
class ShapePosterior:
    nodes: Profiles
    covariance: Floats  # (nodes, 3, 3)
    draws: Floats  # equally likely positions along the nodes, ascending

    def at_draws(self, values: Floats) -> Floats:
        return np.interp(self.draws, np.arange(len(values)), values)

    @property
    def median(self) -> Profiles:
        middle = len(self.draws) // 2
        impact = self.at_draws(self.nodes.impact)[middle : middle + 1]
        parameters = np.array([[self.at_draws(row)[middle] for row in self.nodes.parameters.T]])
        between = replace(self.nodes, impact=impact, parameters=parameters)
        # The overlap bends sharply where orbits begin to graze; the depth is smooth.
        return bounded(between.with_depth(self.at_draws(self.nodes.depth)[middle], 3))

    def errors(self, quantities: Callable[[Profiles], list[Floats]]) -> Floats:
        """Half the central 68% along the grid, and the error at a node, in quadrature."""
        values, slopes = differences(np.transpose(quantities(self.nodes.with_neighbours())))
        variances = (slopes * (self.covariance @ slopes)).sum(axis=1)
        along = np.sort([self.at_draws(row) for row in values.T], axis=1)
        across = np.array([self.at_draws(row)[len(self.draws) // 2] for row in variances.T])
        return np.sqrt(((along[:, 84] - along[:, 15]) / 2) ** 2 + across)


def shape_posterior(
    folded: Folded, model: Profiles, earlier: ShapePosterior | None
) -> ShapePosterior:
    """Grid the impact parameter, and move the grid until it holds and resolves the posterior."""
    reference = model.flux(folded.offset, folded.exposure)[0]
    if earlier is None:
        nodes = lookalikes(_impact_grid(model, 0, 2), model)
    else:
        nodes = replace(earlier.nodes, period=model.period)
    for zooms_left in range(_MOST_ZOOMS, -1, -1):
        nodes, covariance, chi2 = _solve(folded, reference, nodes)
        volume = np.gradient(nodes.impact) * np.exp(nodes.parameters[:, 0]) / nodes.radius_ratio
        ln_weight = np.log(abs(volume) + 1e-300) + (np.linalg.slogdet(covariance)[1] - chi2) / 2
        ln_weight -= ln_weight.max()
        first, last = np.flatnonzero(ln_weight > -_NEGLIGIBLE)[[0, -1]]
        low, high = np.concatenate([[0], nodes.impact, [2]])[[first, last + 2]]
        cut_off = (first == 0 and nodes.impact[0] > 1e-6) or (
            last == _NODES - 1 and nodes.impact[-1] < _highest_impact(model) - 0.1
        )
        if not zooms_left or (last - first >= 4 and not cut_off):
            break
        nodes = lookalikes(_impact_grid(model, low, high), nodes.one(int(ln_weight.argmax())))

    mass = np.exp(np.interp(_MIDDLES, np.arange(_NODES), ln_weight)).cumsum()
    draws = np.interp(_QUANTILES * mass[-1], np.append(0, mass), _EDGES)
    return ShapePosterior(nodes, covariance, draws)


def _highest_impact(model: Profiles) -> float:
    """About where a body as large as the star would give this depth."""
    return max(2 - (3.2 * float(model.depth[0])) ** (2 / 3), 0.3)


def _impact_grid(model: Profiles, low: float, high: float) -> Floats:
    """Nodes crowd around impact 1, where the shape changes over one planet radius."""
    scale, high = np.sqrt(model.depth[0]), min(high, _highest_impact(model))
    limits = np.arcsinh((np.array([min(low, high - 1e-3), high]) - 1) / scale)
    return np.maximum(1 + scale * np.sinh(np.linspace(limits[0], limits[1], _NODES)), 0)


def _solve(folded: Folded, reference: Floats, nodes: Profiles) -> tuple[Profiles, Floats, Floats]:
    """Each node's best parameters, their covariance, and χ² there."""
    centre = nodes.parameters.copy()
    centre[:, 2] = nodes.limb_darkening[0]
    count, limits = len(centre), limits_of(nodes)
    reach, previous = np.ones(count), np.zeros((count, 3))
    for _ in range(_MOST_STEPS):
        flux, slopes = differences(nodes.flux_of_neighbours(folded.offset, folded.exposure))
        rows = np.concatenate([slopes, (flux - reference)[:, None]], axis=1)
        products = rows @ folded.curvature @ rows.swapaxes(1, 2)
        pulls, astray = rows @ folded.pull, nodes.parameters - centre
        chi2 = astray**2 @ _PRIOR_WEIGHT + products[:, 3, 3] - 2 * pulls[:, 3]
        gradient = pulls[:, :3] - products[:, :3, 3] - _PRIOR_WEIGHT * astray
        curvature = products[:, :3, :3] + _PRIOR_CURVATURE
        covariance = np.linalg.inv(curvature)
        parameters, gain = nodes.parameters.copy(), np.empty(count)
        terms = map(np.ascontiguousarray, (curvature, covariance, gradient))
        _step(*terms, limits, reach, previous, parameters, gain)
        nodes = nodes.with_parameters(parameters)
        chi2 -= gain
        if gain[chi2 < chi2.min() + 2 * _NEGLIGIBLE].max() < 1:
            break
    return nodes, covariance, chi2


@kernel
def _step(
    curvature: Floats,
    covariance: Floats,
    gradient: Floats,
    limits: Floats,
    reach: Floats,
    steps: Floats,
    parameters: Floats,
    gain: Floats,
) -> None:
    """Newton's step, given that the parameter that would go furthest out of range stops there.

    `steps` holds the last ones, and gets these. `gain` gets the χ² that each should save.
    """
    for node in range(len(parameters)):
        if dot(steps, 3 * node, gradient, 3 * node, 3) < 0:  # the last step overshot
            reach[node] *= 0.7
        worst, furthest, push, longest = 0, 0.0, 0.0, 1.0
        for axis in range(3):
            steps[node, axis] = dot(covariance, 9 * node + 3 * axis, gradient, 3 * node, 3)
            wanted = parameters[node, axis] + steps[node, axis]
            refused = min(max(wanted, limits[0, axis]), limits[1, axis]) - wanted
            force = refused / covariance[node, axis, axis]
            if refused * force > furthest:
                worst, furthest, push = axis, refused * force, force
        for axis in range(3):
            steps[node, axis] += covariance[node, worst, axis] * push
            longest = max(longest, abs(steps[node, axis]) / _LARGEST_STEP[axis])
        for axis in range(3):
            wanted = parameters[node, axis] + steps[node, axis] * reach[node] / longest
            wanted = min(max(wanted, limits[0, axis]), limits[1, axis])
            steps[node, axis], parameters[node, axis] = wanted - parameters[node, axis], wanted
        gain[node] = 0
        for axis in range(3):
            resisted = dot(curvature, 9 * node + 3 * axis, steps, 3 * node, 3)
            gain[node] += steps[node, axis] * (2 * gradient[node, axis] - resisted)
