"""Text tables as people and spreadsheets save them: find the header and rows among the lines."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import Any
from unicodedata import normalize

import numpy as np

from transitsig.core.errors import InputError
from transitsig.readers.clock import DATE
from transitsig.readers.columns import is_time_name, split_heading
from transitsig.readers.delimited import DELIMITERS, Line, split_line, split_rows
from transitsig.readers.limits import MAX_LINE_LENGTH, check_points
from transitsig.readers.numerals import decimal_mark, is_missing, is_number, to_number, to_numbers
from transitsig.readers.sheet import NothingToSearch, Sheet

_HEAD_LINES = 2000  # the table must start within these
_SAMPLE_ROWS = 100  # its layout is decided from these
_CHUNK_ROWS = 100_000
_MOST_FOOTER_LINES = 5  # more are left to the slow reader
_NUMBER_START = re.compile(r"[-+]?[.,]?\d")
_COMMENTS = ("#", "%", "!", "//")
# One heading among others set apart by spaces: "time", "time (d)", "BJD - 2457000".
_SPACED_HEADING = re.compile(r'"[^"]*"|[^\s(\[]+(?:\s*-\s*24\d{5}\S*)?(?:\s*(?:\(.*?\)|\[.*?\]))?')
_SPACE_IN_DATE = re.compile(r"(?<=\d{4}-\d\d-\d\d) (?=\d\d:\d\d)")
_OTHER_DATE = re.compile(
    r"\b(\d{1,4}([/.-])\d\d?\2\d{1,4}|[A-Za-z]{3,9} \d\d?,? \d{4}|\d\d?[ -][A-Za-z]{3,9}[ -]\d{4})"
    r"\b(?!T)"
)


def read_text(data: bytes) -> Sheet:
    check_points(data.count(b"\n") - 1)
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", errors="replace")
    head = list(islice(lines, _HEAD_LINES))
    if any("\0" in line for line in head):
        raise InputError("it is neither a FITS file nor UTF-8 text; save the table as UTF-8 CSV")
    if not any(line.strip() for line in head):
        raise InputError("the file is empty")

    delimiter = _find_delimiter(head)
    cut = ((number, _split(line, delimiter)) for number, line in enumerate(head))
    rows = dict(islice(((number, cells) for number, cells in cut if _is_row(cells)), _SAMPLE_ROWS))
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    start = _first_row(head, rows, delimiter)
    headings = _find_headings(head[:start], delimiter, width)
    if headings is None:
        _refuse_other_dates(head[start : start + 1])
        headings = [""] * max(len(cells) for n, cells in rows.items() if n >= start)

    names, units = zip(*map(split_heading, headings), strict=True)
    names = tuple(
        str(number) if not name else f"{name}_{number}" if names.count(name) > 1 else name
        for number, name in enumerate(names, 1)
    )
    body = _without_footer("".join(head[start:]) + lines.read(), delimiter) + "\n"
    columns = _plain_columns(body, delimiter, names) or _Cells(body, start, delimiter, names)
    return Sheet(columns, dict(zip(names, units, strict=True)))


def _without_footer(body: str, delimiter: str) -> str:
    rest, _, last = body.rpartition("\n")
    for _ in range(_MOST_FOOTER_LINES):
        if '"' in last or any(map(_is_value, _split(last, delimiter))):
            break
        body = rest
        rest, _, last = body.rpartition("\n")
    return body


def _plain_columns(body: str, delimiter: str, names: tuple[str, ...]) -> dict[str, Any] | None:
    """From astropy's C reader, if all rows are full and each column is plain numbers or words."""
    from astropy.io import ascii

    if not body.isascii():
        return None
    blanks = [(word, "0") for word in ("", "NULL", "NA", "--")]
    try:
        table = ascii.read(
            body, format="fast_no_header", delimiter=delimiter, guess=False, fill_values=blanks
        )
    except ValueError, ascii.cparser.CParserError:
        return None
    columns = [column.data for column in table.itercols()]
    texts = (np.unique(np.ma.compressed(c)).tolist() for c in columns if c.dtype.kind not in "if")
    # Text that starts as a number does may be a date, or a number in another style.
    if len(columns) != len(names) or any(map(_NUMBER_START.match, chain.from_iterable(texts))):
        return None
    return dict(zip(names, columns, strict=True))


