"""The rows of a target list, whether it is one target a line or a table."""

import os.path
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from transitsig.core.errors import InputError
from transitsig.core.settings import Settings
from transitsig.core.values import Number, Whole
from transitsig.readers.delimited import DELIMITERS, Line, split_line, table_rows
from transitsig.readers.described import described_format, read_described
from transitsig.readers.numerals import decimal_mark, is_missing, is_number, to_number

Row = tuple[str, dict[str, Any]]  # where it stands, and its cells that are not blank
_ALIASES = {"name": "target", "star": "target", "path": "input", "file": "input"}
_KEYS = {"target", "input"}
_SETTINGS = {item.name: item.metadata["kind"] for item in fields(Settings)}
_NUMERIC = {name for name, kind in _SETTINGS.items() if isinstance(kind, Number | Whole)}
_MOST_TITLE_LINES = 10
_PLAIN_NUMBER = re.compile(r"[-+]?\d*\.?\d*")  # its point is a decimal point
_NUMBERS = re.compile(r"[-+.\deE]+(\s+([-+.\deE]+|nan))+")
# What a spreadsheet or a report puts under its rows: "Total", "Sum: 12", "Total (12 stars)".
_SUMMARY = re.compile(
    r"((grand |sub)?totals?|sum|count|mean|average|median)([\s:=(]+(\d[\d.,]*[\w\s]*\)?)?)?",
    re.IGNORECASE,
)


def read_rows(path: Path) -> Iterator[Row]:
    """The rows that list a star."""
    try:
        data = path.read_bytes()
        form = described_format(data)
        rows = _described_rows(data, form) if form else _text_rows(data, path.parent)
        for where, cells in rows:
            if cells and not _is_summary(cells, path.parent):
                yield f"{path}, {where}", cells
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        joint = "," if str(error).startswith("line ") else ":"
        raise InputError(f"{path}{joint} {error}") from error


def _text_rows(data: bytes, folder: Path) -> Iterator[Row]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError("not UTF-8 text; save the list of targets as UTF-8")

    lines = list(enumerate(re.split(r"\r\n?|\n", text), 1))
    filled = [(number, line) for number, line in lines if line.strip() and not _is_comment(line)]
    commented = lines[: filled[0][0] - 1] if filled else []  # as numpy.savetxt writes a header
    for number, line in (*filled[:_MOST_TITLE_LINES], *reversed(commented)):
        heading = line.strip("# ")
        delimiter = next((mark for mark in DELIMITERS if mark != " " and mark in heading), " ")
        names = list(map(_column_name, split_line(heading, delimiter)))
        if _is_header(names, delimiter) and (len(names) > 1 or not _is_comment(line)):
            if len(names) > 1:
                return _table_rows(names, [row for row in filled if row[0] > number], delimiter)
            if number == filled[0][0]:
                filled = [row for row in filled if row[1].strip() != line.strip()]
            break
    return (_list_row(folder, number, line.strip()) for number, line in filled)


def _is_header(names: list[str], delimiter: str) -> bool:
    if delimiter == " ":  # not a title or a name that merely has the word in it
        return bool(_KEYS & set(names)) and set(names) - _KEYS <= set(_SETTINGS)
    return bool(_KEYS & set(names))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "```"))


def _is_file(name: str, folder: Path) -> bool:
    return os.path.exists(name) or os.path.exists(folder / name)  # noqa: PTH110


def _is_summary(cells: dict[str, Any], folder: Path) -> bool:
    keys = [str(cells[key]).strip() for key in _KEYS & set(cells)]
    words = [key for key in keys if not is_number(key)]  # a count may stand beside it
    return bool(words) and all(_SUMMARY.fullmatch(w) and not _is_file(w, folder) for w in words)


def _list_row(folder: Path, number: int, line: str) -> Row:
    where = f"line {number}"
    if not _is_file(line, folder):
        line = re.sub(r"\s+#.*", "", line).rstrip(",;\t ")
        if len(line) > 1 and line[0] == line[-1] == '"':
            line = line[1:-1]
        elif _NUMBERS.fullmatch(line) or re.search(r"[,;\t]", line):
            raise InputError(
                f"{where}: not one path or name: {line[:60]!r}. "
                "A table needs a header with a column called target or input"
            )
    return where, {"target": line} if line else {}


def _table_rows(names: list[str], lines: list[Line], delimiter: str) -> Iterator[Row]:
    _check_names(names)
    rows = [
        (f"line {number}", _filled(dict(zip(names, cells, strict=False))))
        for number, cells in table_rows(lines, delimiter, len(names))
        if len(cells) != len(names) or list(map(_column_name, cells)) != names
    ]
    mark = decimal_mark(row[name] for _, row in rows for name in _NUMERIC & set(row))
    for where, row in rows:
        for name in _NUMERIC & set(row):
            try:
                if is_number(row[name]) and not _PLAIN_NUMBER.fullmatch(row[name]):
                    row[name] = to_number(row[name], mark)
            except ValueError as error:
                raise InputError(f"{where}: {name}: {error}") from error
        yield where, row


def _described_rows(data: bytes, form: str) -> Iterator[Row]:
    table = read_described(data, form)
    names = [_column_name(name) for name in table.colnames]
    _check_names(names)
    table.convert_bytestring_to_unicode()
    units = {n: c.unit for n, c in zip(names, table.itercols(), strict=True) if n in _NUMERIC}
    for number, cells in enumerate(zip(*(c.tolist() for c in table.itercols()), strict=True), 1):
        row = _filled(dict(zip(names, cells, strict=True)))
        quantities = {n: row[n] * unit for n, unit in units.items() if unit and n in row}
        yield f"row {number}", row | quantities


def _column_name(heading: str) -> str:
    name = re.sub(r"[-\s]+", "_", heading.strip().lower())
    return _ALIASES.get(name, name)


def _check_names(names: list[str]) -> None:
    if not _KEYS & set(names):
        raise InputError("a table of targets needs a column called target or input")
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"two columns give {name}")


def _filled(cells: dict[str, Any]) -> dict[str, Any]:
    """Without blanks, notes and columns that have no heading, such as a data frame's index."""
    return {
        name: cell
        for name, cell in cells.items()
        if name
        and not name.startswith(("note", "comment", "remark"))
        and not (is_missing(text := str(cell).strip()) or text.lower() == "nan")
    }
