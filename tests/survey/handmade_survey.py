"""Catalogues whose every number is known, merged as a batch merges them but without a search."""

from contextlib import closing

import numpy as np
from handmade import OFFSET, table

from transitsig import SearchResult, Settings
from transitsig.survey.catalog import write_catalog
from transitsig.survey.journal import Journal, pack
from transitsig.survey.star_job import StarTask
from transitsig.survey.stars import SurveyStar

_SHAPE = {"duration_hours": 2.4, "depth_ppm": 1000.0, "snr": 12.0, "p_value": 1e-8}


def signal(period, epoch=1330.0, **cells):
    row = {"period_days": period, "period_err_days": 1e-4 * period, "n_transits": int(27 / period)}
    row |= {"epoch": epoch, "epoch_bjd": epoch + OFFSET, "epoch_err_days": 2e-3}
    return _SHAPE | row | {"disposition": "candidate", "log10_p_value": -8.0} | cells


def single(time, **cells):
    row = {"time": time, "time_bjd": time + OFFSET, "disposition": "candidate", "flags": ""}
    return _SHAPE | row | cells


def limits(depth_50):
    """Rows of `sensitivity` that are the same at every period."""
    cells = {"depth_50_ppm": depth_50, "depth_90_ppm": 1.25 * depth_50, "noise_ppm": depth_50 / 7}
    cells |= {"radius_50_earth": 0.1 * depth_50**0.5, "radius_90_earth": 0.112 * depth_50**0.5}
    return [cells | {"period_days": period, "window": 1.0} for period in np.geomspace(0.5, 14, 12)]


def star(name, signals=(), singles=(), transits=(), sensitivity=(), **cells):
    """One star's tables."""
    target = {"status": "ok", "missions": "TESS", "time_offset_days": OFFSET, "best_p_value": 0.5}
    target |= {"baseline_days": 27.0, "period_min_days": 0.5, "period_max_days": 14.0}
    rows = {
        "candidates": [{"candidate": number} | row for number, row in enumerate(signals, 1)],
        "single_transits": singles,
        "transits": [{"candidate": 1, "time_bjd": row["time"] + OFFSET} | row for row in transits],
        "sensitivity": sensitivity,
        "targets": [target | cells],
    }
    return {
        kind: table(kind, [{"target": name} | row for row in own])
        for kind, own in rows.items()
        if own
    }


def merge(folder, stars, known=None):
    """Write folder/catalog.h5 from each star's tables, or from its whole result."""
    listed = []
    for name in ("journal", "stars"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    with closing(Journal(folder / "journal")) as journal:
        for place, one in enumerate(stars):
            tables = dict(one.tables if isinstance(one, SearchResult) else one)
            name = str(tables["targets"]["target"][0])
            if name in [other.name for other in listed]:
                name = f"file {place}"
            task = StarTask(SurveyStar(name, (), Settings()), folder)
            if isinstance(one, SearchResult):
                one.write(task.path)
            tables["targets"] = task.extended(tables["targets"], task.star.result_file, "")
            journal.append(name, "", "", "", pack(tables))
            listed.append(task.star)
    entries = [journal.entries[one.name] for one in listed]
    write_catalog(folder / "catalog.h5", listed, entries, Settings(), known)
    return SearchResult.read(folder / "catalog.h5").tables
