"""The posterior of a transit's shape.

Along the impact parameter it is far from Gaussian: flat up to some value, then a long tail of
grazing orbits. So that one is gridded, and the others are solved by Gauss-Newton at each node.
Priors: impact uniform; radius ratio (up to about 1) and duration log-uniform; u1 Gaussian.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.fit.likelihood import Folded
from transitsig.fit.profile import Profiles, bounded, differences, lookalikes

# Widths of the priors. The first two only keep a fit to noise from running away.
_PRIOR_WEIGHT = np.array([2.0, 1.0, 0.13]) ** -2
_LARGEST_STEP = np.array([0.5, 0.3, 0.2])
_NODES = 16
_MOST_ZOOMS = 3
_MOST_STEPS = 6
_NEGLIGIBLE = 7.0  # ln posterior below the peak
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
        depth = self.at_draws(self.nodes.depth)[middle]
        for _ in range(3):
            parameters[0, 0] += np.log(depth / between.depth[0]) / 2
        return bounded(between)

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

    edges = np.linspace(0, _NODES - 1, 20 * _NODES)
    mass = np.exp(np.interp((edges[1:] + edges[:-1]) / 2, np.arange(_NODES), ln_weight)).cumsum()
    draws = np.interp(_QUANTILES * mass[-1], np.append(0, mass), edges)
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
    reach, previous = np.ones(len(centre)), np.zeros_like(centre)
    for _ in range(_MOST_STEPS):
        flux, slopes = differences(nodes.with_neighbours().flux(folded.offset, folded.exposure))
        change, astray = flux - reference, nodes.parameters - centre
        pull = folded.pull - change @ folded.curvature
        chi2 = astray**2 @ _PRIOR_WEIGHT - (change * (pull + folded.pull)).sum(axis=1)
        gradient = (slopes @ pull[:, :, None])[..., 0] - _PRIOR_WEIGHT * astray
        curvature = slopes @ folded.curvature @ slopes.swapaxes(1, 2) + np.diag(_PRIOR_WEIGHT)
        covariance = np.linalg.inv(curvature)
        step = _bounded_step(nodes, covariance, gradient)

        reach[(previous * gradient).sum(axis=1) < 0] *= 0.7  # the last step overshot
        step *= (reach / np.maximum((abs(step) / _LARGEST_STEP).max(axis=1), 1))[:, None]
        moved = bounded(replace(nodes, parameters=nodes.parameters + step))
        nodes, previous = moved, moved.parameters - nodes.parameters
        gain = (previous * (2 * gradient - (curvature @ previous[:, :, None])[..., 0])).sum(axis=1)
        chi2 -= gain
        if gain[chi2 < chi2.min() + 2 * _NEGLIGIBLE].max() < 1:
            break
    return nodes, covariance, chi2


def _bounded_step(nodes: Profiles, covariance: Floats, gradient: Floats) -> Floats:
    """Newton's step, given that the parameter that would go furthest out of range stops there."""
    step = (covariance @ gradient[:, :, None])[..., 0]
    wanted = nodes.parameters + step
    refused = bounded(replace(nodes, parameters=wanted)).parameters - wanted
    variance = np.diagonal(covariance, axis1=1, axis2=2)
    worst = np.arange(len(step)), (refused**2 / variance).argmax(axis=1)
    return step + covariance[worst] * (refused / variance)[worst][:, None]