class _Cells(Mapping[str, Any]):
    """The columns of any other table. Each is made numbers when it is first used, if it is such."""

    def __init__(self, body: str, start: int, delimiter: str, names: tuple[str, ...]) -> None:
        rows = _data_rows(enumerate(io.StringIO(body), start + 1), delimiter, len(names))
        chunks = iter(lambda: list(islice(rows, _CHUNK_ROWS)), [])
        table = np.concatenate([np.array(chunk, np.dtypes.StringDType()) for chunk in chunks])
        self._line_numbers = table[:, 0]
        self._cells = dict(zip(names, table.T[1:], strict=True))
        self._mark = decimal_mark(table[:_SAMPLE_ROWS].flat)
        self._parsed: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._parsed:
            self._parsed[name] = self._parse(self._cells[name])
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._cells

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)

    def _parse(self, cells: Any) -> Any:
        sample = [cell for cell in cells[:: 1 + len(cells) // _SAMPLE_ROWS] if not is_missing(cell)]
        if 2 * sum(map(is_number, sample)) < len(sample):
            return cells
        mark = decimal_mark(cells) or self._mark
        with suppress(ValueError):
            return to_numbers(cells, mark)
        values: list[float] = []
        try:
            for cell in cells.tolist():
                values.append(to_number(cell, mark))
        except ValueError as error:
            raise InputError(f"line {self._line_numbers[len(values)]}: {error}") from error
        return np.array(values)


def _data_rows(lines: Iterable[Line], delimiter: str, width: int) -> Iterator[list[str]]:
    """Each row's line number, then its cells. A row that cannot be used is left blank."""
    rows = split_rows(((number, _content(line)) for number, line in lines), delimiter)
    first = next(rows)
    labelled = any(cell[:1].isalpha() and not _is_value(cell) for cell in first[1][:1])
    for number, cells in chain([first], rows):
        cells = _trimmed(cells)
        if not any(map(_is_value, cells)) or (len(cells) != width and not _is_data(cells)):
            continue  # blank, a repeated header or a footer
        if len(cells) > width and _is_value(cells[0]):
            raise InputError(f"line {number} has {len(cells)} cells, but the table has {width}")
        totals = not labelled and cells[0][:1].isalpha() and not is_missing(cells[0])
        # Among spaces, a short row does not say which of its values is missing.
        if totals or len(cells) > width or (len(cells) < width and delimiter == " "):
            cells = []
        yield [str(number), *cells, *[""] * (width - len(cells))]


def _content(line: str) -> str:
    """The line without its comment."""
    if line.lstrip().startswith(_COMMENTS):
        return ""
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(
            f"a line is over the limit of {MAX_LINE_LENGTH:,} characters; "
            "a table needs one row for each point"
        )
    line = normalize("NFKC", line).partition(" #")[0]  # such as the digits of East Asian keyboards
    return _SPACE_IN_DATE.sub("T", line) if ":" in line else line


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(line: str, delimiter: str) -> list[str]:
    return _trimmed(split_line(_content(line), delimiter))


def _is_value(cell: str) -> bool:
    return is_number(cell) or bool(DATE.fullmatch(cell))


def _is_row(cells: list[str]) -> bool:
    return sum(map(_is_value, cells)) >= 2


def _is_data(cells: list[str]) -> bool:
    return _is_value(cells[0]) or _is_row(cells)


def _find_delimiter(head: list[str]) -> str:
    sample = head[:: max(1, len(head) // _SAMPLE_ROWS)]
    rows = [
        sum(_is_row(_split(line, mark)) for line in sample if mark in line) for mark in DELIMITERS
    ]
    if not max(rows):
        _refuse_other_dates(sample[-2:])
        raise NothingToSearch("it has no rows with both a time and a flux as numbers")
    return next(mark for mark, count in zip(DELIMITERS, rows, strict=True) if count > max(rows) / 2)


def _refuse_other_dates(lines: list[str]) -> None:
    if date := _OTHER_DATE.search("".join(map(_content, lines))):
        raise NothingToSearch(f"write a date such as {date[0]!r} as in 2024-03-01T22:15:30")


def _first_row(head: list[str], rows: dict[int, list[str]], delimiter: str) -> int:
    """A title may hold two numbers too, but its words stand where the rows have numbers."""
    shapes = {
        n: frozenset(i for i, cell in enumerate(cells) if not (_is_value(cell) or is_missing(cell)))
        for n, cells in rows.items()
    }
    usual = Counter(shapes.values()).most_common(1)[0][0]
    start = next(n for n, words in shapes.items() if words == usual)
    # Rows above it that lack a value still belong to the table, as does a damaged one under names.
    width = len(rows[start])
    while start and (cells := _split(head[start - 1], delimiter)):
        words = sum(not (_is_value(cell) or is_missing(cell)) for cell in cells)
        names = _as_headings(head[start - 2], delimiter, width) if start > 1 else []
        damaged = words == 1 and len(cells) == width and any(map(_is_value, cells))
        if words and not (damaged and any(is_time_name(split_heading(n)[0]) for n in names)):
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
