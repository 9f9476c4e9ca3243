"""`transitsig occurrence`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from transitsig.cli.options import FILE, Parsed
from transitsig.cli.tables import FORMATS, deliver
from transitsig.cli.terminal import print_table
from transitsig.core.values import Number

if TYPE_CHECKING:
    from transitsig.survey.occurrence import Occurrence

_MOST_SHOWN = 100  # planets a star; a higher limit says nothing


class _Edges:
    metavar = "A,B,..."

    def parse(self, value: str) -> list[float]:
        return [Number("", above=0).parse(part) for part in value.split(",")]


@click.command()
@click.argument("catalog", type=FILE, metavar="CATALOG.h5")
@click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Also write a .csv, .ecsv or .fits."
)
@click.option(
    "--periods", type=Parsed(_Edges()), help="Edges of the bins in days. Default: 0.5,1,2,4,..."
)
@click.option(
    "--radii", type=Parsed(_Edges()), help="Edges in Earth radii. Default: 0.5,1,2,4,8,16."
)
@click.option(
    "--injections",
    type=FILE,
    metavar="FILE.h5",
    help="From `inject` on such stars: corrects for the planets that vetting loses.",
)
def command(
    catalog: Path,
    output: Path | None,
    periods: list[float] | None,
    radii: list[float] | None,
    injections: Path | None,
) -> None:
    """Estimate planets a star in bins of period and radius, with credible intervals.

    Run `batch` with --null-trials, so that the false alarms in each bin can be taken off.

    \b
    Examples:
      transitsig occurrence survey/catalog.h5
      transitsig occurrence survey/catalog.h5 --periods 1,3,10 --radii 1,2,4 -o rates.csv
    """
    from transitsig.results.export import WRITERS
    from transitsig.survey.efficiency_fit import kept_by_vetting
    from transitsig.survey.occurrence import DEFAULT_RADII, measure_occurrence

    kind = output.suffix.lower().lstrip(".") if output else "csv"
    if kind not in FORMATS:
        raise click.UsageError(f"{output} must end in .csv, .ecsv or .fits")
    kept = kept_by_vetting(injections) if injections else None
    result = measure_occurrence(catalog, periods, radii or DEFAULT_RADII, kept or 1.0)
    _print(result, kept)
    if output:
        deliver(WRITERS[kind](result.rates.ravel(), "occurrence"), output, catalog, ())


def _print(result: Occurrence, kept: float | None) -> None:
    click.echo(
        f"Stars: {result.stars:,}. Left out: {result.without_radius:,} with no radius, "
        f"{result.failed:,} that failed"
    )
    bins = result.rates.ravel()
    shown = bins[(bins["rate_upper_limit"] < _MOST_SHOWN) | (bins["n_candidates"] > 0)]
    header = ["period/d", "R/Re", "candidates", "false", "effective stars", "planets a star"]
    print_table(header, [_row(rate) for rate in shown], text=1)
    click.echo("Intervals are 68% credible, and upper limits 95%.")
    if len(shown) < len(bins):
        click.echo(f"Empty bins that the search could not see into: {len(bins) - len(shown):,}")
    if result.outside:
        click.echo(f"Candidates outside the bins: {result.outside:,}")
    if result.null_trials:
        click.echo(f"False alarms are from {result.null_trials:,} vetted null trials.")
    if kept:
        click.echo(f"Vetting keeps {kept:.1%} of injected planets, which is allowed for.")
    left = [
        *["false alarms (run `batch` with --null-trials 1)"] * (not result.null_trials),
        *["planets that vetting loses (give --injections)"] * (not kept),
        "blends and binaries that pass vetting; errors of the stars' radii; eccentric orbits",
    ]
    click.echo(f"Not corrected: {'; '.join(left)}.")


def _row(rate: Any) -> list[str]:
    if rate["rate"] > 0:
        value = f"{rate['rate']:.3g} ({rate['rate_low']:.3g} to {rate['rate_high']:.3g})"
    else:
        value = "-" if math.isnan(rate["rate"]) else f"< {rate['rate_upper_limit']:.3g}"
    return [
        f"{rate['period_min_days']:g}-{rate['period_max_days']:g}",
        f"{rate['radius_min_earth']:g}-{rate['radius_max_earth']:g}",
        str(rate["n_candidates"]),
        "-" if math.isnan(rate["false_alarms"]) else f"{rate['false_alarms']:.1f}",
        f"{rate['effective_stars']:,.2f}",
        value,
    ]
