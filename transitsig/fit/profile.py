"""Limb-darkened transit profiles, many at a time, in the coordinates that the fit moves in."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from exoplanet_core.core import get_cl
from exoplanet_core.numpy.ops import quad_solution_vector

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel

_STEP = 1e-3
_INTERVALS = 40
# Times from mid-transit over half the duration, crowded toward the last contact.
_KNOTS = 1 - np.linspace(1, 0, _INTERVALS + 1) ** 2
_WIDTHS = np.diff(_KNOTS)


@lru_cache(maxsize=8)
def _laws(u2: float) -> list[Floats]:
    """get_cl is a ratio of terms linear in u1, so two calls give it for every u1."""
    return [get_cl(u1, u2) * (1 - u1 / 3 - u2 / 6) for u1 in (0.0, 1.0)]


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

    @property
    def radius_ratio(self) -> Floats:
        return np.exp(self.parameters[:, 0]) + np.maximum(self.impact - 1, 0)

    @property
    def duration(self) -> Floats:
        return np.exp(self.parameters[:, 1])

    @property
    def u1(self) -> Floats:
        return self.parameters[:, 2]

    @property
    def orbit_size(self) -> Floats:
        angle = np.pi * self.duration / self.period
        return np.sqrt(self.impact**2 + self._chord_squared / np.sin(angle) ** 2)

    @property
    def depth(self) -> Floats:
        return self._blocked_at(self.impact[:, None], self.radius_ratio)[:, 0]

    @property
    def mean_depth(self) -> Floats:
        """Average from first to last contact."""
        return np.trapezoid(self._blocked(_KNOTS), _KNOTS)

    def one(self, index: int) -> Profiles:
        return replace(self, impact=self.impact[[index]], parameters=self.parameters[[index]])

    def with_neighbours(self) -> Profiles:
        """These profiles, then each with a small step in every parameter: see `differences`."""
        steps = _STEP * np.eye(4, 3, k=-1)
        parameters = (self.parameters + steps[:, None]).reshape(-1, 3)
        return replace(self, impact=np.tile(self.impact, 4), parameters=parameters)

    def flux(self, offset: Floats, exposure: Floats) -> Floats:
        """(profiles, offsets): change of flux averaged over each exposure, negative in transit."""
        flux = np.empty((len(self.impact), len(offset)))
        _exposed(
            self._blocked(_KNOTS), self.duration / 2, offset, exposure, np.empty(len(_KNOTS)), flux
        )
        return flux

    @property
    def _chord_squared(self) -> Floats:
        return (1 + self.radius_ratio) ** 2 - self.impact**2

    def _blocked(self, position: Floats) -> Floats:
        angle = np.pi * self.duration[:, None] / self.period
        along = self._chord_squared[:, None] * (np.sin(position * angle) / np.sin(angle)) ** 2
        return self._blocked_at(np.sqrt(self.impact[:, None] ** 2 + along), self.radius_ratio)

    def _blocked_at(self, separation: Floats, radius_ratio: Floats) -> Floats:
        # exoplanet-core is far off one rounding error below separation = ratio: step aside.
        separation = separation + 1e-12
        ratio = radius_ratio.repeat(separation.shape[1]).reshape(separation.shape)
        u1, u2 = self.u1[:, None], self.limb_darkening[1]
        at_0, at_1 = _laws(u2)
        law = (at_0 + u1 * (at_1 - at_0)) / (1 - u1 / 3 - u2 / 6)
        return 1 - (quad_solution_vector(separation, ratio) @ law[:, :, None])[..., 0]


@kernel
def _exposed(
    blocked: Floats, half: Floats, offset: Floats, exposure: Floats, area: Floats, flux: Floats
) -> None:
    """Average profiles that are straight between the knots over each exposure."""
    for profile in range(len(half)):
        own, area[0] = blocked[profile], 0.0
        for knot in range(_INTERVALS):
            area[knot + 1] = area[knot] + (own[knot] + own[knot + 1]) * _WIDTHS[knot] / 2
        for point in range(len(offset)):
            total = 0.0
            for side in (-0.5, 0.5):
                edge = offset[point] + side * exposure[point]
                position = min(abs(edge) / half[profile], 1.0)
                knot = min(int(_INTERVALS * (1 - np.sqrt(1 - position))), _INTERVALS - 1)
                rest = position - _KNOTS[knot]
                mean = own[knot] + (own[knot + 1] - own[knot]) / _WIDTHS[knot] * rest / 2
                total -= 2 * side * np.sign(edge) * (area[knot] + rest * mean)
            flux[profile, point] = total * half[profile] / exposure[point]


def differences(values: Floats) -> tuple[Floats, Floats]:
    """From values taken `with_neighbours`: (profiles, k) values and (profiles, 3, k) slopes."""
    values = values.reshape(4, -1, values.shape[-1])
    return values[0], ((values[1:] - values[0]) / _STEP).swapaxes(0, 1)


def lookalikes(impact: Floats, model: Profiles) -> Profiles:
    """Profiles at other impact parameters with the depth and area of one model."""
    depth = model.depth[0]
    parameters = np.tile(model.parameters[0], (len(impact), 1))
    parameters[:, 0] = np.log(depth) / 2
    profiles = replace(model, impact=impact, parameters=parameters)
    for _ in range(4):  # depth goes as the overlap to a power between 1.5 and 2.5
        parameters[:, 0] += np.log(depth / profiles.depth) / 2
    parameters[:, 1] += np.log(model.mean_depth / profiles.mean_depth)
    return bounded(profiles)


def bounded(profiles: Profiles) -> Profiles:
    """Keep the parameters where the geometry exists and the limb is neither bright nor negative."""
    lowest = [np.log(1e-4), np.log(1e-3), 0.0]
    highest = [np.log(1.2), np.log(0.45 * profiles.period), 1 - profiles.limb_darkening[1]]
    return replace(profiles, parameters=np.clip(profiles.parameters, lowest, highest))
