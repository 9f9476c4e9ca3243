"""One cell of a text table as a number."""

import math
import re
import unicodedata

_MISSING = {"", "-", "--", "...", "?", "na", "n/a", "#n/a", "null", "none", "masked", "indef"}
_SPELLINGS = str.maketrans({"−": "-", "D": "e", "d": "e"})  # Unicode's minus; Fortran's exponent
# Groups of three digits, then a decimal mark that differs from the separator.
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([,.'’\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def parse_cell(cell: str) -> float:
    """Accepts a decimal comma and grouped digits. A blank or a word for "missing" is NaN."""
    try:
        return float(cell)
    except ValueError:
        if is_missing(cell):
            return math.nan
    cell = unicodedata.normalize("NFKC", cell)
    grouped = _GROUPED.fullmatch(cell)
    try:
        if grouped and (grouped[3] or grouped[2] != "," or cell.count(",") > 1):
            return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
        return float(re.sub(r",(?=\d)", ".", cell.translate(_SPELLINGS)))
    except ValueError:
        raise ValueError(f"{cell[:40]!r} is not a number") from None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    try:
        parse_cell(cell)
    except ValueError:
        return False
    return not is_missing(cell)
