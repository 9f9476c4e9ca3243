"""Planets recovered at a matched false-alarm rate: transitsig, wotan + TLS and wotan + gerbls.

The method is in docs/recovery.md. Each search is cached, so a stopped run carries on.
"""

import argparse
import json
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
from cases import INJECTED_SNR, PERIODS, Case, injection, null, observed_stars
from common import ROOT, print_table
from contenders import choose_window, transitsig_peak, wotan_gerbls, wotan_tls
from peers import Peak

TOOLS = {"transitsig": "transitsig", "tls": "wotan + TLS", "gerbls": "wotan + gerbls"}
RATES = (0.01, 0.05, 0.1)


@dataclass(frozen=True)
class Outcome:
    """One search. An injected SNR of zero marks a null."""

    injected_snr: float
    scores: dict[str, float]
    found: dict[str, bool]  # whether that score's best peak is the injected planet


def search_all(mission: str, tool: str, options: argparse.Namespace) -> Iterator[Outcome]:
    """A case on which the tool crashes counts neither for it nor against it."""
    stars = {star.star: star for star in islice(observed_stars(mission), options.stars)}
    window = cache(lambda name: choose_window(stars[name]))
    search = {
        "transitsig": transitsig_peak,
        "tls": lambda case: wotan_tls(case, window(case.star), options.peaks),
        "gerbls": lambda case: wotan_gerbls(case, window(case.star), options.peaks),
    }[tool]
    folder = options.cache / f"{tool}-{_version(tool, options.peaks)}"
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(options.count):
        print(f"{mission}, {TOOLS[tool]}: round {number + 1} of {options.count}", file=sys.stderr)
        for case in (make(star, number) for star in stars.values() for make in (null, injection)):
            checksum = zlib.crc32(np.r_[case.time, case.flux, case.periods].round(7))
            path = folder / f"{case.star}-{case.variant}-{checksum:08x}.json"
            if options.cached_only and not path.exists():
                continue
            if (peaks := _cached(path, search, case)) is None:
                print(f"{TOOLS[tool]} crashed on {case.star}, {case.variant}: left out")
            else:
                yield _outcome(case, {name: Peak(*peak) for name, peak in peaks.items()})


def _version(tool: str, peaks: int) -> str:
    """Changes with the code behind a tool's results, so that its cached ones are never stale."""
    if tool == "transitsig":
        return _checksum(sorted((ROOT / "transitsig").rglob("*.py")))
    set_up = (Path(__file__).with_name(name) for name in ("peers.py", "contenders.py"))
    return f"{peaks}-{_checksum(set_up)}"


def _checksum(files: Iterable[Path]) -> str:
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in files)):08x}"


def _cached(path: Path, search: Callable[[Case], object], case: Case) -> dict[str, list] | None:
    if not path.exists():
        partial = path.with_suffix(".part")
        partial.write_text(json.dumps(search(case), default=float))
        partial.replace(path)
    return json.loads(path.read_text())


def _outcome(case: Case, peaks: dict[str, Peak]) -> Outcome:
    peaks = {name: peak for name, peak in peaks.items() if np.isfinite(peak).all()}
    found = {
        name: case.planet is not None and case.planet.is_at(peak.period, peak.epoch, case.time)
        for name, peak in peaks.items()
    }
    return Outcome(case.snr, {name: peak.score for name, peak in peaks.items()}, found)


def recovered(outcomes: list[Outcome], score: str, rate: float) -> list[Outcome]:
    """The injections found above the lowest threshold that at most this share of nulls pass."""
    nulls = [each.scores.get(score, -np.inf) for each in outcomes if not each.injected_snr]
    threshold = [*sorted(nulls, reverse=True), -np.inf][int(rate * len(nulls))]
    return [each for each in outcomes if each.found.get(score) and each.scores[score] > threshold]


def best_score(outcomes: list[Outcome], rate: float) -> str:
    scores = sorted({score for each in outcomes for score in each.scores})
    return max(scores, key=lambda score: len(recovered(outcomes, score, rate)))


def _share(found: list[Outcome], among: list[Outcome]) -> str:
    return f"{len(found)} of {len(among)} ({len(found) / max(len(among), 1):.0%})"


def _at_rate(outcomes: list[Outcome], rate: float) -> str:
    score, injected = best_score(outcomes, rate), [each for each in outcomes if each.injected_snr]
    share = _share(recovered(outcomes, score, rate), injected)
    nulls = len(outcomes) - len(injected)
    return share if rate == 1 else f"{share} by {score}; {int(rate * nulls)} of {nulls} nulls pass"


def _at_snr(outcomes: list[Outcome], snr: float) -> str:
    found = recovered(outcomes, best_score(outcomes, RATES[0]), RATES[0])
    return _share(*([x for x in group if x.injected_snr == snr] for group in (found, outcomes)))


def report(mission: str, columns: dict[str, list[Outcome]]) -> None:
    lines = [(f"{rate:.0%}", _at_rate, rate) for rate in RATES]
    lines += [("No threshold", _at_rate, 1)]
    lines += [(f"{RATES[0]:.0%}, SNR {snr} only", _at_snr, snr) for snr in INJECTED_SNR]
    print_table(
        "{}, {:g}-{:g} d: injected planets recovered".format(mission, *PERIODS[mission]),
        ["False-alarm rate", *columns],
        ([label, *(cell(each, x) for each in columns.values())] for label, cell, x in lines),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--missions", nargs="+", choices=PERIODS, default=list(PERIODS))
    parser.add_argument(
        "--tools",
        nargs="+",
        choices=TOOLS,
        default=["transitsig", "gerbls"],
        help="Default: all but TLS, which is slow.",
    )
    parser.add_argument("--stars", type=int, help="for each mission. Default: all.")
    parser.add_argument("--peaks", type=int, default=20, help="of a peer's, to score again")
    parser.add_argument("--count", type=int, default=10, help="nulls, and injections, on each star")
    parser.add_argument("--cache", type=Path, default=ROOT / "output/recovery")
    parser.add_argument("--cached-only", action="store_true", help="tabulate without searching")
    args = parser.parse_args()
    for mission in args.missions:
        columns = {TOOLS[tool]: list(search_all(mission, tool, args)) for tool in args.tools}
        report(mission, {tool: outcomes for tool, outcomes in columns.items() if outcomes})


if __name__ == "__main__":
    main()
