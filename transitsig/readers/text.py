"""Text tables as people and spreadsheets save them: find the delimiter, header and rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.readers.cells import is_missing, is_number, parse_cell
from transitsig.readers.columns import is_time_name, split_heading
from transitsig.readers.limits import MAX_LINE_LENGTH, check_points
from transitsig.readers.objects import sheet_from_table
from transitsig.readers.sheet import NothingToSearch, Sheet

_HEAD_LINES = 2000  # the table must start within these
_SAMPLE_ROWS = 100  # its layout is decided from these
_DELIMITERS = ("\t", ";", "|", " ", ",")  # a comma may be a decimal mark, so it comes last
_COMMENTS = ("#", "%", "!", "//")
# One heading among others set apart by spaces: "time", "time (d)", "BJD - 2457000".
_SPACED_HEADING = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*-\s*24\d{5}\S*)?(?:\s*(?:\(.*?\)|\[.*?\]))?')


def read_text(data: bytes) -> Sheet:
    check_points(data.count(b"\n") - 1)
    head = [line.rstrip("\n") for line in islice(_lines(data), _HEAD_LINES)]
    if any("\0" in line for line in head):
        raise InputError("it is neither a FITS file nor UTF-8 text; save the table as UTF-8 CSV")
    if not any(line.strip() for line in head):
        raise InputError("the file is empty")
    if head[0].startswith("# %ECSV"):
        return _through_astropy(data, "ascii.ecsv")
    if head[0].startswith(("\\", "|")) and not head[-1].startswith("|"):
        return _through_astropy(data, "ascii.ipac")

    delimiter = _find_delimiter(head)
    cut = ((number, _split(line, delimiter)) for number, line in enumerate(head))
    rows = dict(islice(((number, cells) for number, cells in cut if _is_row(cells)), _SAMPLE_ROWS))
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    start = _first_row(head, rows, delimiter)
    headings = _find_headings(head[:start], delimiter, width)
    if headings is None:
        headings = [""] * max(len(cells) for n, cells in rows.items() if n >= start)

    names, units = zip(*map(split_heading, headings), strict=True)
    names = tuple(
        str(number) if not name else f"{name}_{number}" if names.count(name) > 1 else name
        for number, name in enumerate(names, 1)
    )
    return Sheet(
        _Columns(data, start, delimiter, names),
        dict(zip(names, units, strict=True)),
    )


class _Columns(Mapping[str, Floats]):
    """The table's columns. If any cell is not a plain number, each is parsed when first used."""

    def __init__(self, data: bytes, start: int, delimiter: str, names: tuple[str, ...]):
        self._data, self._start, self._delimiter, self._names = data, start, delimiter, names
        try:
            table = np.loadtxt(
                _lines(data), delimiter=delimiter.strip(" ") or None, skiprows=start, ndmin=2
            )
            self._parsed = dict(zip(names, table.T, strict=True))
        except ValueError:
            self._parsed = {}

    def __getitem__(self, name: str) -> Floats:
        if name not in self._parsed:
            self._parsed[name] = np.fromiter(self._values(self._names.index(name)), float)
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _values(self, index: int) -> Iterator[float]:
        width = len(self._names)
        lines = islice(enumerate(_lines(self._data), 1), self._start, None)
        for number, line in lines:
            cells = _split(line, self._delimiter)
            if len(cells) != width and not any(map(is_number, cells[:1])) and not _is_row(cells):
                continue  # blank, a comment or a footer
            if len(cells) > width and is_number(cells[0]):
                raise InputError(f"line {number} has {len(cells)} cells, but the table has {width}")
            if len(cells) > width or (len(cells) < width and self._delimiter == " "):
                cells = []  # which value belongs to which column is unknown
            try:
                yield parse_cell(cells[index] if index < len(cells) else "")
            except ValueError as error:
                # A repeated header or a row of totals starts with a word; a damaged row does not.
                if any(map(is_number, cells)) and not cells[0][:1].isalpha():
                    raise InputError(f"line {number}: {error}") from error
                yield np.nan


def _lines(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")


def _split(line: str, delimiter: str) -> list[str]:
    """The cells of a line, without its comment and without empty cells at its end."""
    if line.lstrip().startswith(_COMMENTS):
        return []
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(
            f"a line is over the limit of {MAX_LINE_LENGTH:,} characters; "
            "a table needs one row for each point"
        )
    line = line.partition(" #")[0]
    if '"' in line:
        line = line.strip() if delimiter == " " else line
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter.strip(" ") or None)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_row(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) >= 2


def _find_delimiter(head: list[str]) -> str:
    sample = head[:: max(1, len(head) // _SAMPLE_ROWS)]
    rows = [sum(_is_row(_split(line, mark)) for line in sample) for mark in _DELIMITERS]
    if not max(rows):
        raise NothingToSearch("it has no rows with both a time and a flux as numbers")
    return next(
        mark for mark, count in zip(_DELIMITERS, rows, strict=True) if count > max(rows) / 2
    )


def _first_row(head: list[str], rows: dict[int, list[str]], delimiter: str) -> int:
    """A title may hold two numbers too, but its words stand where the rows have numbers."""
    shapes = {
        n: frozenset(i for i, cell in enumerate(cells) if not (is_number(cell) or is_missing(cell)))
        for n, cells in rows.items()
    }
    usual = Counter(shapes.values()).most_common(1)[0][0]
    start = next(n for n, words in shapes.items() if words == usual)
    # Rows above it that lack a value still belong to the table.
    while start and (cells := _split(head[start - 1], delimiter)):
        if not all(is_number(cell) or is_missing(cell) for cell in cells):
            break
        start -= 1
    return start


def _find_headings(preamble: list[str], delimiter: str, width: int) -> list[str] | None:
    """The last line above the rows that names a time column, or else any that is no comment."""
    lines = [(line, _as_headings(line, delimiter, width)) for line in reversed(preamble)]
    fitting = [(line, cells) for line, cells in lines if cells]
    for place, (_, cells) in enumerate(fitting):
        if not any(is_time_name(split_heading(cell)[0]) for cell in cells):
            continue
        # A row of units may stand under the names, and "BJD" may be either.
        above = fitting[place + 1][1] if place + 1 < len(fitting) else []
        if "time" in (split_heading(cell)[0] for cell in above):
            cells, units = above, cells
        else:
            units = fitting[place - 1][1] if place else []
        return [f"{name} [{unit}]" for name, unit in zip_longest(cells, units, fillvalue="")]
    return next((cells for line, cells in fitting if not line.startswith(_COMMENTS)), None)


def _as_headings(line: str, delimiter: str, width: int) -> list[str]:
    """The line as one heading a column, or nothing if it cannot be cut so."""
    line = line.lstrip("#%!/ ")
    if delimiter != " ":
        cells = _split(line, delimiter)
        return cells if len(cells) >= width else []  # empty last columns make rows shorter
    ways = (_split(line, ","), re.split(r"\s{2,}|\t", line.strip()), _SPACED_HEADING.findall(line))
    return next((cells for cells in ways if len(cells) == width), [])


def _through_astropy(data: bytes, form: str) -> Sheet:
    from astropy.table import Table

    try:
        table = Table.read(_lines(data).read().splitlines(), format=form, guess=False)
    except (ValueError, KeyError, IndexError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot read it as an {form[6:].upper()} table: {cause}") from error
    keywords: dict[str, Any] = table.meta.pop("keywords", {})  # IPAC's copy of the FITS header
    table.meta.update({keyword: card["value"] for keyword, card in keywords.items()})
    return sheet_from_table(table)
