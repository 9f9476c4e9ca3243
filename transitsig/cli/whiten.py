from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.progress import show_progress
from transitsig.cli.staged import stage_command

if TYPE_CHECKING:
    from transitsig.io.stages import Run


@stage_command("whiten")
def command(path: Path, run: "Run") -> None:
    """Stage 2: learn the noise of the light curve that `ingest` stored.

    \b
    Example:
      transitsig whiten run.h5 --mask 7.008,2454970.67,4
    """
    from transitsig import pipeline

    (lightcurve,) = run.products
    with show_progress():
        noise = pipeline.whiten(lightcurve, run.settings)
    replace(run, products=(lightcurve, noise)).write(path)
    click.echo(f"Learned the noise; {noise.defect.mean():.2%} of the data are masked as defects")
