"""The event tables: the matched filter for one transit at any time and duration.

Everything downstream reads the data through these, and so knows nothing of missions or gaps.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.compiled import in_parallel
from transitsig.core.transit import TEMPLATE_INTEGRAL, Ephemeris
from transitsig.noise.cells import merged_ranges, ranges, running_total
from transitsig.noise.density import equivalent_snr
from transitsig.noise.event_kernels import (
    Series,
    Tables,
    lay_train,
    measure_events,
    tabulate_events,
)
from transitsig.noise.event_table import DURATION_RATIO, EventTable
from transitsig.noise.fisher import Fisher, fisher_information
from transitsig.noise.model import Noise
from transitsig.noise.own_density import OwnDensity, learn_density
from transitsig.noise.spectrum import running_sum
from transitsig.noise.variance import running_variance

OBSERVED_SHARE = 0.5  # of a transit that must have data for it to count as observed
STRONG_SNR = 5.0
_LOUD = 6.0  # mean SNR² of a table
_TOLERANCE, _ROUGH_TOLERANCE = 0.03, 0.2  # on D, where a gap or an edge is passed over


class Jitter(NamedTuple):
    """Moves the templates in each block of time by a fixed amount, for null trials. In days."""

    block: float = 1.0
    shifts: Floats = np.empty(0)


class Events:
    """The matched filter for one noise model.

    With `reference`, the running variance and p₀ are taken from it rather than learned: so a
    signal can be put back into the data without becoming part of the noise.
    `rough` tables are good enough to find strong events, at half the cost.
    """

    def __init__(
        self,
        noise: Noise,
        reference: "Events | None" = None,
        jitter: Jitter | None = None,
        rough: bool = False,
    ) -> None:
        self.noise = noise
        self.reference: Events | None = reference and (reference.reference or reference)
        self._tolerance = _ROUGH_TOLERANCE if rough else _TOLERANCE
        cells, durations = noise.cells, noise.durations
        self.durations = durations = durations[::2] if rough and len(durations) > 4 else durations
        exposure = np.array([spectrum.exposure for spectrum in noise.spectra])
        origin, step, first_cell = cells.finder
        self.series = Series(
            cells.time, noise.weighted, noise.usable.astype(float),
            running_total(noise.usable * cells.exposure), cells.group,
            exposure, first_cell, origin, step, TEMPLATE_INTEGRAL, *(jitter or Jitter()),
        )  # fmt: skip
        self.fisher: list[Fisher] = (
            reference.fisher if reference
            else [fisher_information(spectrum, durations) for spectrum in noise.spectra]
        )  # fmt: skip
        self._stationary = np.array([each.stationary for each in self.fisher])
        noise.precision.nearby()  # computed once, before the threads share it
        self.tables = list(in_parallel(self._tabulate, range(len(durations))))

        offsets = running_total(np.array([table.index[-1] + 1 for table in self.tables]))
        factors = np.zeros((offsets[-1], 3), dtype=np.float32)
        for table, offset in zip(self.tables, offsets, strict=False):
            factors[offset + table.index, 0] = table.gap_factor
            factors[offset + table.index, 1] = table.inverse_variance
            factors[offset + table.index, 2] = table.near_gap
        steps = np.array([table.step for table in self.tables])
        sag = reference.lookup.sag if reference else self._sag()
        self.lookup: Tables = Tables(durations, 1 / self._stationary, sag, steps, offsets, factors)

    def _sag(self) -> Floats:
        """Σm² / D is convex in red noise, and a D that is 1% low adds 20% to the false alarms."""
        spectra, ends = self.noise.spectra, 1 / self._stationary
        halfway = (self.durations[1:] + self.durations[:-1]) / 2
        exact = np.array([fisher_information(each, halfway).stationary for each in spectra])
        return (ends[:, 1:] + ends[:, :-1]) / 2 - 1 / exact

    def times_near_data(self, duration: float, step: float) -> Integers:
        """Indices of the times origin + index · step at which a transit may touch any data."""
        series, cells = self.series, self.noise.cells
        first, last = (cells.time[ends] - series.origin for ends in cells.stretches)
        margin = duration / 2 + series.exposure.max() + step + abs(series.jitter).max(initial=0)
        stop = ((last + margin) / step).astype(np.int64) + 2
        return merged_ranges(np.maximum((first - margin) / step, 0).astype(int), stop)

    def _felt(self, number: int) -> Integers:
        """A running count of the cells near those gaps that matter at this duration."""
        noise, (length, low, high) = self.noise, self.noise.precision.gaps
        white = np.array([spectrum.toeplitz[spectrum.order] for spectrum in noise.spectra])
        # In white noise D is just the sum over the cells that have data.
        redness = np.max(abs(1 - self._stationary[:, number] / white))
        cells = 1 + self.durations[number] / self.series.step
        matters = redness * length / cells > 2 * self._tolerance
        near = np.zeros(len(noise.flux) + 1, dtype=np.int32)
        if not matters.any():
            return near
        near[ranges(low[matters], high[matters]) + 1] = 1
        return np.cumsum(near, dtype=np.int32)

    def _tabulate(self, number: int) -> EventTable:
        noise, series, duration = self.noise, self.series, self.durations[number]
        step = np.hypot(duration, series.step) / 2
        index = self.times_near_data(DURATION_RATIO * duration, step)
        overlap, information, covered, *gaps = self._filtered(number, series, step * index)
        observed = covered >= OBSERVED_SHARE
        scale = np.ones(len(index), dtype=np.float32)
        if self.reference:
            scale = self.reference.tables[number].inverse_variance
        elif noise.empirical:
            root = np.sqrt(np.maximum(information, np.float32(1e-30)))
            snr = overlap / root
            # The filter rings for a few durations around a strong event.
            ringing = running_sum(abs(snr) > 2 * STRONG_SNR, 9) > 0
            if snr @ snr > _LOUD * observed.sum() and noise.quiet is not noise:
                # Deep eclipses ring all the way from one to the next.
                calm = series._replace(
                    weighted=noise.quiet.weighted, usable=noise.quiet.usable * 1.0
                )
                calm_overlap, _, share, *_ = self._filtered(number, calm, step * index)
                snr, ringing = calm_overlap / root, running_sum(share < covered, 3) > 0
            scale /= running_variance(snr, observed & ~ringing)
        return EventTable(
            duration, series.origin, step, index, overlap * scale, information * scale,
            observed, gaps[0], gaps[1], scale,
        )  # fmt: skip

    def _filtered(self, number: int, series: Series, elapsed: Floats) -> Floats:
        precision, duration = self.noise.precision, self.durations[number]
        out = np.empty((5, len(elapsed)), dtype=np.float32)
        tabulate_events(
            series, precision.layout, precision.nearby(), self._felt(number), self._tolerance,
            self._stationary[:, number].copy(), series.origin + elapsed, duration,
            self.scratch(duration), out,
        )  # fmt: skip
        return out

    def scratch(self, duration: float) -> Floats:
        """Room for a template of at most this duration."""
        return np.empty(int(2 * duration / self.series.step) + 8)

    def measure(
        self, times: Floats, duration: Floats | float, weighted: Floats | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """N, D and the observed share of single transits. The depth is N / D.

        `weighted` takes the place of C⁻¹x, to measure other data under the same noise.
        """
        series = self.series if weighted is None else self.series._replace(weighted=weighted)
        overlap, information, covered, _ = self._measure(series, times, duration)
        return overlap, information, covered

    def ordinary_snr(self, times: Floats, duration: float) -> tuple[Floats, Floats, Floats]:
        """Each event's SNR, lowered where p₀ says that it is common; √D; the observed share."""
        overlap, information, covered, near_gap = self._measure(self.series, times, duration)
        root = np.sqrt(information, dtype=np.float32)
        snr = overlap.astype(np.float32) / np.maximum(root, np.float32(1e-20))
        if self.noise.empirical:
            ln_density = self.density.ln[self.table_number(duration)]
            snr = equivalent_snr(snr, near_gap, ln_density)
        return snr, root, covered

    def _measure(self, series: Series, times: Floats, duration: Floats | float) -> Floats:
        times, durations = np.broadcast_arrays(np.asarray(times, dtype=float), duration)
        out = np.empty((4, times.size))
        scratch = self.scratch(durations.max(initial=0))
        measure_events(
            series, self.lookup, times.flatten(), durations.astype(float).ravel(), scratch, out
        )
        return out.reshape(4, *times.shape)

    def train(self, times: Floats, duration: float) -> Floats:
        """The templates of these transits on the usable cells, positive in transit."""
        train = np.zeros(len(self.series.time))
        lay_train(self.series, times, duration, self.scratch(duration), train)
        return train

    def snr(self, times: Floats, duration: Floats | float) -> Floats:
        overlap, information, _ = self.measure(times, duration)
        return overlap / np.sqrt(np.maximum(information, 1e-30))

    def transit_times(self, ephemeris: Ephemeris) -> Floats:
        """Its mid-transits from the first cell to the last, whether observed or not."""
        return ephemeris.times(self.series.time[0], self.series.time[-1])

    def is_deep(self, ephemeris: Ephemeris) -> bool:
        """Whether most of its transits are so strong that the filter rings around them."""
        snr = self.snr(self.transit_times(ephemeris), ephemeris.duration)
        return bool(2 * np.sum(snr > 2 * STRONG_SNR) > np.count_nonzero(snr))

    def table_number(self, duration: float) -> int:
        return int(np.argmin(abs(np.log(self.durations / duration))))

    def nearest_table(self, duration: float) -> EventTable:
        return self.tables[self.table_number(duration)]

    @cached_property
    def main_fisher(self) -> Fisher:
        """That of the cadence with the most data."""
        cells = self.noise.cells
        return self.fisher[int(np.bincount(cells.group, cells.exposure).argmax())]

    def resolution(self, duration: Floats | float) -> Floats:
        """The spacing in time at which templates of this duration must be laid."""
        durations = self.durations
        share = np.interp(duration, durations, self.main_fisher.resolution / durations)
        return share * np.maximum(duration, durations[0])

    def inverse_variance(self, times: Floats, duration: float) -> Floats:
        table = self.nearest_table(duration)
        return np.interp(times, table.time, table.inverse_variance)

    def weighted(self, cells: Integers, duration: float) -> Floats:
        """C⁻¹x at these cells, with the running variance of events of this duration."""
        return self.noise.weighted[cells] * self.inverse_variance(self.series.time[cells], duration)

    def weigh(self, cells: Integers, vectors: Floats, duration: float) -> Floats:
        """C⁻¹v at these cells, exactly, for each row v that is zero everywhere else."""
        scale = np.sqrt(self.inverse_variance(self.series.time[cells], duration))
        series, products = np.zeros(len(self.series.time)), []
        for vector in np.atleast_2d(vectors):
            series[cells] = scale * vector
            products.append(scale * self.noise.precision.weigh(series)[cells])
        return np.reshape(products, np.shape(vectors))

    @cached_property
    def density(self) -> OwnDensity:
        if self.reference:
            return replace(self.reference.density, holds_signal=False)
        return learn_density(self.tables, self.noise.defect, self.series.watched[-1])
