"""A short-period planet's harmonics may have been learned as the star's lines. Look without them."""

from dataclasses import replace

import numpy as np

from transitsig.errors import InputError
from transitsig.inference.detection import Detection, Peak
from transitsig.inference.prior import Prior
from transitsig.inference.selection import best_detection
from transitsig.noise.cells import runs_touching
from transitsig.noise.events import Events
from transitsig.noise.spectrum import Spectrum
from transitsig.scan.peaks import scan
from transitsig.scan.plan import Plan
from transitsig.stats.volume import Integrator

_LONGEST_PERIOD = 2.0  # days; longer ones spread their power over too many harmonics to make lines
_STARS_OWN = 300.0  # contrast of a line that no transit could make without being seen on its own
_LOG10_P = -6.0  # so strict that looking twice does not change the rate of false alarms


def behind_the_lines(
    events: Events, plan: Plan, integrator: Integrator
) -> tuple[Detection, Peak] | None:
    """A plainly significant signal of short period, if the noise model's lines hide one.

    The star's own lines come back too, but they raise the variance of the whole fold.
    """
    noise = events.noise
    spectra = tuple(map(_without_weak_lines, noise.spectra))
    changed = noise.lines.any() or any(
        a is not b for a, b in zip(spectra, noise.spectra, strict=True)
    )
    if not (noise.empirical and changed and plan.period_min < _LONGEST_PERIOD / 1.1):
        return None
    bare = Events(replace(noise, spectra=spectra, lines=np.zeros_like(noise.lines)), rough=True)
    short = replace(plan, period_max=min(plan.period_max, _LONGEST_PERIOD))
    try:
        detection, peak = best_detection(bare, Prior(bare, plan), scan(bare, short), integrator)
    except InputError:  # masks have left no template with two transits
        return None
    return (detection, peak) if detection.log10_p_value < _LOG10_P else None


def _without_weak_lines(spectrum: Spectrum) -> Spectrum:
    contrast = spectrum.power / spectrum.continuum
    weak = (contrast > 1) & (spectrum.frequency > 0.9 / _LONGEST_PERIOD)
    weak &= ~runs_touching(contrast > 1, contrast > _STARS_OWN)
    if not weak.any():
        return spectrum
    return replace(spectrum, power=np.where(weak, spectrum.continuum, spectrum.power))
