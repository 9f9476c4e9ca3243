"""A close planet's harmonics may have been learned as the star's lines. Look again without them."""

from dataclasses import astuple, replace

import numpy as np

from transitsig.core.errors import InputError
from transitsig.inference.detection import Detection, Peak
from transitsig.inference.prior import Prior
from transitsig.inference.selection import best_detection
from transitsig.noise.cells import runs_touching
from transitsig.noise.events import Events
from transitsig.noise.model import Noise
from transitsig.noise.spectrum import Spectrum
from transitsig.scan.peaks import Peaks, scan
from transitsig.scan.plan import Plan
from transitsig.stats.volume import Integrator

# Briefer transits spread their power over too many harmonics to make lines.
_LEAST_SHARE_IN_TRANSIT = 0.045
_SHORT_PERIOD = 2.0  # days: covered whatever the star
_STARS_OWN = 300.0  # contrast of a line that no transit could make without being seen on its own
_FAINTEST_LINES = 0.5  # their power in C⁻¹x, in cells
_LOG10_P = -4.0  # so strict that looking twice hardly changes the rate of false alarms
_LEAST_ENERGY = 16.0  # a peak that is lower in the scan cannot get there


def behind_the_lines(
    events: Events, plan: Plan, integrator: Integrator
) -> tuple[Detection, Peak] | None:
    """A plainly significant signal of short period, if the noise model's lines hide one.

    The star's own lines come back too, but they raise the variance of the whole fold.
    """
    longest = (float(plan.star.central_duration(1.0)) / _LEAST_SHARE_IN_TRANSIT) ** 1.5
    short = replace(plan, period_max=min(plan.period_max, max(longest, _SHORT_PERIOD)))
    if not events.noise.empirical or short.period_max < 1.1 * plan.period_min:
        return None
    noise = _without_lines(events.noise, 0.9 / short.period_max)
    if noise is None:
        return None
    bare = Events(noise)
    peaks = scan(bare, short)
    high = peaks.energy > _LEAST_ENERGY
    if not high.any():
        return None
    try:
        prior = Prior(bare, plan)
    except InputError:  # masks have left no template with two transits
        return None
    peaks = Peaks(*(column[high] for column in astuple(peaks)))
    detection, peak = best_detection(bare, prior, peaks, integrator)
    return (detection, peak) if detection.log10_p_value < _LOG10_P else None


def _without_lines(noise: Noise, lowest: float) -> Noise | None:
    """None if there are no lines that could be a transit's."""
    spectra = tuple(_without_weak_lines(spectrum, lowest) for spectrum in noise.spectra)
    coherent = noise.lines @ noise.lines > _FAINTEST_LINES * np.mean(noise.weighted**2)
    if not coherent and all(a is b for a, b in zip(spectra, noise.spectra, strict=True)):
        return None
    return replace(noise, spectra=spectra, lines=np.zeros_like(noise.lines))


def _without_weak_lines(spectrum: Spectrum, lowest: float) -> Spectrum:
    contrast = spectrum.power / spectrum.continuum
    weak = (contrast > 1) & (spectrum.frequency > lowest)
    weak &= ~runs_touching(contrast > 1, contrast > _STARS_OWN)
    if not weak.any():
        return spectrum
    return replace(spectrum, power=np.where(weak, spectrum.continuum, spectrum.power))
