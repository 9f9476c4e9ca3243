"""What gaps and masks cost each entry of an event table. The flux plays no part in it."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import subroutine
from transitsig.core.vectors import dot
from transitsig.events.kernels import TEMPLATE_AREA, Series
from transitsig.events.table_templates import ANSWERS, SQUARES, Span, lay_answers
from transitsig.noise.bins import LONGEST_BRIDGED_GAP
from transitsig.noise.precision_kernels import (
    CORNER,
    LAG_ZERO,
    ORDER,
    START,
    STOP,
    Layout,
    local_information,
)
from transitsig.noise.runs import Holes

# Rows of the costs: the share of D that is left, what that does to the SNR, the nearness to gaps,
# and the share of the transit that has data.
LEFT, GAIN, NEARNESS, COVERED = range(4)
TOLERANCE = 0.06  # on D, where a gap or an edge is passed over; a train's D is made exact later
_CALM_ENTRIES = 3  # are passed over after one that a distant gap leaves alone
_LEAST_SURROUNDINGS = 0.12  # days on each side of an event
_SHELTERED, _EXPOSED = 0.9, 0.75  # share of its surroundings that has data
_NEVER = 2**31


class Gaps(NamedTuple):
    layout: Layout
    holes: Holes
    weighty: Floats  # for each table, the length from which a hole changes D
    fresh: bool  # or else the costs are an earlier table's, and hold far from `changes`
    changes: Integers  # bins that have been masked or unmasked since


@subroutine
def first_from(ascending: Integers, low: int, high: int, value: float) -> int:
    """The first index from low to high whose entry is at least this value, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < value else (low, middle)
    return low


