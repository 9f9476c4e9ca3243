"""Compiled parts of the inverse covariance: its entries, and the removal of gaps from it.

W₀ is the inverse covariance of a run with no gaps. Bins g with an added variance 1 / Λ leave
W = W₀ − W₀[:, g] (W₀[g, g] + Λ)⁻¹ W₀[g, :]. A bin with no data is the case Λ = 0.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, routine, subroutine
from transitsig.core.vectors import LANES, dot, sliding_dots
from transitsig.noise.bins import LONGEST_BRIDGED_GAP

START, STOP, ORDER, LAG_ZERO, CORNER = range(5)


class Layout(NamedTuple):
    run_of: Integers  # for each bin; -1 outside all runs
    runs: Integers  # rows: start, stop, order, and where in `entries` lag 0 and the corner are
    entries: Floats  # Toeplitz rows, from lag -order to order, and corner matrices
    gaps: Integers  # bins inside runs that hold no data, or poor data
    trust: Floats  # Λ of each
    gaps_before: Integers  # each bin of a run, and its stop
    factor: Floats  # rows of the Cholesky factor of W₀[g, g] + Λ, each ending in 1 / its diagonal
    row_start: Integers  # of each, and then where the last one ends


@kernel
def fill_entries(taps: Floats, entries: Floats, at: int) -> None:
    """The Toeplitz row of W₀ from entries[at] on, its corner, and that with its rows reversed.

    corner[i, j] = Σₗ taps[i + l] taps[j + l], l ≥ 1: the terms that fall outside a run.
    """
    order = len(taps) - 1
    for lag in range(order + 1):
        value = dot(taps, 0, taps, lag, order + 1 - lag)
        entries[at + order + lag] = entries[at + order - lag] = value
    corner = entries[at + 2 * order + 1 :]
    for row in range(order - 1, -1, -1):
        tap, this, below = taps[row + 1], corner[row * order :], corner[(row + 1) * order + 1 :]
        mirrored, carried = corner[(order + row) * order :], (order - 1) * (row < order - 1)
        for column in range(carried):
            this[np.uintp(column)] = tap * taps[np.uintp(column + 1)] + below[np.uintp(column)]
        for column in range(carried, order):
            this[np.uintp(column)] = tap * taps[np.uintp(column + 1)]
        for column in range(order):
            mirrored[np.uintp(column)] = this[np.uintp(order - 1 - column)]


@subroutine
def _entry(layout: Layout, run: int, row: int, column: int) -> float:
    """W₀[row, column] for row ≥ column."""
    runs = layout.runs
    start, stop, order = runs[run, START], runs[run, STOP], runs[run, ORDER]
    if row - column > order:
        return 0.0
    value, corner = layout.entries[runs[run, LAG_ZERO] + row - column], runs[run, CORNER]
    if row - start < order:
        value -= layout.entries[corner + (row - start) * order + column - start]
    if stop - 1 - column < order:
        value -= layout.entries[corner + (stop - 1 - row) * order + stop - 1 - column]
    return value


@subroutine
def _row_times(
    layout: Layout, run: int, row: int, first: int, end: int, model: Floats, at: int
) -> float:
    """(W₀ m)[row] for a model on the bins from first to end, held in model[at:]."""
    runs, entries = layout.runs, layout.entries
    start, stop, order = runs[run, START], runs[run, STOP], runs[run, ORDER]
    low, high = max(first, row - order), min(end, row + order + 1)
    total = dot(entries, runs[run, LAG_ZERO] + low - row, model, at + low - first, high - low)
    if row - start < order:
        own = runs[run, CORNER] + (row - start) * order + first - start
        total -= dot(entries, own, model, at, min(end, start + order) - first)
    if stop - 1 - row < order:
        low = max(first, stop - order)
        own = runs[run, CORNER] + (order + stop - 1 - row) * order + low - stop + order
        total -= dot(entries, own, model, at + low - first, end - low)
    return total


@kernel
def multiply(layout: Layout, series: Floats, rows: Integers, product: Floats) -> None:
    """(W₀ · series)[rows], for ascending rows."""
    number = 0
    while number < len(rows):
        row = rows[number]
        run = layout.run_of[row]
        start, stop, order = (
            layout.runs[run, START],
            layout.runs[run, STOP],
            layout.runs[run, ORDER],
        )
        consecutive = number + LANES <= len(rows) and rows[number + LANES - 1] == row + LANES - 1
        if consecutive and start + order <= row <= stop - order - LANES:
            taps = layout.runs[run, LAG_ZERO] - order
            sliding_dots(layout.entries, taps, series, row - order, 2 * order + 1, product, number)
            number += LANES
        else:
            product[number] = _row_times(layout, run, row, start, stop, series, start)
            number += 1


@kernel
def lay_out_gaps(
    runs: Integers,
    gaps: Integers,
    gaps_before: Integers,
    excess: Floats,
    white: Floats,
    trust: Floats,
    row_start: Integers,
) -> int:
    """Fill in `trust` and `row_start` for a `Layout`. Returns the size of its factor."""
    row_start[0] = 0
    for run in range(len(runs)):
        start, order = runs[run, START], runs[run, ORDER]
        for row in range(gaps_before[start], gaps_before[runs[run, STOP]]):
            trust[row] = 1 / (white[run] * excess[row])
            coupled = gaps_before[max(gaps[row] - order, start)]
            row_start[row + 1] = row_start[row] + row + 1 - coupled
    return row_start[-1]


@kernel
def factor_gaps(layout: Layout) -> None:
    """Fill in its Cholesky factor."""
    gaps, row_start = layout.gaps, layout.row_start
    for row in range(len(gaps)):
        run, own = layout.run_of[gaps[row]], layout.factor[row_start[row] : row_start[row + 1]]
        count = len(own) - 1
        for column in range(count + 1):
            entry = _entry(layout, run, gaps[row], gaps[np.uintp(row - count + column)])
            own[np.uintp(column)] = entry
        _solve_lower(layout, row - count, own[:count])
        rest = own[count] - dot(own, 0, own, 0, count) + layout.trust[row]
        own[count] = 1 / np.sqrt(max(rest, 1e-14 * own[count]))


@subroutine
def _solve_lower(layout: Layout, top: int, vector: Floats) -> None:
    """In place, for a vector that starts at gap number `top` and is zero before it."""
    row_start, factor = layout.row_start, layout.factor
    last = second = third = 0.0  # are used apart, as a dot product would have to wait for them
    for row in range(len(vector)):
        diagonal = row_start[np.uintp(top + row + 1)] - 1
        count = min(diagonal - row_start[np.uintp(top + row)], row)
        rest = vector[np.uintp(row)] - dot(factor, diagonal - count, vector, row - count, count - 3)
        if count > 2:
            rest -= factor[np.uintp(diagonal - 3)] * third
        if count > 1:
            rest -= factor[np.uintp(diagonal - 2)] * second
        if count > 0:
            rest -= factor[np.uintp(diagonal - 1)] * last
        last, second, third = rest * factor[np.uintp(diagonal)], last, second
        vector[np.uintp(row)] = last


@kernel
def solve_gaps(layout: Layout, vector: Floats) -> None:
    """(W₀[g, g] + Λ)⁻¹ · vector, in place."""
    row_start, factor = layout.row_start, layout.factor
    _solve_lower(layout, 0, vector)
    for row in range(len(vector) - 1, -1, -1):
        at = row_start[row]
        count = row_start[row + 1] - 1 - at
        value = vector[row] * factor[at + count]
        vector[row] = value
        for step in range(count):
            vector[np.uintp(row - count + step)] -= value * factor[np.uintp(at + step)]


@subroutine
def _own_information(
    layout: Layout, run: int, first: int, end: int, model: Floats, at: int, padded: Floats
) -> float:
    """mᵀW₀m for a model within one run: from its autocorrelation, less one triangle of a corner."""
    runs, entries, size = layout.runs, layout.entries, end - first
    order, lag_zero, corner = runs[run, ORDER], runs[run, LAG_ZERO], runs[run, CORNER]
    for step in range(size + LANES):
        padded[np.uintp(step)] = model[np.uintp(at + step)] if step < size else 0.0
    lags, sums, total = min(size, order + 1), size + LANES, 0.0
    for lag in range(0, lags, LANES):
        sliding_dots(padded, 0, padded, lag, size - lag, padded, sums)
        total += 2 * dot(entries, lag_zero + lag, padded, sums, min(lags - lag, LANES))
        total -= entries[lag_zero] * padded[sums] * (lag == 0)

    before, after = first - runs[run, START], runs[run, STOP] - end
    for step in range(min(size, order - before)):
        own, value = corner + (before + step) * (order + 1), padded[np.uintp(step)]
        row = dot(entries, own, padded, step, min(size, order - before) - step)
        total -= value * (2 * row - value * entries[np.uintp(own)])
    for step in range(max(size + after - order, 0), size):  # the first corner, turned around
        own = corner + order * order + (after + size - 1 - step) * (order - 1) + order - 1
        row, value = dot(entries, own, padded, step, size - step), padded[np.uintp(step)]
        total -= value * (2 * row - value * entries[np.uintp(own)])
    return total


@routine
def local_information(
    layout: Layout, work: Floats, first: int, end: int, model: Floats, answer: Floats
) -> float:
    """mᵀWm for a short model on the bins from first to end.

    The factor of all gaps serves: its rows before the model's reach meet only zeros, and to leave
    out its later rows is to ignore those gaps.

    A model that is laid down many times may come with its `answer`: W₀m far from a run's ends,
    from `order` bins before it to as many after, and then mᵀW₀m.
    """
    total = 0.0
    place = first
    while place < end:
        run = layout.run_of[place]
        if run < 0:
            place += 1
            continue
        stop, at = min(end, layout.runs[run, STOP]), place - first
        order = layout.runs[run, ORDER]
        low = layout.gaps_before[max(place - order, layout.runs[run, START])]
        beyond = min(stop + min(order, LONGEST_BRIDGED_GAP), layout.runs[run, STOP])
        high = layout.gaps_before[beyond]
        if len(answer):
            total += answer[-1]
        else:
            total += _own_information(layout, run, place, stop, model, at, work)
        overlap = work[: high - low]
        for gap in range(high - low):
            row = layout.gaps[np.uintp(low + gap)]
            if len(answer):
                overlap[gap] = answer[np.uintp(row - first + order)]
            else:
                overlap[gap] = _row_times(layout, run, row, place, stop, model, at)
        _solve_lower(layout, low, overlap)
        total -= dot(overlap, 0, overlap, 0, high - low)
        place = stop
    return max(total, 0.0)


@kernel
def measure_models(
    layout: Layout, work: Floats, first: Integers, models: Floats, information: Floats
) -> None:
    """mᵀWm for short models that start at the given bins."""
    for row in range(len(first)):
        end = min(first[row] + models.shape[1], len(layout.run_of))
        model = models[row]
        information[row] = local_information(layout, work, first[row], end, model, model[:0])
