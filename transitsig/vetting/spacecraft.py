"""Tests against the instrument: gaps, momentum dumps, known periods and the image's centroid."""

import math

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.lightcurve import LightCurve, Segment
from transitsig.core.transit import Ephemeris
from transitsig.events.matched_filter import Events
from transitsig.fit.solution import Solution

MOSTLY_SEEN = 0.75  # of a transit: enough to tell it from a ramp into a gap
_LONG_GAP = 0.3  # days; the spacecraft turned away, and needs time to settle
_SETTLING = 0.25  # days
_RARE_DUMPS = 0.1  # of transits that a dump would touch by chance; beyond that it means nothing
_THRUSTER_PERIOD = 0.24515
# Periods in days, each with the relative width of the pile-up of false alarms around it.
INSTRUMENTAL_PERIODS = {
    "Kepler": ((372.57, 0.03), (186.29, 0.01), (2.98, 0.005)),
    "K2": tuple((_THRUSTER_PERIOD * firings, 0.003) for firings in range(1, 9)),
    "TESS": ((13.7, 0.02), (27.4, 0.01)),
}
_CONTROLS = 48
_FEWEST_CONTROLS = 12


def suspect_events(
    events: Events, lightcurve: LightCurve, times: Floats, duration: float
) -> Booleans:
    """Which events lie at the edge of a long gap or on a momentum dump, or are partly missing."""
    observed = events.bins.time[events.bins.observed]
    is_edge = np.ones(len(observed) + 1, dtype=bool)
    is_edge[1:-1] = observed[1:] - observed[:-1] > _LONG_GAP + events.bins.widest
    edges = observed[is_edge[1:] | is_edge[:-1]]
    suspect = _any_within(edges, times, duration / 2 + _SETTLING)
    # A transit that is short beside the cadence has few points at any time.
    suspect |= events.measure(times, max(duration, 3 * events.series.step))[2] < MOSTLY_SEEN
    dumps = np.concatenate([segment.momentum_dumps for segment in lightcurve.segments])
    reach = duration / 2 + 1 / 48
    if len(dumps):
        dumps = np.sort(dumps)
        if _any_within(dumps, observed[::17], reach).mean() < _RARE_DUMPS:
            suspect |= _any_within(dumps, times, reach)
    return suspect


def _any_within(marks: Floats, times: Floats, reach: float) -> Booleans:
    return marks.searchsorted(times + reach) > marks.searchsorted(times - reach)


def instrumental_offset(lightcurve: LightCurve, period: float) -> float:
    """Distance from the nearest known period, in widths of its pile-up. NaN for other missions."""
    missions = {segment.mission for segment in lightcurve.segments}
    known = [pair for mission in missions for pair in INSTRUMENTAL_PERIODS.get(mission, ())]
    return min((abs(period / centre - 1) / width for centre, width in known), default=math.nan)


def centroid_shift(lightcurve: LightCurve, solution: Solution) -> tuple[float, float, float]:
    """Significance of the shift in transit, and the source's offset in pixels with its error.

    A source that dims by a depth at an offset moves the centroid by −offset · depth. Each segment
    is taken alone, since the spacecraft rolls between them.
    """
    ephemeris, times = solution.ephemeris, solution.schedule.times
    measured = [_segment_shift(segment, ephemeris, times) for segment in lightcurve.segments]
    shift, weight = np.concatenate([np.empty((2, 0)), *measured], axis=1)
    if not len(shift):
        return math.nan, math.nan, math.nan
    chi2, freedom = weight @ shift**2, len(shift)
    sigma = math.sqrt(2 * chi2) - math.sqrt(2 * freedom - 1)  # Fisher's form of χ²
    window = 0.8 * ephemeris.duration + solution.nearby.exposure.mean() / 2
    depth = -solution.model.flux(np.zeros(1), np.array([window]))[0, 0]
    per_pixel = depth / (1 - depth)
    offset = math.sqrt(max(chi2 - freedom, 0) / (weight.sum() / 2)) / per_pixel
    return sigma, offset, (weight.sum() / 2) ** -0.5 / per_pixel


def _segment_shift(segment: Segment, ephemeris: Ephemeris, times: Floats) -> Floats:
    """Shift and weight along each axis. The error is the statistic's scatter elsewhere."""
    time = segment.time
    times = times[(times > time[0]) & (times < time[-1])]
    if segment.centroid is None or not len(times):
        return np.empty((2, 0))
    known = np.isfinite(segment.centroid[0] + segment.centroid[1])
    if not known.any():
        return np.empty((2, 0))
    time, totals = time[known], np.zeros((2, np.count_nonzero(known) + 1))
    for axis, total in zip(segment.centroid, totals, strict=True):
        (axis[known] - axis[known.argmax()]).cumsum(dtype=float, out=total[1:])

    controls = np.linspace(time[0], time[-1], _CONTROLS)
    controls = controls[abs(ephemeris.offset(controls)) > ephemeris.duration]
    width = max(ephemeris.duration, 2 * segment.cadence)
    windows = width * np.array([[-1.3, -0.4, 0.6], [-0.6, 0.4, 1.3]])  # before, during, after
    start, end = np.searchsorted(time, windows[..., None] + np.append(times, controls))
    counts = end - start
    whole = (counts * segment.cadence > 0.4 * width).all(axis=0)
    means = (totals[:, end] - totals[:, start]) / np.maximum(counts, 1)
    shifts = (means[:, 1] - (means[:, 0] + means[:, 2]) / 2)[:, whole]
    count = whole[: len(times)].sum()
    during, elsewhere = shifts[:, :count], shifts[:, count:]
    if not count or elsewhere.shape[1] < _FEWEST_CONTROLS:
        return np.empty((2, 0))
    variance = (elsewhere**2).mean(axis=1)
    if count > 2:
        variance = np.maximum(variance, during.var(axis=1, ddof=1))
    moving = variance > 0
    return np.array([during.mean(axis=1)[moving], count / variance[moving]])
