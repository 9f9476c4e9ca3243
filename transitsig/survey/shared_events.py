"""Dips that several stars show at one time, which are the spacecraft's."""

import numpy as np
from scipy.special import gammainc

from transitsig.core.arrays import Floats, Integers, Records

FLAG_BELOW_CHANCE = 0.02
_WINDOW_DAYS = 13.5  # half a TESS sector: on one side of any event there is this much data
_LEAST_DAYS = 0.01  # barycentric times differ by minutes from star to star
_MOST_DAYS = 0.25
# In a crowded survey a small excess is significant, though most of its events are the stars' own.
_LEAST_EXCESS = 2.0


def find_shared_events(events: Records) -> tuple[Integers, Floats]:
    """For each event, the other stars with one at its time, and the chance of so many so close.

    `events` has the columns time, duration_hours, star and mission. The chance is NaN for an event
    that is alone, or that has too little company to be more likely shared than not.
    """
    company, chance = np.zeros(len(events), int), np.full(len(events), np.nan)
    for mission in np.unique(events["mission"]):
        rows = np.flatnonzero((events["mission"] == mission) & np.isfinite(events["time"]))
        rows = rows[np.argsort(events["time"][rows])]
        company[rows], chance[rows] = _in_one_mission(events[rows])
    return company, chance


def _in_one_mission(events: Records) -> tuple[Integers, Floats]:
    time, star = events["time"], np.ascontiguousarray(events["star"])
    reach = np.clip(events["duration_hours"] / 48, _LEAST_DAYS, _MOST_DAYS)
    first, end = np.searchsorted(time, [time - reach, time + reach])
    company, farthest = np.zeros(len(time), int), np.full(len(time), _LEAST_DAYS)
    for one in np.flatnonzero(end - first > 1).tolist():
        others = first[one] + np.flatnonzero(star[first[one] : end[one]] != star[one])
        if len(others):
            company[one] = len(np.unique(star[others]))
            farthest[one] = max(*abs(time[others[[0, -1]]] - time[one]), _LEAST_DAYS)

    # The busier side gives the rate, since the data may end on the other.
    start, stop = np.searchsorted(time, [time - _WINDOW_DAYS, time + _WINDOW_DAYS])
    rate = (np.maximum(end - start, stop - first) - 1) / _WINDOW_DAYS
    expected = 2 * farthest * rate
    return company, np.where(
        company > _LEAST_EXCESS * expected, gammainc(company, expected), np.nan
    )
