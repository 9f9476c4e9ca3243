"""From the findings of a search to the rows of its tables."""

from dataclasses import replace
from typing import Any

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.columns import cells_of
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.findings import Findings
from transitsig.results.photometry import photometry_curves
from transitsig.results.result import SearchResult, assemble, records
from transitsig.results.schema import TABLES
from transitsig.results.targets import Target, describe_input


def tabulate(lightcurve: LightCurve, settings: Settings, findings: Findings) -> SearchResult:
    target, offset = {"target": lightcurve.target}, lightcurve.time_offset
    candidates, transits = [], []
    for number, signal in enumerate(findings.signals, 1):
        key, found = target | {"candidate": number}, signal.assessment
        cells = dict(cells_of(signal.detection, found.fit, signal.targeted, found.verdict))
        candidates.append(key | cells | {"epoch_bjd": found.fit.epoch + offset})
        if found.transits:
            bjd = {"time_bjd": found.transits["time"] + offset}
            transits.append(_block("transits", key, found.transits | bjd))
    rows = {
        "candidates": candidates,
        "single_transits": [
            target | dict(cells_of(single)) | {"time_bjd": single.time + offset}
            for single in findings.singles
        ],
        "null_signals": [target | dict(cells_of(signal)) for signal in findings.null_signals],
        "targets": [dict(cells_of(_target(lightcurve, findings, candidates)))],
    }
    tables = {name: records(columns, rows.get(name, [])) for name, columns in TABLES.items()}
    tables["sensitivity"] = _block("sensitivity", target, findings.sensitivity)
    if transits:
        tables["transits"] = np.concatenate(transits) if len(transits) > 1 else transits[0]
    curves = _curves(findings) | photometry_curves(lightcurve.segments)
    return SearchResult(tables, settings, curves)


def _block(name: str, shared: dict[str, Any], columns: dict[str, Records]) -> Records:
    """Rows of a table from whole columns, and from the cells that they all share."""
    first = records(TABLES[name], [dict.fromkeys(columns, 0) | shared])
    block = first.repeat(len(next(iter(columns.values()))))
    for column, values in columns.items():
        block[column] = values
    return block


def failed_result(row: Target, settings: Settings) -> SearchResult:
    """Every table, empty but for the star's row from `describe_failure`."""
    tables = {name: records(columns, []) for name, columns in TABLES.items()}
    return SearchResult(tables | {"targets": row.table()}, settings)


def _target(lightcurve: LightCurve, findings: Findings, rows: list[dict[str, Any]]) -> Target:
    plan, star = findings.plan, findings.plan.star
    return replace(
        describe_input(lightcurve),
        n_significant=sum(row["disposition"] != "not_significant" for row in rows),
        n_candidates=sum(row["disposition"] == "candidate" for row in rows),
        n_single_transits=len(findings.singles),
        best_p_value=findings.best_p_value,
        stellar_density_solar=star.density,
        stellar_ln_density_err=star.ln_density_err,
        stellar_source=star.source,
        stellar_radius_solar=star.radius,
        stellar_teff_kelvin=star.teff,
        period_min_days=plan.period_min,
        period_max_days=plan.period_max,
        duration_min_hours=24 * plan.duration_range[0],
        duration_max_hours=24 * plan.duration_range[1],
        ln_trials=findings.ln_trials,
    )


def _curves(findings: Findings) -> dict[str, Records]:
    noise, peaks = findings.rest.noise, findings.peaks
    searched = np.isfinite(peaks.ln_bayes_factor)
    period, ln_bayes_factor = peaks.templates[searched, 0], peaks.ln_bayes_factor[searched]
    light_curve = {
        "time": noise.bins.time,
        "exposure_days": noise.bins.exposure.astype("f4"),
        "flux": noise.bins.flux.astype("f4"),
        "trend": findings.rest.trend().astype("f4"),
        "defect": noise.defect & ~noise.removed,
        "removed": noise.removed,
    }
    spectra = [
        assemble(
            {
                "spectrum": np.full(len(spectrum.frequency), number, np.int16),
                "frequency_per_day": spectrum.frequency.astype("f4"),
                "model": (2 * spectrum.spacing * spectrum.power).astype("f4"),
                "measured": (2 * spectrum.spacing * spectrum.measured).astype("f4"),
            }
        )
        for number, spectrum in enumerate(noise.spectra)
    ]
    return {
        "light_curve": assemble(light_curve)[noise.bins.observed],
        "spectrum": np.concatenate(spectra),
        "periodogram": assemble(
            {"period_days": period, "ln_bayes_factor": ln_bayes_factor.astype("f4")}
        ),
    }
