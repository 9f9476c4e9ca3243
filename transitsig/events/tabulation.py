"""The event tables: the SNR of one transit at every time near the data, for a ladder of durations.

Making them also measures what the rest of the search interpolates: how much of D the gaps leave,
and how the variance of the SNR changes with time.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parts, kernel, subroutine
from transitsig.core.ranges import ranges
from transitsig.core.vectors import dot
from transitsig.events.kernels import (
    DURATION_RATIO,
    GAP_FACTOR,
    INVERSE_VARIANCE,
    NEAR_GAP,
    OBSERVED_SHARE,
    TEMPLATE_AREA,
    Series,
    Tables,
    bin_at,
)
from transitsig.events.table_templates import (
    ANSWERS,
    NO_TIES,
    ROWS,
    SQUARES,
    lay_answers,
    lay_templates,
)
from transitsig.noise.bins import LONGEST_BRIDGED_GAP
from transitsig.noise.model import GapCosts, Noise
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

_TOLERANCE = 0.06  # on D, where a gap or an edge is passed over; a train's D is made exact later
_CALM_ENTRIES = 3  # are passed over after one that a distant gap leaves alone
_UNPLACED = -(2**31)
_LEAST_SURROUNDINGS = 0.12  # days on each side of an event
_SHELTERED, _EXPOSED = 0.9, 0.75  # share of its surroundings that has data


class Entries(NamedTuple):
    """The tables end to end, without the times that are far from any data."""

    first: Integers  # of each duration, and then the total
    place: Integers  # in `Tables.factors`
    snr: Floats
    covered: Floats  # share of the transit that has data


def table_durations(shortest: float, longest: float) -> Floats:
    count = max(2, int(np.ceil(np.log(longest / shortest) / np.log(DURATION_RATIO))) + 1)
    return shortest * DURATION_RATIO ** np.arange(count)


@subroutine
def slots_near(
    spans: Floats, origin: float, reach: float, step: float, low: Integers, high: Integers
) -> None:
    """For each span, the range of the times origin + slot · step that are within reach of it."""
    stop = 0
    for span in range(len(spans)):
        low[span] = max(int((spans[span, 0] - origin - reach) / step) - 1, stop)
        high[span] = stop = int((spans[span, 1] - origin + reach) / step) + 3


@kernel
def _lay_out(
    spans: Floats, origin: float, reach: Floats, steps: Floats, near: Integers, starts: Integers
) -> None:
    """`near` gets each table's ranges of places; `starts` its first place, and first entry."""
    offset = count = 0
    for table in range(len(steps) + 1):
        starts[0, table], starts[1, table] = offset, count
        if table < len(steps):
            low, high = near[0, table], near[1, table]
            slots_near(spans, origin, reach[table], steps[table], low, high)
            for span in range(len(spans)):
                count += high[span] - low[span]
                low[span], high[span] = low[span] + offset, high[span] + offset
            offset = high[-1]


def tabulate(
    noise: Noise, series: Series, stationary: Floats, known: GapCosts | None
) -> tuple[Tables, Entries, Integers, Floats]:
    """With a variance of 1 everywhere; and the last two fields of `GapCosts`.

    They are taken as `known` wherever the gaps are the same.
    `stationary` is D / Σm² as in `Tables`.
    """
    durations, precision = noise.durations, noise.precision
    steps = np.maximum(durations / 2, 1.0937 * series.step)
    reach = DURATION_RATIO / 2 * durations + noise.bins.widest
    near = np.empty((2, len(steps), len(noise.bins.spans)), dtype=np.int64)
    offsets, first_entries = starts = np.empty((2, len(steps) + 1), dtype=np.int64)
    _lay_out(noise.bins.spans, series.origin, reach, steps, near, starts)
    if noise.gap_costs:
        place, halves = noise.gap_costs.place, noise.gap_costs.halves
    else:
        place = ranges(*near.reshape(2, -1))
        halves = np.full(len(place), _UNPLACED, dtype=np.int32)
    # Pages of zeros that are never touched cost nothing, so neither do years without data.
    factors = np.zeros((offsets[-1], 4), dtype=np.float32)
    tables = Tables(durations, np.log(stationary), steps, offsets, factors)
    entries = Entries(first_entries, place, *np.empty((2, len(place)), np.float32))
    # In white noise D is just the sum over the bins that have data.
    white = np.array([[spectrum.diagonal] for spectrum in noise.spectra])
    redness = abs(1 - stationary[:, ::2] / white).max(axis=0)
    weighty = 2 * _TOLERANCE * (1 + durations / series.step) / (redness + 1e-9)
    changes = (noise.usable != known.usable).nonzero()[0] if known else place[:0]
    left = np.ones(len(place), dtype=np.float32)
    earlier = known.left if known else left[:0]
    size = int(2 * durations[-1] / series.step) + 8
    margins = 2 * max(spectrum.order for spectrum in noise.spectra)

    def work(first: int, stop: int) -> None:
        _tabulate(
            series, precision.layout, precision.workspace(size), tables, entries, first, stop,
            noise.bins.span_edges, noise.runs.holes, weighty, changes, earlier, left,
            np.empty((ROWS, size + margins)), halves,
        )  # fmt: skip

    in_parts(work, len(durations), 40 * len(place))
    return tables, entries, halves, left


