"""What `whiten`, `scan` and `score` share: each continues the run in one HDF5 file."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from transitsig.cli.options import FILE, Changes, change_options
from transitsig.errors import SettingsError
from transitsig.settings import STAGES, Settings

if TYPE_CHECKING:
    from transitsig.io.stages import Run


def stage_command(stage: str) -> Callable[[Callable[[Path, "Run"], None]], click.Command]:
    """Make a command of a function that takes the file and the run so far."""

    def decorate(work: Callable[[Path, "Run"], None]) -> click.Command:
        @click.command(stage, help=work.__doc__)
        @click.argument("path", type=FILE, metavar="RUN.h5")
        @change_options
        def command(path: Path, changes: Changes) -> None:
            from transitsig.io.stages import Run

            run = Run.read(path, before=stage)
            settings = changes.applied_to(run.settings)
            _check_unspent(run.settings, settings, stage)
            work(path, replace(run, settings=settings))

        return command

    return decorate


def _check_unspent(stored: Settings, wanted: Settings, stage: str) -> None:
    """Refuse to change a setting that an earlier stage has already built on."""
    for item in fields(Settings):
        first = item.metadata["stage"]
        spent = STAGES.index(first) < STAGES.index(stage)
        if spent and getattr(stored, item.name) != getattr(wanted, item.name):
            raise SettingsError(
                f"{item.name} takes effect in `{first}`: give it there, and go on from that stage"
            )
