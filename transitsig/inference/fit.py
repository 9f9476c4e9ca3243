"""A limb-darkened fit of one signal under the learned noise."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.star import Star, density_of_orbit
from transitsig.core.transit import Ephemeris
from transitsig.inference.fit_likelihood import Neighbourhood, expand
from transitsig.inference.fit_profile import U2, Profiles, bounded
from transitsig.inference.fit_result import TransitFit
from transitsig.inference.fit_series import Series, ratio
from transitsig.inference.fit_shape import TYPICAL_U1, ShapePosterior, shape_posterior
from transitsig.inference.fit_timing import Schedule, follow_strays, observed_schedule, unblurred
from transitsig.noise.events import Events

EARTH_RADII_PER_SUN = 109.1
_SUN_TEFF = 5772.0
_EARTH_ORBIT_SIZE = 215.03
_MODEL_ERROR = 1e-3  # relative; from holding one limb-darkening coefficient fixed
_MOST_ROUNDS = 8
_SETTLED_CHI2 = 5.0  # a step this small is good to a fraction of the errors
_FAR = 0.005  # of the signal's χ²
_LARGEST_SHIFT = 0.2  # durations in one round
_WANDERING_SIGMA = 5.0


@dataclass(frozen=True)
class Solution:
    """A model of a signal, and how each of its transits departs from it."""

    schedule: Schedule
    model: Profiles
    nearby: Neighbourhood
    posterior: ShapePosterior | None  # None when the shape was not fitted
    depths: Series  # fractions of the star's light
    delays: Series  # days from the straight line

    @property
    def ephemeris(self) -> Ephemeris:
        return Ephemeris(self.schedule.period, self.schedule.epoch, float(self.model.duration[0]))


def template_solution(events: Events, ephemeris: Ephemeris, depth: float) -> Solution:
    """The search's own values, as a small central transit."""
    return _start(events, observed_schedule(events, ephemeris), ephemeris.duration, depth)


def _start(events: Events, schedule: Schedule, duration: float, depth: float) -> Solution:
    depth = min(max(depth, 1e-7), 0.9)
    parameters = np.array([[math.log(depth) / 2, math.log(duration), TYPICAL_U1]])
    model = Profiles(schedule.period, np.array([0.3]), parameters)
    for _ in range(2):
        parameters[0, 0] += math.log(depth / model.depth[0]) / 2
    outliers = np.zeros(len(events.noise.flux))
    return _examine(events, schedule, bounded(model), outliers)


def fit_transits(events: Events, ephemeris: Ephemeris, depth: float) -> Solution:
    """Fit shape and ephemeris. Transits that wander are aligned first, or they would blur."""
    solution = _settle(events, template_solution(events, ephemeris, depth))
    weight = solution.depths.weight * solution.model.depth[0] ** 2
    uneven = max(solution.delays.scatter_sigma(), solution.depths.scatter_sigma())
    if uneven > _WANDERING_SIGMA and np.median(weight) > 7**2:
        duration, depth = solution.ephemeris.duration, solution.model.depth[0]
        if sharper := unblurred(events, solution.schedule, duration):
            schedule, duration = sharper
            signal, weight, _ = events.measure(schedule.times, duration)
            again = _start(events, schedule, duration, signal.sum() / weight.sum())
            return _settle(events, again) if _has_data(again) else solution
        schedule = follow_strays(events, solution.schedule, duration, depth)
        if schedule.delays.any() or solution.delays.scatter_sigma() > _WANDERING_SIGMA:
            # Each round costs a transform, so take the first step on what is known already.
            pull = solution.delays.values * solution.delays.weight * (schedule.delays == 0)
            schedule = schedule.shifted(
                _shifts(schedule, pull, solution.delays.weight, duration), solution.delays.weight
            )
            aligned = _examine(events, schedule, solution.model, solution.nearby.outliers)
            if _has_data(aligned):
                return _settle(events, replace(aligned, posterior=solution.posterior))
    return solution


def _has_data(solution: Solution) -> bool:
    """Ramps beside gaps can draw every transit into a gap, where nothing is left to fit."""
    return bool(solution.depths.weight.max() > 0 and solution.delays.weight.max() > 0)


