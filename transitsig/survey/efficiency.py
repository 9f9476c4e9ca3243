"""The chance of finding any planet, from the two depths that `sensitivity` gives at each period.

    chance = window × Φ((ln depth − middle) / width)

The middle and the width put this curve through 50% and 90% at those depths.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from transitsig.core.arrays import Floats, Integers, Records
from transitsig.core.transit import LIMB_DARKENING

EARTH_RADIUS = 6378.1 / 695700  # solar radii
# `sensitivity` holds for impact parameters from 0 to 0.8. Planets beyond give less SNR.
TYPICAL_IMPACT = 0.4
_IMPACTS = ((TYPICAL_IMPACT, 0.8), (0.825, 0.05), (0.875, 0.05), (0.925, 0.05), (0.975, 0.05))
# For a star whose gaps leave no period with the depth that would give one of these.
_USUAL_SNR, _USUAL_WIDTH = 7.5, 0.2
_LEAST_WIDTH = 0.03
_STRIDE = 64.0  # in ln period, between one star's rows and the next's
_ROUNDING = 1e-5  # a catalogue's periods are in single precision


class Curves(NamedTuple):
    """At some stars and periods. The window is 0 outside the range searched."""

    window: Floats
    middle: Floats  # ln ppm
    width: Floats
    ln_noise: Floats  # ln ppm

    def chance(self, depth_ppm: Floats | float) -> Floats:
        return self.window * ndtr((np.log(depth_ppm) - self.middle) / self.width)

    def chance_at_radius(self, radius_ratio: Floats) -> Floats:
        """For planets that transit, with any impact parameter."""
        parts = (share * self.chance(equivalent_depth(radius_ratio, b)) for b, share in _IMPACTS)
        return np.sum(list(parts), axis=0)

    def as_measured(self) -> Curves:
        """Against the measured depth: noise lifts a transit over the threshold and deepens it."""
        noise = np.exp(self.ln_noise - self.middle)
        return self._replace(width=np.sqrt(np.fmax(self.width**2 - noise**2, _LEAST_WIDTH**2)))

    def mean_between(self, radius_ratios: Floats) -> Floats:
        """`chance_at_radius`, averaged in ln radius between the edges along the last axis."""
        total = np.zeros(())
        for impact, share in _IMPACTS:
            z = (np.log(equivalent_depth(radius_ratios, impact)) - self.middle) / self.width
            integral = z * ndtr(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)  # of Φ
            total = total + share * np.diff(integral) / np.diff(z)
        return self.window * total


@dataclass(frozen=True)
class Efficiency:
    """The curves of many stars, each at its own periods."""

    names: Records
    bounds: Integers  # of each star's rows
    ln_period: Floats
    curves: Curves

    @classmethod
    def of(cls, sensitivity: Records) -> Efficiency:
        """From rows that keep each star together."""
        names = sensitivity["target"]
        starts = np.flatnonzero(np.r_[True, names[1:] != names[:-1]][: len(names)])
        bounds = np.r_[starts, len(names)]
        first = np.repeat(starts, np.diff(bounds))
        period, depth_50, depth_90, noise = (
            np.log(sensitivity[name].astype(float))
            for name in ("period_days", "depth_50_ppm", "depth_90_ppm", "noise_ppm")
        )
        window = np.where(np.isfinite(noise), sensitivity["window"].astype(float), 0)
        noise = _continued(noise, first, 0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            z_50, z_90 = ndtri(0.5 / window), ndtri(0.9 / window)
            width = np.where(np.isfinite(z_90), (depth_90 - depth_50) / (z_90 - z_50), np.nan)
            width = np.fmax(_continued(width, first, _USUAL_WIDTH), _LEAST_WIDTH)
            threshold = _continued(depth_50 - width * z_50 - noise, first, math.log(_USUAL_SNR))
        return cls(names[starts], bounds, period, Curves(window, noise + threshold, width, noise))

    def with_threshold(self, snr: float, width: float, plateau: float) -> Efficiency:
        """The same noise and gaps, with a curve that injections have measured."""
        window, _, _, noise = self.curves
        middle, widths = noise + math.log(snr), np.full(len(noise), width)
        return replace(self, curves=Curves(plateau * window, middle, widths, noise))

    def at(self, star: Integers, period: Floats) -> Curves:
        """Stars are places in `names`. The two arrays are broadcast."""
        first, last = self.bounds[star], self.bounds[star + 1] - 1
        ln_period = np.clip(np.log(period), self.ln_period[first], self.ln_period[last])
        wanted = _STRIDE * star + ln_period
        window, *rest = (np.interp(wanted, self._keys, values) for values in self.curves)
        return Curves(window * (abs(ln_period - np.log(period)) < _ROUNDING), *rest)

    @cached_property
    def _keys(self) -> Floats:
        """Ascending through all the stars, so that one interpolation serves them all."""
        return (
            _STRIDE * np.repeat(np.arange(len(self.names)), np.diff(self.bounds)) + self.ln_period
        )

    def chance(self, name: bytes, period: float, depth_ppm: float) -> float:
        """NaN for a star that has no rows."""
        star = np.flatnonzero(self.names == name)
        if not len(star):
            return math.nan
        return float(self.at(star, np.array([period])).chance(depth_ppm)[0])


def equivalent_depth(radius_ratio: Floats, impact: float) -> Floats:
    """In ppm: the depth of a typical transit that has the SNR of this small planet's."""
    first, second = LIMB_DARKENING
    dimming = 1 - math.sqrt(1 - impact**2)
    brightness = (1 - first * dimming - second * dimming**2) / (1 - first / 3 - second / 6)
    duration_ratio = math.sqrt((1 - impact**2) / (1 - TYPICAL_IMPACT**2))
    return 1e6 * radius_ratio**2 * brightness * math.sqrt(duration_ratio)


def _continued(values: Floats, first: Integers, usual: float) -> Floats:
    """Each value that is not finite takes the last that is among its star's, from row `first`."""
    last = np.maximum.accumulate(np.where(np.isfinite(values), np.arange(len(values)), -1))
    return np.where(last >= first, values[last], usual)
