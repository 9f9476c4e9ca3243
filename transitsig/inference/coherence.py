"""How much noisier a fold is than the sum of its transits, which the scan takes as independent."""

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.transit import Ephemeris
from transitsig.inference.likelihood import FoldScale
from transitsig.noise.events import STRONG_SNR, Events

_FEWEST_TRANSITS = 6
_LONGEST_COHERENT_PERIOD = 15.0  # days; slower variability has no power at a transit's time scale
_MOST_PHASES = 32
_MEDIAN_CHI2 = 0.455
_MEDIAN_EFFICIENCY = 0.37
_SIGMA = 2.0
_LARGEST_SNR = 3.5
_MODE_LENGTH = 4 / 3  # resolutions: the integral of the squared autocorrelation of the SNR
_LARGEST_OWN_SHARE = 0.6


def fold_scale(events: Events, ephemeris: Ephemeris) -> FoldScale:
    """How this train departs from a sum of independent transits.

    Both factors depart from 1 beside gaps, where the tables' D is only interpolated, and when the
    noise remembers the last transit. The variance also does when the star itself varies at this
    period, which shows at the other phases of the fold.
    """
    noise = events.noise
    times = events.transit_times(ephemeris)
    overlap, information, _ = events.measure(times, ephemeris.duration)
    if not information.any():
        return FoldScale()
    response = noise.precision.weigh(-events.train(times, ephemeris.duration))
    whole = events.measure(times, ephemeris.duration, response)[0].sum()  # mᵀC⁻¹m of the train
    gain = variance = max(float(whole / information.sum()), 0.25)
    # Around deep eclipses the filter rings at every phase, which is no sign of variability.
    if not noise.empirical or events.is_deep(ephemeris):
        return FoldScale(gain, variance)
    seen = information > 0
    if not events.reference:
        variance *= _own_share(events, ephemeris, overlap, information, gain)
    if seen.sum() >= _FEWEST_TRANSITS and ephemeris.period <= _LONGEST_COHERENT_PERIOD:
        # Where the signal has been removed, that is cleaner than taking its template away.
        rest = events.reference or events
        residual = rest.noise.weighted
        if rest is events:
            residual = residual - response * overlap.sum() / whole
        variance *= _variability(rest, ephemeris, times[seen], residual, gain)
    return FoldScale(gain, variance)


def _own_share(
    events: Events, ephemeris: Ephemeris, overlap: Floats, information: Floats, excess: float
) -> float:
    """Undo what the peak itself added to the noise, which was learned with it in the data.

    Among M modes of unknown variance, the log likelihood ratio is −(M/2) ln(1 − SNR²/M).
    """
    learned = overlap[overlap**2 < STRONG_SNR**2 * information].sum()
    modes = events.series.watched[-1] / (_MODE_LENGTH * events.resolution(ephemeris.duration))
    share = np.clip(learned**2 / information.sum() / excess / modes, 1e-9, _LARGEST_OWN_SHARE)
    return float(-share / np.log1p(-share))


def _variability(
    events: Events, ephemeris: Ephemeris, times: Floats, residual: Floats, expected: float
) -> float:
    """The variance of the SNR at other phases, as far as it is clearly above 1."""
    room = ephemeris.period - 2 * ephemeris.duration
    resolution = float(events.resolution(ephemeris.duration))
    count = int(np.clip(room / resolution, 3, _MOST_PHASES))
    phases = ephemeris.duration + room * (np.arange(count) + 0.5) / count
    overlap, information, _ = events.measure(times[:, None] + phases, ephemeris.duration, residual)
    seen = information.sum(axis=0) > 0
    if not seen.any():
        return 1.0
    # Clipped, so that glitches and other planets' deep transits do not count; a median, so that
    # a secondary eclipse does not.
    limit = _LARGEST_SNR * np.sqrt(information)
    overlap = np.clip(overlap, -limit, limit)
    chi2 = np.median(overlap.sum(axis=0)[seen] ** 2 / information.sum(axis=0)[seen]) / expected
    independent = _MEDIAN_EFFICIENCY * min(seen.sum(), room / resolution / 1.5)
    chance = 1 + _SIGMA * np.sqrt(2 / max(independent, 1))
    variance = float(chi2 / _MEDIAN_CHI2)
    return float(np.interp(variance / chance, [1, 1.5], [1, 1.5 * chance], right=variance))
