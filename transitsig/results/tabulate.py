"""From the findings of a search to the rows of its tables."""

from dataclasses import replace
from typing import Any

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.columns import cells_of
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.noise.roll import remove_roll
from transitsig.results.photometry import photometry_curves
from transitsig.results.result import SearchResult, assemble, records
from transitsig.results.schema import TABLES
from transitsig.results.targets import Target, describe_input
from transitsig.signals import Findings


def tabulate(lightcurve: LightCurve, settings: Settings, findings: Findings) -> SearchResult:
    target, offset = {"target": lightcurve.target}, lightcurve.time_offset

    def event(key: dict[str, Any], row: Any) -> dict[str, Any]:
        return key | dict(cells_of(row)) | {"time_bjd": row.time + offset}

    candidates, transits = [], []
    for number, signal in enumerate(findings.signals, 1):
        key, found = target | {"candidate": number}, signal.assessment
        cells = dict(cells_of(signal.detection, found.fit, found.verdict))
        candidates.append(key | cells | {"epoch_bjd": found.fit.epoch + offset})
        transits += [event(key, transit) for transit in found.transits]
    rows = {
        "candidates": candidates,
        "transits": transits,
        "single_transits": [event(target, single) for single in findings.singles],
        "targets": [dict(cells_of(_target(lightcurve, findings, candidates)))],
    }
    tables = {name: records(columns, rows[name]) for name, columns in TABLES.items()}
    searched = [remove_roll(segment) for segment in lightcurve.segments]
    return SearchResult(tables, settings, _curves(findings) | photometry_curves(searched))


def failed_result(row: Target, settings: Settings) -> SearchResult:
    """Every table, empty but for the star's row from `describe_failure`."""
    tables = {name: records(columns, []) for name, columns in TABLES.items()}
    return SearchResult(tables | {"targets": row.table()}, settings)


def _target(lightcurve: LightCurve, findings: Findings, rows: list[dict[str, Any]]) -> Target:
    star = findings.star
    return replace(
        describe_input(lightcurve),
        n_significant=sum(row["disposition"] != "not_significant" for row in rows),
        n_candidates=sum(row["disposition"] == "candidate" for row in rows),
        n_single_transits=len(findings.singles),
        best_p_value=min(row["p_value"] for row in rows),
        stellar_density_solar=star.density,
        stellar_ln_density_err=star.ln_density_err,
        stellar_source=star.source,
        stellar_radius_solar=star.radius,
        stellar_teff_kelvin=star.teff,
        period_min_days=findings.period_range[0],
        period_max_days=findings.period_range[1],
        duration_min_hours=24 * findings.duration_range[0],
        duration_max_hours=24 * findings.duration_range[1],
        ln_trials=findings.ln_trials,
    )


def _curves(findings: Findings) -> dict[str, Records]:
    noise = findings.noise
    period, ln_bayes_factor = findings.periodogram
    light_curve = {
        "time": noise.cells.time,
        "exposure_days": noise.cells.exposure.astype("f4"),
        "flux": noise.cells.flux.astype("f4"),
        "trend": findings.trend.astype("f4"),
        "defect": noise.defect & ~noise.removed,
        "removed": noise.removed,
    }
    spectra = [
        assemble(
            {
                "spectrum": np.full(len(spectrum.frequency), number, np.int16),
                "frequency_per_day": spectrum.frequency.astype("f4"),
                "model": (2 * spectrum.exposure * spectrum.power).astype("f4"),
                "measured": (2 * spectrum.exposure * spectrum.measured).astype("f4"),
            }
        )
        for number, spectrum in enumerate(noise.spectra)
    ]
    return {
        "light_curve": assemble(light_curve)[noise.cells.observed],
        "spectrum": np.concatenate(spectra),
        "periodogram": assemble(
            {"period_days": period, "ln_bayes_factor": ln_bayes_factor.astype("f4")}
        ),
    }
