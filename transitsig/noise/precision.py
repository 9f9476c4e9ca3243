"""C⁻¹ for stationary noise with gaps, exactly.

The spectrum is taken as that of its whitening filter, which has a finite length. The inverse
covariance of an unbroken run is then a band Toeplitz matrix less two corners (the formula of
Gohberg and Semencul), and missing bins are marginalised with a sparse Cholesky factor.
"""

from functools import cached_property

import numpy as np
from scipy import fft

from transitsig.core.arrays import Floats, Integers, running_total
from transitsig.core.compiled import in_parts
from transitsig.core.ranges import ranges
from transitsig.core.vectors import LANES
from transitsig.noise.precision_kernels import (
    LAG_ZERO,
    Layout,
    factor_gaps,
    fill_entries,
    lay_out_gaps,
    measure_models,
    multiply,
    solve_gaps,
)
from transitsig.noise.runs import Runs
from transitsig.noise.spectrum import Spectrum

_WORTH_A_TRANSFORM = 1.5e6  # bins times the filter's length
_BLOCK_ORDERS = 16  # in one transform, which then fits in the cache


class _Convolution:
    """W₀ of the runs that share a filter, by Fourier transforms."""

    def __init__(self, table: Integers, entries: Floats) -> None:
        start, stop, _, _, _ = table.T
        _, _, order, lag_zero, corner = table[0].tolist()
        self._order, self._size = order, fft.next_fast_len(_BLOCK_ORDERS * order, real=True)
        self._response = fft.rfft(entries[lag_zero - order : lag_zero + order + 1], self._size)
        self._corner = entries[corner : corner + order**2].reshape(order, order)
        inward = np.arange(order)
        self._ends = np.array([start[:, None] + inward, stop[:, None] - 1 - inward])
        # The runs lie end to end, with zeros between them.
        first = running_total(stop - start + order).tolist()
        self._runs = list(zip(start.tolist(), stop.tolist(), first, strict=False))
        self._length = first[-1] - order

    def apply(self, series: Floats, product: Floats) -> None:
        size, order = self._size, self._order
        step = size - 2 * order
        laid = np.zeros((self._length - 1) // step * step + size)
        for start, stop, at in self._runs:
            laid[order + at : order + at + stop - start] = series[start:stop]
        transforms = fft.rfft(np.lib.stride_tricks.sliding_window_view(laid, size)[::step])
        transforms *= self._response
        convolved = fft.irfft(transforms, size, overwrite_x=True)[:, 2 * order :].ravel()
        for start, stop, at in self._runs:
            product[start:stop] = convolved[at : at + stop - start]
        outsides = (series.take(self._ends).reshape(-1, order) @ self._corner).reshape(
            self._ends.shape
        )
        for end, outside in zip(self._ends, outsides, strict=True):
            product[end] -= outside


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

        table, count = np.array(rows, dtype=np.int64).reshape(-1, 5), len(runs.gaps)
        white = np.array([spectra[group].white for group in runs.group.tolist()])
        trust, row_start = np.empty(count), np.empty(count + 1, dtype=np.int64)
        size = lay_out_gaps(
            table, runs.gaps, runs.gaps_before, runs.gap_excess, white, trust, row_start
        )
        self.layout = Layout(
            runs.of_bin, table, entries, runs.gaps, trust, runs.gaps_before, np.empty(size),
            row_start,
        )  # fmt: skip
        factor_gaps(self.layout)
        self._longest_order = max((order for _, order in places), default=0)

    def fill(self, series: Floats) -> Floats:
        """The series with its gaps set to their conditional mean."""
        filled = series * self.runs.usable
        pull = self._multiply(filled, self.runs.gaps)
        solve_gaps(self.layout, pull)
        filled[self.runs.gaps] -= pull
        return filled

    def weigh(self, series: Floats) -> Floats:
        """C⁻¹ · series, which is zero wherever there are no usable data."""
        product, filled = np.zeros(len(series)), self.fill(series)
        convolutions, rows = self._ways
        for convolution in convolutions:
            convolution.apply(filled, product)
        product[rows] = self._multiply(filled, rows)
        product *= self.runs.usable
        return product

    def weigh_at(self, series: Floats, usable: Integers) -> Floats:
        """The same at a few usable bins only."""
        return self._multiply(self.fill(series), usable)

    @cached_property
    def _ways(self) -> tuple[list[_Convolution], Integers]:
        """Convolutions where they pay, and the rows that are left to multiply one by one."""
        if len(self.runs.inside) * self._longest_order < _WORTH_A_TRANSFORM:
            return [], self.runs.inside
        table, convolutions = self.layout.runs, []
        left = np.ones(len(table), dtype=bool)
        for kind in np.unique(table[:, LAG_ZERO]):
            own = table[:, LAG_ZERO] == kind
            start, stop, order, _, _ = table[own].T
            if (stop - start) @ order >= _WORTH_A_TRANSFORM:
                convolutions.append(_Convolution(table[own], self.layout.entries))
                left &= ~own
        return convolutions, ranges(self.runs.start[left], self.runs.stop[left])

    def workspace(self, size: int) -> Floats:
        """For one thread's `local_information`, on models of up to so many bins."""
        return np.empty(size + 2 * max(self._longest_order, LANES))

    def information(self, first: Integers, models: Floats) -> Floats:
        """mᵀC⁻¹m for each row m of short models, which start at the given bins."""
        out = np.empty(len(models))
        measure_models(
            self.layout, self.workspace(models.shape[1]), first, np.ascontiguousarray(models), out
        )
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
