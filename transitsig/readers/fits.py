"""FITS files: the plain layout directly, and any other through astropy."""

from pathlib import Path
from typing import IO, Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.limits import check_points
from transitsig.readers.plain_fits import read_plain_table
from transitsig.readers.sheet import FitsHeader, NothingToSearch, Sheet

_USE_LIGHT_CURVE = "use the star's *lc.fits file (see `transitsig fetch`)"
_PIXEL_FILE = (
    f"it holds pixels, not a light curve; {_USE_LIGHT_CURVE}, "
    "or make one with lightkurve's to_lightcurve()"
)


def read_fits(path: Path, file: IO[bytes]) -> Sheet:
    """The first table of the open file, under the cards of its own header and the primary one."""
    sheet = read_plain_table(file) or read_with_astropy(path)
    if "lc_init" in sheet.columns:
        raise NothingToSearch(
            "it is a data validation (DV) time series, already filtered around known signals; "
            + _USE_LIGHT_CURVE
        )
    if "flux" in sheet.columns and sheet.columns["flux"].ndim > 1:
        raise NothingToSearch(_PIXEL_FILE)
    return sheet


def read_with_astropy(path: Path) -> Sheet:
    from astropy.io import fits

    try:
        with fits.open(path, memmap=False) as hdus:
            tables = (hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU))
            table = next(tables, None)
            if table is None:
                if any(hdu.size for hdu in hdus):
                    raise NothingToSearch(_PIXEL_FILE)
                raise EOFError("it ends before its table")
            check_points(table.header["NAXIS2"])
            return Sheet(
                {column.name.lower(): _values(table, column) for column in table.columns},
                {column.name.lower(): _unit(column) for column in table.columns},
                FitsHeader(dict(hdus[0].header.items()), dict(table.header.items())),
            )
    except InputError:
        raise
    except Exception as error:  # astropy's error depends on where the damage lies
        cause = str(error).strip().split(". ")[0].splitlines()
        raise InputError(f"the FITS file is truncated or damaged ({' '.join(cause)})") from error


def _unit(column: Any) -> str:
    """A time column may have a unit and a scale of its own, in TCUNI and TCTYP."""
    return " ".join(filter(None, (column.unit or column.coord_unit, column.coord_type)))


def _values(table: Any, column: Any) -> Any:
    """TNULL names a value as it is stored, before TSCAL and TZERO."""
    stored = table.data.view(np.ndarray)[column.name].copy()
    values = np.asarray(table.data[column.name])
    if column.null is None:
        return values
    if stored.dtype.kind == "S":  # an ASCII table
        return np.ma.array(
            values, mask=np.strings.strip(stored) == str(column.null).strip().encode()
        )
    return np.ma.array(values, mask=stored == column.null)
