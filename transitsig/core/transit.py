"""When transits happen, and the one shape that the search looks for."""

import math
from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats, Integers

LIMB_DARKENING = (0.49, 0.21)  # quadratic; keeps over 99.8% of the SNR across ordinary stars
_TEMPLATE_RADIUS_RATIO = 0.04
_TEMPLATE_STEPS = 1024
_DETACHED = 0.05  # of the orbit in transit


@dataclass(frozen=True)
class Ephemeris:
    """A periodic train of transits. All in days; the duration is first to last contact."""

    period: float
    epoch: float
    duration: float

    @property
    def is_detached(self) -> bool:
        """Whether the transits are so brief that no smooth variation could pass for them."""
        return self.duration < _DETACHED * self.period

    def number(self, time: Floats) -> Integers:
        """The nearest transit, counted from the epoch."""
        return np.rint((time - self.epoch) / self.period).astype(np.int64)

    def offset(self, time: Floats) -> Floats:
        """Days from the nearest mid-transit."""
        return time - self.epoch - self.number(time) * self.period

    def times(self, start: float, end: float) -> Floats:
        """Mid-times of the transits that touch the span from start to end."""
        first = math.ceil((start - self.duration / 2 - self.epoch) / self.period)
        last = math.floor((end + self.duration / 2 - self.epoch) / self.period)
        return self.epoch + self.period * np.arange(first, last + 1.0)


def _template_integral() -> Floats:
    """∫U dx from first contact, for a small planet crossing the middle of the disc."""
    ratio = _TEMPLATE_RADIUS_RATIO
    position = (1 + ratio) * (2 * (np.arange(_TEMPLATE_STEPS) + 0.5) / _TEMPLATE_STEPS - 1)
    across = np.linspace(-1, 1, 65)
    radius = position[:, None] + ratio * across
    dimming = 1 - np.sqrt(np.clip(1 - radius**2, 0, None))
    brightness = 1 - LIMB_DARKENING[0] * dimming - LIMB_DARKENING[1] * dimming**2
    blocked = (brightness * (abs(radius) < 1) * np.sqrt(1 - across**2)).sum(axis=1)
    return np.r_[0, np.cumsum(blocked / blocked.max())] / _TEMPLATE_STEPS


TEMPLATE_INTEGRAL = _template_integral()


def template(offset: Floats, duration: Floats | float, exposure: Floats | float) -> Floats:
    """U of eq. 34, averaged over each exposure: 1 at mid-transit, 0 out of transit."""
    knots = np.linspace(-0.5, 0.5, len(TEMPLATE_INTEGRAL))
    after = np.interp((offset + exposure / 2) / duration, knots, TEMPLATE_INTEGRAL)
    before = np.interp((offset - exposure / 2) / duration, knots, TEMPLATE_INTEGRAL)
    return (after - before) * duration / exposure
