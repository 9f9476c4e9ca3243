from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

import click

from transitsig.cli.options import FILE, Parsed
from transitsig.cli.terminal import note, print_table
from transitsig.core.values import Choice, Number, Whole

_PPM = Parsed(Number("PPM", least=0, below=1e5))
_DAYS = Parsed(Number("DAYS", above=0))


@dataclass(frozen=True)
class _Numbers:
    metavar: str
    counts: range
    expected: str

    def parse(self, value: str) -> list[float]:
        numbers = [Number("").parse(part) for part in value.split(",")]
        if len(numbers) not in self.counts:
            raise ValueError(self.expected)
        return numbers


_PLANET = _Numbers(
    "P,PPM[,EPOCH[,B]]",
    range(2, 5),
    "a period and a depth, and at most an epoch and an impact parameter",
)
_SWING = _Numbers(
    "MINUTES,DAYS[,EPOCH]", range(2, 4), "an amplitude and a period, and at most an epoch"
)


@click.command()
@click.option(
    "-o", "--output", type=FILE, required=True, metavar="FILE.fits", help="File to write."
)
@click.option(
    "--mission", type=Parsed(Choice("kepler", "tess")), default="kepler", help="Default: kepler."
)
@click.option(
    "--planet",
    "planets",
    type=Parsed(_PLANET),
    multiple=True,
    help="Period in days, depth, epoch in mission time, impact parameter. May be repeated.",
)
@click.option(
    "--ttv",
    "swings",
    type=Parsed(_SWING),
    multiple=True,
    help="Amplitude, period and rising zero of a swing in transit times. "
    "The first goes with the first planet, and so on.",
)
@click.option("--days", type=_DAYS, help="Length. Default: 1460 for Kepler, 27.4 for TESS.")
@click.option(
    "--cadence-seconds", type=Parsed(Number("SECONDS", above=0)), help="Default: 1765, or 120."
)
@click.option("--white-ppm", type=_PPM, help="Noise in one cadence. Default: 100, or 500.")
@click.option("--spots-ppm", type=_PPM, help="RMS of the spots' modulation. Default: 1000.")
@click.option("--rotation-days", type=_DAYS, help="Period of that modulation. Default: 12.")
@click.option("--granulation-ppm", type=_PPM, help="RMS of the granulation. Default: 40.")
@click.option(
    "--outlier-fraction",
    type=Parsed(Number("FRACTION", least=0, below=1)),
    help="Cadences off by 4σ or more. Default: 0.002.",
)
@click.option("--gaps/--no-gaps", default=True, help="Downlinks and lost cadences. Default: gaps.")
@click.option("--seed", type=Parsed(Whole(0)), help="Seed of the noise. Default: 0.")
def command(
    output: Path,
    mission: str,
    planets: tuple[list[float], ...],
    swings: tuple[list[float], ...],
    **noise: Any,
) -> None:
    """Write a Kepler- or TESS-like light curve of a spotted Sun, and print its planets.

    \b
    Examples:
      transitsig simulate -o quiet.fits
      transitsig simulate -o two.fits --planet 12.3,250 --planet 88,400
      transitsig simulate -o tess.fits --mission tess --planet 3.1,900,1326.0,0.7
      transitsig simulate -o swing.fits --planet 10.95,1400 --ttv 720,630
    """
    from transitsig.core.orbit import Swing
    from transitsig.results.simulated_fits import write_simulation
    from transitsig.simulation import MISSIONS, make_planet, simulate

    start = MISSIONS[mission].start
    if len(swings) > len(planets):
        raise click.UsageError("each --ttv needs a --planet")
    timings = [Swing(minutes / 1440, days, *(rest or [start])) for minutes, days, *rest in swings]
    orbits = [
        make_planet(period, depth, *(rest or [start + 0.37 * period]), swing=swing)
        for (period, depth, *rest), swing in zip_longest(planets, timings)
    ]
    given = {name: value for name, value in noise.items() if value is not None}
    simulation = simulate(mission, orbits, **given)
    write_simulation(simulation, output)
    if orbits:
        print_table(
            ["period/d", "epoch", "duration/h", "depth/ppm"],
            [
                [
                    f"{p.period:.6f}",
                    f"{p.epoch:.4f}",
                    f"{24 * p.duration:.2f}",
                    f"{1e6 * p.depth:.0f}",
                ]
                for p in orbits
            ],
        )
    note(f"Wrote {output}: {len(simulation.time):,} points.")
