"""All that a search reports of one star, put together around the loop that finds its signals."""

import math
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.detect.detection import Detection, detect
from transitsig.detect.plan import Plan
from transitsig.detect.posterior import Posterior
from transitsig.detect.scan import Peaks, scan
from transitsig.detect.selection import best_detection
from transitsig.detect.sensitivity import sensitivity
from transitsig.detect.targeted import Known, check_ephemeris
from transitsig.detect.train_kernel import Jitter
from transitsig.events.matched_filter import Events
from transitsig.fit.result import TransitFit
from transitsig.removal import put_back
from transitsig.signals import FirstScan, Progress, Signal, find_signals
from transitsig.vetting.assessment import Assessment, assess
from transitsig.vetting.rows import NullSignal, SingleTransit, Verdict
from transitsig.vetting.singles import find_single_transits

_FEW_TRANSITS = 8
_MOVABLE_SNR = 7.0  # a weaker signal stays at the ephemeris that was given
# For null trials, in durations of the longest central transit.
_LARGEST_SHIFT, _BLOCK = 2.0, 10.0
_RESONANCES = [(j, j - 1) for j in range(2, 8)] + [(j, j - 2) for j in (3, 5, 7, 9)]


@dataclass(frozen=True)
class Findings:
    plan: Plan
    ln_trials: float
    best_p_value: float
    signals: tuple[Signal, ...]  # significant ones, peaks below the threshold, given ephemerides
    singles: tuple[SingleTransit, ...]
    null_signals: tuple[NullSignal, ...]
    sensitivity: dict[str, Floats]
    rest: Events  # with the signals removed
    peaks: Peaks  # of the first scan


def gather_findings(
    lightcurve: LightCurve,
    first_scan: FirstScan,
    known: list[Known],
    settings: Settings,
    progress: Progress,
) -> Findings:
    found, rest, peaks = find_signals(lightcurve, first_scan, settings, progress)
    rows = sorted(found, key=lambda signal: signal.detection.log10_p_value)
    significant = sum(row.detection.p_value < settings.alpha for row in rows)
    rows = rows[
        : min(significant + max(settings.extra_peaks, 1), settings.max_candidates or len(rows))
    ]
    best_p_value = rows[0].detection.p_value
    for ephemeris in known:
        rows = _with_known(rows, rest, ephemeris, lightcurve, settings)
    rows = [
        row if row.detection.p_value < settings.alpha else _not_significant(row) for row in rows
    ]
    rows, null_signals = _with_null_trials(
        _with_perturbers(rows), rest, lightcurve, settings, progress
    )

    # The search may pair a lone transit with noise, or with another planet's lone transit.
    events = rest.events
    for signal in found:
        explained = signal.is_eclipse and signal.detection.p_value < settings.alpha
        if signal.footprint and not explained and signal.detection.n_transits <= _FEW_TRANSITS:
            events = put_back(events, signal.footprint)
    still_there = any(
        signal.is_eclipse and not signal.footprint and signal.detection.p_value < settings.alpha
        for signal in found
    )
    singles = (
        ()
        if still_there
        else find_single_transits(events, lightcurve, rest.plan.star, settings.alpha)
    )
    return Findings(
        rest.plan, found[0].detection.ln_trials, best_p_value, tuple(rows), singles, null_signals,
        sensitivity(rest, settings.alpha), rest.events, peaks,
    )  # fmt: skip


def _with_verdict(row: Signal, **changes: object) -> Signal:
    verdict = replace(row.assessment.verdict, **changes)  # type: ignore[arg-type]
    return replace(row, assessment=replace(row.assessment, verdict=verdict))


def _not_significant(row: Signal) -> Signal:
    if row.assessment.verdict.disposition == "not_significant":
        return row
    return _with_verdict(row, disposition="not_significant")


def _with_known(
    rows: list[Signal], rest: Posterior, known: Known, lightcurve: LightCurve, settings: Settings
) -> list[Signal]:
    """The rows with a given ephemeris tested: on the signal that it names, or in a new row."""
    for number, row in enumerate(rows):
        if period := _period_named(known, row, lightcurve.baseline):
            alone = _with_back(rest, row)
            targeted, template = check_ephemeris(alone, known, settings.seed)
            # The gaps may have left the period open, and then the ephemeris settles it.
            if period != row.assessment.fit.period_days:
                detection = detect(alone, template, settings.integrator)
                assessment = assess(alone, detection, lightcurve, held=True)
                fit = _with_given_errors(assessment.fit, known)
                detection = detection.with_significance_of(row.detection)
                row = replace(row, detection=detection, assessment=replace(assessment, fit=fit))
            return [*rows[:number], replace(row, targeted=targeted), *rows[number + 1 :]]
    # The search may have paired this planet's only transit with some other event.
    for row in rows if known.ephemeris.period > lightcurve.baseline / 2 else []:
        if row.assessment.eclipses and row.detection.n_transits == 2:
            late = known.ephemeris.offset(row.assessment.eclipses[0].schedule.times)
            if abs(late).min() < known.ephemeris.duration:
                rest = _with_back(rest, row)
    targeted, template = check_ephemeris(rest, known, settings.seed)
    detection = detect(rest, template, settings.integrator)
    # The blind search has found no better peak than the last of its rows.
    weakest = max((row.detection for row in rows), key=lambda each: each.p_value)
    if detection.p_value < weakest.p_value >= settings.alpha:
        detection = detection.with_significance_of(weakest)
    if targeted.phase_coverage:
        assessment = assess(rest, detection, lightcurve, held=detection.snr < _MOVABLE_SNR)
    else:
        period, epoch, duration = template[:3]
        fit = TransitFit.of(
            np.eye(2), period_days=period, epoch=epoch, duration_hours=24 * duration
        )
        assessment = Assessment(fit, Verdict(disposition="not_significant"), {})
    if detection.snr < _MOVABLE_SNR:
        assessment = replace(assessment, fit=_with_given_errors(assessment.fit, known))
    # The best peak below the threshold may be this very signal.
    rows = [
        r
        for r in rows
        if r.assessment.eclipses
        or not _names(known, r.assessment.fit, lightcurve.baseline)
        or r.targeted.phase_coverage >= 0
    ]
    return [*rows, Signal(detection, assessment, targeted=targeted)]


