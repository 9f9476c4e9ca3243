"""The plain layout of mission files, read directly: an empty primary HDU, then a table of numbers.

astropy takes four times as long over such a file, and longer to import than a search takes.
Any other layout, and a damaged header, is left to it.
"""

import re
from typing import IO, Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.limits import check_points
from transitsig.readers.sheet import Sheet

_BLOCK, _MOST_BLOCKS = 2880, 100
# An 80-character card: its keyword, then its value as a string or as anything else.
_CARD = re.compile(r"(.{8})(?:(?== +'((?:[^']|''){0,68})'|= ([^/]{0,70})))?.{72}", re.DOTALL)
_FORMATS = {"B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}


def read_header(file: IO[bytes]) -> dict[str, str]:
    """The cards up to END, with every value as text. Empty if the header does not end."""
    header: dict[str, str] = {}
    for _ in range(_MOST_BLOCKS):
        block = file.read(_BLOCK).decode("latin-1")
        if not header and not block.startswith(("SIMPLE  =", "XTENSION=")):
            break
        for keyword, string, other in _CARD.findall(block):
            if keyword == "END     ":
                return header
            header.setdefault(keyword.rstrip(), (string.replace("''", "'") or other).strip())
    return {}


def read_plain_table(file: IO[bytes]) -> Sheet | None:
    """The table, or None if the file has another layout."""
    primary = read_header(file)
    cards = read_header(file) if primary.get("NAXIS") == "0" else {}
    scaled = any(keyword.startswith(("TSCAL", "TZERO", "TNULL")) for keyword in cards)
    if cards.get("XTENSION") != "BINTABLE" or scaled:
        return None
    try:
        numbers = range(1, int(cards["TFIELDS"]) + 1)
        names = [cards[f"TTYPE{number}"].lower() for number in numbers]
        formats = [_FORMATS[cards[f"TFORM{number}"].removeprefix("1")] for number in numbers]
        row = np.dtype(list(zip(names, formats, strict=True)))
        width, length = int(cards["NAXIS1"]), int(cards["NAXIS2"])
    except (KeyError, ValueError):
        return None
    check_points(length)
    if length < 1 or not 0 < width == row.itemsize:
        return None
    data = file.read(width * length)
    if len(data) < width * length:
        raise InputError(
            f"the FITS file is truncated: it holds {len(data) // width:,} of its {length:,} rows"
        )

    table: Any = np.frombuffer(data, row)
    return Sheet(
        {name: table[field] for name, field in zip(names, table.dtype.names, strict=True)},
        {name: cards.get(f"TUNIT{number}", "") for number, name in enumerate(names, 1)},
        cards | {keyword: value for keyword, value in primary.items() if value},
    )
