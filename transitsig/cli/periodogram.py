"""The `periodogram` command."""

import math
from typing import TYPE_CHECKING, Any

import click

from transitsig.cli.terminal import note, print_table
from transitsig.core.errors import InputError, SettingsError
from transitsig.core.settings import Settings

if TYPE_CHECKING:
    from transitsig.core.lightcurve import LightCurve
    from transitsig.stats.sinusoids import Sinusoid

_SHORTEST_DEFAULT = 0.02  # days; δ Scuti stars pulsate this fast
_MOST_CYCLES = 2_000_000
_HEADER = (
    "period_days",
    "period_err_days",
    "amplitude_ppm",
    "time_of_maximum",
    "snr",
    "ln_bayes_factor",
    "log10_p_value",
    "sigma",
)


@click.command("periodogram")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("--count", default=5, type=click.IntRange(1, 100), help="Rows. Default: 5.")
@click.option("--period-min", metavar="DAYS", help="Default: two cadences, and at least 0.02.")
@click.option("--period-max", metavar="DAYS", help="Default: half the baseline.")
@click.option("--flux-column", metavar="NAME", help="Column that holds the flux.")
@click.option("--time-column", metavar="NAME", help="Column that holds the time.")
def command(inputs: tuple[str, ...], count: int, **options: Any) -> None:
    """List a light curve's strongest sinusoids, with their Bayes factors and p-values.

    Each is judged against the power at neighbouring frequencies, so red noise is not significant.
    The p-value allows for the whole range of periods. The largest sinusoid is listed even when it
    is not significant, as a slow rotation often is not.

    \b
    Example:
      transitsig periodogram star.fits --count 3 --period-min 0.1
    """
    import numpy as np

    from transitsig.readers.sources import read_lightcurve
    from transitsig.stats.sinusoids import find_sinusoids

    settings = Settings().updated({key: text for key, text in options.items() if text is not None})
    lightcurve = read_lightcurve(list(inputs), settings)
    shortest, longest = _period_range(lightcurve, settings)
    segments = lightcurve.segments
    scatter = np.array([np.diff(segment.flux).std() for segment in segments])
    if not scatter.any():
        raise InputError(f"{lightcurve.target}: the flux does not vary")
    # A short segment may look quiet by chance, and must not outweigh the rest.
    scatter = np.maximum(scatter, np.median(scatter[scatter > 0]) / 4)
    sinusoids = find_sinusoids(
        np.concatenate([segment.time for segment in segments]),
        np.concatenate([segment.flux for segment in segments]),
        np.repeat(scatter**-2.0, [len(segment.time) for segment in segments]),
        (1 / longest, 1 / shortest),
        count,
    )
    note(f"{lightcurve.target}: periods from {shortest:.4g} to {longest:.4g} d")
    print_table(_HEADER, [_row(sinusoid) for sinusoid in sinusoids])


def _period_range(lightcurve: LightCurve, settings: Settings) -> tuple[float, float]:
    baseline = lightcurve.baseline
    nyquist = 2 * min(segment.cadence for segment in lightcurve.segments)
    shortest = settings.period_min or max(nyquist, _SHORTEST_DEFAULT)
    longest = settings.period_max or baseline / 2
    if longest > baseline:
        raise SettingsError(f"period_max is {longest:g} d, but the data span only {baseline:g} d")
    if shortest >= longest:
        raise SettingsError(
            f"no periods to search from {shortest:g} to {longest:g} d; "
            "set --period-min and --period-max"
        )
    if baseline / shortest > _MOST_CYCLES:
        raise SettingsError(
            f"the data span over {_MOST_CYCLES:,} cycles of {shortest:g} d; raise --period-min"
        )
    return shortest, longest


def _row(sinusoid: Sinusoid) -> list[str]:
    from transitsig.stats.significance import sigma_from_log_p

    return [
        f"{1 / sinusoid.frequency:.8f}",
        f"{sinusoid.frequency_err / sinusoid.frequency**2:.1e}",
        f"{1e6 * sinusoid.amplitude:.1f}",
        f"{sinusoid.time_of_maximum:.5f}",
        f"{sinusoid.snr:.1f}",
        f"{sinusoid.ln_bayes_factor:.1f}",
        f"{sinusoid.log_p_value / math.log(10):z.2f}",
        f"{max(sigma_from_log_p(sinusoid.log_p_value), 0):z.1f}",  # 0 for any p above a half
    ]
