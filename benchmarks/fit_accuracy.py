"""The fit against the truth of batman injections, and against the Kepler catalogue.

The method is in docs/fit.md.
"""

import argparse
import csv
from collections.abc import Iterator
from itertools import groupby

import eclipses
import numpy as np
from common import from_transit, print_table, real_data

import transitsig

QUANTITIES = ("period_days", "epoch", "depth_ppm", "duration_hours")
ERRORS = ("period_err_days", "epoch_err_days", "depth_err_ppm", "duration_err_hours")
SNR_BANDS = ((0, 30), (30, 100), (100, np.inf), (0, np.inf))
LEAST_CATALOGUE_SNR = 20


def injections(count: int, seed: int) -> Iterator[list[float]]:
    """For each planet found: its SNR, four errors in sigmas, and two as fractions of the truth."""
    for number in range(count):
        observation = eclipses.planet(number, (12, 500), seed=seed)
        truth = observation.system
        row = eclipses.matching_row(eclipses.search(observation), truth)
        if row is not None:
            nearest = row["epoch"] - from_transit(row["epoch"], truth.period, truth.epoch)
            true = np.array([truth.period, nearest, 1e6 * truth.depth, 24 * truth.duration])
            error = np.array([row[name] for name in QUANTITIES]) - true
            yield [row["snr"], *error / [row[name] for name in ERRORS], *(error / true)[2:]]


def print_injections(count: int, seed: int) -> None:
    results, rows = np.array(list(injections(count, seed))), []
    for low, high in SNR_BANDS:
        band = results[(results[:, 0] >= low) & (results[:, 0] < high)]
        covered = [f"{share:.0%}" for share in (abs(band[:, 1:5]) < 1).mean(axis=0)]
        biases = [f"{bias:+.1%}" for bias in band[:, 5:].mean(axis=0)]
        rows.append([f"{low} to {high}", len(band), *covered, *biases])
    header = [
        "SNR",
        "Planets",
        "Period",
        "Epoch",
        "Depth",
        "Duration",
        "Depth bias",
        "Duration bias",
    ]
    print_table(f"Truth within 1σ, and mean bias: {len(results)} found of {count}", header, rows)


def catalogue_planets() -> Iterator[tuple[dict[str, str], np.void | None]]:
    """Each strong Kepler planet once, with our row from the folder that holds most of its data."""
    with (real_data() / "targets.csv").open() as file:
        stars = [row for row in csv.DictReader(file) if row["mission"] == "Kepler"]
    stars.sort(key=lambda star: int(star["n_points"]))
    fullest = {star["catalogue_id"]: star["target"] for star in stars}
    with (real_data() / "planets.csv").open() as file:
        planets = [
            row
            for row in csv.DictReader(file)
            if row["target"] in fullest.values()
            and row["disposition"] != "FALSE POSITIVE"
            and float(row["catalogue_snr"] or 0) > LEAST_CATALOGUE_SNR
        ]
    for target, own in groupby(planets, key=lambda planet: planet["target"]):
        folder = real_data() / target
        files = sorted(folder.glob("*.fits")) or sorted(folder.glob("*.csv"))
        rows = transitsig.search(files, transitsig.Settings(threads=1)).tables["candidates"]
        rows = rows[rows["disposition"] != "not_significant"]
        for planet in own:
            same = rows[abs(rows["period_days"] / float(planet["period_days"]) - 1) < 0.002]
            yield planet, same[0] if len(same) else None


def print_catalogue() -> None:
    rows, differences = [], []
    for planet, row in catalogue_planets():
        name = planet["name"].split(" (")[0]
        depth, hours = float(planet["depth_ppm"]), float(planet["duration_hours"])
        if row is None:
            rows.append([name, "not found", "", f"{depth:.0f}", "", f"{hours:.2f}"])
            continue
        differences.append([row["depth_ppm"] / depth - 1, row["duration_hours"] / hours - 1])
        our_depth = f"{row['depth_ppm']:.0f} ± {row['depth_err_ppm']:.0f}"
        our_hours = f"{row['duration_hours']:.2f} ± {row['duration_err_hours']:.2f}"
        rows.append(
            [
                name,
                f"{row['period_days']:.5f}",
                our_depth,
                f"{depth:.0f}",
                our_hours,
                f"{hours:.2f}",
            ]
        )
    header = ["Planet", "Period, d", "Depth, ppm", "Catalogue", "Duration, h", "Catalogue"]
    print_table("Kepler planets above SNR 20", header, rows)
    depth, duration = np.median(np.abs(differences), axis=0)
    print(f"\nMedian absolute difference: depth {depth:.1%}, duration {duration:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("injections", "catalogue"))
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.part == "injections":
        print_injections(arguments.count, arguments.seed)
    else:
        print_catalogue()


if __name__ == "__main__":
    main()
