"""How often real stars with no planet get a small p-value. The method is in docs/p-values.md."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
from cases import PERIODS, Case, null, observed_stars
from common import ROOT, print_table
from matplotlib.figure import Figure
from scipy import stats

import transitsig

LEVELS = (1e-6, 1e-3, 0.01, 0.1, 0.5)
COLUMNS = ("p_value", "p_value_gaussian")


def p_values(case: Case) -> list[float]:
    settings = transitsig.Settings(
        stellar_radius=case.host.radius, stellar_mass=case.host.mass, max_candidates=1, threads=1
    )
    row = transitsig.search((case.time, case.flux), settings).tables["candidates"][0]
    return [row[column] for column in COLUMNS]


def draw(found: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(8.5, 3.9), layout="constrained")
    level = np.geomspace(1e-4, 1, 300)
    for axes, (mission, values) in zip(figure.subplots(1, len(found)), found.items(), strict=True):
        count = len(values)
        low, high = stats.binom.ppf([[0.025], [0.975]], count, level) / count
        axes.fill_between(level, low, high, color="0.88", label="95% range of a true p-value")
        axes.plot(level, level, color="0.5", linewidth=0.8)
        for column, each, colour in zip(COLUMNS, values.T, ("C0", "C1"), strict=True):
            axes.step(level, (each[:, None] < level).mean(axis=0), color=colour, label=column)
        axes.set(xscale="log", yscale="log", xlim=(1e-4, 1), ylim=(5e-4, 1))
        axes.set(title=f"{count} {mission} nulls", xlabel="Claimed p-value")
    figure.axes[0].set_ylabel("Share of nulls below it")
    figure.axes[0].legend(loc="lower right", frameon=False, fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variants", type=int, default=100, help="nulls from each Kepler star")
    parser.add_argument("--stars", type=int, help="for each mission. Default: all.")
    parser.add_argument("--figure", type=Path, default=ROOT / "output/calibration.png")
    parser.add_argument("--jobs", type=int, help="processes; default: one for each core")
    args = parser.parse_args()
    found = {}
    with ProcessPoolExecutor(args.jobs) as pool:
        for mission in PERIODS:
            # A sector has only two orbits, so reordering them makes no new null.
            count = args.variants if mission == "Kepler" else 2
            stars = islice(observed_stars(mission), args.stars)
            cases = (null(star, n) for star in stars for n in range(count))
            found[mission] = np.array(list(pool.map(p_values, cases)))
    print_table(
        "Nulls below each level",
        ["Nulls", "Column", *(f"{level:g}" for level in LEVELS)],
        (
            [f"{len(each)} {mission}", f"`{column}`", *(f"{(each < x).mean():.1%}" for x in LEVELS)]
            for mission, values in found.items()
            for column, each in zip(COLUMNS, values.T, strict=True)
        ),
    )
    draw(found, args.figure)


if __name__ == "__main__":
    main()
