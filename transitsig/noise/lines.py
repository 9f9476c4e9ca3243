"""Oscillations that stay coherent for longer than the whitening filter remembers.

A weak one adds nothing to the smooth spectrum, yet folds up like a planet. It shows as a line in
the spectrum of C⁻¹x at full resolution. A planet makes lines too, but a whole comb of them.
"""

import numpy as np
from scipy import fft

from transitsig.core.arrays import Booleans, Floats
from transitsig.noise.combs import among_harmonics, locked_in_dips
from transitsig.noise.spectrum import Spectrum, running_sum, stands_out

_MOST_ROUNDS = 4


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
            protected = among_harmonics(line, ratio, inverse_power, modes_per_bin)
            protected |= locked_in_dips(line, transform[None], modes_per_bin)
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
