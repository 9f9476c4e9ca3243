"""Single transits injected into real planet-free light curves, and false ones without them.

The method is in docs/vetting.md.
"""

import argparse
from dataclasses import replace
from itertools import islice

import numpy as np
from cases import Case, null, observed_stars, with_planet
from common import Planet, print_table

import transitsig

# Periods that set the durations. Only one transit of each is kept.
PERIODS = {"Kepler": (200.0, 2000.0), "TESS": (15.0, 150.0)}
LEAST_COVERAGE = 0.9


def search(case: Case) -> dict[str, np.ndarray]:
    host = case.host
    settings = transitsig.Settings(stellar_radius=host.radius, stellar_mass=host.mass, threads=1)
    return transitsig.search((case.time, case.flux), settings).tables


def listed(case: Case) -> np.ndarray:
    """Those that pass as planets."""
    rows = search(case)["single_transits"]
    return rows[rows["disposition"] == "candidate"]


def with_single(star: Case, mission: str, snr: float, rng: np.random.Generator) -> Case:
    """One transit at a random time at which it has data."""
    period, time = float(np.exp(rng.uniform(*np.log(PERIODS[mission])))), star.time
    while True:
        planet = Planet(star.host, period, rng.uniform(time[0], time[-1]), rng.uniform(0, 0.8))
        seen = np.sum(abs(time - planet.epoch) < planet.duration / 2) * star.cadence
        if seen > LEAST_COVERAGE * planet.duration:
            break
    # Far enough that it does not come back; the host shrinks its orbit to keep the duration.
    stretch = 1e4 / period
    host = replace(star.host, mass=star.host.mass * stretch)
    return with_planet(star, replace(planet, host=host, period=1e4), snr)


def measure(mission: str, most: int | None, count: int, snr: float, seed: int) -> list[object]:
    stars = list(islice(observed_stars(mission), most))
    false = [sum(len(listed(null(star, variant))) for star in stars) for variant in (0, 1)]
    found = 0
    for number in range(count):
        case = with_single(
            stars[number % len(stars)], mission, snr, np.random.default_rng([seed, number])
        )
        found += (abs(listed(case)["time"] - case.planet.epoch) < case.planet.duration / 2).any()
    return [mission, len(stars), f"{found} of {count} ({found / count:.0%})", *false]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200, help="injections for each mission")
    parser.add_argument("--stars", type=int, help="for each mission. Default: all.")
    parser.add_argument("--snr", type=float, default=15.0)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    header = ["Mission", "Light curves", "Listed", "False, as observed", "False, inverted"]
    rows = (
        measure(mission, arguments.stars, arguments.count, arguments.snr, arguments.seed)
        for mission in PERIODS
    )
    print_table(f"Single transits at SNR {arguments.snr:g}", header, rows)


if __name__ == "__main__":
    main()
