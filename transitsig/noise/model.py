"""The learned noise of one star: which bins count, and their covariance."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, stretches_at
from transitsig.noise.bins import Bins
from transitsig.noise.precision import Precision
from transitsig.noise.runs import Runs
from transitsig.noise.spectrum import Spectrum


@dataclass(frozen=True)
class GapCosts:
    """What the gaps leave of D in the event tables. It is slow to compute, and slow to change."""

    spectra: tuple[Spectrum, ...]  # for which it holds
    usable: Booleans
    place: Integers  # of each entry in the tables
    halves: Integers  # and on the bins
    costs: Floats  # the rows that events.gap_costs names


@dataclass(frozen=True)
class Noise:
    bins: Bins
    outliers: Floats  # what Gaussianization takes from each bin
    signals: Floats  # models of the known signals that are subtracted
    removed: Booleans  # transits of the known signals that are masked instead
    defect: Booleans
    strong: Booleans  # dips that are searched, but kept from the spectrum, which they would inflate
    spectra: tuple[Spectrum, ...]  # one for each group of bins
    durations: Floats  # of the event tables
    empirical: bool
    bumps: Floats  # for each masked bump, the χ² by which a transit's shape beat a defect's
    gap_costs: GapCosts | None = None  # of the last tables that led here

    @cached_property
    def flux(self) -> Floats:
        return self.bins.flux - self.outliers - self.signals

    @cached_property
    def runs(self) -> Runs:
        return Runs(self.bins, self.bins.observed & ~self.defect, self.removed)

    @cached_property
    def usable(self) -> Booleans:
        return self.runs.usable

    @cached_property
    def precision(self) -> Precision:
        return Precision(self.runs, self.spectra)

    def with_spectra(self, spectra: tuple[Spectrum, ...], outliers: Floats) -> Noise:
        changed = replace(self, spectra=spectra, outliers=outliers)
        changed.__dict__["runs"] = self.runs
        return changed

    def with_signals(self, signals: Floats) -> Noise:
        changed = replace(self, signals=signals)
        changed.__dict__.update(runs=self.runs, precision=self.precision)
        return changed

    def with_gap_costs(self, gap_costs: GapCosts | None) -> Noise:
        changed = replace(self, gap_costs=gap_costs)
        changed.__dict__.update(runs=self.runs, precision=self.precision, flux=self.flux)
        return changed

    def strong_dips_at(self, bins: Booleans) -> Booleans:
        """The whole of each strong dip that holds any of these bins."""
        return stretches_at(self.strong, bins)

    def without_strong(self) -> Noise:
        return replace(self, removed=self.removed | self.strong)

    def trend(self, weighted: Floats) -> Floats:
        """The star's own variability at each bin, carried across transits. Takes C⁻¹x."""
        bins, inside = self.bins, self.runs.inside
        # The Wiener estimate of everything but the white noise.
        white = np.array([spectrum.white for spectrum in self.spectra])[bins.group]
        smooth, known = self.precision.fill(self.flux) - white * weighted, self.runs.of_bin >= 0
        # Where the model has no data it knows nothing of the star, but the data themselves do.
        unmodelled = (bins.observed & ~self.usable & ~self.removed).nonzero()[0]
        if len(unmodelled):
            around = self.flux.take(unmodelled[:, None] + np.arange(-2, 3), mode="clip")
            smooth[unmodelled], known[unmodelled] = np.sort(around)[:, 2], True
        if len(inside) == len(bins):
            return smooth
        return np.interp(bins.time, bins.time[known], smooth[known])
