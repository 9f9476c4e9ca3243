"""`transitsig fetch`"""

import click

from transitsig.cli.progress import show_progress
from transitsig.cli.terminal import note
from transitsig.core.errors import TransitsigError


@click.command("fetch")
@click.argument("names", nargs=-1, required=True, metavar="NAME...")
@click.option(
    "--refresh", is_flag=True, help="Ask MAST again for a cached star, to get new sectors."
)
def command(names: tuple[str, ...], refresh: bool) -> None:
    """Download each star's light curves from MAST, one product a sector, and print its folder.

    A NAME is a TIC, KIC or EPIC number. Files go to $TRANSITSIG_CACHE, or ~/.cache/transitsig,
    where `transitsig search NAME` finds them without a network.

    \b
    Examples:
      transitsig fetch "TIC 261136679" "KIC 11442793"
      TRANSITSIG_CACHE=data transitsig fetch "EPIC 201367065"
    """
    from transitsig.readers.cache import fetch, star_folder

    try:
        folders = {name: star_folder(name) for name in names}
    except TransitsigError as error:
        raise click.UsageError(str(error)) from error

    failed = 0
    for name, folder in folders.items():
        try:
            with show_progress() as progress:
                files = fetch(name, refresh=refresh, progress=progress)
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
