"""Inject planets into real stars at the depths that `sensitivity` predicts. See docs/surveys.md."""

import argparse
import logging
import math
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from common import print_table, real_data
from field_stars import field_stars
from measure import verdict

from transitsig import Settings
from transitsig.core.errors import SettingsError
from transitsig.pipeline import search_lightcurve
from transitsig.readers.sources import read_lightcurve
from transitsig.simulation import make_planet
from transitsig.survey.population import match, observed_transits, with_planet

GOALS = {50: (0.40, 0.60), 90: (0.83, 0.96)}
_SETTINGS = Settings(threads=1)
_WHOLE_MISSIONS = ("kic-892667", "kic-1162345", "kic-1164109", "kic-11615206")
_SLOWER = 4  # the whole missions get this many times fewer trials


def groups(trials: int) -> dict[str, tuple[list[Path], int]]:
    """The stars of each, and its trials at each depth."""
    return {
        "TESS, quiet": (field_stars(["quiet"], trials), trials),
        "TESS, variable": (field_stars(["variable"], trials), trials),
        "TESS, two minutes": (field_stars(["unselected"], trials), trials),
        "Kepler, a quarter": (field_stars(["kepler-quarter"], trials), trials),
        "Kepler, four years": ([real_data() / name for name in _WHOLE_MISSIONS], trials // _SLOWER),
    }


def trials_on(path: Path, count: int, seed: tuple[int, int]) -> list[tuple[int, bool]]:
    """The share promised and whether the planet was found. A star with a signal gives none."""
    logging.getLogger("transitsig").setLevel(logging.ERROR)
    lightcurve, rng = read_lightcurve(path, _SETTINGS), np.random.default_rng(seed)
    tables = search_lightcurve(lightcurve, _SETTINGS).tables
    (star,), outcomes = tables["targets"], []
    for share in [] if star["n_significant"] else [*GOALS] * count:
        rows = tables["sensitivity"][np.isfinite(tables["sensitivity"][f"depth_{share}_ppm"])]
        if not len(rows):
            continue
        # Between two rows, so that no period is one that the search's grid favours or ends on.
        period = np.exp(rng.uniform(*np.log(rows["period_days"][[0, -1]])))
        curve = np.log([tables["sensitivity"][n] for n in ("period_days", f"depth_{share}_ppm")])
        depth = np.exp(np.interp(np.log(period), *curve))
        epoch, impact = star["time_start"] + period * rng.uniform(), rng.uniform(0, 0.8)
        try:
            planet = make_planet(period, depth, epoch, impact, star["stellar_density_solar"])
        except SettingsError:  # no planet has this depth or orbit
            continue
        found = search_lightcurve(with_planet(lightcurve, planet), _SETTINGS).tables["candidates"]
        found = found[found["disposition"] != "not_significant"]
        outcomes.append(
            (share, match(found, planet, observed_transits(lightcurve, planet))[1] == 1)
        )
    return outcomes


def row(name: str, outcomes: list[tuple[int, bool]]) -> list[str]:
    cells = [name]
    for share, (low, high) in GOALS.items():
        found = [hit for promised, hit in outcomes if promised == share]
        mean = np.mean(found)
        error = math.sqrt(mean * (1 - mean) / len(found))
        goal = verdict(f"{low:.0%} to {high:.0%}", low <= mean <= high)
        cells += [f"{mean:.0%} ± {error:.0%} of {len(found)}", goal]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200, help="For each group and depth.")
    parser.add_argument("--only", default="", help="Groups whose name holds this, such as TESS.")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def rows(pool: ProcessPoolExecutor):
        for name, (paths, trials) in groups(options.trials).items():
            if options.only in name:
                counts = [max(round(trials / len(paths)), 1)] * len(paths)
                seeds = [(options.seed, place) for place in range(len(paths))]
                yield row(
                    name, [x for own in pool.map(trials_on, paths, counts, seeds) for x in own]
                )

    header = ["Stars", "At the 50% depth", "Goal", "At the 90% depth", "Goal"]
    with ProcessPoolExecutor(options.workers) as pool:
        print_table("Planets found, before vetting", header, rows(pool))


if __name__ == "__main__":
    main()
