"""Dropouts, steps, flares and ramps at gaps: where a one-sided exponential beats every transit."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.compiled import kernel
from transitsig.noise.cells import LONGEST_BRIDGED_GAP, ranges
from transitsig.noise.event_kernels import measure_models
from transitsig.noise.events import STRONG_SNR, Events

DECAY_CELLS = np.array([1.5, 4.0, 10.0, 28.0, 80.0])
_DEFECT_SNR = 4.3
_CHI2_MARGIN = 4.0
_SHAPE_MARGIN = 0.05  # of χ²: no template fits a strong transit perfectly
_DECAYS_MODELLED = 5
_MOST_SUSPECTS = 2000
_STRIDE = 7
_MEDIAN_CHI2 = 0.455


class Suspects(NamedTuple):
    """Exponentials that start at a cell and decay forward (direction 1) or backward (-1)."""

    cell: Integers
    direction: Integers
    decay: Floats  # cells
    chi2: Floats

    def take(self, which: Integers | Booleans) -> "Suspects":
        return Suspects(*(column[which] for column in self))


def find_defects(events: Events, starting_in: Booleans | None = None) -> Booleans:
    """The cells to mask."""
    suspects = _strongest_exponentials(events)
    if starting_in is not None:
        suspects = suspects.take(starting_in[suspects.cell])
    rival = _best_transit_chi2(events, suspects)
    defects = suspects.take(suspects.chi2 > rival * (1 + _SHAPE_MARGIN) + _CHI2_MARGIN)
    # Mask until the rest of the decay is lost in the noise. A long mask cuts the series in two,
    # which takes care of a step of any size.
    length = np.ceil(defects.decay * np.log(np.sqrt(defects.chi2) / 1.5)).astype(int)
    length = np.minimum(length, LONGEST_BRIDGED_GAP + 1)
    ends = defects.cell - defects.direction, defects.cell + defects.direction * length
    mask = np.zeros(len(events.series.time), dtype=bool)
    mask[np.clip(ranges(np.minimum(*ends), np.maximum(*ends) + 1), 0, len(mask) - 1)] = True
    return mask


def find_strong_events(events: Events) -> tuple[Booleans, Booleans]:
    """The cells of the dips, and of the bumps, that are significant on their own."""
    found = []
    for table in events.tables:
        peaks = _local_maxima(abs(table.snr), STRONG_SNR)
        found.append((table.time[peaks], np.full(len(peaks), table.duration), table.snr[peaks]))
    time, duration, snr = np.concatenate(found, axis=1)

    def cells_of(sign: int, clearance: float) -> Booleans:
        room = clearance * duration
        best = _unrivalled(time - room, time + room, abs(snr)) & (sign * snr > 0)
        reach = (0.85 * duration + events.series.exposure.max())[best]
        return events.noise.cells.within(time[best] - reach, time[best] + reach)

    # The filter puts bumps on either side of a dip, so a real one must stand further apart.
    return cells_of(1, 1.0), cells_of(-1, 2.0)


def _local_maxima(values: Floats, above: float) -> Integers:
    high = np.flatnonzero(values[1:-1] > above) + 1
    return high[(values[high] >= values[high - 1]) & (values[high] > values[high + 1])]


def _unrivalled(start: Floats, end: Floats, strength: Floats) -> Booleans:
    """The spans that no stronger span overlaps."""
    edges, places = np.unique(np.concatenate([start, end]), return_inverse=True)
    best = np.zeros(len(start), dtype=bool)
    first, last = places[: len(start)].copy(), places[len(start) :].copy()
    _claim(first, last, np.argsort(-strength), np.zeros(len(edges), dtype=bool), best)
    return best


@kernel
def _claim(
    first: Integers, last: Integers, order: Integers, taken: Booleans, won: Booleans
) -> None:
    for span in order:
        won[span] = True
        for place in range(first[span], last[span] + 1):
            won[span] &= not taken[place]
        if won[span]:
            for place in range(first[span], last[span] + 1):
                taken[place] = True


@kernel
def _decaying_sums(weighted: Floats, piece_of: Integers, ratio: float, sums: Floats) -> None:
    """N of an exponential that starts at each cell: row 0 decays forward, row 1 backward."""
    last = len(weighted) - 1
    sums[0, last], sums[1, 0] = weighted[last], weighted[0]
    for cell in range(1, last + 1):
        back = last - cell
        carry = ratio if piece_of[back] == piece_of[back + 1] else 0.0
        sums[0, back] = weighted[back] + carry * sums[0, back + 1]
        carry = ratio if piece_of[cell] == piece_of[cell - 1] else 0.0
        sums[1, cell] = weighted[cell] + carry * sums[1, cell - 1]


def _strongest_exponentials(events: Events) -> Suspects:
    noise, pieces = events.noise, events.noise.precision.pieces
    sums, found = np.empty((2, len(noise.weighted))), []
    # Near a gap D is less than its stationary value, so the cells there are always tried.
    usable = np.r_[False, pieces.usable, False]
    long_gap = pieces.missing[3:][pieces.missing[3:] - pieces.missing[:-3] == 3]
    after = np.concatenate([pieces.start, long_gap[usable[long_gap + 2]] + 1])
    before = np.concatenate([pieces.stop - 1, long_gap[usable[long_gap - 3]] - 4])
    for decay in DECAY_CELLS:
        _decaying_sums(noise.weighted, pieces.of_cell, np.exp(-1 / decay), sums)
        # The variance changes slowly, so every so many cells are enough to follow it.
        scale = events.inverse_variance(noise.cells.time[::_STRIDE], 2 * decay * events.series.step)
        scale = np.repeat(scale, _STRIDE)[: sums.shape[1]]
        rough = sums**2 * (scale / _stationary_information(events, decay)[noise.cells.group])
        # While a huge defect distorts the spectrum, ordinary variability must not pass for one.
        excess = max(
            1, np.median(rough[0, ::_STRIDE][pieces.usable[::_STRIDE]]) / _MEDIAN_CHI2 / 1.1
        )
        for row, (direction, edges) in enumerate([(1, after), (-1, before)]):
            chi2 = rough[row]
            peaks = _local_maxima(chi2, 0.85 * excess * _DEFECT_SNR**2)
            peaks = peaks[_unrivalled(peaks - decay / 2, peaks + decay / 2, chi2[peaks])]
            peaks = peaks[np.argsort(-chi2[peaks])[:_MOST_SUSPECTS]]
            cell = np.concatenate([peaks, edges[chi2[edges] > 2]])
            exact = sums[row, cell] ** 2 * scale[cell] / excess
            exact /= _information(events, cell, direction, decay)
            found.append((cell, np.full(len(cell), direction), np.full(len(cell), decay), exact))
    suspects = Suspects(*(np.concatenate(column) for column in zip(*found, strict=True)))
    suspects = suspects.take(suspects.chi2 > _DEFECT_SNR**2)
    reach = suspects.decay + 2
    return suspects.take(_unrivalled(suspects.cell - reach, suspects.cell + reach, suspects.chi2))


def _stationary_information(events: Events, decay: float) -> Floats:
    ratio, values = np.exp(-1 / decay), []
    for spectrum in events.noise.spectra:
        toeplitz = spectrum.toeplitz
        lag = abs(np.arange(len(toeplitz)) - spectrum.order)
        values.append(toeplitz @ ratio**lag / (1 - ratio**2))
    return np.array(values)


def _information(events: Events, cell: Integers, direction: int, decay: float) -> Floats:
    precision = events.noise.precision
    piece_of, length = precision.pieces.of_cell, int(_DECAYS_MODELLED * decay)
    first = np.maximum(cell if direction > 0 else cell - length + 1, 0)
    covered = np.minimum(first[:, None] + np.arange(length), len(piece_of) - 1)
    elapsed = direction * (covered - cell[:, None])
    own = (elapsed >= 0) & (piece_of[covered] == piece_of[cell, None])
    models = np.exp(-abs(elapsed) / decay) * (own & precision.pieces.usable[covered])
    information = np.empty(len(cell))
    measure_models(precision.layout, precision.nearby(), first, models, information)
    return np.where(information > 0, information, np.inf)


def _best_transit_chi2(events: Events, suspects: Suspects) -> Floats:
    """The best transit that has a contact at the jump, or that rings as far as it."""
    cells, shortest = events.noise.cells, events.series.step
    exposure = cells.exposure[suspects.cell]
    jump = cells.time[suspects.cell] - suspects.direction * exposure / 2
    count = int(np.log(events.noise.durations[-1] / shortest) / np.log(1.2)) + 3
    durations = shortest * 1.2 ** np.arange(count)[:, None, None]
    # Limb darkening and a grazing chord put the steepest slope inside the contacts.
    inside = np.array([0.5, 0.42, 0.3, -0.3, -0.42, -0.5])[:, None] * durations
    times = jump + inside + np.array([-0.5, 0.5])[:, None, None, None] * exposure
    best = events.snr(times, durations).max(axis=(0, 1, 2), initial=0)
    for table in events.tables:
        near = np.searchsorted(table.time, jump) + np.arange(-4, 4)[:, None]
        near = np.clip(near, 0, len(table.time) - 1)
        close = abs(table.time[near] - jump) <= 4 * table.step
        best = np.maximum(best, (table.snr[near] * close).max(axis=0))
    return best**2
