"""A table of a result as an astropy Table, with each column's unit and meaning."""

import weakref
from functools import cache, lru_cache
from typing import Any

import numpy as np
from astropy import units
from astropy.table import Column, Table

from transitsig.core.arrays import Records
from transitsig.results.curves import CURVE_COLUMNS
from transitsig.results.schema import TABLES

# A column's name ends in its unit. The first ending that fits counts.
_UNITS = {
    ("_per_day",): units.day**-1,
    ("_days", "_bjd", "epoch", "time", "time_start"): units.day,
    ("_hours",): units.hour,
    ("_minutes",): units.minute,
    ("_seconds",): units.second,
    ("_ppm",): units.Unit(1e-6),
    ("_deg",): units.degree,
    ("_kelvin",): units.Kelvin,
    ("_pixels",): units.pixel,
    ("magnitude",): units.mag,
}


class _BlankInFits(units.CompositeUnit):
    """For a unit that FITS lacks, with which astropy would refuse to write the whole table."""

    def to_string(self, format: Any = None, **options: Any) -> str:
        return "" if format == "fits" else super().to_string(format, **options)


_RADII = {"earth": _BlankInFits(1, [units.earthRad], [1]), "solar": units.solRad}


def described(table: Records, kind: str) -> Table:
    """A copy of the table. `kind` is its name, by which the meanings are known."""
    built = Table()
    parent = weakref.ref(built)
    # Table(table) sets up every column afresh, which takes a quarter as long as searching a sector.
    for name, attributes in _attributes(kind, table.dtype).items():
        values = table[name].copy()
        column = np.ndarray.__new__(Column, values.shape, values.dtype, values)
        column.__dict__ = attributes | {"indices": [], "_parent_table": parent}
        built.columns[name] = column
    return built


def unit_of(name: str) -> units.UnitBase | None:
    if "radius" in name and (body := name.rpartition("_")[2]) in _RADII:
        return _RADII[body]
    return next((unit for endings, unit in _UNITS.items() if name.endswith(endings)), None)


@lru_cache(maxsize=64)
def _attributes(kind: str, dtype: np.dtype) -> dict[str, dict[str, Any]]:
    return {name: _blank(kind, name, dtype[name].kind == "f") for name in dtype.names or ()}


@cache
def _blank(kind: str, name: str, has_unit: bool) -> dict[str, Any]:
    """The attributes of an empty column."""
    column = np.empty(0).view(Column)
    declared = (TABLES | CURVE_COLUMNS).get(kind, ())
    column.name, column.unit = name, unit_of(name) if has_unit else None
    column.description = next((item.meaning for item in declared if item.name == name), None)
    return vars(column)
