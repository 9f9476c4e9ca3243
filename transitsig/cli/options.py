"""Command options, generated from the declarations in `Settings`."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from transitsig.core.settings import Settings, describe
from transitsig.core.values import Kind

FILE = click.Path(path_type=Path, readable=False)  # the code that opens it names what is wrong
Command = Callable[..., None]


class Parsed(click.ParamType):
    """A command's own option, checked as settings are."""

    name = "value"

    def __init__(self, kind: Kind) -> None:
        self.kind = kind

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.kind.metavar

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self.kind.parse(value)
        except ValueError as error:
            self.fail(f"expected {error}, not {value!r}", param, ctx)


@dataclass(frozen=True)
class Changes:
    """What the user set: options win over the TOML file, which wins over the starting values."""

    config: Path | None
    options: dict[str, Any]

    def applied_to(self, settings: Settings) -> Settings:
        return settings.updated(self.options, config=self.config)


def settings_options(command: Command) -> Command:
    """Add an option for each setting, and `--config`. The command receives `settings`."""

    @wraps(command)
    def with_settings(changes: Changes, **others: Any) -> None:
        command(settings=changes.applied_to(Settings()), **others)

    return change_options(with_settings)


def change_options(command: Command) -> Command:
    """The same options, for a command that starts from stored settings. It receives `changes`."""

    @wraps(command)
    def with_changes(config: Path | None, **values: Any) -> None:
        given = {item.name: values.pop(item.name) for item in fields(Settings)}
        options = {name: value for name, value in given.items() if value not in (None, ())}
        command(changes=Changes(config, options), **values)

    decorated: Command = click.option(
        "--config", type=FILE, metavar="FILE.toml", help="Read settings from here. Options win."
    )(with_changes)
    for item in reversed(fields(Settings)):
        decorated = click.option(
            option_name(item.name),
            metavar=item.metadata["kind"].metavar,
            multiple=item.default == (),
            help=describe(item),
        )(decorated)
    return decorated


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def picture_path(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".pdf", ".png"):
        raise click.BadParameter(f"{path} must end in .pdf or .png")
    return path
