"""The columns of `Transit`, for all observed transits of one signal."""

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.lightcurve import LightCurve
from transitsig.events.matched_filter import Events
from transitsig.fit.measurements import Measurements, ratio
from transitsig.fit.solution import Solution
from transitsig.fit.timing import Schedule
from transitsig.vetting.spacecraft import suspect_events

_TIMEABLE_SNR = 3.0
_GROUP_SNR = 6.0


def fitted_transits(
    events: Events, lightcurve: LightCurve, solution: Solution
) -> dict[str, Floats]:
    schedule, depths, delays = solution.schedule, solution.depths, solution.delays
    coverage = events.measure(schedule.times, solution.duration)[2]
    columns = _columns(events, lightcurve, schedule, solution.duration, depths, coverage)
    timed = (depths.each_snr > _TIMEABLE_SNR) & (delays.weight > (4 / solution.duration) ** 2)
    # Consecutive transits are gathered until together they can be timed.
    energy = solution.depth**2 * depths.weight
    size = energy.sum() / max(energy.sum() // _GROUP_SNR**2, 1) + 1e-300
    group = np.unique((energy.cumsum() - energy / 2) // size, return_inverse=True)[1]
    weight = np.bincount(group, delays.weight)
    offset = ratio(np.bincount(group, delays.weight * delays.values), weight)
    known = (weight > 0)[group]
    return columns | {
        "time": np.where(timed, schedule.predicted + delays.values, schedule.times),
        "time_err_days": np.where(timed, delays.weight, np.nan) ** -0.5,
        "timing_offset_minutes": np.where(timed, 1440 * delays.values, np.nan),
        "group_offset_minutes": np.where(known, 1440 * offset[group], np.nan),
        "group_offset_err_minutes": 1440 * np.where(known, weight[group], np.nan) ** -0.5,
    }


def unfitted_transits(
    events: Events, lightcurve: LightCurve, schedule: Schedule, duration: float
) -> dict[str, Floats]:
    signal, weight, coverage, _ = events.measure(schedule.times, duration)
    depths = Measurements(ratio(signal, weight), weight, np.empty(0))
    untimed = (
        "time_err_days",
        "timing_offset_minutes",
        "group_offset_minutes",
        "group_offset_err_minutes",
    )
    columns = _columns(events, lightcurve, schedule, duration, depths, coverage)
    columns["time"] = schedule.times
    return columns | dict.fromkeys(untimed, np.full(len(signal), np.nan))


def _columns(
    events: Events,
    lightcurve: LightCurve,
    schedule: Schedule,
    duration: float,
    depths: Measurements,
    coverage: Floats,
) -> dict[str, Floats]:
    measured = depths.weight > 0
    return {
        "number": schedule.numbers,
        "depth_ppm": np.where(measured, 1e6 * depths.values, np.nan),
        "depth_err_ppm": 1e6 * np.where(measured, depths.weight, np.nan) ** -0.5,
        "snr": depths.each_snr,
        "coverage": coverage,
        "suspect": suspect_events(events, lightcurve, schedule.times, duration),
    }