@kernel
def _tabulate(
    series: Series,
    layout: Layout,
    work: Floats,
    tables: Tables,
    entries: Entries,
    first_table: int,
    stop_table: int,
    span_edges: Integers,
    holes: Holes,
    weighty: Floats,
    changes: Integers,
    known: Floats,
    each_left: Floats,
    models: Floats,
    halves: Integers,
) -> None:
    """D is computed in full only near an edge, or a hole that is longer than `weighty`.

    Each template is moved to the nearest middle or edge of a bin, so that two shapes serve a table.
    """
    gaps, runs, factors = layout.gaps, layout.runs, tables.factors
    for table in range(first_table, stop_table):
        duration, group, unit, spacing = tables.durations[table], -1, 0.0, 1.0
        size = hole = gap = change = 0
        calm_up_to = -1
        answered, done = -1, entries.first[table]
        for span in range(len(span_edges) - 1):
            low, high, begin = span_edges[span], span_edges[span + 1], done
            if series.group[low] != group:
                group, answered = series.group[low], -1
                unit, spacing = (
                    np.exp(tables.ln_stationary[group, 2 * table]),
                    series.spacing[group],
                )
                size = lay_templates(duration, spacing, series.exposure[group], models)
            done = _filter(
                series, tables, entries, table, low, high, begin, size, unit, models, halves
            )

            clear_up_to = -(2**31)
            for entry in range(begin, done):
                shape, start = halves[np.uintp(entry)] & 1, halves[np.uintp(entry)] >> 1
                if start + size <= clear_up_to:
                    continue
                first, end = max(start, low), min(start + size, high)
                at, count = shape * models.shape[1] + first - start, end - first
                square = models[SQUARES + shape, size]
                if count < size or _watched(series, first, end, low, high) < (size - 0.5) * spacing:
                    total = dot(models, at, series.usable, first, count)
                    square = dot(
                        models, SQUARES * models.shape[1] + at, series.usable, first, count
                    )
                    entries.covered[entry] = min(total * spacing / duration / TEMPLATE_AREA, 1.0)
                if square <= 1e-12:
                    entries.snr[entry] = 0
                    continue

                while gap < len(gaps) and gaps[gap] < first - size:
                    gap += 1
                while hole < len(holes.low) and (
                    holes.high[hole] <= first
                    or (holes.length[hole] <= weighty[table] and not holes.poor[hole])
                ):
                    hole += 1
                while change < len(changes) and changes[change] < first - LONGEST_BRIDGED_GAP:
                    change += 1
                next_gap = gaps[gap] if gap < len(gaps) else high
                next_hole = holes.low[hole] if hole < len(holes.low) else high
                felt = next_hole < end and (next_gap < end + size or entry > calm_up_to)
                at_edge, run = (
                    _near_edge(layout, first, end, _TOLERANCE * unit),
                    layout.run_of[first],
                )
                order = runs[run, ORDER]
                if count == size and not at_edge:
                    clear_up_to = min(next_gap, next_hole, runs[run, STOP] - order)

                place, left = entries.place[entry], 1.0
                next_change = changes[change] if change < len(changes) else 2**31
                if len(known) and next_change >= end + LONGEST_BRIDGED_GAP:
                    left = known[entry]
                elif felt or at_edge:
                    answer = models[ANSWERS + shape, :0]
                    if (
                        not at_edge
                        and runs[run, START] + order <= start <= runs[run, STOP] - order - size
                    ):
                        if answered != runs[run, LAG_ZERO]:
                            answered = runs[run, LAG_ZERO]
                            lay_answers(layout.entries, answered, order, size, models)
                        answer = models[ANSWERS + shape, : size + 2 * order + 1]
                    model = models[shape, first - start :]
                    exact = local_information(layout, work, first, end, model, answer)
                    each_left[entry] = max(exact / (square * unit), 1e-3)
                    left = each_left[entry]  # rounded as a later table will read it
                if felt or at_edge:
                    calm_up_to = entry + _CALM_ENTRIES * (left > 1 - _TOLERANCE / 3)
                factors[place, GAP_FACTOR] = each_left[entry] = left
                entries.snr[entry] *= np.sqrt(models[SQUARES + shape, size] / (square * left))


