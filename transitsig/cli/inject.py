"""`transitsig inject`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from transitsig.cli.cluster_options import cluster_options, folder_option, print_run
from transitsig.cli.options import FILE, settings_options
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import one_line, print_table
from transitsig.core.settings import Settings
from transitsig.survey.cluster import Cluster, Shard

if TYPE_CHECKING:
    from transitsig.core.arrays import Records


@click.command("inject")
@click.argument("inputs", nargs=-1, metavar="[INPUT]...")
@click.option("--targets", type=FILE, metavar="TARGETS", help="Many stars, as `batch` takes them.")
@click.option("--trials", default=200, metavar="N", help="Planets for each star. Default: 200.")
@click.option(
    "--planet-period",
    type=(float, float),
    metavar="MIN MAX",
    help="Days. Default: the range searched.",
)
@click.option(
    "--planet-radius",
    default=(0.5, 8.0),
    type=(float, float),
    metavar="MIN MAX",
    help="Earth radii. Default: 0.5 8.",
)
@click.option(
    "--planet-ttv",
    type=(float, float),
    metavar="MIN MAX",
    help="Amplitude of a swing in the transit times, in minutes. Default: none.",
)
@click.option(
    "--planet-ttv-period",
    default=(20.0, 100.0),
    type=(float, float),
    metavar="MIN MAX",
    help="Period of that swing, in orbits. Default: 20 100.",
)
@click.option(
    "--bins",
    default=(5, 5),
    type=(int, int),
    metavar="PERIODS RADII",
    help="Cells of the map. Default: 5 5.",
)
@folder_option
@cluster_options
@settings_options
def command(
    inputs: tuple[str, ...],
    targets: Path | None,
    trials: int,
    planet_period: tuple[float, float] | None,
    planet_radius: tuple[float, float],
    planet_ttv: tuple[float, float] | None,
    planet_ttv_period: tuple[float, float],
    bins: tuple[int, int],
    folder: Path,
    cluster: Cluster,
    shard: Shard,
    settings: Settings,
) -> None:
    """Add planets to the raw flux one at a time, and see which the search and vetting return.

    INPUT is one star's files, folder or name. Every trial and the completeness map go to
    DIR/injections.h5, and a picture to DIR/completeness.png.

    \b
    Examples:
      transitsig inject kepler-11/ -o completeness --trials 500
      transitsig inject --targets targets.txt -o completeness --planet-radius 0.5 2
    """
    if bool(inputs) == bool(targets):
        raise click.UsageError("give either one star's INPUT or --targets")
    from transitsig.survey.injection import PICTURE, TABLES, run_injections
    from transitsig.survey.population import Population
    from transitsig.survey.target_list import one_star, read_targets

    population = Population(planet_period, planet_radius, planet_ttv, planet_ttv_period)
    with show_progress() as progress:
        stars = (
            read_targets(targets, settings, progress) if targets else [one_star(inputs, settings)]
        )
        result = run_injections(
            stars, folder, settings, population, trials, bins, cluster, shard, progress
        )
    print_run(result.run, "Trials")
    if result.completeness is not None and result.efficiency is not None:
        click.echo(", ".join(f"{n:,} {outcome}" for outcome, n in result.outcomes.most_common()))
        _print_map(result.completeness.reshape(bins))
        _print_efficiency(*result.efficiency)
        click.echo(one_line(f"Tables: {folder / TABLES}. Picture: {folder / PICTURE}"))
    if result.run.failures:
        click.get_current_context().exit(1)


def _print_efficiency(detected: Any, recovered: Any) -> None:
    if detected["n_trials"]:
        click.echo(
            f"Found before vetting: {detected['n_found']:,} of {detected['n_trials']:,}; "
            f"the sensitivity predicts {detected['n_predicted']:,.0f}"
        )
    if detected["snr_50"] > 0:
        click.echo(f"Half are found at an expected SNR of {detected['snr_50']:.1f}")
    if found := detected["n_found"]:
        lost = found - recovered["n_found"]
        click.echo(f"Vetting lost {lost:,} of {found:,} ({lost / found:.1%})")


def _print_map(cells: Records) -> None:
    header = [f"{c['period_min_days']:.3g}-{c['period_max_days']:.3g} d" for c in cells[:, 0]]
    rows = [
        [
            f"{row[0]['radius_min_earth']:.3g}-{row[0]['radius_max_earth']:.3g}",
            *(f"{cell['n_recovered']}/{cell['n_injected']}" for cell in row),
        ]
        for row in cells.T[::-1]
    ]
    print_table(["Earth radii", *header], rows)