@subroutine
def cost_gaps(
    series: Series,
    gaps: Gaps,
    span: Span,
    halves: Integers,
    models: Floats,
    work: Floats,
    answered: int,
    costs: Floats,
) -> int:
    """Fill in the costs of one span: all of them, or those near each cluster of changes.

    `answered` names the filter whose answers `models` holds. Returns that of the end.
    """
    around = max(span.duration + 2 * series.step, _LEAST_SURROUNDINGS) * 2 / span.spacing
    around = max(int(around + 0.5), 2)
    margin, changes = max(LONGEST_BRIDGED_GAP, (around - span.size) // 2 + 2), gaps.changes
    change, stop = first_from(changes, 0, len(changes), span.low), span.begin
    while stop < span.stop:
        begin, stop = stop, span.stop
        if not gaps.fresh:
            if change == len(changes) or changes[change] >= span.high:
                break
            begin = first_from(halves, begin, stop, 2 * (changes[change] - margin - span.size))
            change += 1
            while change < len(changes) and changes[change] < changes[change - 1] + margin:
                change += 1
            stop = first_from(halves, begin, stop, 2 * (changes[change - 1] + margin))
        _assume_clear(series, span, halves, models, around, begin, stop, costs)
        answered = _correct(series, gaps, span, halves, models, work, answered, begin, stop, costs)
    return answered


@subroutine
def _assume_clear(
    series: Series,
    span: Span,
    halves: Integers,
    models: Floats,
    around: int,
    begin: int,
    stop: int,
    costs: Floats,
) -> None:
    """As if no transit had a gap within it. `around` is how many bins count as near."""
    costs[LEFT, begin:stop] = costs[GAIN, begin:stop] = 1
    costs[COVERED, begin:stop] = _share(span, models[0, span.size])
    sheltered = (_SHELTERED * around - 0.5) * span.spacing
    exposed = around * span.spacing * (_SHELTERED - _EXPOSED)
    for entry in range(begin, stop):
        first = (halves[np.uintp(entry)] + span.size - 1 - around) >> 1
        missing = sheltered - _watched(series, span, first, first + around)
        costs[NEARNESS, np.uintp(entry)] = min(missing / exposed, 1.0) if missing > 0 else 0.0


@subroutine
def _correct(
    series: Series,
    gaps: Gaps,
    span: Span,
    halves: Integers,
    models: Floats,
    work: Floats,
    answered: int,
    begin: int,
    stop: int,
    costs: Floats,
) -> int:
    """D is computed in full only near an edge or a weighty hole."""
    layout, holes, size = gaps.layout, gaps.holes, span.size
    earliest = halves[min(begin, len(halves) - 1)] // 2
    gap = first_from(layout.gaps, 0, len(layout.gaps), earliest - size)
    # Holes are felt for different distances, so `high` ascends only to within the longest.
    hole = first_from(holes.high, 0, len(holes.high), earliest - LONGEST_BRIDGED_GAP)
    calm_up_to, clear_up_to = -1, -_NEVER
    for entry in range(begin, stop):
        at = np.uintp(entry)
        shape, start = halves[at] & 1, halves[at] >> 1
        if start + size <= clear_up_to:
            continue
        first, end = max(start, span.low), min(start + size, span.high)
        square = models[SQUARES + shape, size]
        if _watched(series, span, first, end) < (size - 0.5) * span.spacing:
            own = shape * models.shape[1] + first - start
            costs[COVERED, at] = _share(span, dot(models, own, series.usable, first, end - first))
            square = dot(models, SQUARES * models.shape[1] + own, series.usable, first, end - first)
        if square <= 1e-12:
            costs[GAIN, at] = 0
            continue

        while gap < len(layout.gaps) and layout.gaps[gap] < first - size:
            gap += 1
        while hole < len(holes.low) and not _reaches(holes, hole, first, gaps.weighty[span.table]):
            hole += 1
        next_gap = layout.gaps[gap] if gap < len(layout.gaps) else span.high
        next_hole = holes.low[hole] if hole < len(holes.low) else span.high
        at_edge = _near_edge(layout, first, end, TOLERANCE * span.unit)
        run = layout.runs[layout.run_of[first]]
        if end - first == size and not at_edge:
            clear_up_to = min(next_gap, next_hole, run[STOP] - run[ORDER])

        if at_edge or (next_hole < end and (next_gap < end + size or entry > calm_up_to)):
            inside = not at_edge and run[START] <= start - run[ORDER]
            inside &= start + size + run[ORDER] <= run[STOP]
            if inside and answered != run[LAG_ZERO]:
                answered = run[LAG_ZERO]
                lay_answers(layout.entries, answered, run[ORDER], size, models)
            answer = models[ANSWERS + shape, : (size + 2 * run[ORDER] + 1) * inside]
            exact = local_information(
                layout, work, first, end, models[shape, first - start :], answer
            )
            costs[LEFT, at] = max(exact / (square * span.unit), 1e-3)
            calm_up_to = entry + _CALM_ENTRIES * (costs[LEFT, at] > 1 - TOLERANCE / 3)
        costs[GAIN, at] = np.sqrt(models[SQUARES + shape, size] / (square * costs[LEFT, at]))
    return answered


@subroutine
def _watched(series: Series, span: Span, first: int, end: int) -> float:
    """Days of data in these bins, as far as they lie in the span."""
    first, end = min(max(first, span.low), span.high), min(max(end, span.low), span.high)
    return series.watched[np.uintp(end)] - series.watched[np.uintp(first)]


@subroutine
def _share(span: Span, total: float) -> float:
    """Of a transit, from the sum of its template."""
    return min(total * (span.spacing / span.duration / TEMPLATE_AREA), 1.0)


@subroutine
def _reaches(holes: Holes, hole: int, first: int, weighty: float) -> bool:
    """Whether a hole matters to templates that start at this bin or later."""
    return holes.high[hole] > first and (holes.length[hole] > weighty or holes.poor[hole] > 0)


@subroutine
def _near_edge(layout: Layout, first: int, end: int, limit: float) -> bool:
    run = layout.run_of[first]
    if run < 0 or run != layout.run_of[end - 1]:
        return True
    order = layout.runs[run, ORDER]
    inward = min(first - layout.runs[run, START], layout.runs[run, STOP] - end)
    if inward >= order:
        return False
    return layout.entries[layout.runs[run, CORNER] + inward * (order + 1)] * (end - first) > limit
