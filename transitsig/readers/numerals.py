"""Numbers as spreadsheets write them: with a decimal point or comma, and digits in groups."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np

from transitsig.core.arrays import Floats

_MISSING = {"", "-", "--", "...", "?", "na", "n/a", "#n/a", "null", "none", "masked", "indef"}
_PLAIN = str.maketrans({"−": "-", "D": "e", "d": "e"})  # Unicode's minus; Fortran's exponent
_EXPONENT = r"(?:[eEdD][-+−]?\d+)?"
# By decimal mark: the other mark, an apostrophe or a space may set groups of three digits apart.
_STYLES = {
    mark: re.compile(
        rf"[-+−]?(?:(?:[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})+|\d+)(?:[{mark}]\d+|\.)?|[{mark}]\d+)"
        + _EXPONENT
    )
    for mark, other in (".,", ",.")
}
_GROUPING = {".": re.compile(r"[,'’\s]"), ",": re.compile(r"[.'’\s]")}
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_ANY_NUMBER = re.compile(
    "|".join([*(s.pattern for s in _STYLES.values()), f"(?i:{_NOT_FINITE.pattern})"])
)
_VOTES = 25


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    return bool(_ANY_NUMBER.fullmatch(cell))


def decimal_mark(cells: Iterable[str]) -> str:
    """What the cells that read in only one way say: "0,999" does, "1,001" does not. Else ""."""
    marks = (_marks(cell) for cell in cells if "," in cell or "." in cell)
    votes = Counter(islice((mark for mark in marks if len(mark) == 1), _VOTES))
    return votes.most_common(1)[0][0] if votes else ""


def to_number(cell: str, mark: str) -> float:
    """`mark` settles a cell that reads in two ways. A blank or a word for "missing" is NaN."""
    marks = _marks(cell)
    if not marks:
        if is_missing(cell):
            return math.nan
        if _NOT_FINITE.fullmatch(cell):
            return float(cell)
        raise ValueError(f"{cell[:40]!r} is not a number")
    if len(marks) > 1 and not mark and "," in cell:
        raise ValueError(
            f"the comma in {cell!r} could mark decimals or thousands; save the table with "
            "decimal points and no thousands separator"
        )
    mark = mark if mark and mark in marks else marks[0]
    return float(_GROUPING[mark].sub("", cell).replace(",", ".").translate(_PLAIN))


def to_numbers(cells: Any, mark: str) -> Floats:
    """A whole array of text at once. A ValueError means that some cell needs `to_number`."""
    for unusual in ("_", "." if mark == "," else ","):
        if (np.strings.find(cells, unusual) >= 0).any():
            raise ValueError(unusual)
    return np.strings.replace(cells, ",", ".").astype(np.float64)


def _marks(cell: str) -> str:
    """The decimal marks under which the cell is a number."""
    return "".join([mark for mark, style in _STYLES.items() if style.fullmatch(cell)])
