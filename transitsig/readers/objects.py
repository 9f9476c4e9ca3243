"""Data that is already in memory: arrays, and the tables of astropy, lightkurve and pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.sheet import Sheet

_DAY_COUNTS = ("jd", "mjd", "bkjd", "btjd")


def is_table(item: Any) -> bool:
    return hasattr(item, "colnames") or _is_frame(item) or _is_records(item)


def _is_frame(item: Any) -> bool:
    return hasattr(item, "columns") and hasattr(item, "reset_index")


def _is_records(item: Any) -> bool:
    return isinstance(item, np.ndarray) and bool(item.dtype.names)


def sheet_from_table(table: Any) -> Sheet:
    if _is_records(table):
        return _sheet({name.lower(): table[name] for name in table.dtype.names}, {})
    if not hasattr(table, "colnames"):
        table = _from_pandas(table)
    columns = {name.lower(): table[name] for name in table.colnames}
    start: Any = columns.get("time_bin_start")
    size: Any = columns.get("time_bin_size")
    if hasattr(start, "jd1") and getattr(size, "unit", None) and "time" not in columns:
        size = size.quantity if hasattr(size, "quantity") else size  # astropy's BinnedTimeSeries
        columns |= {"time": start + size / 2, "exposure": size.to("s")}
    return _sheet(columns, {str(keyword).upper(): value for keyword, value in table.meta.items()})


def _from_pandas(frame: Any) -> Any:
    """An index is a column too, unless it only numbers the rows."""
    from astropy.table import Table

    if frame.index.name or frame.index.dtype.kind in "fM":
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    # Columns without names are numbered from 1, as in a file.
    frame = frame.rename(columns=lambda name: str(name + 1 if isinstance(name, int) else name))
    try:
        return Table.from_pandas(frame)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"astropy cannot make a table of it ({error})") from error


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
        if column.scale not in ("tdb", "local", None) and column.jd.max() > 2.4e6:
            column = column.tdb
        values, unit = getattr(column, unit), f"{unit} tdb"
    else:
        values, unit = column, str(getattr(column, "unit", None) or "")
    # Masked quantities hide their mask from NumPy's functions, so take the two apart.
    mask = getattr(values, "mask", False)
    data = np.asarray(getattr(values, "unmasked", values))
    if isinstance(column, list | tuple):
        data = np.asarray(column, dtype=float)  # None stands for a missing value
    return np.ma.array(data, mask=False if callable(mask) else mask), unit
