"""The event tables: the SNR of one transit at every time near the data, for a ladder of durations.

Making them also measures what the rest of the search interpolates: how much of D the gaps leave,
and how the variance of the SNR changes with time.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers, running_total
from transitsig.core.compiled import (
    allocating_kernel,
    in_parallel,
    kernel,
    subroutine,
    thread_count,
)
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
    exposed_template,
)
from transitsig.noise.bins import LONGEST_BRIDGED_GAP
from transitsig.noise.model import Noise
from transitsig.noise.precision_kernels import (
    CORNER,
    ORDER,
    START,
    STOP,
    Layout,
    Nearby,
    local_information,
)

_TOLERANCE = 0.06  # on D, where a gap or an edge is passed over; a train's D is made exact later
_CALM_ENTRIES = 3  # are passed over after one that a distant gap leaves alone
_NO_TIES = 0.0137  # on an even cadence rounding errors would decide them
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


@allocating_kernel
def slots_near(spans: Floats, origin: float, reach: Floats, steps: Floats) -> Integers:
    """[2, step, span]: ranges of the times origin + slot · step within reach of the data."""
    slots = np.empty((2, len(steps), len(spans)), dtype=np.int64)
    for grid, step in enumerate(steps):
        stop = 0
        for span in range(len(spans)):
            slots[0, grid, span] = max(
                int((spans[span, 0] - origin - reach[grid]) / step) - 1, stop
            )
            slots[1, grid, span] = stop = int((spans[span, 1] - origin + reach[grid]) / step) + 3
    return slots


def tabulate(
    noise: Noise, series: Series, stationary: Floats, similar: tuple[Noise, Tables] | None
) -> tuple[Tables, Entries]:
    """With a variance of 1 everywhere. `stationary` is D / Σm² as in `Tables`.

    Wherever the gaps are as in a `similar` noise model, what they leave of D is taken from there.
    """
    durations, precision = noise.durations, noise.precision
    steps = np.maximum(durations / 2, 1.0937 * series.step)
    reach = DURATION_RATIO / 2 * durations + series.spacing.max()
    low, high = slots_near(noise.bins.spans, series.origin, reach, steps)
    offsets = running_total(high[:, -1])
    place = ranges((low + offsets[:-1, None]).ravel(), (high + offsets[:-1, None]).ravel())
    # Pages of zeros that are never touched cost nothing, so neither do years without data.
    factors = np.zeros((offsets[-1], 3), dtype=np.float32)
    tables = Tables(durations, np.log(stationary), steps, offsets, factors)
    entries = Entries(
        running_total((high - low).sum(axis=1)), place, *np.empty((2, len(place)), np.float32)
    )
    # In white noise D is just the sum over the bins that have data.
    white = np.array([[spectrum.toeplitz[spectrum.order]] for spectrum in noise.spectra])
    redness = abs(1 - stationary[:, ::2] / white).max(axis=0) + noise.bins.excess.any()
    length, low, high = noise.runs.holes
    weighty = 2 * _TOLERANCE * (1 + durations / series.step) / (redness + 1e-9)
    changes, known = np.arange(len(noise.bins) + 1), factors
    if similar:
        changes = running_total((noise.usable != similar[0].usable).astype(np.int64))
        known = similar[1].factors
    workers = thread_count() if len(place) > 50_000 else 1

    def work(worker: int) -> None:
        _tabulate(
            series, precision.layout, noise.runs.nearby(), tables, entries, worker, workers,
            noise.bins.span_edges, length, low, high, weighty, changes, known,
            np.empty((5, int(2 * durations[-1] / series.step) + 8)),
        )  # fmt: skip

    list(in_parallel(work, range(workers))) if workers > 1 else work(0)
    return tables, entries


@kernel
def _tabulate(
    series: Series,
    layout: Layout,
    nearby: Nearby,
    tables: Tables,
    entries: Entries,
    worker: int,
    workers: int,
    span_edges: Integers,
    hole_length: Integers,
    hole_low: Integers,
    hole_high: Integers,
    weighty: Floats,
    changes: Integers,
    known: Floats,
    models: Floats,
) -> None:
    """D is computed in full only near an edge, or a hole that is longer than `weighty`.

    Each template is moved to the nearest middle or edge of a bin, so that two shapes serve a table.
    """
    for table in range(worker, len(tables.durations), workers):
        duration, group, unit, spacing = tables.durations[table], -1, 0.0, 1.0
        size = hole = span = gap = calm = 0
        for entry in range(entries.first[table], entries.first[table + 1]):
            place = entries.place[entry]
            time = series.origin + (place - tables.offsets[table]) * tables.steps[table]
            near = min(bin_at(series, time), len(series.time) - 1)
            near -= near > 0 and time - series.time[near - 1] < series.time[near] - time
            if series.group[near] != group:
                group = series.group[near]
                unit, spacing = (
                    np.exp(tables.ln_stationary[group, 2 * table]),
                    series.spacing[group],
                )
                size = _two_templates(duration, spacing, series.exposure[group], models)
            while span_edges[span + 1] <= near:
                span += 1
            halves = int(np.floor(2 * (time - series.time[near]) / spacing + 0.5 + _NO_TIES))
            shape, start = halves & 1, near + (halves >> 1) - (size - 1) // 2
            first, end = max(start, span_edges[span]), min(start + size, span_edges[span + 1])
            at, count = shape * models.shape[1] + first - start, max(end - first, 0)
            while gap < len(layout.gaps) and layout.gaps[gap] < first - size:
                gap += 1
            close = gap < len(layout.gaps) and layout.gaps[gap] < end + size
            if count < size or series.watched[end] - series.watched[first] < (size - 0.5) * spacing:
                total = dot(models, at, series.usable, first, count)
                square = dot(models, 2 * models.shape[1] + at, series.usable, first, count)
            else:
                total, square = models[shape, size], models[2 + shape, size]
            snr, left = 0.0, 1.0
            if square > 1e-12:
                while hole < len(hole_length) and (
                    hole_length[hole] <= weighty[table] or hole_high[hole] <= first
                ):
                    hole += 1
                felt = hole < len(hole_length) and hole_low[hole] < end and (close or calm <= 0)
                calm -= 1
                before = max(first - LONGEST_BRIDGED_GAP, 0)
                if changes[before] == changes[min(end + LONGEST_BRIDGED_GAP, len(changes) - 1)]:
                    left = known[place, GAP_FACTOR]
                elif felt or _near_edge(layout, first, end, _TOLERANCE * unit):
                    model = models[4]
                    for step in range(count):
                        model[step] = (
                            models[shape, first - start + step] * series.usable[first + step]
                        )
                    exact = local_information(layout, nearby, first, end, model)
                    left = max(exact / (square * unit), 1e-3)
                    calm = _CALM_ENTRIES * (left > 1 - _TOLERANCE / 3)
                snr = -dot(models, at, series.weighted, first, count) / np.sqrt(
                    square * unit * left
                )
            entries.snr[entry] = snr
            entries.covered[entry] = min(total * spacing / duration / TEMPLATE_AREA, 1.0)
            tables.factors[place, GAP_FACTOR], tables.factors[place, INVERSE_VARIANCE] = left, 1
            tables.factors[place, NEAR_GAP] = _near_gap(series, time, duration)


@subroutine
def _two_templates(duration: float, spacing: float, exposure: float, models: Floats) -> int:
    """Rows: centred on a bin, and half a bin later; then their squares.

    Returns their length. Each row is followed by its sum.
    """
    middle = int((duration + exposure) / spacing / 2 - _NO_TIES)
    size = 2 * middle + 2
    models[:, size] = 0
    for place in range(size):
        for shape in range(2):
            value = exposed_template(spacing * (place - middle - shape / 2), duration, exposure)
            models[shape, place], models[2 + shape, place] = value, value * value
            models[shape, size] += value
            models[2 + shape, size] += value * value
    return size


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


@subroutine
def _near_gap(series: Series, time: float, duration: float) -> float:
    """0 for an event with data all around it, rising to 1 for one in or beside a gap."""
    reach = max(duration + 2 * series.step, _LEAST_SURROUNDINGS)
    first, stop = np.uintp(bin_at(series, time - reach)), np.uintp(bin_at(series, time + reach))
    spacing = series.spacing[np.uintp(series.group[min(first, np.uintp(len(series.time) - 1))])]
    share = (series.watched[stop] - series.watched[first] + spacing / 2) / reach / 2
    return min(max((_SHELTERED - share) / (_SHELTERED - _EXPOSED), 0.0), 1.0)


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
