from pathlib import Path

import click

from transitsig.cli.options import FILE, settings_options
from transitsig.cli.terminal import one_line
from transitsig.core.settings import Settings


@click.command()
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("-o", "--output", type=FILE, required=True, metavar="RUN.h5", help="File to start.")
@settings_options
def command(inputs: tuple[str, ...], output: Path, settings: Settings) -> None:
    """Stage 1: read one star's light curves into an HDF5 file. Settings carry over.

    \b
    Example:
      transitsig ingest folder/ -o run.h5
      transitsig whiten run.h5
      transitsig scan run.h5 --period-max 100
      transitsig score run.h5
    """
    from transitsig import pipeline
    from transitsig.results.container import check_output
    from transitsig.results.stages import Run

    check_output(output)
    lightcurve = pipeline.ingest(list(inputs), settings)
    Run(settings, (lightcurve,)).write(output)
    click.echo(
        f"{one_line(lightcurve.target)}: {lightcurve.points:,} points over "
        f"{lightcurve.baseline:.1f} d, {lightcurve.provenance.points_dropped:,} dropped"
    )
