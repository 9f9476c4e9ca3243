"""Events that stand out on their own, and whether each is shaped like a transit or a defect.

A defect is a jump that decays forward or backward in time: a dropout, a step, a flare, or a ramp
beside a gap.
"""

import math
from typing import NamedTuple

import numpy as np

from transitsig.core import quads
from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel, routine, subroutine
from transitsig.core.vectors import dot
from transitsig.events.kernels import (
    INVERSE_VARIANCE,
    Scratch,
    Series,
    Tables,
    bin_at,
    lay_template,
    locate_duration,
    measure_event,
)
from transitsig.events.tabulation import Entries
from transitsig.noise.model import Noise
from transitsig.noise.precision_kernels import START, STOP, Layout, local_information

_NOTABLE_SNR = 4.0
_DECAYS = (0.2, 0.5, 1.2, 3.0)  # in durations
_LONGEST_DECAY = 80.0  # bins; as good as a step
_DECAYS_MODELLED = 4
_BUMP_HANDICAP = 0.85  # a dip that is nearly as good is kept, since a bump is masked
_ONE_SIDED = 0.8  # share of a transit's χ² that a defect's shape takes, in white noise
_RINGING = 5.0  # the filter's answer to an event is at least this much weaker, away from it


class LoneEvents(NamedTuple):
    """Strongest first. Each has its best transit shape, and its best defect shape."""

    time: Floats
    duration: Floats
    snr: Floats  # negative for a bump
    onset: Floats  # time of the bin where the defect begins
    decay: Floats  # days; negative if it runs backward
    defect_chi2: Floats
    mirror_chi2: Floats  # of the best defect with the same sign that runs the other way

    @property
    def transit_chi2(self) -> Floats:
        """No template fits every eclipse, but a defect never looks the same from both sides."""
        return np.maximum(self.snr**2, self.mirror_chi2 / _ONE_SIDED)

    @property
    def advantage(self) -> Floats:
        """χ² by which a transit beats the best defect."""
        return self.transit_chi2 - self.defect_chi2


_NONE = LoneEvents(*np.empty((len(LoneEvents._fields), 0)))


def strong_snr(noise: Noise) -> float:
    """A level that Gaussian noise reaches on about one star in fifty."""
    return math.sqrt(2 * math.log(len(noise.bins))) + 0.8


def find_lone_events(noise: Noise, series: Series, tables: Tables, entries: Entries) -> LoneEvents:
    notable = (abs(entries.snr) > _NOTABLE_SNR).nonzero()[0]
    if not len(notable):
        return _NONE
    notable = notable[np.argsort(-abs(entries.snr[notable]), kind="stable")]
    table = entries.first.searchsorted(notable, "right") - 1
    times = series.origin + (entries.place[notable] - tables.offsets[table]) * tables.steps[table]
    snr = entries.snr[notable].astype(float)
    return shapes_at(noise, series, tables, times, tables.durations[table], snr, _RINGING)


def shapes_at(
    noise: Noise,
    series: Series,
    tables: Tables,
    times: Floats,
    durations: Floats,
    snr: Floats,
    ringing: float,
) -> LoneEvents:
    """Examine events in turn, but none that overlaps or is the ringing of an earlier one."""
    out, count = np.empty((min(len(times), len(noise.bins)), len(LoneEvents._fields))), 0
    if len(times):
        size = max(int(3 * tables.durations[-1] / series.step), _DECAYS_MODELLED * _LONGEST_DECAY)
        scratch = Scratch(np.empty(int(size) + 8), np.empty(len(noise.spectra)))
        work = noise.precision.workspace(len(scratch.model))
        count = _examine(
            series, tables, noise.precision.layout, work, times, durations, snr,
            ringing, np.zeros(len(noise.bins) + 1), scratch, out,
        )  # fmt: skip
    return LoneEvents(*out[:count].T)


@kernel
def _examine(
    series: Series,
    tables: Tables,
    layout: Layout,
    work: Floats,
    times: Floats,
    durations: Floats,
    snr: Floats,
    ringing: float,
    shadow: Floats,
    scratch: Scratch,
    out: Floats,
) -> int:
    count = 0
    for event in range(len(times)):
        time, duration, sign = times[event], durations[event], np.sign(snr[event])
        # The filter puts bumps on either side of a dip, so a real one must stand further apart.
        room = (0.5 if sign > 0 else 1.5) * duration
        hidden = False
        for place in range(bin_at(series, time - room), bin_at(series, time + room) + 1):
            hidden |= shadow[place] > abs(snr[event])
        if hidden:
            continue
        model = scratch.model
        onset, decay, size = _best_defect(series, layout, work, time, duration, 0.0, 0.0, model)
        jump = series.time[onset] - np.sign(decay) * series.step / 2
        time, duration = _best_transit(series, tables, time, duration, jump, scratch)
        for place in range(
            bin_at(series, time - duration / 3), bin_at(series, time + duration / 3) + 1
        ):
            hidden |= shadow[place] == np.inf
        if hidden:  # it has led back to an earlier event
            continue

        below, _ = locate_duration(tables, duration, scratch.stationary)
        slot = int(max(jump - series.origin, 0.0) / tables.steps[below])
        scale = tables.factors[tables.offsets[below] + slot, INVERSE_VARIANCE]
        first, end, overlap, _, _ = lay_template(series, time, duration, model)
        information = local_information(layout, work, first, end, model, model[:0])
        out[count, 0], out[count, 1] = time, duration
        out[count, 2] = overlap * np.sqrt(scale / information) if information > 0 else 0.0
        mirror = 0.0
        if size**2 * scale > _ONE_SIDED * out[count, 2] ** 2:
            mirror = _best_defect(series, layout, work, time, duration, decay, size, model)[2]
        out[count, 3] = series.time[onset]
        out[count, 4] = decay * series.spacing[series.group[onset]]
        out[count, 5], out[count, 6] = size**2 * scale, mirror**2 * scale
        count += 1

        run, strength = max(layout.run_of[onset], 0), max(abs(snr[event]), abs(out[count - 1, 2]))
        memory = layout.runs[run, 2]
        for place in range(max(first - memory, 0), min(end + memory, len(shadow))):
            shadow[place] = max(shadow[place], strength / ringing)
        for middle, length in ((time, duration), (times[event], durations[event])):
            shadow[bin_at(series, middle - length) : bin_at(series, middle + length) + 1] = np.inf
    return count


