"""What else repeats at a candidate's period: a secondary eclipse or a bump."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from transitsig.core.arrays import Floats, Integers
from transitsig.core.transit import Ephemeris, template
from transitsig.inference.fit_series import Series, ratio
from transitsig.stats.significance import log_p_from_false_alarms, sigma_from_log_p
from transitsig.vetting.fold import Fold

_DURATION_FACTORS = (0.5, 1.0, 2.0)
_TRIALS_PER_DURATION = 10  # independent dips tried in one duration's worth of phase
_WORTH_A_SECOND_LOOK = 2.0  # sigma
_LEAST_COVERAGE = 0.3


@dataclass(frozen=True)
class Feature:
    """A dip or a bump at one phase. The depth is positive for either."""

    phase: float
    duration: float
    trials: float = 1.0
    depth: float = math.nan
    depth_err: float = math.nan
    snr: float = math.nan  # discounted if its events disagree, or if one of them carries it

    @property
    def sigma(self) -> float:
        ln_expected = float(log_ndtr(-self.snr)) + math.log(self.trials)
        return max(sigma_from_log_p(log_p_from_false_alarms(ln_expected)), 0.0)


_NO_FEATURE = Feature(math.nan, math.nan)


def secondary_eclipse(fold: Fold) -> Feature:
    """The most significant other dip. Half of the prior sits at phase 0.5."""
    duration = fold.ephemeris.duration
    trials = 2 * _TRIALS_PER_DURATION * fold.ephemeris.period / duration
    residual = fold.without_phase_curve(0.5, duration)
    folded, places = fold.fold(residual), [Feature(0.5, duration, 2.0)]
    places += [_highest(fold, folded, duration * factor, trials) for factor in _DURATION_FACTORS]
    dips = [_measure(fold, residual, place) for place in places]
    best = max(
        (dip for dip in dips if math.isfinite(dip.depth)),
        key=lambda dip: max(dip.snr, 0) ** 2 / 2 - math.log(dip.trials),
        default=_NO_FEATURE,
    )
    if not best.sigma > _WORTH_A_SECOND_LOOK:
        return best
    # The filter's ringing around a strong dip can pass for a phase curve: the smoother fold wins.
    detrended = fold.without_phase_curve(best.phase, best.duration)
    residuals = [fold.residual] if detrended is fold.residual else [fold.residual, detrended]
    roughness = [_roughness(fold, residual, best) for residual in residuals]
    best = _measure(fold, residuals[int(np.argmin(roughness))], best)
    return replace(best, snr=best.snr / min(roughness))


def brightening(fold: Fold) -> Feature:
    inverted = -fold.residual
    return _measure(fold, inverted, _highest(fold, fold.fold(inverted), fold.ephemeris.duration, 1))


def _scan(fold: Fold, folded: Floats, duration: float) -> Floats:
    """A dip's SNR at each phase, up to a factor. NaN near the transit and in gaps."""
    step = fold.ephemeris.period / fold.size
    reach = min(math.ceil(duration / step / 2), fold.size // 2)
    shape = template(step * np.arange(-reach, reach + 1), duration, step)
    around = np.arange(-reach, fold.size + reach) % fold.size
    signal = -np.convolve(folded[around], shape, "valid")
    weight = np.convolve(fold.folded_exposure[around], shape**2, "valid")
    clear = fold.days_from(0.0) > fold.clearance + duration / 2
    return signal / np.sqrt(np.where(clear & (weight > 0.2 * weight.max()), weight, np.nan))


def _highest(fold: Fold, folded: Floats, duration: float, trials: float) -> Feature:
    scan = _scan(fold, folded, duration)
    if np.isnan(scan).all():
        return _NO_FEATURE
    return Feature(float(fold.phase[np.nanargmax(scan)]), duration, trials)


def _train(fold: Fold, place: Feature) -> tuple[Ephemeris, Integers, Floats]:
    """The events at one phase, the cells that they touch, and the template there."""
    period = fold.ephemeris.period
    train = Ephemeris(period, fold.ephemeris.epoch + place.phase * period, place.duration)
    reach = (place.duration + fold.exposure.max() + period / fold.size) / 2
    during = np.flatnonzero((fold.days_from(place.phase) < reach)[fold.bins])
    offset = train.offset(fold.time[during])
    return train, during, template(offset, place.duration, fold.exposure[during])


def _measure(fold: Fold, residual: Floats, place: Feature) -> Feature:
    train, during, shape = _train(fold, place)
    if not len(during):
        return _NO_FEATURE
    numbers, event = np.unique(train.number(fold.time[during]), return_inverse=True)
    signal = -np.bincount(event, shape * residual[during])
    _, weight, coverage = fold.events.measure(train.epoch + train.period * numbers, train.duration)
    weight *= coverage > _LEAST_COVERAGE
    if not weight.any():
        return _NO_FEATURE
    depths = Series(ratio(signal, weight), weight, np.ones((len(signal), 1)))
    widened = depths.widened()
    snr = min(widened.snr, 2.5 * depths.without_strongest().snr)
    return replace(place, depth=widened.mean, depth_err=widened.error, snr=snr)


def _roughness(fold: Fold, residual: Floats, dip: Feature) -> float:
    """How much more the rest of the fold varies than noise would, with this dip taken out."""
    _, during, shape = _train(fold, dip)
    model = np.zeros(len(residual))
    model[during] = -shape
    weighed = fold.weigh(model)
    weight = model @ weighed
    rest = fold.fold(residual - weighed * (model @ residual) / weight)
    scan = _scan(fold, rest, dip.duration) * math.sqrt(shape**2 @ fold.exposure[during] / weight)
    free = np.isfinite(scan) & (fold.days_from(dip.phase) > dip.duration)
    independent = free.mean() * fold.ephemeris.period / dip.duration
    if independent < 1:
        return 1.0
    spread = 1.48 * np.median(abs(scan[free] - np.median(scan[free])))
    return max(float(spread) / (1 + 1 / math.sqrt(independent)), 1.0)
