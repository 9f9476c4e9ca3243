"""The share of injected planets that came back, in cells of period and radius."""

from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.columns import column, columns_of
from transitsig.results.result import assemble
from transitsig.survey.population import Population

DETECTED = (b"recovered", b"rejected")  # the outcomes that were significant at the right period


@dataclass(frozen=True)
class Cell:
    period_min_days: float = column("The cell's shortest period.")
    period_max_days: float = column("Its longest.")
    radius_min_earth: float = column("Its smallest radius.")
    radius_max_earth: float = column("Its largest.")
    n_injected: int = column("Trials in it that ran.")
    n_detected: int = column("Those found as significant at their period, before vetting.")
    n_recovered: int = column("Those that vetting also left as candidates.")
    completeness: float = column("n_recovered over n_injected. NaN for an empty cell.")
    completeness_low: float = column("Lower end of its 68% Wilson interval.")
    completeness_high: float = column("Its upper end.")


def wilson_interval(found: Floats, tried: Floats) -> tuple[Floats, Floats, Floats]:
    """The share found, and the ends of its 68% interval."""
    with np.errstate(invalid="ignore"):
        share = found / tried
    centre = (found + 0.5) / (tried + 1)
    half_width = np.sqrt(tried * share * (1 - share) + 0.25) / (tried + 1)
    return share, centre - half_width, centre + half_width


def completeness_map(trials: Records, population: Population, bins: tuple[int, int]) -> Records:
    """One row a cell, the radius changing fastest. `trials` are those that ran, at least one."""
    period, radius = trials["period_days"], trials["radius_earth"]
    shortest, longest = population.period or (period.min() * 0.999, period.max() * 1.001)
    periods = np.geomspace(shortest, longest, bins[0] + 1)
    radii = np.geomspace(population.radius[0], population.radius[1], bins[1] + 1)

    def count(*outcomes: bytes) -> Floats:
        chosen = np.isin(trials["outcome"], outcomes) if outcomes else slice(None)
        return np.histogram2d(period[chosen], radius[chosen], (periods, radii))[0].ravel()

    injected, recovered = count(), count(b"recovered")
    values = (
        *(np.repeat(edges, bins[1]) for edges in (periods[:-1], periods[1:])),
        *(np.tile(edges, bins[0]) for edges in (radii[:-1], radii[1:])),
        injected,
        count(*DETECTED),
        recovered,
        *wilson_interval(recovered, injected),
    )
    return assemble(
        {
            item.name: cells.astype(item.kind)
            for item, cells in zip(columns_of(Cell), values, strict=True)
        }
    )
