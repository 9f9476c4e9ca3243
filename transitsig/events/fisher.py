"""What stationary noise lets us measure of a single transit (eq. 39)."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel, routine
from transitsig.core.vectors import dot
from transitsig.events.kernels import DURATION_RATIO, exposed_template
from transitsig.noise.spectrum import Spectrum

# Derivatives are taken across about the width of a marginal peak, in durations. Across less
# they would see the ingress, which only strong transits resolve.
_NUDGE = 0.04
_KEPT = 0.75
_PHASE_MATTERS = 24  # bins in a transit


class Fisher(NamedTuple):
    """For each duration. Information is for a transit of unit SNR and free depth."""

    stationary: Floats  # mᵀC⁻¹m / mᵀm
    timing: Floats  # 1 / days²
    ln_duration: Floats
    resolution: Floats  # days: a template half as far off in time keeps 75% of the SNR
    memory: Floats  # days of data that give one independent value of the SNR
    information: Floats  # D of a transit of unit depth, far from gaps
    halfway: Floats  # the first of these, half a table's step further on


def fisher_information(
    spectrum: Spectrum, exposure: float, durations: Floats, nudge: float = _NUDGE
) -> Fisher:
    out = np.empty((len(Fisher._fields), len(durations)))
    work = np.empty((4, 6 * int(durations.max() / spectrum.spacing) + 48))
    _fisher(spectrum.toeplitz, spectrum.spacing, exposure, durations, nudge, work, out)
    return Fisher(*out)


@routine
def _weigh(toeplitz: Floats, model: Floats, size: int, first: int, stop: int, out: Floats) -> None:
    """(C⁻¹m)[first:stop], for a model on the bins from 0 to size."""
    order = len(toeplitz) // 2
    for row in range(first, stop):
        low, high = max(0, row - order), min(size, row + order + 1)
        out[row - first] = dot(toeplitz, order + low - row, model, low, high - low)


@kernel
def _fisher(
    toeplitz: Floats,
    spacing: float,
    exposure: float,
    durations: Floats,
    nudge: float,
    work: Floats,
    out: Floats,
) -> None:
    model, other, weighed, match = work[0], work[1], work[2], work[3]
    for number, duration in enumerate(durations):
        size = int(np.sqrt(DURATION_RATIO) * duration / spacing) + 4
        phases, lags = 3 if size < _PHASE_MATTERS else 1, size + size // 5
        information = square = shifted = stretched = longer = longer_square = 0.0
        match[:lags] = 0
        for phase in range(phases):  # of the transit within a bin
            for kind in range(4):  # as it is, shifted, stretched, and half a step longer
                length, shape = duration * (1 + nudge * (kind == 2)), other if kind else model
                length *= np.sqrt(DURATION_RATIO) if kind == 3 else 1.0
                for place in range(size):
                    offset = spacing * (place - size / 2 + (phase + 0.5) / phases)
                    offset -= nudge * duration * (kind == 1)
                    shape[place] = exposed_template(offset, length, exposure)
                _weigh(toeplitz, shape, size, 0, size + (lags if kind == 0 else 0), weighed)
                own, cross = dot(shape, 0, weighed, 0, size), dot(model, 0, weighed, 0, size)
                if kind == 0:
                    first = own
                    information += own
                    square += dot(model, 0, model, 0, size)
                    for lag in range(lags):
                        match[lag] += dot(model, 0, weighed, lag, size)
                elif kind == 1:
                    shifted += first - cross**2 / max(own, 1e-300)
                elif kind == 2:
                    stretched += first - cross**2 / max(own, 1e-300)
                else:
                    longer += own
                    longer_square += dot(shape, 0, shape, 0, size)

        # In red noise a long transit is seen by its edges, so it is far sharper than it is long.
        lag = 1
        while lag < lags - 1 and match[lag] > _KEPT * information:
            lag += 1
        crossing = lag - (_KEPT * information - match[lag]) / (match[lag - 1] - match[lag])
        width = min(max(2 * crossing * spacing, duration / 10), duration / 2)
        out[0, number], out[5, number] = information / square, information / phases
        out[6, number] = longer / longer_square
        out[1, number] = max(shifted / information, 1e-9) / (nudge * duration) ** 2
        out[2, number] = max(stretched / information, 1e-9) / np.log1p(nudge) ** 2
        out[3, number] = np.hypot(width, exposure / 2)
        out[4, number] = spacing * (2 * dot(match, 0, match, 0, lags) / information**2 - 1)
