"""A power spectrum, and the whitening filters that it implies."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import fft

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel
from transitsig.core.vectors import LANES, dot, sliding_dots

LOWEST_POWER = 1e-18  # a scatter of 0.001 ppm, so that noiseless input stays finite
_DYNAMIC_RANGE = 1e13  # what Levinson's recursion takes in float64
SHORTEST_ORDER = 16
_INSIGNIFICANT = 2.0  # ln likelihood that a shorter filter may give up


@dataclass(frozen=True)
class Spectrum:
    """Power from zero to the Nyquist frequency, scaled so that white noise has its variance."""

    spacing: float  # of the bins, in days
    longest_order: int
    points: float  # that it was learned from
    power: Floats
    continuum: Floats  # the same without its lines
    measured: Floats
    white: float  # the level of the white noise
    filtered: bool = False  # the slow changes were taken out before the data came here

    @cached_property
    def lines(self) -> int:
        raised = self.power > self.continuum
        return int(np.count_nonzero(raised[2:] > raised[1:-1]) + raised[1])

    @cached_property
    def frequency(self) -> Floats:
        """Cycles a day."""
        return np.arange(len(self.power)) * (0.5 / self.spacing / (len(self.power) - 1))

    @cached_property
    def _filters(self) -> Floats:
        """The filter of each order in turn, with its taps in time order."""
        floor = max(self.power.max() / _DYNAMIC_RANGE, LOWEST_POWER)
        filters = np.empty((self.longest_order + 1) * (self.longest_order + 2) // 2)
        _levinson(fft.irfft(np.maximum(self.power, floor)), self.longest_order, filters)
        return filters

    @cached_property
    def order(self) -> int:
        """Bins that the whitening filter looks back: no further than the data can tell."""
        # The last tap of a filter is the precision with which it predicts a bin.
        enough = self._filters[-1] * math.exp(-_INSIGNIFICANT / self.points)
        orders = range(min(SHORTEST_ORDER, self.longest_order), self.longest_order + 1, 8)
        return next((n for n in orders if self._filters[n * (n + 3) // 2] >= enough), orders[0])

    def whitening_filter(self, order: int) -> Floats:
        """Taps a such that a * x is unit white noise: 1 / |F{a}|² is the spectrum."""
        return self._filters[order * (order + 1) // 2 :][order::-1].copy()

    @cached_property
    def toeplitz(self) -> Floats:
        """A row of the inverse covariance far from gaps, from lag -order to order."""
        taps = self.whitening_filter(self.order)
        return np.correlate(taps, taps, "full")

    @property
    def diagonal(self) -> float:
        """Of the inverse covariance, far from gaps."""
        return float(self.toeplitz[self.order])

    @cached_property
    def inverse_power(self) -> Floats:
        """What the filter makes of 1 / power."""
        response = fft.rfft(self.whitening_filter(self.order), 2 * len(self.power) - 2)
        return response.real**2 + response.imag**2 + 1e-30

    def whiten(self, series: Floats, start: Integers, stop: Integers, out: Floats) -> None:
        """The innovations of these runs, joined. A run's first bins use the past that they have."""
        _innovations(self._filters, self.order, series, start, stop, out)


@kernel
def _levinson(autocovariance: Floats, longest: int, filters: Floats) -> None:
    filters[0] = 1 / np.sqrt(autocovariance[0])
    for order in range(1, longest + 1):
        old, new = filters[order * (order - 1) // 2 :], filters[order * (order + 1) // 2 :]
        reflection = -dot(old, 0, autocovariance, 1, order) * old[order - 1]
        if not abs(reflection) < 1:  # rounding has caught up: predict no further
            reflection = 0.0
        scale = 1 / np.sqrt(1 - reflection**2)
        new[0], new[order] = scale * reflection * old[order - 1], scale * old[order - 1]
        for tap in range(1, order):
            mirrored = old[np.uintp(order - 1 - tap)]
            new[np.uintp(tap)] = scale * (old[np.uintp(tap - 1)] + reflection * mirrored)


@kernel
def _innovations(
    filters: Floats, longest: int, series: Floats, start: Integers, stop: Integers, out: Floats
) -> None:
    done = 0
    for run in range(len(start)):
        place = start[run]
        while place < stop[run]:
            order, count = min(place - start[run], longest), 1
            taps = order * (order + 1) // 2
            if order == longest and place + LANES <= stop[run]:
                sliding_dots(filters, taps, series, place - order, order + 1, out, done)
                count = LANES
            else:
                out[done] = dot(filters, taps, series, place - order, order + 1)
            place, done = place + count, done + count
