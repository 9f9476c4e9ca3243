from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.progress import show_progress
from transitsig.cli.staged import stage_command

if TYPE_CHECKING:
    from transitsig.io.stages import Run


@stage_command("scan")
def command(path: Path, run: "Run") -> None:
    """Stage 3: scan periods, phases and durations for peaks, after `whiten`.

    \b
    Example:
      transitsig scan run.h5 --period-min 3 --period-max 300
    """
    from transitsig import pipeline

    lightcurve, noise = run.products
    with show_progress() as progress:
        peaks = pipeline.scan(lightcurve, noise, run.settings, progress)
    replace(run, products=(lightcurve, noise, peaks)).write(path)
    click.echo("Scanned; `transitsig score` judges the peaks")
