"""Suns with a known population of planets, as a job for a batch. A star's name is its seed."""

import numpy as np

from transitsig.core.orbit import Planet
from transitsig.core.star import Star
from transitsig.pipeline import search_lightcurve
from transitsig.simulation import MISSIONS, simulate
from transitsig.survey.efficiency import EARTH_RADIUS
from transitsig.survey.journal import pack
from transitsig.survey.runner import Product
from transitsig.survey.star_job import StarTask, collect_warnings

# Wider than the bins that are measured, so that planets scatter into them as well as out.
PERIODS, RADII = (0.7, 16.0), (0.7, 8.0)
PLANETS_A_STAR = 3.0  # more than nature has, so that a small survey is enough
_SUN = Star(1.0, 0.0, 1.0, np.nan, "settings")


def true_rate(rates: np.ndarray) -> np.ndarray:
    """Planets a star in each bin of `occurrence`. They are uniform in both logarithms."""
    periods = np.log(rates["period_max_days"] / rates["period_min_days"])
    radii = np.log(rates["radius_max_earth"] / rates["radius_min_earth"])
    return PLANETS_A_STAR * periods * radii / np.ptp(np.log([PERIODS, RADII]), axis=1).prod()


def search_simulated_star(task: StarTask) -> Product:
    seed = int(task.star.name)
    rng, planets = np.random.default_rng([seed, 1]), []
    for _ in range(rng.poisson(PLANETS_A_STAR)):
        period, radius = (np.exp(rng.uniform(*np.log(ends))) for ends in (PERIODS, RADII))
        orbit, ratio = _SUN.orbit_size(period), radius * EARTH_RADIUS
        epoch, impact = MISSIONS["tess"].start + period * rng.uniform(), orbit * rng.uniform()
        if impact < 1 + ratio:
            planets.append(Planet(period, epoch, ratio, impact, orbit))
    noise = {"white_ppm": rng.lognormal(np.log(170), 0.5), "spots_ppm": rng.lognormal(6, 1)}
    star = simulate("tess", planets, cadence_seconds=1800, seed=seed, **noise)
    with collect_warnings():
        tables = dict(search_lightcurve(star.lightcurve(), task.star.search_settings).tables)
    tables["targets"] = task.extended(tables["targets"], "", "")
    return Product(pack(tables), task.output_stamp())
