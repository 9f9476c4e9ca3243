"""A table of a result as CSV, ECSV or FITS."""

import csv
import io
from collections.abc import Callable

import numpy as np

from transitsig.core.arrays import Records
from transitsig.results.result import map_text

# A spreadsheet runs a cell that starts with one of the first four; astropy skips a row with #.
_ACTIVE = ("=", "+", "-", "@", "#")


def as_csv(table: Records, kind: str = "") -> bytes:
    """Text is quoted, numbers keep every digit, and NaN is an empty cell."""
    text = io.StringIO()
    text.write(",".join(table.dtype.names or ()) + "\n")
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerows(
        ["" if cell != cell else cell for cell in row] for row in map_text(table, _inert).tolist()
    )
    return text.getvalue().encode()


def as_ecsv(table: Records, kind: str = "") -> bytes:
    from transitsig.results.described import described

    text = io.StringIO()
    described(map_text(table, _inert), kind).write(text, format="ascii.ecsv")
    return text.getvalue().encode()


def as_fits(table: Records, kind: str = "") -> bytes:
    """FITS holds printable ASCII only, so other characters are written as escapes: \\xe9."""
    from transitsig.results.described import described

    image = io.BytesIO()
    escaped = map_text(table, lambda values: np.strings.encode(values, "unicode_escape"))
    described(escaped, kind).write(image, format="fits")
    return image.getvalue()


# Each takes a table and its name, by which ECSV and FITS find the meanings of its columns.
WRITERS: dict[str, Callable[[Records, str], bytes]] = {
    "csv": as_csv,
    "ecsv": as_ecsv,
    "fits": as_fits,
}


def inert(text: str) -> str:
    """On one line, and behind an apostrophe if it could be taken for anything but text."""
    line = "; ".join(text.splitlines())
    return "'" * line.lstrip().startswith(_ACTIVE) + line


def _inert(values: Records) -> Records:
    return np.array([inert(text) for text in values.tolist()], str)
