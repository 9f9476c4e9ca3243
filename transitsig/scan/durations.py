"""How long real transits last, as a share of τ_K: the paper's realistic prior (section V.3.3)."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from transitsig.core.arrays import Floats

_ECCENTRICITY_BETA = (0.867, 3.03)  # Kipping (2013)
_STEP = 0.02
_LN_RATIO = _STEP * np.arange(-300, 301)


@dataclass(frozen=True)
class DurationRatio:
    """The distribution of ln(τ / τ_K)."""

    density: Floats  # at _LN_RATIO

    def pdf(self, ln_ratio: Floats) -> Floats:
        return np.interp(ln_ratio, _LN_RATIO, self.density)

    def quantile(self, share: float) -> float:
        """τ / τ_K, not its logarithm."""
        below = _STEP * np.cumsum(self.density)
        return float(np.exp(np.interp(share, below, _LN_RATIO + _STEP / 2)))


@lru_cache(maxsize=16)
def duration_ratio(ln_density_err: float) -> DurationRatio:
    """τ / τ_K = √(1 − b²) √(1 − e²) / (1 + e sin ω), for a star of uncertain density."""
    edges = np.r_[_LN_RATIO - _STEP / 2, _LN_RATIO[-1] + _STEP / 2]
    chord = -np.diff(np.sqrt(1 - np.minimum(np.exp(2 * edges), 1)))  # b is uniform

    eccentricity = (np.arange(150)[:, None] + 0.5) / 150
    closeness = 1 + eccentricity * np.sin(np.pi * ((np.arange(40) + 0.5) / 40 - 0.5))
    alpha, beta = _ECCENTRICITY_BETA
    transit_chance = closeness / (1 - eccentricity**2)
    weight = eccentricity ** (alpha - 1) * (1 - eccentricity) ** (beta - 1) * transit_chance
    ln_slowness = np.log(np.sqrt(1 - eccentricity**2) / closeness)
    orbit, _ = np.histogram(ln_slowness, edges, weights=weight)

    star = np.exp(-((_LN_RATIO / max(ln_density_err / 3, _STEP)) ** 2) / 2)
    density = np.convolve(np.convolve(chord, orbit, "same"), star, "same")
    return DurationRatio(density / density.sum() / _STEP)
