"""The single events of one duration, and the ladder of durations that are tabulated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.noise import density

DURATION_RATIO = 1.5


@dataclass(frozen=True)
class EventTable:
    """One duration, at the times origin + index · step that are near any data."""

    duration: float
    origin: float
    step: float
    index: Integers
    overlap: Floats  # N
    information: Floats  # D
    observed: Booleans
    gap_factor: Floats
    near_gap: Floats  # from 0 to 1
    inverse_variance: Floats  # already applied to N and D

    @cached_property
    def time(self) -> Floats:
        return self.origin + self.step * self.index

    @cached_property
    def snr(self) -> Floats:
        return self.overlap / np.sqrt(np.maximum(self.information, np.float32(1e-30)))

    def histogram(self, entries: Integers | slice = slice(None)) -> Floats:
        """Of the SNR, in two rows: the events far from gaps, and those near one."""
        bins = density.bin_of(self.snr[entries], self.near_gap[entries])
        counts = np.bincount(bins[self.information[entries] > 0], minlength=2 * density.BINS)
        return counts.reshape(2, -1).astype(float)


def table_durations(shortest: float, longest: float) -> Floats:
    count = max(2, int(np.ceil(np.log(longest / shortest) / np.log(DURATION_RATIO))) + 1)
    return shortest * DURATION_RATIO ** np.arange(count)
