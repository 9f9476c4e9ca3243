from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.cluster_options import cluster_options, known_option, print_run
from transitsig.cli.options import FILE
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import note
from transitsig.survey.cluster import Cluster, Shard

if TYPE_CHECKING:
    from transitsig.results.result import SearchResult

_HTML = (".html", ".htm")


@click.command()
@click.argument("result", type=FILE, metavar="RESULT.h5")
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="FILE",
    help="A .pdf or .png for a star, and an .html for a catalogue. Default: beside RESULT.",
)
@known_option
@click.option(
    "--pages/--no-pages",
    default=True,
    help="Draw a catalogue's full pages as well as its thumbnails. Default: pages.",
)
@cluster_options
def command(
    result: Path,
    output: Path | None,
    known_tables: tuple[Path, ...],
    pages: bool,
    cluster: Cluster,
    shard: Shard,
) -> None:
    """Draw a star's result, or write the page of a survey's catalogue.

    A star gets a page, and one for each significant signal. A PNG holds one page: FILE.png is the
    star's, and FILE-1.png the first signal's.

    A catalogue gets FILE.html, to sort, filter and label its signals, and the folder FILE_files.
    Run the command again to resume. All options but -o are for a catalogue.

    \b
    Examples:
      transitsig report star.h5
      transitsig report star.h5 -o star.png
      transitsig report survey/catalog.h5 -o index.html --known toi.csv
    """
    from transitsig.survey.catalog_file import is_catalog

    if output and output.suffix.lower() not in (".pdf", ".png", *_HTML):
        raise click.UsageError(f"{output} must end in .pdf or .png, or for a catalogue in .html")
    if not is_catalog(result):
        if known_tables:
            raise click.UsageError("--known is for the catalogue of a batch")
        return _star(result, output or result.with_suffix(".pdf"))

    from transitsig.survey.known import read_known
    from transitsig.survey.triage import write_triage

    output = output or result.with_suffix(".html")
    if output.suffix.lower() not in _HTML:
        raise click.UsageError(
            f"a catalogue's page must end in .html; for {output}, give one result from stars/"
        )
    known = read_known(known_tables)
    with show_progress() as progress:
        run = write_triage(result, output, known, pages, cluster, shard, progress)
    print_run(run, "Stars with signals", "drawn")
    if run.entries is not None:
        note(f"Wrote {output}")
    if run.failures:
        click.get_current_context().exit(1)


def _star(result: Path, output: Path) -> None:
    from transitsig.core.errors import InputError
    from transitsig.results.result import SearchResult

    found = SearchResult.read(result)
    if not found.curves:
        raise InputError(
            f"{result}: holds no light curve; give one star's result, as in a batch's stars/"
        )
    if output.resolve() == result.resolve():
        raise click.UsageError(f"will not overwrite {result} with its own report")
    draw(found, output)


def draw(result: SearchResult, path: Path) -> None:
    from transitsig.report.document import write_report

    note(f"Wrote {', '.join(map(str, write_report(result, path)))}")
