"""What the commands that write a table share: the choice of format, and the writing."""

from collections.abc import Collection
from pathlib import Path

import click

from transitsig.cli.terminal import note
from transitsig.core.atomic import replacing

FORMATS = ("csv", "ecsv", "fits")


def chosen_format(given: str | None, output: Path | None) -> str:
    if given or not output:
        return given or "csv"
    if (ending := output.suffix.lower().lstrip(".")) not in FORMATS:
        raise click.UsageError(f"{output} must end in .csv, .ecsv or .fits, or give --format")
    return ending


def deliver(content: bytes, output: Path | None, result: Path, inputs: Collection[str]) -> None:
    """To standard output, or to a file that is neither the result nor one of its inputs."""
    if not output:
        click.echo(content, nl=False)
        return
    if output.resolve() == result.resolve():
        raise click.UsageError(f"will not overwrite {result} with one of its own tables")
    with replacing(output, inputs) as file:
        file.write(content)
    note(f"Wrote {output}")
