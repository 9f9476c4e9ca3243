"""The matched filter for one transit at any time and duration.

Everything downstream reads the data through it, and so knows nothing of missions or gaps.
"""

import math
from copy import copy
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Floats, Integers, running_total
from transitsig.core.compiled import in_parts
from transitsig.events.fisher import Fisher, fisher_information
from transitsig.events.kernels import (
    DURATION_RATIO,
    INVERSE_VARIANCE,
    Scratch,
    Series,
    Tables,
    lay_train,
    measure_events,
)
from transitsig.events.lone import LoneEvents, find_lone_events
from transitsig.events.tabulation import mean_factors, tabulate
from transitsig.events.tails import Tails, count_events, learn_tails
from transitsig.events.variance import copy_variance, learn_variance
from transitsig.noise.learning import change_of
from transitsig.noise.lines import coherent_part
from transitsig.noise.model import Noise

_SHIFTS = np.array([[0.0], [1.0]])  # cycles a day
_SIMILAR = 0.3  # change of ln(power) under which gaps cost the same share of D


class Events:
    """The event tables of one noise model.

    With `quiet`, the same data without their strong dips, what is learned from the tables is
    taken from there: so a dip can be searched without becoming part of the noise.
    """

    def __init__(self, noise: Noise, quiet: Events | None = None) -> None:
        self.bins, self._quiet = noise.bins, quiet
        bins, weighted = noise.bins, noise.precision.weigh(noise.flux)
        self.lines: Floats = quiet.lines if quiet else coherent_part(noise, weighted)
        self.fishers: list[Fisher] = quiet.fishers if quiet else [
            fisher_information(spectrum, exposure, noise.durations)
            for spectrum, exposure in zip(noise.spectra, bins.group_exposure, strict=True)
        ]  # fmt: skip
        self.main_group = bins.main_group
        self.fisher = self.fishers[self.main_group]
        origin, step, first_bin = bins.finder
        self.series = Series(
            bins.time, weighted - self.lines * noise.usable, noise.usable.astype(float),
            running_total(noise.usable * bins.spacing), bins.group, bins.group_exposure,
            bins.group_spacing, first_bin, origin, step,
        )  # fmt: skip
        stationary = np.array(
            [np.ravel([each.stationary, each.halfway], "F") for each in self.fishers]
        )
        known = quiet.noise.gap_costs if quiet else noise.gap_costs
        if known and not quiet and change_of(known.spectra, noise.spectra) > _SIMILAR:
            known = None
        self.tables: Tables
        self.tables, self.entries, costs = tabulate(noise, self.series, stationary, known)
        self.noise: Noise = noise.with_gap_costs(known if quiet else costs)
        if quiet:
            copy_variance(quiet.tables, self.tables, self.entries)
        elif noise.empirical:
            whiteness = np.minimum(self.fisher.stationary / self.fisher.stationary[0], 1)
            learn_variance(
                self.tables, self.entries, whiteness, noise.spectra[self.main_group].filtered
            )
        self._inverse_variances: dict[int, Floats] = {}

    @property
    def quiet(self) -> Events:
        return self._quiet or self

    @property
    def watched(self) -> float:
        """Days of usable data."""
        return float(self.series.watched[-1])

    @cached_property
    def lone(self) -> LoneEvents:
        return find_lone_events(self.noise, self.series, self.tables, self.entries)

    @cached_property
    def tails(self) -> Tails:
        return learn_tails(self.noise, self.quiet._counts, self.lone, self.fisher.memory)

    @cached_property
    def _counts(self) -> Floats:
        return count_events(self.noise, self.tables, self.entries)

    def with_added(self, flux: Floats, cut_lines: bool = False) -> Events:
        """The same filter on the data plus this flux. What was learned stays as it is.

        The coherent lines are left in by default: they may be what a signal's model misses.
        """
        noise = self.noise.with_signals(self.noise.signals - flux)
        lines = self.lines * noise.usable * cut_lines
        changed = self.with_weighted(noise.precision.weigh(noise.flux) - lines)
        changed.noise = noise
        return changed

    def with_weighted(self, weighted: Floats) -> Events:
        """The same filter with this in the place of C⁻¹x."""
        changed = copy(self)
        changed.series = self.series._replace(weighted=weighted)
        changed.__dict__.update(_quiet=self.quiet, lone=self.lone, tails=self.tails)
        return changed

    def scratch(self, duration: float) -> Scratch:
        """Room for a template of at most this duration."""
        size = int(2 * duration / self.series.step) + 8
        return Scratch(np.empty(size), np.empty(len(self.fishers)))

    def measure(self, times: Floats, duration: Floats | float) -> Floats:
        """N, D, the observed share and the nearness to gaps of single transits. Depth is N / D."""
        if isinstance(duration, np.ndarray) and duration.ndim:
            times, duration = np.broadcast_arrays(times, duration)
            durations, longest = duration.astype(float).ravel(), duration.max(initial=0)
        else:
            durations, longest = np.array([duration], float), duration
        flat = np.array(times, float).ravel()
        out = np.empty((len(flat), 4))

        def work(first: int, stop: int) -> None:
            own = durations[first:stop] if len(durations) > 1 else durations
            scratch = self.scratch(longest)
            measure_events(
                self.series, self.tables, flat[first:stop], own, scratch, out[first:stop]
            )

        in_parts(work, len(flat), 100 * len(flat))
        return out.T.reshape(4, *np.shape(times))

    def snr(self, times: Floats, duration: Floats | float) -> Floats:
        overlap, information, _, _ = self.measure(times, duration)
        return overlap / np.sqrt(np.maximum(information, 1e-30))

    def train(self, times: Floats, duration: float) -> Floats:
        """The templates of these transits on the usable bins, positive in transit."""
        train = np.zeros(len(self.bins))
        lay_train(self.series, times, duration, self.scratch(duration).model, train)
        return train

    def resolution(self, duration: Floats | float) -> Floats:
        """The spacing in time at which templates of this duration must be laid."""
        durations = self.tables.durations
        return np.interp(duration, durations, self._sharpness) * np.maximum(duration, durations[0])

    @cached_property
    def _sharpness(self) -> Floats:
        return self.fisher.resolution / self.tables.durations

    def inverse_variance(self, duration: float) -> Floats:
        """Of events of this duration, at each bin."""
        tables = self.tables
        number = round(math.log(duration / tables.durations[0], DURATION_RATIO))
        number = min(max(number, 0), len(tables.durations) - 1)
        if number not in self._inverse_variances:
            slot = ((self.bins.time - self.series.origin) / tables.steps[number] + 0.5).astype(int)
            own = tables.factors[tables.offsets[number] + slot, INVERSE_VARIANCE]
            self._inverse_variances[number] = own.astype(float)
        return self._inverse_variances[number]

    def weighted(self, duration: float) -> Floats:
        """C⁻¹x, with the running variance of events of this duration."""
        return self.series.weighted * self.inverse_variance(duration)

    def weigh(self, flux: Floats, duration: float) -> Floats:
        """C⁻¹ · flux, exactly, with the same running variance."""
        return self.noise.precision.weigh(flux) * self.inverse_variance(duration)

    def train_information(self, times: Floats, duration: float) -> float:
        """The exact mᵀC⁻¹m of these transits together."""
        train = self.train(times, duration)
        own = (train > 0).nonzero()[0]
        weighed = self.noise.precision.weigh_at(train, own)
        return float(weighed @ (train[own] * self.inverse_variance(duration)[own]))

    def information(self, first: Integers, models: Floats, duration: float) -> Floats:
        """mᵀC⁻¹m for each row m of short models, which start at the given bins."""
        middle = np.minimum(first + models.shape[1] // 2, len(self.bins) - 1)
        scale = self.inverse_variance(duration)[middle]
        return self.noise.precision.information(first, models) * scale

    def power_at(self, frequency: Floats, duration: float) -> Floats:
        """|Σ C⁻¹x exp(2πi f t)|² as noise makes it, on average; zero beyond the Nyquist limit."""
        weight = self.inverse_variance(duration) * self.series.usable
        counts = np.bincount(self.bins.group, weight, len(self.fishers)).tolist()
        # A variance that changes within a day mixes frequencies that far apart.
        mixed = weight @ weight * np.count_nonzero(self.noise.usable) / sum(counts) ** 2 - 1
        power, both = 0.0, frequency + _SHIFTS
        for count, spectrum in zip(counts, self.noise.spectra, strict=True):
            own, beside = np.interp(both, spectrum.frequency, spectrum.inverse_power, right=0)
            power += count * (own + mixed * beside)
        return np.asarray(power)

    def typical_root(self) -> Floats:
        """√D of an observed transit, for each table: the mean over cadences, gaps and time."""
        bins, left = self.bins, np.empty(len(self.tables.durations))
        mean_factors(self.tables, self.entries, left)
        days = np.bincount(bins.group, bins.spacing * self.series.usable, len(self.fishers))
        return np.sqrt(days @ [fisher.information for fisher in self.fishers] / days.sum() * left)

    def trend(self) -> Floats:
        quiet = self.quiet
        return quiet.noise.trend(quiet.series.weighted + quiet.lines * quiet.noise.usable)
