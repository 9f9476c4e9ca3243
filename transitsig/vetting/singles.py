"""Single transits. No repeats vouch for one, so its shape is weighed against the defects."""

import math

import numpy as np
from scipy.special import log_ndtr

from transitsig.core.lightcurve import LightCurve
from transitsig.core.star import Star
from transitsig.events.matched_filter import Events
from transitsig.vetting.binaries import chance_of_planet_size, ln_size_odds
from transitsig.vetting.flags import too_large
from transitsig.vetting.periods import shortest_open_period
from transitsig.vetting.rows import SingleTransit, winner
from transitsig.vetting.spacecraft import MOSTLY_SEEN, suspect_events

_TRIALS_PER_ENTRY = 4.0  # the refinement also reaches between the tables' times and durations
# Before a star's own defects are seen: how many it has, and how transit-like they look.
_PRIOR_DEFECTS = 0.5
_PRIOR_ADVANTAGE = 3.0
_PRIOR_STRENGTH = 4.0  # the prior counts as this many defects
_FEWEST_BINS = 2.5  # an event with fewer has no shape to judge
_DURATION_RANGE = (0.35, 1.35)  # of a central transit's: nine in ten planets
_PLANETS_PER_STAR = 0.003  # that show a single transit


def find_single_transits(
    events: Events, lightcurve: LightCurve, star: Star, alpha: float
) -> tuple[SingleTransit, ...]:
    """The lone transits with p below alpha, in time order. `events` holds no periodic signal."""
    lone = events.lone
    dips = (lone.snr > events.tails.strong_snr).nonzero()[0]
    if not len(dips):
        return ()
    coverage = events.measure(lone.time, lone.duration)[2]
    resolved = (coverage > MOSTLY_SEEN) & (lone.duration > _FEWEST_BINS * events.series.step)
    advantage = lone.advantage * resolved
    # Bumps cannot be transits. Dips join them, least transit-like first, as each fails.
    defects = events.noise.bumps.tolist()
    trials, singles = _TRIALS_PER_ENTRY * len(events.entries.snr), []
    for dip in dips[np.argsort(advantage[dips])]:
        expected = trials * math.exp(log_ndtr(-lone.snr[dip]))
        expected += _expected_defects(advantage[dip], defects)
        if -math.expm1(-expected) < alpha:
            singles.append(_row(events, lightcurve, star, dip, expected))
        else:
            defects.append(advantage[dip])
    return tuple(sorted(singles, key=lambda single: single.time))


def _expected_defects(advantage: float, defects: list[float]) -> float:
    """How many of the star's defects should look at least this much like a transit.

    Advantages above zero are taken as exponential, with a gamma prior on the rate, which makes
    the prediction a power law: few defects say little about how far the next one may go.
    """
    advantages = [each for each in defects if each > 0]
    total = _PRIOR_STRENGTH * _PRIOR_ADVANTAGE + sum(advantages)
    survival = (1 + max(advantage, 0) / total) ** -(_PRIOR_STRENGTH + len(advantages))
    return (_PRIOR_DEFECTS + len(advantages)) * survival


def _row(
    events: Events, lightcurve: LightCurve, star: Star, dip: int, expected: float
) -> SingleTransit:
    time, duration, snr = (float(column[dip]) for column in events.lone[:3])
    signal, weight, _, _ = events.measure(np.array([time]), duration)
    depth = float(np.clip(signal[0] / weight[0], 1e-9, 1))
    timing = np.interp(duration, events.tables.durations, events.fisher.timing**-0.5)
    # The duration goes as (period / density)^(1/3).
    central = (duration / (1 + math.sqrt(depth)) / float(star.central_duration(1.0))) ** 3
    room = math.exp(star.ln_density_err)
    shortest = central / _DURATION_RANGE[1] ** 3 / room
    shortest = shortest_open_period(events, time, duration, depth, shortest)

    suspect = suspect_events(events, lightcurve, np.array([time]), duration)[0]
    # Defects gather at gap edges and momentum dumps, and planets do not.
    gathering = suspect_events(events, lightcurve, events.bins.time[::7], duration).mean()
    ln_defects = math.log(max(expected, 1e-300) / _PLANETS_PER_STAR / 2)
    ln_defects -= math.log(max(gathering if suspect else 1 - gathering, 0.01))
    ratio = math.sqrt(depth)
    ln_binary = ln_size_odds(chance_of_planet_size(np.array([ratio]), np.array([np.inf]), star))
    tests = {"too_large": too_large(ratio, star), "suspect_events": suspect}
    return SingleTransit(
        time=time,
        time_err_days=float(min(timing / snr, duration)),
        duration_hours=24 * duration,
        depth_ppm=1e6 * depth,
        depth_err_ppm=1e6 * depth / snr,
        snr=snr,
        shape_delta_chi2=float(events.lone.advantage[dip]),
        p_value=-math.expm1(-expected),
        period_min_days=shortest,
        period_max_days=max(central / _DURATION_RANGE[0] ** 3 * room, shortest),
        disposition=winner(ln_binary, ln_defects),
        flags=",".join(name for name, fires in tests.items() if fires),
        ln_bayes_binary=ln_binary,
        ln_bayes_defects=ln_defects,
    )
