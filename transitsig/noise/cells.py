"""The light curve on a lattice of equal cells, which is what a stationary noise model needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import Segment

LONGEST_BRIDGED_GAP = 48  # cells; the noise on the two sides of a longer gap is independent
FEWEST_CELLS = 32  # of one cadence: less cannot give a spectrum


@dataclass(frozen=True)
class Cells:
    """Cells in time order. Short gaps are unobserved cells; long ones take no room."""

    time: Floats  # the samples' own mean time, so barycentric drift is kept
    exposure: Floats
    flux: Floats
    observed: Booleans
    opens_stretch: Booleans  # first cell of a segment, or after a long gap
    group: Integers  # cells of one mission and cadence share a spectrum

    @cached_property
    def finder(self) -> tuple[float, float, Integers]:
        """An origin, a step, and the first cell that ends after each origin + index · step."""
        origin, step = self.time[0] - self.exposure.max(), self.exposure.min()
        ends = ((self.time + self.exposure / 2 - origin) / step).astype(np.int64)
        return origin, step, running_total(np.bincount(ends))

    @cached_property
    def stretches(self) -> tuple[Integers, Integers]:
        """First and last cell of each unbroken stretch."""
        first = np.flatnonzero(self.opens_stretch)
        return first, np.r_[first[1:], len(self.time)] - 1

    def within(self, start: Floats, end: Floats) -> Booleans:
        """Cells whose middle lies in any of the spans of time."""
        first, stop = np.searchsorted(self.time, start), np.searchsorted(self.time, end, "right")
        covered = np.zeros(len(self.time), dtype=bool)
        covered[ranges(first, stop)] = True
        return covered


def ranges(first: Integers, stop: Integers) -> Integers:
    """arange(first, stop) for each pair, joined."""
    lengths = np.maximum(stop - first, 0)
    return np.arange(lengths.sum()) + np.repeat(first - np.cumsum(lengths) + lengths, lengths)


def merged_ranges(first: Integers, stop: Integers) -> Integers:
    """The same for ordered ranges that may overlap, with each index once."""
    return ranges(np.concatenate([first[:1], np.maximum(first[1:], stop[:-1])]), stop)


def running_total(values: Floats) -> Floats:
    """The sum of the values before each one, and then of all."""
    total = np.zeros(len(values) + 1, dtype=values.dtype)
    np.cumsum(values, out=total[1:])
    return total


def runs_touching(mask: Booleans, cells: Booleans) -> Booleans:
    """The whole runs of `mask` that hold, or lie next to, any of these cells."""
    runs = np.cumsum(np.diff(mask, prepend=False)) * mask
    near = np.clip(np.flatnonzero(cells)[:, None] + [-1, 0, 1], 0, len(mask) - 1)
    return mask & np.isin(runs, runs[near])


def make_cells(segments: list[Segment], longest_exposure: float) -> Cells:
    """Lay the segments out, averaging fast cadences up to `longest_exposure`."""
    kinds: list[tuple[str, float]] = []
    parts = []
    for segment in segments:
        samples = max(1, int(1.01 * longest_exposure / segment.cadence))
        exposure = samples * segment.cadence
        alike = (m == segment.mission and abs(e / exposure - 1) < 0.02 for m, e in kinds)
        group = next((index for index, same in enumerate(alike) if same), len(kinds))
        if group == len(kinds):
            kinds.append((segment.mission, exposure))
        if len(segment.time) >= 2 * samples:
            parts.append((group, _lay_out(segment, samples)))

    sizes = [sum(p[2].sum() for g, p in parts if g == group) for group in range(len(kinds))]
    kept = [group for group, size in enumerate(sizes) if size >= FEWEST_CELLS]
    if not kept:
        raise InputError("too few points at any one cadence to learn the noise from")
    parts = [(group, part) for group, part in parts if group in kept]
    time, flux, observed, opens = (np.concatenate([p[i] for _, p in parts]) for i in range(4))
    lengths = [len(part[0]) for _, part in parts]
    exposures = np.repeat([kinds[group][1] for group, _ in parts], lengths)
    groups = np.repeat([kept.index(group) for group, _ in parts], lengths)
    return Cells(time, exposures, flux, observed, opens, groups.astype(np.int64))


def _lay_out(segment: Segment, samples: int) -> tuple[Floats, Floats, Booleans, Booleans]:
    # Counting cadences step by step follows the drift that would slip a fixed grid.
    cadence_number = running_total(np.rint(np.diff(segment.time) / segment.cadence))
    number = cadence_number.astype(np.int64) // samples
    first = np.flatnonzero(np.r_[True, number[1:] > number[:-1]])
    count = np.diff(first, append=len(number))
    full = count >= min((samples + 1) // 2, np.median(count))
    elapsed = (np.add.reduceat(segment.time - segment.time[0], first) / count)[full]
    level = (np.add.reduceat(segment.flux.astype(float), first) / count)[full]

    step = np.diff(number[first][full])
    long_gap = step > LONGEST_BRIDGED_GAP + 1
    cell = running_total(np.where(long_gap, 1, step))
    every = np.arange(cell[-1] + 1)
    observed, opens = np.zeros((2, len(every)), dtype=bool)
    observed[cell] = True
    opens[cell[np.r_[True, long_gap]]] = True
    time = segment.time[0] + np.interp(every, cell, elapsed)
    return time, np.interp(every, cell, level), observed, opens
