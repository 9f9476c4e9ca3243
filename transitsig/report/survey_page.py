"""The index of a survey: one HTML file with its data, script and pictures inside."""

import base64
import hashlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np

from transitsig import __version__
from transitsig.core.arrays import Records
from transitsig.core.atomic import replacing
from transitsig.report.survey_plots import survey_plots
from transitsig.report.thumbnails import signal_key
from transitsig.survey.signal_list import SignalList
from transitsig.survey.tables import rows_of, select, with_columns

# The numbers that the page shows, with the digits that it needs of each.
_DIGITS = {
    "period_days": 8,
    "epoch": 11,
    "duration_hours": 3,
    "depth_ppm": 4,
    "planet_radius_earth": 3,
    "snr": 4,
    "log10_p_value": 5,
    "q_value": 2,
    "n_transits": 6,
    "magnitude": 3,
    "known_period_ratio": 3,
    "known_neighbour_arcsec": 3,
    "known_on_star": 3,
    "chance": 2,
}


def write_survey_page(
    survey: SignalList,
    curves: Mapping[tuple[str, str], str],
    pages: Mapping[str, str],
    path: Path,
) -> None:
    """`curves` are thumbnails by star and signal, and `pages` each star's path without ending."""
    signals = _signals(survey)
    signals["curve"] = [
        curves.get(key, "") for key in zip(signals["target"], signals["signal"], strict=True)
    ]
    data = {
        # Labels that the browser keeps belong to one catalogue.
        "survey": hashlib.sha256(bytes(survey.path)).hexdigest()[:16],
        "signals": signals,
        "pages": {name: quote(page, errors="surrogateescape") for name, page in pages.items()},
        "known": None if survey.known is None else _columns(_not_found(survey.known)),
    }
    plots = [
        (title, caption, base64.b64encode(image).decode())
        for title, caption, image in survey_plots(survey)
    ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("transitsig.report", "survey_page_files"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = environment.get_template("index.html").render(
        title=survey.path.parent.name,
        summary=survey.summary[0],
        singles=len(survey.singles),
        plots=plots,
        data=data,
        version=__version__,
    )
    with replacing(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _signals(survey: SignalList) -> dict[str, list[Any]]:
    """Periodic signals and single transits as one table, by column."""
    singles = survey.singles
    blanks = dict.fromkeys(("period_days", "planet_radius_earth", "q_value"), math.nan)
    filled = select(
        singles, *singles.dtype.names or (), **blanks, n_transits=1, shares_ephemeris_with=b""
    )
    log10_p_value = np.log10(np.maximum(singles["p_value"], np.finfo(float).tiny))
    filled = with_columns(filled, {"epoch": singles["time"], "log10_p_value": log10_p_value})

    parts = []
    for rows in (survey.periodic, filled):
        magnitude = survey.targets["magnitude"][rows_of(survey.targets["target"], rows["target"])]
        columns = _columns(with_columns(rows, {"magnitude": magnitude}))
        parts.append(columns | {"signal": [signal_key(row) for row in rows]})
    return {name: values + parts[1][name] for name, values in parts[0].items()}


def _not_found(known: Records) -> Records:
    """Those that the search should have seen come first."""
    rows = known[~np.isin(known["outcome"], (b"found", b"alias", b"single_transit"))]
    outcome = rows["outcome"]
    return rows[np.lexsort((-rows["chance"], outcome == b"out_of_range", outcome != b"missed"))]


def _columns(rows: Records) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for name in rows.dtype.names or ():
        if rows.dtype[name].kind == "S":
            columns[name] = [text.decode() for text in rows[name].tolist()]
        elif digits := _DIGITS.get(name):
            columns[name] = [
                float(f"{value:.{digits}g}") if math.isfinite(value) else None
                for value in rows[name].tolist()
            ]
    return columns
