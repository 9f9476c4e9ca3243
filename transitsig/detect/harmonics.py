"""A star that varies at the candidate's own period, as a rival to the transit.

At the harmonics of a period the whitened data are independent unit normals, a transit is a fixed
pattern of them, and smooth variability adds variance to the first few, or to any one. So the
evidence of every mixture of the two is a short sum.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, median
from transitsig.core.compiled import kernel
from transitsig.core.transit import Ephemeris
from transitsig.core.vectors import dot
from transitsig.events.matched_filter import Events

_HARMONICS, _PHASES, _SLOTS = 32, 256, 24
_LOPSIDED = 1.5  # a wave falls as far as it rises, and a pulsator less
SMOOTH, ANY_SHAPE = (
    (0.5, 1.0, 2.0),
    (0.5, 1.0, 2.0, 4.0, 8.0),
)  # harmonics in which power falls by e
_STRENGTHS = 3.0 ** np.arange(1, 7)  # variance that the star adds, over that of the noise
# The kind that mimics a just significant transit best, and the prior of those that nearly do.
_TYPICAL, _TYPICAL_PRIOR = 2 * (len(SMOOTH) + _HARMONICS - 1), 0.3
_PHASE_CURVE = 0.02  # chance that a transiting body also makes the star vary at its period
TRUSTED_SNR = 30.0  # beyond it the misfit of a template would decide, not the noise
_NUMBERS = np.arange(1, _HARMONICS + 1)
_TURNS = np.exp(-2j * np.pi * np.arange(_PHASES) / _PHASES)
_LEAKAGE = 1e-6 + (2 * np.pi / _PHASES * _NUMBERS) ** 4 / 200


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
    power = events.power_at(_NUMBERS / period, duration)
    # Folding into bins lets this share of the quietest frequencies' power through.
    spectrum = events.noise.spectra[events.main_group]
    leaked = len(events.bins) * spectrum.diagonal
    harmonics = np.empty((3, _HARMONICS))
    _harmonics(
        events.series.time, 1 / period, data, model, information, power, leaked,
        np.zeros((_PHASES + 1, 2)), harmonics,
    )  # fmt: skip
    chance, cycles = _chance_and_cycles(events, period)
    energy, ln_varying = _mixtures(harmonics, float(snr), chance, cycles, *_variability(shapes))
    return Rivalry(energy, ln_varying, harmonics[0] - 2)


def _chance_and_cycles(events: Events, period: Any) -> tuple[float, Any]:
    """A star has about one more period than it shows lines, and that has to be this one."""
    lines, time = events.noise.spectra[events.main_group].lines, events.series.time
    return (1 + lines) / math.log(len(time)), (time[-1] - time[0]) / period


def typical_variability(events: Events, period: Floats) -> tuple[Floats, Floats]:
    """The share of each first harmonic that it takes, and ln of its odds on noise alone."""
    chance, cycles = _chance_and_cycles(events, period)
    share, ln_cost, _, reach = (each[_TYPICAL] for each in _variability(SMOOTH))
    return share[:4], np.log(chance / 3 / reach / cycles * _TYPICAL_PRIOR) + share.sum() - ln_cost


@kernel
def _mixtures(
    harmonics: Floats,
    snr: float,
    chance: float,
    cycles: float,
    share: Floats,
    ln_cost: Floats,
    ln_prior: Floats,
    reach: Floats,
) -> tuple[float, float]:
    """The first two fields of `Rivalry`, summed over the kinds of variability."""
    temper = min(TRUSTED_SNR / max(snr, 1.0), 1.0)
    varying, with_transit = -1e300, max(temper * snr, 0.0) ** 2 / 2
    for kind in range(len(share)):
        at = kind * _HARMONICS
        ln_evidence = temper**2 * dot(share, at, harmonics, 0, _HARMONICS) / 2
        ln_evidence += ln_prior[kind] - ln_cost[kind]
        overlap = temper * (snr - dot(share, at, harmonics, _HARMONICS, _HARMONICS))
        left = max(1 - dot(share, at, harmonics, 2 * _HARMONICS, _HARMONICS), 1e-6)
        own = chance / max(3 * cycles * reach[kind], 1.0)
        varying = np.logaddexp(varying, ln_evidence + np.log(own))
        ln_evidence += np.log(max(own, _PHASE_CURVE)) + max(overlap, 0.0) ** 2 / left / 2
        with_transit = np.logaddexp(with_transit, ln_evidence)
    null = np.logaddexp(0.0, varying)
    return with_transit - null, varying - null


def rides_on_wave(events: Events, ephemeris: Ephemeris, depth: float) -> bool:
    """Whether the star swings by more than this depth between the transits, and in step with them.

    So does a pulsator. Its wave may drift too much for the harmonics alone to explain it.
    """
    offset = ephemeris.offset(events.bins.time)
    between = events.noise.usable & (abs(offset) > ephemeris.duration / 2)
    angle = 2 * np.pi / ephemeris.period * offset[between]
    design = np.array([np.cos(angle), np.sin(angle), np.ones(len(angle))])
    cosine, sine, _ = np.linalg.lstsq(design @ design.T, design @ events.noise.flux[between])[0]
    return bool(2 * np.hypot(cosine, sine) > depth) and not plain_eclipse(events, ephemeris)


def plain_eclipse(events: Events, ephemeris: Ephemeris, at_any_phase: bool = False) -> float:
    """How far the folded star itself falls at the transit; zero unless it plainly rises less."""
    seen = events.bins.observed & ~events.noise.removed
    phase = ephemeris.offset(events.bins.time[seen]) / ephemeris.period
    slot, flux = np.rint(phase * _SLOTS).astype(np.intp) % _SLOTS, events.noise.flux[seen]
    counts = np.bincount(slot, minlength=_SLOTS)
    fold = np.bincount(slot, flux, _SLOTS) / np.maximum(counts, 1)
    level = median(fold[slot])
    dip = level - (fold if at_any_phase else fold[[-1, 0, 1]]).min()
    rise = max(fold.max() - level, 2 * (flux - fold[slot]).std())
    return float(dip) if dip > _LOPSIDED * rise else 0.0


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
def _harmonics(
    time: Floats,
    frequency: float,
    data: Floats,
    model: Floats,
    information: float,
    power: Floats,
    leaked: float,
    folded: Floats,
    out: Floats,
) -> None:
    """Rows of data², data · model and model² at each harmonic, for unit noise and a unit model."""
    for place in range(len(time)):
        position = (time[place] - time[0]) * frequency
        position = (position - np.floor(position)) * _PHASES
        phase, later = np.uintp(int(position)), position - np.floor(position)
        for column, value in enumerate((data[place], model[place])):
            folded[phase, column] += (1 - later) * value
            folded[phase + np.uintp(1), column] += later * value
    total = 0.0
    for harmonic in range(_HARMONICS):
        own = theirs = 0j
        for slot in range(_PHASES + 1):
            turn = _TURNS[slot * (harmonic + 1) % _PHASES]
            own += folded[slot, 0] * turn
            theirs += folded[slot, 1] * turn
        scale = 2 * (power[harmonic] > 0) / (power[harmonic] + _LEAKAGE[harmonic] * leaked)
        out[0, harmonic] = scale * (own * own.conjugate()).real
        out[1, harmonic] = scale * (own * theirs.conjugate()).real
        out[2, harmonic] = scale * (theirs * theirs.conjugate()).real
        total += out[2, harmonic]
    total = max(total, information)
    for harmonic in range(_HARMONICS):
        out[1, harmonic] /= np.sqrt(total)
        out[2, harmonic] /= total
