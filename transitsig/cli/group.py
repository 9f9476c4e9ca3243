"""The list of commands, and the exit status and message for each way of failing."""

from collections.abc import Sequence
from importlib import import_module

import click

from transitsig import __version__
from transitsig.cli.terminal import one_line, show_warnings
from transitsig.core.errors import SettingsError, TransitsigError

# The summaries stand here so that `--help` imports no command.
COMMANDS = {
    "search": "Search one star for transits.",
    "report": "Draw a star's result, or a survey's page.",
    "export": "Write a table or a light curve of a result, or ExoFOP's upload table.",
    "predict": "List coming transits, with their errors.",
    "fetch": "Download light curves from MAST.",
    "simulate": "Write a Kepler- or TESS-like light curve.",
    "batch": "Search many stars.",
    "inject": "Measure completeness by injection and recovery.",
    "occurrence": "Estimate planets a star from a survey, by period and radius.",
    "periodogram": "Find a sinusoid in a time series, with its p-value.",
    "ingest": "Stage 1: read light curves into an HDF5 file.",
    "whiten": "Stage 2: learn the noise.",
    "scan": "Stage 3: scan periods, phases and durations for peaks.",
    "score": "Stage 4: find the peaks' p-values, fit them and vet them.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"transitsig.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="transitsig %(version)s")
def group() -> None:
    """Find transiting planets in Kepler, K2 and TESS light curves, each with its p-value.

    \b
    Examples:
      transitsig simulate -o star.fits --planet 12.3,250
      transitsig search star.fits -o star.h5 --report star.pdf
      transitsig search "TIC 261136679"
      transitsig search --help
    """


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit status: 0, 2 for wrong usage, or 1."""
    try:
        with show_warnings():
            return group.main(arguments, "transitsig", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _fail(error.format_message(), error.exit_code)
    except SettingsError as error:
        return _fail(str(error), 2)
    except (TransitsigError, OSError) as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("out of memory", 1)
    except click.Abort:
        return _fail("interrupted", 1)


def _fail(message: str, status: int) -> int:
    click.echo(f"{click.style('Error:', fg='red', bold=True)} {one_line(message)}", err=True)
    return status
