"""C⁻¹ for stationary noise with gaps, exact and by FFT.

The spectrum is taken as that of its whitening filter, which has a finite length. The inverse
covariance of an unbroken piece is then a band Toeplitz matrix less two corners (the formula of
Gohberg and Semencul), and missing cells are marginalised with a sparse Cholesky factor.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.compiled import kernel
from transitsig.noise.cells import LONGEST_BRIDGED_GAP, Cells, ranges, running_total
from transitsig.noise.precision_kernels import (
    Layout,
    Nearby,
    factor_gaps,
    multiply_at_gaps,
    solve_lower,
    solve_upper,
)
from transitsig.noise.spectrum import Spectrum

_SHORTEST_PIECE = 8
_MOST_NEARBY_GAPS = 400
_TRIANGLE_ROWS = np.cumsum(np.arange(_MOST_NEARBY_GAPS + 1))


class Pieces:
    """The runs of usable cells between long gaps, which the noise model takes as independent."""

    def __init__(self, cells: Cells, usable: Booleans) -> None:
        index = np.flatnonzero(usable)
        stretch = np.cumsum(cells.opens_stretch)[index]
        opens = np.ones(len(index), dtype=bool)
        opens[1:] = (np.diff(index) > LONGEST_BRIDGED_GAP + 1) | (np.diff(stretch) > 0)
        start, stop = index[opens], index[np.roll(opens, -1)] + 1
        long_enough = stop - start >= _SHORTEST_PIECE
        self.start, self.stop = start[long_enough], stop[long_enough]
        self.group = cells.group[self.start]
        self.of_cell = np.full(len(usable), -1)
        numbers = np.repeat(np.arange(len(self.start)), self.stop - self.start)
        self.of_cell[ranges(self.start, self.stop)] = numbers
        self.usable = usable & (self.of_cell >= 0)
        self.missing = np.flatnonzero(~usable & (self.of_cell >= 0))


@dataclass(frozen=True)
class Bank:
    """The pieces that share one whitening filter, cut into blocks for the FFT."""

    group: int
    taps: Floats
    corner: Floats
    start: Integers
    stop: Integers

    @property
    def order(self) -> int:
        return len(self.taps) - 1

    @cached_property
    def cells(self) -> Integers:
        return ranges(self.start, self.stop)

    @cached_property
    def _places(self) -> Integers:
        """Where each cell goes when zeros keep the pieces from leaking into one another."""
        lengths = self.stop - self.start
        return np.arange(lengths.sum()) + self.order * np.repeat(np.arange(len(lengths)), lengths)

    @cached_property
    def _block(self) -> int:
        needed = int(self._places[-1]) + 1 + 2 * self.order
        return int(fft.next_fast_len(min(needed, max(16 * self.order, 1024)), real=True))

    @cached_property
    def _response(self) -> Floats:
        return fft.rfft(self.taps, self._block)

    def _filter(self, series: Floats, *responses: Floats) -> list[Floats]:
        """Convolve each piece by overlap-save. The taps reach `order` cells each way."""
        order, hop = self.order, self._block - 2 * self.order
        blocks = int(self._places[-1]) // hop + 1
        padded = np.zeros(blocks * hop + 2 * order)
        padded[order:][self._places] = series[self.cells]
        windows = np.lib.stride_tricks.as_strided(padded, (blocks, self._block), (8 * hop, 8))
        transform = fft.rfft(windows)
        filtered = (fft.irfft(transform * response, self._block) for response in responses)
        return [part[:, order : order + hop].ravel()[self._places] for part in filtered]

    def multiply(self, series: Floats, product: Floats) -> None:
        """Write W₀ · series into this bank's cells of `product`."""
        (product[self.cells],) = self._filter(series, abs(self._response) ** 2)
        inward = np.arange(self.order)
        edges = np.concatenate([self.start[:, None] + inward, self.stop[:, None] - 1 - inward])
        product[edges] -= series[edges] @ self.corner

    def innovations(self, series: Floats) -> Floats:
        """The whitened pieces. Cells with too little past are predicted from their future."""
        forward, backward = self._filter(series, self._response, self._response.conj())
        early = self.cells - np.repeat(self.start, self.stop - self.start) < self.order
        return np.where(early, backward, forward)


@kernel
def _fill_corner(taps: Floats, corner: Floats) -> None:
    """corner[i, j] = Σₗ taps[i + l] taps[j + l], l ≥ 1: the terms that fall outside a piece."""
    order = len(corner)
    for row in range(order - 1, -1, -1):
        tap, below = taps[row + 1], min(row + 1, order - 1)
        for column in range(order - 1):
            rest = corner[below, column + 1] if below > row else 0.0
            corner[row, column] = tap * taps[column + 1] + rest
        corner[row, order - 1] = tap * taps[order]


