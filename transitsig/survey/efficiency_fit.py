"""The share of injected planets that is found, as a function of their expected SNR.

share = plateau × Φ(ln(SNR / middle) / width), fitted by maximum likelihood
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri

from transitsig.core.arrays import Booleans, Floats, Records
from transitsig.core.atomic import PathLike
from transitsig.core.columns import cells_of, column, columns_of
from transitsig.core.errors import InputError
from transitsig.results import container
from transitsig.results.result import encoded, records
from transitsig.survey.completeness import DETECTED
from transitsig.survey.efficiency import EARTH_RADIUS, Efficiency

FITTED_COLUMNS = ("outcome", "expected_snr", "predicted_chance", "n_transits")
STAGES = {"detected": DETECTED, "recovered": (b"recovered",)}
_LEAST_TRIALS = 5  # found, and as many not found
_STRAY = 1e-3  # the chance of a trial that no curve explains
_MAP_POINTS, _MOST_MAP_STARS = 48, 500


@dataclass(frozen=True, kw_only=True)
class Fit:
    stage: str = column("detected: before vetting. recovered: after it.")
    n_trials: int = column("Trials that ran, at a period in the range searched.")
    n_found: int = column("Those of them that were found.")
    n_predicted: float = column("How many `sensitivity` predicts, before vetting.")
    snr_middle: float = column("Where the fitted curve has half its plateau.", math.nan)
    width: float = column("Its width, in ln SNR.", math.nan)
    plateau: float = column("The share found at high SNR, given two transits.", math.nan)
    snr_50: float = column("The expected SNR at which half are found.", math.nan)
    snr_90: float = column("And 90%. NaN if the plateau is lower.", math.nan)


@dataclass(frozen=True)
class RadiusMaps:
    """The chance of finding a planet before vetting, by period and radius; the mean of stars."""

    periods: Floats
    radii: Floats
    predicted: Floats
    fitted: Floats | None


def share_found(snr: Floats, middle: float, width: float, plateau: float) -> Floats:
    return plateau * ndtr(np.log(snr / middle) / width)


def can_be_found(trials: Records) -> Booleans:
    """The gaps' part is the window's. The curve is for planets that show two transits."""
    return (trials["expected_snr"] > 0) & (trials["n_transits"] >= 2)


def fit_efficiency(trials: Records) -> Records:
    """One row of Fit for each stage, from FITTED_COLUMNS of the trials that ran."""
    trials, fits = trials[trials["expected_snr"] > 0], []
    usable = can_be_found(trials)
    for stage, outcomes in STAGES.items():
        found = np.isin(trials["outcome"], outcomes)
        fit = Fit(
            stage=stage,
            n_trials=len(trials),
            n_found=int(found.sum()),
            n_predicted=float(trials["predicted_chance"].sum()),
            **_curve(trials["expected_snr"][usable], found[usable]),
        )
        fits.append(dict(cells_of(fit)))
    return encoded(records(columns_of(Fit), fits))


def _curve(snr: Floats, found: Booleans) -> dict[str, Any]:
    if min(found.sum(), (~found).sum()) < _LEAST_TRIALS:
        return {}

    def cost(values: Floats) -> float:
        share = np.clip(share_found(snr, *np.exp(values)), 0, 1) * (1 - 2 * _STRAY) + _STRAY
        return -np.log(np.where(found, share, 1 - share)).sum()

    # Start where a sharp threshold would find as many.
    start = np.log([np.quantile(snr, 1 - found.mean()), 0.3, 0.9])
    bounds = np.log([(snr.min(), snr.max()), (0.03, 3), (0.01, 1)])
    middle, width, plateau = np.exp(minimize(cost, start, bounds=bounds).x)
    at_share = {f"snr_{n}": middle * np.exp(width * ndtri(n / 100 / plateau)) for n in (50, 90)}
    return {"snr_middle": middle, "width": width, "plateau": plateau} | at_share


def radius_maps(sensitivity: Records, fits: Records, cells: Records) -> RadiusMaps:
    """Across the cells of a completeness map."""
    periods, radii = (
        np.geomspace(cells[low].min(), cells[high].max(), _MAP_POINTS)
        for low, high in (
            ("period_min_days", "period_max_days"),
            ("radius_min_earth", "radius_max_earth"),
        )
    )
    predicted = Efficiency.of(sensitivity)
    count = len(predicted.names)
    stars = np.arange(count)[:: 1 + count // _MOST_MAP_STARS, None, None]
    ratios = radii * EARTH_RADIUS / sensitivity["stellar_radius_solar"][predicted.bounds[stars]]

    def mean(efficiency: Efficiency) -> Floats:
        return efficiency.at(stars, periods[:, None]).chance_at_radius(ratios).mean(axis=0)

    curve = fits[0][["snr_middle", "width", "plateau"]].item()
    fitted = mean(predicted.with_threshold(*curve)) if curve[0] > 0 else None
    return RadiusMaps(periods, radii, mean(predicted), fitted)


def kept_by_vetting(path: PathLike) -> float:
    """The share of the planets found in an injections.h5 that vetting left as candidates."""
    with container.reading(path) as file:
        if "injections" not in file:
            raise InputError(f"{path}: give the injections.h5 that `inject` writes")
        outcomes = file["injections"].fields("outcome")[()]
    detected, recovered = (np.isin(outcomes, found).sum() for found in STAGES.values())
    if not recovered:
        raise InputError(f"{path}: none of its planets was recovered; inject more or larger ones")
    return float(recovered / detected)
