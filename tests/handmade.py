"""Results whose every number is known, made without a search."""

import math
from dataclasses import replace

import numpy as np

from transitsig import SearchResult, Settings
from transitsig.core.columns import Column
from transitsig.core.lightcurve import Segment
from transitsig.results.photometry import photometry_curves
from transitsig.results.result import assemble, records
from transitsig.results.schema import TABLES

OFFSET = 2457000.0
NOISE = 2e-4
CADENCE = 2 / 1440
_BLANK = {float: math.nan, int: 0, bool: False, str: ""}


def table(name, rows):
    """With the declared columns, blank where a row does not give them, and any others."""
    kinds = {key: type(np.asarray(cell).item()) for row in rows for key, cell in row.items()}
    kinds = {column.name: column.kind for column in TABLES.get(name, ())} | {
        key: kind for key, kind in kinds.items() if key not in _declared(name)
    }
    blank = {key: _BLANK[kind] for key, kind in kinds.items()}
    return records([Column(*pair, "") for pair in kinds.items()], [blank | row for row in rows])


def _declared(name):
    return [column.name for column in TABLES.get(name, ())]


def row_of(planet, **cells):
    row = {
        "period_days": planet.period,
        "period_err_days": 1e-4,
        "epoch": planet.epoch,
        "epoch_err_days": 1e-3,
        "epoch_bjd": planet.epoch + OFFSET,
        "duration_hours": 24 * planet.duration,
        "depth_ppm": 1e6 * planet.depth,
        "radius_ratio": planet.radius_ratio,
        "impact": planet.impact,
        "a_over_rstar": planet.orbit_size,
        "limb_darkening_u1": planet.limb_darkening[0],
        "limb_darkening_u2": planet.limb_darkening[1],
        "snr": 100.0,
        "ln_bayes_factor": 300.0,
        "log10_p_value": -100.0,
        "disposition": "candidate",
    }
    if swing := planet.swing:
        row |= {
            "ttv_amplitude_minutes": 1440 * swing.amplitude,
            "ttv_amplitude_err_minutes": 0.0,
            "ttv_period_days": swing.period,
            "ttv_period_err_days": 0.0,
            "ttv_epoch": swing.epoch,
            "ttv_epoch_err_days": 0.0,
        }
    return row | cells


def tables_only(rows, transits=(), **star):
    """A result with no light curve, as a catalogue is."""
    star = {
        "target": "TIC 7",
        "status": "ok",
        "time_offset_days": OFFSET,
        "ra_deg": 84.3,
        "dec_deg": -30.5,
        "period_min_days": 0.5,
        "period_max_days": 14.0,
    } | star
    own = {"target": star["target"]}
    tables = {
        "candidates": table(
            "candidates", [own | {"candidate": n} | row for n, row in enumerate(rows, 1)]
        ),
        "transits": table("transits", [own | {"candidate": 1} | row for row in transits]),
        "single_transits": table("single_transits", []),
        "targets": table("targets", [star]),
    }
    return SearchResult(tables, Settings())


def observed(planets, rows=None, relative_errors=None, **star):
    """A sector of a spotted star, in bins of five points, with these planets and rows."""
    time = 1325 + CADENCE * np.arange(19_000)
    errors = NOISE * (np.ones(len(time)) if relative_errors is None else relative_errors)
    trend = 0.01 * np.sin(time / 2)
    flux = trend + sum(planet.flux(time, CADENCE) for planet in planets)
    flux += errors * np.random.default_rng(0).normal(size=len(time))
    transits = [
        {
            "candidate": number,
            "time": due + delay,
            "time_err_days": 1e-3,
            "timing_offset_minutes": 1440 * delay,
            "depth_ppm": 1e6 * planet.depth,
            "depth_err_ppm": 30.0,
            "snr": 30.0,
        }
        for number, planet in enumerate(planets, 1)
        for due in planet.ephemeris.times(time[0] + 0.3, time[-1] - 0.3)
        for delay in [planet.swing.delay(due) if planet.swing else 0.0]
    ]
    means = {"time": time, "flux": flux, "trend": trend}
    bins = {name: values.reshape(-1, 5).mean(axis=1) for name, values in means.items()}
    bins["exposure_days"] = np.full(len(time) // 5, 5 * CADENCE)
    bins["defect"], bins["removed"] = np.zeros((2, len(time) // 5), bool)
    steps, power = np.geomspace(0.5, 14, 20), np.full(20, 1e-10)
    spectrum = {"frequency_per_day": steps, "model": power, "measured": power}
    curves = {
        "light_curve": assemble(bins),
        "spectrum": assemble({"spectrum": np.zeros(20, int)} | spectrum),
        "periodogram": assemble({"period_days": steps, "ln_bayes_factor": np.zeros(20)}),
    }
    given = None if relative_errors is None else 7 * relative_errors
    curves |= photometry_curves([Segment(time, flux, CADENCE, "TESS", flux_err=given)])
    result = tables_only(rows or [row_of(planet) for planet in planets], transits, **star)
    return replace(result, curves=curves)


def with_table(result, name, rows):
    return replace(result, tables=result.tables | {name: rows})
