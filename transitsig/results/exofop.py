"""Candidates as ExoFOP's table for a bulk upload of new community TOIs."""

import logging
import math
from collections import Counter
from typing import Any

from transitsig import __version__
from transitsig.core.arrays import Records
from transitsig.readers.header import parse_identifier
from transitsig.results.export import inert
from transitsig.results.signal import rows_of

HEADER = (
    "target|flag|disp|discovery|candname|period|period_unc|epoch|epoch_unc|depth|depth_unc|"
    "duration|duration_unc|inc|inc_unc|imp|imp_unc|r_planet|r_planet_err|ar_star|ar_star_err|"
    "radius|radius_unc|mass|mass_unc|temp|temp_unc|insol|insol_unc|dens|dens_unc|sma|sma_unc|"
    "ecc|ecc_unc|arg_peri|arg_peri_err|time_peri|time_peri_unc|vsa|vsa_unc|"
    "tag|group|prop_period|paper|notes"
)
_SUN_DENSITY = 1.41  # g/cm³
_LONGEST_NOTE = 120
# ExoFOP's name for a value, which its error follows, and our two columns.
_MEASURED = {
    "period": ("period_days", "period_err_days"),
    "epoch": ("epoch_bjd", "epoch_err_days"),
    "depth": ("depth_ppm", "depth_err_ppm"),
    "duration": ("duration_hours", "duration_err_hours"),
    "imp": ("impact", "impact_err"),
    "r_planet": ("radius_ratio", "radius_ratio_err"),
    "ar_star": ("a_over_rstar", "a_over_rstar_err"),
    "radius": ("planet_radius_earth", "planet_radius_err_earth"),
    "insol": ("insolation_earth", "insolation_err_earth"),
    "dens": ("implied_density_solar", "implied_density_err_solar"),
}
_REQUIRED = {
    "target": "the star's name is not a TIC number",
    "epoch": "the times have no known origin",
    "tag": "give --tag",
    "paper": "give --paper",
}

_log = logging.getLogger(__name__)


def as_ctoi(candidates: Records, tag: str, paper: str) -> bytes:
    """The planet candidates among these rows. A warning names what ExoFOP will still ask for."""
    planets: Counter[str] = Counter()
    lines = []
    for row in rows_of(candidates[candidates["disposition"] == "candidate"]):
        planets[row["target"]] += 1
        cells = _cells(row, planets[row["target"]])
        lines.append(cells | {"tag": _text(tag), "paper": _text(paper)})
    if not lines:
        _log.warning("No row has the disposition candidate, so the table is empty.")
    for name, cause in _REQUIRED.items():
        if not all(line[name] for line in lines):
            _log.warning("Fill in the column %s before uploading: %s.", name, cause)
    return "\n".join([HEADER, *("|".join(line.values()) for line in lines), ""]).encode()


def _cells(row: dict[str, Any], planet: int) -> dict[str, str]:
    names = HEADER.split("|")
    cells = dict.fromkeys(names, "")
    catalogue, _, number = parse_identifier(row["target"]).partition(" ")
    if catalogue == "TIC":
        cells |= {"target": f"TIC{number}.{planet:02d}", "discovery": "TESS"}
    for name, columns in _MEASURED.items():
        value, error = (row[column] * (_SUN_DENSITY if name == "dens" else 1) for column in columns)
        if math.isfinite(value):  # ExoFOP refuses an error without its value
            cells[name] = _decimal(value)
            cells[names[names.index(name) + 1]] = _decimal(error) if math.isfinite(error) else ""
    periods = len(row["allowed_periods_days"].split())
    doubt = f", one of {periods} periods" * (periods > 1)
    notes = (
        f"{row['target'][:30]} signal {row['candidate']}, transitsig {__version__}: "
        f"SNR {row['snr']:.1f}, log10 p {row['log10_p_value']:.1f}{doubt} {row['flags']}"
    )
    notes = _text(notes)[:_LONGEST_NOTE].strip()
    return cells | {"flag": "newctoi", "disp": "PC", "prop_period": "0", "notes": notes}


def _decimal(value: float) -> str:
    return f"{value:.9f}".rstrip("0").rstrip(".")


def _text(text: str) -> str:
    """The format has no quoting, so a cell cannot hold its delimiter."""
    return inert("".join(" " if c in '|"' or not c.isprintable() else c for c in text).strip())
