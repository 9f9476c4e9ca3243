"""Find points that were made up to fill gaps. They have no transits, and the wrong noise."""

import math

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, median
from transitsig.readers.order import quantile, sample

_LN_CHANCE = math.log(1e-10)  # that real noise is as smooth for as long, at any one point
_DECIMALS = 10.0 ** np.arange(8)
_BLOCK = 16
_NOISE_RATIO = 2.0  # lightkurve's is the root of 13 in a quiet star
_SIGMA_PER_STEP = 1.048  # of white noise, over the median change from point to point
_LN_ODDS_OF_EDGE = 7.0


def find_filled(time: Floats, flux: Floats, errors: Floats | None) -> Booleans:
    """For points in time order. Short fills are not told from noise, and do little harm."""
    filled = _smooth_runs(flux, order=4)
    if filled is None:
        filled = _smooth_runs(flux, order=1)
    if filled is not None and filled.any():
        return filled
    steps = np.diff(time)
    # Noise may fill gaps too, as from lightkurve's fill_gaps(), but then hardly a gap is left.
    if steps.max() > 10 * median(sample(steps)):
        return np.zeros(len(flux), bool)
    filled = _noise_with_smooth_errors(flux, errors)
    return filled if filled.any() else _noise_about_the_mean(flux)


def _runs(flags: Booleans) -> tuple[Integers, Integers]:
    """Where each run of True starts and stops."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _resolution(values: Floats) -> float:
    """The step to which the values may have been rounded: a decimal's, or single precision's."""
    some = sample(values, 20)
    scaled = some * _DECIMALS[:, None]
    exact = np.abs(scaled - np.rint(scaled)).max(axis=1) < 1e-6
    largest = 1.5 * quantile(np.abs(some), 0.8)  # but for corrupt values
    decimal = 1 / _DECIMALS[exact.argmax()] if exact.any() else 0.0
    return float(max(decimal if decimal < largest else 0.0, 2**-23 * largest))


def _smooth_runs(values: Floats, order: int) -> Booleans | None:
    """Runs whose differences of this order vanish. None if the rounding is too coarse to tell.

    The fourth vanish for a constant, a line and a cubic spline alike.
    """
    differences = np.abs(np.diff(values, order))
    rounding = _resolution(values) * (2 ** (order - 1) if order > 1 else 0.5)
    smooth, filled = differences <= rounding, np.zeros(len(values), bool)
    if not (smooth[2:] & smooth[1:-1] & smooth[:-2]).any() or smooth.all():
        return filled
    # The density of small differences in real data, from the tenth of them just above rounding.
    chance = 0.1 * rounding / (quantile(differences[~smooth], 0.1) - rounding)
    if order == 1:  # how often a value that has just changed is repeated
        chance = (1 + np.sum(smooth[1:] & ~smooth[:-1])) / np.sum(~smooth)
    if not 0 < chance < 0.25:
        return None
    starts, stops = _runs(smooth)
    long = stops - starts >= max(3, _LN_CHANCE / math.log(2 * chance))
    for first, last in zip(starts[long], stops[long] + order - 1, strict=True):
        # A line starts and ends on real points. A constant does not.
        filled[first + (values[first] != values[first + 1]) : last] = True
        filled[last] = values[last] == values[last - 1]
    return filled


def _noise_with_smooth_errors(flux: Floats, errors: Floats | None) -> Booleans:
    """lightkurve interpolates the error bars, and draws the flux about the mean."""
    filled = np.zeros(len(flux), bool)
    smooth = None if errors is None else _smooth_runs(errors, order=2)
    if errors is None or smooth is None:
        return filled
    mean = flux.mean()
    for start, stop in zip(*_runs(smooth), strict=True):
        offsets = flux[start:stop] - mean
        rms = math.sqrt(np.mean(offsets**2))
        centred = abs(offsets.mean()) < 4 * rms / math.sqrt(stop - start) + 0.1 * rms
        inside = start > 1 and stop < len(flux) - 1
        filled[start:stop] = centred and inside and errors[start] != errors[stop - 1]
    return filled


def _noise_about_the_mean(flux: Floats) -> Booleans:
    """Stretches of white noise about the mean, far quieter or louder than the data at both ends."""
    none = np.zeros(len(flux), bool)
    offsets = flux - flux.mean()
    blocks = offsets[: len(flux) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    if len(blocks) < 12:
        return none
    noise = np.sqrt(np.mean(np.diff(blocks) ** 2, axis=1) / 2)
    rms = np.sqrt(np.mean(blocks**2, axis=1))
    # By medians, or a few short transits there would make all the rest look too quiet.
    ends = [
        _SIGMA_PER_STEP * median(np.abs(np.diff(part.ravel())))
        for part in (blocks[:3], blocks[-3:])
    ]
    quiet = rms < min(ends) / _NOISE_RATIO
    # A loud fill has the scatter of the whole light curve, as no flare or transit has for long.
    loud = (noise > _NOISE_RATIO * max(ends)) & (np.abs(np.log(noise / offsets.std())) < 0.4)
    for unlike in (quiet, loud):
        unlike = unlike & np.r_[False, unlike[:-1]] & np.r_[unlike[1:], False]
        if not unlike.any():
            continue
        level, drawn = median(rms[unlike]), blocks[unlike]
        white = abs(np.mean(drawn[:, 1:] * drawn[:, :-1])) < level**2 * (0.05 + 3 / drawn.size**0.5)
        as_drawn = level < min(ends) or abs(math.log(level / offsets.std())) < 0.15
        real = noise[np.abs(np.log(noise / level)) > math.log(_NOISE_RATIO)]
        if white and as_drawn and len(real):
            return _likeliest_runs(_ln_odds_of_fill(offsets, level, median(real)))
    return none


def _ln_odds_of_fill(offsets: Floats, drawn_noise: float, real_noise: float) -> Floats:
    """For each point: drawn about the mean, against following the nearer of its neighbours."""
    steps = np.abs(np.diff(offsets, prepend=np.inf, append=np.inf))
    nearer = np.minimum(steps[1:], steps[:-1]) / real_noise
    as_real = -np.minimum(nearer**2 / 2, 4) - math.log(real_noise)
    return -((offsets / drawn_noise) ** 2) / 2 - math.log(drawn_noise) - as_real


def _likeliest_runs(ln_odds: Floats) -> Booleans:
    """Viterbi's path through two states, at a fixed cost for each change."""
    lead, leads = -math.inf, []  # of the best path that ends in a fill, over the best that does not
    for gain in ln_odds.tolist():
        lead = min(max(lead, -_LN_ODDS_OF_EDGE), _LN_ODDS_OF_EDGE) + gain
        leads.append(lead)
    filled, state = [], False
    for lead in reversed(leads):
        state = lead > 0 if abs(lead) > _LN_ODDS_OF_EDGE else state
        filled.append(state)
    return np.array(filled[::-1])
