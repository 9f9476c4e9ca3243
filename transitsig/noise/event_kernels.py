"""Compiled matched filter for single transits: N = mᵀC⁻¹x and D = mᵀC⁻¹m."""

from typing import NamedTuple

import numpy as np

from transitsig.arrays import Floats, Integers
from transitsig.compiled import kernel, subroutine
from transitsig.noise.precision_kernels import Layout, Nearby, local_information

_NEGLIGIBLE = 0.004  # share of D that the end of a piece may take unnoticed


class Series(NamedTuple):
    """The cells, with what it takes to lay a template on them."""

    time: Floats
    weighted: Floats  # C⁻¹x
    usable: Floats  # 1 or 0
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

    ln_shortest: float
    ln_ratio: float  # between neighbouring durations
    ln_stationary: Floats  # [group, duration]: ln(D / Σm²) far from gaps
    steps: Floats  # of each duration's time grid, which starts at the series' origin
    offsets: Integers  # of each grid in `factors`
    factors: Floats  # [entry, 2]: what gaps leave of D, and 1 / the local variance


@subroutine
def _integral(table: Floats, position: float) -> float:
    place = min(max(position, 0.0), 1.0) * (len(table) - 1.000001)
    index = np.uintp(place)
    return table[index] + (place - index) * (table[index + np.uintp(1)] - table[index])


@subroutine
def _lay_template(
    series: Series, time: float, duration: float, model: Floats
) -> tuple[int, int, float, float, float]:
    """Put the template in `model`; return its cells, N, Σm², and the share that has data."""
    if len(series.jitter):
        block = max(int((time - series.origin) / series.jitter_block), 0)
        time += series.jitter[min(block, len(series.jitter) - 1)]
    start = time - duration / 2
    slot = min(max(int((start - series.origin) / series.step), 0), len(series.first_cell) - 1)
    first = cell = series.first_cell[slot]
    overlap = square = covered = 0.0
    rate = 1 / duration
    while cell < len(series.time) and cell - first < len(model):
        at = np.uintp(cell)
        width = series.exposure[np.uintp(series.group[at])] * rate
        low = (series.time[at] - start) * rate - width / 2
        if low >= 1:
            break
        table = series.template_integral
        area = (_integral(table, low + width) - _integral(table, low)) * series.usable[at]
        model[np.uintp(cell - first)] = value = area / width
        overlap -= value * series.weighted[at]
        square += value * value
        covered += area
        cell += 1
    return first, cell, overlap, square, covered / series.template_integral[-1]


@subroutine
def locate_duration(tables: Tables, duration: float) -> tuple[int, float]:
    """The table below this duration, and the weight of the one above."""
    place = (np.log(duration) - tables.ln_shortest) / tables.ln_ratio
    place = min(max(place, 0.0), len(tables.steps) - 1.000001)
    return int(place), place - int(place)


@subroutine
def measure_event(
    series: Series, tables: Tables, time: float, duration: float, model: Floats
) -> tuple[float, float, float]:
    """N, D and the observed share of one transit."""
    first, end, overlap, square, covered = _lay_template(series, time, duration, model)
    if square <= 0:
        return 0.0, 0.0, 0.0
    below, upper = locate_duration(tables, duration)
    group = series.group[(first + end) // 2]
    left = inverse_variance = ln_stationary = 0.0
    for table in range(below, below + 2):
        weight = upper if table > below else 1 - upper
        size = tables.offsets[table + 1] - tables.offsets[table]
        place = min(max((time - series.origin) / tables.steps[table], 0.0), size - 1.000001)
        entry, later = tables.offsets[table] + int(place), weight * (place - int(place))
        earlier = weight - later
        left += earlier * tables.factors[entry, 0] + later * tables.factors[entry + 1, 0]
        inverse_variance += (
            earlier * tables.factors[entry, 1] + later * tables.factors[entry + 1, 1]
        )
        ln_stationary += weight * tables.ln_stationary[group, table]
    information = square * np.exp(ln_stationary) * left * inverse_variance
    return overlap * inverse_variance, information, covered


@kernel
def measure_events(
    series: Series, tables: Tables, times: Floats, durations: Floats, model: Floats, out: Floats
) -> None:
    for event in range(len(times)):
        measured = measure_event(series, tables, times[event], durations[event], model)
        out[0, event], out[1, event], out[2, event] = measured


@kernel
def tabulate_events(
    series: Series,
    layout: Layout,
    nearby: Nearby,
    stationary: Floats,
    times: Floats,
    duration: float,
    model: Floats,
    out: Floats,
) -> None:
    """Rows of `out`: N, D, the observed share, and D as a share of its value far from gaps."""
    for event in range(len(times)):
        first, end, overlap, square, covered = _lay_template(series, times[event], duration, model)
        information, left = 0.0, 1.0
        if square > 0:
            unit = stationary[series.group[(first + end) // 2]]
            information = square * unit
            if _is_disturbed(layout, nearby, first, end, unit):
                exact = local_information(layout, nearby, first, end, model)
                left = max(exact / information, 1e-3)
                information *= left
        out[0, event], out[1, event] = overlap, information
        out[2, event], out[3, event] = covered, left


@subroutine
def _is_disturbed(layout: Layout, nearby: Nearby, first: int, end: int, unit: float) -> bool:
    piece = layout.piece_of[first]
    if piece < 0 or piece != layout.piece_of[end - 1] or nearby.stop[end - 1] > nearby.first[first]:
        return True
    order = layout.pieces[piece, 2]
    inward = min(first - layout.pieces[piece, 0], layout.pieces[piece, 1] - end)
    if inward >= order:
        return False
    corner = layout.entries[layout.pieces[piece, 4] + inward * (order + 1)]
    return corner * (end - first) > _NEGLIGIBLE * unit


@kernel
def measure_models(
    layout: Layout, nearby: Nearby, first: Integers, models: Floats, information: Floats
) -> None:
    """mᵀC⁻¹m for short models that start at the given cells."""
    for row in range(len(first)):
        end = min(first[row] + models.shape[1], len(layout.piece_of))
        information[row] = local_information(layout, nearby, first[row], end, models[row])
