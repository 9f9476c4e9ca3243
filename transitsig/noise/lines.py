"""Oscillations that stay coherent for longer than the whitening filter remembers.

A weak one adds nothing to the smooth spectrum, yet folds up like a planet. It shows as a line in
the spectrum of C⁻¹x at full resolution, and is cut down there as other lines are.
"""

from itertools import pairwise

import numpy as np
from scipy import fft

from transitsig.core.arrays import Floats
from transitsig.noise.model import Noise
from transitsig.noise.smoothing import find_lines
from transitsig.noise.spectrum import Spectrum

_LINE_MODES = (1, 4, 16, 64)
_LEVEL_MODES = 128


def coherent_part(noise: Noise, weighted: Floats) -> Floats:
    """What lines add to C⁻¹x, continued through the masks."""
    bins, part = noise.bins, np.zeros(len(weighted))
    for group, spectrum in enumerate(noise.spectra):
        resolved = 2 * len(spectrum.power)  # a series this short shows its lines in the spectrum
        own = (bins.group == group).nonzero()[0]
        if len(own) < 2 * resolved:
            continue
        slot = np.rint((bins.time[own] - bins.time[own[0]]) / spectrum.spacing).astype(np.int64)
        breaks = 1 + (np.diff(slot) > 4 * resolved).nonzero()[0]
        for first, stop in pairwise([0, *breaks, len(own)]):
            season = own[first:stop]
            count = int(np.count_nonzero(noise.usable.take(season)))
            if count > 2 * resolved:
                slots = slot[first:stop] - slot[first]
                part[season] = _lines(slots, weighted.take(season), count, spectrum)
    return part


def _lines(slot: Floats, weighted: Floats, count: int, spectrum: Spectrum) -> Floats:
    size = 2 * fft.next_fast_len(int(0.55 * slot[-1]) + 2, real=True)
    modes_per_bin = count / size
    transform = fft.rfft(np.bincount(slot, weighted, size).astype(np.float32))
    power = transform.real.astype(float) ** 2 + transform.imag**2
    # A robust local level, for where gaps spill power into the filter's notches.
    width = min(int(_LEVEL_MODES / modes_per_bin), len(power))
    bands = power[: len(power) // width * width].reshape(-1, width)
    level = np.partition(bands, width // 2, axis=1)[:, width // 2]
    every = np.arange(len(power))
    modelled = np.linspace(0, every[-1], len(spectrum.power))
    expected = np.maximum(
        count * np.interp(every, modelled, spectrum.inverse_power),
        np.interp(every, width * (np.arange(len(level)) + 0.5), level),
    )
    widths = np.array([int(modes / modes_per_bin) | 1 for modes in _LINE_MODES])
    ratio = power / expected
    kept = find_lines(ratio, modes_per_bin, widths, np.sqrt(2 * np.log(count)) - 0.5)
    if not kept.any():
        return np.zeros(len(slot))
    cut = (kept > 0) * (1 - np.sqrt(np.minimum(kept / (ratio + 1e-30), 1)))
    return fft.irfft(transform * cut.astype(np.float32), size)[slot]
