"""What else repeats at a candidate's period: a secondary eclipse, a bump, or a smooth wave."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import log_ndtr

from transitsig.arrays import Floats
from transitsig.inference.fit import Solution
from transitsig.inference.fit_series import Series, ratio
from transitsig.noise.events import Events
from transitsig.stats.linear import LinearFit, fit_linear
from transitsig.stats.periodogram import fit_sinusoid
from transitsig.stats.significance import log_p_from_false_alarms, sigma_from_log_p
from transitsig.transit import Ephemeris, template

_DURATION_FACTORS = (0.5, 1.0, 2.0)
_BINS_PER_DURATION = 8
_TRIALS_PER_DURATION = 10  # independent dips tried in one duration's worth of phase
_HARMONICS = 3
_CLEARLY_NO_WAVE = 0.4
_SMOOTH = 0.3  # cycles in one duration; a sum of faster waves could draw the transit itself


@dataclass(frozen=True)
class Feature:
    """A dip or a bump at one phase. The depth is positive for either."""

    phase: float
    duration: float
    depth: float
    depth_err: float
    snr: float  # discounted if its events disagree, or if one of them carries it
    trials: float

    @property
    def sigma(self) -> float:
        ln_expected = float(log_ndtr(-self.snr)) + math.log(self.trials)
        return max(sigma_from_log_p(log_p_from_false_alarms(ln_expected)), 0.0)


NO_FEATURE = Feature(math.nan, math.nan, math.nan, math.nan, math.nan, 1.0)


class Fold:
    """C⁻¹ (data − transits), folded at the candidate's period."""

    def __init__(self, events: Events, solution: Solution) -> None:
        self.events, self.ephemeris = events, solution.ephemeris
        period, duration = self.ephemeris.period, self.ephemeris.duration
        self.cells = np.flatnonzero(events.noise.usable)
        self.time = events.noise.cells.time[self.cells]
        self.exposure = events.noise.cells.exposure[self.cells]
        self.weigh = partial(events.weigh, self.cells, duration=duration)
        self.residual = solution.nearby.residual[self.cells]

        self.size = 2 * math.ceil(_BINS_PER_DURATION * period / duration / 2)
        turns = (self.time - self.ephemeris.epoch) / period
        self.bins = np.rint(turns * self.size).astype(np.intp) % self.size
        self.phase = np.arange(self.size) / self.size
        self.folded_exposure = np.bincount(self.bins, self.exposure, self.size)
        self.clearance = duration / 2 + abs(solution.schedule.delays).max()

    def secondary(self) -> Feature:
        """The most significant other dip. Half of the prior sits at phase 0.5."""
        duration = self.ephemeris.duration
        trials = 2 * _TRIALS_PER_DURATION * self.ephemeris.period / duration
        dips = [self._measure(0.5, duration, 2.0, 1)]
        dips += [self._strongest(duration * factor, trials, 1) for factor in _DURATION_FACTORS]
        dips = [dip for dip in dips if math.isfinite(dip.depth)]
        if not dips:
            return NO_FEATURE
        best = max(dips, key=lambda dip: dip.snr**2 / 2 * (dip.snr > 0) - math.log(dip.trials))
        return replace(best, snr=self._against_the_fold(best)) if best.sigma > 2 else best

    def brightening(self) -> Feature:
        return self._strongest(self.ephemeris.duration, 1.0, -1)

    def wave_ratio(self, transit_gain: float) -> float:
        """χ² that the period's first harmonics gain beyond chance, over that of the transit."""
        period, duration = self.ephemeris.period, self.ephemeris.duration
        harmonics = range(1, _HARMONICS + 1)
        smooth = max(int(_SMOOTH * period / duration), 1)
        weighted = self.events.weighted(self.cells, duration)

        def ratio_of(waves: list[LinearFit]) -> float:
            gains = [float(2 * wave.energy - wave.rank) for wave in waves]
            return max(sum(gains[:smooth]), *gains, 0) / transit_gain

        # First as if the data had no gaps, which needs no transforms and clears most planets.
        folded = np.bincount(self.bins, weighted, self.size)
        rough = ratio_of(
            [
                fit_sinusoid(
                    self.phase, k, folded, partial(np.multiply, self._precision(k / period))
                )
                for k in harmonics
            ]
        )
        if rough < _CLEARLY_NO_WAVE:
            return rough
        time = self.time - self.ephemeris.epoch
        return ratio_of([fit_sinusoid(time, k / period, weighted, self.weigh) for k in harmonics])

    def _precision(self, frequency: float) -> Floats:
        """1 / power at this frequency, summed over the cells of each phase bin."""
        noise = self.events.noise
        power = np.array(
            [np.interp(frequency, each.frequency, each.power) for each in noise.spectra]
        )
        return np.bincount(self.bins, 1 / power[noise.cells.group[self.cells]], self.size)

    def _scan(self, residual: Floats, duration: float) -> Floats:
        """A dip's SNR at each phase, up to a factor. NaN near the transit and in gaps."""
        step = self.ephemeris.period / self.size
        reach = min(math.ceil(duration / step / 2), self.size // 2)
        shape = template(step * np.arange(-reach, reach + 1), duration, step)

        def slide(values: Floats, kernel: Floats) -> Floats:
            return np.convolve(
                values.take(range(-reach, self.size + reach), mode="wrap"), kernel, "valid"
            )

        signal = -slide(np.bincount(self.bins, residual, self.size), shape)
        weight = slide(self.folded_exposure, shape**2)
        clear = self._days_from(0.0) > self.clearance + duration / 2
        return signal / np.sqrt(np.where(clear & (weight > 0.2 * weight.max()), weight, np.nan))

    def _days_from(self, phase: float) -> Floats:
        return abs((self.phase - phase + 0.5) % 1 - 0.5) * self.ephemeris.period

    def _strongest(self, duration: float, trials: float, sign: int) -> Feature:
        scan = sign * self._scan(self.residual, duration)
        if np.isnan(scan).all():
            return NO_FEATURE
        return self._measure(float(self.phase[np.nanargmax(scan)]), duration, trials, sign)

    def _train(self, phase: float, duration: float) -> Ephemeris:
        period = self.ephemeris.period
        return Ephemeris(period, self.ephemeris.epoch + phase * period, duration)

    def _shape(self, train: Ephemeris, phase: float) -> tuple[Floats, Floats]:
        """The cells that a train touches, and its template there."""
        reach = (train.duration + self.exposure.max() + train.period / self.size) / 2
        during = np.flatnonzero((self._days_from(phase) < reach)[self.bins])
        offset = train.offset(self.time[during])
        return during, template(offset, train.duration, self.exposure[during])

    def _measure(self, phase: float, duration: float, trials: float, sign: int) -> Feature:
        train = self._train(phase, duration)
        during, shape = self._shape(train, phase)
        numbers, event = np.unique(train.number(self.time[during]), return_inverse=True)
        if not len(numbers):
            return NO_FEATURE
        signal = -sign * np.bincount(event, shape * self.residual[during])
        _, weight, coverage = self.events.measure(train.epoch + train.period * numbers, duration)
        depths = Series(ratio(signal, weight), weight * (coverage > 0.3), np.ones((len(signal), 1)))
        if not depths.weight.any():
            return NO_FEATURE
        widened = depths.widened(3)
        snr = min(widened.snr, 2.5 * depths.without_strongest().snr)
        return Feature(phase, duration, widened.mean, widened.weight.sum() ** -0.5, snr, trials)

    def _against_the_fold(self, dip: Feature) -> float:
        """The dip's SNR above the fold's slow waves, in units of the fold's own roughness."""
        during, shape = self._shape(self._train(dip.phase, dip.duration), dip.phase)
        model = np.zeros(len(self.cells))
        model[during] = -shape
        weighed = self.weigh(model[None])[0]
        weight = model @ weighed
        rest = self.residual - weighed * (model @ self.residual) / weight
        scan = self._scan(rest, dip.duration) * math.sqrt(shape**2 @ self.exposure[during] / weight)
        free = np.isfinite(scan) & (self._days_from(dip.phase) > dip.duration)
        independent = free.mean() * self.ephemeris.period / dip.duration
        if independent < 1:
            return dip.snr
        # A phase curve has two harmonics, if there is room to tell them from the dip.
        turns = 2 * np.pi * (self.phase[free] - dip.phase)
        harmonics = np.arange(3 if independent > 6 else 1)[:, None]
        waves = np.vstack([np.cos(harmonics * turns), np.sin(harmonics[1:] * turns)])
        amplitudes = fit_linear(waves @ scan[free], waves @ waves.T).weights
        spread = 1.48 * np.median(abs(scan[free] - amplitudes @ waves))
        snr = dip.snr * (1 - max(amplitudes[: len(harmonics)].sum(), 0) * dip.depth_err / dip.depth)
        return float(snr / max(spread / (1 + 1 / math.sqrt(independent)), 1.0))
