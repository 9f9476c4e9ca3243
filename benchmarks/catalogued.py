"""Our p-value and verdict for every catalogued signal of the real stars, from one batch.

An ephemeris and its errors come from the TOI, KOI or TESS binary table, or else from planets.csv,
without errors. A signal that has no epoch in any of them is matched by period to the blind search.
"""

import argparse
import csv
import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from common import print_table, real_data
from known import TABLES
from measure import transitsig_command

from transitsig.survey.catalog_file import open_catalog
from transitsig.survey.known import Known, read_known

ALPHA = 0.01
_SAME_PERIOD = 0.005
_FIELD_GROUPS = {
    "host": "planets",
    "named": "hard systems",
    "flattened": "flattened",
    "binary": "binaries",
}


@dataclass(frozen=True)
class Signal:
    group: str
    star: str
    source: Path
    name: str
    period: float
    hours: float
    epoch: float = math.nan
    errors: tuple[float, float] = (0.0, 0.0)

    @property
    def has_ephemeris(self) -> bool:
        return math.isfinite(self.epoch) and 0 < self.hours < 24 * self.period

    def with_entry_of(self, known: Known, identifier: str) -> Signal:
        entries = known.signals[known.rows_of_star(identifier)]
        for entry in entries[abs(entries["period_days"] / self.period - 1) < _SAME_PERIOD]:
            if np.isfinite(entry["epoch"]):
                errors = np.nan_to_num([entry["period_err_days"], entry["epoch_err_days"]])
                hours = entry["duration_hours"] if entry["duration_hours"] > 0 else self.hours
                period, epoch = entry["period_days"], entry["epoch"]
                return replace(self, period=period, epoch=epoch, hours=hours, errors=tuple(errors))
        return self


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def _orbit(row: dict[str, str]) -> tuple[str, float, float]:
    return row["name"], *(float(row[x] or "nan") for x in ("period_days", "duration_hours"))


def catalogued_signals() -> Iterator[Signal]:
    known, field = read_known(TABLES), real_data().parent / "field"
    targets = {row["target"]: row for row in _rows(real_data() / "targets.csv")}
    for row in _rows(real_data() / "planets.csv"):
        star, folder = targets[row["target"]], real_data() / row["target"]
        source = folder if any(folder.glob("*.fits")) else next(folder.glob("*.csv"), folder)
        group = f"Light curves, {star['mission']}"
        signal = Signal(group, row["target"], source, *_orbit(row), float(row["epoch_bjd"]))
        yield signal.with_entry_of(known, star["catalogue_id"])
    folders = {row["star"]: row["group"] for row in _rows(field / "stars.csv")}
    for row in _rows(field / "signals.csv"):
        star, folder = row["star"], folders[row["star"]]
        kind = "binaries" if row["kind"] == "binary" else _FIELD_GROUPS[folder]
        group = f"Field, {kind}" if row["due"] == "1" else "Field, too weak in these data"
        signal = Signal(group, star, field / folder / f"{star}.fits", *_orbit(row))
        yield signal.with_entry_of(known, star.replace("-", " "))


def run_batch(stars: dict[str, list[Signal]], folder: Path, *options: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "targets.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["target", "input", "ephemeris"])
        for star, signals in stars.items():
            given = [(s.period, s.epoch, s.hours, *s.errors) for s in signals if s.has_ephemeris]
            cell = " ".join(",".join(map(str, each)) for each in given)
            table.writerow([star, signals[0].source, cell])
    try:
        transitsig_command("batch", folder / "targets.csv", "-o", folder, *options)
    except RuntimeError:  # one failed star makes the status 1, and is in the catalogue
        if not (folder / "catalog.h5").exists():
            raise


def _outcome(signal: Signal, rows: np.ndarray) -> tuple[float, float, str]:
    """The blind p-value, the targeted one and the verdict. A binary may be at twice or half."""
    if not len(rows):
        return math.nan, math.nan, "not searched"
    ratio = rows["period_days"] / signal.period
    same = rows[abs(ratio - 1) < _SAME_PERIOD]
    tested = same["p_value_targeted"][np.isfinite(same["p_value_targeted"])]
    is_alias = np.minimum(abs(ratio / 2 - 1), abs(2 * ratio - 1)) < _SAME_PERIOD
    matches = np.concatenate([same, rows[is_alias & (rows["disposition"] == b"eclipsing_binary")]])
    if not len(matches):
        return math.nan, math.nan, "no row"
    best = matches[matches["p_value"].argmin()]
    return best["p_value"], min(tested, default=math.nan), best["disposition"].decode()


def _p(value: float) -> str:
    return "" if math.isnan(value) else "< 1e-99" if value < 1e-99 else f"{value:.2g}"


def summarise(stars: dict[str, list[Signal]], catalog_path: Path, every_signal: bool) -> None:
    with open_catalog(catalog_path) as catalog:
        names = "target", "period_days", "p_value", "p_value_targeted", "disposition"
        rows, targets = (
            catalog.read("candidates", *names),
            catalog.read("targets", "target", "reason"),
        )
    outcomes = [
        (signal, *_outcome(signal, rows[rows["target"] == star.encode()]))
        for star, signals in stars.items()
        for signal in signals
    ]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for signal, blind, targeted, verdict in outcomes:
        tests = {"signals": True, "blind": blind < ALPHA, "given": signal.has_ephemeris}
        tests |= {"targeted": targeted < ALPHA, verdict: True}
        for group in (signal.group, "All"):
            counts[group].update(name for name, holds in tests.items() if holds)
    verdicts = [name for name, _ in Counter(each[-1] for each in outcomes).most_common()]
    header = ["", "Signals", f"`p_value` < {ALPHA}", "With an ephemeris"]
    header += [f"`p_value_targeted` < {ALPHA}", *verdicts]
    columns, groups = ("signals", "blind", "given", "targeted", *verdicts), sorted(counts)
    table = ([x, *(counts[x][name] for name in columns)] for x in [*groups[1:], "All"])
    print_table(f"Catalogued signals of {len(stars)} stars", header, table)

    def is_expected(signal: Signal, verdict: str) -> bool:
        if "too weak" in signal.group:
            return verdict in ("candidate", "not_significant", "no row")
        return verdict == ("eclipsing_binary" if "binaries" in signal.group else "candidate")

    print_table(
        "Each signal"
        if every_signal
        else "Planets that are no candidate, and binaries not called so",
        ["Star", "Signal", "Period, d", "`p_value`", "`p_value_targeted`", "Verdict"],
        (
            [signal.star, signal.name, f"{signal.period:.4f}", _p(blind), _p(targeted), verdict]
            for signal, blind, targeted, verdict in outcomes
            if every_signal or not is_expected(signal, verdict)
        ),
    )
    failed = targets[targets["reason"] != b""]
    if len(failed):
        print_table("Not searched", ["Star", "Why"], ([x.decode() for x in row] for row in failed))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=1, help="take every Nth star")
    parser.add_argument("--all-signals", action="store_true", help="list each, not only the misses")
    parser.add_argument("--output", type=Path, help="keep the batch here; a second run resumes it")
    parser.add_argument("--workers", type=int, help="default: one for each core")
    options = parser.parse_args()
    stars = defaultdict(list)
    for signal in catalogued_signals():
        stars[signal.star].append(signal)
    chosen = dict([*stars.items()][:: options.every])
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.output or Path(scratch)).resolve()
        run_batch(chosen, folder, *([f"--workers={options.workers}"] if options.workers else []))
        summarise(chosen, folder / "catalog.h5", options.all_signals)


if __name__ == "__main__":
    main()