def _with_back(rest: Posterior, row: Signal) -> Posterior:
    return replace(rest, events=put_back(rest.events, row.footprint)) if row.footprint else rest


def _period_named(known: Known, row: Signal, baseline: float) -> float:
    """The one among a fitted row's periods that is the given one; or else 0."""
    if not row.assessment.eclipses:
        return 0.0
    fit, tested = row.assessment.fit, row.targeted.phase_coverage >= 0
    is_open = row.footprint and not tested
    allowed = row.assessment.verdict.allowed_periods_days.split() if is_open else []
    error = math.hypot(fit.period_err_days, 1e-5 * bool(allowed))  # they are rounded
    for period in [fit.period_days, *map(float, allowed)]:
        if _names(known, replace(fit, period_days=period, period_err_days=error), baseline):
            return period
    return 0.0


def _names(known: Known, fit: TransitFit, baseline: float) -> bool:
    given = known.ephemeris
    slack = (
        max(given.duration, fit.duration_hours / 24)
        + np.nan_to_num(fit.ttv_amplitude_minutes) / 1440
    )
    drift = abs(fit.period_days - given.period) - 3 * math.hypot(
        known.period_err, fit.period_err_days
    )
    late = abs(float(given.offset(np.array(fit.epoch)))) - 3 * known.timing_err(fit.epoch)
    return bool(drift * baseline / given.period < slack and late < slack)


def _with_given_errors(fit: TransitFit, known: Known) -> TransitFit:
    epoch_err = known.timing_err(fit.epoch)
    orbits = (fit.epoch - known.ephemeris.epoch) / known.ephemeris.period
    correlation = orbits * known.period_err / epoch_err if epoch_err else 0.0
    return replace(
        fit,
        period_err_days=known.period_err,
        epoch_err_days=epoch_err,
        period_epoch_correlation=correlation,
    )


def _with_perturbers(rows: list[Signal]) -> list[Signal]:
    """Name the neighbour whose distance from a resonance gives the period of each swing."""
    named = []
    for row in rows:
        fit, misses = row.assessment.fit, {}
        for number, other in enumerate(rows if fit.ttv_period_days > 0 else [], 1):
            if other is not row and other.assessment.verdict.disposition == "candidate":
                inner, outer = sorted([fit.period_days, other.assessment.fit.period_days])
                beat = min(abs(j / outer - k / inner) for j, k in _RESONANCES)
                error = math.hypot(fit.ttv_period_err_days / fit.ttv_period_days, 0.05)
                misses[number] = abs(math.log(beat * fit.ttv_period_days + 1e-9)) / min(error, 0.2)
        best = min(misses, key=misses.__getitem__, default=0)
        named.append(_with_verdict(row, ttv_perturber=best) if best and misses[best] < 3 else row)
    return named


def _with_null_trials(
    rows: list[Signal],
    rest: Posterior,
    lightcurve: LightCurve,
    settings: Settings,
    progress: Progress,
) -> tuple[list[Signal], tuple[NullSignal, ...]]:
    """A check of the p-value: search the real data with templates that no planet fits."""
    if not settings.null_trials:
        return rows, ()
    duration = float(rest.plan.central_duration(rest.plan.period_max))
    blocks = int(lightcurve.baseline / duration / _BLOCK) + 2
    log10_p_values, signals = np.empty(settings.null_trials), []
    for trial in range(settings.null_trials):
        shifts = np.random.default_rng([settings.seed, trial]).uniform(-1, 1, blocks)
        jittered = replace(
            rest, jitter=Jitter(_BLOCK * duration, _LARGEST_SHIFT * duration * shifts)
        )
        best = best_detection(jittered, scan(jittered), settings.integrator)
        log10_p_values[trial] = best.log10_p_value
        if best.p_value < settings.alpha:
            vetted = assess(jittered, best, lightcurve, held=True)
            size = vetted.fit.period_days, vetted.fit.depth_ppm, vetted.fit.planet_radius_earth
            signals.append(NullSignal(trial + 1, *size, best.p_value, vetted.verdict.disposition))
        progress("Null trials", (trial + 1) / settings.null_trials)

    def judged(detection: Detection) -> Detection:
        better = int((log10_p_values <= detection.log10_p_value).sum())
        return replace(
            detection,
            null_trials=settings.null_trials,
            null_trials_significant=len(signals),
            null_trials_candidates=sum(signal.disposition == "candidate" for signal in signals),
            p_value_empirical=(1 + better) / (1 + settings.null_trials),
            p_value_empirical_is_bound=not better,
        )

    return [replace(row, detection=judged(row.detection)) for row in rows], tuple(signals)
