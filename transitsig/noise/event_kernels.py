"""Compiled matched filter for single transits: N = mᵀC⁻¹x and D = mᵀC⁻¹m."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, subroutine
from transitsig.noise.precision_kernels import Layout, Nearby, local_information

_LEAST_SURROUNDINGS = 0.12  # days on each side of an event
_SHELTERED, _EXPOSED = 0.9, 0.75  # share of its surroundings that has data


class Series(NamedTuple):
    """The cells, with what it takes to lay a template on them."""

    time: Floats
    weighted: Floats  # C⁻¹x
    usable: Floats  # 1 or 0
    watched: Floats  # days of usable data before each cell, and in all
    group: Integers
    exposure: Floats  # of each group
    first_cell: Integers  # the first cell that ends after origin + index · step
    origin: float
    step: float
    template_integral: Floats
    jitter_block: float
    jitter: Floats  # how far to move a template that falls in each block of time


class Tables(NamedTuple):
    """D is Σm² times three slowly varying factors, which are tabulated against duration."""

    durations: Floats
    stationary: Floats  # [group, duration]: Σm² / D far from gaps
    sag: Floats  # [group, duration]: how far it lies below the chord, halfway to the next duration
    steps: Floats  # of each duration's time grid, which starts at the series' origin
    offsets: Integers  # of each grid in `factors`
    factors: Floats  # [entry, 3]: what gaps leave of D, 1 / the local variance, nearness to gaps


@subroutine
def _integral(table: Floats, position: float) -> float:
    place = min(max(position, 0.0), 1.0) * (len(table) - 1.000001)
    index = np.uintp(place)
    return table[index] + (place - index) * (table[index + np.uintp(1)] - table[index])


@subroutine
def _jittered(series: Series, time: float) -> float:
    if not len(series.jitter):
        return time
    block = max(int((time - series.origin) / series.jitter_block), 0)
    return time + series.jitter[min(block, len(series.jitter) - 1)]


@subroutine
def _cell_at(series: Series, time: float) -> int:
    slot = min(max(int((time - series.origin) / series.step), 0), len(series.first_cell) - 1)
    return series.first_cell[np.uintp(slot)]


@subroutine
def _near_gap(series: Series, time: float, duration: float) -> float:
    """0 for an event with data all around it, rising to 1 for one in or beside a gap."""
    time, reach = _jittered(series, time), max(duration + 2 * series.step, _LEAST_SURROUNDINGS)
    first, stop = _cell_at(series, time - reach), _cell_at(series, time + reach)
    cell = series.exposure[np.uintp(series.group[np.uintp(min(first, len(series.time) - 1))])]
    share = (
        (series.watched[np.uintp(stop)] - series.watched[np.uintp(first)] + cell / 2) / reach / 2
    )
    return min(max((_SHELTERED - share) / (_SHELTERED - _EXPOSED), 0.0), 1.0)


@subroutine
def _lay_template(
    series: Series, time: float, duration: float, model: Floats
) -> tuple[int, int, float, float, float]:
    """Put the template in `model`; return its cells, N, Σm², and the share that has data."""
    start, rate = _jittered(series, time) - duration / 2, 1 / duration
    first = cell = min(_cell_at(series, start), len(series.time) - 1)
    table = series.template_integral
    width = series.exposure[np.uintp(series.group[np.uintp(first)])] * rate
    overlap = square = total = high = after = 0.0
    for _ in range(min(len(model), len(series.time) - first)):
        at = np.uintp(cell)
        low = (series.time[at] - start) * rate - width / 2
        if low >= 1:
            break
        # An exposure usually begins where the last one ended.
        before = after if abs(low - high) < 0.01 * width else _integral(table, low)
        high = low + width
        after = _integral(table, high)
        model[np.uintp(cell - first)] = value = (after - before) * series.usable[at] / width
        overlap -= value * series.weighted[at]
        square += value * value
        total += value
        cell += 1
    return first, cell, overlap, square, total * width / table[len(table) - 1]


@subroutine
def locate_duration(tables: Tables, duration: float) -> tuple[int, float]:
    """The table below this duration, and the weight of the one above."""
    below = 0
    while below < len(tables.durations) - 2 and tables.durations[below + 1] < duration:
        below += 1
    low, high = tables.durations[below], tables.durations[below + 1]
    return below, min(max((duration - low) / (high - low), 0.0), 1.0)


@subroutine
def measure_event(
    series: Series,
    tables: Tables,
    time: float,
    duration: float,
    below: int,
    upper: float,
    model: Floats,
) -> tuple[float, float, float, float]:
    """N, D, observed share and nearness to gaps. `below` and `upper` locate the duration."""
    first, _, overlap, square, covered = _lay_template(series, time, duration, model)
    if square <= 1e-12:
        return 0.0, 0.0, 0.0, 0.0
    group, factors = np.uintp(series.group[np.uintp(first)]), tables.factors
    left = inverse_variance = near_gap = 0.0
    stationary = -4 * upper * (1 - upper) * tables.sag[group, np.uintp(below)]
    for side in range(2):
        table, weight = np.uintp(below + side), upper if side else 1 - upper
        size = tables.offsets[np.uintp(below + side + 1)] - tables.offsets[table]
        place = min(max((time - series.origin) / tables.steps[table], 0.0), size - 1.000001)
        entry, later = tables.offsets[table] + int(place), weight * (place - int(place))
        this, after, earlier = np.uintp(entry), np.uintp(entry + 1), weight - later
        left += earlier * factors[this, 0] + later * factors[after, 0]
        inverse_variance += earlier * factors[this, 1] + later * factors[after, 1]
        near_gap += earlier * factors[this, 2] + later * factors[after, 2]
        stationary += weight * tables.stationary[group, table]
    information = square * left * inverse_variance / stationary
    return overlap * inverse_variance, information, covered, near_gap


@kernel
def measure_events(
    series: Series, tables: Tables, times: Floats, durations: Floats, model: Floats, out: Floats
) -> None:
    duration, below, upper = 0.0, 0, 0.0
    for event in range(len(times)):
        if durations[event] != duration:
            duration = durations[event]
            below, upper = locate_duration(tables, duration)
        measured = measure_event(series, tables, times[event], duration, below, upper, model)
        out[0, event], out[1, event], out[2, event], out[3, event] = measured


@kernel
def lay_train(series: Series, times: Floats, duration: float, model: Floats, train: Floats) -> None:
    for time in times:
        first, end, _, _, _ = _lay_template(series, time, duration, model)
        for cell in range(first, end):
            train[cell] += model[cell - first]


@kernel
def tabulate_events(
    series: Series,
    layout: Layout,
    nearby: Nearby,
    felt: Integers,
    tolerance: float,
    stationary: Floats,
    times: Floats,
    duration: float,
    model: Floats,
    out: Floats,
) -> None:
    """Rows of `out`: N, D, the observed share, what gaps leave of D, and the nearness to gaps.

    D is computed in full only where a gap or an edge can change it by more than `tolerance`.
    `felt` counts the cells that such gaps reach, from the first cell on.
    """
    for event in range(len(times)):
        first, end, overlap, square, covered = _lay_template(series, times[event], duration, model)
        information, left = 0.0, 1.0
        if square > 1e-12:
            unit = stationary[series.group[first]]
            information = square * unit
            if felt[end] > felt[first] or _near_edge(layout, first, end, tolerance * unit):
                exact = local_information(layout, nearby, first, end, model)
                left = max(exact / information, 1e-3)
                information *= left
        out[0, event], out[1, event] = overlap * (information > 0), information
        out[2, event], out[3, event] = covered, left
        out[4, event] = _near_gap(series, times[event], duration)


@subroutine
def _near_edge(layout: Layout, first: int, end: int, limit: float) -> bool:
    piece = layout.piece_of[first]
    if piece < 0 or piece != layout.piece_of[end - 1]:
        return True
    order = layout.pieces[piece, 2]
    inward = min(first - layout.pieces[piece, 0], layout.pieces[piece, 1] - end)
    if inward >= order:
        return False
    return layout.entries[layout.pieces[piece, 4] + inward * (order + 1)] * (end - first) > limit


@kernel
def measure_models(
    layout: Layout, nearby: Nearby, first: Integers, models: Floats, information: Floats
) -> None:
    """mᵀC⁻¹m for short models that start at the given cells."""
    for row in range(len(first)):
        end = min(first[row] + models.shape[1], len(layout.piece_of))
        information[row] = local_information(layout, nearby, first[row], end, models[row])
