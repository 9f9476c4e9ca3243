"""From the scan's many rough peaks to the best one: fewer peaks and more care at each step.

Two questions are kept apart. Whether anything is there is for the statistic that caps what each
event adds. Which signal it is, and at what period, is for the one that does not.
"""

import math
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.compiled import kernel
from transitsig.detect.detection import Detection, detect
from transitsig.detect.posterior import Posterior, periodic
from transitsig.detect.scan import Peaks
from transitsig.detect.swings import climb_swings, ln_swing_factor
from transitsig.detect.train_kernel import DURATION, EPOCH, FREQUENCY, PERIOD
from transitsig.stats.volume import Integrator

REAL = 0.01  # a p-value below which a peak is treated as a signal, whatever `alpha` is


class Care(NamedTuple):
    # How far below the best a peak may lie, in ln B, and the size and rounds of its climb.
    stages: tuple[tuple[float, float, int], ...]
    volume_margin: float  # real ln volumes scatter, so peaks this close are all integrated
    matters_below: float = math.inf  # a p-value; above it, a rival must promise clearly more


_QUICK = Care(((2.9, 1.6, 1), (1.5, 1.1, 2)), 0.4, 0.2)
# After a long scan there is time for more care, and there are more peaks that need it.
_LONG, LONG_SCAN_DAYS = Care(((5.0, 1.6, 1), (3.0, 1.1, 2), (1.5, 0.7, 3)), 0.4), 100.0
_THOROUGH = Care(((6.0, 1.6, 1), (4.0, 1.1, 2), (2.5, 0.7, 3)), 1.2)
_MOST_PEAKS = 200
_MOST_TRANSITS, _FEW_TRANSITS = 60_000, 100  # in all the peaks of one stage; in one that is cheap
_FINALISTS = 8
_FRACTIONS = np.array([2, 3, 5, 7])
_MULTIPLES, _PHASES = np.array([(n, phase) for n in _FRACTIONS for phase in range(n)]).T
_SHORTER = 1.6 ** np.arange(1, 5)
_MOST_ALIAS_STEPS = 6
_NO_TEMPLATES = np.empty((0, 6))
_LN_LIKELY_REAL = 0.0  # ln B of a peak that may turn out significant


def _care(posterior: Posterior) -> Care:
    if posterior.as_in_paper:
        return _THOROUGH
    return _LONG if posterior.events.watched > LONG_SCAN_DAYS else _QUICK


def refined_peaks(posterior: Posterior, peaks: Peaks) -> Peaks:
    """The distinct peaks near the best one, best first."""
    swinging = peaks.templates[:, FREQUENCY] != 0
    templates, mass = peaks.templates[~swinging], peaks.ln_bayes_factor[~swinging]
    for stage, (margin, step, rounds) in enumerate(_care(posterior).stages):
        best = _best_distinct(posterior, templates, mass, margin, _MOST_PEAKS >> 2 * stage)
        affordable = _affordable(posterior, templates[best], _MOST_TRANSITS >> stage)
        templates, trains = posterior.climb(templates[best[affordable]], rounds, step)
        mass = trains.ln_mass
        if not np.isfinite(mass).any():  # the scan met only lone events, which are not searched
            templates, trains = posterior.climb(_anywhere(posterior), rounds=0)
            mass = trains.ln_mass
    best = _best_distinct(posterior, templates, mass, np.inf, len(mass))
    templates = np.concatenate([templates[best], peaks.templates[swinging]])
    mass = np.concatenate([mass[best], peaks.ln_bayes_factor[swinging]])
    order = np.argsort(-mass, kind="stable")
    return Peaks(templates[order], mass[order])


def _affordable(posterior: Posterior, templates: Floats, most: int) -> Booleans:
    """Of peaks in order. The scan places a train of many transits well, and it costs most."""
    transits = posterior.events.watched / templates[:, PERIOD]
    affordable = (transits.cumsum() < most) | (transits < _FEW_TRANSITS)
    affordable[:1] = True
    return affordable


