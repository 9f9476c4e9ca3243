"""Compiled parts of the inverse covariance: its entries, and the removal of gaps from it.

W₀ is the inverse covariance of a run with no gaps. Bins g with an added variance 1 / Λ leave
W = W₀ − W₀[:, g] (W₀[g, g] + Λ)⁻¹ W₀[g, :]. A bin with no data is the case Λ = 0.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, routine, subroutine
from transitsig.core.vectors import LANES, dot, sliding_dots

START, STOP, ORDER, LAG_ZERO, CORNER = range(5)


class Layout(NamedTuple):
    run_of: Integers  # for each bin; -1 outside all runs
    runs: Integers  # rows: start, stop, order, and where in `entries` lag 0 and the corner are
    entries: Floats  # Toeplitz rows, from lag -order to order, and corner matrices
    gaps: Integers  # bins inside runs that hold no data, or poor data
    trust: Floats  # Λ of each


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
def factor_gaps(
    layout: Layout, low: int, high: int, done: int, row_start: Integers, factor: Floats
) -> None:
    """Cholesky factor of W₀[g, g] + Λ for gaps[low:high], given its first `done` rows.

    Row i ends at row_start[i + 1] - 1.
    """
    gaps = layout.gaps[low:high]
    for row in range(done, len(gaps)):
        run = layout.run_of[gaps[row]]
        row_at = row_start[row + 1] - 1 - row
        leftmost = row_start[row] - row_at
        for column in range(leftmost, row + 1):
            column_at = row_start[column + 1] - 1 - column
            first = max(leftmost, row_start[column] - column_at)
            entry = _entry(layout, run, gaps[row], gaps[column])
            rest = entry - dot(factor, row_at + first, factor, column_at + first, column - first)
            if column < row:
                factor[row_at + column] = rest / factor[column_at + column]
            else:
                factor[row_at + row] = np.sqrt(max(rest + layout.trust[low + row], 1e-14 * entry))


@subroutine
def _solve_lower(row_start: Integers, factor: Floats, vector: Floats) -> None:
    for row in range(len(vector)):
        count = row_start[row + 1] - 1 - row_start[row]
        known = dot(factor, row_start[row], vector, row - count, count)
        vector[row] = (vector[row] - known) / factor[row_start[row] + count]


@kernel
def solve_gaps(row_start: Integers, factor: Floats, vector: Floats) -> None:
    _solve_lower(row_start, factor, vector)
    for row in range(len(vector) - 1, -1, -1):
        at = row_start[row]
        count = row_start[row + 1] - 1 - at
        value = vector[row] / factor[at + count]
        vector[row] = value
        for step in range(count):
            vector[np.uintp(row - count + step)] -= value * factor[np.uintp(at + step)]


class Nearby(NamedTuple):
    """Which gaps matter to a model, with room to factor them."""

    first: Integers  # for each bin, the first gap whose reach ends at or after it
    stop: Integers  # and one past the last whose reach begins at or before it
    rows: Integers  # for each gap, how many from it on are factored
    kept_at: Integers  # and where in `factors`; the last entry is where the free room begins
    row_start: Integers  # of a full triangle
    factors: Floats
    vector: Floats
    padded: Floats  # room for a model, zeros after it, and one vector of sums


@subroutine
def _factor_of(layout: Layout, nearby: Nearby, low: int, high: int) -> int:
    """Where that of gaps[low:high] is. It begins with that of fewer gaps, so each one is kept."""
    factors, kept_at, done = nearby.factors, nearby.kept_at, nearby.rows[low]
    if done < high - low:
        size = nearby.row_start[high - low]
        if kept_at[-1] + size > len(factors):
            nearby.rows[:] = kept_at[-1] = done = 0
        new = factors[kept_at[-1] :]
        for entry in range(nearby.row_start[done]):
            new[np.uintp(entry)] = factors[np.uintp(kept_at[low] + entry)]
        factor_gaps(layout, low, high, done, nearby.row_start, new)
        nearby.rows[low], kept_at[low] = high - low, kept_at[-1]
        kept_at[-1] += size
    return kept_at[low]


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
    layout: Layout, nearby: Nearby, first: int, end: int, model: Floats, answer: Floats
) -> float:
    """mᵀWm for a short model on the bins from first to end. Distant gaps are ignored.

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
        low = nearby.first[place]
        high = max(min(nearby.stop[stop - 1], low + len(nearby.vector)), low)
        total += (
            answer[-1]
            if len(answer)
            else _own_information(layout, run, place, stop, model, at, nearby.padded)
        )
        before = first - layout.runs[run, ORDER]
        overlap = nearby.vector[: high - low]
        for gap in range(high - low):
            row = layout.gaps[low + gap]
            if len(answer):
                known = 0 <= row - before < len(answer) - 1
                overlap[gap] = answer[np.uintp(row - before)] if known else 0.0
            elif layout.run_of[row] == run:
                overlap[gap] = _row_times(layout, run, row, place, stop, model, at)
            else:
                overlap[gap] = 0.0
        factor = nearby.factors[_factor_of(layout, nearby, low, high) :]
        _solve_lower(nearby.row_start, factor, overlap)
        total -= dot(overlap, 0, overlap, 0, high - low)
        place = stop
    return max(total, 0.0)


@kernel
def measure_models(
    layout: Layout, nearby: Nearby, first: Integers, models: Floats, information: Floats
) -> None:
    """mᵀWm for short models that start at the given bins."""
    for row in range(len(first)):
        end = min(first[row] + models.shape[1], len(layout.run_of))
        model = models[row]
        information[row] = local_information(layout, nearby, first[row], end, model, model[:0])
