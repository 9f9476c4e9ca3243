from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.options import FILE, picture_path
from transitsig.cli.terminal import note

if TYPE_CHECKING:
    from transitsig.results.result import SearchResult


@click.command()
@click.argument("result", type=FILE, metavar="RESULT.h5")
@click.option(
    "-o",
    "--output",
    type=FILE,
    callback=picture_path,
    metavar="FILE.pdf",
    help="A .pdf or .png. Default: RESULT.pdf.",
)
def command(result: Path, output: Path | None) -> None:
    """Draw a result: a page for the star and one for each significant signal.

    A PNG holds one page: FILE.png is the star's, and FILE-1.png the first signal's.

    \b
    Examples:
      transitsig report star.h5
      transitsig report star.h5 -o star.png
    """
    from transitsig.core.errors import InputError
    from transitsig.results.result import SearchResult

    found = SearchResult.read(result)
    if not found.curves:
        raise InputError(
            f"{result}: holds no light curve; give one star's result, as in a batch's stars/"
        )
    output = output or result.with_suffix(".pdf")
    if output.resolve() == result.resolve():
        raise click.UsageError(f"will not overwrite {result} with its own report")
    draw(found, output)


def draw(result: "SearchResult", path: Path) -> None:
    from transitsig.report.document import write_report

    note(f"Wrote {', '.join(map(str, write_report(result, path)))}")
