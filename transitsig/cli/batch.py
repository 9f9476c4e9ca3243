"""`transitsig batch`"""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from transitsig.cli.cluster_options import cluster_options, folder_option, known_option, print_run
from transitsig.cli.options import FILE, settings_options
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import one_line, print_table
from transitsig.core.settings import Settings
from transitsig.survey.cluster import Cluster, Shard

if TYPE_CHECKING:
    from transitsig.survey.summary import Summary

_SHOWN = 10


@click.command("batch")
@click.argument("targets", type=FILE)
@folder_option
@known_option
@cluster_options
@settings_options
def command(
    targets: Path,
    folder: Path,
    known_tables: tuple[Path, ...],
    cluster: Cluster,
    shard: Shard,
    settings: Settings,
) -> None:
    """Search many stars, and write a result for each and DIR/catalog.h5.

    TARGETS is a text file with one path, folder or name a line; a table with a column `target` or
    `input`, and any settings as further columns; or a folder of mission files. Run the command
    again to resume. The exit status is 1 if any star failed.

    \b
    Examples:
      transitsig batch targets.txt -o survey --null-trials 1
      transitsig batch sector-14/ -o survey --workers 8 --known toi.csv
      transitsig batch targets.csv -o survey --shard 3/50
    """
    from transitsig.survey.batch import CATALOG, run_batch
    from transitsig.survey.known import read_known
    from transitsig.survey.target_list import read_targets

    known = read_known(known_tables)
    with show_progress() as progress:
        stars = read_targets(targets, settings, progress)
        batch = run_batch(stars, folder, settings, cluster, shard, progress, known=known)
    print_run(batch.run, "Stars")
    if batch.summary:
        _print_summary(batch.summary)
        _print_signals(folder / CATALOG)
        click.echo(one_line(f"Catalogue: {folder / CATALOG}. `transitsig report` draws its page."))
    if batch.run.failures:
        click.get_current_context().exit(1)


def _print_summary(survey: Summary) -> None:
    if survey.n_failed == survey.n_stars:
        return
    click.echo(
        f"Significant signals: {survey.n_significant:,} among {survey.n_stars - survey.n_failed:,} "
        f"stars (candidates: {survey.n_candidates:,}, "
        f"of which with a shared ephemeris: {survey.n_shared_ephemeris:,})"
    )
    if survey.n_single_transits:
        click.echo(
            f"Single transits: {survey.n_single_transits:,} "
            f"(the spacecraft's, as other stars share them: {survey.n_shared_single_transits:,})"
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


def _print_signals(path: Path) -> None:
    from transitsig.survey.signal_list import read_signals

    survey = read_signals(path)
    candidates = survey.periodic[survey.periodic["disposition"] == b"candidate"]
    if len(candidates):
        click.echo(f"\nBest candidates ({min(len(candidates), _SHOWN)} of {len(candidates):,})")
        header = ["#", "period/d", "hours", "ppm", "R/Re", "SNR", "p-value", "star", "notes"]
        print_table(header, [_candidate(row) for row in candidates[:_SHOWN]], text=2)
        click.echo()
    if survey.known is not None:
        status = Counter(survey.periodic["known_status"].tolist())
        missed = survey.known[survey.known["outcome"] == b"missed"]
        click.echo(
            f"Against the known: {status[b'known']:,} known, {status[b'alias']:,} aliases, "
            f"{status[b'new']:,} new. Should have been found and were not: {len(missed):,}"
        )
        for row in missed[:_SHOWN]:
            name, star = row["name"].decode(), row["target"].decode()
            click.echo(one_line(f"  {name} on {star}, {row['period_days']:.5g} d"))


def _candidate(row: Any) -> list[str]:
    from transitsig.report.numbers import p_value_text, rounded

    radius, match = row["planet_radius_earth"], (row["known_status"], row["known_name"])
    notes = b", ".join(filter(None, (b": ".join(filter(None, match)), row["flags"])))
    return [
        str(row["candidate"]),
        rounded(row["period_days"], row["period_err_days"]),
        f"{row['duration_hours']:.2f}",
        f"{row['depth_ppm']:.0f}",
        f"{radius:.2f}" if radius > 0 else "-",
        f"{row['snr']:.1f}",
        p_value_text(row["log10_p_value"]),
        one_line(row["target"].decode()),
        one_line(notes.decode()),
    ]
