"""The event tables: the SNR of one transit at every time near the data, for a ladder of durations.

Making them also measures what the rest of the search interpolates: how much of D the gaps leave,
and how the variance of the SNR changes with time.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers, ranges, running_total
from transitsig.core.compiled import in_parallel, kernel, subroutine, thread_count
from transitsig.events.kernels import (
    DURATION_RATIO,
    GAP_FACTOR,
    INVERSE_VARIANCE,
    NEAR_GAP,
    Series,
    Tables,
    bin_at,
    lay_template,
)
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


def slots_near(spans: Floats, series: Series, reach: Floats, steps: Floats) -> Integers:
    """[2, step, span]: ranges of the times origin + slot · step within reach of the data."""
    margin, steps = (reach + series.spacing.max() + steps)[:, None], steps[:, None]
    slots = np.empty((2, len(steps), len(spans)), dtype=np.int64)
    slots[0] = np.maximum((spans[:, 0] - series.origin - margin) / steps, 0)
    slots[1] = (spans[:, 1] - series.origin + margin) / steps + 2
    slots[0, :, 1:] = np.maximum(slots[0, :, 1:], slots[1, :, :-1])
    return slots


def tabulate(noise: Noise, series: Series, stationary: Floats) -> tuple[Tables, Entries]:
    """With a variance of 1 everywhere. `stationary` is D / Σm² as in `Tables`."""
    durations, precision = noise.durations, noise.precision
    steps = np.maximum(durations / 2, 1.0937 * series.step)
    low, high = slots_near(noise.bins.spans, series, DURATION_RATIO / 2 * durations, steps)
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
    workers = thread_count() if len(place) > 50_000 else 1

    def work(worker: int) -> None:
        _tabulate(
            series, precision.layout, noise.runs.nearby(), tables, entries, worker, workers,
            length, low, high, weighty,
            np.empty(int(2 * durations[-1] / series.step) + 8),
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
    hole_length: Integers,
    hole_low: Integers,
    hole_high: Integers,
    weighty: Floats,
    model: Floats,
) -> None:
    """D is computed in full only near an edge, or a hole that is longer than `weighty`."""
    for table in range(worker, len(tables.durations), workers):
        duration, group, unit, hole = tables.durations[table], -1, 0.0, 0
        for entry in range(entries.first[table], entries.first[table + 1]):
            place = entries.place[entry]
            time = series.origin + (place - tables.offsets[table]) * tables.steps[table]
            first, end, overlap, square, covered = lay_template(series, time, duration, model)
            snr, left = 0.0, 1.0
            if square > 1e-12:
                if series.group[first] != group:
                    group = series.group[first]
                    unit = np.exp(tables.ln_stationary[group, 2 * table])
                while hole < len(hole_length) and (
                    hole_length[hole] <= weighty[table] or hole_high[hole] <= first
                ):
                    hole += 1
                felt = hole < len(hole_length) and hole_low[hole] < end
                if felt or _near_edge(layout, first, end, _TOLERANCE * unit):
                    exact = local_information(layout, nearby, first, end, model)
                    left = max(exact / (square * unit), 1e-3)
                snr = overlap / np.sqrt(square * unit * left)
            entries.snr[entry], entries.covered[entry] = snr, covered
            tables.factors[place, GAP_FACTOR], tables.factors[place, INVERSE_VARIANCE] = left, 1
            tables.factors[place, NEAR_GAP] = _near_gap(series, time, duration)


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
