"""Single transits. No repeats vouch for one, so its shape is weighed against the defects."""

import math

import numpy as np
from scipy.special import log_ndtr

from transitsig.core.star import Star
from transitsig.noise.events import Events
from transitsig.vetting.lone_shapes import LoneEvent, lone_events
from transitsig.vetting.periods import shortest_open_period
from transitsig.vetting.rows import SingleTransit

_TRIALS_PER_ENTRY = 4.0  # the refinement also reaches between the tables' times and durations
# Before a star's own defects are seen: how many it has, and how transit-like they look.
_PRIOR_DEFECTS = 0.5
_PRIOR_ADVANTAGE = 3.0
_PRIOR_STRENGTH = 4.0  # the prior counts as this many defects
_DURATION_RANGE = (0.35, 1.35)  # of a central transit's: nine in ten planets


def find_single_transits(events: Events, star: Star, alpha: float) -> tuple[SingleTransit, ...]:
    """The lone transits with p below alpha, in time order. `events` holds no periodic signal."""
    dips = lone_events(events, 1)
    if not dips:
        return ()
    # Bumps cannot be transits. Dips join them, least transit-like first, as each fails.
    defects = lone_events(events, -1)
    trials = _TRIALS_PER_ENTRY * sum(np.count_nonzero(table.observed) for table in events.tables)
    singles = []
    for dip in sorted(dips, key=lambda dip: dip.advantage):
        expected = trials * math.exp(log_ndtr(-dip.snr)) + _expected_defects(dip, defects)
        p_value = -math.expm1(-expected)
        if p_value < alpha:
            singles.append(_row(events, dip, p_value, star))
        else:
            defects.append(dip)
    return tuple(sorted(singles, key=lambda single: single.time))


def _expected_defects(dip: LoneEvent, defects: list[LoneEvent]) -> float:
    """How many of the star's defects should look at least this much like a transit.

    Advantages above zero are taken as exponential, with a gamma prior on the rate, which makes
    the prediction a power law: few defects say little about how far the next one may go.
    """
    advantages = [defect.advantage for defect in defects if defect.advantage > 0]
    total = _PRIOR_STRENGTH * _PRIOR_ADVANTAGE + sum(advantages)
    survival = (1 + max(dip.advantage, 0) / total) ** -(_PRIOR_STRENGTH + len(advantages))
    return (_PRIOR_DEFECTS + len(advantages)) * survival


def _row(events: Events, dip: LoneEvent, p_value: float, star: Star) -> SingleTransit:
    # The duration goes as (period / density)^(1/3).
    central = (dip.duration / (1 + math.sqrt(dip.depth)) / float(star.central_duration(1.0))) ** 3
    room = math.exp(star.ln_density_err)
    shortest, longest = (
        central / _DURATION_RANGE[1] ** 3 / room,
        central / _DURATION_RANGE[0] ** 3 * room,
    )
    shortest = shortest_open_period(events, dip.time, dip.duration, dip.depth, shortest)
    return SingleTransit(
        time=dip.time,
        time_err_days=dip.time_err,
        duration_hours=24 * dip.duration,
        depth_ppm=1e6 * dip.depth,
        depth_err_ppm=1e6 * dip.depth / dip.snr,
        snr=dip.snr,
        shape_delta_chi2=dip.advantage,
        p_value=p_value,
        period_min_days=shortest,
        period_max_days=max(longest, shortest),
    )