@subroutine
def _filter(
    series: Series,
    tables: Tables,
    entries: Entries,
    table: int,
    low: int,
    high: int,
    begin: int,
    size: int,
    unit: float,
    models: Floats,
    halves: Integers,
) -> int:
    """Fill the entries that are nearest to one span of bins, as if it had no gaps.

    Returns where they end. `halves` gets twice the first bin of each template, plus its shape.
    """
    duration, step = tables.durations[table], tables.steps[table]
    spacing, origin = (
        series.spacing[series.group[low]],
        series.origin - tables.offsets[table] * step,
    )
    limit = (series.time[high - 1] + series.time[high]) / 2 if high < len(series.time) else np.inf
    # Three short loops, because the processor overlaps their turns, and not those of one long one.
    stop, rate = begin, 2 / spacing
    while stop < entries.first[table + 1]:
        time = origin + entries.place[np.uintp(stop)] * step
        if time >= limit:
            break
        if halves[np.uintp(stop)] == _UNPLACED:
            near = min(max(bin_at(series, time), low), high - 1)
            later = (time - series.time[np.uintp(near)]) * rate + 0.5 + NO_TIES
            halves[np.uintp(stop)] = 2 * near + int(np.floor(later)) - size + 2
        stop += 1

    for shape in range(2):
        models[SQUARES + shape, size + 1] = -1 / np.sqrt(unit * models[SQUARES + shape, size])
    for entry in range(begin, stop):
        shape, start = halves[np.uintp(entry)] & 1, halves[np.uintp(entry)] >> 1
        first, end = max(start, low), min(start + size, high)
        at = shape * models.shape[1] + first - start
        overlap = dot(models, at, series.weighted, first, end - first)
        entries.snr[np.uintp(entry)] = (
            overlap * models[np.uintp(SQUARES + shape), np.uintp(size + 1)]
        )

    entries.covered[begin:stop] = min(models[0, size] * spacing / duration / TEMPLATE_AREA, 1.0)
    around = max(int(max(duration + 2 * series.step, _LEAST_SURROUNDINGS) * rate + 0.5), 2)
    sheltered = (_SHELTERED * around - 0.5) * spacing
    exposed = around * spacing * (_SHELTERED - _EXPOSED)
    for entry in range(begin, stop):
        place = np.uintp(entries.place[np.uintp(entry)])
        first = (halves[np.uintp(entry)] + size - 1 - around) >> 1
        missing = sheltered - _watched(series, first, first + around, low, high)
        tables.factors[place, GAP_FACTOR] = tables.factors[place, INVERSE_VARIANCE] = 1
        tables.factors[place, NEAR_GAP] = min(missing / exposed, 1.0) if missing > 0 else 0.0
    return stop


@subroutine
def _watched(series: Series, first: int, end: int, low: int, high: int) -> float:
    """Days of data in these bins, as far as they lie in the span from low to high."""
    first, end = min(max(first, low), high), min(max(end, low), high)
    return series.watched[np.uintp(end)] - series.watched[np.uintp(first)]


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


@kernel
def mean_factors(tables: Tables, entries: Entries, out: Floats) -> None:
    """For each table: D of the observed transits, over what stationary noise would give."""
    for table in range(len(out)):
        total, count = 1e-9, 0
        for entry in range(entries.first[table], entries.first[table + 1]):
            if entries.covered[entry] >= OBSERVED_SHARE:
                factors = tables.factors[entries.place[entry]]
                total += factors[GAP_FACTOR] * factors[INVERSE_VARIANCE] * entries.covered[entry]
                count += 1
        out[table] = total / max(count, 1)
