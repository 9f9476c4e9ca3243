"""A star that varies at the candidate's own period, as a rival to the transit.

At the harmonics of a period the whitened data are independent unit normals, a transit is a fixed
pattern of them, and smooth variability adds variance to the first few, or to any one. So the
evidence of every mixture of the two is a short sum.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, ln_sum
from transitsig.core.compiled import kernel
from transitsig.core.transit import Ephemeris
from transitsig.events.matched_filter import Events

_HARMONICS, _PHASES, _SLOTS = 32, 256, 24
_LOPSIDED = 1.5  # a wave falls as far as it rises, and a pulsator less
SMOOTH, ANY_SHAPE = (
    (0.5, 1.0, 2.0),
    (0.5, 1.0, 2.0, 4.0, 8.0),
)  # harmonics in which power falls by e
_STRENGTHS = 3.0 ** np.arange(1, 7)  # variance that the star adds, over that of the noise
_PHASE_CURVE = 0.02  # chance that a transiting body also makes the star vary at its period
TRUSTED_SNR = 30.0  # beyond it the misfit of a template would decide, not the noise
_TURNS = np.exp(
    -2j * np.pi * np.outer(np.arange(_PHASES + 1), np.arange(1, _HARMONICS + 1)) / _PHASES
).view(float)
_LEAKAGE = 1e-6 + (2 * np.pi / _PHASES * np.arange(1, _HARMONICS + 1)) ** 4 / 200


class Rivalry(NamedTuple):
    energy: float  # ln likelihood ratio of the transit, if the star may vary as well
    ln_varying: float  # ln of the chance that it does vary, if there is no transit
    wave_chi2: Floats  # what each harmonic gains on its own, beyond chance


def against_variability(
    events: Events,
    period: float,
    duration: float,
    data: Floats,
    model: Floats,
    snr: float,
    information: float,
    shapes: tuple[float, ...],
) -> Rivalry:
    """`data` and `model` are C⁻¹x and C⁻¹m for a train m with this SNR and mᵀC⁻¹m."""
    folded = np.zeros((_PHASES + 1, 2))
    _fold(events.series.time, 1 / period, data, model, folded)
    power = events.power_at(np.arange(1, _HARMONICS + 1) / period, duration)
    # Folding into bins lets this share of the quietest frequencies' power through.
    spectrum = events.noise.spectra[events.main_group]
    leaked = _LEAKAGE * events.series.usable.sum() * spectrum.toeplitz[spectrum.order]
    power += leaked * (power > 0)
    scale = np.sqrt(2 / np.where(power > 0, power, np.inf))
    amplitude, pattern = (folded.T @ _TURNS).view(complex) * scale
    pattern /= max(np.sqrt(information), np.linalg.norm(pattern))
    wave_chi2 = abs(amplitude) ** 2 - 2
    temper = min(TRUSTED_SNR / max(snr, 1.0), 1.0)
    amplitude *= temper

    share, ln_cost, ln_prior, reach = _variability(shapes)
    ln_evidence = share @ abs(amplitude) ** 2 / 2 - ln_cost
    overlap = temper * snr - share @ (amplitude * pattern.conj()).real
    energy = np.maximum(overlap, 0) ** 2 / np.maximum(1 - share @ abs(pattern) ** 2, 1e-6) / 2
    # A star has about one more period than it shows lines, and that has to be this one.
    cycles = (events.series.time[-1] - events.series.time[0]) / period
    lines = np.count_nonzero(np.diff(spectrum.power > spectrum.continuum)) / 2
    chance = (1 + lines) / np.log(len(events.bins)) / np.maximum(cycles * reach * 3, 1)
    alone, together = ln_evidence + ln_prior + np.log([chance, np.maximum(chance, _PHASE_CURVE)])
    null = np.logaddexp(0, ln_sum(alone))
    with_transit = np.logaddexp(max(temper * snr, 0) ** 2 / 2, ln_sum(together + energy))
    return Rivalry(float(with_transit - null), float(ln_sum(alone) - null), wave_chi2)


def rides_on_wave(events: Events, ephemeris: Ephemeris, depth: float) -> bool:
    """Whether the star swings by more than this depth between the transits, and in step with them.

    So does a pulsator. Its wave may drift too much for the harmonics alone to explain it.
    """
    offset = ephemeris.offset(events.bins.time)
    between = events.noise.usable & (abs(offset) > ephemeris.duration / 2)
    angle = 2 * np.pi / ephemeris.period * offset[between]
    design = np.array([np.cos(angle), np.sin(angle), np.ones(len(angle))])
    cosine, sine, _ = np.linalg.lstsq(design @ design.T, design @ events.noise.flux[between])[0]
    return bool(2 * np.hypot(cosine, sine) > depth) and not is_eclipsing(events, ephemeris)


def is_eclipsing(events: Events, ephemeris: Ephemeris) -> bool:
    """Whether the folded star itself plainly falls further at the transit than it ever rises."""
    seen = events.bins.observed & ~events.noise.removed
    phase = ephemeris.offset(events.bins.time[seen]) / ephemeris.period
    slot, flux = np.rint(phase * _SLOTS).astype(np.intp) % _SLOTS, events.noise.flux[seen]
    counts = np.bincount(slot, minlength=_SLOTS)
    fold = np.bincount(slot, flux, _SLOTS) / np.maximum(counts, 1)
    level = np.median(fold[slot])
    dip = level - fold[[-1, 0, 1]].min()
    return bool(dip > _LOPSIDED * max(fold.max() - level, 2 * (flux - fold[slot]).std()))


@cache
def _variability(shapes: tuple[float, ...]) -> tuple[Floats, Floats, Floats, Floats]:
    """For each kind: its share of each harmonic's variance, ln √det, ln prior, typical harmonic."""
    number = np.arange(_HARMONICS)
    profiles = np.concatenate([np.exp(-number / np.array(shapes)[:, None]), np.eye(_HARMONICS)[1:]])
    # A lone line at harmonic k is a sinusoid of its own, as likely there as at the fundamental.
    prior = np.concatenate([np.full(len(shapes), 1 / len(shapes)), np.ones(_HARMONICS - 1)])
    reach = profiles @ (number + 1) / profiles.sum(axis=1)
    variance = (_STRENGTHS[:, None, None] * profiles).reshape(-1, _HARMONICS)
    ln_prior = np.tile(np.log(prior / len(_STRENGTHS)), len(_STRENGTHS))
    return (
        variance / (1 + variance),
        np.log1p(variance).sum(axis=1),
        ln_prior,
        np.tile(reach, len(_STRENGTHS)),
    )


@kernel
def _fold(time: Floats, frequency: float, data: Floats, model: Floats, folded: Floats) -> None:
    for place in range(len(time)):
        position = (time[place] - time[0]) * frequency
        position = (position - np.floor(position)) * _PHASES
        phase, later = np.uintp(position), position - np.floor(position)
        for column, value in enumerate((data[place], model[place])):
            folded[phase, column] += (1 - later) * value
            folded[phase + np.uintp(1), column] += later * value
