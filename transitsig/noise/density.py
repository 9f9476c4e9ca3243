"""p₀: the density of single-event SNRs s = N / √D that this star makes without a planet."""

from functools import cache

import numpy as np
from scipy import special

from transitsig.arrays import Floats, Integers
from transitsig.compiled import subroutine

BINS = 512
_KNEE = 8.0  # the grid is even in s / (_KNEE + |s|): fine in the core, coarse in the tails
_TAIL_START = 2.5
_SMOOTHING = 0.13  # of |s|
_EXCESS_SIGMA = 1.0  # an excess counts as far as it passes its own Poisson error
_ENTRIES_PER_EVENT = 2.0  # tables sample each duration twice
_FLOOR_EVENTS = 1.0
_FLOOR_SCALE = 4.0


def _snr_at(place: Floats) -> Floats:
    squeezed = np.clip(2 * place / BINS - 1, -1 + 1e-4, 1 - 1e-4)
    return _KNEE * squeezed / (1 - abs(squeezed))


SNR_GRID = _snr_at(np.arange(BINS) + 0.5)
_EDGES = _snr_at(np.arange(BINS + 1.0))
_NORMAL = np.exp(-(SNR_GRID**2) / 2) / np.sqrt(2 * np.pi)
_NORMAL_SHARE = abs(np.diff(special.ndtr(-abs(_EDGES))))
_TAIL = abs(SNR_GRID) > _TAIL_START


def bin_of(snr: Floats) -> Integers:
    return np.minimum((BINS / 2 * (1 + snr / (_KNEE + abs(snr)))).astype(np.intp), BINS - 1)


@subroutine
def look_up(ln_density: Floats, row: int, upper: float, snr: float) -> float:
    """ln p₀(snr), between the tables `row` and `row + 1`."""
    place = min(max(BINS / 2 * (1 + snr / (_KNEE + abs(snr))) - 0.5, 0.0), BINS - 1.000001)
    at, part = int(place), place - int(place)
    low = ln_density[row, at] + part * (ln_density[row, at + 1] - ln_density[row, at])
    row += 1
    high = ln_density[row, at] + part * (ln_density[row, at + 1] - ln_density[row, at])
    return low + upper * (high - low)


@cache
def _kernels() -> tuple[Floats, Floats]:
    """What one event in each tail bin adds to the density, and the variance of that in noise."""
    centre = SNR_GRID[_TAIL, None]
    width = np.maximum(_SMOOTHING * abs(centre), np.diff(_EDGES)[_TAIL, None])
    kernels = np.exp(-np.minimum(((SNR_GRID - centre) / width) ** 2 / 2, 40))
    kernels /= width * np.sqrt(2 * np.pi)
    return kernels, _NORMAL_SHARE[_TAIL] @ kernels**2


def ln_density(histograms: Floats) -> Floats:
    """A unit normal, plus the star's own excess in the tails, plus a floor for the unseen."""
    kernels, noise = _kernels()
    entries = np.maximum(histograms.sum(axis=1, keepdims=True), 20)
    excess = (histograms[:, _TAIL] / entries - _NORMAL_SHARE[_TAIL]) @ kernels
    excess = np.maximum(excess - _EXCESS_SIGMA * np.sqrt(noise / entries), 0)
    cauchy = _FLOOR_SCALE / np.pi / (SNR_GRID**2 + _FLOOR_SCALE**2)
    floor = _FLOOR_EVENTS * _ENTRIES_PER_EVENT / entries * cauchy
    density = _NORMAL + excess + floor
    return np.log(density / (density @ np.diff(_EDGES))[:, None])


def equivalent_snr(snr: Floats, ln_density: Floats) -> Floats:
    """The normal deviate that is as surprising as each event: glitches count for less."""
    middle = BINS // 2
    surprise = np.sqrt(2 * np.maximum(ln_density[middle] - ln_density, 0))
    dips = np.maximum.accumulate(surprise[middle:])
    bumps = np.maximum.accumulate(surprise[middle - 1 :: -1])
    shrinkage = np.minimum(np.r_[bumps[::-1], dips] / abs(SNR_GRID), 1)
    return snr * np.where(_TAIL, shrinkage, 1).astype(np.float32)[bin_of(snr)]
