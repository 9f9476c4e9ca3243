"""A smooth power spectrum that keeps narrow lines, and the whitening filter that it implies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, special

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.compiled import kernel
from transitsig.noise.combs import locked_in_dips

_LOWEST_POWER = 1e-18  # a scatter of 0.001 ppm, so that noiseless input stays finite
_DYNAMIC_RANGE = 1e13  # what Levinson's recursion takes in float64
_LINE_SIGMA = 4.5
_LINE_CONTRAST = 2.0


@dataclass(frozen=True)
class Spectrum:
    """Power from zero to the Nyquist frequency, scaled so that white noise has its variance."""

    exposure: float
    order: int  # cells that the whitening filter looks back
    power: Floats
    continuum: Floats  # the same without its lines
    measured: Floats

    @property
    def frequency(self) -> Floats:
        """Cycles a day."""
        return np.linspace(0, 0.5 / self.exposure, len(self.power))

    @cached_property
    def autocovariance(self) -> Floats:
        floor = max(self.power.max() / _DYNAMIC_RANGE, _LOWEST_POWER)
        return fft.irfft(np.maximum(self.power, floor))

    def whitening_filter(self, order: int) -> Floats:
        """Taps a such that a * x is unit white noise: 1 / |F{a}|² is the spectrum."""
        taps = np.zeros(order + 1)
        _levinson(self.autocovariance, taps)
        return taps

    @cached_property
    def toeplitz(self) -> Floats:
        """A row of the inverse covariance far from gaps, from lag -order to order."""
        taps = self.whitening_filter(self.order)
        return np.correlate(taps, taps, "full")


@kernel
def _levinson(autocovariance: Floats, taps: Floats) -> None:
    taps[0] = 1.0
    variance = autocovariance[0]
    for order in range(1, len(taps)):
        overlap = 0.0
        for lag in range(order):
            overlap += taps[lag] * autocovariance[order - lag]
        reflection = -overlap / variance
        if abs(reflection) >= 1:
            break
        for lag in range(order // 2 + 1):
            near, far = taps[lag], taps[order - lag]
            taps[lag], taps[order - lag] = near + reflection * far, far + reflection * near
        variance *= 1 - reflection**2
    for lag in range(len(taps)):
        taps[lag] /= np.sqrt(variance)


def chunk_transforms(series: Floats, size: int) -> Floats:
    """The FFTs of consecutive chunks of a series that is close to white."""
    chunks = np.zeros((-(-len(series) // size), size))
    chunks.ravel()[: len(series)] = series
    return fft.rfft(chunks)


def summed_power(transforms: Floats) -> Floats:
    return (transforms.real**2 + transforms.imag**2).sum(axis=0)


def smooth_power(
    measured: Floats, transforms: Floats, modes_per_bin: float
) -> tuple[Floats, Floats]:
    """The power with the star's own lines, and the continuum, in bands that widen with frequency.

    `transforms` are those of the flux, in chunks; only their phases matter.
    """
    measured = np.maximum(measured, _LOWEST_POWER)
    edges = _band_edges(len(measured), modes_per_bin)
    starts, ln_frequency = edges[:-1], np.log(np.arange(len(measured)) + 0.5)
    centres = np.add.reduceat(ln_frequency, starts) / np.diff(edges)

    def through_bands(ln_values: Floats) -> Floats:
        return np.exp(np.interp(ln_frequency, centres, ln_values))

    # A mean of logarithms is hardly moved by lines; the digamma term undoes its bias.
    averaged = max(modes_per_bin, 1.0)
    ln_bands = np.add.reduceat(np.log(measured), starts) / np.diff(edges)
    continuum = through_bands(ln_bands + np.log(averaged) - special.digamma(averaged))
    ratio = measured / continuum
    line = stands_out(ratio, modes_per_bin, (1, 3, 9), _LINE_SIGMA, _LINE_CONTRAST)
    clear = np.add.reduceat(np.where(line, 1, ratio), starts) / np.diff(edges)
    continuum *= through_bands(np.log(clear))
    line &= ~locked_in_dips(line, transforms, modes_per_bin)
    return np.where(line, np.maximum(measured, continuum), continuum), continuum


def _band_edges(bins: int, modes_per_bin: float) -> Integers:
    edges = [0]
    while edges[-1] < bins:
        modes = 6 + (edges[-1] * modes_per_bin) ** 0.8
        edges.append(edges[-1] + max(1, round(modes / modes_per_bin)))
    return np.array([*edges[: max(1, len(edges) - 2)], bins])


def stands_out(
    ratio: Floats, modes_per_bin: float, widths: tuple[int, ...], sigma: float, contrast: float
) -> Booleans:
    """Bins in a run, of any of the odd widths, whose mean is too high for a χ² with mean 1."""
    found = np.zeros(len(ratio), dtype=bool)
    for width in widths:
        modes = max(1.0, width * modes_per_bin)
        # Wilson and Hilferty's quantile of the gamma distribution.
        limit = max(contrast, (1 - 1 / (9 * modes) + sigma / (3 * np.sqrt(modes))) ** 3)
        high = running_sum(np.where(found, np.minimum(ratio, 2), ratio), width) > width * limit
        if high.any():
            found |= running_sum(high, width) > 0
    return found


def running_sum(values: Floats, width: int) -> Floats:
    """Sum over an odd number of neighbours, cut short at the ends."""
    if width == 1:
        return values
    half = width // 2
    total = np.zeros(len(values) + 2 * half + 1)
    np.cumsum(values, out=total[half + 1 : half + 1 + len(values)])
    total[half + 1 + len(values) :] = total[half + len(values)]
    return total[2 * half + 1 :] - total[: len(values)]
