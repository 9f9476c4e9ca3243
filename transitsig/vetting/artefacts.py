"""The odds that a signal is no eclipse at all: the star's variability, or defects of the data."""

import math

import numpy as np

from transitsig.core.arrays import Booleans, Floats, median
from transitsig.detect.harmonics import ANY_SHAPE, against_variability
from transitsig.events.lone import shapes_at
from transitsig.events.matched_filter import Events
from transitsig.fit.solution import Solution
from transitsig.vetting.secondary import Feature
from transitsig.vetting.spacecraft import MOSTLY_SEEN

_SMOOTH = 0.3  # cycles in one duration; a sum of faster waves could draw the transit itself
_RINGING = 0.6  # of a transit's SNR: bumps up to this come from filters, ours or the user's
_PULSE_DAYS, _DWARFED, _MOST_COINCIDENCE = 0.4, 2.0, 8.0
_FEWEST_ORBITS, _MOST_ORBITS, _REPEATS = 4, 20, 0.9
_SPACECRAFT = 0.02  # signals that the spacecraft makes, for each planet
_UNEVEN = 8.0  # the most, in ln odds, that unequal depths count against a planet
_SHAPE_SNR, _MOST_SHAPES = 4.0, 8
_CHANCE_ADVANTAGE = 20.0  # χ² by which some defects beat their own model
_SHAPE_TRUST = 0.25  # of the χ² between two shapes: defects come in more forms than are tried


def ln_variability_odds(
    events: Events, solution: Solution, secondary: Floats, bump: Feature, ln_trials: float
) -> tuple[float, float]:
    """Variability over planet; and the χ² that a smooth wave gains, over that of the transit.

    `secondary` is C⁻¹ times the model of any secondary eclipse.
    """
    nearby, period, duration = solution.nearby, solution.schedule.period, solution.duration
    data, model = nearby.residual + nearby.weighed - secondary, nearby.basis[0]
    information = max(model @ nearby.weighed[nearby.bins], 1e-30)
    snr = model @ data[nearby.bins] / math.sqrt(information)
    rivalry = against_variability(
        events, period, duration, data, nearby.weighed, snr, information, ANY_SHAPE
    )
    ln_odds = rivalry.ln_varying + ln_trials - rivalry.energy
    ln_odds = _with_coincidence(ln_odds, events, solution)
    if bump.snr > _RINGING * snr:  # a star may brighten once an orbit, but no eclipse does
        ln_bump = min((bump.snr - _RINGING * snr) ** 2 / 2, -bump.ln_chance) + math.log(_SPACECRAFT)
        ln_odds = np.logaddexp(ln_odds, ln_bump)
    waves, explained = rivalry.wave_chi2[:3], max(snr, 1.0) ** 2
    if secondary.any():  # a wave may have two troughs
        both = data + secondary, nearby.weighed, snr, information, ANY_SHAPE
        waves = against_variability(events, period, duration, *both).wave_chi2[:3]
        explained += max(float(events.noise.flux @ secondary), 0)
    gain = max(waves[: max(int(_SMOOTH * period / duration), 1)].sum(), waves.max(), 0)
    return float(ln_odds), float(gain / explained)


def _with_coincidence(ln_odds: float, events: Events, solution: Solution) -> float:
    """The odds of variability, given what the star does on a scale that dwarfs the transit.

    The filter takes most of a pulse or a pulsation for noise. It leaves a sharp edge that no
    harmonic can tell from a transit, but a planet has no reason to keep step with the rest.
    """
    bins, period, trend = events.bins, solution.schedule.period, events.trend()
    trend = trend - median(trend)
    reach = max(2 * solution.duration, _PULSE_DAYS)
    near, transit = bins.around(solution.schedule.times, reach)
    peaks = np.zeros(len(solution.schedule.times))
    np.maximum.at(peaks, transit, abs(trend[near]))
    if median(peaks) < _DWARFED * solution.depth:
        return ln_odds

    # Does the whole star repeat after one orbit, and after many?
    time, own = bins.time[:: len(bins) // 1000 + 1], trend[:: len(bins) // 1000 + 1]
    orbits, likeness = min(int(events.watched / period / 2), _MOST_ORBITS), []
    for later in (time + lag * period for lag in {1, orbits // 2 + 1, orbits} if orbits > 1):
        seen = (
            abs(bins.time[bins.time.searchsorted(later).clip(max=len(bins) - 1)] - later)
            < bins.widest
        )
        first, second = own[seen], np.interp(later[seen], bins.time, trend)
        likeness.append(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-300))
    if (
        orbits >= _FEWEST_ORBITS
        and min(likeness) > _REPEATS
        and trend.std() > _DWARFED * solution.depth
    ):
        return max(ln_odds, math.log(orbits))

    # Do all transits fall where it changes most? By chance each gives about half a unit.
    as_high = 1 - np.sort(abs(trend)).searchsorted(peaks) / len(trend)
    chance = np.minimum(as_high + 2 * reach / period, 1)
    return ln_odds + float(np.clip((-np.log(chance) - 0.5).sum(), 0, _MOST_COINCIDENCE))


def ln_defect_odds(
    events: Events,
    solution: Solution,
    ln_false_alarms: float,
    suspect: Booleans,
    suspect_time: float,
    instrumental: bool,
) -> float:
    """Defects over planet: glitches that line up by chance, or that the spacecraft repeats.

    `suspect` marks the transits at gap edges and momentum dumps, and `suspect_time` is the chance
    that any transit would be there.
    """
    snr, times = solution.depths.each_snr, solution.schedule.times
    clear = np.argsort(-snr)[:_MOST_SHAPES]
    clear = clear[snr[clear] > _SHAPE_SNR]
    durations = np.full(len(clear), solution.duration)
    shapes = shapes_at(
        events.noise, events.series, events.tables, times[clear], durations, snr[clear], np.inf
    )
    ln_odds = [
        ln_false_alarms + max(-_SHAPE_TRUST * shapes.advantage.clip(-_CHANCE_ADVANTAGE).sum(), 0)
    ]
    # Two ramps with a gap between them have the shape of a transit, but for the part that is lost.
    whole = events.measure(shapes.time, shapes.duration)[2] > MOSTLY_SEEN
    ln_shapes = _SHAPE_TRUST * np.maximum(shapes.advantage - _CHANCE_ADVANTAGE, 0) @ whole
    # One event of any kind, and the best of the noise that the search could pair it with.
    others = max(solution.depths.without_strongest().snr, 0) ** 2 / 2
    uneven = min(max(solution.depths.scatter_sigma, 0) ** 2 / 2, _UNEVEN)
    ln_odds.append(math.log(_SPACECRAFT * events.watched / solution.duration) + uneven - others)
    if suspect.any():
        elsewhere = max(solution.depths.only(~suspect).snr, 0) ** 2 / 2
        coincidence = -np.count_nonzero(suspect & (snr > 0)) * math.log(suspect_time)
        ln_odds.append(math.log(_SPACECRAFT) + coincidence - elsewhere - ln_shapes)
    if instrumental:  # then even depths are all that speaks for a planet
        ln_odds.append(math.log(_SPACECRAFT) + uneven - ln_shapes)
    return float(np.logaddexp.reduce(ln_odds))