class Precision:
    """The inverse covariance of the usable cells."""

    def __init__(self, pieces: Pieces, spectra: tuple[Spectrum, ...]) -> None:
        self.pieces = pieces
        longest = np.array([spectrum.order for spectrum in spectra])[pieces.group]
        # A short piece takes a shorter filter, so that its two corners do not overlap.
        halvings = np.ceil(np.log2(np.maximum(2 * longest / (pieces.stop - pieces.start), 1)))
        orders = longest >> halvings.astype(int)
        rows = np.zeros((len(orders), 5), dtype=np.int64)
        rows[:, 0], rows[:, 1], rows[:, 2] = pieces.start, pieces.stop, orders
        kinds = sorted(set(zip(pieces.group.tolist(), orders.tolist(), strict=True)))
        entries, used = np.empty(sum((order + 1) ** 2 for _, order in kinds)), 0
        self.banks: list[Bank] = []
        for group, order in kinds:
            own = (pieces.group == group) & (orders == order)
            taps, corner_at = spectra[group].whitening_filter(order), used + 2 * order + 1
            entries[used:corner_at] = np.correlate(taps, taps, "full")
            corner = entries[corner_at:][: order**2].reshape(order, order)
            _fill_corner(taps, corner)
            self.banks.append(Bank(group, taps, corner, pieces.start[own], pieces.stop[own]))
            rows[own, 3:] = used + order, corner_at
            used += (order + 1) ** 2
        missing = pieces.missing
        self.layout = Layout(pieces.of_cell, rows, entries, missing)

        piece = pieces.of_cell[missing]
        coupled = np.searchsorted(missing, np.maximum(missing - orders[piece], pieces.start[piece]))
        self._row_start = running_total(np.arange(len(missing)) - coupled + 1)
        self._factor = np.empty(self._row_start[-1])
        factor_gaps(self.layout, missing, self._row_start, self._factor)

    def fill(self, series: Floats, rng: np.random.Generator | None = None) -> Floats:
        """The series with its gaps set to their conditional mean, or to a conditional draw."""
        filled, missing = np.where(self.pieces.usable, series, 0), self.pieces.missing
        if len(missing):
            values = np.empty(len(missing))
            multiply_at_gaps(self.layout, -filled, values)
            solve_lower(self._row_start, self._factor, values)
            if rng is not None:
                values += rng.standard_normal(len(missing))
            solve_upper(self._row_start, self._factor, values)
            filled[missing] = values
        return filled

    def weigh(self, series: Floats) -> Floats:
        """C⁻¹ · series, which is zero wherever there are no usable data."""
        filled, product = self.fill(series), np.zeros(len(series))
        for bank in self.banks:
            bank.multiply(filled, product)
        return product * self.pieces.usable

    @cached_property
    def gaps(self) -> tuple[Integers, Integers, Integers]:
        """The length of each run of missing cells, and the range of cells that feel it."""
        missing, pieces = self.pieces.missing, self.pieces
        opens = np.flatnonzero(np.diff(missing, prepend=-2) > 1)
        length = np.diff(opens, append=len(missing))
        # A gap hides the star's slow changes for a few times its own length.
        reach, piece = (
            np.minimum(3 * length - 2, LONGEST_BRIDGED_GAP),
            pieces.of_cell[missing[opens]],
        )
        low = np.maximum(missing[opens] - reach, pieces.start[piece])
        high = np.minimum(missing[opens] + length + reach, pieces.stop[piece])
        return length, low, high

    @cached_property
    def _reach(self) -> tuple[Integers, Integers]:
        (length, low, high), size = self.gaps, len(self.pieces.of_cell)
        ended = np.bincount(np.maximum.accumulate(high), length, size + 1)[:size]
        begun = np.bincount(np.minimum.accumulate(low[::-1])[::-1], length, size)
        return np.cumsum(ended).astype(np.int64), np.cumsum(begun).astype(np.int64)

    def nearby(self) -> Nearby:
        """Fresh working space for `local_information`; one for each thread."""
        space = np.empty(_TRIANGLE_ROWS[-1]), np.empty(_MOST_NEARBY_GAPS)
        return Nearby(*self._reach, np.zeros(2, dtype=np.int64), _TRIANGLE_ROWS, *space)
