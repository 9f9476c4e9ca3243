from pathlib import Path

import click

from transitsig.cli.options import FILE, Parsed
from transitsig.cli.terminal import note
from transitsig.core.values import Choice

_FORMATS = Choice("csv", "ecsv", "fits")


@click.command()
@click.argument("result", type=FILE, metavar="RESULT.h5")
@click.option("-o", "--output", type=FILE, metavar="FILE", help="Default: standard output.")
@click.option(
    "--table",
    default="candidates",
    metavar="NAME",
    help="candidates (the default), transits, single_transits, targets or light_curve.",
)
@click.option("--format", "kind", type=Parsed(_FORMATS), help="Default: from FILE's name, or csv.")
def command(result: Path, output: Path | None, table: str, kind: str | None) -> None:
    """Write a table of a result as CSV, ECSV or FITS.

    \b
    Examples:
      transitsig export star.h5 -o candidates.csv
      transitsig export star.h5 --table transits -o transits.fits
    """
    from transitsig.core.atomic import replacing
    from transitsig.results.export import FORMATS
    from transitsig.results.result import SearchResult

    kind = kind or (output.suffix.lower().lstrip(".") if output else "csv")
    if kind not in FORMATS:
        raise click.UsageError(f"{output} must end in .csv, .ecsv or .fits, or give --format")
    found = SearchResult.read(result)
    tables = found.tables | found.curves
    if table not in tables:
        raise click.UsageError(f"{result} has no table {table!r}, only {', '.join(tables)}")
    content = FORMATS[kind](tables[table])
    if not output:
        click.echo(content, nl=False)
        return
    if output.resolve() == result.resolve():
        raise click.UsageError(f"will not overwrite {result} with one of its own tables")
    with replacing(output, found.input_checksums) as file:
        file.write(content)
    note(f"Wrote {output}")
