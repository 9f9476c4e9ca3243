"""Text for the terminal: tables on standard output, warnings on standard error."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click


def one_line(text: str) -> str:
    """Names come from files: a line break or escape code in one must not reach the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def note(message: str) -> None:
    click.echo(one_line(message), err=True)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], text: int = 0) -> None:
    """Aligned columns that are never cut or wrapped. The last `text` of them align left."""
    lines = [header, *rows]
    widths = [max(len(click.unstyle(cell)) for cell in cells) for cells in zip(*lines, strict=True)]
    for cells in lines:
        padded = []
        for place, (cell, width) in enumerate(zip(cells, widths, strict=True)):
            space = " " * (width - len(click.unstyle(cell)))
            padded.append(space + cell if place < len(widths) - text else cell + space)
        click.secho("  ".join(padded).rstrip(), bold=True if cells is header else None)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(
            f"{click.style('Warning:', fg='yellow')} {one_line(record.getMessage())}", err=True
        )


@contextmanager
def show_warnings() -> Iterator[None]:
    logger, handler = logging.getLogger("transitsig"), _Warnings(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
