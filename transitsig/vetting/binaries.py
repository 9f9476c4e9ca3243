"""The odds of a stellar companion: its size, alternating eclipses, a bright day side, a blend."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr

from transitsig.core.star import EARTH_RADII_PER_SUN, Star, density_of_orbit
from transitsig.fit.solution import Solution
from transitsig.vetting.secondary import Feature

LARGEST_PLANET = 26.0  # Earth radii: the most inflated giants have 22
_LN_SIZE_SPREAD = 0.15
# Binaries for each planet, in an equal range of ln(size): with a star's size, and with a planet's.
_STAR_SIZED, _PLANET_SIZED = 0.22, 0.03
SLOWEST_ORBIT = 1.5  # an eccentric planet's duration over a circular one's
_TYPICAL_RADIUS, _LN_RADIUS_SPREAD = 1.15, 0.45  # of a star that nothing is known of
_LN_DENSITY_SLACK = 0.6  # from eccentric orbits
_LN_OCCAM = 2.0  # what a binary pays for the free size of each of its signs
_LN_SUREST = 40.0  # no sign counts for more, since no model of real data is that good
_BLEND_PIXELS = 1.5
_PLANCK_KELVIN = 14388 / 0.9  # hc / kλ at the red end of the Kepler and TESS bands
_HOT_STAR = 7000.0  # K, assumed when the temperature is unknown
_BRIGHTEST_DAY_SIDE = 0.25  # surface brightness relative to the star's
# Odd and even transits meet the bins at different phases, and the model is only this good there.
_DEPTH_FLOOR = 1e-3  # depths
_TIMING_FLOOR = 0.01  # exposures


@dataclass(frozen=True)
class OddEven:
    odd_depth_ppm: float
    even_depth_ppm: float
    odd_even_depth_sigma: float
    odd_even_timing_sigma: float

    @property
    def ln_bayes_factor(self) -> float:
        """For eclipses that alternate."""
        sigmas = self.odd_even_depth_sigma, self.odd_even_timing_sigma
        depth, timing = (sigma**2 / 2 if sigma > 0 else 0.0 for sigma in sigmas)
        # Equal eclipses that are unevenly spaced take two coincidences.
        return min(max(depth - _LN_OCCAM, timing - 2 * _LN_OCCAM), _LN_SUREST)

    @property
    def alternates(self) -> bool:
        return self.ln_bayes_factor + math.log(_PLANET_SIZED / 2) > 0


def odd_and_even(solution: Solution) -> OddEven:
    odd = solution.schedule.numbers % 2 == 1
    depths, delays = solution.depths.without_outlier(odd), solution.delays.without_outlier(odd)
    timing_floor = _TIMING_FLOOR * solution.nearby.exposure.mean()
    return OddEven(
        1e6 * depths.only(odd).mean,
        1e6 * depths.only(~odd).mean,
        depths.contrast(odd, solution.depth, _DEPTH_FLOOR * solution.depth),
        delays.contrast(odd, solution.duration / 2, timing_floor),
    )


def shape_numbers(solution: Solution) -> dict[str, float]:
    posterior = solution.posterior
    assert posterior is not None
    ratio = posterior.at_draws(posterior.nodes.radius_ratio)
    grazing = posterior.at_draws(posterior.nodes.impact) + ratio > 1
    return {
        "grazing_probability": float(grazing.mean()),
        "least_radius_ratio": float(np.sort(ratio)[2]),
    }


def chance_of_planet_size(radius_ratio: np.ndarray, density: np.ndarray, star: Star) -> float:
    """Over equally likely shapes, each with the stellar density that it implies."""
    known = not math.isnan(star.radius)
    radius, own = (star.radius, star.density) if known else (_TYPICAL_RADIUS, star.density)
    # An eclipse that takes too long for the star is that of a larger star.
    slack = SLOWEST_ORBIT if known else 1.0
    radius = radius * np.maximum((own / density) ** (1 / 3) / slack, 1)
    if not known:  # and a short one hints at a small star, though an eccentric orbit would do too
        radius = radius * np.where(np.isfinite(density), np.minimum(own / density, 1), 1) ** (1 / 6)
    spread = math.hypot(star.ln_radius_err if known else _LN_RADIUS_SPREAD, _LN_SIZE_SPREAD)
    ln_room = np.log(LARGEST_PLANET / (radius_ratio * radius * EARTH_RADII_PER_SUN))
    # A large body that grazes must pass quickly, which takes a denser star than this one may be.
    too_dense = np.clip(np.log(density / own), 0, 10) / math.hypot(
        star.ln_density_err, _LN_DENSITY_SLACK
    )
    return float(np.average(ndtr(ln_room / spread), weights=1 / (1 + too_dense**2 / 3) ** 2))


def ln_size_odds(small: float) -> float:
    """Binary over planet, from the chance that the body has a planet's size."""
    return math.log((_STAR_SIZED * (1 - small) + _PLANET_SIZED) / (small + 1e-12))


def ln_binary_odds(
    solution: Solution,
    star: Star,
    odd_even: OddEven,
    secondary: Feature,
    occultation: float,
    centroid: tuple[float, float, float],
) -> float:
    """Binary over planet. A binary may show each sign or not; a planet only a faint day side."""
    posterior = solution.posterior
    assert posterior is not None
    nodes = posterior.nodes
    density = density_of_orbit(posterior.at_draws(nodes.orbit_size), nodes.period)
    ln_odds = ln_size_odds(
        chance_of_planet_size(posterior.at_draws(nodes.radius_ratio), density, star)
    )

    ln_dip, ln_day_side = min(-secondary.ln_chance - 2 * _LN_OCCAM, _LN_SUREST), -math.inf
    if secondary.depth > 0:
        # A close planet's orbit is nearly circular, and its day side no brighter than this.
        error = math.hypot(secondary.depth_err, 0.15 * occultation)
        ln_day_side = float(log_ndtr((occultation - secondary.depth) / error))
        apart = abs(secondary.phase - 0.5) * nodes.period / solution.duration
        ln_day_side += ln_dip + math.log(0.5 if apart < 1 else 0.05)
    shift, offset, offset_err = centroid
    blended = min((offset - _BLEND_PIXELS) / offset_err, shift) if offset > _BLEND_PIXELS else 0.0
    signs = np.array([ln_dip, odd_even.ln_bayes_factor, max(blended, 0) ** 2 / 2 - _LN_OCCAM])
    ln_signs = np.logaddexp.reduce([0.0, *(signs + math.log(0.5))])
    return float(ln_odds + ln_signs - np.logaddexp(0, ln_day_side))


def occultation_limit(solution: Solution, star: Star) -> float:
    """Light from a day side that both reflects everything and keeps all its heat."""
    model, size = solution.model, float(star.orbit_size(solution.schedule.period))
    if model.impact[0] + model.radius_ratio[0] < 1:  # then the fit can correct a wrong density
        size = min(size, model.orbit_size[0])
    size = max(size / 1.2, 1.5)  # room for the errors of either estimate
    teff = star.teff if star.teff > 1000 else _HOT_STAR
    day_side = teff * (2 / 3) ** 0.25 / math.sqrt(size)
    thermal = math.exp(_PLANCK_KELVIN * (1 / teff - 1 / day_side))
    thermal *= math.expm1(-_PLANCK_KELVIN / teff) / math.expm1(-_PLANCK_KELVIN / day_side)
    return solution.depth * min(size**-2 + thermal, _BRIGHTEST_DAY_SIDE)
