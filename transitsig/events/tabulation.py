"""The event tables: the SNR of a transit at every time near the data, for a ladder of durations."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parts, kernel, subroutine
from transitsig.core.ranges import ranges
from transitsig.core.vectors import dot
from transitsig.events.gap_costs import (
    COVERED,
    GAIN,
    LEFT,
    NEARNESS,
    TOLERANCE,
    Gaps,
    cost_gaps,
    first_from,
)
from transitsig.events.kernels import (
    DURATION_RATIO,
    GAP_FACTOR,
    INVERSE_VARIANCE,
    NEAR_GAP,
    OBSERVED_SHARE,
    Series,
    Tables,
    bin_at,
)
from transitsig.events.table_templates import NO_TIES, ROWS, SQUARES, Span, lay_templates
from transitsig.noise.model import GapCosts, Noise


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
) -> tuple[Tables, Entries, GapCosts]:
    """With a variance of 1 everywhere. The costs are taken as `known` where the gaps are the same.

    `stationary` is D / Σm² as in `Tables`.
    """
    durations, precision = noise.durations, noise.precision
    steps = np.maximum(durations / 2, 1.0937 * series.step)
    reach = DURATION_RATIO / 2 * durations + noise.bins.widest
    near = np.empty((2, len(steps), len(noise.bins.spans)), dtype=np.int64)
    offsets, first_entries = starts = np.empty((2, len(steps) + 1), dtype=np.int64)
    _lay_out(noise.bins.spans, series.origin, reach, steps, near, starts)
    if known:
        place, halves, costs = known.place, known.halves, known.costs.copy()
        changes = (noise.usable != known.usable).nonzero()[0]
    else:
        place = noise.gap_costs.place if noise.gap_costs else ranges(*near.reshape(2, -1))
        halves, costs = np.empty(len(place), np.int32), np.empty((4, len(place)), np.float32)
        changes = place[:0]
    # Pages of zeros that are never touched cost nothing, so neither do years without data.
    factors = np.zeros((offsets[-1], 4), dtype=np.float32)
    tables = Tables(durations, np.log(stationary), steps, offsets, factors)
    entries = Entries(first_entries, place, *np.empty((2, len(place)), np.float32))
    # In white noise D is just the sum over the bins that have data.
    white = np.array([[spectrum.diagonal] for spectrum in noise.spectra])
    redness = abs(1 - stationary[:, ::2] / white).max(axis=0)
    weighty = 2 * TOLERANCE * (1 + durations / series.step) / (redness + 1e-9)
    gaps = Gaps(precision.layout, noise.runs.holes, weighty, not known, changes)
    size = int(2 * durations[-1] / series.step) + 8
    margins = 2 * max(spectrum.order for spectrum in noise.spectra)

    def work(first: int, stop: int) -> None:
        _tabulate(
            series, gaps, noise.bins.span_edges, first, stop, np.empty((ROWS, size + margins)),
            precision.workspace(size), tables, entries, halves, costs,
        )  # fmt: skip

    in_parts(work, len(durations), 40 * len(place))
    entries.covered[:] = costs[COVERED]  # a view would keep all the costs alive
    return tables, entries, GapCosts((known or noise).spectra, noise.usable, place, halves, costs)


@kernel
def _tabulate(
    series: Series,
    gaps: Gaps,
    span_edges: Integers,
    first_table: int,
    stop_table: int,
    models: Floats,
    work: Floats,
    tables: Tables,
    entries: Entries,
    halves: Integers,
    costs: Floats,
) -> None:
    """Each entry belongs to the span of bins that it is nearest to."""
    for table in range(first_table, stop_table):
        duration, step = tables.durations[table], tables.steps[table]
        origin, stop = series.origin - tables.offsets[table] * step, entries.first[table]
        group = answered = size = -1
        for number in range(len(span_edges) - 1):
            low, high = span_edges[number], span_edges[number + 1]
            if series.group[low] != group:
                group, answered = series.group[low], -1
                size = lay_templates(
                    duration, series.spacing[group], series.exposure[group], models
                )
            begin, stop = stop, entries.first[table + 1]
            if high < len(series.time):
                halfway = (series.time[high - 1] + series.time[high]) / 2
                stop = first_from(entries.place, begin, stop, (halfway - origin) / step)
            unit = np.exp(tables.ln_stationary[group, 2 * table])
            span = Span(low, high, table, begin, stop, duration, series.spacing[group], size, unit)
            if gaps.fresh:
                _place(series, span, origin, step, entries.place, halves)
            answered = cost_gaps(series, gaps, span, halves, models, work, answered, costs)
            _filter(series, span, halves, models, costs, tables.factors, entries)


@subroutine
def _place(
    series: Series, span: Span, origin: float, step: float, places: Integers, halves: Integers
) -> None:
    """Move each template to the nearest middle or edge of a bin, so that two shapes serve a table.

    `halves` gets twice its first bin, plus its shape.
    """
    for entry in range(span.begin, span.stop):
        time = origin + places[np.uintp(entry)] * step
        near = min(max(bin_at(series, time), span.low), span.high - 1)
        later = (time - series.time[np.uintp(near)]) * (2 / span.spacing) + 0.5 + NO_TIES
        halves[np.uintp(entry)] = 2 * near + int(np.floor(later)) - span.size + 2


@subroutine
def _filter(
    series: Series,
    span: Span,
    halves: Integers,
    models: Floats,
    costs: Floats,
    factors: Floats,
    entries: Entries,
) -> None:
    size = span.size
    for shape in range(2):
        models[SQUARES + shape, size + 1] = -1 / np.sqrt(span.unit * models[SQUARES + shape, size])
    for entry in range(span.begin, span.stop):
        at = np.uintp(entry)
        shape, start = halves[at] & 1, halves[at] >> 1
        first, end = max(start, span.low), min(start + size, span.high)
        own = shape * models.shape[1] + first - start
        scale = models[np.uintp(SQUARES + shape), np.uintp(size + 1)] * costs[GAIN, at]
        entries.snr[at] = dot(models, own, series.weighted, first, end - first) * scale
        place = np.uintp(entries.place[at])
        factors[place, GAP_FACTOR], factors[place, NEAR_GAP] = costs[LEFT, at], costs[NEARNESS, at]
        factors[place, INVERSE_VARIANCE] = 1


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
