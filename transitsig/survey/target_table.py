"""The rows of a target list, whether it is one target a line or a table."""

import csv
import math
import os.path
import re
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

from transitsig.core.errors import InputError
from transitsig.core.settings import Settings

Row = tuple[str, dict[str, Any]]  # where it stands, and its cells that are not blank
_ALIASES = {"name": "target", "star": "target", "path": "input", "file": "input"}
_KEYS = {"target", "input"}
_SETTINGS = {item.name for item in fields(Settings)}
_MOST_TITLE_LINES = 10
_NUMBERS = re.compile(r"[-+.\deE]+(\s+([-+.\deE]+|nan))+")
_UNITS = {
    **dict.fromkeys(("period_min", "period_max", "time_offset"), "d"),
    **dict.fromkeys(("duration_min", "duration_max"), "h"),
    **dict.fromkeys(("stellar_density", "stellar_density_err"), f"{0.75 / math.pi} Msun / Rsun3"),
    "stellar_radius": "Rsun",
    "stellar_mass": "Msun",
}


def read_rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() in (".ecsv", ".fits"):
        return _described_rows(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text; save the list of targets as UTF-8")

    lines = text.split("\n")
    filled = [place for place, line in enumerate(lines) if line.strip() and not _is_comment(line)]
    commented = range(filled[0] if filled else 0)  # as numpy.savetxt writes a header
    for place in (*filled[:_MOST_TITLE_LINES], *reversed(commented)):
        heading = lines[place].strip("# ")
        delimiter = next((mark for mark in "\t;,|" if mark in heading), " ")
        cells = heading.split() if delimiter == " " else heading.split(delimiter)
        names = [_column_name(cell.strip().strip('"')) for cell in cells]
        if _is_header(names, delimiter) and (place in filled or len(names) > 1):
            rows = [(f"{path}, line {row + 1}", lines[row]) for row in filled if row > place]
            if len(names) > 1:
                return _table_rows(path, names, rows, delimiter)
            if place == filled[0]:
                filled = filled[1:]
            break
    return (_list_row(path, place + 1, lines[place].strip()) for place in filled)


def _is_header(names: list[str], delimiter: str) -> bool:
    if delimiter == " ":  # not a title or a name that merely has the word in it
        return bool(_KEYS & set(names)) and set(names) - _KEYS <= _SETTINGS
    return bool(_KEYS & set(names))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _list_row(path: Path, number: int, line: str) -> Row:
    where = f"{path}, line {number}"
    if not (os.path.exists(line) or os.path.exists(path.parent / line)):  # noqa: PTH110
        line = re.sub(r"\s+#.*", "", line).rstrip(",;\t ")
        if len(line) > 1 and line[0] == line[-1] == '"':
            line = line[1:-1]
        elif _NUMBERS.fullmatch(line) or re.search(r"[,;\t]", line):
            raise InputError(
                f"{where}: not one path or name: {line[:60]!r}. "
                "A table needs a header with a column called target or input"
            )
    return where, {"target": line} if line else {}


def _table_rows(
    path: Path, names: list[str], lines: list[tuple[str, str]], delimiter: str
) -> Iterator[Row]:
    _check_names(path, names)
    texts = ((line.strip() if delimiter == " " else line.strip(" ")) + "\n" for _, line in lines)
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True, strict=True)
    while reader.line_num < len(lines):
        where = lines[reader.line_num][0]
        try:
            cells = [cell.strip() for cell in next(reader)]
        except csv.Error as error:
            raise InputError(f"{where}: check its double quotes ({error})") from None
        # With spaces for a delimiter, a short row does not say which of its cells is missing.
        if any(cells[len(names) :]) or (delimiter == " " and len(cells) < len(names)):
            raise InputError(
                f"{where}: {len(cells)} cells under {len(names)} headings; "
                f"put a value that contains {delimiter!r} in double quotes"
            )
        yield where, _filled(dict(zip(names, cells, strict=False)))


def _described_rows(path: Path) -> Iterator[Row]:
    from astropy.table import Table

    try:
        table = Table.read(path)
        names = [_column_name(name) for name in table.colnames]
        for name, values in zip(names, table.itercols(), strict=True):
            if values.unit and name in _UNITS:
                table[values.name] = values * values.unit.to(_UNITS[name])
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error
    _check_names(path, names)
    table.convert_bytestring_to_unicode()
    for number, cells in enumerate(zip(*(c.tolist() for c in table.itercols()), strict=True), 1):
        yield f"{path}, row {number}", _filled(dict(zip(names, cells, strict=True)))


def _column_name(heading: str) -> str:
    name = re.sub(r"[-\s]+", "_", heading.strip().lower())
    return _ALIASES.get(name, name)


def _check_names(path: Path, names: list[str]) -> None:
    if not _KEYS & set(names):
        raise InputError(f"{path}: a table of targets needs a column called target or input")
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{path}: two columns give {name}")


def _filled(cells: dict[str, Any]) -> dict[str, Any]:
    """Without blanks, notes and columns that have no heading, such as a data frame's index."""
    return {
        name: cell
        for name, cell in cells.items()
        if name
        and not name.startswith(("note", "comment", "remark"))
        and cell is not None
        and str(cell).strip().lower() not in ("", "nan", "na", "n/a", "null", "none", "--")
    }
