"""What the commands of a survey have in common: where the work runs, and how its end is told."""

from functools import wraps
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from transitsig.cli.options import FILE, Command
from transitsig.cli.terminal import note
from transitsig.survey.cluster import Cluster, Shard

if TYPE_CHECKING:
    from transitsig.survey.runner import Run

_FAILURES_SHOWN = 10


folder_option = click.option(
    "-o",
    "--output",
    "folder",
    type=FILE,
    metavar="DIR",
    required=True,
    help="Folder for the results. Work that it holds already is not done again.",
)
known_option = click.option(
    "--known",
    "known_tables",
    type=FILE,
    multiple=True,
    metavar="FILE",
    help="A TOI, KOI or TESS binary table, or your own, to match against. May be repeated.",
)


def cluster_options(command: Command) -> Command:
    """Add the cluster's options. The command receives `cluster` and `shard`."""

    @click.option("--workers", type=int, metavar="N", help="Local processes. Default: one a core.")
    @click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster instead.")
    @click.option("--shard", default="1/1", metavar="I/N", help="Do only part I (from 1) of N.")
    @click.option(
        "--timeout",
        default=Cluster.timeout,
        metavar="SECONDS",
        help=f"Give up on a star or trial after this long. Default: {Cluster.timeout:g}.",
    )
    @wraps(command)
    def with_cluster(
        workers: int | None, scheduler: str | None, shard: str, timeout: float, **others: Any
    ) -> None:
        cluster = Cluster(workers=workers, scheduler=scheduler, timeout=timeout)
        command(cluster=cluster, shard=Shard.parse(shard), **others)

    return with_cluster


def print_run(run: Run, unit: str, verb: str = "searched") -> None:
    for key, reason in islice(run.failures.items(), _FAILURES_SHOWN):
        note(f"Failed: {key}: {reason}")
    failed = len(run.failures)
    if failed > _FAILURES_SHOWN:
        note(f"... and {failed - _FAILURES_SHOWN:,} more")
    click.echo(
        f"{unit}: {run.done + run.reused + failed:,} "
        f"({run.done:,} {verb}, {run.reused:,} done before, {failed:,} failed)"
    )
    if run.entries is None:
        click.echo("Other shards are unfinished. The last to finish merges the results.")
