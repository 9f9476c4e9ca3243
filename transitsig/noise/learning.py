"""Learn the spectra from data with gaps: fill the gaps, whiten, measure, and repeat."""

import numpy as np
from scipy import fft

from transitsig.core.arrays import Floats
from transitsig.noise.cells import FEWEST_CELLS, Cells, ranges
from transitsig.noise.precision import Bank, Pieces, Precision
from transitsig.noise.spectrum import Spectrum, chunk_transforms, smooth_power, summed_power

_MEMORY_DAYS = 5.0  # several times the longest transit, so that the filter costs it little SNR
_ORDERS = (16, 384)
_BINS_PER_TAP = 4
_MOST_ROUNDS = 8
_SETTLED = 0.15  # the next change is several times smaller


def first_spectra(cells: Cells, pieces: Pieces) -> tuple[Spectrum, ...]:
    """A first guess, from tapered differences: they leak little however red the star is."""
    observed = np.flatnonzero(pieces.usable)
    filled = np.interp(np.arange(len(cells.flux)), observed, cells.flux[observed])
    spectra = []
    for group in range(cells.group.max() + 1):
        own = pieces.group == group
        exposure = float(cells.exposure[np.argmax(cells.group == group)])
        order = 8 * round(np.clip(_MEMORY_DAYS / exposure, *_ORDERS) / 8)
        size = 2 * fft.next_fast_len(_BINS_PER_TAP * order, real=True)
        later = ranges(pieces.start[own] + 1, pieces.stop[own])
        change = filled[later] - 0.995 * filled[later - 1]
        length = max(min(len(change), size), 1)
        taper = np.resize(np.hanning(length + 2)[1:-1], len(change))
        transforms = chunk_transforms(change * taper, size) / fft.rfft([1, -0.995], size)
        measured = summed_power(transforms) / max(taper @ taper, 1)
        modes_per_bin = max(len(change), FEWEST_CELLS) / size / 2
        power, continuum = smooth_power(measured, transforms, modes_per_bin)
        spectra.append(Spectrum(exposure, order, power, continuum, measured))
    return tuple(spectra)


def learn_spectra(
    flux: Floats,
    pieces: Pieces,
    spectra: tuple[Spectrum, ...],
    seed: int,
    most_rounds: int = _MOST_ROUNDS,
) -> tuple[Spectrum, ...]:
    """Improve the spectra until they settle. A draw in the gaps keeps them from leaking power."""
    for _ in range(most_rounds):
        precision = Precision(pieces, spectra)
        filled = precision.fill(flux, np.random.default_rng(seed))
        before = spectra
        spectra = tuple(_measure(filled, precision, *each) for each in enumerate(spectra))
        if is_settled(before, spectra, _SETTLED):
            break
    return spectra


def is_settled(before: tuple[Spectrum, ...], after: tuple[Spectrum, ...], limit: float) -> bool:
    """Whether the root mean square change of ln(power) is below the limit."""
    return all(_change(*pair) < limit for pair in zip(before, after, strict=True))


def _measure(filled: Floats, precision: Precision, group: int, old: Spectrum) -> Spectrum:
    banks = [bank for bank in precision.banks if bank.group == group]
    count, size = sum(len(bank.cells) for bank in banks), 2 * len(old.power) - 2
    if count < FEWEST_CELLS // 2:
        return old
    transforms = np.concatenate([_prewhitened(filled, bank, size) for bank in banks])
    direct = summed_power(np.concatenate([chunk_transforms(filled[b.cells], size) for b in banks]))
    # Dividing by a notch that is narrower than a bin overstates a line, more so each round.
    # The plain periodogram only ever leaks upward, so it bounds that.
    measured = np.minimum(summed_power(transforms), np.convolve(direct, np.ones(5), "same")) / count
    power, continuum = smooth_power(measured, transforms, count / size)
    return Spectrum(old.exposure, old.order, power, continuum, measured)


def _prewhitened(filled: Floats, bank: Bank, size: int) -> Floats:
    """Transforms of the flux that are free of leakage: whiten, transform, and undo the filter."""
    return chunk_transforms(bank.innovations(filled), size) / (fft.rfft(bank.taps, size) + 1e-15)


def _change(old: Spectrum, new: Spectrum) -> float:
    # Transits live at low frequencies, so those count for more.
    weight = 1 / (np.arange(len(old.power)) + len(old.power) / 20)
    change = np.minimum(np.log(new.power / old.power) ** 2, 1)
    return float(np.sqrt(np.average(change, weights=weight)))
