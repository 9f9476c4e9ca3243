"""Compiled matched filter for single transits: N = mᵀC⁻¹x and D = mᵀC⁻¹m."""

from typing import Any, NamedTuple

import numpy as np

from transitsig.core import quads
from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import kernel, subroutine
from transitsig.core.transit import TEMPLATE_INTEGRAL

DURATION_RATIO = 1.5  # between one table and the next
OBSERVED_SHARE = 0.5  # of a transit that must have data for it to count as observed
GAP_FACTOR, INVERSE_VARIANCE, NEAR_GAP = range(3)
TEMPLATE_AREA = float(TEMPLATE_INTEGRAL[-1])
_LAST_KNOT = len(TEMPLATE_INTEGRAL) - 1.000001


class Series(NamedTuple):
    """The bins, with what it takes to lay a template on them."""

    time: Floats
    weighted: Floats  # C⁻¹x
    usable: Floats  # 1 or 0
    watched: Floats  # days of usable data before each bin, and in all
    group: Integers
    exposure: Floats  # of each group
    spacing: Floats
    first_bin: Integers  # the first bin that ends after origin + index · step
    origin: float
    step: float


class Tables(NamedTuple):
    """D is Σm² times three slowly varying factors, which are tabulated against duration."""

    durations: Floats
    ln_stationary: Floats  # [group, half step of duration]: ln(D / Σm²) far from gaps
    steps: Floats  # of each duration's time grid, which starts at the series' origin
    offsets: Integers  # of each grid in `factors`
    factors: Floats  # rows: what gaps leave of D, 1 / the local variance, nearness to gaps, and 0


@subroutine
def _exposed(elapsed: Any, duration: float, exposure: float) -> Any:
    """The template's mean over four exposures, whose middles are so long after first contact."""
    rate = _LAST_KNOT / duration
    middle, half = elapsed * rate, exposure * rate / 2
    after = quads.interpolate(TEMPLATE_INTEGRAL, middle + half, _LAST_KNOT)
    before = quads.interpolate(TEMPLATE_INTEGRAL, middle - half, _LAST_KNOT)
    return (after - before) * (duration / exposure)


@subroutine
def exposed_template(offset: float, duration: float, exposure: float) -> float:
    """Its mean over one exposure, whose middle is this far from mid-transit."""
    return quads.lane(_exposed(quads.zeros() + (offset + duration / 2), duration, exposure), 0)


@subroutine
def bin_at(series: Series, time: float) -> int:
    """The first bin that ends after this time, or the one before. Past the data, their length."""
    slot = min(max(int((time - series.origin) / series.step), 0), len(series.first_bin) - 1)
    return series.first_bin[np.uintp(slot)]


@subroutine
def lay_template(
    series: Series, time: float, duration: float, model: Floats
) -> tuple[int, int, float, float, float]:
    """Put the template in `model`; return its bins, N, Σm², and the share that has data.

    The last three bins may lie beyond the transit, and then hold zeros.
    """
    start, size = time - duration / 2, len(series.time)
    first = place = min(bin_at(series, start), size - 1)
    group = np.uintp(series.group[np.uintp(first)])
    exposure = series.exposure[group]
    stop, limit = min(first + len(model) - 3, size), start + duration + exposure / 2
    overlap = square = total = quads.zeros()
    while place < stop and series.time[np.uintp(place)] < limit:
        value = _exposed(quads.load(series.time, place, stop - place) - start, duration, exposure)
        value = value * quads.load(series.usable, place, stop - place)
        quads.store(model, place - first, value)
        overlap = overlap - value * quads.load(series.weighted, place, stop - place)
        square, total = square + value * value, total + value
        place += 4
    covered = min(quads.total(total) * series.spacing[group] / duration / TEMPLATE_AREA, 1.0)
    return first, min(place, stop), quads.total(overlap), quads.total(square), covered


@subroutine
def locate_duration(tables: Tables, duration: float, stationary: Floats) -> tuple[int, float]:
    """The table below this duration and the weight of the one above; D / Σm² for each group."""
    place = np.log(duration / tables.durations[0]) / np.log(DURATION_RATIO)
    place = min(max(place, 0.0), len(tables.durations) - 1.000001)
    below, upper = int(place), place - int(place)
    for group in range(len(stationary)):
        # A D that is 1% low adds 20% to the false alarms, so a parabola through three values.
        own = tables.ln_stationary[group, 2 * below :]
        sag = 4 * own[1] - 2 * (own[0] + own[2])
        stationary[group] = np.exp(own[0] + upper * (own[2] - own[0] + (1 - upper) * sag))
    return below, upper


class Scratch(NamedTuple):
    model: Floats
    stationary: Floats


@subroutine
def measure_event(
    series: Series,
    tables: Tables,
    time: float,
    duration: float,
    below: int,
    upper: float,
    scratch: Scratch,
) -> tuple[float, float, float, float]:
    """N, D, observed share and nearness to gaps. `below` and `upper` locate the duration."""
    first, _, overlap, square, covered = lay_template(series, time, duration, scratch.model)
    if square <= 1e-12:
        return 0.0, 0.0, 0.0, 0.0
    blend = quads.zeros()
    for side in range(2):
        table, weight = np.uintp(below + side), upper if side else 1 - upper
        size = tables.offsets[np.uintp(below + side + 1)] - tables.offsets[table]
        place = min(max((time - series.origin) / tables.steps[table], 0.0), size - 1.000001)
        entry, later = tables.offsets[table] + int(place), weight * (place - int(place))
        blend = blend + quads.load_row(tables.factors, entry) * (weight - later)
        blend = blend + quads.load_row(tables.factors, entry + 1) * later
    left, inverse_variance = quads.lane(blend, GAP_FACTOR), quads.lane(blend, INVERSE_VARIANCE)
    near_gap = quads.lane(blend, NEAR_GAP)
    unit = scratch.stationary[np.uintp(series.group[np.uintp(first)])]
    return overlap * inverse_variance, square * unit * left * inverse_variance, covered, near_gap


@kernel
def measure_events(
    series: Series, tables: Tables, times: Floats, durations: Floats, scratch: Scratch, out: Floats
) -> None:
    """Rows of `out` as from `measure_event`. One duration may stand for all."""
    duration, below, upper = 0.0, 0, 0.0
    for event in range(len(times)):
        if event < len(durations) and durations[event] != duration:
            duration = durations[event]
            below, upper = locate_duration(tables, duration, scratch.stationary)
        measured = measure_event(series, tables, times[event], duration, below, upper, scratch)
        out[event, 0], out[event, 1], out[event, 2], out[event, 3] = measured


@kernel
def lay_train(series: Series, times: Floats, duration: float, model: Floats, train: Floats) -> None:
    for time in times:
        first, end, _, _, _ = lay_template(series, time, duration, model)
        for place in range(first, end):
            train[place] += model[place - first]
