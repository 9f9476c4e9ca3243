"""p₀: the density of single-event SNRs s = N / √D that this star makes without a planet."""

from functools import cache

import numpy as np
from scipy import special

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import subroutine

BINS = 512
_KNEE = 8.0  # the grid is even in s / (_KNEE + |s|): fine in the core, coarse in the tails
_TAIL_START = 2.5
_SMOOTHING = 0.13  # of |s|
_ENTRIES_PER_EVENT = 2.0  # tables sample each duration twice
_FLOOR_SCALE = 5.0
_FLOOR_SHARES = np.array([[1], [3]])  # far from gaps, and near them
# Each goes from its first value, on a star with no defects, to its second on one with several.
_DEFECTS = (0, 5)
_FLOOR_EVENTS = (0.25, 1.5)
_EXCESS_SIGMA = (2.5, 0.25)  # an excess counts as far as it passes so many Poisson errors


def _snr_at(place: Floats) -> Floats:
    squeezed = np.clip(2 * place / BINS - 1, -1 + 1e-4, 1 - 1e-4)
    return _KNEE * squeezed / (1 - abs(squeezed))


SNR_GRID = _snr_at(np.arange(BINS) + 0.5)
_EDGES = _snr_at(np.arange(BINS + 1.0))
_NORMAL = np.exp(-(SNR_GRID**2) / 2) / np.sqrt(2 * np.pi)
_NORMAL_SHARE = abs(np.diff(special.ndtr(-abs(_EDGES)))).round(15)  # denormal products are slow
_TAIL = abs(SNR_GRID) > _TAIL_START


def bin_of(snr: Floats, near_gap: Floats) -> Integers:
    """Events near gaps have a second set of bins."""
    bins = np.minimum((BINS / 2 * (1 + snr / (_KNEE + abs(snr)))).astype(np.intp), BINS - 1)
    return bins + BINS * (near_gap > 0.5)


@subroutine
def look_up(ln_density: Floats, row: int, upper: float, near_gap: float, snr: float) -> float:
    """ln p₀(snr), between the durations `row` and `row + 1`."""
    place = min(max(BINS / 2 * (1 + snr / (_KNEE + abs(snr))) - 0.5, 0.0), BINS - 1.000001)
    at, part = int(place), place - int(place)
    total = 0.0
    for kind in range(2 if near_gap > 0 else 1):
        below, above = ln_density[row, kind], ln_density[row + 1, kind]
        low = below[at] + part * (below[at + 1] - below[at])
        high = above[at] + part * (above[at + 1] - above[at])
        total += (near_gap if kind else 1 - near_gap) * (low + upper * (high - low))
    return total


@cache
def _kernels() -> tuple[Floats, Floats]:
    """What one event in each tail bin adds to the density, and the variance of that in noise."""
    centre = SNR_GRID[_TAIL, None]
    width = np.maximum(_SMOOTHING * abs(centre), np.diff(_EDGES)[_TAIL, None])
    kernels = np.exp(-np.minimum(((SNR_GRID - centre) / width) ** 2 / 2, 40))
    kernels /= width * np.sqrt(2 * np.pi)
    return kernels.astype(np.float32), _NORMAL_SHARE[_TAIL] @ kernels**2


def ln_density(histograms: Floats, defects: float) -> Floats:
    """A unit normal, plus the star's own excess in the tails, plus a floor for the unseen.

    `histograms` is indexed by duration, nearness to gaps, and SNR. The spacecraft is unsettled
    around a gap, so events there are far more often large, and have a density of their own.
    `defects` counts those masked beyond chance. Where there are some, others have slipped through.
    """
    kernels, noise = _kernels()
    entries = np.maximum(histograms.sum(axis=-1, keepdims=True), 20)
    surplus = histograms[..., _TAIL] / entries - _NORMAL_SHARE[_TAIL]
    excess = (surplus.reshape(-1, len(kernels)).astype(np.float32) @ kernels).reshape(
        histograms.shape
    )
    doubt = np.interp(defects, _DEFECTS, _EXCESS_SIGMA)
    excess = np.maximum(excess - doubt * np.sqrt(noise / entries), 0)
    cauchy = _FLOOR_SCALE / np.pi / (SNR_GRID**2 + _FLOOR_SCALE**2)
    unseen = _FLOOR_SHARES * np.interp(defects, _DEFECTS, _FLOOR_EVENTS)
    floor = unseen * _ENTRIES_PER_EVENT / entries * cauchy
    density = _NORMAL + excess + floor
    return np.log(density / (density @ np.diff(_EDGES))[..., None])


def equivalent_snr(snr: Floats, near_gap: Floats, ln_density: Floats) -> Floats:
    """The normal deviate that is as surprising as each event: glitches count for less."""
    middle = BINS // 2
    surprise = np.sqrt(2 * np.maximum(ln_density[:, middle, None] - ln_density, 0))
    dips = np.maximum.accumulate(surprise[:, middle:], axis=1)
    bumps = np.maximum.accumulate(surprise[:, middle - 1 :: -1], axis=1)
    shrinkage = np.minimum(np.hstack([bumps[:, ::-1], dips]) / abs(SNR_GRID), 1)
    return snr * np.where(_TAIL, shrinkage, 1).astype(np.float32).ravel()[bin_of(snr, near_gap)]
