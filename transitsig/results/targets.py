"""The row that every star gets, whether or not its search ran."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from transitsig.core.arrays import Records
from transitsig.core.columns import cells_of, column, columns_of
from transitsig.core.lightcurve import LightCurve
from transitsig.results.result import records


@dataclass(frozen=True, kw_only=True)
class Target:
    target: str = column("The star.")
    status: str = column("ok, or failed.")
    reason: str = column("Why the search failed.", "")
    n_significant: int = column("Signals with a p-value below alpha.", 0)
    n_candidates: int = column("Those of them whose disposition is candidate.", 0)
    n_single_transits: int = column("Rows in single_transits.", 0)
    best_p_value: float = column("The smallest p-value of any periodic signal.", math.nan)
    missions: str = column("Kepler, K2 or TESS, where the input says.", "")
    ra_deg: float = column("Right ascension in the header, J2000. NaN if unknown.", math.nan)
    dec_deg: float = column("Declination.", math.nan)
    magnitude: float = column("Kepler or TESS magnitude in the header.", math.nan)
    inputs: str = column("The files read, one a line.", "")
    input_sha256: str = column("Their checksums, space-separated.", "")
    products: str = column("The kinds of file, comma-separated.", "")
    flux_columns: str = column("The flux columns read, with any unit other than counts.", "")
    error_columns: str = column("The error bars that gave the points their weights.", "")
    quality_masks: str = column("The quality masks applied.", "")
    n_segments: int = column("Quarters, campaigns or sectors.", 0)
    points_used: int = column("Points searched.", 0)
    points_dropped: int = column("Points left out: flagged, corrupt, not finite or repeated.", 0)
    points_filled: int = column("Those of them that were made up to fill gaps.", 0)
    exposure_seconds: float = column("Length of an exposure; the longest, if several.", math.nan)
    dilution: float = column("Other stars' share of the light, removed; mean over files.", math.nan)
    dilution_source: str = column("settings or CROWDSAP. Empty if none was removed.", "")
    time_start: float = column("First point, in input time.", math.nan)
    baseline_days: float = column("From the first point to the last.", math.nan)
    time_offset_days: float = column("Input time plus this is BJD_TDB. NaN if unknown.", math.nan)
    stellar_density_solar: float = column("Centre of the prior on the density.", math.nan)
    stellar_ln_density_err: float = column("Width of that prior, in ln(density).", math.nan)
    stellar_source: str = column("Source of the density: settings, header or unknown.", "")
    stellar_radius_solar: float = column("Radius of the star. NaN if unknown.", math.nan)
    stellar_teff_kelvin: float = column("Its temperature. NaN if unknown.", math.nan)
    period_min_days: float = column("Shortest period searched.", math.nan)
    period_max_days: float = column("Longest period searched.", math.nan)
    duration_min_hours: float = column("Shortest duration searched.", math.nan)
    duration_max_hours: float = column("Longest duration searched.", math.nan)
    ln_trials: float = column("ln of the effective number of independent templates.", math.nan)

    def table(self) -> Records:
        return records(columns_of(Target), [dict(cells_of(self))])


def describe_input(lightcurve: LightCurve) -> Target:
    """The row of a star that has been read, before the search adds what it knows."""
    origin = lightcurve.provenance
    return Target(
        target=lightcurve.target,
        status="ok",
        missions=_distinct(segment.mission for segment in lightcurve.segments),
        ra_deg=lightcurve.catalogue.ra_deg,
        dec_deg=lightcurve.catalogue.dec_deg,
        magnitude=lightcurve.catalogue.magnitude,
        inputs="\n".join(origin.inputs),
        input_sha256=" ".join(origin.checksums),
        products=_distinct(origin.products),
        flux_columns=_distinct(origin.flux_columns),
        quality_masks=_distinct(origin.quality_masks),
        n_segments=len(lightcurve.segments),
        points_used=lightcurve.points,
        points_dropped=origin.points_dropped,
        points_filled=origin.points_filled,
        error_columns=_distinct(origin.error_columns),
        exposure_seconds=86400 * max(s.exposure or s.cadence for s in lightcurve.segments),
        dilution=fmean(origin.dilutions or [0.0]),
        dilution_source=_distinct(origin.dilution_sources),
        time_start=float(lightcurve.segments[0].time[0]),
        baseline_days=lightcurve.baseline,
        time_offset_days=lightcurve.time_offset,
    )


def describe_failure(target: str, reason: str, lightcurve: LightCurve | None = None) -> Target:
    """The row of a star whose search failed, with its input's details if it was read."""
    known = describe_input(lightcurve) if lightcurve else Target(target=target, status="")
    return replace(known, target=target, status="failed", reason=reason)


def _distinct(values: Iterable[Any]) -> str:
    return ",".join(dict.fromkeys(str(value) for value in values if value != ""))
