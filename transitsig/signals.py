"""Every signal of one star: find the best, remove it, learn the noise again, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.core.star import Star
from transitsig.inference.detection import Detection, with_gaussian_p_value
from transitsig.inference.found import Found, data_without, measure_again, put_back, with_new
from transitsig.inference.null_trials import run_null_trials, with_null_trials
from transitsig.inference.prior import Prior
from transitsig.inference.removal import without_intruders
from transitsig.inference.second_look import behind_the_lines
from transitsig.inference.selection import at_best_alias, best_detection
from transitsig.noise.events import Events
from transitsig.noise.model import Noise
from transitsig.noise.whiten import relearn_noise
from transitsig.scan.peaks import Peaks, scan
from transitsig.scan.plan import Plan
from transitsig.stats.significance import ln_trials_factor
from transitsig.vetting import Assessment, SingleTransit, assess
from transitsig.vetting.singles import find_single_transits

Progress = Callable[[str, float], None]
MOST_SIGNALS = 20
_LEAST_DATA_LEFT = 0.25
_MOST_CHANCE_TRANSITS = 8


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


class _Row(NamedTuple):
    detection: Detection
    events: Events  # with no other signal in them
    found: Found | None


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
    found: list[Found] = []
    rows: list[_Row] = []
    flux, hiding = first.cells.flux, True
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
        earlier = flux
        found = with_new(found, best, peak, settings.integrator)
        flux, removed = data_without(first, found)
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
        alone = without_intruders(put_back(events, first, found, [one]), one.detection.ephemeris)
        best, peak = measure_again(alone, one.detection, one.peak, settings.integrator)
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
    rest = put_back(events, first, found, unexplained) if unexplained else events
    weakest = rows[-1].detection
    return Findings(
        plan.star,
        (plan.period_min, plan.period_max),
        plan.duration_range,
        ln_trials_factor(weakest.ln_bayes_factor, weakest.energy),
        signals,
        tuple(find_single_transits(rest, plan.star, settings.alpha)),
        events.noise,
        events.noise.trend(),
        periodogram,
    )
