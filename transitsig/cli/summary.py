"""A search's result as a few lines of text."""

import click

from transitsig.cli.terminal import one_line, print_table
from transitsig.report.summary import heading, sections
from transitsig.results.result import SearchResult

_COLOURS = {"candidate": "green", "eclipsing_binary": "yellow", "false_alarm": "red"}


def print_summary(result: SearchResult) -> None:
    name, lines = heading(result)
    click.echo(f"{click.style(one_line(name), bold=True)}: " + "\n".join(lines))
    for section in sections(result):
        click.echo(section.title and f"\n{section.title}")
        rows = [[*map(_plain, row[:-1]), _coloured(_plain(row[-1]))] for row in section.rows]
        print_table(section.header, rows, text=int(section.ends_in_text))
        if section.note:
            click.echo(section.note)


def _plain(cell: str) -> str:
    """Latin-1 has ±, but no dash."""
    return cell.replace("–", "-")


def _coloured(cell: str) -> str:
    word, space, flags = cell.partition(" ")
    return click.style(word, fg=_COLOURS.get(word)) + space + flags
