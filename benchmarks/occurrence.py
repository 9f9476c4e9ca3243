"""Search simulated surveys with a known population, and score `occurrence`. See docs/surveys.md."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from common import print_table
from measure import verdict
from simulated_population import search_simulated_star, true_rate

from transitsig import Settings
from transitsig.survey.batch import CATALOG, run_batch
from transitsig.survey.catalog import write_catalog
from transitsig.survey.cluster import Cluster
from transitsig.survey.occurrence import measure_occurrence
from transitsig.survey.stars import SurveyStar

PERIODS, RADII = np.geomspace(1, 12, 5).tolist(), np.geomspace(1.2, 6, 5).tolist()


def measure(folder: Path, options: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    """The rates of each survey, and those of all their stars together."""
    settings, count = Settings(null_trials=1, alpha=options.alpha), options.surveys * options.stars
    stars = [SurveyStar(str(options.seed * count + n), (), settings) for n in range(count)]
    cluster = Cluster(workers=options.workers)
    run = run_batch(stars, folder, settings, cluster, job=search_simulated_star).run
    if run.failures:
        print(f"{len(run.failures)} stars failed, such as {next(iter(run.failures.items()))}")
    each = []
    for survey in range(options.surveys):
        own = slice(survey, None, options.surveys)
        write_catalog(folder / "one.h5", stars[own], run.entries[own], settings)
        each.append(measure_occurrence(folder / "one.h5", PERIODS, RADII).rates)
    return np.array(each), measure_occurrence(folder / CATALOG, PERIODS, RADII).rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, default=8)
    parser.add_argument("--stars", type=int, default=500, help="In each survey.")
    parser.add_argument("--alpha", type=float, default=0.05, help="High, for many false alarms.")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        each, pooled = measure(Path(scratch), options)

    truth = true_rate(pooled)
    covered = np.mean((each["rate_low"] <= truth) & (truth <= each["rate_high"]))
    found, expected = pooled["n_candidates"].sum(), (truth * pooled["effective_stars"]).sum()
    bias = (found - pooled["false_alarms"].sum()) / expected - 1
    coverage = f"{covered:.0%} ± {np.sqrt(covered * (1 - covered) / each.size):.0%}"
    bias_text = f"{bias:+.1%} ± {np.sqrt(found) / expected:.1%}"
    rows = [
        [
            "Bins whose 68% interval holds the truth",
            coverage,
            verdict("60% to 76%", 0.6 <= covered <= 0.76),
        ],
        [
            "Bias, each bin weighted by its effective stars",
            bias_text,
            verdict("under 10%", abs(bias) < 0.1),
        ],
        ["Candidates; false alarms", f"{found:,}; {pooled['false_alarms'].sum():.0f}", ""],
    ]
    title = f"{options.surveys} surveys of {options.stars:,} stars, in {each.size} bins"
    print_table(title, ["Measure", "Value", "Goal"], rows)

    def cell(rate: np.ndarray) -> str:
        return f"{rate['rate'] / true_rate(rate):.2f} ({rate['n_candidates']})"

    header = ["Earth radii from", *(f"{period:.1f} d on" for period in PERIODS[:-1])]
    table = [[f"{row[0]['radius_min_earth']:.1f}", *map(cell, row)] for row in pooled.T]
    print_table("All stars: the rate over the truth (candidates)", header, table)


if __name__ == "__main__":
    main()
