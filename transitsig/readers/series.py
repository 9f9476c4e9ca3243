"""Make sure that a table holds one light curve: one star, and one value at each time."""

import re
from itertools import combinations, pairwise

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, median
from transitsig.core.errors import InputError
from transitsig.readers.limits import MIN_POINTS, MIN_SEGMENT_POINTS
from transitsig.readers.order import quantile, sample
from transitsig.readers.sheet import Sheet

_STAR_COLUMN = re.compile(r"(star|target|obj(ect)?|tic|kic|kep(ler)?|epic)_?(id|name)?|source_id")
_BAND_COLUMNS = (
    "filter",
    "band",
    "passband",
    "bandpass",
    "filt",
    "filtercode",
    "filter_name",
    "fid",
)
_MOST_APPENDED = 50
_SEVERAL = "the table holds several light curves, as of two stars or filters"
_SPLIT = "search each on its own"

Series = tuple[Floats, Floats]  # increasing times, and values


def check_one_star(sheet: Sheet, rows: Integers) -> None:
    for name in filter(_STAR_COLUMN.fullmatch, sheet.columns):
        # A name may stand in the first row alone.
        stars = [star for star in _groups(sheet, name, rows) if star not in ("", "nan")]
        if len(stars) > 1:
            shown = ", ".join(star[:30].removesuffix(".0") for star in stars[:3])
            raise InputError(
                f"column {name!r} names {len(stars)} stars ({shown}{', ...' * (len(stars) > 3)}); "
                + _SPLIT
            )


def band_levels(sheet: Sheet, rows: Integers, brightness: Floats) -> Floats | None:
    """For each row, the median brightness in its filter, if the table names several."""
    name = sheet.first(*_BAND_COLUMNS)
    bands = _groups(sheet, name, rows) if name else {}
    if len(bands) < 2:
        return None
    levels = np.empty(len(rows))
    for members in bands.values():
        levels[members] = median(brightness[members])
    return levels


def in_time_order(time: Floats, flux: Floats) -> Integers | slice:
    """The rows in time order, one for each time."""
    if (time[1:] > time[:-1]).all():
        return slice(None)
    rows = np.lexsort((flux, time))
    _, first, count = np.unique(time[rows], return_index=True, return_counts=True)
    agree = flux[rows[first]] == flux[rows[first + count - 1]]
    if agree.mean() < 0.9:
        raise InputError(
            f"times such as {time[rows[first[~agree][0]]]:.12g} occur with different fluxes: "
            f"{_SEVERAL}, or its times are rounded too far"
        )
    _check_appended(time, flux)
    return rows[first[agree]]


def check_twins(time: Floats, brightness: Floats, twin: Booleans, reach: float) -> None:
    """Points at nearly the time of the one before must repeat it, as another pipeline's do."""
    if np.count_nonzero(twin) < MIN_SEGMENT_POINTS:
        return
    # At random times, as many points follow another within twice the reach as within it.
    if np.count_nonzero(np.diff(time) <= 2 * reach) > 1.5 * np.count_nonzero(twin):
        return
    earlier = np.flatnonzero(twin) - 1
    if differ([((time[earlier], brightness[earlier]), (time[twin], brightness[twin]))]):
        raise InputError(
            f"points come in pairs with unrelated fluxes, as at {time[earlier[0]]:.12g}: "
            f"{_SEVERAL}; {_SPLIT}, or average the pairs if they are of one"
        )


def check_interleaved(brightness: Floats) -> None:
    """Refuse a flux that keeps jumping between two levels, as no star's does."""
    steps = np.diff(brightness)
    sizes = sample(np.abs(steps), 500)
    reverses = np.count_nonzero(steps[1:] * steps[:-1] < 0) / len(steps)
    # A pulsation of two cadences reverses as often, but its steps swell and fade.
    zigzag = reverses > 0.9 and quantile(sizes, 0.25) > 0.55 * quantile(sizes, 0.75)

    ordered = np.sort(brightness[np.linspace(0, len(steps), min(len(steps), 499), dtype=int)])
    bulk = ordered[len(ordered) // 10 : -len(ordered) // 10]
    gaps = np.diff(bulk)
    apart = gaps.max() > 0.3 * (bulk[-1] - bulk[0]) and np.count_nonzero(gaps) > 30
    if zigzag or (
        apart and np.mean(np.diff(brightness > bulk[gaps.argmax()] + gaps.max() / 2)) > 0.15
    ):
        raise InputError(
            f"the flux jumps to and fro between levels: {_SEVERAL}; {_SPLIT}, or name each "
            "row's filter in a column called filter"
        )


def differ(pairs: list[tuple[Series, Series]]) -> bool:
    """Two light curves of one star from one telescope share their noise; two stars' do not."""
    same_way = []
    for first, second in pairs:
        width = 4 * max(median(np.diff(time)) for time, _ in (first, second))
        start, stop = max(first[0][0], second[0][0]), min(first[0][-1], second[0][-1])
        # Bins start at points, so that years without any cost nothing.
        shared = first[0][(start <= first[0]) & (first[0] <= stop)]
        edges = start + width * np.unique((shared - start) // width)
        product = np.diff(_binned(first, edges, width)) * np.diff(_binned(second, edges, width))
        same_way += list(product[np.isfinite(product)] > 0)
    return bool(len(same_way) >= 20 and np.mean(same_way) < 0.65)


def _binned(series: Series, edges: Floats, width: float) -> Floats:
    """The mean value in each bin, NaN where there is none."""
    time, values = series
    starts, stops = np.searchsorted(time, [edges, edges + width])
    sums = np.r_[0, np.cumsum(values - values[0])]
    return (sums[stops] - sums[starts]) / np.where(stops > starts, stops - starts, np.nan)


def _check_appended(time: Floats, flux: Floats) -> None:
    """Where the time starts again, another light curve was appended."""
    restarts = np.flatnonzero(time[1:] <= time[:-1]) + 1
    if len(restarts) > _MOST_APPENDED:
        return
    edges = pairwise([0, *restarts, len(time)])
    runs = [(time[a:b], flux[a:b]) for a, b in edges if b - a >= MIN_POINTS]
    for first, second in combinations(runs, 2):
        if differ([(first, second)]):
            raise InputError(
                f"the time starts again at {second[0][0]:.12g} with other fluxes: {_SEVERAL}; "
                + _SPLIT
            )


def _groups(sheet: Sheet, name: str, rows: Integers) -> dict[str, Integers]:
    """The rows under each of a column's labels. Empty if it has too many to be labels."""
    if sheet.columns[name].ndim != 1:
        return {}
    distinct, group, counts = np.unique(
        sheet.labels(name)[rows], return_inverse=True, return_counts=True
    )
    if len(distinct) > len(rows) / MIN_SEGMENT_POINTS:
        return {}
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(counts)[:-1])
    return dict(zip(distinct.tolist(), members, strict=True))
