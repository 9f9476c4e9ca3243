"""The compiled likelihood of a periodic train of transits, at its best depth."""

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel, subroutine
from transitsig.noise.density import look_up
from transitsig.noise.event_kernels import Series, Tables, locate_duration, measure_event
from transitsig.noise.events import OBSERVED_SHARE

# Real transits differ in depth: through dilution by quarter, spots, and timing variations.
_DEPTH_SCATTER = 0.1
_ORDINARY_SNR = 3.5


@subroutine
def _variance(expected: float) -> float:
    """Of one transit's SNR. In a weak one the scatter of depths is lost in the noise."""
    return 1 + _DEPTH_SCATTER**2 * max(expected**2 - _ORDINARY_SNR**2, 0.0)


@subroutine
def _robust_depth(snr: Floats, root: Floats, count: int, depth: float) -> float:
    """Two steps toward the depth that most transits agree on."""
    for _ in range(2):
        overlap = information = 0.0
        for transit in range(count):
            expected = depth * root[transit]
            variance = _variance(expected)
            misfit = (snr[transit] - expected) ** 2 / variance / _ORDINARY_SNR**2
            weight = root[transit] / variance / (1 + misfit**4)
            overlap += weight * snr[transit]
            information += weight * root[transit]
        depth = max(overlap / information, 0.0)
    return depth


@subroutine
def _ratio(
    transits: Floats, count: int, depth: float, ln_density: Floats, row: int, upper: float
) -> float:
    """Σ ln p₀(sᵢ − A√Dᵢ), with each term widened by the scatter of real depths."""
    snr, root, near_gap, total, widths = transits[0], transits[1], transits[2], 0.0, 1.0
    for transit in range(count):
        expected = depth * root[transit]
        width = np.sqrt(_variance(expected))
        total += look_up(
            ln_density, row, upper, near_gap[transit], (snr[transit] - expected) / width
        )
        widths *= width
        if widths > 1e200:
            total, widths = total - np.log(widths), 1.0
    return total - np.log(widths)


@kernel
def measure_trains(
    series: Series,
    tables: Tables,
    ln_density: Floats,
    excess: float,
    trains: Floats,
    model: Floats,
    transits: Floats,
    out: Floats,
) -> None:
    """For each row (period, epoch, duration) of `trains`, the fields of `Trains` in `out`.

    An empty `ln_density` means Gaussian noise. `excess` is the variance of ΣN over ΣD.
    `transits` is room for each transit's SNR, √D and nearness to gaps.
    """
    shrink, snr, root = 1 / np.sqrt(excess), transits[0], transits[1]
    for train in range(len(trains)):
        period, epoch, duration = trains[train, 0], trains[train, 1], trains[train, 2]
        first = int(np.ceil((series.time[0] - duration - epoch) / period))
        last = min(int((series.time[-1] + duration - epoch) // period), first + len(snr) - 1)
        row, upper = locate_duration(tables, duration)
        count = observed = 0
        overlap = clipped = information = seen = moment = square = 0.0
        for number in range(first, last + 1):
            own, weight, covered, transits[2, count] = measure_event(
                series, tables, epoch + number * period, duration, row, upper, model
            )
            if weight > 0:
                root[count] = np.sqrt(weight)
                snr[count] = shrink * own / root[count]
                overlap += shrink * own
                clipped += min(max(snr[count], -_ORDINARY_SNR), _ORDINARY_SNR) * root[count]
                information += weight
                count += 1
                observed += covered >= OBSERVED_SHARE
                seen += covered
                moment += covered * number
                square += covered * number * number
        information, seen = max(information, 1e-300), max(seen, 1e-300)
        depth = max(overlap / information, 0.0)
        energy = depth**2 * information / 2
        if len(ln_density) and count:
            best = _robust_depth(snr, root, count, depth)
            energy = _ratio(transits, count, best, ln_density, row, upper)
            # With an outsize event the likelihood has two peaks: believe it, or the others.
            modest = max(clipped / information, 0.0)
            if abs(depth - modest) * np.sqrt(information) > 0.7:
                modest = _robust_depth(snr, root, count, modest)
                energy = max(energy, _ratio(transits, count, modest, ln_density, row, upper))
            energy = max(energy - _ratio(transits, count, 0.0, ln_density, row, upper), 0.0)
        out[train, 0], out[train, 1] = energy, overlap / np.sqrt(information)
        out[train, 2], out[train, 3] = depth / shrink, observed
        out[train, 4] = moment / seen
        out[train, 5] = np.sqrt(max(square / seen - (moment / seen) ** 2, 0.0))
