"""Lines of delimited text as cells, for light curves and lists of targets alike."""

import csv
from collections.abc import Iterable, Iterator

from transitsig.core.errors import InputError

DELIMITERS = ("\t", ";", "|", " ", ",")  # a comma may be a decimal mark, so it comes last
Line = tuple[int, str]  # its number from 1, and its text


def split_rows(lines: Iterable[Line], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. A cell in double quotes may run over several lines."""
    from astropy.io.ascii import DefaultSplitter

    splitter = DefaultSplitter()
    splitter.delimiter, splitter.process_line, splitter.process_val = delimiter, None, str.strip
    taken: list[Line] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            taken.append((number, text))
            yield (
                text.replace("\t", " ").strip() if delimiter == " " else text.strip(" \n")
            ) + "\n"

    try:
        for cells in splitter(texts()):
            if len(taken) > 1 and sum(text.count('"') for _, text in taken) % 2:
                raise InputError(f"line {taken[0][0]}: check its double quotes: one is not closed")
            yield taken[0][0], cells
            taken.clear()
    except csv.Error as error:
        raise InputError(f"line {taken[0][0]}: check its double quotes ({error})") from error


def table_rows(
    lines: Iterable[Line], delimiter: str, width: int
) -> Iterator[tuple[int, list[str]]]:
    """As `split_rows`, for rows that must fit under this many headings."""
    for number, cells in split_rows(lines, delimiter):
        # With spaces for a delimiter, a short row does not say which of its cells is missing.
        if any(cells[width:]) or (delimiter == " " and len(cells) < width):
            raise InputError(
                f"line {number}: {len(cells)} cells under {width} headings; "
                f"put a value that contains {delimiter!r} in double quotes"
            )
        yield number, cells


def split_line(line: str, delimiter: str) -> list[str]:
    return next(split_rows([(1, line)], delimiter))[1]
