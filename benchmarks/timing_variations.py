"""Planets whose transits wander, injected into real Kepler stars and searched for both ways."""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
from cases import Case, observed_stars, with_planet
from common import Planet, from_transit, print_table
from measure import once, seconds

import transitsig

PERIODS, SWING_PERIODS = (15.0, 80.0), (300.0, 1500.0)  # days; both are drawn log-uniformly
MODES = ("on", "off")


@dataclass(frozen=True, kw_only=True)
class WanderingPlanet(Planet):
    """Its transits come late by a sinusoid of this amplitude and period, in days."""

    amplitude: float
    swing_period: float
    phase: float

    def dip(self, time: np.ndarray, exposure: float) -> np.ndarray:
        due = time - from_transit(time, self.period, self.epoch)
        delay = self.amplitude * np.sin(2 * np.pi * due / self.swing_period + self.phase)
        return super().dip(time - delay, exposure)

    def is_at(self, period: float, epoch: float, time: np.ndarray) -> bool:
        """Whether an ephemeris stays within the swing, at both ends of the data."""
        ends = time[[0, -1]] - from_transit(time[[0, -1]], self.period, self.epoch)
        late = abs(from_transit(ends, period, epoch)).max()
        return bool(
            abs(period / self.period - 1) < 0.005 and late < self.duration + 2 * self.amplitude
        )


class Outcome(NamedTuple):
    found: bool
    others: int  # candidates that are not the planet
    seconds: float


@cache
def _stars() -> list[Case]:
    return list(observed_stars("Kepler"))


def _injected(number: int, snr: float, swing: float, seed: int) -> Case:
    """Each cell of the table gets the same stars and orbits."""
    star, rng = _stars()[number % len(_stars())], np.random.default_rng([seed, number])
    period, swing_period = (np.exp(rng.uniform(*np.log(x))) for x in (PERIODS, SWING_PERIODS))
    orbit = star.host, period, star.time[0] + period * rng.random(), 0.8 * rng.random()
    planet = WanderingPlanet(
        *orbit,
        amplitude=swing * Planet(*orbit).duration,
        swing_period=swing_period,
        phase=rng.uniform(0, 2 * np.pi),
    )
    return with_planet(star, planet, snr)


def _search(case: Case, mode: str) -> Outcome:
    star = {"stellar_radius": case.host.radius, "stellar_mass": case.host.mass}
    settings = transitsig.Settings(timing_variations=mode, threads=1, **star)
    time, flux = case.time, case.flux
    timing = once(lambda: transitsig.search((time, flux), settings).candidates)
    rows = timing.value[timing.value["disposition"] == "candidate"]
    found = case.planet is not None and any(
        case.planet.is_at(row["period_days"], row["epoch"], time) for row in rows
    )
    return Outcome(found, len(rows) - found, timing.cpu)


def _trial(snr: float, swing: float, seed: int, number: int) -> list[Outcome]:
    case = _injected(number, snr, swing, seed) if snr else _stars()[number]
    return [_search(case, mode) for mode in MODES]


def _warm_up() -> None:
    logging.getLogger("transitsig").setLevel(logging.ERROR)
    _search(_injected(0, 20, 1, 0), "on")


def _cost(label: str, outcomes: np.ndarray) -> list[object]:
    (_, others_on, on), (_, others_off, off) = outcomes.sum(axis=0)
    times = (seconds(total / len(outcomes)) for total in (on, off))
    return [
        label,
        len(outcomes),
        *times,
        f"{on / off - 1:+.0%}",
        f"{others_on:.0f} / {others_off:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5, help="planets in each cell")
    parser.add_argument("--snrs", type=float, nargs="+", default=[10, 13, 20])
    parser.add_argument(
        "--swings", type=float, nargs="+", default=[0, 0.5, 1, 3], help="amplitudes, in durations"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, help="processes; default: one for each core")
    options = parser.parse_args()
    free_stars = min(options.count, len(_stars()))
    with ProcessPoolExecutor(options.jobs, initializer=_warm_up) as pool:
        pending = {
            cell: pool.map(partial(_trial, *cell, options.seed), range(options.count))
            for cell in product(options.snrs, options.swings)
        }
        free = np.array(list(pool.map(partial(_trial, 0, 0, options.seed), range(free_stars))))
        cells = {cell: np.array(list(outcomes)) for cell, outcomes in pending.items()}

    def found(snr: float, swing: float) -> str:
        return "{:.0f} / {:.0f}".format(*cells[snr, swing][..., 0].sum(axis=0))

    print_table(
        f"Planets found of {options.count}, with `timing_variations` on / off",
        ["Swing, in durations", *(f"Total SNR {snr:g}" for snr in options.snrs)],
        ([f"{swing:g}", *(found(snr, swing) for snr in options.snrs)] for swing in options.swings),
    )
    print_table(
        "The cost (mean CPU time a star, one thread)",
        ["Stars", "Searches", "On", "Off", "Added", "Other candidates, on / off"],
        [_cost("Planet-free", free), _cost("With a planet", np.concatenate([*cells.values()]))],
    )


if __name__ == "__main__":
    main()
