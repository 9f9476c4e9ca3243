"""Noise that changes with time: the running variance of single-event SNRs."""

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import in_parts, kernel, subroutine
from transitsig.events.kernels import INVERSE_VARIANCE, OBSERVED_SHARE, Tables
from transitsig.events.tabulation import Entries

_BLOCK = 8  # table entries; neighbouring blocks are close to independent
_WINDOWS = (101, 13)  # blocks: the quarter or sector, then days
_CAP = 9.0  # on SNR², so that a transit or a glitch does not pass for a noisy spell
_CAPPED_MEAN = 0.99501
_LEAST_LEVEL = 0.9  # below it the spectrum is too high at some frequencies only, not at a train's
_LEAST_FILTERED_LEVEL = 1.1  # a filter also leaves ripples that no smooth spectrum follows
_FEWEST_BLOCKS = 8


def learn_variance(tables: Tables, entries: Entries, whiteness: Floats, filtered: bool) -> None:
    """Put the running variance into the tables, and take it out of the SNRs.

    `whiteness` is the share of each duration's noise that is white. The shortest events measure
    that part best, so the others start from what they found.
    """
    blocks = int((entries.first[1:] - entries.first[:-1]).max()) // _BLOCK + 2
    least = _LEAST_FILTERED_LEVEL if filtered else _LEAST_LEVEL

    def work(first: int, stop: int) -> None:
        each = np.empty((2, blocks * _BLOCK), dtype=np.float32)
        _learn(
            tables, entries, first, stop, whiteness, least, each[0], each[1], np.empty((5, blocks))
        )

    work(0, 1)
    in_parts(lambda a, b: work(a + 1, b + 1), len(tables.durations) - 1, 20 * len(entries.snr))


@kernel
def copy_variance(source: Tables, tables: Tables, entries: Entries) -> None:
    for entry, place in enumerate(entries.place):
        tables.factors[place, INVERSE_VARIANCE] = source.factors[place, INVERSE_VARIANCE]
        entries.snr[entry] *= np.sqrt(source.factors[place, INVERSE_VARIANCE])


@kernel
def _learn(
    tables: Tables,
    entries: Entries,
    first_table: int,
    stop_table: int,
    whiteness: Floats,
    least: float,
    inverse: Floats,
    squares: Floats,
    work: Floats,
) -> None:
    factors, one = tables.factors, np.float32(1)
    for table in range(first_table, stop_table):
        first, stop = entries.first[table], entries.first[table + 1]
        snr, covered = entries.snr[first:stop], entries.covered[first:stop]
        place, blocks = entries.place[first:stop], (stop - first + _BLOCK - 1) // _BLOCK
        rate, white = tables.steps[table] / tables.steps[0], np.float32(whiteness[table])
        offset, last = tables.offsets[table], tables.offsets[1] - 1
        variance, number = work[0, :blocks], work[2]
        number[:blocks] = squares[len(snr) : blocks * _BLOCK] = 0
        for entry in range(len(snr)):
            slot = np.uintp(min(int((place[entry] - offset) * rate), last))
            shortest, counts = factors[slot, INVERSE_VARIANCE], covered[entry] >= OBSERVED_SHARE
            own = shortest / (shortest + white * (one - shortest)) if shortest > 0 else one
            inverse[entry], squares[entry] = own, snr[entry] * snr[entry] * own if counts else 0
            number[entry // _BLOCK] += counts

        _block_variance(squares, least, variance, work)
        for block in range(blocks + 1):  # from the middle of one block to that of the next
            low, high = variance[max(block - 1, 0)], variance[min(block, blocks - 1)]
            middle, slope = block * _BLOCK - _BLOCK // 2, (high - low) / _BLOCK
            for entry in range(max(middle, 0), min(middle + _BLOCK, len(snr))):
                at = np.uintp(entry)
                own = inverse[at] / np.float32(low + (entry + 0.5 - middle) * slope)
                factors[np.uintp(place[at]), INVERSE_VARIANCE] = own
                snr[at] *= np.sqrt(own)


@subroutine
def _block_variance(squares: Floats, least: float, variance: Floats, work: Floats) -> None:
    """Constant unless the data show that it changes. No block informs its own departure."""
    total, number = work[1, : len(variance)], work[2, : len(variance)]
    variance[:] = 1
    for step in range(2 + len(_WINDOWS)):
        window = _WINDOWS[max(step - 2, 0)]
        if step >= 2 and len(variance) <= 2 * window:
            continue
        everything = count = 0.0
        for block in range(len(variance)):
            own, cap = np.float32(0), np.float32(_CAP * variance[block])
            for entry in range(_BLOCK):
                own += min(squares[np.uintp(block * _BLOCK + entry)], cap)
            total[block] = own / variance[block] / _CAPPED_MEAN
            everything += total[block]
            count += number[block]
        if count < _FEWEST_BLOCKS * _BLOCK / 2:
            return
        if step >= 2:
            _follow(total, number, everything / count, window, variance, work)
            continue
        variance[:] = variance[0] * max(
            everything / count, least / variance[0]
        )  # twice, as the cap depends on it


@subroutine
def _follow(
    total: Floats, number: Floats, mean: float, window: int, variance: Floats, work: Floats
) -> None:
    """Predict each block from its neighbours, trusting them as far as that works."""
    excess, guess, half, blocks = work[3], work[4], window // 2, len(variance)
    around = neighbours = spread = slope = error = 0.0
    for ahead in range(blocks + half):
        if ahead < blocks:
            excess[ahead] = total[ahead] - number[ahead] * mean
            around += excess[ahead]
            neighbours += number[ahead]
        if ahead >= window:
            around -= excess[ahead - window]
            neighbours -= number[ahead - window]
        if ahead >= half:
            block = ahead - half
            own = (around - excess[block]) / (neighbours - number[block] + window)
            guess[block] = own
            spread += number[block] * own**2
            slope += excess[block] * own
            error += 2 * (excess[block] * own) ** 2
    if slope > 0:  # of each block's excess on its neighbours', less its own uncertainty
        trust = min(max(slope / spread * (1 - 1.5**2 * error / slope**2), 0.0), 1.15)
        for block in range(blocks):
            variance[block] *= max(1 + trust * guess[block], 0.1)
