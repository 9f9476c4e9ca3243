"""The learned noise of one star: which cells count, and their covariance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.noise.cells import Cells
from transitsig.noise.precision import Pieces, Precision
from transitsig.noise.spectrum import Spectrum


@dataclass(frozen=True)
class Noise:
    cells: Cells
    flux: Floats  # Gaussianized, with weak known signals subtracted
    removed: Booleans  # transits of strong known signals
    defect: Booleans
    strong: Booleans  # searched, but kept from the spectrum, which they would inflate
    spectra: tuple[Spectrum, ...]  # one for each group of cells
    lines: Floats  # the part of C⁻¹x that coherent oscillations make
    durations: Floats  # of the event tables
    empirical: bool

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self.cells, self.cells.observed & ~self.removed & ~self.defect)

    @property
    def usable(self) -> Booleans:
        return self.pieces.usable

    @cached_property
    def precision(self) -> Precision:
        return Precision(self.pieces, self.spectra)

    @cached_property
    def weighted(self) -> Floats:
        """C⁻¹x."""
        return self.precision.weigh(self.flux) - self.lines * self.usable

    @property
    def quiet(self) -> "Noise":
        """The same data without their strong events."""
        # Caching `self` would make a cycle, which holds every array until a collection.
        return self._masked if (self.strong & self.usable).any() else self

    @cached_property
    def _masked(self) -> "Noise":
        return replace(self, removed=self.removed | self.strong)

    def trend(self) -> Floats:
        """The star's own variability at each cell, carried across transits and short gaps."""
        pieces, precision = self.quiet.pieces, self.quiet.precision
        # The Wiener estimate of everything but the white noise.
        white = np.array([np.percentile(s.power, 25) for s in self.spectra])[self.cells.group]
        smooth = precision.fill(self.flux) - white * precision.weigh(self.flux)
        inside = np.flatnonzero(pieces.of_cell >= 0)
        return np.interp(self.cells.time, self.cells.time[inside], smooth[inside])