@routine
def _best_defect(
    series: Series,
    layout: Layout,
    work: Floats,
    time: float,
    duration: float,
    not_direction: float,
    sign: float,
    model: Floats,
) -> tuple[int, float, float]:
    """Onset, signed decay in bins, and signed SNR before the running variance.

    It runs against `not_direction` and has the sign of `sign`, unless those are zero.
    """
    last = len(series.time) - 1
    low = min(max(bin_at(series, time - 0.8 * duration) - 1, 0), last)
    high = min(bin_at(series, time + 0.8 * duration) + 1, last)
    best_onset, best_decay, best = low, 1.0, 0.0
    for share in _DECAYS:
        decay = min(max(share * duration / series.step, 1.5 * share + 0.7), _LONGEST_DECAY)
        ratio, length = np.exp(-1 / decay), int(_DECAYS_MODELLED * decay) + 1
        highest, onset, way, forward_edge, backward_edge = 0.0, -1, 1, -1, -1
        for direction in range(1, -2, -2):
            if direction * not_direction > 0:
                continue
            # Sum from the far end, so that each onset costs one step. Where a run begins the sum
            # is small, but so is its variance: that onset is tried as well.
            near, end = (high, low - 1) if direction > 0 else (low, high + 1)
            total, edge, run = 0.0, -1, layout.run_of[near]
            if run >= 0:
                far = near + direction * length
                far = min(max(far, layout.runs[run, START]), layout.runs[run, STOP] - 1)
                for place in range(far, near, -direction):
                    total = ratio * total + series.weighted[np.uintp(place)]
            for place in range(near, end, -direction):
                at = np.uintp(place)
                if layout.run_of[at] != run:
                    total, run = 0.0, layout.run_of[at]
                total = ratio * total + series.weighted[at]
                if series.usable[at] and total * sign >= 0:
                    if abs(total) > highest:
                        highest, onset, way = abs(total), place, direction
                    if not (0 < place < last and series.usable[np.uintp(place - direction)]):
                        edge = place
            forward_edge, backward_edge = (edge, -1) if direction > 0 else (forward_edge, edge)
        for start, direction in ((onset, way), (forward_edge, 1), (backward_edge, -1)):
            if start >= 0:
                snr = _defect_snr(series, layout, work, start, direction, ratio, length, model)
                if abs(snr) > abs(best):
                    best_onset, best_decay, best = start, direction * decay, snr
    return best_onset, best_decay, best


@subroutine
def _defect_snr(
    series: Series,
    layout: Layout,
    work: Floats,
    onset: int,
    direction: int,
    ratio: float,
    length: int,
    model: Floats,
) -> float:
    run = layout.run_of[onset]
    first = onset if direction > 0 else max(onset - length + 1, layout.runs[run, START])
    end = min(onset + length, layout.runs[run, STOP]) if direction > 0 else onset + 1
    # Less its last value, the decay ends without a jump of its own.
    rest, factor = ratio**length, ratio if direction > 0 else 1 / ratio
    model[0] = 1.0 if direction > 0 else ratio ** (end - first - 1)
    for step in range(3):
        model[step + 1] = model[step] * factor
    heights = quads.load(model, 0, 4)
    for place in range(first, end, 4):
        usable = quads.load(series.usable, place, end - place)
        quads.store(model, place - first, (heights - rest) * usable)
        heights = heights * factor**4
    overlap = dot(model, 0, series.weighted, first, end - first)
    information = local_information(layout, work, first, end, model, model[:0])
    return overlap / np.sqrt(information) if information > 0 else 0.0


@routine
def _snr(series: Series, tables: Tables, time: float, duration: float, scratch: Scratch) -> float:
    if not series.step / 2 < duration < 1.25 * tables.durations[-1]:
        return 0.0
    below, upper = locate_duration(tables, duration, scratch.stationary)
    overlap, information, _, _ = measure_event(
        series, tables, time, duration, below, upper, scratch
    )
    return overlap / np.sqrt(information) if information > 0 else 0.0


@routine
def _best_transit(
    series: Series,
    tables: Tables,
    time: float,
    duration: float,
    jump: float,
    scratch: Scratch,
) -> tuple[float, float]:
    """Or bump. In red noise only edges show, so each with a contact at the jump is tried too."""
    best, length = _snr(series, tables, time, duration, scratch), series.step
    while length < 1.25 * tables.durations[-1]:
        for side in (-0.45, 0.45):
            snr = _snr(series, tables, jump + side * length, length, scratch)
            if max(snr, -_BUMP_HANDICAP * snr) > max(best, -_BUMP_HANDICAP * best):
                best, time, duration = snr, jump + side * length, length
        length *= 1.15
    step = 0.16
    for _ in range(7):
        moved = False
        for early, late in ((1, 0), (-1, 0), (0, 1), (0, -1)):  # one contact at a time
            middle = time + step * duration * (early + late) / 2
            length = duration * (1 + step * (late - early))
            snr = _snr(series, tables, middle, length, scratch)
            if snr / best > 1:
                best, time, duration, moved = snr, middle, length, True
        step *= 0.8 if moved else 0.45
    return time, duration
