"""The light curve of a planet on a circular orbit, for fits, simulations and injections."""

import math
from dataclasses import dataclass

import numpy as np
from exoplanet_core import quad_limbdark_light_curve

from transitsig.core.arrays import Floats
from transitsig.core.transit import LIMB_DARKENING, Ephemeris

_SAMPLES_PER_TRANSIT = 60
_MOST_SAMPLES_PER_EXPOSURE = 15


@dataclass(frozen=True)
class Swing:
    """Transit times that run late and early in turn, as near a resonance. All in days."""

    amplitude: float
    period: float
    epoch: float  # when the delay rises through zero

    @classmethod
    def of_terms(cls, sine: float, cosine: float, frequency: float, origin: float) -> Swing:
        """sine · sin x + cosine · cos x, where x = 2π · frequency · (time − origin)."""
        epoch = origin - math.atan2(cosine, sine) / (2 * math.pi * frequency)
        return cls(math.hypot(sine, cosine), 1 / frequency, epoch)

    def delay(self, time: Floats) -> Floats:
        """Of the transit that a fixed period would put at this time."""
        return self.amplitude * np.sin(2 * np.pi * (time - self.epoch) / self.period)


@dataclass(frozen=True)
class Planet:
    period: float  # days
    epoch: float
    radius_ratio: float
    impact: float
    orbit_size: float  # a / R*
    limb_darkening: tuple[float, float] = LIMB_DARKENING
    swing: Swing | None = None

    @property
    def duration(self) -> float:
        """Days from first to last contact."""
        chord = ((1 + self.radius_ratio) ** 2 - self.impact**2) / (
            self.orbit_size**2 - self.impact**2
        )
        return float(self.period / np.pi * np.arcsin(np.sqrt(np.clip(chord, 0, 1))))

    @property
    def depth(self) -> float:
        """Fraction of the light blocked at mid-transit."""
        return float(-self._flux_at(np.zeros(1))[0])

    @property
    def ephemeris(self) -> Ephemeris:
        """The mean ephemeris, without the swing."""
        return Ephemeris(self.period, self.epoch, self.duration)

    def offset(self, time: Floats) -> Floats:
        """Days from the nearest mid-transit, each delayed by the swing."""
        offset = self.ephemeris.offset(time)
        return offset - self.swing.delay(time - offset) if self.swing else offset

    def flux(self, time: Floats, exposure: float) -> Floats:
        """Relative change of flux, averaged over each exposure: negative in transit."""
        offset, duration = self.offset(time), self.duration
        flux = np.zeros(len(time))
        during = abs(offset) < (duration + exposure) / 2
        if duration > 0 and during.any():
            count = min(int(_SAMPLES_PER_TRANSIT * exposure / duration), _MOST_SAMPLES_PER_EXPOSURE)
            samples = exposure * ((np.arange(count | 1) + 0.5) / (count | 1) - 0.5)
            flux[during] = self._flux_at(offset[during, None] + samples).mean(axis=1)
        return flux

    def _flux_at(self, offset: Floats) -> Floats:
        angle = 2 * np.pi * offset / self.period
        separation = np.hypot(self.orbit_size * np.sin(angle), self.impact * np.cos(angle))
        return quad_limbdark_light_curve(*self.limb_darkening, separation, self.radius_ratio)
