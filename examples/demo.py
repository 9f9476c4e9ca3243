"""Simulate a spotted star with three planets, search it, and set what was found beside the truth.

python examples/demo.py FOLDER
"""

import sys
from pathlib import Path

import transitsig
from transitsig.cli.progress import show_progress
from transitsig.cli.summary import print_summary
from transitsig.cli.terminal import print_table
from transitsig.report.document import write_report
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet, simulate

PLANETS = [
    make_planet(period=4.8713, depth_ppm=40, epoch=133.1),
    make_planet(period=37.426, depth_ppm=620, epoch=150.7, impact=0.5),
    make_planet(period=211.93, depth_ppm=190, epoch=236.4),
]


def compare(planet, rows):
    """The planet's true values, and those of the candidate whose transits fall on its own."""
    matches = [
        row
        for row in rows[rows["disposition"] == "candidate"]
        if abs(row["period_days"] / planet.period - 1) < 1e-3
        and abs(planet.ephemeris.offset(row["epoch"])) < planet.duration
    ]
    row = matches[0] if matches else None
    cells = []
    for truth, name, digits in (
        (planet.period, "period_days", 5),
        (24 * planet.duration, "duration_hours", 2),
        (1e6 * planet.depth, "depth_ppm", 0),
    ):
        cells += [f"{truth:.{digits}f}", f"{row[name]:.{digits}f}" if matches else "missed"]
    return cells


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    write_simulation(simulate("kepler", PLANETS), folder / "star.fits")
    with show_progress() as progress:
        result = transitsig.search(folder / "star.fits", progress=progress)
    print_summary(result)
    result.write(folder / "star.h5")

    print("\nThe simulated planets beside what was found")
    table = [compare(planet, result.candidates) for planet in PLANETS]
    print_table(["period/d", "found", "hours", "found", "ppm", "found"], table)
    write_report(result, folder / "star.pdf")
    print(f"\nThe light curve, the result and its report are in {folder}")
    return int(any("missed" in cells for cells in table))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1] if len(sys.argv) > 1 else "output/demo")))