def _settle(events: Events, solution: Solution) -> Solution:
    grid = solution.posterior
    for _ in range(_MOST_ROUNDS):
        schedule, model, nearby = solution.schedule, solution.model, solution.nearby
        (pull, weight), coupling = nearby.delays(), nearby.delay_coupling
        shifts = _shifts(schedule, pull, weight, nearby.duration)
        lost = schedule.respond(coupling, weight, nearby.duration) @ coupling.T
        folded = nearby.fold(shifts, lost)
        posterior = shape_posterior(folded, model, grid)

        schedule = schedule.shifted(shifts, weight)
        better = replace(posterior.median, period=schedule.period)
        at = (folded.offset, folded.exposure)
        change = (better.flux(*at) - model.flux(*at))[0]
        moved = change @ folded.curvature @ change + weight @ shifts**2
        if moved < _SETTLED_CHI2 * (1 + schedule.wanders * len(shifts) / 20):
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


def _shifts(schedule: Schedule, pull: Floats, weight: Floats, duration: float) -> Floats:
    shifts = schedule.respond(pull, weight, duration)
    size = abs(shifts) if schedule.wanders else abs(shifts).max()
    return shifts / np.maximum(size / (_LARGEST_SHIFT * duration), 1)


def _examine(events: Events, schedule: Schedule, model: Profiles, outliers: Floats) -> Solution:
    nearby = expand(events, schedule.times, model, outliers)
    depth = model.depth[0]
    pull, weight = nearby.depths()
    depths = Series(depth * (1 + ratio(pull, weight)), weight / depth**2, schedule.design[:, :1])
    pull, weight = nearby.delays()
    delays = Series(schedule.delays + ratio(pull, weight), weight, schedule.design)
    return Solution(schedule, model, nearby, None, depths, delays)


def describe_fit(solution: Solution, star: Star) -> TransitFit:
    """The solution as columns. Real scatter among the transits widens the errors."""
    ephemeris, depths, delays = solution.ephemeris, solution.depths, solution.delays
    timing_weight = delays.widened().weight
    line = solution.schedule.line_covariance(timing_weight, ephemeris.duration)
    values = dict.fromkeys((field.name for field in fields(TransitFit)), math.nan)
    if solution.posterior is None:
        curvature = solution.nearby.shape_curvature[:2, :2] + np.eye(2)
        relative = np.sqrt(np.diag(np.linalg.inv(curvature)))
        errors = relative * [solution.model.depth[0], ephemeris.duration]
    else:
        floor = _MODEL_ERROR * np.ravel(_quantities(solution.model))
        errors = np.hypot(solution.posterior.errors(_quantities), floor)
        values |= _physical_values(solution.model, errors, star)
    from_scatter = depths.widened().error ** 2 - depths.error**2
    values |= {
        "period_days": ephemeris.period,
        "period_err_days": math.sqrt(line[1, 1]),
        "epoch": ephemeris.epoch,
        "epoch_err_days": math.sqrt(line[0, 0]),
        "duration_hours": 24 * ephemeris.duration,
        "duration_err_hours": 24 * errors[1],
        "depth_ppm": 1e6 * solution.model.depth[0],
        "depth_err_ppm": 1e6 * math.sqrt(errors[0] ** 2 + from_scatter),
    }
    return TransitFit(**{name: float(value) for name, value in values.items()})


def _quantities(shapes: Profiles) -> list[Floats]:
    size = shapes.orbit_size
    return [shapes.depth, shapes.duration, shapes.radius_ratio, shapes.impact, size, size**3]


def _physical_values(model: Profiles, errors: Floats, star: Star) -> dict[str, float]:
    radius_ratio, size = model.radius_ratio[0], model.orbit_size[0]
    density = density_of_orbit(size, model.period)
    # At a given mass the radius goes as density^(-1/3), and the starlight as its square.
    star_err = star.ln_density_err / 3
    radius = radius_ratio * star.radius * EARTH_RADII_PER_SUN
    distance = size if star.source == "unknown" else star.orbit_size(model.period)
    distance_err = errors[4] / size if star.source == "unknown" else star_err
    insolation = (star.teff / _SUN_TEFF) ** 4 * (_EARTH_ORBIT_SIZE / distance) ** 2
    return {
        "radius_ratio": radius_ratio,
        "radius_ratio_err": errors[2],
        "impact": model.impact[0],
        "impact_err": errors[3],
        "a_over_rstar": size,
        "a_over_rstar_err": errors[4],
        "implied_density_solar": density,
        "implied_density_err_solar": density * errors[5] / size**3,
        "planet_radius_earth": radius,
        "planet_radius_err_earth": radius * math.hypot(errors[2] / radius_ratio, star_err),
        "insolation_earth": float(insolation),
        "insolation_err_earth": float(insolation * 2 * distance_err),
        "limb_darkening_u1": model.u1[0],
        "limb_darkening_u2": U2,
    }
