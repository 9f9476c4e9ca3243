"""Every signal of one star: propose the best, compare the hypotheses, subtract it, and repeat."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter

import numpy as np

from transitsig.core.arrays import Booleans
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.detect.comb import comb_detection
from transitsig.detect.detection import Detection, detect
from transitsig.detect.harmonics import rides_on_wave
from transitsig.detect.posterior import Posterior
from transitsig.detect.scan import Peaks, scan
from transitsig.detect.selection import (
    LONG_SCAN_DAYS,
    REAL,
    best_detection,
    identify,
    polished,
    sharpened,
    still_standing,
)
from transitsig.detect.targeted import Targeted
from transitsig.events.matched_filter import Events
from transitsig.fit.measurements import Measurements, ratio
from transitsig.fit.timing import every_orbit
from transitsig.removal import (
    MASKED_FROM,
    Footprint,
    fitted_footprint,
    learned_without,
    put_back,
    rough_footprint,
    without,
)
from transitsig.vetting.assessment import Assessment, assess, unfitted

Progress = Callable[[str, float], None]
# A function, so that no caller holds the first tables once a signal has left them.
FirstScan = Callable[[], tuple[Posterior, Peaks]]
_SURE = 1e-6  # a p-value that no refitting of the noise can give to a false alarm
_LOUD = 7.5  # a plain SNR that is worth a refit, however uneven the transits look
_RINGING_SNR = 20.0
_DWARFING = 6.0  # a transit with this many times a peak's SNR may have left it behind
# Up to this SNR, or this many transits, the search's template leaves no lines of a planet.
_FITS_TEMPLATE, _COMB = 20.0, 40
_LEAST_DATA_LEFT = 0.25
_MOST_FUTILE = 5  # peaks in a row that are no planet, or only the remains of one

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Signal:
    detection: Detection
    assessment: Assessment
    footprint: Footprint | None = None  # None if it is still in the data
    targeted: Targeted = field(default_factory=Targeted)

    @property
    def is_eclipse(self) -> bool:
        return self.assessment.verdict.disposition in ("candidate", "eclipsing_binary")


def find_signals(
    lightcurve: LightCurve, first_scan: FirstScan, settings: Settings, progress: Progress
) -> tuple[list[Signal], Posterior, Peaks]:
    """The signals as found, then the best peak that is none; what is left; and the first peaks."""
    posterior, first_peaks = first_scan()
    signals: list[Signal] = []
    peaks, watched, futile = first_peaks, posterior.events.watched, 0
    while len(signals) != settings.max_candidates:
        scanning = partial(progress, f"Scanning for signal {len(signals) + 1}")
        peaks = _further_peaks(posterior, peaks, scanning) if signals else peaks
        best, peaks = _propose(posterior, peaks, settings, scanning)
        best = _past_lone_events(posterior, best, settings)
        remnant = best.p_value < REAL and any(_is_part_of(posterior, best, old) for old in signals)
        alone, detection = (posterior, best) if remnant else _compare(posterior, best, settings)
        if signals and detection.p_value < signals[-1].detection.p_value >= REAL:
            # Taking out a peak that may be noise makes no other one more significant.
            detection = detection.with_significance_of(signals[-1].detection)
        if detection.p_value >= max(settings.alpha, REAL):
            best = best.with_significance_of(detection)
            last = _below_threshold(posterior, best, peaks, lightcurve, settings)
            return _refitted(signals, posterior, lightcurve) + last, posterior, first_peaks

        progress(f"Fitting signal {len(signals) + 1}", 0.0)
        owner = next(
            (n for n, old in enumerate(signals) if _is_part_of(alone, detection, old)), None
        )
        if owner is None:
            assessment = assess(alone, detection, lightcurve)
            footprint = fitted_footprint(alone.events, assessment.eclipses)
            signal = Signal(detection, assessment, footprint)
            relearn = len(assessment.eclipses) > 1 or _outgrows_template(signal)
            futile = 0 if assessment.verdict.disposition == "candidate" else futile + 1
        else:
            footprint, relearn, futile = rough_footprint(alone, detection, True), True, futile + 1

        rest = _subtract(alone, footprint, relearn, watched)
        if owner is None:
            signals.append(signal if rest else replace(signal, footprint=None))
        elif rest:
            signals[owner] = replace(signals[owner], footprint=footprint + signals[owner].footprint)
        posterior = alone = rest or posterior  # which lets the old tables go
        if not rest or futile == _MOST_FUTILE:
            cause = f"{futile} peaks in a row are no planet" if rest else "eclipses fill the data"
            _log.warning("%s: the search for further signals stopped: %s", lightcurve.target, cause)
            break
    return _refitted(signals, posterior, lightcurve), posterior, first_peaks


def _subtract(
    posterior: Posterior, footprint: Footprint, relearn: bool, watched: float
) -> Posterior | None:
    """The data without a signal, unless too little is left of the days that were `watched`."""
    events = posterior.events
    if (events.noise.usable & ~footprint.masked) @ events.bins.spacing < _LEAST_DATA_LEFT * watched:
        return None
    try:
        return Posterior.of(without(events, footprint, relearn), posterior.plan)
    except InputError:  # the masks have left no template with two transits
        return None


def _propose(
    posterior: Posterior, peaks: Peaks, settings: Settings, progress: Callable[[float], None]
) -> tuple[Detection, Peaks]:
    """The best peak. Less than a whole scan will do if it holds a clear signal."""
    if not peaks.whole:
        detection = best_detection(posterior, peaks, settings.integrator)
        if detection.p_value < _SURE:
            detection = sharpened(posterior, detection, settings.integrator)
            if _is_even(posterior, detection):
                return detection, peaks
        peaks = scan(posterior, progress)
    return best_detection(posterior, peaks, settings.integrator), peaks


def _further_peaks(posterior: Posterior, peaks: Peaks, progress: Callable[[float], None]) -> Peaks:
    """Those of what is left. A long scan is spared if the last one holds another loud peak."""
    if posterior.events.watched > LONG_SCAN_DAYS:
        peaks = still_standing(posterior, peaks)
        if peaks.ln_bayes_factor.max(initial=0) > -np.log(_SURE):
            return peaks
    return scan(posterior, progress, whole=False)


def _past_lone_events(posterior: Posterior, best: Detection, settings: Settings) -> Detection:
    """The filter rings around a deep event. If it belongs to no orbit, look again without it."""
    events = posterior.events
    beyond_doubt = best.p_value < (REAL if best.single_snr > events.tails.strong_snr else _SURE)
    if beyond_doubt or events.quiet is events or events.lone.snr.max(initial=0) < _RINGING_SNR:
        return best
    quiet = replace(posterior, events=events.quiet)
    other = best_detection(quiet, scan(quiet), settings.integrator)
    return best if REAL <= best.p_value < other.p_value and best.snr < _LOUD else other


def _is_even(posterior: Posterior, detection: Detection) -> bool:
    """Whether all transits are there. If not, a scan may find a swing or a better period."""
    times = posterior.transit_times(detection.template)
    signal, weight, _, _ = posterior.events.measure(times, detection.ephemeris.duration)
    widened = weight / (1 + weight * (0.1 * detection.depth) ** 2)
    return Measurements(ratio(signal, weight), widened, np.ones((len(times), 1))).scatter_sigma < 3


def _compare(
    posterior: Posterior, best: Detection, settings: Settings
) -> tuple[Posterior, Detection]:
    """The signal that holds up best once the noise is learned without it, and that noise.

    Refitting favours any signal, so unless it leaves no doubt the p-value gets no better.
    """
    real = best.p_value < REAL
    proposals = [(posterior, best)] * (real or best.snr > _LOUD)
    if posterior.events.noise.empirical and (comb := comb_detection(posterior, best)):
        proposals.insert(comb[1].snr < best.snr, comb)
    for view, proposal in proposals:
        if not (proposal is best and real) and rides_on_wave(
            posterior.events, proposal.ephemeris, proposal.depth
        ):
            continue
        alone, again = _refit(posterior, view, proposal, settings)
        if again.p_value < _SURE:
            return alone, again
        if proposal is best and real:
            return alone, again if again.snr < best.snr / 2 else again.with_significance_of(best)
    return posterior, best


def _refit(
    posterior: Posterior, view: Posterior, detection: Detection, settings: Settings
) -> tuple[Posterior, Detection]:
    """The data under the noise that they have if this signal is real, and its best period there."""
    alone = posterior
    for _ in range(3):
        footprint, times = rough_footprint(view, detection), view.transit_times(detection.template)
        events = learned_without(posterior.events, footprint, times, detection.ephemeris.duration)
        if view is posterior and events is posterior.events and detection.p_value < _SURE:
            break  # it was found under this very noise
        view = replace(posterior, events=events)
        first = detect(view, polished(view, detection.template, loudness=True), settings.integrator)
        if not np.isfinite(first.ln_bayes_factor):  # new masks cover its transits
            break
        alone, detection = view, identify(view, first, settings.integrator)
        # Only now may it turn out too strong to be subtracted.
        if detection is first and footprint.masked.any() >= (detection.single_snr > MASKED_FROM):
            break
    return alone, detection


def _outgrows_template(signal: Signal) -> bool:
    """Whether the template that was subtracted to learn the noise may have left lines behind."""
    detection = signal.detection
    return (
        detection.single_snr <= MASKED_FROM
        and detection.snr > _FITS_TEMPLATE
        and detection.n_transits > _COMB
    )


def _refitted(signals: list[Signal], rest: Posterior, lightcurve: LightCurve) -> list[Signal]:
    """Each signal fitted and vetted again, now that those found after it are out of the data."""
    last = max((n for n, signal in enumerate(signals) if signal.is_eclipse), default=0)
    last += bool(signals and signals[last].footprint and _outgrows_template(signals[last]))
    for number, signal in enumerate(signals[:last]):
        assert signal.footprint
        # Where a later signal's transit fell on one of these, the mask holds both.
        own = signal.footprint.masked & ~_masked_transits(signals[number + 1 :], rest.events)
        events = put_back(rest.events, replace(signal.footprint, masked=own), alone=True)
        alone = replace(rest, events=events)
        first, template = signal.assessment.eclipses[0], signal.detection.template
        if alone.events.measure(first.schedule.times, first.duration)[2].mean() < 0.5:
            continue
        detection = replace(
            signal.detection, snr=float(alone.exact(template)[0].measure(template).snr[0])
        )
        settled = signal.assessment.verdict.disposition == "candidate" and not first.schedule.free
        start = first if settled else None
        signals[number] = replace(
            signal, detection=detection, assessment=assess(alone, detection, lightcurve, start)
        )
    return signals


def _masked_transits(signals: list[Signal], events: Events) -> Booleans:
    covered = np.zeros(len(events.bins), dtype=bool)
    for signal in signals:
        if signal.is_eclipse and signal.footprint and signal.footprint.masked.any():
            for each in signal.assessment.eclipses:
                covered |= events.bins.within(
                    every_orbit(events, each.schedule).times, each.duration / 2
                )
    return covered


def _is_part_of(posterior: Posterior, new: Detection, old: Signal) -> bool:
    """Whether a peak is what an earlier signal left: beside its eclipses, or in step with them.

    The test is on the times. A planet near a resonance drifts through all phases of its
    neighbour's orbit, and so passes however close the periods are to a simple ratio.
    """
    events, duration = posterior.events, new.ephemeris.duration
    times = posterior.transit_times(new.template)
    signal, weight, _, _ = events.measure(times, duration)
    share = np.maximum(signal, 0) / np.maximum(signal, 0).sum()
    beside = abs(old.detection.ephemeris.offset(times)) < old.detection.ephemeris.duration / 2
    for eclipse in old.assessment.eclipses:
        theirs = every_orbit(events, eclipse.schedule).times
        place = theirs.searchsorted(times).clip(1, len(theirs) - 1)
        apart = np.minimum(abs(times - theirs[place]), abs(times - theirs[place - 1]))
        beside |= apart < (eclipse.duration + duration) * 0.9
    period = old.assessment.fit.period_days
    chance = min(2 * (old.assessment.eclipses[0].duration + duration) / period, 1.0)
    if (
        share @ beside > max(0.8, (1 + chance) / 2)
        and 1.5 * old.detection.single_snr > new.single_snr
    ):
        return True
    # A weak planet has at most a secondary; anything else may leave any harmonic.
    is_planet = old.assessment.verdict.disposition == "candidate"
    multiple = max(period / new.ephemeris.period, new.ephemeris.period / period)
    dwarfed = old.detection.snr > _DWARFING * new.snr and new.ephemeris.period < period
    if is_planet and round(multiple) > 1 and not dwarfed:
        return False
    slack = max(duration, old.detection.ephemeris.duration / round(multiple) ** 2) / 2
    # A fit that let each eclipse wander may have moved the period away from the star's own.
    found = old.detection.ephemeris.period / new.ephemeris.period
    drift = min(abs(each / round(each) - 1) for each in (multiple, max(found, 1 / found)))
    return bool(drift * np.ptp(times[weight > 0]) < slack)


def _below_threshold(
    posterior: Posterior,
    detection: Detection,
    peaks: Peaks,
    lightcurve: LightCurve,
    settings: Settings,
) -> list[Signal]:
    """The best peak that is not significant, or the next few, each fitted and taken out."""
    if not settings.extra_peaks:
        return [Signal(detection, unfitted(posterior, detection, lightcurve))]
    rows = []
    while np.isfinite(detection.ln_bayes_factor):
        assessment = assess(posterior, detection, lightcurve)
        rows.append(Signal(detection, assessment))
        if len(rows) == settings.extra_peaks:
            break
        flux = np.sum([each.flux(posterior.events.bins) for each in assessment.eclipses], axis=0)
        posterior = replace(posterior, events=posterior.events.with_added(-flux, cut_lines=True))
        following = best_detection(posterior, still_standing(posterior, peaks), settings.integrator)
        detection = following.with_significance_of(
            max(following, detection, key=attrgetter("p_value"))
        )
    return rows