def still_standing(posterior: Posterior, peaks: Peaks) -> Peaks:
    """An earlier scan's peaks, weighed again now that a signal has left the data."""
    templates = peaks.templates[peaks.templates[:, FREQUENCY] == 0]
    rough = peaks.ln_bayes_factor[peaks.templates[:, FREQUENCY] == 0]
    templates = templates[np.argsort(-rough)[: 2 * _MOST_PEAKS]]
    templates = templates[_affordable(posterior, templates, _MOST_TRANSITS)]
    return Peaks(templates, posterior.measure(templates).ln_mass, whole=False)


def best_detection(posterior: Posterior, peaks: Peaks, integrator: Integrator) -> Detection:
    # The filter's ringing around strong transits folds up into peaks that may outrank theirs.
    if (
        len(posterior.events.tails.glitches) > 1
        and (loud := _loudest_peak(posterior, peaks)) is not None
    ):
        best = detect(posterior, polished(posterior, loud, loudness=True), integrator)
        tails = posterior.events.tails
        share = max(best.n_transits / len(tails.glitches), best.snr**2 / (tails.glitches**2).sum())
        explains = best.single_snr > tails.strong_snr and share > 0.25
        if best.p_value < REAL and explains:
            swinging = peaks.templates[peaks.templates[:, FREQUENCY] != 0]
            return identify(posterior, best, integrator, swinging)
    peaks = refined_peaks(posterior, peaks)
    judged: list[Detection] = []
    care, least = _care(posterior), -math.inf
    for template, hope in zip(peaks.templates[:_FINALISTS], peaks.ln_bayes_factor, strict=False):
        if hope < least:
            break
        judged.append(found := detect(posterior, template, integrator))
        margin = (
            care.volume_margin if found.p_value < care.matters_below else -care.volume_margin / 2
        )
        least = max(least, found.ln_bayes_factor - margin)
    best = min(judged, key=attrgetter("ln_false_alarms"))
    if best.p_value > 10 * REAL:
        return best
    likely = peaks.templates[peaks.ln_bayes_factor > _LN_LIKELY_REAL]
    return identify(posterior, best, integrator, likely)


def _loudest_peak(posterior: Posterior, peaks: Peaks) -> Floats | None:
    regular = peaks.templates[:, FREQUENCY] == 0
    best = _best_distinct(
        posterior,
        peaks.templates[regular],
        peaks.ln_bayes_factor[regular],
        np.inf,
        _MOST_PEAKS // 2,
    )
    templates = peaks.templates[regular][best]
    loudness = posterior.measure(templates).ln_loudness
    templates, trains = posterior.climb(
        templates[np.argsort(-loudness)[:_FINALISTS]], 2, loudness=True
    )
    likely = trains.ln_mass > _LN_LIKELY_REAL
    return templates[likely][trains.ln_loudness[likely].argmax()] if likely.any() else None


def identify(
    posterior: Posterior, best: Detection, integrator: Integrator, others: Floats = _NO_TEMPLATES
) -> Detection:
    """The loudest signal among this one, its aliases and any other likely peaks."""
    for _ in range(_MOST_ALIAS_STEPS):
        rivals = np.concatenate([best.template[None], _aliases(posterior, best.template), others])
        louder = _loudest(posterior, rivals, best, integrator)
        if louder is best:
            break
        best, others = louder, _NO_TEMPLATES
    return best


def sharpened(posterior: Posterior, best: Detection, integrator: Integrator) -> Detection:
    """Or a louder transit inside it, for a peak of a scan that left out the short durations."""
    duration, rivals = best.template[DURATION], []
    for length in duration / _SHORTER:
        if length > posterior.events.series.step / 2:
            count = int(2 * duration / length)
            shorter = np.tile(best.template, (2 * count + 1, 1))
            shorter[:, EPOCH] += length / 3 * np.arange(-count, count + 1)
            shorter[:, DURATION] = length
            rivals.append(shorter)
    if not rivals:
        return best
    templates = np.concatenate([best.template[None], *rivals])
    loudest = posterior.measure(templates).ln_loudness.argmax()
    return identify(posterior, best, integrator, templates[[loudest]]) if loudest else best


