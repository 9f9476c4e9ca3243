"""The plain layout of archive files, read directly: a primary HDU, then an unscaled binary table.

astropy takes longer over such a file than a search does. Anything else is left to it.
"""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import IO, Any

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.limits import check_points
from transitsig.readers.sheet import FitsHeader, Sheet

_BLOCK, _CARD, _MOST_BLOCKS = 2880, 80, 100
_STRING = re.compile(r" *'((?:[^']|'')*)'")
_FORM = re.compile(r"(\d{0,6})([ABIJKED])")
_TYPES = {"B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}
_UNUSUAL = re.compile(rb"T(?:SCAL|ZERO|NULL|DIM|CTYP|CUNI)\d|CONTINUE")


class Cards(Mapping[str, Any]):
    """One header. Few of its cards are ever asked for, so each is parsed only then."""

    def __init__(self, text: bytes) -> None:
        starts = range(len(text) - _CARD, -1, -_CARD)  # backwards: the first of a keyword counts
        self._starts = {text[start : start + 10]: start for start in starts}
        self._text = text

    def is_plain(self) -> bool:
        return not _UNUSUAL.search(b"".join(self._starts))

    def get(self, keyword: str, default: Any = None) -> Any:
        start = self._starts.get(_key(keyword))
        return default if start is None else _value(self._text[start + 10 : start + _CARD])

    def __getitem__(self, keyword: str) -> Any:
        if (value := self.get(keyword, ...)) is ...:
            raise KeyError(keyword)
        return value

    def __iter__(self) -> Iterator[str]:
        return (key[:8].decode("latin-1").rstrip() for key in self._starts if key[8:] == b"= ")

    def __len__(self) -> int:
        return sum(1 for _ in self)


def read_header(file: IO[bytes]) -> Cards:
    """The cards up to END. Empty if the header does not end."""
    text = b""
    for _ in range(_MOST_BLOCKS):
        text += (block := file.read(_BLOCK))
        if not text.startswith((b"SIMPLE  =", b"XTENSION=")):
            break
        if len(block) < _BLOCK:
            raise EOFError("it ends inside a header")
        end = block.find(b"END     ")
        while end > 0 and end % _CARD:
            end = block.find(b"END     ", end + 1)
        if end >= 0:
            return Cards(text[: end - _BLOCK])
    return Cards(b"")


def read_plain_table(file: IO[bytes]) -> Sheet | None:
    """The table, or None if the file has another layout."""
    try:
        primary = read_header(file)
        if axes := [primary[f"NAXIS{axis + 1}"] for axis in range(primary["NAXIS"])]:
            image_bytes = abs(primary["BITPIX"]) // 8 * math.prod(axes)
            file.seek(_BLOCK * math.ceil(image_bytes / _BLOCK), 1)
        cards = read_header(file)
        if cards["XTENSION"] != "BINTABLE" or not (primary.is_plain() and cards.is_plain()):
            return None
        numbers = range(1, cards["TFIELDS"] + 1)
        row = _row(tuple((cards[f"TTYPE{n}"], cards[f"TFORM{n}"]) for n in numbers))
        width, length = int(cards["NAXIS1"]), int(cards["NAXIS2"])
    except EOFError as error:
        raise InputError(f"the FITS file is truncated: {error}") from error
    except AttributeError, KeyError, OverflowError, TypeError, ValueError:
        return None
    check_points(length)
    if length < 1 or not 0 < width == row.itemsize <= _BLOCK:
        return None
    data = file.read(width * length)
    if len(data) < width * length:
        raise InputError(
            f"the FITS file is truncated: it holds {len(data) // width:,} of its {length:,} rows"
        )

    table: Any = np.frombuffer(data, row)
    return Sheet(
        {name: table[name] for name in table.dtype.names},
        {name: str(cards.get(f"TUNIT{n}") or "") for n, name in enumerate(table.dtype.names, 1)},
        FitsHeader(primary, cards),
    )


@lru_cache(maxsize=64)
def _row(columns: tuple[tuple[str, str], ...]) -> np.dtype:
    fields: list[Any] = []
    for name, form in columns:
        if not (name and (match := _FORM.fullmatch(form))):
            raise ValueError(form)
        count = int(match[1] or 1)
        if match[2] == "A":
            fields.append((name.lower(), f"S{count}"))
        else:
            fields.append((name.lower(), _TYPES[match[2]], () if count == 1 else (count,)))
    return np.dtype(fields)


@lru_cache(maxsize=1024)
def _key(keyword: str) -> bytes:
    return b"%-8s= " % keyword.encode("latin-1")


@lru_cache(maxsize=1024)  # most cards are the same in every file of a product
def _value(card: bytes) -> str | float | None:
    field = card.decode("latin-1")
    if string := _STRING.match(field):
        return string[1].replace("''", "'").rstrip()
    text = field.partition("/")[0].strip()
    try:
        return int(text) if text.lstrip("+-").isdigit() else float(text.upper().replace("D", "E"))
    except ValueError:
        return {"T": True, "F": False}.get(text)
