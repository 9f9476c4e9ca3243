from pathlib import Path
from typing import Any

import click

from transitsig.cli.options import FILE, Parsed
from transitsig.cli.terminal import note, print_table
from transitsig.core.values import Choice, Number, Whole

_PPM = Parsed(Number("PPM", least=0, below=1e5))
_DAYS = Parsed(Number("DAYS", above=0))


class _Planet:
    metavar = "P,PPM[,EPOCH[,B]]"

    def parse(self, value: str) -> list[float]:
        numbers = [Number("").parse(part) for part in value.split(",")]
        if not 2 <= len(numbers) <= 4:
            raise ValueError("a period and a depth, and at most an epoch and an impact parameter")
        return numbers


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
    type=Parsed(_Planet()),
    multiple=True,
    help="Period in days, depth, epoch in mission time, impact parameter. May be repeated.",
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
def command(output: Path, mission: str, planets: tuple[list[float], ...], **noise: Any) -> None:
    """Write a Kepler- or TESS-like light curve of a spotted Sun, and print its planets.

    \b
    Examples:
      transitsig simulate -o quiet.fits
      transitsig simulate -o two.fits --planet 12.3,250 --planet 88,400
      transitsig simulate -o tess.fits --mission tess --planet 3.1,900,1326.0,0.7
    """
    from transitsig.results.simulated_fits import write_simulation
    from transitsig.simulation import MISSIONS, make_planet, simulate

    start = MISSIONS[mission].start
    orbits = [
        make_planet(period, depth, *(rest or [start + 0.37 * period]))
        for period, depth, *rest in planets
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
