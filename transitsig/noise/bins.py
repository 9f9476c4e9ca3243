"""The light curve on a lattice of equal bins, which is what a stationary noise model needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, running_total
from transitsig.core.compiled import kernel
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import Segment
from transitsig.core.ranges import ranges

LONGEST_BRIDGED_GAP = 48  # bins; the noise on the two sides of a longer gap is independent
FEWEST_BINS = 32  # of one cadence: fewer cannot give a spectrum
_ORDINARY_VARIANCE = 2.0  # of a good bin's; up to here, equal weights lose under 6% of the SNR


@dataclass(frozen=True)
class Bins:
    """Bins in time order. Short gaps are unobserved bins; long ones take no room."""

    time: Floats  # the samples' own mean time, so barycentric drift is kept
    flux: Floats
    excess: Floats  # variance that the error bars add, in units of the white noise; mostly zero
    observed: Booleans
    opens_span: Booleans  # first bin of a segment, or after a long gap
    group: Integers  # bins of one mission and cadence share a spectrum
    group_spacing: Floats  # days
    group_exposure: Floats

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def spacing(self) -> Floats:
        return self.group_spacing[self.group]

    @cached_property
    def exposure(self) -> Floats:
        return self.group_exposure[self.group]

    @cached_property
    def widest(self) -> float:
        """The longest spacing."""
        return float(self.group_spacing.max())

    @cached_property
    def main_group(self) -> int:
        """That of the cadence with the most data."""
        return int((np.bincount(self.group) * self.group_spacing).argmax())

    @cached_property
    def finder(self) -> tuple[float, float, Integers]:
        """An origin, a step, and the first bin that ends after each origin + index · step."""
        origin, step = self.time[0] - self.widest, self.group_spacing.min()
        ends = ((self.time + self.spacing / 2 - origin) / step).astype(np.int64)
        return origin, step, running_total(np.bincount(ends))

    @cached_property
    def span_edges(self) -> Integers:
        """The first bin of each part that has no long gap, and then the number of bins."""
        return np.append(self.opens_span.nonzero()[0], len(self))

    @cached_property
    def spans(self) -> Floats:
        """Rows of the first and last time of each such part."""
        return self.time[np.column_stack([self.span_edges[:-1], self.span_edges[1:] - 1])]

    def within(self, middles: Floats, reach: Floats | float) -> Booleans:
        """The bins that reach to within so many days of any of these times."""
        reach = reach + self.group_exposure.max() / 2
        first, stop = self.time.searchsorted([middles - reach, middles + reach])
        covered = np.zeros(len(self), dtype=bool)
        covered[ranges(first, stop)] = True
        return covered

    def around(self, times: Floats, reach: float) -> tuple[Integers, Integers]:
        """The bins within reach of ascending times, and which time is the nearest to each."""
        reach += self.group_exposure.max() / 2
        first, stop = self.time.searchsorted([times - reach, times + reach])
        halfway = self.time.searchsorted((times[1:] + times[:-1]) / 2)
        first[1:], stop[:-1] = np.maximum(first[1:], halfway), np.minimum(stop[:-1], halfway)
        return ranges(first, stop), np.arange(len(times)).repeat(np.maximum(stop - first, 0))


def make_bins(segments: list[Segment], longest_spacing: float) -> Bins:
    """Lay the segments out, averaging fast cadences up to `longest_spacing`."""
    kinds: list[tuple[str, float, float]] = []
    parts = []
    for segment in segments:
        samples = max(1, int(1.01 * longest_spacing / segment.cadence))
        spacing = samples * segment.cadence
        alike = (m == segment.mission and abs(s / spacing - 1) < 0.02 for m, s, _ in kinds)
        group = next((index for index, same in enumerate(alike) if same), len(kinds))
        if group == len(kinds):
            idle = segment.cadence - min(segment.exposure or np.inf, segment.cadence)
            kinds.append((segment.mission, spacing, spacing - idle))
        if len(segment.time) >= 2 * samples:
            parts.append((group, _lay_out(segment, samples)))

    sizes = [sum(p[3].sum() for g, p in parts if g == group) for group in range(len(kinds))]
    kept = [group for group, size in enumerate(sizes) if size >= FEWEST_BINS]
    if not kept:
        raise InputError("too few points at any one cadence to learn the noise from")
    parts = [(kept.index(group), part) for group, part in parts if group in kept]
    time, flux, excess, observed, opens = (
        np.concatenate([part[i] for _, part in parts]) for i in range(5)
    )
    groups = np.repeat([group for group, _ in parts], [len(part[0]) for _, part in parts])
    spacings, exposures = (np.array([kinds[group][i] for group in kept]) for i in (1, 2))
    return Bins(time, flux, excess, observed, opens, groups.astype(np.int64), spacings, exposures)


def _lay_out(segment: Segment, samples: int) -> tuple[Floats, Floats, Floats, Booleans, Booleans]:
    time, errors = segment.time, segment.flux_err
    variance = np.ones(len(time)) if errors is None else np.square(errors, dtype=float)
    ordinary = _ORDINARY_VARIANCE * _quantile(variance, 0.25)
    means = np.empty((5, len(time)))
    time, flux = (np.require(each, float, ["C", "W"]) for each in (time, segment.flux))
    means = means[:, : _average(time, flux, variance, ordinary, segment.cadence, samples, means)]
    if samples > 1:
        means = means.compress(
            means[1] >= min((samples + 1) // 2, _quantile(means[1], 0.5)), axis=1
        )
    number, elapsed, level = means[0].astype(np.int64), means[2], means[3]
    variance = means[4] / _quantile(means[4], 0.25)

    step = number[1:] - number[:-1]
    long_gap = step > LONGEST_BRIDGED_GAP + 1
    place = running_total(np.where(long_gap, 1, step))
    every = np.arange(place[-1] + 1)
    observed, opens = np.zeros((2, len(every)), dtype=bool)
    observed[place] = True
    opens[place[np.append(True, long_gap)]] = True
    excess = np.zeros(len(every))
    excess[place] = (variance - 1) * (variance > _ORDINARY_VARIANCE)
    times = time[0] + np.interp(every, place, elapsed)
    return times, np.interp(every, place, level), excess, observed, opens


@kernel
def _average(
    time: Floats,
    flux: Floats,
    variance: Floats,
    ordinary: float,
    cadence: float,
    samples: int,
    means: Floats,
) -> int:
    """Returns how many bins have samples. Those above the `ordinary` variance count for less.

    The rows of `means` get each one's number, samples, time from the start, flux and variance.
    """
    count = number = room = points = 0
    total = elapsed = level = spread = 0.0
    for sample in range(len(time)):
        weight = ordinary / max(variance[sample], ordinary)
        points, total = points + 1, total + weight
        elapsed += weight * (time[sample] - time[0])
        level += weight * flux[sample]
        spread += weight * weight * variance[sample]
        # Counting cadences step by step follows the drift that would slip a fixed grid.
        last = sample == len(time) - 1
        room += samples if last else int(np.rint((time[sample + 1] - time[sample]) / cadence))
        if room >= samples:
            means[0, count], means[1, count], means[2, count] = number, points, elapsed / total
            means[3, count], means[4, count] = level / total, spread / total / total
            ahead = int((room + 0.5) / samples)
            count, number, room, points = count + 1, number + ahead, room - ahead * samples, 0
            total = elapsed = level = spread = 0.0
    return count


def _quantile(values: Floats, share: float) -> float:
    place = int(share * len(values))
    return np.partition(values, place)[place]
