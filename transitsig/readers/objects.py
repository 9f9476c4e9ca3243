"""Data that is already in memory: arrays, astropy tables and lightkurve's light curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.sheet import Sheet

_DAY_COUNTS = ("jd", "mjd", "bkjd", "btjd")


def sheet_from_table(table: Any) -> Sheet:
    header = {str(keyword).upper(): value for keyword, value in table.meta.items()}
    return _sheet({name.lower(): table[name] for name in table.colnames}, header)


def sheet_from_arrays(arrays: Sequence[Any]) -> Sheet:
    if len(arrays) not in (2, 3):
        raise InputError(
            f"expected (time, flux) or (time, flux, flux_err), not {len(arrays)} items"
        )
    try:
        sheet = _sheet(dict(zip(("time", "flux", "flux_err"), arrays, strict=False)), {})
    except (TypeError, ValueError) as error:
        raise InputError(f"they are not arrays of numbers ({error})") from error
    shapes = {name: values.shape for name, values in sheet.columns.items() if values.ndim}
    if len(set(shapes.values())) > 1:
        raise InputError(f"their lengths differ: {shapes}")
    return sheet


def _sheet(columns: dict[str, Any], header: dict[str, Any]) -> Sheet:
    plain = {name: _strip(column) for name, column in columns.items()}
    return Sheet(
        {name: values for name, (values, _) in plain.items()},
        {name: unit for name, (_, unit) in plain.items()},
        header,
    )


def _strip(column: Any) -> tuple[Any, str]:
    """A column as a masked array and the name of its unit. Tells types without importing them."""
    if hasattr(column, "jd1"):  # an astropy Time, or a TimeDelta
        unit = column.format if column.format in _DAY_COUNTS else "jd"
        if column.scale in ("utc", "tai") and column.jd.max() > 2.4e6:
            column = column.tdb
        values = getattr(column, unit)
    else:
        values, unit = column, str(getattr(column, "unit", None) or "")
    # Masked quantities hide their mask from NumPy's functions, so take the two apart.
    mask = getattr(values, "mask", False)
    data = np.asarray(getattr(values, "unmasked", values))
    if isinstance(column, list | tuple):
        data = np.asarray(column, dtype=float)  # None stands for a missing value
    return np.ma.array(data, mask=False if callable(mask) else mask), unit
