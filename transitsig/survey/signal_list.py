"""A catalogue's significant signals, the best first, as a person goes through them."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.atomic import PathLike
from transitsig.survey.catalog_file import Catalog, open_catalog
from transitsig.survey.cross_checks import event_times
from transitsig.survey.crossmatch import crossmatch, entries_near
from transitsig.survey.known import Known

FEW_TRANSITS = 4
_STEPS_PER_OCTAVE = 2
_SHAPE = ("target", "duration_hours", "depth_ppm", "snr", "p_value")
_EPHEMERIS = ("period_days", "period_err_days", "epoch", "epoch_err_days", "epoch_bjd")
_MATCH = {
    "known_status": b"",
    "known_name": b"",
    "known_disposition": b"",
    "known_period_ratio": math.nan,
    "known_neighbour_arcsec": math.nan,
    "known_on_star": 0,
}
_DISPOSITIONS = (b"candidate", b"eclipsing_binary")  # the rest come last


@dataclass(frozen=True)
class SignalList:
    """Text is UTF-8 bytes. A column that an older catalogue lacks is blank."""

    path: Path
    summary: Records
    targets: Records
    periodic: Records
    singles: Records
    known: Records | None  # the table `known_signals`, if any table was matched


def read_signals(path: PathLike, known: Known | None = None) -> SignalList:
    """With `known`, its matches take the place of those that the catalogue holds."""
    with open_catalog(path) as catalog:
        tables = _tables(catalog)
        if known:
            if catalog.has("sensitivity"):
                hosts = tables["targets"]["target"][list(entries_near(known, tables["targets"]))]
                own = [b[np.isin(b["target"], hosts)] for b in catalog.blocks("sensitivity")]
                tables["sensitivity"] = np.concatenate(own)
            tables |= crossmatch(known, tables)
        elif catalog.has("known_signals"):
            tables["known_signals"] = catalog.file["known_signals"][()]
        summary = catalog.file["survey"][()]
    candidates = tables["candidates"]
    periodic = candidates[candidates["disposition"] != b"not_significant"]
    return SignalList(
        Path(path).resolve(),
        summary,
        tables["targets"],
        _ranked(periodic),
        _ranked(tables["single_transits"]),
        tables.get("known_signals"),
    )


def _tables(catalog: Catalog) -> dict[str, Records]:
    return {
        "targets": catalog.read(
            "targets",
            *("target", "status", "listed_as", "result_file", "best_p_value"),
            *("baseline_days", "time_offset_days", "period_min_days", "period_max_days"),
            **dict.fromkeys(("ra_deg", "dec_deg", "magnitude"), math.nan),
        ),
        "candidates": catalog.read(
            "candidates",
            *_SHAPE,
            *_EPHEMERIS,
            *("candidate", "disposition", "flags", "log10_p_value", "q_value"),
            *("planet_radius_earth", "n_transits", "shares_ephemeris_with"),
            **_MATCH,
        ),
        "single_transits": catalog.read(
            "single_transits",
            *(*_SHAPE, "time", "time_bjd"),
            **({"disposition": b"candidate", "flags": b""} | _MATCH),
        ),
    }


def _ranked(rows: Records) -> Records:
    """Candidates first, those that no other star shares, and the new; then by significance."""
    kind = np.select([rows["disposition"] == name for name in _DISPOSITIONS], [0, 1], 2)
    shared = np.strings.find(rows["flags"], b"shared_") >= 0
    matched = np.isin(rows["known_status"], (b"known", b"alias"))
    return rows[np.lexsort((-rows["snr"], rows["p_value"], matched, shared, kind))]


def sparse_transit_times(survey: SignalList) -> Floats:
    """The transits of the signals that have few."""
    few = survey.periodic[survey.periodic["n_transits"] <= FEW_TRANSITS]
    with open_catalog(survey.path) as catalog:
        times = [np.empty(0)]
        for block in catalog.blocks("transits"):
            times.append(event_times(block[np.isin(_keys(block), _keys(few))]))
    return np.concatenate(times)


def typical_limit(survey: SignalList, name: str) -> tuple[Floats, Floats]:
    """Periods, and the median there of a column of `sensitivity`. Empty without that table."""
    with open_catalog(survey.path) as catalog:
        if not catalog.has("sensitivity"):
            return np.empty(0), np.empty(0)
        rows = catalog.file["sensitivity"].fields(["period_days", name])[()]
    rows = rows[~np.isnan(rows[name])]
    step = np.floor(_STEPS_PER_OCTAVE * np.log2(rows["period_days"]))
    steps, counts = np.unique(step, return_counts=True)
    steps = steps[counts > counts.max(initial=0) / 4]  # where few stars reach, none is typical
    medians = np.array([np.median(rows[name][step == one]) for one in steps])
    return 2 ** ((steps + 0.5) / _STEPS_PER_OCTAVE), medians


def _keys(rows: Records) -> Records:
    return np.strings.add(np.strings.add(rows["target"], b"\n"), rows["candidate"].astype("S8"))
