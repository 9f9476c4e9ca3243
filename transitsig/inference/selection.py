"""From the scan's many rough peaks to the best one: fewer peaks and more care at each step."""

from operator import attrgetter

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.transit import Ephemeris
from transitsig.inference.detection import Detection, Peak, detect, judge
from transitsig.inference.likelihood import GAUSSIAN, Likelihood
from transitsig.inference.posterior import Posterior
from transitsig.inference.prior import Prior
from transitsig.noise.events import Events
from transitsig.scan.peaks import Peaks
from transitsig.stats.volume import Integrator

_STAGES = ((500, 1), (100, 2), (20, 3))  # peaks kept, and rounds of climbing
_SHARE_OF_BEST = 0.35  # of its energy: refinement does not lift a weaker peak that far
_FINALISTS = 7
_FEW_TRANSITS = 5
_LOUDER = 1.15
_MOST_ALIAS_STEPS = 6
_GAIN_PER_TRANSIT = 2.5  # at most, when a rare event is left out of p₀
_VOLUME_MARGIN = 1.8  # twice the scatter of real ln volumes: peaks this close are all integrated


def refined_peaks(events: Events, prior: Prior, peaks: Peaks) -> list[Peak]:
    """The best few distinct peaks, best first."""
    ln_density = events.density.ln if events.noise.empirical else GAUSSIAN
    posterior = Posterior(Likelihood(events, ln_density), prior)
    templates = posterior.inside(np.c_[peaks.period, peaks.epoch, peaks.duration])
    base = np.median(prior.potential(prior.samples[:, 0], prior.samples[:, 2]))
    mass = peaks.energy + prior.potential(templates[:, 0], templates[:, 2])
    for number, (kept, rounds) in enumerate(_STAGES):
        best = _best_distinct(events, templates, mass, kept, base)
        templates, mass = posterior.refine(posterior.ln_mass, templates[best], rounds, 0.7**number)
        if not np.isfinite(mass).any():  # the scan met only lone events, which are not searched
            templates, mass = (
                prior.samples,
                posterior.ln_mass(prior.samples, posterior.likelihood(prior.samples)),
            )

    observed = posterior.likelihood(templates).observed
    hope = (
        mass + _GAIN_PER_TRANSIT * observed * (observed <= _FEW_TRANSITS) * events.noise.empirical
    )
    finalists = {
        *_best_distinct(events, templates, mass, _FINALISTS, base),
        *_best_distinct(events, templates, hope, _FINALISTS, base),
    }
    judged: list[Peak] = []
    for index in sorted(finalists, key=lambda index: (-hope[index], index)):
        if judged and hope[index] < max(peak.ln_mass for peak in judged) - _VOLUME_MARGIN:
            break
        judged.append(judge(events, prior, templates[index], rounds=0))
    return sorted(judged, key=attrgetter("ln_mass"), reverse=True)


def best_detection(
    events: Events, prior: Prior, peaks: Peaks, integrator: Integrator
) -> tuple[Detection, Peak]:
    """A strong one is only roughly integrated: it is measured again once it is out of the noise."""
    ranked = refined_peaks(events, prior, peaks)
    rivals = [
        peak for peak in ranked[:_FINALISTS] if peak.ln_mass > ranked[0].ln_mass - _VOLUME_MARGIN
    ]
    scored = [(detect(peak, integrator, rough=True), peak) for peak in rivals or ranked[:1]]
    detection, peak = min(scored, key=lambda pair: (pair[0].log10_p_value, -pair[0].energy))
    return at_best_alias(detection, peak, integrator)


def at_best_alias(
    detection: Detection, peak: Peak, integrator: Integrator
) -> tuple[Detection, Peak]:
    for _ in range(_MOST_ALIAS_STEPS):
        if detection.p_value >= 0.1 or not (better := _better_alias(detection, peak)):
            break
        detection, peak = detect(better, integrator), better
    return detection, peak


def _best_distinct(
    events: Events, templates: Floats, mass: Floats, count: int, base: float
) -> Floats:
    """Indices of the highest peaks, without those that lie on the transits of a higher one."""
    order = np.argsort(-mass, kind="stable")[: 3 * count]
    order = order[
        mass[order] - base >= min(_SHARE_OF_BEST * (mass.max() - base), mass.max() - base)
    ]
    period, epoch, duration = templates[order].T
    start, end = events.series.time[[0, -1]]
    width = 2.0 ** np.ceil(np.log2(duration))
    first = (epoch - start) % period
    last = first + (end - start - first) // period * period
    keys = np.c_[first // (width / 2), last // (width / 2), (end - start) // period, width]
    _, distinct = np.unique(keys @ np.array([1e9, 1e3, 0.37, 0.011]), return_index=True)
    return order[np.sort(distinct)[:count]]


def _better_alias(detection: Detection, peak: Peak) -> Peak | None:
    """A multiple or fraction of the period whose own transits make a better case."""
    found, prior = detection.ephemeris, peak.posterior.prior
    fractions = [(found.period / parts, found.epoch) for parts in (2, 3, 5, 7)]
    multiples = [
        (found.period * times, found.epoch + found.period * phase)
        for times in (2, 3, 5)
        for phase in range(times)
    ]
    aliases = np.array([(*alias, found.duration) for alias in fractions + multiples])
    aliases = aliases[
        (prior.plan.period_min <= aliases[:, 0]) & (aliases[:, 0] <= prior.plan.period_max)
    ]
    aliases = peak.posterior.inside(aliases)
    trains = peak.posterior.likelihood(aliases)
    # p₀ caps what a deep transit adds, and what a missing one costs. There the plain SNR decides.
    louder = (trains.snr > _LOUDER * detection.snr) & (trains.observed >= 3)
    for alias in aliases[louder][np.argsort(-trains.snr[louder])]:
        if peak.events.is_deep(Ephemeris(*alias)):
            return judge(peak.events, prior, alias, rounds=0)
    promising = trains.snr > 0.9 * detection.snr
    if not peak.events.is_deep(found):
        promising |= trains.energy > detection.energy
    judged = [judge(peak.events, prior, alias, rounds=3) for alias in aliases[promising]]
    return max(
        (p for p in judged if p.ln_mass > peak.ln_mass + 0.5),
        key=attrgetter("ln_mass"),
        default=None,
    )
