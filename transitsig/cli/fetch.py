"""`transitsig fetch`"""

from pathlib import Path

import click

from transitsig.cli.options import FILE
from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import note
from transitsig.core.errors import TransitsigError


@click.command("fetch")
@click.argument("names", nargs=-1, metavar="NAME...")
@click.option("--targets", type=FILE, help="Fetch the stars that this list for `batch` names.")
@click.option(
    "--refresh", is_flag=True, help="Ask MAST again for a cached star, for new or remade files."
)
def command(names: tuple[str, ...], targets: Path | None, refresh: bool) -> None:
    """Download each star's light curves from MAST, one product a sector, and print its folder.

    A NAME is a TIC, KIC or EPIC number. Files go to $TRANSITSIG_CACHE, or ~/.cache/transitsig,
    where `transitsig search NAME` finds them without a network.

    \b
    Examples:
      transitsig fetch "TIC 261136679" "KIC 11442793"
      TRANSITSIG_CACHE=data transitsig fetch "EPIC 201367065"
      transitsig fetch --refresh --targets targets.csv
    """
    from transitsig.readers.cache import fetch
    from transitsig.readers.cache_index import star_folder

    names += _names_in(targets) if targets else ()
    if not names:
        raise click.UsageError("give a NAME, or --targets with a list that names a star")
    try:
        folders = {name: star_folder(name) for name in names}
    except TransitsigError as error:
        raise click.UsageError(str(error)) from error

    failed = 0
    for name, folder in folders.items():
        try:
            with show_progress() as progress:
                # A first download is a refresh too: a survey may have known an earlier cache.
                files = fetch(name, refresh=refresh or not folder.exists(), progress=progress)
        except TransitsigError as error:
            if len(folders) == 1:
                raise
            failed += 1
            note(str(error))
        else:
            note(f"{name}: {len(files)} file{'s' if len(files) > 1 else ''}")
            click.echo(folder)
    if failed:
        raise TransitsigError(f"{failed} of {len(folders)} stars were not fetched")


def _names_in(targets: Path) -> tuple[str, ...]:
    from transitsig.core.settings import Settings
    from transitsig.readers.header import parse_identifier
    from transitsig.survey.target_list import read_targets

    inputs = (name for star in read_targets(targets, Settings()) for name in star.inputs)
    return tuple(filter(parse_identifier, inputs))
