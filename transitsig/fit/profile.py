"""Limb-darkened transit profiles, many at a time, in the coordinates that the fit moves in."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from exoplanet_core.core import get_cl
from exoplanet_core.numpy.ops import quad_solution_vector

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel

_STEP = 1e-3
_STEPS = _STEP * np.eye(4, 3, k=-1)[:, None]
_INTERVALS = 40
# Times from mid-transit over half the duration, crowded toward the last contact.
_KNOTS = 1 - np.linspace(1, 0, _INTERVALS + 1) ** 2
_WIDTHS = np.diff(_KNOTS)


@lru_cache(maxsize=8)
def _law(u2: float) -> Floats:
    """(3, 2): the weights of exoplanet-core's solutions at u1 = 0, and their change with u1.

    They are those of get_cl, before it divides by the star's whole light.
    """
    at_0, at_1 = (get_cl(u1, u2) * (1 - u1 / 3 - u2 / 6) for u1 in (0.0, 1.0))
    return np.column_stack([at_0, at_1 - at_0])


@dataclass(frozen=True)
class Profiles:
    """Circular orbits of one period, one for each impact parameter.

    The free parameters are ln(overlap), ln(duration) and u1. The overlap is the radius ratio less
    whatever the impact parameter exceeds 1 by, so that every value gives a transit.
    """

    period: float
    impact: Floats  # (profiles,)
    parameters: Floats  # (profiles, 3)
    limb_darkening: tuple[float, float]  # the star's. The data constrain u1; u2 is held there

    @cached_property
    def radius_ratio(self) -> Floats:
        return np.exp(self.parameters[:, 0]) + np.maximum(self.impact - 1, 0)

    @cached_property
    def duration(self) -> Floats:
        return np.exp(self.parameters[:, 1])

    @property
    def u1(self) -> Floats:
        return self.parameters[:, 2]

    @cached_property
    def orbit_size(self) -> Floats:
        chord_squared = (1 + self.radius_ratio) ** 2 - self.impact**2
        angle = np.pi / self.period * self.duration
        return np.sqrt(self.impact**2 + chord_squared / np.sin(angle) ** 2)

    @cached_property
    def depth(self) -> Floats:
        return self._dimming(self._solutions(_KNOTS[:1]))[:, 0]

    @property
    def mean_depth(self) -> Floats:
        """Average from first to last contact."""
        longest = self.duration.max(keepdims=True)
        return -self.flux(np.zeros(1), longest)[:, 0] * longest / self.duration

    def one(self, index: int) -> Profiles:
        return replace(self, impact=self.impact[[index]], parameters=self.parameters[[index]])

    def with_parameters(self, parameters: Floats) -> Profiles:
        return Profiles(self.period, self.impact, parameters, self.limb_darkening)

    def with_depth(self, depth: float, rounds: int) -> Profiles:
        """Each round comes nearer, as depth goes as the overlap to a power between 1.5 and 2.5."""
        profiles = self
        for _ in range(rounds):
            parameters = profiles.parameters.copy()
            parameters[:, 0] += np.log(depth / profiles.depth) / 2
            profiles = self.with_parameters(parameters)
        return profiles

    def with_neighbours(self) -> Profiles:
        """These profiles, then each with a small step in every parameter: see `differences`."""
        parameters = (self.parameters + _STEPS).reshape(-1, 3)
        return replace(self, impact=np.concatenate([self.impact] * 4), parameters=parameters)

    def flux(self, offset: Floats, exposure: Floats) -> Floats:
        """(profiles, offsets): change of flux averaged over each exposure, negative in transit."""
        return self._flux(self._at_knots, offset, exposure)

    def flux_of_neighbours(self, offset: Floats, exposure: Floats) -> Floats:
        """That of `with_neighbours`. Only a step in the overlap changes the geometry."""
        near, count = self.with_neighbours(), len(self.impact)
        solutions = near._solutions(_KNOTS, 2 * count)
        solutions = np.concatenate([solutions, solutions[:count], solutions[:count]])
        return near._flux(near._dimming(solutions), offset, exposure)

    @cached_property
    def _at_knots(self) -> Floats:
        return self._dimming(self._solutions(_KNOTS))

    def _flux(self, dimming: Floats, offset: Floats, exposure: Floats) -> Floats:
        flux = np.empty((len(dimming), len(offset)))
        _exposed(dimming, self.duration, offset, exposure, np.empty(len(_KNOTS)), flux)
        return flux

    def _solutions(self, position: Floats, count: int | None = None) -> Floats:
        """(profiles, positions, 3): the visible light of exoplanet-core's three basic stars."""
        places = np.empty((2, count or len(self.impact), len(position)))
        _place(self.period, self.impact, self.parameters, position, places)
        return quad_solution_vector(places[0], places[1])

    def _dimming(self, solutions: Floats) -> Floats:
        """(profiles, positions): the share of the star's light that is hidden."""
        dimming, u2 = np.empty(solutions.shape[:2]), self.limb_darkening[1]
        _darken(solutions, _law(u2), self.parameters, u2, dimming)
        return dimming


