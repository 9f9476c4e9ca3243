"""Planets a star in bins of period and radius: a counting experiment in each bin.

The candidates in a bin are Poisson with mean rate × effective stars + false alarms. The effective
stars are the sum over stars of the chance to transit and be found, averaged over the bin. The
false alarms are measured by the null trials that vetting passed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.atomic import PathLike
from transitsig.core.columns import cells_of, column, columns_of
from transitsig.core.errors import InputError, SettingsError
from transitsig.core.settings import Settings
from transitsig.core.star import CatalogueValues, Star, describe_star
from transitsig.results.result import records
from transitsig.stats.counting import CountingExperiment
from transitsig.survey.catalog_file import Catalog, last_null_trials, open_catalog
from transitsig.survey.efficiency import EARTH_RADIUS, Efficiency
from transitsig.survey.tables import rows_of

CREDIBILITY, LIMIT_CREDIBILITY = 0.68, 0.95
DEFAULT_RADII = (0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_PERIODS_IN_A_BIN = 12
_LEAST_EFFECTIVE_STARS = 1e-3  # below this a bin says nothing
_SUN = Star(density=1.0, ln_density_err=0.0, radius=1.0, teff=math.nan, source="settings")


@dataclass(frozen=True, kw_only=True)
class Rate:
    period_min_days: float = column("The bin's shortest period.")
    period_max_days: float = column("Its longest.")
    radius_min_earth: float = column("Its smallest radius.")
    radius_max_earth: float = column("Its largest.")
    n_candidates: int = column("Candidates in it.")
    false_alarms: float = column("How many of them noise should give. NaN without null trials.")
    effective_stars: float = column("Planets that would be found if every star had one in the bin.")
    rate: float = column("Planets a star: candidates less false alarms, over effective stars.")
    rate_low: float = column("Lower end of its 68% credible interval. 0 where the rate is.")
    rate_high: float = column("Its upper end.")
    rate_upper_limit: float = column("The rate is below this with 95% credibility.")


@dataclass(frozen=True)
class Occurrence:
    rates: Records  # of Rate, with an axis of periods and one of radii
    stars: int  # that count
    without_radius: int
    failed: int
    null_trials: int
    outside: int  # candidates of those stars that fall in no bin


def measure_occurrence(
    path: PathLike,
    periods: Sequence[float] | None = None,
    radii: Sequence[float] = DEFAULT_RADII,
    kept_by_vetting: float = 1.0,
) -> Occurrence:
    """`periods` and `radii` are bin edges. Periods double across the range searched by default."""
    with open_catalog(path) as catalog:
        if not catalog.has("sensitivity"):
            raise InputError(
                f"{path}: it has no tables `sensitivity` and `null_signals`, which transitsig "
                f"{catalog.file.attrs['package_version']} did not write for it. Run `batch` again, "
                "with --null-trials 1"
            )
        targets = catalog.read(
            "targets",
            *("target", "status", "stellar_radius_solar", "stellar_density_solar"),
            *("period_min_days", "period_max_days"),
            stellar_source=b"",
        )
        searched = targets[targets["status"] == b"ok"]
        stars = searched[searched["stellar_radius_solar"] > 0]
        if not len(stars):
            raise InputError(
                f"{path}: none of its {len(searched):,} searched stars has a radius; give "
                "`batch` a table of targets with a column stellar_radius"
            )
        _guess_densities(stars)
        edges = _checked("periods", periods or _octaves(stars)), _checked("radii", radii)
        effective = kept_by_vetting * _effective_stars(catalog, stars, *edges)
        found, outside = _candidates_in_bins(catalog, "candidates", stars, edges)
        trials = _null_trials(catalog, targets, stars)
        null = _candidates_in_bins(catalog, "null_signals", stars, edges)[0] if trials else found

    rates = [
        _rate(
            (*edges[0][p : p + 2], *edges[1][r : r + 2]),
            CountingExperiment.from_control(found[p, r], null[p, r], trials / len(stars))
            if trials
            else CountingExperiment(found[p, r], 0),
            effective[p, r],
        )
        for p, r in product(*map(range, found.shape))
    ]
    return Occurrence(
        records(columns_of(Rate), map(dict, map(cells_of, rates))).reshape(found.shape),
        stars=len(stars),
        without_radius=len(searched) - len(stars),
        failed=len(targets) - len(searched),
        null_trials=trials,
        outside=outside,
    )


def _guess_densities(stars: Records) -> None:
    """A header with only a radius leaves the search a wide prior, but a / R* needs one value."""
    unknown = stars["stellar_source"] == b"unknown"
    stars["stellar_density_solar"][unknown] = [
        describe_star(CatalogueValues(), Settings(stellar_radius=radius)).density
        for radius in stars["stellar_radius_solar"][unknown].tolist()
    ]


def _octaves(stars: Records) -> list[float]:
    """Powers of two, from half a day to the longest period that most stars were searched to."""
    low = math.floor(math.log2(max(stars["period_min_days"].min(), 0.5)))
    high = math.ceil(math.log2(np.median(stars["period_max_days"])))
    return [2.0**power for power in range(low, max(high, low + 1) + 1)]


def _checked(name: str, edges: Sequence[float]) -> Floats:
    values = np.array(edges, float)
    if not (len(values) > 1 and values[0] > 0 and (np.diff(np.r_[values, np.inf]) > 0).all()):
        raise SettingsError(f"{name} must be two or more positive edges in ascending order")
    return values


def _effective_stars(catalog: Catalog, stars: Records, periods: Floats, radii: Floats) -> Floats:
    total = np.zeros((len(periods) - 1, len(radii) - 1))
    middles = (np.arange(_PERIODS_IN_A_BIN) + 0.5) / _PERIODS_IN_A_BIN
    stars = stars[np.argsort(stars["target"])]
    for block in catalog.blocks("sensitivity"):
        efficiency = Efficiency.of(block)
        place = np.searchsorted(stars["target"], efficiency.names) % len(stars)
        counted = np.flatnonzero(stars["target"][place] == efficiency.names)
        own = stars[place[counted], None, None]  # axes: star, period, radius
        ratios = radii * EARTH_RADIUS / own["stellar_radius_solar"]
        for row in range(len(total)):
            period = (periods[row] * (periods[row + 1] / periods[row]) ** middles)[:, None]
            orbit = _SUN.orbit_size(period) * np.cbrt(own["stellar_density_solar"])
            curves = efficiency.at(counted[:, None, None], period).as_measured()
            chance = np.where(orbit > 1, 1 / orbit, 0) * curves.mean_between(ratios)
            total[row] += chance.mean(axis=1).sum(axis=0)
    return total


def _candidates_in_bins(
    catalog: Catalog, table: str, stars: Records, edges: tuple[Floats, Floats]
) -> tuple[Records, int]:
    """The counts, and how many fall in no bin."""
    names = ("target", "disposition", "period_days", "planet_radius_earth")
    rows = catalog.read(table, *names, targeted_only=False)
    rows = rows[(rows["disposition"] == b"candidate") & ~rows["targeted_only"]]
    rows = rows[np.isin(rows["target"], stars["target"])]
    counts = np.histogram2d(rows["period_days"], rows["planet_radius_earth"], edges)[0].astype(int)
    return counts, len(rows) - int(counts.sum())


def _null_trials(catalog: Catalog, targets: Records, stars: Records) -> int:
    rows = catalog.read("candidates", "target", "null_trials")
    rows = rows[last_null_trials(rows, rows_of(targets["target"], rows["target"]))]
    return int(rows["null_trials"][np.isin(rows["target"], stars["target"])].sum())


def _rate(edges: tuple[float, ...], count: CountingExperiment, effective: float) -> Rate:
    excess = max(count.observed - count.background, 0)
    low, high = (
        count.credible_interval(CREDIBILITY) if excess else (0, count.upper_limit(CREDIBILITY))
    )
    per_star = 1 / effective if effective > _LEAST_EFFECTIVE_STARS else math.nan
    return Rate(
        period_min_days=edges[0],
        period_max_days=edges[1],
        radius_min_earth=edges[2],
        radius_max_earth=edges[3],
        n_candidates=count.observed,
        false_alarms=count.background if math.isfinite(count.control_scale) else math.nan,
        effective_stars=effective,
        rate=excess * per_star,
        rate_low=low * per_star,
        rate_high=high * per_star,
        rate_upper_limit=count.upper_limit(LIMIT_CREDIBILITY) * per_star,
    )
