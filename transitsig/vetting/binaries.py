"""Signs of a stellar companion: alternating eclipses, a V shape, and too bright a day side."""

import math
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.star import Star
from transitsig.core.transit import Ephemeris
from transitsig.inference.fit import Solution, fit_transits
from transitsig.inference.fit_result import TransitFit
from transitsig.noise.events import Events
from transitsig.vetting.features import Feature
from transitsig.vetting.flags import SIGNIFICANT

_PLANCK_KELVIN = 14388 / 0.9  # hc / kλ at the red end of the Kepler and TESS bands
_FITTABLE_SNR = 15.0
_HOT_STAR = 7000.0  # K, assumed when the temperature is unknown
_BRIGHTEST_DAY_SIDE = 0.25  # surface brightness relative to the star's
# Odd and even transits meet the cells at different phases, and the model is only this good there.
_DEPTH_FLOOR = 1e-3  # depths
_TIMING_FLOOR = 0.01  # exposures


@dataclass(frozen=True)
class Half:
    """Every other transit of a signal."""

    ephemeris: Ephemeris
    depth: float
    has_companion: bool  # the transits left out are real too


def odd_even_numbers(solution: Solution) -> dict[str, float]:
    odd = solution.schedule.numbers % 2 == 1
    depths, delays = solution.depths.without_outlier(odd), solution.delays.without_outlier(odd)
    depth, duration = solution.model.depth[0], solution.ephemeris.duration
    timing_floor = _TIMING_FLOOR * solution.nearby.exposure.mean()
    return {
        "odd_depth_ppm": 1e6 * depths.only(odd).mean,
        "even_depth_ppm": 1e6 * depths.only(~odd).mean,
        "odd_even_depth_sigma": depths.contrast(odd, depth, _DEPTH_FLOOR * depth),
        "odd_even_timing_sigma": delays.contrast(odd, duration / 2, timing_floor),
    }


def deeper_half(solution: Solution, odd_even: dict[str, float]) -> Half | None:
    """The deeper transits at twice the period, if odd and even ones differ."""
    # Two unlike events say nothing of a period: they may as well be two planets' single transits.
    if np.count_nonzero(solution.depths.weight) < 3 or not _alternates(odd_even):
        return None
    schedule, ephemeris = solution.schedule, solution.ephemeris
    parity = int(odd_even["odd_depth_ppm"] > odd_even["even_depth_ppm"])
    deeper = schedule.numbers % 2 == parity
    has_companion = solution.depths.only(~deeper).widened().snr > SIGNIFICANT
    if np.count_nonzero(solution.depths.weight[deeper]) < 2 and not has_companion:
        return None
    delay = np.clip(solution.delays.only(deeper).mean, -ephemeris.duration, ephemeris.duration)
    epoch = ephemeris.epoch + parity * ephemeris.period + float(np.nan_to_num(delay))
    doubled = Ephemeris(2 * ephemeris.period, epoch, ephemeris.duration)
    return Half(doubled, solution.depths.only(deeper).mean, has_companion)


def fitted_secondary(events: Events, solution: Solution, dip: Feature) -> Feature:
    """A strong secondary with its own shape, which the template would make too shallow."""
    if not (dip.sigma > SIGNIFICANT and dip.depth > _FITTABLE_SNR * dip.depth_err):
        return dip
    nearby, primary, flux = solution.nearby, solution.ephemeris, events.noise.flux.copy()
    flux[nearby.cells] -= nearby.basis[0]
    rest = Events(replace(events.noise, flux=flux), reference=events)
    start = Ephemeris(primary.period, primary.epoch + dip.phase * primary.period, dip.duration)
    fitted = fit_transits(rest, start, dip.depth)
    depths = fitted.depths.widened()
    return replace(
        dip,
        phase=(fitted.ephemeris.epoch - primary.epoch) / primary.period % 1,
        duration=fitted.ephemeris.duration,
        depth=depths.mean,
        depth_err=depths.error,
    )


def is_twin(events: Events, solution: Solution, dip: Feature) -> bool:
    """Whether a secondary cannot be told from the primary, so that the period may be half."""
    ephemeris, depth = solution.ephemeris, float(solution.model.depth[0])
    halfway = abs(dip.phase - 0.5) * ephemeris.period < ephemeris.duration / 2
    if not (halfway and dip.sigma > SIGNIFICANT and dip.depth > depth / 2):
        return False
    halved = fit_transits(events, replace(ephemeris, period=ephemeris.period / 2), depth)
    return not _alternates(odd_even_numbers(halved))


def _alternates(odd_even: dict[str, float]) -> bool:
    return any(odd_even[f"odd_even_{kind}_sigma"] > SIGNIFICANT for kind in ("depth", "timing"))


def shape_numbers(solution: Solution) -> dict[str, float]:
    posterior = solution.posterior
    assert posterior is not None
    ratio = posterior.at_draws(posterior.nodes.radius_ratio)
    grazing = posterior.at_draws(posterior.nodes.impact) + ratio > 1
    return {
        "grazing_probability": float(grazing.mean()),
        "least_radius_ratio": float(np.sort(ratio)[2]),
    }


def occultation_limit(fit: TransitFit, star: Star) -> float:
    """Light from a day side that both reflects everything and keeps all its heat."""
    size = float(star.orbit_size(fit.period_days))
    if fit.impact + fit.radius_ratio < 1:  # then the fit can correct a wrong stellar density
        size = min(size, fit.a_over_rstar)
    size = max(size / 1.2, 1.5)  # room for the errors of either estimate
    teff = star.teff if star.teff > 1000 else _HOT_STAR
    day_side = teff * (2 / 3) ** 0.25 / math.sqrt(size)
    thermal = math.exp(_PLANCK_KELVIN * (1 / teff - 1 / day_side))
    thermal *= math.expm1(-_PLANCK_KELVIN / teff) / math.expm1(-_PLANCK_KELVIN / day_side)
    return 1e-6 * fit.depth_ppm * min(size**-2 + thermal, _BRIGHTEST_DAY_SIDE)
