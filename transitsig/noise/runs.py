"""The usable bins: unbroken runs, the holes inside them, and how far each hole is felt."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.compiled import kernel
from transitsig.core.ranges import ranges
from transitsig.noise.bins import LONGEST_BRIDGED_GAP, Bins

_SHORTEST_RUN = 8
_LONGEST_BRIDGED_MASK = 3 * LONGEST_BRIDGED_GAP  # the flux does not jump during a transit


class Holes(NamedTuple):
    """Series of consecutive gaps."""

    length: Integers
    low: Integers  # the range of bins that feel it
    high: Integers
    poor: Integers  # how many of its bins hold poor data, and not none


class Runs:
    """The usable bins between long gaps. The noise model takes the runs as independent."""

    def __init__(self, bins: Bins, sound: Booleans, masked: Booleans) -> None:
        self.usable = sound & ~masked
        self.of_bin, gaps = np.empty(len(sound), np.int64), np.empty(len(sound), np.int64)
        ends = np.empty((2, len(sound) // _SHORTEST_RUN), dtype=np.int64)
        count = _find_runs(sound, bins.opens_span, self.usable, self.of_bin, ends)
        self.start, self.stop = ends[0, :count], ends[1, :count]
        self.group = bins.group[self.start]

        self.gaps_before = np.empty(len(sound) + 1, dtype=np.int32)  # for the bins of runs
        holes = np.empty((4, len(sound) // 2 + count), dtype=np.int64)
        counts = _find_holes(
            self.start, self.stop, self.usable, bins.excess, gaps, holes, self.gaps_before
        )
        self.gaps, self.holes = gaps[: counts[0]].copy(), Holes(*holes[:, : counts[1]].copy())
        self.gap_excess = np.where(self.usable[self.gaps], bins.excess[self.gaps], np.inf)

    @cached_property
    def inside(self) -> Integers:
        return ranges(self.start, self.stop)


@kernel
def _find_runs(
    sound: Booleans, opens_span: Booleans, usable: Booleans, of_bin: Integers, ends: Integers
) -> int:
    """Their number. `ends` gets the start and stop of each, and `of_bin` each bin's run or −1.

    Bins outside all runs are taken from `usable`.
    """
    size = len(sound)
    count, first, last, lost = 0, 0, -1, LONGEST_BRIDGED_GAP + 1
    for place in range(size + 1):
        if place < size:
            of_bin[place] = -1
            lost += (not sound[place]) + (LONGEST_BRIDGED_GAP + 1) * opens_span[place]
            if not usable[place]:
                continue
        if place == size or lost > LONGEST_BRIDGED_GAP or place - last > _LONGEST_BRIDGED_MASK:
            if last + 1 - first >= _SHORTEST_RUN:
                ends[0, count], ends[1, count] = first, last + 1
                of_bin[first : last + 1] = count
                count += 1
            else:
                usable[first : last + 1] = False
            first = place
        last, lost = place, 0
    return count


@kernel
def _find_holes(
    start: Integers,
    stop: Integers,
    usable: Booleans,
    excess: Floats,
    gaps: Integers,
    holes: Integers,
    gaps_before: Integers,
) -> tuple[int, int]:
    """The numbers of gaps and of holes."""
    listed = count = 0
    for run in range(len(start)):
        length = poor = 0
        for place in range(start[run], stop[run] + 1):
            gaps_before[place] = listed
            if place < stop[run] and (not usable[place] or excess[place] > 0):
                gaps[listed] = place
                listed, length, poor = listed + 1, length + 1, poor + usable[place]
            elif length:
                # A hole hides the star's slow changes for a few times its own length.
                reach = min(2 * length - 1, LONGEST_BRIDGED_GAP)
                holes[0, count], holes[1, count] = length, max(place - length - reach, start[run])
                holes[2, count], holes[3, count] = min(place + reach, stop[run]), poor
                count, length, poor = count + 1, 0, 0
    return listed, count
