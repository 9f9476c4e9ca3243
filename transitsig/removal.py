"""Taking a signal out of the noise model, and out of the data, and putting it back."""

from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats, median, numbered, stretches_at
from transitsig.core.ranges import ranges
from transitsig.core.transit import template
from transitsig.detect.detection import Detection
from transitsig.detect.posterior import Posterior
from transitsig.events.cleaning import EXTENT, relearn_noise, without_old_lines
from transitsig.events.kernels import OBSERVED_SHARE
from transitsig.events.matched_filter import Events
from transitsig.fit.solution import Solution
from transitsig.fit.timing import every_orbit

# From this SNR a transit is masked and not subtracted, as no model would fit each one well enough.
MASKED_FROM = 6.0
_UNEVEN_SIGMA = 10.0  # or if the transits differ from one another by this much
_WIDEST_FILTER, _WING_SNR = 1.0, 3.0  # days on each side
_MARGINS = 0.08  # of the masked bins
_NOTHING_LEFT, _NEGLIGIBLE = 3.0, 0.01  # an SNR, and a share of the variance of single events
_SURROUNDINGS = 1.5  # durations on each side


@dataclass(frozen=True)
class Footprint:
    """What a signal's removal took from the data."""

    masked: Booleans
    flux: Floats

    def __add__(self, other: Footprint | None) -> Footprint:
        if other is None:
            return self
        return Footprint(self.masked | other.masked, self.flux + other.flux)


def rough_footprint(posterior: Posterior, detection: Detection, mask: bool = False) -> Footprint:
    """From the search's template, before any fit."""
    events, duration = posterior.events, detection.ephemeris.duration
    bins, times = events.bins, posterior.transit_times(detection.template)
    if not mask and detection.single_snr <= MASKED_FROM:
        near, transit = bins.around(times, duration / 2)
        shape = np.zeros(len(bins))
        shape[near] = -template(bins.time[near] - times[transit], duration, bins.exposure[near])
        # The lines that were cut from the data may be its own, so its depth is measured with them.
        weighed = events.weigh(shape, duration)
        depth = max(weighed @ events.noise.flux / max(weighed @ shape, 1e-30), 0)
        # Where they were, the continuum has taken some of the signal too.
        strong = detection.single_snr * depth**1.5 > MASKED_FROM * detection.depth**1.5
        if not (strong and detection.ephemeris.is_detached):
            return Footprint(np.zeros(len(bins), dtype=bool), depth * shape)
    reach = min(EXTENT * duration, detection.ephemeris.period / 4)
    return Footprint(bins.within(times, reach), np.zeros(len(bins)))


def fitted_footprint(events: Events, eclipses: tuple[Solution, ...]) -> Footprint:
    bins = events.bins
    masked, flux = np.zeros(len(bins), dtype=bool), np.zeros(len(bins))
    for eclipse in eclipses:
        times = every_orbit(events, eclipse.schedule).times
        if eclipse.single_snr > MASKED_FROM or eclipse.depths.scatter_sigma > _UNEVEN_SIGMA:
            masked |= bins.within(times, _reach(events.quiet, times, eclipse))
            masked |= events.noise.strong_dips_at(
                bins.within(times, _SURROUNDINGS * eclipse.duration)
            )
        else:
            flux += eclipse.flux(bins)
    return Footprint(masked & ~events.noise.removed, flux)


def _reach(quiet: Events, times: Floats, eclipse: Solution) -> float:
    """Of a transit's mask. If the input was flattened, bumps on both sides go with it."""
    duration = eclipse.duration
    offsets = duration * np.arange(
        1.0, min(eclipse.schedule.period / 4, _WIDEST_FILTER) / duration, 0.5
    )
    signal, weight, _, _ = quiet.measure(times[:, None, None] + offsets * [[1], [-1]], duration)
    snr = signal.sum(axis=0) / np.sqrt(weight.sum(axis=0) + 1e-30)
    both = (snr.min(axis=0) > _WING_SNR) | (snr.max(axis=0) < -_WING_SNR)
    return float(offsets[both].max(initial=0) + 0.53 * duration)


