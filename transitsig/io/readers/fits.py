"""FITS files. Mission files are read directly, as lightkurve takes ten times as long."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from transitsig.errors import InputError
from transitsig.io.readers.limits import check_points
from transitsig.io.readers.objects import sheet_from_table
from transitsig.io.readers.products import QLP, Product, identify
from transitsig.io.readers.sheet import NothingToSearch, Sheet

_PIXEL_FILE = (
    "it holds pixels, not a light curve; use the star's *lc.fits file (see `transitsig fetch`), "
    "or make one with lightkurve's to_lightcurve()"
)


def read_fits(path: Path) -> Sheet:
    """The first table of the file, under the cards of its own header and the primary one."""
    with _blaming_damage(), path.open("rb") as file:
        hdus = fits.open(file, memmap=False)
        table = next(
            (hdu for hdu in hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)), None
        )
        if table is None:
            if hdus[0].header.get("NEXTEND", 0) >= len(hdus) or not hdus[-1].size:
                raise EOFError("it ends before its table")
            raise NothingToSearch(_PIXEL_FILE)
        check_points(table.header["NAXIS2"])
        sheet = _sheet(table, ChainMap(hdus[0].header, table.header))
        product = identify(sheet)

    if "lc_init" in sheet.columns:
        raise NothingToSearch(
            "it is a data validation (DV) time series, already filtered around known signals; "
            "use the star's *lc.fits file (see `transitsig fetch`)"
        )
    if "flux" in sheet.columns and sheet.columns["flux"].ndim > 1:
        raise NothingToSearch(_PIXEL_FILE)
    return _through_lightkurve(path, product) if product.reader else sheet


@contextmanager
def _blaming_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # astropy reports a short read as any of these, depending on where the file ends.
    except (OSError, EOFError, ValueError, TypeError, KeyError, fits.VerifyError) as error:
        cause = str(error).split(". ")[0]
        raise InputError(f"the FITS file is truncated or damaged ({cause})") from error


def _sheet(table: Any, header: Any) -> Sheet:
    stored = np.asarray(table.data)
    columns, units = {}, {}
    for column in table.columns:
        values = stored[column.name]
        # Floats are stored as they are meant; astropy decodes the rest, at some cost.
        plain = values.dtype.kind == "f" and not column.bscale and not column.bzero
        columns[column.name.lower()] = values if plain else np.asarray(table.data[column.name])
        units[column.name.lower()] = column.unit or ""
    return Sheet(columns, units, header)


def _through_lightkurve(path: Path, product: Product) -> Sheet:
    """Read a community product with every row kept, so that ours is the only mask."""
    import lightkurve

    options: dict[str, Any] = {"quality_bitmask": 0}
    if product is QLP:
        options["flux_err_column"] = ""  # or it would pick the column by sector number
    try:
        # lightkurve.read() would call the file corrupt whatever went wrong, even Ctrl-C.
        table = lightkurve.LightCurve.read(str(path), format=product.reader, **options)
    except Exception as error:
        raise InputError(f"lightkurve cannot read this {product.name} file: {error!r}") from error
    return sheet_from_table(table)
