"""Tell the spectral lines that transits make from the star's own, which belong to the noise."""

import numpy as np
from scipy import fft

from transitsig.core.arrays import Booleans, Floats, Integers

_FEWEST_PAIRS = 1.5
_CHANCE_SIGMA = 3.0
_HARMONICS = np.arange(1, 13)[:, None]
# The four harmonics nearest to each, as multiples of its own frequency.
_NEIGHBOURS = (
    np.array([[n for n in range(max(1, k - 2), k + 5) if n != k][:4] for k in _HARMONICS[:, 0]])
    / _HARMONICS
)


def locked_in_dips(line: Booleans, transforms: Floats, modes_per_bin: float) -> Booleans:
    """The lines whose troughs coincide with those of many others, as a transit's harmonics do.

    `transforms` has a row for each chunk of the data. With every line scaled to unit amplitude,
    the square of their sum holds, at a line's frequency, the pairs that beat in phase with it.
    """
    locked = np.zeros(len(line), dtype=bool)
    bins, cluster = _clusters(line, min(modes_per_bin, 1))
    if not len(bins) or cluster[-1] < 2:
        return locked
    chunks, lines = len(transforms), np.zeros_like(transforms)
    power = np.bincount(cluster, (abs(transforms[:, bins]) ** 2).mean(axis=0))
    lines[:, bins] = transforms[:, bins] / np.sqrt(power + 1e-300)[cluster]
    beats = fft.rfft(fft.irfft(lines) ** 2) * (len(line) - 1) * np.sqrt(modes_per_bin / chunks)
    pairs = -np.bincount(cluster, (lines[:, bins].conj() * beats[:, bins]).real.mean(axis=0))
    chance = np.median(abs(beats[:, bins[0] : bins[-1] + 1])) / np.sqrt(chunks)
    locked[bins] = (pairs > _FEWEST_PAIRS + _CHANCE_SIGMA * chance)[cluster]
    return locked


def among_harmonics(
    line: Booleans, ratio: Floats, inverse_power: Floats, modes_per_bin: float
) -> Booleans:
    """The lines whose neighbouring harmonics are about as strong, though too weak to be lines."""
    protected = np.zeros(len(line), dtype=bool)
    bins, cluster = _clusters(line, modes_per_bin)
    if not len(bins):
        return protected
    peaks = bins[np.lexsort((-ratio[bins], cluster))[np.diff(cluster, prepend=-1) > 0]]
    around = np.rint(peaks[:, None, None] * _NEIGHBOURS).astype(int)
    inside = around < len(ratio) - 1
    around = np.clip(around, 1, len(ratio) - 2)
    strength = np.maximum(np.maximum(ratio[around - 1], ratio[around]), ratio[around + 1])
    own = ratio[peaks, None, None]
    in_flux = strength / own * inverse_power[peaks, None, None] / inverse_power[around]
    alike = inside & (strength > np.maximum(own / 5, 3.5)) & (in_flux > 1 / 5) & (in_flux < 5)
    protected[bins] = (alike.sum(axis=2) >= 3).any(axis=1)[cluster]
    return protected


def _clusters(line: Booleans, modes_per_bin: float) -> tuple[Integers, Integers]:
    """The bins of the lines, and for each the number of its line."""
    bins = np.flatnonzero(line)
    return bins, np.cumsum(np.diff(bins, prepend=-np.inf) > 2 / modes_per_bin) - 1