def learned_without(events: Events, footprint: Footprint, times: Floats, duration: float) -> Events:
    """The same data, under the noise that they have if this signal is real."""
    noise = events.noise
    if not footprint.masked.any():
        strong = noise.strong & ~noise.strong_dips_at(footprint.flux != 0)
        rest = replace(noise, signals=noise.signals + footprint.flux, strong=strong)
        return relearn_noise(without_old_lines(rest)).with_added(footprint.flux)
    # What was done to these bins and their neighbours was done without knowing of the signal.
    edges = np.diff(footprint.masked, prepend=False, append=False).nonzero()[0]
    reach = 2 * np.count_nonzero(footprint.masked) // len(edges) + 1
    around = np.zeros(len(noise.bins), dtype=bool)
    around[
        ranges(np.maximum(edges[::2] - reach, 0), np.minimum(edges[1::2] + reach, len(around)))
    ] = True
    # A defect beside a few of the transits is real. Beside nearly all, it was the signal.
    transit = numbered(around)
    doubt = np.count_nonzero(np.bincount(transit[noise.defect & around])) > 0.7 * transit.max()
    if not doubt and _is_aside(events, times, duration):
        return events
    defect = noise.defect
    if doubt:  # but a transit cannot pass for a flare that rises higher than it is deep
        time, known = noise.bins.time, events.quiet.noise.usable & ~footprint.masked
        rise = noise.flux - np.interp(time, time[known], noise.flux[known])
        flares = stretches_at(around, defect & (rise > -2 * median(rise[footprint.masked])))
        defect = defect & (flares | ~around)
    doubted = replace(
        noise,
        outliers=noise.outliers * ~footprint.masked,
        defect=defect,
        strong=noise.strong | footprint.masked,
    )
    return relearn_noise(without_old_lines(doubted), footprint.masked & ~doubted.defect)


def _is_aside(events: Events, times: Floats, duration: float) -> bool:
    """Whether the data that the noise was learned from show nothing of these transits."""
    signal, weight, covered, _ = events.quiet.measure(times, duration)
    left = _NOTHING_LEFT**2 + _NEGLIGIBLE * events.watched / duration
    return bool(covered.mean() < OBSERVED_SHARE / 2 and signal.sum() ** 2 <= left * weight.sum())


def without(events: Events, footprint: Footprint, relearn: bool) -> Events:
    """The data less a signal. `relearn` is for one that the noise was not yet learned without."""
    noise, quiet = events.noise, events.quiet
    rest = replace(
        noise,
        signals=noise.signals + footprint.flux,
        removed=noise.removed | footprint.masked,
        strong=noise.strong & ~noise.strong_dips_at(footprint.masked | (footprint.flux != 0)),
    )
    if relearn or _has_shaped(quiet, footprint.masked):
        return relearn_noise(rest)
    if (rest.removed == noise.removed).all() and (rest.strong == noise.strong).all():
        return events.with_added(-footprint.flux, cut_lines=True)
    if (rest.removed == quiet.noise.removed).all() and not footprint.flux.any():
        return quiet
    return Events(rest, Events(rest.without_strong()) if footprint.flux.any() else quiet)


def _has_shaped(quiet: Events, masked: Booleans) -> bool:
    """Whether the noise was learned from more of these bins than a few that look like any other."""
    seen = (masked & quiet.noise.usable).nonzero()[0]
    chi2 = (quiet.series.weighted[seen] ** 2).sum() / quiet.noise.spectra[quiet.main_group].diagonal
    return bool(len(seen) > _MARGINS * masked.sum() or chi2 > 2 * len(seen) + _NOTHING_LEFT**2)


def put_back(events: Events, footprint: Footprint, alone: bool = False) -> Events:
    """The data with this signal in them again, under the noise that was learned without it.

    With `alone`, the strong dips that belong to no signal are masked.
    """
    noise = events.noise
    foreign = noise.strong & noise.usable & alone
    if not footprint.masked.any() and not foreign.any():
        return events.with_added(footprint.flux)
    noise = replace(
        noise,
        removed=(noise.removed | foreign) & ~footprint.masked,
        strong=noise.strong | footprint.masked,
    )
    events = Events(noise, events.quiet)
    return events.with_added(footprint.flux) if footprint.flux.any() else events
