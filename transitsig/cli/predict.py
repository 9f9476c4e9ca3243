from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.options import FILE, Parsed
from transitsig.cli.tables import FORMATS, chosen_format, deliver
from transitsig.cli.terminal import note, one_line, print_table
from transitsig.core.values import (
    ALTITUDE,
    MAX_SUN_ALTITUDE,
    MIN_ALTITUDE,
    Choice,
    Place,
    Position,
    Whole,
)

if TYPE_CHECKING:
    from transitsig.core.arrays import Records

_PRINTED = {
    "target": "",
    "candidate": "d",
    "period_days": ".5f",
    "period_probability": ".2g",
    "time_bjd": ".5f",
    "time_err_minutes": ".1f",
    "time_utc": "",
    "duration_hours": ".2f",
    "altitude_deg": ".0f",
    "whole_transit": "",
}


@click.command()
@click.argument("result", type=FILE, metavar="RESULT.h5")
@click.option("--start", metavar="DATE", help="A UTC date, or a Julian date. Default: now.")
@click.option("--end", metavar="DATE", help="Default: 30 days after the start.")
@click.option("-o", "--output", type=FILE, metavar="FILE.csv", help="Default: print a summary.")
@click.option("--format", "kind", type=Parsed(Choice(*FORMATS)), help="Default: from FILE's name.")
@click.option(
    "--candidate",
    type=Parsed(Whole(1)),
    help="Only this signal. Default: every detected one that is no false alarm.",
)
@click.option(
    "--position", type=Parsed(Position()), help="Of the star, in degrees. Default: from the header."
)
@click.option(
    "--site",
    type=Parsed(Place()),
    help="Only transits that can be seen from here. Degrees north and east.",
)
@click.option(
    "--min-altitude",
    type=Parsed(ALTITUDE),
    default=MIN_ALTITUDE,
    help=f"Of the star at mid-transit, with --site. Default: {MIN_ALTITUDE:g}.",
)
@click.option(
    "--max-sun-altitude",
    type=Parsed(ALTITUDE),
    default=MAX_SUN_ALTITUDE,
    help=f"Night is when the Sun is below this. Default: {MAX_SUN_ALTITUDE:g}.",
)
def command(
    result: Path,
    start: str | None,
    end: str | None,
    output: Path | None,
    kind: str | None,
    candidate: int | None,
    position: tuple[float, float] | None,
    site: tuple[float, float] | None,
    min_altitude: float,
    max_sun_altitude: float,
) -> None:
    """List the transits of a star's or a survey's signals, each with its error.

    A date without a time is the midnight in UTC with which that day begins.

    \b
    Examples:
      transitsig predict star.h5 --start 2027-03-01 --end 2027-06-01 -o transits.csv
      transitsig predict catalog.h5 --site -29.26,-70.74 --min-altitude 40
    """
    from transitsig.results.export import WRITERS
    from transitsig.results.predictions import predict
    from transitsig.results.result import SearchResult
    from transitsig.results.sky import Site

    if not site and (min_altitude, max_sun_altitude) != (MIN_ALTITUDE, MAX_SUN_ALTITUDE):
        raise click.UsageError("a limit on an altitude needs a --site")
    write = WRITERS[chosen_format(kind, output)]
    found = SearchResult.read(result)
    place = Site(*site, min_altitude, max_sun_altitude) if site else None
    transits = predict(found, start, end, candidate, place, position)
    if output or kind:
        deliver(write(transits, "predictions"), output, result, found.input_checksums)
    elif len(transits):
        _print(transits)
    if not len(transits):
        note("No transit to list.")


def _print(transits: Records) -> None:
    names = [name for name in _PRINTED if name in (transits.dtype.names or ())]
    if (transits["period_probability"] == 1).all():
        names.remove("period_probability")
    rows = [
        [one_line(format(cell, _PRINTED[name])) for name, cell in zip(names, row, strict=True)]
        for row in transits[names].tolist()
    ]
    print_table(names, rows)
