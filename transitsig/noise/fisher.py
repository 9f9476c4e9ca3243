"""What stationary noise lets us measure of a single transit (eq. 39)."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from transitsig.core.arrays import Floats
from transitsig.core.transit import template
from transitsig.noise.spectrum import Spectrum

_PHASES = np.array([0.0, 1 / 3, 2 / 3])  # of the transit within a cell
_NUDGE = 0.005  # durations
_KEPT = 0.75


class Fisher(NamedTuple):
    """For each duration. Information is for a transit of unit SNR and free depth."""

    stationary: Floats  # mᵀC⁻¹m / mᵀm
    timing: Floats  # 1 / days²
    ln_duration: Floats
    resolution: Floats  # days: a template half as far off in time keeps 75% of the SNR


def fisher_information(spectrum: Spectrum, durations: Floats) -> Fisher:
    exposure, duration = spectrum.exposure, durations[:, None, None]
    half = int(0.51 * durations.max() / exposure) + 2
    offset = exposure * (np.arange(-half, half + 1) + _PHASES[:, None])
    model = template(offset, duration, exposure)
    shifted = template(offset - _NUDGE * duration, duration, exposure)
    stretched = template(offset, (1 + _NUDGE) * duration, exposure)

    size = fft.next_fast_len(4 * half + 2, real=True)
    toeplitz = spectrum.toeplitz[spectrum.order :][: 2 * half + 1]
    inverse_power = 2 * fft.rfft(toeplitz, size).real - toeplitz[0]
    vectors = np.array([model, (shifted - model) / duration / _NUDGE, (stretched - model) / _NUDGE])
    transform = fft.rfft(vectors, size)
    weighted = fft.irfft(transform * inverse_power, size)[..., : 2 * half + 1]
    gram = np.einsum("adpc,bdpc->abd", vectors, weighted)
    timing, ln_duration = (gram[i, i] / gram[0, 0] - (gram[0, i] / gram[0, 0]) ** 2 for i in (1, 2))
    stationary = gram[0, 0] / (model**2).sum(axis=(1, 2))

    # In red noise a long transit is seen by its edges, so it is far sharper than it is long.
    match = fft.irfft((abs(transform[0]) ** 2).sum(axis=1) * inverse_power, size)
    match /= match[:, :1]
    lag, each = np.maximum(np.argmax(match < _KEPT, axis=1), 1), np.arange(len(durations))
    crossing = lag - (_KEPT - match[each, lag]) / (match[each, lag - 1] - match[each, lag])
    resolution = np.hypot(
        np.clip(2 * crossing * exposure, durations / 10, durations / 2), exposure / 2
    )
    return Fisher(stationary, np.maximum(timing, 1e-9), np.maximum(ln_duration, 1e-9), resolution)
