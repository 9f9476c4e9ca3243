"""From a periodogram to a model: a continuum in bands that widen with frequency, and lines.

A close planet's harmonics are lines too. So the model stays below a narrow line by a fixed
factor. One line then adds little to any template, while a whole comb of them still stands out.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, routine, subroutine
from transitsig.noise.spectrum import LOWEST_POWER, Spectrum

KEPT_MODES = 8.0  # the power that a line keeps over the model, in modes of noise
_LINE_SIGMA = 4.5
_LINE_CONTRAST = 2.0
_LINE_WIDTHS = np.array([1, 3, 9, 27])
_LEVEL_POWER = 100.0  # over the white noise: then the level says nothing
_OVERSHOOT = 1.6  # in power, of a quadratic Savitzky-Golay filter
_FILTERED = 0.3  # of the white level; the slowest modes of real noise are never this weak


def smooth_spectrum(spacing: float, order: int, measured: Floats, modes_per_bin: float) -> Spectrum:
    measured = np.maximum(measured, LOWEST_POWER)
    edges, centres, ln_frequency = _bands(len(measured), float(f"{modes_per_bin:.2g}"))
    # A mean of logarithms is hardly moved by lines; the digamma term undoes its bias.
    averaged = max(modes_per_bin, 1.0)
    bias = math.log(averaged) - float(special.digamma(averaged))

    ln_levels, (continuum, kept, ratio) = np.zeros(len(centres)), np.zeros((3, len(measured)))
    _fit_continuum(
        measured, bias, modes_per_bin, edges, centres, ln_frequency, ln_levels, continuum, kept,
        ratio, np.zeros(len(measured) + 1),
    )  # fmt: skip
    lines = kept.nonzero()[0]

    quarter = len(continuum) // 4
    white = float(np.partition(continuum, quarter)[quarter])
    # A filter that took out the star's slow changes took the transits' share of them too. The
    # less it has left of a frequency, the less that frequency says.
    slow = continuum[: 2 * quarter]
    least = np.maximum(np.minimum(_FILTERED * white / slow, 1e4), 1)
    filtered = math.exp(min(ln_levels[:3].tolist())) < _FILTERED * white / 1.5
    if filtered:
        # Such a filter overshoots just above its cut-off, in less room than the bands resolve.
        overshot = least[
            : 3 * np.argmax(np.append(slow, np.inf)[edges[1] :] > white / 2) + 3 * edges[1]
        ]
        overshot[:] = np.maximum(overshot, _OVERSHOOT)
    np.maximum(slow, least * white, out=slow)
    power = continuum.copy()
    power[lines] = np.maximum(continuum[lines], measured[lines] / kept[lines])
    # The zero point is arbitrary, and masks shift it. No part of that may pass for a signal.
    power[0] = max(power[0], measured[0], min(KEPT_MODES * measured[0], _LEVEL_POWER * white))
    points = 2 * len(measured) * modes_per_bin
    return Spectrum(spacing, order, points, power, continuum, measured, white, filtered)


@kernel
def _fit_continuum(
    measured: Floats,
    bias: float,
    modes_per_bin: float,
    edges: Integers,
    centres: Floats,
    ln_frequency: Floats,
    ln_levels: Floats,
    continuum: Floats,
    kept: Floats,
    ratio: Floats,
    total: Floats,
) -> None:
    """A rough one finds the lines, and the mean of the other bins corrects it."""
    for place, power in enumerate(measured):
        ratio[place] = np.log(power) + bias
    _add_band_means(ratio, edges, centres, ln_frequency, ln_levels, continuum, False)
    for place, power in enumerate(measured):
        ratio[place] = power / continuum[place]
    _mark_lines(ratio, modes_per_bin, _LINE_WIDTHS, _LINE_SIGMA, total, kept)
    for place in range(len(measured)):
        ratio[place] = 1.0 if kept[place] else ratio[place]
    _add_band_means(ratio, edges, centres, ln_frequency, ln_levels, continuum, True)


@routine
def _add_band_means(
    values: Floats,
    edges: Integers,
    centres: Floats,
    ln_frequency: Floats,
    ln_levels: Floats,
    curve: Floats,
    take_log: bool,
) -> None:
    """Add each band's mean, or its logarithm, to its level; join the levels by power laws."""
    for band in range(len(centres)):
        total = 0.0
        for place in range(edges[band], edges[band + 1]):
            total += values[np.uintp(place)]
        mean = total / (edges[band + 1] - edges[band])
        ln_levels[band] += np.log(mean) if take_log else mean
    band = 0
    for place, position in enumerate(ln_frequency):
        band += band < len(centres) - 2 and position > centres[band + 1]
        above = min(band + 1, len(centres) - 1)
        share = (position - centres[band]) / (centres[above] - centres[band] + 1e-300)
        share = min(max(share, 0.0), 1.0)
        curve[place] = np.exp(ln_levels[band] + share * (ln_levels[above] - ln_levels[band]))


@lru_cache(maxsize=64)
def _bands(size: int, modes_per_bin: float) -> tuple[Integers, Floats, Floats]:
    """Edges of the bands, and ln(frequency) of their centres and of every bin."""
    limits = [0]
    while limits[-1] < size:
        modes = 6 + (limits[-1] * modes_per_bin) ** 0.8
        limits.append(limits[-1] + max(1, round(modes / modes_per_bin)))
    edges = np.array([*limits[: max(1, len(limits) - 2)], size])
    ln_frequency = np.log(np.arange(size) + 0.5)
    return edges, np.add.reduceat(ln_frequency, edges[:-1]) / np.diff(edges), ln_frequency


def find_lines(ratio: Floats, modes_per_bin: float, widths: Integers, sigma: float) -> Floats:
    """Bins in a run, of any of the odd widths, whose mean is too high for a χ² with mean 1.

    Returns the factor by which each may stay above the model, and zero outside the lines.
    """
    kept = np.zeros(len(ratio))
    _mark_lines(ratio, modes_per_bin, widths, sigma, np.zeros(len(ratio) + 1), kept)
    return kept


@subroutine
def _gamma_quantile(modes: float, sigma: float) -> float:
    """Wilson and Hilferty's, for the mean of so many modes."""
    return (1 - 1 / (9 * modes) + sigma / (3 * np.sqrt(modes))) ** 3


@kernel
def _mark_lines(
    ratio: Floats, modes_per_bin: float, widths: Integers, sigma: float, total: Floats, kept: Floats
) -> None:
    for width in widths:
        modes, half = max(1.0, width * modes_per_bin), width // 2
        limit = width * max(_LINE_CONTRAST, _gamma_quantile(modes, sigma))
        for place in range(len(ratio)):
            own = min(ratio[place], _LINE_CONTRAST) if kept[place] else ratio[place]
            total[place + 1] = total[place] + own
        for place in range(len(ratio)):
            low, high = max(place - half, 0), min(place + half + 1, len(ratio))
            if total[high] - total[low] > limit:
                for inside in range(low, high):
                    if not kept[inside]:
                        kept[inside] = max(KEPT_MODES / modes, 1.0)
