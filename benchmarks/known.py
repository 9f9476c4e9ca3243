"""Match the field's hosts and binaries to the downloaded tables. See docs/surveys.md.

The answer is the field's own list of each star's signals, by period alone. The tables hold
more than that list, so read the rows that differ.
"""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from common import print_table, real_data
from field_stars import field_stars
from measure import transitsig_command

from transitsig.survey.known import read_known
from transitsig.survey.signal_list import read_signals

TABLES = [real_data().parent / "catalogues" / f"{n}.csv.gz" for n in ("toi", "koi", "tess-eb")]
_ALIASES = (2, 3, 4, 1 / 2, 1 / 3, 1 / 4)


def expected_status(period: float, listed: list[float]) -> str:
    for status, ratios in (("known", (1,)), ("alias", _ALIASES)):
        if any(abs(period / (ratio * other) - 1) < 0.01 for other in listed for ratio in ratios):
            return status
    return "new"


def score(catalog: Path) -> None:
    listed, optional = defaultdict(list), set()
    with (real_data().parent / "field" / "signals.csv").open() as file:
        for row in csv.DictReader(file):
            listed[row["star"]].append(float(row["period_days"] or "nan"))
            # K2's planets, and the binaries of Kepler's own catalogue, need be in no table.
            if row["star"].startswith("epic") or row["name"].startswith("KEBC"):
                optional.add(row["star"])
    survey = read_signals(catalog, read_known(TABLES))
    stem = {row["target"]: Path(row["listed_as"].decode()).stem for row in survey.targets}

    counts, differing = Counter(), []
    for row in survey.periodic:
        star, status = stem[row["target"]], row["known_status"].decode()
        expected = expected_status(row["period_days"], listed[star])
        if star in optional and not row["known_on_star"]:
            expected = "new"
        counts[expected, status] += 1
        if status != expected:
            match = row["known_name"].decode(), row["known_period_ratio"]
            differing.append([star, f"{row['period_days']:.5f}", expected, status, *match])
    kinds = ("known", "alias", "new")
    rows = [[expected, *(counts[expected, status] for status in kinds)] for expected in kinds]
    print_table("Periodic signals: by the list (rows) and by --known", ["", *kinds], rows)
    header = ["Star", "Period", "By the list", "By --known", "Match", "Ratio"]
    print_table("Where they differ", header, differing)
    outcomes = Counter(outcome.decode() for outcome in survey.known["outcome"])
    singles = Counter(status.decode() for status in survey.singles["known_status"])
    print_table("Single transits", ["By --known", "Signals"], singles.most_common())
    print_table("Catalogued signals of these stars", ["Outcome", "Signals"], outcomes.most_common())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stars", type=int, help="Default: all.")
    parser.add_argument("--catalog", type=Path, help="Score this batch of the field instead.")
    options = parser.parse_args()
    if options.catalog:
        return score(options.catalog)
    with tempfile.TemporaryDirectory() as scratch:
        stars = field_stars(("host", "binary", "flattened"), options.stars)
        (targets := Path(scratch, "targets.txt")).write_text("\n".join(map(str, stars)))
        transitsig_command("batch", targets, "-o", scratch)
        score(Path(scratch, "catalog.h5"))


if __name__ == "__main__":
    main()
