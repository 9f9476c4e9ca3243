from pathlib import Path
from typing import TYPE_CHECKING

from transitsig.cli.progress import show_progress
from transitsig.cli.staged import stage_command

if TYPE_CHECKING:
    from transitsig.io.stages import Run


@stage_command("score")
def command(path: Path, run: "Run") -> None:
    """Stage 4: find the p-values of the peaks from `scan`, fit them and vet them.

    The file then holds the same tables as `search` writes.

    \b
    Example:
      transitsig score run.h5 --integrator laplace
    """
    from transitsig import pipeline
    from transitsig.cli.summary import print_summary

    lightcurve, noise, peaks = run.products
    with show_progress() as progress:
        result = pipeline.score(lightcurve, noise, peaks, run.settings, progress)
    run.write(path, result)
    print_summary(result)
