"""The prior on period, epoch and ln(duration), normalised over the templates that can be seen.

By default it is that of real planets: even in epoch, and nearly so in ln(period). For the paper's
set-ups (section V.3.3) it is Jeffreys' prior in period and epoch: √det I = I_tt σₙ, where I_tt is
the information on the time of one transit and σₙ the spread of the observed transits' numbers.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import subroutine
from transitsig.core.errors import InputError
from transitsig.core.star import UNKNOWN_STAR
from transitsig.detect.durations import LN_RATIO, duration_ratio
from transitsig.detect.plan import FEWEST_BINS, Plan
from transitsig.detect.window import sample_window
from transitsig.events.matched_filter import Events

_RARE_BELOW, _RARER_BEYOND = 0.3, 30.0  # days; far planets are common, but seldom transit
_MISCATALOGUED = 0.03  # share of headers that tell nothing of the star
UNEXPECTED = 0.003  # density in ln τ for durations that no orbit explains
_GLITCH_CELL = 0.2  # durations, as a standard deviation
_NODES, _PHASES = 32, 24
_DURATION_NODES = (np.arange(24) + 0.5) / 24
_LATTICE = (np.arange(_NODES * _PHASES) + 0.5) / (_NODES * _PHASES)
_FIRST_RATIO, _RATIO_STEP = float(LN_RATIO[0]), float(LN_RATIO[1] - LN_RATIO[0])


class Prior(NamedTuple):
    """ln density is the sum of a term in the period, one in τ / τ_K, and one in τ."""

    lowest_period: float
    highest_period: float
    by_period: Floats  # [node, 3], even in ln(period): its term; ln of the least and most τ
    ln_central: float  # τ_K at a period of one day
    by_ratio: Floats  # at LN_RATIO
    by_duration: Floats  # [table, 3]: its term; ln I_tt; ln of the information on ln τ
    jeffreys: bool
    circular: bool  # the duration is no parameter


def make_prior(events: Events, plan: Plan) -> Prior:
    ln_durations, fisher = np.log(events.tables.durations), events.fisher
    ln_timing, ln_stretching = np.log(fisher.timing), np.log(fisher.ln_duration)
    lowest = plan.lowest_period or plan.period_min
    lowest = min(max(lowest, FEWEST_BINS * events.series.step), plan.period_min)
    ln_period = np.log(lowest) + np.log(plan.period_max / lowest) / _NODES * np.arange(_NODES + 1)
    period = np.exp(ln_period)
    ln_low, ln_high = np.log(plan.duration_bounds(period))
    ln_central = np.log(plan.star.central_duration(1.0))

    by_ratio, by_duration = np.zeros(len(LN_RATIO)), np.zeros(len(ln_durations))
    by_period = np.zeros(len(period))
    if plan.prior != "realistic":
        by_duration = ln_timing + ln_stretching / 2 * (plan.prior == "wide")
    elif not plan.population:
        by_ratio = np.log(plan.ratio.density + UNEXPECTED)
        by_period = np.interp(ln_central + ln_period / 3, ln_durations, ln_timing)
    else:
        anything = duration_ratio(UNKNOWN_STAR.ln_density_err).pdf(
            LN_RATIO - np.log(plan.star.density) / 3
        )
        doubt = _MISCATALOGUED * (plan.star.source == "header")
        by_ratio = np.log(plan.ratio.density + doubt * anything + UNEXPECTED)
        rarity = (1 + (_RARE_BELOW / period) ** 2) * np.sqrt(1 + period / _RARER_BEYOND)
        by_period = -2 * ln_period - np.log(rarity)

    width = np.maximum(ln_high - ln_low, 0) if plan.prior != "circular" else 1.0
    ln_duration = ln_low + (ln_high - ln_low) * _DURATION_NODES[:, None]
    ln_shape = np.interp(ln_duration - ln_central - ln_period / 3, LN_RATIO, by_ratio)
    ln_shape += np.interp(ln_duration, ln_durations, by_duration)
    mass = width * np.exp(ln_shape + by_period + 2 * ln_period).mean(axis=0)

    # Which templates have two observed transits depends on the gaps.
    ln_sample = ln_period[0] + (ln_period[-1] - ln_period[0]) * _LATTICE
    sample = np.exp(ln_sample)
    observed, spread = sample_window(events, sample, plan.central_duration(sample))
    seen = (observed >= 2) * (1 if plan.population else spread)
    total = np.interp(ln_sample, ln_period, mass) @ seen * (ln_sample[1] - ln_sample[0])
    if not total > 0:
        raise InputError(
            f"no period from {plan.period_min:g} to {plan.period_max:g} d"
            " has two transits within the data"
        )
    return Prior(
        lowest,
        plan.period_max,
        np.array([by_period - np.log(total), ln_low, ln_high]).T.copy(),
        float(ln_central),
        by_ratio,
        np.array([by_duration, ln_timing, ln_stretching]).T.copy(),
        not plan.population,
        plan.prior == "circular",
    )


@subroutine
def interpolate(table: Floats, place: float, column: int) -> float:
    row = min(max(int(place), 0), len(table) - 2)
    return table[row, column] + (place - row) * (table[row + 1, column] - table[row, column])


@subroutine
def _node(prior: Prior, period: float) -> float:
    span = np.log(prior.highest_period / prior.lowest_period)
    return np.log(period / prior.lowest_period) / span * _NODES


@subroutine
def nearest_allowed(prior: Prior, period: float, duration: float) -> tuple[float, float]:
    period = min(max(period, prior.lowest_period), prior.highest_period)
    node = _node(prior, period)
    low, high = interpolate(prior.by_period, node, 1), interpolate(prior.by_period, node, 2)
    return period, min(max(duration, np.exp(low)), np.exp(high))


@subroutine
def ln_prior(prior: Prior, period: float, duration: float, table: float, spread: float) -> float:
    """Of a template whose duration lies at this place among the tables. −∞ outside the limits."""
    if not prior.lowest_period <= period <= prior.highest_period:
        return -np.inf
    node, ln_duration = _node(prior, period), np.log(duration)
    low, high = interpolate(prior.by_period, node, 1), interpolate(prior.by_period, node, 2)
    if not low - 1e-9 <= ln_duration <= high + 1e-9:
        return -np.inf
    place = (ln_duration - prior.ln_central - np.log(period) / 3 - _FIRST_RATIO) / _RATIO_STEP
    place = min(max(place, 0.0), len(prior.by_ratio) - 1.001)
    below, above = prior.by_ratio[int(place)], prior.by_ratio[int(place) + 1]
    total = below + (place - int(place)) * (above - below) + interpolate(prior.by_period, node, 0)
    total += interpolate(prior.by_duration, table, 0)
    return total + np.log(spread) if prior.jeffreys else total


@subroutine
def peak_widths(prior: Prior, table: float, energy: float) -> tuple[float, float]:
    """What eq. 39 expects of a peak's width in time and in ln(duration)."""
    square = max(2 * energy, 16.0)
    timing = np.exp(interpolate(prior.by_duration, table, 1))
    # Of a transit shorter than an exposure the data leave the duration open; the prior does not.
    stretching = np.exp(interpolate(prior.by_duration, table, 2)) * square + 4
    return 1 / np.sqrt(timing * square), 1 / np.sqrt(stretching)


@subroutine
def ln_expected_volume(
    prior: Prior, time_width: float, stretch_width: float, spread: float
) -> float:
    volume = 2 * np.pi * time_width**2 / spread
    return np.log(volume if prior.circular else volume * np.sqrt(2 * np.pi) * stretch_width)


@subroutine
def ln_glitch_volume(prior: Prior, duration: float, spread: float) -> float:
    """For a train of strong events: p₀ counts a glitch once in so wide a cell, however sharp."""
    return ln_expected_volume(prior, _GLITCH_CELL * duration, _GLITCH_CELL, spread)
