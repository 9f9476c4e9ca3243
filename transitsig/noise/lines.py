"""Oscillations that stay coherent for longer than the whitening filter remembers.

A weak one adds nothing to the smooth spectrum, yet folds up like a planet. It shows as a line in
the spectrum of C⁻¹x at full resolution. A planet makes lines too, but a whole comb of them.
"""

import numpy as np
from scipy import fft

from transitsig.arrays import Booleans, Floats, Integers
from transitsig.noise.spectrum import Spectrum, running_sum, stands_out

_MOST_ROUNDS = 4
_HARMONICS = np.arange(1, 13)[:, None]
# The four harmonics nearest to each, as multiples of its own frequency.
_NEIGHBOURS = (
    np.array([[n for n in range(max(1, k - 2), k + 5) if n != k][:4] for k in _HARMONICS[:, 0]])
    / _HARMONICS
)


def coherent_part(time: Floats, weighted: Floats, usable: Booleans, spectrum: Spectrum) -> Floats:
    """What lines add to C⁻¹x in one group of cells, continued through its gaps."""
    part = np.zeros(len(time))
    if not usable.any():
        return part
    slot = np.rint((time - time[0]) / spectrum.exposure).astype(np.int64)
    size = 2 * fft.next_fast_len(int(0.6 * slot[-1]) + 2, real=True)
    modes_per_bin = usable.sum() / size
    response = abs(fft.rfft(spectrum.whitening_filter(spectrum.order), 2 * len(spectrum.power) - 2))
    inverse_power = np.interp(
        np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(response)), response**2
    )
    # The first transform sets what to expect and what to protect; later ones mop up gap leakage.
    expected = protected = None
    for _ in range(_MOST_ROUNDS):
        transform = fft.rfft(np.bincount(slot, (weighted - part) * usable, size))
        power = transform.real**2 + transform.imag**2
        if expected is None:
            expected = np.maximum(inverse_power * usable.sum(), _leakage(power, modes_per_bin))
        ratio = power / expected
        sigma = np.sqrt(2 * np.log(usable.sum())) - 0.2
        widths = (1, *(int(modes / modes_per_bin) | 1 for modes in (4, 16)))
        line = stands_out(ratio, modes_per_bin, widths, sigma, 2.0)
        if protected is None:
            protected = _combs(line, ratio, inverse_power, modes_per_bin)
        line &= ~protected
        if not line.any():
            break
        # Wiener's filter, over the main lobe of each line.
        line = running_sum(line, 2 * int(1 / modes_per_bin) + 1) > 0
        part += fft.irfft(transform * line * (1 - 1 / np.maximum(ratio, 1)), size)[slot]
    return part


def _leakage(power: Floats, modes_per_bin: float) -> Floats:
    """A robust local level, for where gaps spill power into the filter's notches."""
    width = min(int(64 / modes_per_bin), len(power))
    bands = power[: len(power) // width * width].reshape(-1, width)
    level = np.partition(bands, width // 2, axis=1)[:, width // 2]
    return np.interp(np.arange(len(power)), width * (np.arange(len(level)) + 0.5), level)


def _combs(line: Booleans, ratio: Floats, inverse_power: Floats, modes_per_bin: float) -> Booleans:
    """The lines whose neighbouring harmonics are about as strong, as those of a transit are."""
    bins = np.flatnonzero(line)
    protected = np.zeros(len(line), dtype=bool)
    if not len(bins):
        return protected
    opens = np.diff(bins, prepend=-np.inf) > 2 / modes_per_bin
    cluster = np.cumsum(opens) - 1
    peaks: Integers = bins[np.lexsort((-ratio[bins], cluster))[opens]]
    around = np.rint(peaks[:, None, None] * _NEIGHBOURS).astype(int)
    inside = around < len(ratio) - 1
    around = np.clip(around, 1, len(ratio) - 2)
    strength = np.maximum(np.maximum(ratio[around - 1], ratio[around]), ratio[around + 1])
    own = ratio[peaks, None, None]
    in_flux = strength / own * inverse_power[peaks, None, None] / inverse_power[around]
    alike = inside & (strength > np.maximum(own / 5, 3.5)) & (in_flux > 1 / 5) & (in_flux < 5)
    protected[bins] = (alike.sum(axis=2) >= 3).any(axis=1)[cluster]
    return protected
