"""Learn the spectra from data with gaps: fill the gaps, whiten, measure, and repeat."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy import fft

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel
from transitsig.core.ranges import ranges
from transitsig.noise.bins import FEWEST_BINS, Bins
from transitsig.noise.gaussianize import find_outliers
from transitsig.noise.model import Noise
from transitsig.noise.runs import Runs
from transitsig.noise.smoothing import smooth_spectrum
from transitsig.noise.spectrum import SHORTEST_ORDER, Spectrum

_MEMORY_DAYS = 4.0  # several times the longest transit, so that the filter costs it little SNR
_ORDERS = (SHORTEST_ORDER, 256)
_FREQUENCIES_PER_TAP = 5
_LAG = 0.995  # of the bin before, in a difference that keeps a little of the level
_MOST_ROUNDS = 8
SETTLED = 0.2  # root mean square change of ln(power); the next change is several times smaller


def first_spectra(bins: Bins, flux: Floats, runs: Runs) -> tuple[Spectrum, ...]:
    """A first guess, from tapered differences: they leak little however red the star is."""
    good = (runs.usable & (bins.excess == 0)).nonzero()[0]
    good = good if len(good) else runs.usable.nonzero()[0]
    filled = np.interp(np.arange(len(bins)), good, flux[good])
    spectra = []
    for group, spacing in enumerate(bins.group_spacing.tolist()):
        own = runs.group == group
        order = 8 * round(min(max(_MEMORY_DAYS / spacing, _ORDERS[0]), _ORDERS[1]) / 8)
        size = 2 * fft.next_fast_len(_FREQUENCIES_PER_TAP * order, real=True)
        later = ranges(runs.start[own] + 1, runs.stop[own])
        change = filled[later] - _LAG * filled[later - 1]
        length = max(min(len(change), size), 1)
        taper = np.sin(np.pi / length * (np.arange(len(change)) + 0.5)) ** 2
        chunks = _chunks(1, len(change), size)
        chunks.ravel()[: len(change)] = change * taper
        measured = _summed_power(chunks)[0] / _differencing(size) / max(taper @ taper, 1)
        modes_per_bin = max(len(change), FEWEST_BINS) / size / 2
        spectra.append(smooth_spectrum(spacing, order, measured, modes_per_bin))
    return tuple(spectra)


def settle(noise: Noise, fresh_outliers: bool = True) -> Noise:
    """Improve the spectra, and with them the outliers, until they no longer change."""
    for _ in range(_MOST_ROUNDS):
        outliers = find_outliers(noise) if fresh_outliers else noise.outliers
        filled = noise.precision.fill(noise.bins.flux - noise.signals - outliers)
        spectra = tuple(_measure(filled, noise.runs, *each) for each in enumerate(noise.spectra))
        change = change_of(noise.spectra, spectra)
        noise = noise.with_spectra(spectra, outliers)
        if change < SETTLED:
            break
        fresh_outliers = change > 2 * SETTLED
    return noise


def change_of(before: tuple[Spectrum, ...], after: tuple[Spectrum, ...]) -> float:
    def change(old: Spectrum, new: Spectrum) -> float:
        squares = np.minimum(np.log(new.power / old.power) ** 2, 1)
        return math.sqrt(squares @ _importance(len(old.power)))

    return max(map(change, before, after, strict=False))


@lru_cache
def _importance(frequencies: int) -> Floats:
    """Transits live at low frequencies, so those count for more."""
    weight = 1 / (np.arange(frequencies) + frequencies / 20)
    return weight / weight.sum()


@lru_cache
def _differencing(size: int) -> Floats:
    """The power that it passes."""
    return 1 + _LAG**2 - 2 * _LAG * np.cos(2 * np.pi / size * np.arange(size // 2 + 1))


def _measure(filled: Floats, runs: Runs, group: int, old: Spectrum) -> Spectrum:
    """Whitening, transforming and undoing the filter gives a periodogram free of leakage."""
    own, size = runs.group == group, 2 * len(old.power) - 2
    inside = ranges(runs.start[own], runs.stop[own])
    in_group = own[runs.of_bin[runs.gaps]]
    missing = (1 - 1 / (1 + runs.gap_excess[in_group])).sum()
    if len(inside) - missing < FEWEST_BINS // 2:
        return replace(old)
    chunks = _chunks(2, len(inside), size)
    old.whiten(filled, runs.start[own], runs.stop[own], chunks[0].ravel())
    chunks[1].ravel()[: len(inside)] = filled[inside]
    short = min(own[runs.of_bin[runs.holes.low]].sum(), missing)
    measured = np.empty(len(old.power))
    _undo_filter(_summed_power(chunks), old.inverse_power, len(inside), missing, short, measured)
    return smooth_spectrum(old.spacing, old.longest_order, measured, (len(inside) - missing) / size)


@kernel
def _undo_filter(
    powers: Floats, inverse_power: Floats, bins: int, missing: float, short: float, out: Floats
) -> None:
    """From the whitened and the plain periodogram. `short` counts the holes."""
    whitened, plain, mean = powers[0], powers[1], 0.0
    for each in inverse_power:
        mean += each / len(out)
    for place in range(len(out)):
        # Filling a short gap loses only what its neighbours cannot predict: the quiet frequencies.
        lost = missing - short + short * inverse_power[place] / mean
        # Dividing by a notch that is narrower than a bin overstates a line, more so each round.
        # The plain periodogram only ever leaks upward, so it bounds that.
        bound = 0.0
        for near in range(max(place - 2, 0), min(place + 3, len(out))):
            bound += plain[np.uintp(near)]
        power = min(whitened[place] / inverse_power[place], bound)
        out[place] = power / max(bins - lost, (bins - missing) / 2)


def _chunks(series: int, length: int, size: int) -> Floats:
    return np.zeros((series, max(-(-length // size), 1), size))


def _summed_power(chunks: Floats) -> Floats:
    transforms = np.fft.rfft(chunks)
    return (transforms.real**2 + transforms.imag**2).sum(axis=1)
