"""`transitsig batch`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.cluster_options import cluster_options, print_run
from transitsig.cli.options import FILE, settings_options
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import one_line
from transitsig.core.settings import Settings
from transitsig.survey.cluster import Cluster, Shard

if TYPE_CHECKING:
    from transitsig.survey.summary import Summary


@click.command("batch")
@click.argument("targets", type=FILE)
@cluster_options
@settings_options
def command(
    targets: Path, folder: Path, cluster: Cluster, shard: Shard, settings: Settings
) -> None:
    """Search many stars, and write a result for each and DIR/catalog.h5.

    TARGETS is a text file with one path, folder or name a line; a table with a column `target` or
    `input`, and any settings as further columns; or a folder of mission files. Run the command
    again to resume. The exit status is 1 if any star failed.

    \b
    Examples:
      transitsig batch targets.txt -o survey --null-trials 1
      transitsig batch sector-14/ -o survey --workers 8
      transitsig batch targets.csv -o survey --shard 3/50
    """
    from transitsig.survey.batch import CATALOG, run_batch
    from transitsig.survey.target_list import read_targets

    with show_progress() as progress:
        stars = read_targets(targets, settings, progress)
        batch = run_batch(stars, folder, settings, cluster, shard, progress)
    print_run(batch.run, "Stars")
    if batch.summary:
        _print_summary(batch.summary)
        click.echo(one_line(f"Catalogue: {folder / CATALOG}"))
    if batch.run.failures:
        click.get_current_context().exit(1)


def _print_summary(survey: "Summary") -> None:
    if survey.n_failed == survey.n_stars:
        return
    click.echo(
        f"Significant signals: {survey.n_significant:,} among {survey.n_stars - survey.n_failed:,} "
        f"stars (candidates: {survey.n_candidates:,}, "
        f"of which with a shared ephemeris: {survey.n_shared_ephemeris:,})"
    )
    if survey.null_trials:
        basis = (
            f"± {survey.noise_signals_err:.2f} ({survey.null_trials_significant:,} of "
            f"{survey.null_trials:,} null trials were significant)"
        )
    else:
        basis = "(from alpha; --null-trials measures it)"
    click.echo(f"Expected from noise: {survey.noise_signals:.2f} {basis}")
    excess = f"{survey.excess_sigma:.1f} sigma" if survey.excess_sigma > 0 else "none"
    click.echo(
        f"Excess: {excess}. Real signals: {survey.real_signals_low:.1f} to "
        f"{survey.real_signals_high:.1f} (90% credible)"
    )
