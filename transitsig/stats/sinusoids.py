"""The strongest sinusoids of a time series whose noise has an unknown, smooth spectrum.

Stars vary most at low frequency, so each peak is compared with the mean power around it. If m
independent frequencies went into that mean, noise exceeds x times the mean with probability
(1 + x/m)^(−m), where a known spectrum would give e^(−x). So m ln(1 + x/m) takes the place of the
energy in eq. 33. The window is centred on the peak, so a power law only raises the mean.
"""

import math
from dataclasses import dataclass

import numpy as np
from astropy.timeseries import LombScargle
from scipy.optimize import minimize_scalar

from transitsig.core.arrays import Floats
from transitsig.stats.linear import LinearFit, fit_linear
from transitsig.stats.periodogram import (
    effective_baseline,
    sinusoid_covariance,
    sinusoid_features,
    sinusoid_ln_bayes_factor,
    sinusoid_log_p_value,
)

OVERSAMPLING = 5
_WINDOW = 200  # independent frequencies; fewer where that would reach below half the frequency
_FITTED = 1.5  # amplitude, phase and frequency use up so many of them


@dataclass(frozen=True)
class Sinusoid:
    frequency: float  # cycles per unit of time
    frequency_err: float
    amplitude: float  # half the range
    time_of_maximum: float  # near the middle of the data
    snr: float  # against the power at neighbouring frequencies
    ln_bayes_factor: float  # B>1
    log_p_value: float  # of so high a peak anywhere in the band


def find_sinusoids(
    time: Floats, values: Floats, weights: Floats, band: tuple[float, float], count: int = 5
) -> list[Sinusoid]:
    """Fit and subtract sinusoids one at a time, and list `count` of them by significance.

    `time` increases, and `weights` are relative. With a count above 1 the list always holds the
    sinusoid that explains most variance, even if red noise could have made it.
    """
    series = _Series(time, values, weights, band)
    found = [series.extract(series.largest_peak())]
    found += [series.extract(series.most_significant_peak()) for _ in range(count)]

    def ranked(sinusoids: list[Sinusoid]) -> list[Sinusoid]:
        return sorted(sinusoids, key=lambda sinusoid: -sinusoid.ln_bayes_factor)

    return ranked(found)[:1] if count == 1 else ranked(found[:1] + ranked(found[1:])[:-1])


class _Series:
    """A residual and its periodogram, both updated as sinusoids are taken out."""

    def __init__(self, time: Floats, values: Floats, weights: Floats, band: tuple[float, float]):
        self.middle = float(np.average(time, weights=weights))
        self.time, self.weights, self.band = time - self.middle, weights / weights.mean(), band
        self.residual = values - np.average(values, weights=weights)
        self.baseline = effective_baseline(time, weights)
        # Independent frequencies lie 1/observed apart, however long the gaps are.
        strides = np.diff(time)
        cadence = np.minimum(np.r_[strides[0], strides], np.r_[strides, strides[-1]])
        self.observed = float(np.minimum(cadence, np.percentile(cadence, 99)).sum())

        self.step = 1 / (OVERSAMPLING * (time[-1] - time[0]))
        reach = math.ceil(_WINDOW / 2 / self.observed / self.step)
        last = math.ceil(band[1] / self.step) + 1
        self.frequency = self.step * np.arange(1, last + min(reach, last // 2) + 2)
        self.searched = np.arange(max(int(band[0] / self.step) - 1, 0), last - 1)
        self.half_window = np.minimum((np.arange(last) + 1) // 2, reach)
        self._update_power()

    def largest_peak(self) -> int:
        return int(self.searched[self.power[self.searched].argmax()])

    def most_significant_peak(self) -> int:
        mean, independent = self._neighbourhood(self.searched)
        # The peak is still in the mean here. This is m ln(1 + x/m) once it is taken out.
        share = np.minimum(self.power[self.searched] / (mean * independent), 0.99)
        best = self.searched[(-np.maximum(independent - 1, 0) * np.log1p(-share)).argmax()]
        aliases = self.searched[abs(self.searched - best) * self.step * self.observed <= 1]
        return int(aliases[self.power[aliases].argmax()])

    def extract(self, peak: int) -> Sinusoid:
        near = self.frequency[peak]
        bounds = (np.clip([near - self.step, near + self.step], *self.band) - near) / self.step
        best = minimize_scalar(
            lambda shift: -self._fit(near + shift * self.step).energy, bounds=tuple(bounds)
        )
        frequency = float(near + best.x * self.step)
        fit = self._fit(frequency)
        self.residual = self.residual - fit.weights @ self._features(frequency)
        self._update_power()

        mean, independent = map(float, self._neighbourhood(np.array(peak)))
        remaining = max(independent - _FITTED, 0.01)
        ratio = float(fit.energy) * remaining / (mean * independent)
        energy = remaining * math.log1p(ratio / remaining)
        search = (energy, self.band[1] - self.band[0], self.baseline)
        cosine, sine = fit.weights.tolist()
        variance = sinusoid_covariance(max(ratio, 0.5), self.baseline)[0, 0]
        return Sinusoid(
            frequency=frequency,
            frequency_err=math.sqrt(variance) / (2 * math.pi),
            amplitude=math.hypot(cosine, sine),
            time_of_maximum=self.middle + math.atan2(sine, cosine) / (2 * math.pi * frequency),
            snr=math.sqrt(2 * ratio),
            ln_bayes_factor=sinusoid_ln_bayes_factor(*search),
            log_p_value=sinusoid_log_p_value(*search),
        )

    def _features(self, frequency: float) -> Floats:
        """Without their means, so that the level is fitted too."""
        features = sinusoid_features(self.time, frequency)
        return features - (features @ self.weights)[:, None] / len(self.time)

    def _fit(self, frequency: float) -> LinearFit:
        features = self._features(frequency)
        weighted = features * self.weights
        return fit_linear(weighted @ self.residual, weighted @ features.T)

    def _update_power(self) -> None:
        periodogram = LombScargle(self.time, self.residual, self.weights**-0.5, normalization="psd")
        with np.errstate(all="ignore"):  # even sampling sees no sine at the Nyquist frequency
            power = periodogram.power(self.frequency, method="fast")
        possible = (power >= 0) & (power <= self.weights @ self.residual**2)
        self.power = np.where(possible, power, 0)
        # Summed from the high end, where power is least, so that differences keep their digits.
        self.power_above = np.r_[np.cumsum(self.power[::-1])[::-1], 0]

    def _neighbourhood(self, peaks: Floats) -> tuple[Floats, Floats]:
        """The mean power around each peak, and how many independent frequencies it holds."""
        half = self.half_window[peaks]
        total = self.power_above[peaks - half] - self.power_above[peaks + half + 1]
        floor = max(self.power_above[0] * 1e-16, 1e-200)  # data without noise
        width = 2 * half + 1
        return np.maximum(total, floor) / width, width * self.step * self.observed
