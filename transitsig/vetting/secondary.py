"""What else repeats at a candidate's period: a secondary eclipse, or a bump."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr

from transitsig.core.arrays import Floats, median
from transitsig.detect.event_grid import event_grid
from transitsig.detect.posterior import Posterior
from transitsig.events.matched_filter import Events
from transitsig.fit.measurements import Measurements, ratio
from transitsig.fit.solution import Solution
from transitsig.fit.timing import every_orbit
from transitsig.stats.significance import log_p_from_false_alarms, sigma_from_log_p

_DURATION_FACTORS = (1.0, 0.5, 2.0)
_TRIALS_PER_DURATION = 10  # independent dips tried in one duration's worth of phase
_CLOSEST_PHASE, _RINGING = 0.2, 3.0  # the second is in durations
_ROOM_FOR_PHASE_CURVE = 5  # durations
_NOTCHED = 0.25  # share of D that is left
_LEAST_COVERAGE = 0.3
_WORTH_REFINING = 3.0  # SNR
_STRAY_TRANSITS = 0.02  # chance that a star shows one transit of some other body


@dataclass(frozen=True)
class Feature:
    """A dip or a bump at one phase. The depth is positive for either."""

    phase: float = math.nan
    duration: float = math.nan
    depth: float = math.nan
    depth_err: float = math.nan
    snr: float = math.nan
    ln_chance: float = 0.0  # that so strong a one comes up by chance, at any phase that was tried

    @property
    def sigma(self) -> float:
        return max(sigma_from_log_p(self.ln_chance), 0.0) if self.snr == self.snr else math.nan


def other_features(rest: Posterior, solution: Solution) -> tuple[Feature, Feature]:
    """The most significant other dip, and the highest bump. `rest` holds no primary.

    Half of the dip's prior sits at phase 0.5.
    """
    events, period, duration = rest.events, solution.schedule.period, solution.duration
    starts = np.sort(every_orbit(events, solution.schedule).times)
    trials = 2 * _TRIALS_PER_DURATION * period / duration
    places, bump = [(0.0, 0.5, duration, 2.0)], Feature()
    around = np.empty(0), np.empty(0)
    for factor in _DURATION_FACTORS:
        length = min(max(factor * duration, events.series.step), events.tables.durations[-1])
        phase, snr = _fold(rest, starts, period, length, (duration + length) / 2)
        if not len(snr):
            continue
        # Close to a transit, whatever its model misses rings through the filter.
        apart = abs(phase - 0.5) < 0.5 - min(_CLOSEST_PHASE, (_RINGING * duration + 0.25) / period)
        if apart.any():
            places.append((snr[apart].max(), phase[apart][snr[apart].argmax()], length, trials))
        if factor == 1:
            around = phase, snr
            # Bumps on both sides alike are a filter's answer to the transit.
            uneven = snr - np.minimum(np.interp(1 - phase, phase, snr), 0) * (
                abs(phase - 0.5) > 0.2
            )
            bump = _measure(
                events, starts, period, phase[uneven.argmin()], length, trials, around, -1
            )
    dips = [
        _measure(events, starts, period, *place[1:], around, 1)
        for place in (places[0], max(places, key=lambda place: place[0]))
    ]
    return min(dips, key=lambda dip: dip.ln_chance), bump


def _background(fold: tuple[Floats, Floats], phase: float, width: float) -> tuple[float, float]:
    """The SNR that the rest of the fold leads one to expect at this phase, and its scatter.

    A star that varies at this period makes the fold rougher than noise would. Two harmonics of
    that are a phase curve, and can be foretold.
    """
    phases, snr = (each[abs(fold[0] - phase) > width] for each in fold)
    independent = len(snr) * (fold[0][1] - fold[0][0]) / width if len(snr) > 1 else 0.0
    if independent < 1:
        return 0.0, 1.0
    level = median(snr)
    expected, spread = 0.0, 1.48 * median(abs(snr - level))
    if independent > _ROOM_FOR_PHASE_CURVE and spread > 1.5:
        angle = 2 * np.pi * np.append(phases, phase)[:, None] * [1, 2]
        waves = np.column_stack([np.ones(len(angle)), np.cos(angle), np.sin(angle)])
        curve = waves @ np.linalg.lstsq(waves[:-1], snr)[0]
        left = 1.48 * median(abs(snr - curve[:-1])) * math.sqrt(independent / (independent - 4))
        expected, spread = (max(curve[-1], 0.0), left) if left < spread else (expected, spread)
    return float(expected), max(float(spread) / (1 + 1 / math.sqrt(independent)), 1.0)


def _fold(
    rest: Posterior, starts: Floats, period: float, duration: float, clearance: float
) -> tuple[Floats, Floats]:
    """Phases that have data and are clear of the transit, and the SNR of a dip at each."""
    grid = event_grid(rest, duration, 0.7 * float(rest.events.resolution(duration)))
    time = grid.origin + grid.step * grid.slots
    ends = np.append(time.searchsorted(starts[1:], "right"), len(time))
    elapsed = time - starts.repeat(np.diff(ends, prepend=0))
    place = np.rint(elapsed.clip(0, period) / grid.step).astype(np.intp)
    signal, weight = np.bincount(place, grid.snr * grid.root), np.bincount(place, grid.root**2)
    offset = grid.step * np.arange(len(signal))
    clear = (np.minimum(offset, period - offset) > clearance) & (weight > 0.1 * weight.max())
    return offset[clear] / period, signal[clear] / np.sqrt(weight[clear])


def _measure(
    events: Events,
    starts: Floats,
    period: float,
    phase: float,
    duration: float,
    trials: float,
    fold: tuple[Floats, Floats],
    sign: int,
) -> Feature:
    times = starts + phase * period
    signal, weight, coverage, _ = events.measure(times, duration)
    seen = coverage > _LEAST_COVERAGE
    if not seen.any():
        return Feature()
    times, signal, weight = times[seen], sign * signal[seen], weight[seen]
    spectrum = events.noise.spectra[events.main_group]
    if trials <= 2 and spectrum.lines:
        # A deep secondary has been learned as lines. Only the whole train's D knows of those.
        exact = events.train_information(times, duration)
        if 0 < exact < _NOTCHED * weight.sum():
            snr = float(signal.sum()) / math.sqrt(exact)
            return Feature(
                phase, duration, signal.sum() / exact, exact**-0.5, snr, float(log_ndtr(-snr / 2))
            )
    if signal.sum() > _WORTH_REFINING * math.sqrt(weight.sum()):
        if trials > 2 or signal.sum() > 3 * _WORTH_REFINING * math.sqrt(weight.sum()):
            steps = np.linspace(-1, 1, 7)
            shifts, lengths = 0.2 * duration * steps[:, None], duration * 1.4**steps
            signals, weights, _, _ = events.measure(times + shifts[..., None], lengths[:, None])
            snrs = sign * signals.sum(axis=2) / np.sqrt(weights.sum(axis=2) + 1e-30)
            best = np.unravel_index(snrs.argmax(), snrs.shape)
            phase, duration = phase + float(shifts[best[0], 0]) / period, float(lengths[best[1]])
            times, signal, weight = times + shifts[best[0], 0], sign * signals[best], weights[best]
        weight = weight * events.train_information(times, duration) / weight.sum()
    depths = Measurements(ratio(signal, weight), weight, np.ones((len(signal), 1)))
    widened = depths.widened()
    # What the transit's model misses rings on both sides of it, and a feature is on one.
    mirrored = 0.0
    if abs(phase - 0.5) * period > duration:
        signal, weight, _, _ = events.measure(starts + (1 - phase) * period, duration)
        mirrored = max(sign * signal.sum() / math.sqrt(weight.sum() + 1e-30), 0.0)
    expected, roughness = _background(fold, phase, duration / period) if sign > 0 else (0.0, 1.0)
    feature = Feature(float(phase), float(duration), widened.mean, widened.error)

    def ln_chance(snr: float) -> float:
        return log_p_from_false_alarms(
            float(log_ndtr((max(mirrored, expected) - snr) / roughness)) + math.log(trials)
        )

    # One event on its own may be another body's transit, which lands at phase 0.5 only by luck.
    luck = min(4 * max(duration / period, 0.005), 1.0) if trials <= 2 else 1.0
    repeated = min(widened.snr, 2.5 * depths.without_strongest().snr)
    # Another planet at twice the period shows in every other orbit only.
    halves = [depths.only(seen.nonzero()[0] % 2 == parity) for parity in (0, 1)]
    if min(half.weight.sum() for half in halves) > weight.sum() / 4:
        repeated = min(repeated, 3 * min(half.snr for half in halves) + 1)
    lone = max(ln_chance(widened.snr), math.log(_STRAY_TRANSITS * luck)) if len(times) < 3 else 0.0
    return replace(
        feature, snr=(widened.snr - mirrored) / roughness, ln_chance=min(ln_chance(repeated), lone)
    )
