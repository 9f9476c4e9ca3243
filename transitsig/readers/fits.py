"""FITS files: mission products directly, community products through lightkurve."""

from pathlib import Path
from typing import IO, Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.limits import check_points
from transitsig.readers.mission import read_plain_table
from transitsig.readers.objects import sheet_from_table
from transitsig.readers.products import QLP, Product, identify
from transitsig.readers.sheet import NothingToSearch, Sheet

_USE_LIGHT_CURVE = "use the star's *lc.fits file (see `transitsig fetch`)"
_PIXEL_FILE = (
    f"it holds pixels, not a light curve; {_USE_LIGHT_CURVE}, "
    "or make one with lightkurve's to_lightcurve()"
)


def read_fits(path: Path, file: IO[bytes]) -> Sheet:
    """The first table of the open file, under the cards of its own header and the primary one."""
    sheet = read_plain_table(file) or _through_astropy(path)
    if "lc_init" in sheet.columns:
        raise NothingToSearch(
            "it is a data validation (DV) time series, already filtered around known signals; "
            + _USE_LIGHT_CURVE
        )
    if "flux" in sheet.columns and sheet.columns["flux"].ndim > 1:
        raise NothingToSearch(_PIXEL_FILE)
    product = identify(sheet)
    return _through_lightkurve(path, product, sheet) if product.reader else sheet


def _through_astropy(path: Path) -> Sheet:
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
            primary = {key: value for key, value in hdus[0].header.items() if value is not None}
            return Sheet(
                {column.name.lower(): _values(table, column) for column in table.columns},
                {column.name.lower(): column.unit or "" for column in table.columns},
                dict(table.header.items()) | primary,
            )
    except InputError:
        raise
    except Exception as error:  # astropy's error depends on where the damage lies
        cause = str(error).strip().split(". ")[0].splitlines()
        raise InputError(f"the FITS file is truncated or damaged ({' '.join(cause)})") from error


def _values(table: Any, column: Any) -> Any:
    values = np.asarray(table.data[column.name])
    return values if column.null is None else np.ma.array(values, mask=values == column.null)


def _through_lightkurve(path: Path, product: Product, stored: Sheet) -> Sheet:
    """Read a community product with every row kept, so that ours is the only mask."""
    import lightkurve

    options: dict[str, Any] = {"quality_bitmask": 0}
    if product is QLP:
        # Left alone, it picks columns by the sector's number and not by those present.
        options |= {"flux_column": stored.first(*QLP.flux_columns), "flux_err_column": ""}
    try:
        # lightkurve.read() would call the file corrupt whatever went wrong, even Ctrl-C.
        table = lightkurve.LightCurve.read(str(path), format=product.reader, **options)
    except Exception as error:
        raise InputError(f"lightkurve cannot read this {product.name} file: {error!r}") from error
    return sheet_from_table(table)
