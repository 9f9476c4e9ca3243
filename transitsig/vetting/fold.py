"""The data folded at a candidate's period, and the smooth waves in them."""

import math
from functools import partial

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.inference.fit import Solution
from transitsig.noise.events import Events
from transitsig.stats.linear import LinearFit, fit_linear
from transitsig.stats.periodogram import fit_sinusoid, sinusoid_features

_BINS_PER_DURATION = 8
_HARMONICS = (1, 2, 3)
_SMOOTH = 0.3  # cycles in one duration; a sum of faster waves could draw the transit itself
_CLEARLY_NO_WAVE = 0.4
_FEW_STRONG = 0.1  # of the cells; more may be the troughs of a wave
_PHASE_CURVE_CHI2 = 25.0
_ROOM_FOR_PHASE_CURVE = 5  # durations


class Fold:
    """The usable cells in bins of phase. The transit is at phase 0."""

    def __init__(self, events: Events, solution: Solution) -> None:
        self.events, self.ephemeris, noise = events, solution.ephemeris, events.noise
        period, duration = self.ephemeris.period, self.ephemeris.duration
        self.cells = np.flatnonzero(noise.usable)
        self.time, self.exposure = noise.cells.time[self.cells], noise.cells.exposure[self.cells]
        self.residual = solution.nearby.residual[self.cells]  # C⁻¹ (data − transits)
        self.clearance = duration / 2 + abs(solution.schedule.delays).max()

        self.size = 2 * math.ceil(_BINS_PER_DURATION * period / duration / 2)
        turns = (self.time - self.ephemeris.epoch) / period
        self.bins = np.rint(turns * self.size).astype(np.intp) % self.size
        self.phase = np.arange(self.size) / self.size
        self.folded_exposure = self.fold(self.exposure)
        self._cells_per_day = (
            np.bincount(noise.cells.group[self.cells], minlength=len(noise.spectra))
            / self.exposure.sum()
        )

    def fold(self, values: Floats) -> Floats:
        return np.bincount(self.bins, values, self.size)

    def days_from(self, phase: float) -> Floats:
        """For each bin, the shorter way round."""
        return abs((self.phase - phase + 0.5) % 1 - 0.5) * self.ephemeris.period

    def weigh(self, vectors: Floats) -> Floats:
        return self.events.weigh(self.cells, vectors, self.ephemeris.duration)

    def wave_ratio(self, transit_gain: float) -> float:
        """χ² that the period's first harmonics gain beyond chance, over that of the transit."""
        period, duration = self.ephemeris.period, self.ephemeris.duration
        smooth = max(int(_SMOOTH * period / duration), 1)
        weighted = self.events.weighted(self.cells, duration)

        def ratio_of(waves: list[LinearFit]) -> float:
            gains = [float(2 * wave.energy - wave.rank) for wave in waves]
            return max(sum(gains[:smooth]), *gains, 0) / transit_gain

        rough = ratio_of(self._rough_waves(self.fold(weighted), _HARMONICS))
        if rough < _CLEARLY_NO_WAVE:
            return rough
        events, noise = self.events, self.events.noise
        # A lone deep event, such as another planet's transit, has power at every period.
        if 0 < noise.strong[self.cells].mean() < _FEW_STRONG:
            events = Events(noise.quiet, reference=events)
        cells = np.flatnonzero(events.noise.usable)
        time, weighted = (
            noise.cells.time[cells] - self.ephemeris.epoch,
            events.weighted(cells, duration),
        )
        weigh = partial(events.weigh, cells, duration=duration)
        return ratio_of([fit_sinusoid(time, k / period, weighted, weigh) for k in _HARMONICS])

    def without_phase_curve(self, phase: float, duration: float) -> Floats:
        """The residual less two harmonics, if it has them. A dip at this phase is left alone."""
        folded = self.fold(self.residual)
        free = (self.days_from(0) > self.clearance) & (self.days_from(phase) > duration)
        if free.mean() * self.ephemeris.period < _ROOM_FOR_PHASE_CURVE * duration:
            return self.residual
        if (
            sum(2 * wave.energy for wave in self._rough_waves(folded * free, (1, 2)))
            < _PHASE_CURVE_CHI2
        ):
            return self.residual
        waves = np.vstack([sinusoid_features(self.phase, k) for k in (0, 1, 2)])
        curve = fit_linear(waves @ (folded * free), (waves * self.folded_exposure * free) @ waves.T)
        return self.residual - self.exposure * (curve.weights @ waves)[self.bins]

    def _rough_waves(self, folded: Floats, harmonics: tuple[int, ...]) -> list[LinearFit]:
        """Sinusoids fitted as if gaps took only their own cells, which needs no transforms."""
        waves = []
        for harmonic in harmonics:
            frequency, spectra = harmonic / self.ephemeris.period, self.events.noise.spectra
            power = np.array([np.interp(frequency, each.frequency, each.power) for each in spectra])
            precision = self.folded_exposure * (self._cells_per_day @ (1 / power))
            waves.append(
                fit_sinusoid(self.phase, harmonic, folded, partial(np.multiply, precision))
            )
        return waves
