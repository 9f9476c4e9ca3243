from pathlib import Path

import click

from transitsig.cli.options import FILE, picture_path, settings_options
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import note
from transitsig.core.settings import Settings


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--output", type=FILE, metavar="OUT.h5", help="Write the result here.")
@click.option(
    "--report", type=FILE, callback=picture_path, metavar="FILE.pdf", help="Draw it (.pdf or .png)."
)
@settings_options
def command(
    inputs: tuple[str, ...], output: Path | None, report: Path | None, settings: Settings
) -> None:
    """Search one star for transits. INPUT is files, a folder, or a KIC, EPIC or TIC name.

    Prints each significant signal, and last the best peak that is not significant.

    \b
    Examples:
      transitsig search kplr011442793-*_llc.fits -o kepler-90.h5
      transitsig search "TIC 261136679" --report pi-men.pdf
      transitsig search star.csv --time-offset 2457000 --stellar-density 1.2
      transitsig search folder/ --period-min 50 --mask 7.008,2454970.67,4
    """
    from transitsig import pipeline
    from transitsig.cli.summary import print_summary
    from transitsig.core.atomic import check_writable
    from transitsig.results.container import check_output

    # Before the work, so that a mistyped folder does not cost a search.
    if output:
        check_output(output)
    if report:
        if output and output.resolve() == report.resolve():
            raise click.UsageError(f"{report} cannot hold both the result and the report")
        check_writable(report)

    with show_progress() as progress:
        result = pipeline.search(list(inputs), settings, progress)
    try:
        if output:
            result.write(output)
    finally:
        print_summary(result)
    if output:
        note(f"Wrote {output}")
    if report:
        from transitsig.cli.report import draw

        draw(result, report)