def polished(posterior: Posterior, template: Floats, loudness: bool) -> Floats:
    if template[FREQUENCY]:
        return climb_swings(posterior, template[None], 4, loudness)[0][0]
    return posterior.climb(template, 6, 1.0, loudness)[0][0]


def _loudest(
    posterior: Posterior, rivals: Floats, best: Detection, integrator: Integrator
) -> Detection:
    """The significant rival that explains most. The first of them is `best` itself."""
    trains = posterior.measure(rivals)
    hopeful = trains.snr > 0.85 * trains.snr[0]
    rivals[hopeful], climbed = posterior.climb(rivals[hopeful], 2, 1.0, loudness=True)
    loudness = np.full(len(rivals), -np.inf)
    loudness[hopeful] = np.where(climbed.ln_mass > _LN_LIKELY_REAL, climbed.ln_loudness, -np.inf)
    for index in (hopeful & (rivals[:, FREQUENCY] != 0)).nonzero()[0]:
        loudness[index] += ln_swing_factor(
            posterior, rivals[index], posterior.measure(rivals[index])
        )
    # Differences of a few per cent come from the template's shape and the climb, not the period.
    better = loudness > max(loudness[0], best.ln_loudness) + 1 + 0.02 * trains.snr[0] ** 2 / 2
    for index in sorted(better.nonzero()[0], key=lambda index: -loudness[index])[:2]:
        rival = detect(posterior, polished(posterior, rivals[index], True), integrator)
        if rival.p_value < max(REAL, best.p_value) and rival.ln_loudness > best.ln_loudness:
            return rival
    return best


def _aliases(posterior: Posterior, template: Floats) -> Floats:
    """Multiples and fractions of the period, also outside the range of the scan."""
    aliases = np.tile(template, (len(_FRACTIONS) + len(_MULTIPLES), 1))
    aliases[:, PERIOD] *= np.concatenate([1 / _FRACTIONS, _MULTIPLES])
    aliases[len(_FRACTIONS) :, EPOCH] += template[PERIOD] * _PHASES
    period, prior = aliases[:, PERIOD], posterior.prior
    return aliases[(prior.lowest_period <= period) & (period <= prior.highest_period)]


def _anywhere(posterior: Posterior) -> Floats:
    plan, place = posterior.plan, (np.arange(2048) + 0.5) / 2048
    period = plan.period_min * (plan.period_max / plan.period_min) ** place
    epoch = posterior.events.series.time[0] + period * (np.arange(2048) * 0.6180339887 % 1)
    return periodic(period, epoch, np.sqrt(np.multiply(*plan.duration_limits(period))))


def _best_distinct(
    posterior: Posterior, templates: Floats, mass: Floats, margin: float, count: int
) -> Integers:
    """Indices of the highest peaks, without those that lie on the transits of a higher one."""
    if not len(mass):
        return np.empty(0, dtype=np.int64)
    order = np.argsort(-mass, kind="stable")[: 3 * count]
    # The scan underrates a strong peak by more than a weak one.
    top = mass[order[0]]
    order = order[mass[order] >= top - margin - (0.4 * max(top, 0) if math.isfinite(top) else 0)]
    time, keys = posterior.events.series.time, np.empty(count)
    return order[: _keep_distinct(templates, time[0], time[-1], order, keys)]


@kernel
def _keep_distinct(
    templates: Floats, start: float, end: float, order: Integers, keys: Floats
) -> int:
    """Move to the front of `order` those whose first or last transit lies in a cell of its own."""
    kept = 0
    for index in order:
        period, width = templates[index, PERIOD], 2 ** np.ceil(np.log2(templates[index, DURATION]))
        first = (templates[index, EPOCH] - start) % period
        last = first + np.floor((end - start - first) / period) * period
        key = 1e9 * np.floor(2 * first / width) + 1e3 * np.floor(2 * last / width)
        key += 0.37 * np.floor((end - start) / period) + 0.011 * width
        new = kept < len(keys)
        for earlier in range(kept):
            new &= keys[earlier] != key
        if new:
            keys[kept], order[kept] = key, index
            kept += 1
    return kept
