"""Single events of one duration at evenly spaced times, as the scans read them."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import allocating_kernel, kernel
from transitsig.core.ranges import ranges
from transitsig.detect.posterior import Posterior
from transitsig.detect.train_kernel import Problem, jitter_at
from transitsig.events.kernels import Scratch, locate_duration, measure_event
from transitsig.events.tabulation import slots_near
from transitsig.events.tails import density, tail_weights

_CORE = 2.5  # within this SNR every star's events are normal
_OWN_EVENTS = 3  # so many of the star's large events may be the planet's


class EventGrid(NamedTuple):
    duration: float
    origin: float
    step: float
    slots: Integers  # the times origin + slot · step that are near any data
    stretches: Integers  # rows of the first and last slot of each part
    snr: Floats  # the normal deviate that is as surprising: glitches count for less
    root: Floats  # √D, over its typical value
    events: float  # how many slots' worth of data
    largest: float  # of snr · root


def event_grid(posterior: Posterior, duration: float, step: float) -> EventGrid:
    events, problem = posterior.events, posterior.problem
    reach = duration / 2 + problem.jitter.block / 4 * (len(problem.jitter.shifts) > 0)
    reach += events.bins.widest
    slots, stretches = _slots(events.bins.spans, events.series.origin, reach, step)
    snr, root = np.empty(len(slots), dtype=np.float32), np.empty(len(slots), dtype=np.float32)
    filled = _fill(
        problem, slots, step, duration, events.scratch(duration), snr, root, np.empty_like(snr)
    )
    return EventGrid(
        float(duration), events.series.origin, step, slots, stretches, snr, root, *filled
    )


@allocating_kernel
def _slots(spans: Floats, origin: float, reach: float, step: float) -> tuple[Integers, Integers]:
    """The fields of `EventGrid` that say where it lies."""
    low, stop = np.empty(len(spans), dtype=np.int64), np.empty(len(spans), dtype=np.int64)
    slots_near(spans, origin, reach, step, low, stop)
    stretches, count = np.empty((len(spans), 2), dtype=np.int64), 0
    for span in range(len(spans)):
        stretches[count, 0], stretches[count, 1] = low[span], stop[span] - 1
        count += stop[span] > low[span]
    return ranges(low, stop), stretches[:count]


@kernel
def _fill(
    problem: Problem,
    slots: Integers,
    step: float,
    duration: float,
    scratch: Scratch,
    snr: Floats,
    root: Floats,
    gaps: Floats,
) -> tuple[float, float]:
    series, empirical = problem.series, len(problem.tails.entries) > 0
    below, upper = locate_duration(problem.tables, duration, scratch.stationary)
    shoulder = glitch = 0.0
    if empirical:
        shoulder, glitch, _ = tail_weights(
            problem.tails, below, upper, _OWN_EVENTS, _OWN_EVENTS, 0.0
        )
    count, total, largest = 1e-9, 1e-300, 0.0
    for event in range(len(slots)):
        time = series.origin + step * slots[event]
        time += jitter_at(problem.jitter, series.origin, time)
        overlap, information, covered, near_gap = measure_event(
            series, problem.tables, time, duration, below, upper, scratch
        )
        snr[event], root[event], gaps[event] = overlap, information, near_gap
        count += covered
        total += information
    for event in range(len(slots)):
        root[event] = np.sqrt(root[event])
        snr[event] /= max(root[event], np.float32(1e-30))
    for event in range(len(slots)):
        own = np.float64(snr[event])
        if empirical and abs(own) > _CORE:
            near_gap = np.float64(gaps[event])
            odds = density(0.0, near_gap, shoulder, glitch) / density(
                own, near_gap, shoulder, glitch
            )
            snr[event] = np.sign(own) * min(np.sqrt(2 * np.log(odds)), abs(own))
        largest = max(largest, abs(snr[event]) * root[event])
    scale = np.sqrt(count / total)
    for event in range(len(slots)):
        root[event] *= scale
    return count, largest * scale


@kernel
def write_scores(grid: EventGrid, expected: float, terms: int, series: Integers) -> float:
    """Write each event's log likelihood ratio over `expected` in 16 bits; return the unit.

    The sum of `terms` must fit. With thousands that takes clipping, which then costs little,
    as a signal that reaches the clip is strong many times over.
    """
    clip = min(grid.largest + expected, max(12000 / terms, 1.5))
    unit = clip * terms / (32767 - terms / 2) if terms < 30000 else clip
    snr, root, half, scale = grid.snr, grid.root, np.float32(expected / 2), np.float32(1 / unit)
    limit, done = np.float32(clip), 0
    for stretch in range(len(grid.stretches)):
        first, count = grid.stretches[stretch, 0], grid.stretches[stretch, 1] + 1
        count -= first
        for step in range(count):
            event = np.uintp(done + step)
            score = min(max(root[event] * (snr[event] - half * root[event]), -limit), limit)
            series[np.uintp(first + step)] = np.int16(np.rint(score * scale))
        done += count
    return unit
