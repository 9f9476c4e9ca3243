"""Noise that changes with time: the running variance of single-event SNRs."""

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.noise.spectrum import running_sum

_BLOCK = 8  # table entries; neighbouring blocks are close to independent
_WINDOWS = (101, 13)  # blocks: the quarter or sector, then days
_CAP = 9.0  # on SNR², so that a transit or a glitch does not pass for a noisy spell
_CAPPED_MEAN = 0.99501
_FEWEST_BLOCKS = 8


def running_variance(snr: Floats, counts: Booleans) -> Floats:
    """The variance around each entry, shrunk to 1 unless the data show that it changes.

    Only entries where `counts` is true are used, and each block is left out of its own estimate.
    """
    blocks = -(-len(snr) // _BLOCK)
    square, weight = np.zeros((2, blocks * _BLOCK), dtype=np.float32)
    square[: len(snr)], weight[: len(snr)] = snr**2 * counts, counts
    ones = np.ones(_BLOCK, dtype=np.float32)
    table, number = square.reshape(blocks, _BLOCK), weight.reshape(blocks, _BLOCK) @ ones
    if (number > 0).sum() < _FEWEST_BLOCKS:
        return np.ones(len(snr))

    def block_sums(variance: Floats) -> Floats:
        return np.minimum(table / variance[:, None].astype(np.float32), _CAP) @ ones / _CAPPED_MEAN

    variance = np.ones(blocks)
    for _ in range(2):  # twice, as the cap depends on the level
        variance *= max(block_sums(variance).sum() / number.sum(), 1e-4)
    # In Gaussian noise the spectrum has already measured this level, and with more data.
    departure = np.log(variance[0]) ** 2 * number.sum() / 3
    variance **= max(0.0, 1 - 4 / max(departure, 1e-9))
    for window in _WINDOWS:
        if blocks > 2 * window:
            variance *= _local_factor(block_sums(variance), number, window)
    return np.interp(np.arange(len(snr)), _BLOCK * (np.arange(blocks) + 0.5) - 0.5, variance)


def _local_factor(total: Floats, number: Floats, window: int) -> Floats:
    """Predict each block from its neighbours, trusting them as far as that works."""
    excess = total - number * total.sum() / number.sum()
    around = running_sum(excess, window) - excess
    neighbours = running_sum(number, window) - number
    guess = around / (neighbours + _BLOCK * window / 8)
    # The slope of each block's excess on its neighbours', less its own uncertainty.
    spread = max(number @ guess**2, 1e-12)
    slope, error = excess @ guess / spread, np.sqrt(2 * (excess**2 @ guess**2)) / spread
    trust = np.clip(slope * (1 - (1.5 * error / slope) ** 2), 0, 1.15) if slope > 0 else 0.0
    return np.maximum(1 + trust * guess, 0.1)
