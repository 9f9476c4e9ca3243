"""A table of a result as CSV, ECSV or FITS."""

import csv
import io
from collections.abc import Callable

import numpy as np

from transitsig.core.arrays import Records
from transitsig.results.result import map_text

# A spreadsheet runs a cell that starts with one of the first four; astropy skips a row with #.
_ACTIVE = ("=", "+", "-", "@", "#")


def as_csv(table: Records) -> bytes:
    """Text is quoted, numbers keep every digit, and NaN is an empty cell."""
    text = io.StringIO()
    text.write(",".join(table.dtype.names or ()) + "\n")
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        ["" if cell != cell else cell for cell in row] for row in map_text(table, _inert).tolist()
    )
    return text.getvalue().encode()


def as_ecsv(table: Records) -> bytes:
    from astropy.table import Table

    text = io.StringIO()
    Table(map_text(table, _inert)).write(text, format="ascii.ecsv")
    return text.getvalue().encode()


def as_fits(table: Records) -> bytes:
    """FITS holds printable ASCII only, so other characters are written as escapes: \\xe9."""
    from astropy.table import Table

    image = io.BytesIO()
    escaped = map_text(table, lambda values: np.strings.encode(values, "unicode_escape"))
    Table(escaped).write(image, format="fits")
    return image.getvalue()


FORMATS: dict[str, Callable[[Records], bytes]] = {"csv": as_csv, "ecsv": as_ecsv, "fits": as_fits}


def _inert(values: Records) -> Records:
    """Each text on one line, behind an apostrophe if it could be taken for anything but text."""
    lines = ["; ".join(text.splitlines()) for text in values.tolist()]
    return np.array(["'" * text.lstrip().startswith(_ACTIVE) + text for text in lines], str)
