"""A fit as columns: values, errors, and what they mean for the planet."""

import math

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.star import EARTH_RADII_PER_SUN, Star, density_of_orbit
from transitsig.detect.posterior import Posterior, periodic
from transitsig.fit.profile import Profiles
from transitsig.fit.result import TransitFit
from transitsig.fit.solution import Solution

_SUN_TEFF = 5772.0
_EARTH_ORBIT_SIZE = 215.03
_MODEL_ERROR = 1e-3  # relative; from holding one limb-darkening coefficient fixed
_INGRESS_SNR = 12.0  # below it the duration is less sure than the curvature at the best fit says
_GAUSSIAN_SNR = 30.0  # from here on the posterior of the times is as the curvature says
_UNSURE_SNR = 5.0  # near it, real noise moves a peak further than Gaussian noise would
_SAMPLES, _SAMPLED_WIDTHS = 512, 1.5


def describe_fit(solution: Solution, posterior: Posterior) -> TransitFit:
    """Real scatter among the transits widens the errors."""
    assert solution.posterior is not None
    depths, swing = solution.depths, solution.swing
    floor = _MODEL_ERROR * np.ravel(_quantities(solution.model))
    floor[3] = 2 * _MODEL_ERROR  # of the impact parameter, which is in stellar radii already
    errors = np.hypot(solution.posterior.errors(_quantities), floor)
    errors[1] *= math.hypot(1, _INGRESS_SNR / max(depths.snr, 3.0))
    values = _physical_values(solution.model, errors, posterior.plan.star)
    if swing:
        values |= {
            "ttv_amplitude_minutes": 1440 * swing.swing.amplitude,
            "ttv_amplitude_err_minutes": 1440 * swing.errors[0],
            "ttv_period_days": swing.swing.period,
            "ttv_period_err_days": swing.errors[1],
            "ttv_epoch": swing.swing.epoch,
            "ttv_epoch_err_days": swing.errors[2],
        }
    from_scatter = depths.widened().error ** 2 - depths.error**2
    return TransitFit.of(
        swing.line_covariance if swing else _line_covariance(solution, posterior),
        period_days=solution.schedule.period,
        epoch=solution.schedule.epoch,
        duration_hours=24 * solution.duration,
        duration_err_hours=24 * errors[1],
        depth_ppm=1e6 * solution.depth,
        depth_err_ppm=1e6 * math.sqrt(errors[0] ** 2 + from_scatter),
        **values,
    )


def _line_covariance(solution: Solution, posterior: Posterior) -> Floats:
    """Of epoch and period.

    A weak transit's ingress is lost in the noise, so its time is less sure than the curvature at
    the best fit says. There the posterior is summed instead.
    """
    schedule = solution.schedule
    line = schedule.covariance(solution.delays.widened().weight, solution.duration)[:2, :2]
    if solution.depths.snr > _GAUSSIAN_SNR or schedule.wanders or schedule.held:
        return line
    template = periodic(schedule.period, schedule.epoch, solution.duration)[0]
    train = posterior.measure(template)
    if not train.spread[0] > 0:
        return line
    width = max(_SAMPLED_WIDTHS * train.time_width[0], 1.5 * solution.delays.error)
    offsets, trains, ln_volumes = posterior.sample(
        template, train._replace(time_width=np.array([width])), _SAMPLES
    )
    temper = 1 + (_UNSURE_SNR / max(solution.depths.snr, _UNSURE_SNR)) ** 2
    ln_weight = np.maximum(trains.snr, 0) ** 2 / 2 / temper + ln_volumes
    weight = np.exp(ln_weight - ln_weight.max())
    moves = np.array([offsets[:, 0] - train.centre * offsets[:, 1], offsets[:, 1]])
    summed = (moves * weight) @ moves.T / weight.sum()
    return summed if np.linalg.det(summed) > np.linalg.det(line) else line


def _quantities(shapes: Profiles) -> list[Floats]:
    size = shapes.orbit_size
    return [shapes.depth, shapes.duration, shapes.radius_ratio, shapes.impact, size, size**3]


def _physical_values(model: Profiles, errors: Floats, star: Star) -> dict[str, float]:
    radius_ratio, size = model.radius_ratio[0], model.orbit_size[0]
    density = density_of_orbit(size, model.period)
    radius = radius_ratio * star.radius * EARTH_RADII_PER_SUN
    distance = size if star.source == "unknown" else star.orbit_size(model.period)
    distance_err = errors[4] / size if star.source == "unknown" else star.ln_density_err / 3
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
        "planet_radius_err_earth": radius
        * math.hypot(errors[2] / radius_ratio, star.ln_radius_err),
        "insolation_earth": float(insolation),
        "insolation_err_earth": float(insolation * 2 * distance_err),
        "limb_darkening_u1": model.u1[0],
        "limb_darkening_u2": model.limb_darkening[1],
    }
