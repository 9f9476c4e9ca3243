from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.options import FILE, Parsed
from transitsig.cli.tables import FORMATS, chosen_format, deliver
from transitsig.core.values import Choice, Whole

if TYPE_CHECKING:
    from transitsig.core.arrays import Records
    from transitsig.results.result import SearchResult


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",")]


@click.command()
@click.argument("result", type=FILE, metavar="RESULT.h5")
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Default: standard output.")
@click.option(
    "--table",
    default="candidates",
    metavar="NAME",
    help="candidates (the default) or any other in the file; or flattened, folded or "
    "full_periodogram.",
)
@click.option(
    "--format",
    "kind",
    type=Parsed(Choice(*FORMATS, "ctoi")),
    help="ctoi is ExoFOP's upload table. Default: from FILE's name, or csv.",
)
@click.option("--candidate", type=Parsed(Whole(1)), help="The signal whose curve or rows to write.")
@click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Keep the rows that meet it: 'snr>10', or 'flags!~secondary'. May be repeated.",
)
@click.option(
    "--sort",
    multiple=True,
    callback=_names,
    metavar="NAMES",
    help="Columns to sort by, comma-separated. -NAME sorts downward.",
)
@click.option(
    "--columns", multiple=True, callback=_names, metavar="NAMES", help="Columns to keep, in order."
)
@click.option("--tag", default="", metavar="TAG", help="For ctoi: your ExoFOP data tag.")
@click.option("--paper", default="", metavar="URL", help="For ctoi: the paper that presents them.")
def command(
    result: Path,
    output: Path | None,
    table: str,
    kind: str | None,
    candidate: int | None,
    where: tuple[str, ...],
    sort: list[str],
    columns: list[str],
    tag: str,
    paper: str,
) -> None:
    """Write a table or a light curve of a result as CSV, ECSV or FITS, or for ExoFOP.

    \b
    Examples:
      transitsig export star.h5 -o candidates.csv
      transitsig export star.h5 --table transits -o transits.fits
      transitsig export star.h5 --table folded --candidate 2 -o folded.csv
      transitsig export catalog.h5 --where 'snr>10' --sort -snr --columns target,period_days,snr
      transitsig export star.h5 --format ctoi -o params_planet_20270301_001.txt
    """
    from transitsig.results.export import WRITERS
    from transitsig.results.result import SearchResult
    from transitsig.results.selection import filtered, ordered, picked

    kind = chosen_format(kind, output)
    if kind == "ctoi" and (columns or table != "candidates"):
        raise click.UsageError("ctoi has fixed columns, so it takes neither --columns nor --table")
    if kind != "ctoi" and (tag or paper):
        raise click.UsageError("--tag and --paper go with --format ctoi")
    found = SearchResult.read(result)
    rows = ordered(filtered(_rows(found, table, candidate), where), sort)
    if kind == "ctoi":
        from transitsig.results.exofop import as_ctoi

        content = as_ctoi(rows, tag, paper)
    else:
        content = WRITERS[kind](picked(rows, columns), table)
    deliver(content, output, result, found.input_checksums)


def _rows(found: SearchResult, table: str, candidate: int | None) -> Records:
    from transitsig.results.selection import filtered

    if candidate:
        from transitsig.results.signal import numbered, signals_of

        numbered(signals_of(found), candidate)  # refuses a number that no signal has
    stored = found.tables | found.curves
    if table in stored:
        return filtered(stored[table], [f"candidate={candidate}"] if candidate else [])

    from transitsig.results.photometry import Photometry

    if table == "flattened":
        if candidate:
            raise click.UsageError("flattened holds every signal; for one, use --table folded")
        return Photometry(found).flattened()
    if table == "folded":
        return Photometry(found).folded(candidate or 1)
    if table == "full_periodogram":
        from transitsig.results.periodogram import periodogram_of

        return periodogram_of(Photometry(found), candidate or 1)
    names = [*stored, *(["flattened", "folded", "full_periodogram"] if found.curves else [])]
    raise click.UsageError(f"the result has no table {table!r}, only {', '.join(names)}")
