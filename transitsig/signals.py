"""Every signal of one star: find the best, remove it, learn the noise again, and repeat."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import NamedTuple

import numpy as np

from transitsig.arrays import Booleans, Floats
from transitsig.errors import InputError
from transitsig.inference.detection import Detection, Peak, detect, judge, with_gaussian_p_value
from transitsig.inference.null_trials import run_null_trials, with_null_trials
from transitsig.inference.prior import Prior
from transitsig.inference.removal import Footprint, footprint, is_echo, lies_on, without_intruders
from transitsig.inference.second_look import behind_the_lines
from transitsig.inference.selection import at_best_alias, best_detection
from transitsig.lightcurve import LightCurve
from transitsig.noise.events import Events
from transitsig.noise.model import Noise
from transitsig.noise.whiten import relearn_noise
from transitsig.scan.peaks import Peaks, scan
from transitsig.scan.plan import Plan
from transitsig.settings import Settings
from transitsig.star import Star
from transitsig.stats.significance import ln_trials_factor
from transitsig.vetting import Assessment, SingleTransit, assess
from transitsig.vetting.singles import find_single_transits

Progress = Callable[[str, float], None]
MOST_SIGNALS = 20
_LEAST_DATA_LEFT = 0.25
_MOST_CHANCE_TRANSITS = 8
_SURE_LOG10_P = -5.0


@dataclass(frozen=True)
class Signal:
    detection: Detection
    assessment: Assessment


@dataclass(frozen=True)
class Findings:
    star: Star
    period_range: tuple[float, float]
    duration_range: tuple[float, float]
    ln_trials: float
    signals: tuple[Signal, ...]  # most significant first; the last may be not significant
    singles: tuple[SingleTransit, ...]
    noise: Noise  # with the significant signals removed
    trend: Floats
    periodogram: tuple[Floats, Floats]  # period and a rough ln B, from the first scan


@dataclass(frozen=True, eq=False)
class _Found:
    detection: Detection
    peak: Peak
    footprints: tuple[Footprint, ...]  # its own, then those of its echoes


class _Row(NamedTuple):
    detection: Detection
    events: Events  # with no other signal in them
    found: _Found | None


def find_signals(
    lightcurve: LightCurve,
    events: Events,
    peaks: Peaks,
    plan: Plan,
    settings: Settings,
    progress: Progress,
) -> Findings:
    first, prior = events.noise, Prior(events, plan)
    rough = peaks.energy + prior.potential(peaks.period, peaks.duration)
    periodogram = peaks.period, rough
    found: list[_Found] = []
    rows: list[_Row] = []
    hiding = True
    for _ in range(MOST_SIGNALS):
        progress(f"Refining peaks for signal {len(found) + 1}", 0.0)
        best, peak = best_detection(events, prior, peaks, settings.integrator)
        hidden = behind_the_lines(events, plan, settings.integrator) if hiding else None
        if hidden and hidden[0].log10_p_value < best.log10_p_value:
            best, peak = hidden
        hiding = hidden is not None
        if best.p_value >= settings.alpha:
            rows.append(_Row(with_gaussian_p_value(best, peak, settings.integrator), events, None))
            break
        earlier, _ = _without(first, found)
        found = _with_new(found, best, peak, settings)
        flux, removed = _without(first, found)
        if (first.usable & ~removed).sum() < _LEAST_DATA_LEFT * first.usable.sum():
            break
        events = relearn_noise(
            events.noise, events.noise.flux + flux - earlier, removed, settings.seed
        )
        if len(found) == settings.max_candidates:
            break
        try:
            prior = Prior(events, plan)
        except InputError:  # the masks have left no template with two transits
            break
        label = f"Scanning for signal {len(found) + 1}"
        peaks = scan(events, plan, lambda done, label=label: progress(label, done))  # type: ignore[misc]

    for number, one in enumerate(found):
        progress("Fitting and vetting", number / len(found))
        alone = without_intruders(_put_back(events, first, found, [one]), one.detection.ephemeris)
        best, peak = _measure_again(alone, one.detection, one.peak, settings)
        if len(one.footprints) > 1:  # with its echoes back, a fraction of the period may fit better
            best, peak = at_best_alias(best, peak, settings.integrator)
        rows.append(_Row(with_gaussian_p_value(best, peak, settings.integrator), peak.events, one))
    rows.sort(key=lambda row: row.detection.log10_p_value)
    rows = rows[: 1 + sum(row.detection.p_value < settings.alpha for row in rows)]

    trials = run_null_trials(
        events.noise, plan, settings, lambda done: progress("Null trials", done)
    )
    limits = settings.period_min, settings.period_max
    signals = tuple(
        Signal(
            with_null_trials(detection, trials, settings.alpha),
            assess(
                own, detection, lightcurve, plan.star, detection.p_value < settings.alpha, limits
            ),
        )
        for detection, own, _ in rows
    )
    # The search pairs a lone transit with noise, or with another planet's lone transit.
    unexplained = [
        row.found
        for row, signal in zip(rows, signals, strict=True)
        if row.found
        and signal.assessment.verdict.disposition == "false_alarm"
        and row.detection.n_transits <= _MOST_CHANCE_TRANSITS
    ]
    rest = _put_back(events, first, found, unexplained) if unexplained else events
    weakest = rows[-1].detection
    return Findings(
        plan.star,
        (plan.period_min, plan.period_max),
        plan.duration_range,
        ln_trials_factor(weakest.ln_bayes_factor, weakest.energy),
        signals,
        tuple(find_single_transits(rest, lightcurve, plan.star, settings.alpha)),
        events.noise,
        events.noise.trend(),
        periodogram,
    )


def _with_new(found: list[_Found], new: Detection, peak: Peak, settings: Settings) -> list[_Found]:
    events = peak.events
    for old in found:
        own, *echoes = old.footprints
        if lies_on(events, new, old.detection):
            own = replace(own, masked=True)
        elif not is_echo(events, new, old.detection):
            continue
        echo = footprint(events, new, always_mask=True)
        grown = replace(old, footprints=(own, *echoes, echo))
        # p₀ caps the evidence of each event, so a secondary may be found before its primary.
        same_period = math.isclose(
            new.ephemeris.period, old.detection.ephemeris.period, rel_tol=0.01
        )
        if same_period and new.depth > old.detection.depth and new.snr > old.detection.snr:
            grown = _Found(new, peak, (echo, own, *echoes))
        return [grown if each is old else each for each in found]
    clear = without_intruders(events, new.ephemeris)
    if clear is not events:
        new, peak = _measure_again(clear, new, peak, settings)
    return [*found, _Found(new, peak, (footprint(clear, new),))]


def _without(first: Noise, found: list[_Found]) -> tuple[Floats, Booleans]:
    flux, removed = first.cells.flux.copy(), first.removed.copy()
    for each in (each for one in found for each in one.footprints):
        if each.masked:
            removed |= each.cells
        else:
            flux += each.dip
    return flux, removed


def _put_back(residual: Events, first: Noise, found: list[_Found], back: list[_Found]) -> Events:
    """The data with only these signals in them, under the noise that was learned without any."""
    raw, removed = _without(first, [one for one in found if one not in back])
    noise = residual.noise
    flux, defect = noise.flux.copy(), noise.defect.copy()
    for each, log10_p in ((f, one.detection.log10_p_value) for one in back for f in one.footprints):
        if not each.masked:
            flux -= each.dip
            continue
        # What the noise model did to these cells, it did without knowing of the signal. A doubtful
        # signal must not gain by that: noise peaks gather on what is left of defects.
        sure = log10_p < _SURE_LOG10_P
        flux[each.cells] = (raw if sure else first.flux)[each.cells]
        defect[each.cells] = first.defect[each.cells] & (not sure)
    return Events(replace(noise, flux=flux, removed=removed, defect=defect), reference=residual)


def _measure_again(
    events: Events, detection: Detection, peak: Peak, settings: Settings
) -> tuple[Detection, Peak]:
    again = judge(events, peak.posterior.prior, np.array(astuple(detection.ephemeris)), rounds=2)
    if not math.isfinite(again.ln_mass):  # masks cover its transits
        return detection, peak
    return detect(again, settings.integrator), again