@kernel
def _darken(solutions: Floats, law: Floats, parameters: Floats, u2: float, out: Floats) -> None:
    for profile in range(len(out)):
        u1 = parameters[profile, 2]
        for place in range(out.shape[1]):
            visible = 0.0
            for term in range(3):
                visible += solutions[profile, place, term] * (law[term, 0] + u1 * law[term, 1])
            out[profile, place] = 1 - visible / (1 - u1 / 3 - u2 / 6)


@kernel
def _place(
    period: float, impact: Floats, parameters: Floats, position: Floats, out: Floats
) -> None:
    """The planet's separation from the star's centre, and its radius, at each position."""
    for profile in range(out.shape[1]):
        ratio = np.exp(parameters[profile, 0]) + max(impact[profile] - 1, 0.0)
        angle = np.pi * np.exp(parameters[profile, 1]) / period
        reach = ((1 + ratio) ** 2 - impact[profile] ** 2) / np.sin(angle) ** 2
        for place in range(len(position)):
            along = reach * np.sin(position[place] * angle) ** 2
            # exoplanet-core is far off one rounding error below separation = ratio: step aside.
            out[0, profile, place] = np.sqrt(impact[profile] ** 2 + along) + 1e-12
            out[1, profile, place] = ratio


@kernel
def _exposed(
    dimming: Floats, duration: Floats, offset: Floats, exposure: Floats, area: Floats, flux: Floats
) -> None:
    """Average profiles that are straight between the knots over each exposure."""
    for profile in range(len(dimming)):
        own, half, area[0] = dimming[profile], duration[profile] / 2, 0.0
        for knot in range(_INTERVALS):
            area[knot + 1] = area[knot] + (own[knot] + own[knot + 1]) * _WIDTHS[knot] / 2
        for point in range(len(offset)):
            total = 0.0
            for side in (-0.5, 0.5):
                edge = offset[point] + side * exposure[point]
                position = min(abs(edge) / half, 1.0)
                knot = min(int(_INTERVALS * (1 - np.sqrt(1 - position))), _INTERVALS - 1)
                rest = position - _KNOTS[knot]
                mean = own[knot] + (own[knot + 1] - own[knot]) / _WIDTHS[knot] * rest / 2
                total -= 2 * side * np.sign(edge) * (area[knot] + rest * mean)
            flux[profile, point] = total * half / exposure[point]


def differences(values: Floats) -> tuple[Floats, Floats]:
    """From values taken `with_neighbours`: (profiles, k) values and (profiles, 3, k) slopes."""
    values = values.reshape(4, -1, values.shape[-1])
    return values[0], ((values[1:] - values[0]) / _STEP).swapaxes(0, 1)


def lookalikes(impact: Floats, model: Profiles) -> Profiles:
    """Profiles at other impact parameters with the depth and area of one model."""
    parameters = model.parameters.repeat(len(impact), axis=0)
    parameters[:, 0] = np.log(model.depth[0]) / 2
    profiles = replace(model, impact=impact, parameters=parameters).with_depth(model.depth[0], 4)
    parameters = profiles.parameters.copy()
    parameters[:, 1] += np.log(model.mean_depth / profiles.mean_depth)
    return bounded(profiles.with_parameters(parameters))


def limits_of(profiles: Profiles) -> Floats:
    """Within these the geometry exists, and the limb is neither bright nor negative."""
    highest = [math.log(1.2), math.log(0.45 * profiles.period), 1 - profiles.limb_darkening[1]]
    return np.array([[math.log(1e-4), math.log(1e-3), 0.0], highest])


def bounded(profiles: Profiles) -> Profiles:
    lowest, highest = limits_of(profiles)
    return profiles.with_parameters(np.minimum(np.maximum(profiles.parameters, lowest), highest))
