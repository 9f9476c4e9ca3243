"""What `whiten`, `scan` and `score` share: each continues the run in one HDF5 file."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from transitsig.cli.options import FILE, Changes, change_options
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import note
from transitsig.core.errors import SettingsError
from transitsig.core.settings import STAGES, Settings


def stage_command(stage: str, description: str) -> click.Command:
    @click.command(stage, help=description)
    @click.argument("path", type=FILE, metavar="RUN.h5")
    @change_options
    def command(path: Path, changes: Changes) -> None:
        _continue(path, stage, changes)

    return command


def _continue(path: Path, stage: str, changes: Changes) -> None:
    from transitsig import pipeline
    from transitsig.cli.summary import print_summary
    from transitsig.results.stages import Run

    run = Run.read(path, before=stage)
    settings = changes.applied_to(run.settings)
    products: list[Any] = list(run.products[: _still_valid(run.settings, settings)])
    with show_progress() as progress:
        for due in STAGES[len(products) : STAGES.index(stage) + 1]:
            if due != stage:
                note(f"Running `{due}` again, since the new settings bear on it.")
            if due == "whiten":
                progress("Learning the noise", 0.0)
                products.append(pipeline.whiten(products[0], settings))
            else:
                products.append(getattr(pipeline, due)(*products, settings, progress))
    result = products.pop() if stage == "score" else None
    Run(settings, tuple(products)).write(path, result)
    if result:
        print_summary(result)
    note(f"Wrote {path}")


def _still_valid(stored: Settings, wanted: Settings) -> int:
    """How many of the first stages are untouched by the change of settings."""
    changed = [f for f in fields(Settings) if getattr(stored, f.name) != getattr(wanted, f.name)]
    for item in changed:
        if item.metadata["stage"] == "ingest":
            raise SettingsError(f"{item.name} decides how the input is read: give it to `ingest`")
    return min((STAGES.index(item.metadata["stage"]) for item in changed), default=len(STAGES))
