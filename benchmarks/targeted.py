"""The test of a given ephemeris, on real stars with no catalogued signal. See docs/follow-up.md."""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from cases import information
from common import Host, Planet, from_transit, print_table
from field_stars import field_stars
from measure import verdict
from scipy import stats

from transitsig import Settings
from transitsig.core.lightcurve import LightCurve
from transitsig.core.star import describe_star
from transitsig.pipeline import search_lightcurve
from transitsig.readers.sources import read_lightcurve

GROUPS = ("unselected", "quiet", "variable", "kepler-quarter", "faint-dwarf")
ERRORS = {"None": 0.0, "Small": 0.25, "Large": 2.0}  # of a transit's time in the data, in durations
SNRS = (0.0, 2.0, 4.5, 8.0)
WEAK_SNR, PERIODS = 4.5, (1.0, 12.0)
_ORBITS_AGO = 100  # the given epoch
_LEAST_DENSITY = 0.2  # keeps the shortest orbit outside the star
_SETTINGS = Settings(threads=1)


def _draw_planet(lightcurve: LightCurve, rng: np.random.Generator) -> Planet:
    """One that has a transit in the data."""
    host = Host(mass=max(describe_star(lightcurve.catalogue, _SETTINGS).density, _LEAST_DENSITY))
    time = np.concatenate([segment.time for segment in lightcurve.segments])
    while True:
        period = np.exp(rng.uniform(*np.log(PERIODS)))
        planet = Planet(host, period, time[0] + period * rng.random(), 0.8 * rng.random())
        if (abs(from_transit(time, period, planet.epoch)) < planet.duration / 4).any():
            return planet


def _published(planet: Planet, error: float, rng: np.random.Generator) -> tuple[float, ...]:
    """An old ephemeris, wrong by its stated errors. Period and epoch share the blame equally."""
    epoch_err = error * planet.duration / np.sqrt(2)
    period_err = epoch_err / _ORBITS_AGO
    period = rng.normal(planet.period, period_err)
    epoch = rng.normal(planet.epoch - _ORBITS_AGO * planet.period, epoch_err)
    return period, epoch, 24 * planet.duration, period_err, epoch_err


def _trials(seed: int, number: int, path: Path) -> list[tuple[float, bool]]:
    """At each SNR: the targeted p-value, and whether the limit is above the true depth."""
    logging.getLogger("transitsig").setLevel(logging.ERROR)
    lightcurve, rng = read_lightcurve(path, _SETTINGS), np.random.default_rng([seed, number])
    error, outcomes = [*ERRORS.values()][number % len(ERRORS)], []
    for snr in SNRS:
        planet = _draw_planet(lightcurve, rng)
        dips = [(part, planet.dip(part.time, part.cadence)) for part in lightcurve.segments]
        scale = snr / np.sqrt(sum(information(x.time, x.flux, dip, x.cadence) for x, dip in dips))
        depth = -1e6 * scale * planet.dip(np.array([planet.epoch]), 1e-6)[0]
        segments = (replace(x, flux=(1 + x.flux) * (1 + scale * dip) - 1) for x, dip in dips)
        settings = replace(_SETTINGS, ephemeris=[_published(planet, error, rng)])
        result = search_lightcurve(replace(lightcurve, segments=tuple(segments)), settings)
        rows = result.tables["candidates"]
        (row,) = rows[np.isfinite(rows["p_value_targeted"])]
        outcomes.append((row["p_value_targeted"], row["depth_limit_ppm"] > depth))
    return outcomes


def _figures(outcomes: np.ndarray) -> tuple[float, float, float, float]:
    p_values, covered = outcomes.T
    distance = stats.kstest(p_values[0], "uniform").statistic
    found = np.mean(p_values[SNRS.index(WEAK_SNR)] < 0.01)
    return distance, np.mean(p_values[0] < 0.01), found, covered[1:].mean()


def _row(label: str, outcomes: np.ndarray) -> list[object]:
    distance, *shares = _figures(outcomes)
    shares += list(outcomes[:, 1:, 1].mean(axis=0))
    return [label, len(outcomes), f"{distance:.3f}", *(f"{share:.1%}" for share in shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, help="Default: all.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; default: one for each core")
    options = parser.parse_args()
    paths = field_stars(GROUPS, options.stars)
    with ProcessPoolExecutor(options.jobs) as pool:
        trials = pool.map(partial(_trials, options.seed), range(len(paths)), paths, chunksize=4)
        outcomes = np.array(list(trials))

    subsets = {
        f"Errors: {name.lower()}": outcomes[first :: len(ERRORS)]
        for first, name in enumerate(ERRORS)
    }
    folders = np.array([path.parent.name for path in paths])
    subsets |= {f"`{group}`": outcomes[folders == group] for group in GROUPS} | {"All": outcomes}
    header = [
        "", "Stars", "No planet: KS distance", "No planet: p < 0.01", f"SNR {WEAK_SNR:g}: p < 0.01",
        "Limit above the depth", *(f"At SNR {snr:g}" for snr in SNRS[1:]),
    ]  # fmt: skip
    rows = (_row(label, subset) for label, subset in subsets.items() if len(subset))
    print_table("`p_value_targeted` and `depth_limit_ppm`", header, rows)
    distance, _, found, covered = _figures(outcomes)
    print()
    print(verdict("KS distance under 0.07", distance < 0.07))
    print(verdict(f"At least 90% found at SNR {WEAK_SNR:g}", found >= 0.9))
    print(verdict("The limit above 93 to 97% of the depths", 0.93 <= covered <= 0.97))


if __name__ == "__main__":
    main()
