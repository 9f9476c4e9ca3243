"""Noise that changes with time: the running variance of single-event SNRs."""

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel, routine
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
    _learn(
        tables,
        entries,
        whiteness,
        _LEAST_FILTERED_LEVEL if filtered else _LEAST_LEVEL,
        np.empty((5, blocks)),
    )


@kernel
def copy_variance(source: Tables, tables: Tables, entries: Entries) -> None:
    for entry, place in enumerate(entries.place):
        tables.factors[place, INVERSE_VARIANCE] = source.factors[place, INVERSE_VARIANCE]
        entries.snr[entry] *= np.sqrt(source.factors[place, INVERSE_VARIANCE])


@kernel
def _learn(tables: Tables, entries: Entries, whiteness: Floats, least: float, work: Floats) -> None:
    factors = tables.factors
    for table in range(len(tables.durations)):
        first, stop = entries.first[table], entries.first[table + 1]
        snr, covered = entries.snr[first:stop], entries.covered[first:stop]
        if table:
            rate = tables.steps[table] / tables.steps[0]
            for entry in range(len(snr)):
                place = entries.place[first + entry]
                slot = min(int((place - tables.offsets[table]) * rate), tables.offsets[1] - 1)
                if factors[slot, INVERSE_VARIANCE] > 0:
                    start = 1 + whiteness[table] * (1 / factors[slot, INVERSE_VARIANCE] - 1)
                    factors[place, INVERSE_VARIANCE] = 1 / start
                    snr[entry] /= np.sqrt(start)

        blocks = (len(snr) + _BLOCK - 1) // _BLOCK
        variance = work[0, :blocks]
        _block_variance(snr, covered, least, variance, work)
        for entry in range(len(snr)):
            position = min(max((entry + 0.5) / _BLOCK - 0.5, 0.0), blocks - 1.0)
            low, high = variance[int(position)], variance[min(int(position) + 1, blocks - 1)]
            own = low + (position - int(position)) * (high - low)
            factors[entries.place[first + entry], INVERSE_VARIANCE] /= own
            snr[entry] /= np.sqrt(own)


@routine
def _block_variance(
    snr: Floats, covered: Floats, least: float, variance: Floats, work: Floats
) -> None:
    """Constant unless the data show that it changes. No block informs its own departure."""
    total, number = work[1, : len(variance)], work[2, : len(variance)]
    variance[:] = 1
    for step in range(2 + len(_WINDOWS)):
        window = _WINDOWS[max(step - 2, 0)]
        if step >= 2 and len(variance) <= 2 * window:
            continue
        everything = count = 0.0
        for block in range(len(variance)):
            own = seen = 0.0
            for entry in range(block * _BLOCK, min((block + 1) * _BLOCK, len(snr))):
                counts = covered[np.uintp(entry)] >= OBSERVED_SHARE
                own += counts * min(snr[np.uintp(entry)] ** 2, _CAP * variance[block])
                seen += counts
            total[block], number[block] = own / variance[block] / _CAPPED_MEAN, seen
            everything += total[block]
            count += seen
        if count < _FEWEST_BLOCKS * _BLOCK / 2:
            return
        if step >= 2:
            _follow(total, number, everything / count, window, variance, work)
            continue
        variance[:] = variance[0] * max(
            everything / count, least / variance[0]
        )  # twice, as the cap depends on it


@routine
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
