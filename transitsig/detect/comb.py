"""A second view, for a signal so strong and frequent that the spectrum took it for the star's own.

Its harmonics are a comb of lines, and the filter notches every one. Where the lines do form a
comb, that period is searched again in data that are taken on trust: no notches at its harmonics,
and no outliers pulled in.
"""

from dataclasses import replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel
from transitsig.core.transit import Ephemeris
from transitsig.detect.detection import Detection, detect
from transitsig.detect.harmonics import ANY_SHAPE, against_variability, plain_eclipse
from transitsig.detect.posterior import Posterior
from transitsig.detect.scan import scan
from transitsig.detect.selection import REAL, polished, refined_peaks
from transitsig.events.matched_filter import Events
from transitsig.noise.spectrum import Spectrum

_FEWEST_TEETH, _MOST_TEETH = 3, 16
_STEPS_PER_BIN = 8
_LINE_WIDTH = 2.5  # bins of the spectrum on each side
_UNMISTAKABLE = 20.0  # an SNR
_TRANSIT_LIKE = 12.0  # ln likelihood by which a transit must beat variability of any shape


def comb_detection(posterior: Posterior, best: Detection) -> tuple[Posterior, Detection] | None:
    """The transit that explains a comb of lines, if there is one; and the view that shows it.

    `best` is the best peak of the ordinary view, which may be no more than a few of the teeth.
    """
    events, plan = posterior.events, posterior.plan
    spectrum = events.noise.spectra[events.main_group]
    if not spectrum.lines:
        return None
    unit = spectrum.frequency[1]
    lowest = max(1 / plan.period_max / unit, 3 * _LINE_WIDTH)
    teeth, place = _best_comb(
        spectrum.power > spectrum.continuum, lowest, 1 / posterior.prior.lowest_period / unit
    )
    if teeth < _FEWEST_TEETH:
        return None

    noise, frequency = events.noise, place * unit
    slack = 1 + _LINE_WIDTH / teeth / place
    unmistakable = best.snr > _UNMISTAKABLE and best.ephemeris.is_detached
    if unmistakable and _is_comb_of(posterior, best, frequency, slack - 1):
        return None

    spectra = tuple(_without_comb(each, frequency) for each in noise.spectra)
    trusting = Events(replace(noise, spectra=spectra, outliers=0 * noise.outliers, empirical=False))
    shortest = max(1 / frequency / slack, posterior.prior.lowest_period)
    narrow = replace(
        plan,
        period_min=shortest,
        period_max=min(shortest * slack**2, plan.period_max),
        wandering=False,
    )
    view = replace(posterior, events=trusting, plan=narrow)
    template = polished(view, refined_peaks(view, scan(view)).templates[0], loudness=True)
    exact, weighed = view.exact(template)
    train, (period, _, duration) = exact.measure(template), template[:3]
    if not np.isfinite(train.ln_mass[0]):
        return None
    rivalry = against_variability(
        trusting, period, duration, -trusting.weighted(duration), weighed, train.snr[0],
        train.root[0] ** 2, ANY_SHAPE,
    )  # fmt: skip
    multiple = max(period / best.ephemeris.period, best.ephemeris.period / period)
    drift = abs(multiple / round(multiple) - 1) * events.watched
    in_step = best.p_value < REAL and drift < best.ephemeris.duration
    plain = rivalry.energy > _TRANSIT_LIKE or plain_eclipse(events, Ephemeris(*template[:3]))
    if not (plain or in_step):
        return None
    view = replace(view, plan=plan)
    return view, detect(view, template, None)


def _is_comb_of(posterior: Posterior, best: Detection, frequency: float, doubt: float) -> bool:
    """Whether the lines are harmonics of this peak, and no transits come between its own."""
    events, (period, _, duration) = posterior.events, best.template[:3]
    harmonic = frequency * period
    if not abs(harmonic - round(harmonic)) < doubt * harmonic < 0.2:
        return False
    uncut = events.with_weighted(events.series.weighted + events.lines * events.noise.usable)
    times = posterior.transit_times(best.template) + np.array([[0], [period / round(harmonic)]])
    own, between = uncut.measure(times, duration)[0].sum(axis=1)
    return round(harmonic) == 1 or between < own / 4


def _without_comb(spectrum: Spectrum, fundamental: float) -> Spectrum:
    nyquist = spectrum.frequency[-1]
    harmonics = fundamental * np.arange(1, 2 * nyquist / fundamental)
    folded = np.sort(nyquist - abs(nyquist - harmonics))
    after = folded.searchsorted(spectrum.frequency).clip(1, len(folded) - 1)
    apart = abs(spectrum.frequency - folded[[after - 1, after]]).min(axis=0)
    near = apart < 2 * _LINE_WIDTH * spectrum.frequency[1]
    return replace(spectrum, power=np.where(near, spectrum.continuum, spectrum.power))


@kernel
def _best_comb(line: Floats, lowest: float, highest: float) -> tuple[int, float]:
    """The most lines, less misses, among a frequency's first harmonics; and that frequency."""
    best, total, count = 0, 0.0, 0
    for step in range(int(lowest * _STEPS_PER_BIN), int(highest * _STEPS_PER_BIN) + 1):
        frequency, score, top = step / _STEPS_PER_BIN, 0, 0
        for harmonic in range(1, _MOST_TEETH + 1):
            place = int(harmonic * frequency + 0.5)
            if place >= len(line) or score < top - 3:
                break
            score += 1 if line[place] else -1
            top = max(top, score)
        if top > best:
            best, total, count = top, 0.0, 0
        # Neighbouring frequencies tie, and their middle is the best guess.
        if top == best and (count == 0 or frequency - total / count < _LINE_WIDTH):
            total, count = total + frequency, count + 1
    return best, total / max(count, 1)
