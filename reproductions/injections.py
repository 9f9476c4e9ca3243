"""Put a planet into each noise series, and search blindly under each prior, for figure 7."""

import numpy as np
from rich.progress import track

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import CADENCE, PLAIN, SyntheticStar
from transitsig.core.orbit import Planet
from transitsig.core.star import CatalogueValues, describe_star
from transitsig.core.transit import Ephemeris

_RADIUS_RATIO = 0.012  # sets only the shape: the depth is scaled to the SNR
_ECCENTRICITY_BETA = (0.867, 3.03)
_ORBITS_DRAWN = 2000


def draw_planet(star: SyntheticStar, rng: np.random.Generator) -> Planet:
    """From the population that the realistic prior describes, with a period density ∝ P^(−2/3)."""
    settings = star.settings
    period = rng.uniform(np.cbrt(settings.period_min), np.cbrt(settings.period_max)) ** 3
    eccentricity = rng.beta(*_ECCENTRICITY_BETA, _ORBITS_DRAWN)
    closeness = 1 + eccentricity * np.sin(rng.uniform(0, 2 * np.pi, _ORBITS_DRAWN))
    transit_chance = closeness / (1 - eccentricity**2)
    speeds = closeness / np.sqrt(1 - eccentricity**2)
    speed = rng.choice(speeds, p=transit_chance / transit_chance.sum())
    host = describe_star(CatalogueValues(), settings)
    # A circular orbit that crosses the star at the same speed has the same light curve.
    size = host.orbit_size(period) * speed * np.exp(rng.normal(0, host.ln_density_err / 3))
    return Planet(period, rng.uniform(0, period), _RADIUS_RATIO, rng.random(), size)


def is_planet(found: Ephemeris, planet: Planet, days: float) -> bool:
    """The periods agree, and most of the planet's transits overlap those that were found."""
    misses = found.offset(planet.ephemeris.times(0, days))
    overlap = abs(misses) < (found.duration + planet.duration + CADENCE) / 2
    return bool(abs(found.period / planet.period - 1) < 0.01 and overlap.mean() > 0.5)


def simulate(job: Job) -> list[Claim]:
    config, star = job.config, SyntheticStar(job.config)
    rows = []
    for series, snr in enumerate(track(config.snrs * config.injections, "Searching for planets")):
        rng = np.random.default_rng([config.seed, 1, series])
        planet = draw_planet(star, rng)
        flux = star.noise(rng) + star.at_snr(planet.flux(star.time, CADENCE), snr)
        outcomes = {}
        for search in star.searches(flux):
            detection = search.best()
            outcomes[search.plan.prior] = detection.ephemeris, -detection.p_value
            if search.plan.prior == "wide":
                outcomes[PLAIN] = search.highest()
        for test, (ephemeris, statistic) in outcomes.items():
            found = is_planet(ephemeris, planet, config.days)
            rows.append({"true_snr": snr, "test": test, "found": found, "statistic": statistic})
    job.store("injections", rows)
    return []


if __name__ == "__main__":
    harness.main(simulate)
