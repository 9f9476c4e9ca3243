"""Dispositions of seeded binaries and planets after a blind search, and of some real stars.

The method is in docs/vetting.md.
"""

import argparse
import time
from collections import Counter
from collections.abc import Iterator

import eclipses
import numpy as np
from cases import injection, observed_stars, with_planet
from common import print_table, real_data
from single_transits import search

import transitsig
from transitsig import pipeline
from transitsig.detect.posterior import Posterior
from transitsig.detect.scan import scan
from transitsig.detect.selection import best_detection
from transitsig.simulation import make_planet, simulate
from transitsig.vetting.assessment import assess

REAL_STARS = ("kic-1026032", "toi-450-cdips", "wasp-4", "kepler-2-short-cadence", "kepler-1520")
LEAST_PLANET_SNR = 10
INJECTED_SNR = (12, 200)


def binaries(kind: str, count: int, seed: int) -> list[object]:
    """Caught means that the first row is an eclipsing binary and that no row is a candidate."""
    tally: Counter[str] = Counter()
    for number in range(count):
        observation = eclipses.binary(number, kind, seed)
        rows = eclipses.search(observation)
        caught = (
            rows["disposition"][0] == "eclipsing_binary" and "candidate" not in rows["disposition"]
        )
        group = "signed" if observation.has_sign else "unsigned"
        tally[group] += 1
        tally[f"{group} caught"] += caught
        if observation.has_sign:
            tally["period"] += eclipses.is_at_true_period(rows[0], observation.system)
    signed = f"{tally['signed caught']} of {tally['signed']}"
    return [kind, signed, tally["period"], f"{tally['unsigned caught']} of {tally['unsigned']}"]


def planets(count: int, seed: int) -> Iterator[str]:
    """The disposition of each planet found above SNR 10, at its period or not."""
    for number in range(count):
        observation = eclipses.planet(number, (10, 1000), number % 3 == 0, seed)
        row = eclipses.search(observation)[0]
        if row["disposition"] != "not_significant" and row["snr"] > LEAST_PLANET_SNR:
            right = eclipses.is_at_true_period(row, observation.system)
            yield str(row["disposition"]) + ("" if right else ", at another period")


def planets_in_real_stars(mission: str, count: int, seed: int) -> Iterator[str]:
    """The disposition of each planet found above SNR 10, at its period."""
    stars, rng = list(observed_stars(mission)), np.random.default_rng(seed)
    for number in range(count):
        star = stars[number % len(stars)]
        planet = injection(star, seed * count + number).planet
        case = with_planet(star, planet, np.exp(rng.uniform(*np.log(INJECTED_SNR))))
        row = eclipses.matching_row(search(case)["candidates"], planet)
        if row is not None and row["snr"] > LEAST_PLANET_SNR:
            rejected = row["disposition"] != "candidate"
            yield str(row["disposition"]) + f" ({row['flags']})" * rejected


def milliseconds(seed: int) -> float:
    """Median CPU time to fit and vet one planet in a TESS sector."""
    lightcurve = simulate("tess", [make_planet(5.3, 1000, 1327.0)], seed=seed).lightcurve()
    settings = transitsig.Settings(threads=1)
    plan = pipeline.plan_search(lightcurve, settings)
    posterior = Posterior.of(pipeline.learn_events(lightcurve, plan, settings), plan)
    detection = best_detection(posterior, scan(posterior), settings.integrator)
    clock = [time.process_time()]
    for _ in range(10):
        assess(posterior, detection, lightcurve)
        clock.append(time.process_time())
    return 1e3 * float(np.median(np.diff(clock)))


def real_star(name: str) -> list[object]:
    rows: np.ndarray = transitsig.search(real_data() / name, transitsig.Settings(threads=1)).tables[
        "candidates"
    ]
    return [name, f"{rows['period_days'][0]:.5f}", rows["disposition"][0], rows["flags"][0]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("binaries", "planets", "injected", "real", "time"))
    parser.add_argument(
        "--count",
        type=int,
        default=240,
        help="planets or binaries; a third as many for each real mission",
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.part == "binaries":
        each = arguments.count // len(eclipses.BINARY_KINDS)
        header = ["Kind", "Caught, with a sign", "At the true period", "Caught, without a sign"]
        rows = (binaries(kind, each, arguments.seed) for kind in eclipses.BINARY_KINDS)
        print_table("Simulated binaries", header, rows)
    elif arguments.part == "planets":
        tally = Counter(planets(arguments.count, arguments.seed))
        print_table("Simulated planets", ["Disposition", "Planets"], tally.most_common())
    elif arguments.part == "injected":
        for mission in ("Kepler", "TESS"):
            tally = Counter(planets_in_real_stars(mission, arguments.count // 3, arguments.seed))
            title = f"Planets in real {mission} light curves"
            print_table(title, ["Disposition", "Planets"], tally.most_common())
    elif arguments.part == "time":
        typical = np.mean([milliseconds(arguments.seed + star) for star in range(12)])
        print(f"\nFit and vetting of one planet in a TESS sector: {typical:.1f} ms")
    else:
        print_table(
            "Real stars", ["Star", "Period, d", "Disposition", "Flags"], map(real_star, REAL_STARS)
        )


if __name__ == "__main__":
    main()
