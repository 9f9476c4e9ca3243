"""The spacing of the points and the length of their exposures, and sampling that cannot serve."""

import logging
import math

import numpy as np

from transitsig.core.arrays import Floats, median
from transitsig.core.lightcurve import Segment
from transitsig.readers.clock import time_resolution, units_per_day
from transitsig.readers.order import quantile, sample
from transitsig.readers.sheet import NothingToSearch, Photometry, Sheet

TWIN = 0.05  # of a cadence; closer points are one exposure, as timed by two pipelines
_HOUR = 1 / 24
_MISSION_CADENCE = 0.6 * _HOUR  # Kepler's and TESS's are shorter
_LONGEST_BIN = 2.1 * _HOUR  # wider bins would be longer than most transits
_OFF_GRID = 0.25 * _HOUR  # an error of time that a transit survives
_FEWEST_IN_A_RUN = 8
_EXPOSURE_COLUMNS = ("exptime", "exp_time", "exposure", "exposure_time", "texp", "t_exp")

_log = logging.getLogger(__name__)


def stated_exposure(sheet: Sheet, time_name: str, *, trust_header: bool) -> float | None:
    """In days. A header outlives binning, so it counts only in a file as it was first written."""
    days = math.nan
    if (name := sheet.first(*_EXPOSURE_COLUMNS)) and sheet.holds_numbers(name):
        values = sheet.floats(name)
        if (values > 0).any():
            days = median(values[values > 0]) / (units_per_day(sheet.units.get(name, "")) or 86400)
    elif trust_header:
        days = sheet.number("XPTIME", "EXPTIME") / 86400
        days = days if days > 0 else time_resolution(sheet, time_name)
    return days if days > 0 else None


def measure_cadence(time: Floats) -> float:
    """The usual step. A mean of the single steps, as time stamps are often rounded."""
    steps = np.sort(np.diff(time))

    def between(low: float, high: float) -> Floats:
        return steps[steps.searchsorted(low, "right") : steps.searchsorted(high)]

    steps = between(TWIN * steps[int(0.7 * (len(steps) - 1))], np.inf)
    usual = steps[int(0.3 * (len(steps) - 1))]
    doubles, triples = (
        len(between((n - 0.4) * usual, (n + 0.4) * usual)) / len(steps) for n in (2, 3)
    )
    # Missing rows that double many steps would triple some. Coarse rounding does not.
    longest = 2.4 if doubles > 0.2 and triples < 0.01 else 1.6
    return float(between(0.5 * usual, longest * usual).mean())


def check_sampling(segments: list[Segment], photometry: Photometry) -> None:
    """The search needs runs of points at a roughly even spacing, and their exposure."""
    segment = max(segments, key=lambda segment: len(segment.time))
    steps, cadence = np.diff(segment.time), segment.cadence
    spacing = f"{median(sample(steps)) / _HOUR:.3g} h"
    joined = steps < max(10 * cadence, _HOUR)
    in_runs = np.diff(np.flatnonzero(np.concatenate([[True], ~joined, [True]])))
    if in_runs[in_runs >= _FEWEST_IN_A_RUN].sum() < len(segment.time) / 2:
        raise NothingToSearch(
            f"the sampling is too sparse: most points stand alone or in runs of under "
            f"{_FEWEST_IN_A_RUN}, which cannot tell a transit from a change of level"
        )
    if cadence < _MISSION_CADENCE:
        return
    off_grid = np.abs(steps - cadence * np.rint(steps / cadence))[joined]
    if quantile(off_grid, 0.8) > _OFF_GRID:
        raise NothingToSearch(
            f"the sampling is sparse and irregular, with points typically {spacing} apart; "
            "a search needs runs of points at a roughly even spacing"
        )
    if photometry.exposure is None:
        if cadence > _LONGEST_BIN:
            raise NothingToSearch(
                f"the sampling is sparse, with points {spacing} apart, so depths depend on the "
                "length of an exposure or bin; give it with --exposure"
            )
        _log.warning(
            "%s: each point is taken to be a mean over its whole spacing of %s; see --exposure",
            photometry.name,
            spacing,
        )
