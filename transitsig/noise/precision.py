"""C⁻¹ for stationary noise with gaps, exactly.

The spectrum is taken as that of its whitening filter, which has a finite length. The inverse
covariance of an unbroken run is then a band Toeplitz matrix less two corners (the formula of
Gohberg and Semencul), and missing bins are marginalised with a sparse Cholesky factor.
"""

from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, running_total
from transitsig.core.compiled import allocating_kernel, in_parts
from transitsig.core.ranges import ranges
from transitsig.noise.bins import LONGEST_BRIDGED_GAP, Bins
from transitsig.noise.precision_kernels import (
    Layout,
    Nearby,
    factor_gaps,
    fill_entries,
    measure_models,
    multiply,
    solve_gaps,
)
from transitsig.noise.spectrum import Spectrum

_SHORTEST_RUN = 8
_LONGEST_BRIDGED_MASK = 3 * LONGEST_BRIDGED_GAP  # the flux does not jump during a transit
_MOST_NEARBY_GAPS = 200
_KEPT_PER_GAP = 100  # entries of their factors
_TRIANGLE_ROWS = np.cumsum(np.arange(_MOST_NEARBY_GAPS + 1))


@allocating_kernel
def _find_runs(
    sound: Booleans, masked: Booleans, opens_span: Booleans
) -> tuple[Integers, Integers, Integers]:
    """The start and stop of each run, and for each bin its run or −1."""
    size = len(sound)
    start, stop = np.empty(size, dtype=np.int64), np.empty(size, dtype=np.int64)
    of_bin = np.empty(size, dtype=np.int64)
    count, first, last, lost = 0, 0, -1, LONGEST_BRIDGED_GAP + 1
    for place in range(size + 1):
        if place < size:
            of_bin[place] = -1
            lost += (not sound[place]) + (LONGEST_BRIDGED_GAP + 1) * opens_span[place]
            if masked[place] or not sound[place]:
                continue
        if place == size or lost > LONGEST_BRIDGED_GAP or place - last > _LONGEST_BRIDGED_MASK:
            if last + 1 - first >= _SHORTEST_RUN:
                start[count], stop[count] = first, last + 1
                for inside in range(first, last + 1):
                    of_bin[inside] = count
                count += 1
            first = place
        last, lost = place, 0
    return start[:count], stop[:count], of_bin


class Runs:
    """The usable bins between long gaps. The noise model takes the runs as independent."""

    def __init__(self, bins: Bins, sound: Booleans, masked: Booleans) -> None:
        self.start, self.stop, self.of_bin = _find_runs(sound, masked, bins.opens_span)
        self.group = bins.group[self.start]
        self.inside = ranges(self.start, self.stop)
        covered = self.of_bin >= 0
        self.usable = sound & ~masked & covered
        self.gaps = (covered & (~self.usable | (bins.excess > 0))).nonzero()[0]
        self.gap_excess = np.where(self.usable[self.gaps], bins.excess[self.gaps], np.inf)

    @cached_property
    def holes(self) -> tuple[Integers, Integers, Integers]:
        """The length of each series of consecutive gaps, and the range of bins that feel it."""
        gaps, run = self.gaps, self.of_bin[self.gaps]
        edges = np.ones(len(gaps) + 1, dtype=bool)
        edges[1:-1] = (gaps[1:] - gaps[:-1] > 1) | (run[1:] > run[:-1])
        first, stop, run = gaps[edges[:-1]], gaps[edges[1:]] + 1, run[edges[1:]]
        # A hole hides the star's slow changes for a few times its own length.
        reach = np.minimum(2 * (stop - first) - 1, LONGEST_BRIDGED_GAP)
        low, high = np.maximum(first - reach, self.start[run]), stop + reach
        return stop - first, low, np.minimum(high, self.stop[run])

    @cached_property
    def _felt_gaps(self) -> tuple[Integers, Integers]:
        (length, low, high), size = self.holes, len(self.of_bin)
        ended = np.bincount(np.maximum.accumulate(high), length, size + 1)[:size]
        begun = np.bincount(np.minimum.accumulate(low[::-1])[::-1], length, size)
        return ended.cumsum().astype(np.int64), begun.cumsum().astype(np.int64)

    def nearby(self) -> Nearby:
        """Fresh working space for `local_information`; one for each thread."""
        most = min(len(self.gaps), _MOST_NEARBY_GAPS)
        kept = np.zeros((2, len(self.gaps) + 2), dtype=np.int64)
        space = np.empty(_TRIANGLE_ROWS[most] + _KEPT_PER_GAP * len(self.gaps)), np.empty(most)
        return Nearby(*self._felt_gaps, kept[0], kept[1], _TRIANGLE_ROWS, *space)


class Precision:
    """The inverse covariance of the usable bins."""

    def __init__(self, runs: Runs, spectra: tuple[Spectrum, ...]) -> None:
        self.runs = runs
        rows, places, used = [], {}, 0
        for start, stop, group in zip(
            runs.start.tolist(), runs.stop.tolist(), runs.group.tolist(), strict=True
        ):
            order = spectra[group].order
            while order > stop - start:  # halving keeps the kinds of corner few
                order //= 2
            if (group, order) not in places:
                places[group, order] = used
                used += (order + 1) ** 2 + order**2
            at = places[group, order]
            rows.append((start, stop, order, at + order, at + 2 * order + 1))
        entries = np.empty(used)
        for (group, order), at in places.items():
            fill_entries(spectra[group].whitening_filter(order), entries, at)

        table, gaps = np.array(rows, dtype=np.int64).reshape(-1, 5), runs.gaps
        run = runs.of_bin[gaps]
        white = np.array([spectrum.white for spectrum in spectra])[runs.group[run]]
        self.layout = Layout(runs.of_bin, table, entries, gaps, 1 / (white * runs.gap_excess))
        coupled = gaps.searchsorted(np.maximum(gaps - table[run, 2], runs.start[run]))
        self._row_start = running_total(np.arange(1, len(gaps) + 1) - coupled)
        self._factor = np.empty(self._row_start[-1])
        factor_gaps(self.layout, 0, len(gaps), 0, self._row_start, self._factor)
        self._longest_order = max((order for _, order in places), default=0)

    def fill(self, series: Floats) -> Floats:
        """The series with its gaps set to their conditional mean."""
        filled = series * self.runs.usable
        pull = self._multiply(filled, self.runs.gaps)
        solve_gaps(self._row_start, self._factor, pull)
        filled[self.runs.gaps] -= pull
        return filled

    def weigh(self, series: Floats) -> Floats:
        """C⁻¹ · series, which is zero wherever there are no usable data."""
        product = np.zeros(len(series))
        product[self.runs.inside] = self._multiply(self.fill(series), self.runs.inside)
        return product * self.runs.usable

    def information(self, first: Integers, models: Floats) -> Floats:
        """mᵀC⁻¹m for each row m of short models, which start at the given bins."""
        out = np.empty(len(models))
        measure_models(self.layout, self.runs.nearby(), first, np.ascontiguousarray(models), out)
        return out

    def _multiply(self, series: Floats, rows: Integers) -> Floats:
        product = np.empty(len(rows))
        in_parts(
            lambda first, stop: multiply(
                self.layout, series, rows[first:stop], product[first:stop]
            ),
            len(rows),
            len(rows) * self._longest_order / 2,
        )
        return product
