"""A limb-darkened fit of one signal under the learned noise."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Floats, median
from transitsig.core.transit import Ephemeris
from transitsig.events.matched_filter import Events
from transitsig.fit.likelihood import Neighbourhood, expand
from transitsig.fit.measurements import Measurements, ratio
from transitsig.fit.profile import Profiles, bounded
from transitsig.fit.shape import ShapePosterior, shape_posterior
from transitsig.fit.swing import FittedSwing, find_swing
from transitsig.fit.timing import Schedule, follow, observed
from transitsig.noise.bins import Bins

_MOST_ROUNDS = 8
_SETTLED_CHI2 = 3.0  # a step this small is good to a fraction of the errors
_FAR = 0.005  # of the signal's χ²
_LARGEST_SHIFT = 0.2  # durations in one round
_UNEVEN_SIGMA = 5.0
_FOREIGN_DEPTH, _FOREIGN_SIGMA, _FOREIGN_SHARE = 5.0, 8.0, 0.15
_TIMEABLE_SNR = 6.0  # of one transit


@dataclass(frozen=True)
class Solution:
    """A model of a signal, and how each of its transits departs from it."""

    schedule: Schedule
    model: Profiles
    nearby: Neighbourhood
    posterior: ShapePosterior | None  # None until the shape is fitted
    depths: Measurements  # fractions of the star's light
    delays: Measurements  # days from the straight line
    swing: FittedSwing | None = None

    @cached_property
    def duration(self) -> float:
        return float(self.model.duration[0])

    @cached_property
    def depth(self) -> float:
        return float(self.model.depth[0])

    @property
    def ephemeris(self) -> Ephemeris:
        return Ephemeris(self.schedule.period, self.schedule.epoch, self.duration)

    @property
    def single_snr(self) -> float:
        """Of a typical transit."""
        return self.depth * math.sqrt(median(self.depths.weight))

    def flux(self, bins: Bins) -> Floats:
        """The model at every bin, negative in transit."""
        times, flux = self.schedule.times, np.zeros(len(bins))
        near, transit = bins.around(times, self.duration / 2)
        flux[near] = self.model.flux(bins.time[near] - times[transit], bins.exposure[near])[0]
        return flux


def fit_transits(
    events: Events,
    schedule: Schedule,
    duration: float,
    depth: float,
    limb_darkening: tuple[float, float],
) -> Solution:
    """Fit shape and times. Transits that wander are aligned first, or they would blur."""
    schedule = observed(events, schedule, duration)
    signal, weight, _, _ = events.measure(schedule.times, duration)
    # A rare event far deeper than the rest is some other body's, and would draw the fit to itself.
    typical = median(ratio(signal, weight))
    foreign = signal > _FOREIGN_DEPTH * typical * weight + _FOREIGN_SIGMA * np.sqrt(weight)
    if typical > 0 and 0 < foreign.mean() < _FOREIGN_SHARE:
        schedule, depth = schedule.only(~foreign), typical
    solution = _start(events, schedule, duration, depth, limb_darkening)
    if schedule.held:
        return _settle(events, solution)
    solution = _settle(events, solution)
    uneven = max(solution.delays.scatter_sigma, solution.depths.scatter_sigma)
    snr = solution.depths.each_snr
    if uneven > _UNEVEN_SIGMA and np.quantile(snr, 0.75) > _TIMEABLE_SNR and len(snr) > 2:
        followed, length = follow(events, solution.schedule, solution.duration)
        if len(followed.numbers) > 2 and _has_moved(solution, followed, length):
            signal, weight, _, _ = events.measure(followed.times, length)
            depth = signal.sum() / max(weight.sum(), 1e-30)
            again = _start(events, followed, length, depth, limb_darkening)
            solution = _settle(events, again) if _has_data(again) else solution

    swing = _swing(solution)
    if swing and not solution.schedule.wanders:
        schedule = solution.schedule.with_line_moved(*swing.line)
        delays = swing.swing.delay(schedule.predicted)
        schedule = replace(schedule, delays=delays, frequency=1 / swing.swing.period)
        again = _examine(events, schedule, solution.model, solution.nearby.outliers)
        solution = _settle(events, again) if _has_data(again) else solution
        swing = _swing(solution)
    if not swing:
        return solution
    schedule = solution.schedule.with_line_moved(*swing.line)
    delays = solution.delays.values + schedule.delays - solution.schedule.delays
    return replace(
        solution, schedule=schedule, delays=replace(solution.delays, values=delays), swing=swing
    )


def _swing(solution: Solution) -> FittedSwing | None:
    return find_swing(solution.schedule, solution.delays, solution.nearby.exposure.mean())


def _has_moved(solution: Solution, followed: Schedule, duration: float) -> bool:
    """Whether the transits were uneven in their times, and not just in their depths."""
    before = solution.schedule.times
    apart = abs(followed.times[:, None] - before).min(axis=1)
    moved = (solution.duration / 3 < apart) & (apart < solution.schedule.period / 2)
    sharper = duration < 0.8 * solution.duration
    return sharper or bool(moved.any()) or solution.delays.scatter_sigma > _UNEVEN_SIGMA


def _start(
    events: Events,
    schedule: Schedule,
    duration: float,
    depth: float,
    limb_darkening: tuple[float, float],
) -> Solution:
    """A small, nearly central transit, as in the search."""
    depth = min(max(depth, 1e-7), 0.9)
    parameters = np.array([[math.log(depth) / 2, math.log(duration), limb_darkening[0]]])
    model = bounded(Profiles(schedule.period, np.array([0.3]), parameters, limb_darkening))
    return _examine(
        events, schedule, bounded(model.with_depth(depth, 2)), np.zeros(len(events.bins))
    )


def _has_data(solution: Solution) -> bool:
    """Ramps beside gaps can draw every transit into a gap, where nothing is left to fit."""
    return bool(solution.depths.weight.max() > 0 and solution.delays.weight.max() > 0)


def _settle(events: Events, solution: Solution) -> Solution:
    grid = solution.posterior
    for _ in range(_MOST_ROUNDS):
        schedule, model, nearby = solution.schedule, solution.model, solution.nearby
        (pull, weight), coupling = nearby.delays(), nearby.delay_coupling
        shifts = schedule.respond(pull, weight, nearby.duration)
        size = abs(shifts) if schedule.free else abs(shifts).max()
        shifts /= np.maximum(size / (_LARGEST_SHIFT * nearby.duration), 1)
        lost = schedule.respond(coupling, weight, nearby.duration) @ coupling.T
        folded = nearby.fold(shifts, lost)
        posterior = shape_posterior(folded, model, grid)

        schedule = schedule.shifted(shifts, weight)
        better = replace(posterior.median, period=schedule.period)
        at = (folded.offset, folded.exposure)
        change = (better.flux(*at) - model.flux(*at))[0]
        moved = change @ folded.curvature @ change + weight @ shifts**2
        if moved < _SETTLED_CHI2 * (1 + schedule.free * len(shifts) / 20):
            line_moved = schedule.predicted - solution.schedule.predicted
            delays = replace(solution.delays, values=solution.delays.values - line_moved)
            return Solution(schedule, better, nearby, posterior, solution.depths, delays)
        stepped = _examine(events, schedule, better, nearby.outliers)
        if not _has_data(stepped):
            return replace(solution, posterior=posterior)
        solution = replace(stepped, posterior=posterior)
        # After a long step the grid may have closed in on the wrong one of two modes.
        grid = posterior if moved < _FAR * solution.depths.snr**2 + 100 else None
    return solution


def _examine(events: Events, schedule: Schedule, model: Profiles, outliers: Floats) -> Solution:
    nearby = expand(events, schedule.times, model, outliers)
    depth, design = model.depth[0], schedule.design
    pull, weight = nearby.depths()
    depths = Measurements(depth * (1 + ratio(pull, weight)), weight / depth**2, design[:, :1])
    pull, weight = nearby.delays()
    delays = Measurements(schedule.delays + ratio(pull, weight), weight, design)
    return Solution(schedule, model, nearby, None, depths, delays)
