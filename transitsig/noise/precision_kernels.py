"""Compiled parts of the inverse covariance: its entries, and the removal of gaps from it.

W₀ is the inverse covariance of a piece with no gaps. Marginalising over the missing cells g
leaves W = W₀ − W₀[:, g] W₀[g, g]⁻¹ W₀[g, :].
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, subroutine


class Layout(NamedTuple):
    piece_of: Integers  # for each cell; -1 outside all pieces
    pieces: Integers  # rows: start, stop, order, and where in `entries` lag 0 and the corner are
    entries: Floats  # Toeplitz rows, from lag -order to order, and corner matrices
    missing: Integers  # cells inside pieces that hold no data


@subroutine
def _dot(left: Floats, left_at: int, right: Floats, right_at: int, count: int) -> float:
    total = 0.0
    # Unsigned indices cannot wrap around, which lets the loop vectorise.
    for step in range(count):
        total += left[np.uintp(left_at + step)] * right[np.uintp(right_at + step)]
    return total


@subroutine
def _entry(layout: Layout, piece: int, row: int, column: int) -> float:
    """W₀[row, column] for row ≥ column."""
    start, stop, order = layout.pieces[piece, 0], layout.pieces[piece, 1], layout.pieces[piece, 2]
    if row - column > order:
        return 0.0
    value, corner = layout.entries[layout.pieces[piece, 3] + row - column], layout.pieces[piece, 4]
    if row - start < order:
        value -= layout.entries[corner + (row - start) * order + column - start]
    if stop - 1 - column < order:
        value -= layout.entries[corner + (stop - 1 - row) * order + stop - 1 - column]
    return value


@subroutine
def _row_times(
    layout: Layout, piece: int, row: int, first: int, end: int, model: Floats, at: int
) -> float:
    """(W₀ m)[row] for a model on the cells from first to end, held in model[at:]."""
    start, stop, order = layout.pieces[piece, 0], layout.pieces[piece, 1], layout.pieces[piece, 2]
    entries, corner = layout.entries, layout.pieces[piece, 4]
    low, high = max(first, row - order), min(end, row + order + 1)
    total = _dot(entries, layout.pieces[piece, 3] + low - row, model, at + low - first, high - low)
    if row - start < order:
        count = min(end, start + order) - first
        total -= _dot(entries, corner + (row - start) * order + first - start, model, at, count)
    if stop - 1 - row < order:
        last = corner + (stop - 1 - row) * order + stop - 1
        for cell in range(max(first, stop - order), end):
            total -= entries[np.uintp(last - cell)] * model[np.uintp(at + cell - first)]
    return total


@kernel
def multiply_at_gaps(layout: Layout, series: Floats, product: Floats) -> None:
    """(W₀ · series)[g]."""
    for gap, row in enumerate(layout.missing):
        piece = layout.piece_of[row]
        start, stop = layout.pieces[piece, 0], layout.pieces[piece, 1]
        product[gap] = _row_times(layout, piece, row, start, stop, series, start)


@kernel
def factor_gaps(layout: Layout, missing: Integers, row_start: Integers, factor: Floats) -> None:
    """Cholesky factor of W₀[g, g]. Row i ends on the diagonal, at factor[row_start[i + 1] - 1]."""
    for row in range(len(missing)):
        piece = layout.piece_of[missing[row]]
        row_at = row_start[row + 1] - 1 - row
        leftmost = row_start[row] - row_at
        for column in range(leftmost, row + 1):
            column_at = row_start[column + 1] - 1 - column
            low = max(leftmost, row_start[column] - column_at)
            entry = _entry(layout, piece, missing[row], missing[column])
            rest = entry - _dot(factor, row_at + low, factor, column_at + low, column - low)
            if column < row:
                factor[row_at + column] = rest / factor[column_at + column]
            else:
                factor[row_at + row] = np.sqrt(max(rest, 1e-14 * entry))


@kernel
def solve_lower(row_start: Integers, factor: Floats, vector: Floats) -> None:
    for row in range(len(vector)):
        count = row_start[row + 1] - 1 - row_start[row]
        known = _dot(factor, row_start[row], vector, row - count, count)
        vector[row] = (vector[row] - known) / factor[row_start[row] + count]


@kernel
def solve_upper(row_start: Integers, factor: Floats, vector: Floats) -> None:
    for row in range(len(vector) - 1, -1, -1):
        at = row_start[row]
        count = row_start[row + 1] - 1 - at
        value = vector[row] / factor[at + count]
        vector[row] = value
        for step in range(count):
            vector[np.uintp(row - count + step)] -= value * factor[np.uintp(at + step)]


class Nearby(NamedTuple):
    """Which missing cells matter to a model, with room to factor them."""

    first: Integers  # for each cell, the first missing cell whose reach ends at or after it
    stop: Integers  # and one past the last whose reach begins at or before it
    factored: Integers  # the range of missing cells that `factor` holds
    row_start: Integers  # of a full triangle
    factor: Floats
    vector: Floats


@subroutine
def local_information(layout: Layout, nearby: Nearby, first: int, end: int, model: Floats) -> float:
    """mᵀWm for a short model on the cells from first to end. Distant gaps are ignored."""
    total = 0.0
    cell = first
    while cell < end:
        piece = layout.piece_of[cell]
        if piece < 0:
            cell += 1
            continue
        stop, at = min(end, layout.pieces[piece, 1]), cell - first
        for row in range(cell, stop):
            total += model[row - first] * _row_times(layout, piece, row, cell, stop, model, at)
        low = nearby.first[cell]
        high = min(nearby.stop[stop - 1], low + len(nearby.vector))
        if high > low:
            if nearby.factored[0] != low or nearby.factored[1] != high:
                factor_gaps(layout, layout.missing[low:high], nearby.row_start, nearby.factor)
                nearby.factored[0], nearby.factored[1] = low, high
            overlap = nearby.vector[: high - low]
            for gap in range(high - low):
                row = layout.missing[low + gap]
                overlap[gap] = _row_times(layout, piece, row, cell, stop, model, at)
            solve_lower(nearby.row_start, nearby.factor, overlap)
            for gap in range(high - low):
                total -= overlap[gap] ** 2
        cell = stop
    return max(total, 0.0)
