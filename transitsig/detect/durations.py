"""How long real transits last, as a share of τ_K: the paper's realistic prior (section V.3.3)."""

from dataclasses import dataclass, field
from functools import cache, lru_cache

import numpy as np

from transitsig.core.arrays import Floats

_ECCENTRICITY_BETA = (0.867, 3.03)  # Kipping (2013)
_STEP = 0.02
LN_RATIO = _STEP * np.arange(-300, 301)


@dataclass(frozen=True)
class DurationRatio:
    """The distribution of ln(τ / τ_K)."""

    density: Floats  # at LN_RATIO
    _quantiles: dict[float, float] = field(default_factory=dict)

    def pdf(self, ln_ratio: Floats) -> Floats:
        return np.interp(ln_ratio, LN_RATIO, self.density)

    def quantile(self, share: float) -> float:
        """τ / τ_K, not its logarithm."""
        if share not in self._quantiles:
            below = _STEP * np.cumsum(self.density)
            self._quantiles[share] = float(np.exp(np.interp(share, below, LN_RATIO + _STEP / 2)))
        return self._quantiles[share]


@lru_cache(maxsize=16)
def duration_ratio(ln_density_err: float) -> DurationRatio:
    """For a star of uncertain density."""
    star = np.exp(-np.minimum((LN_RATIO / max(ln_density_err / 3, _STEP)) ** 2 / 2, 100))
    density = np.convolve(_of_orbits(), star, "same")
    return DurationRatio(density / density.sum() / _STEP)


@cache
def _of_orbits() -> Floats:
    """τ / τ_K = √(1 − b²) √(1 − e²) / (1 + e sin ω)."""
    edges = np.r_[LN_RATIO - _STEP / 2, LN_RATIO[-1] + _STEP / 2]
    chord = -np.diff(np.sqrt(1 - np.minimum(np.exp(2 * edges), 1)))  # b is uniform

    eccentricity = (np.arange(150)[:, None] + 0.5) / 150
    closeness = 1 + eccentricity * np.sin(np.pi * ((np.arange(40) + 0.5) / 40 - 0.5))
    alpha, beta = _ECCENTRICITY_BETA
    transit_chance = closeness / (1 - eccentricity**2)
    weight = eccentricity ** (alpha - 1) * (1 - eccentricity) ** (beta - 1) * transit_chance
    ln_slowness = np.log(np.sqrt(1 - eccentricity**2) / closeness)
    orbit, _ = np.histogram(ln_slowness, edges, weights=weight)
    return np.convolve(chord, orbit, "same")
