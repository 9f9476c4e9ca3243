"""Stars by name: a folder for each, filled from MAST once and repaired when a file is damaged."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from transitsig.core.errors import InputError, TransitsigError
from transitsig.core.settings import Settings
from transitsig.readers import cache_index, mast
from transitsig.readers.cache_index import Entry, Index, star_folder, wanted_files, write_index
from transitsig.readers.files import checksum_of, read_file, read_identifier
from transitsig.readers.header import parse_identifier
from transitsig.readers.pacing import Pace
from transitsig.readers.part import read_part
from transitsig.readers.retrying import FetchError
from transitsig.readers.sheet import NothingToSearch

_MOST_FAILURES = 3  # in one star; more would only be waiting on an outage

_log = logging.getLogger(__name__)

Progress = Callable[[str, float], None]


def fetch(name: str, *, refresh: bool = False, progress: Progress | None = None) -> list[Path]:
    """The star's files. MAST is asked only for what is missing, or for news if `refresh` is set."""
    folder, identifier = star_folder(name), parse_identifier(name)
    index, pace = cache_index.read_index(folder), Pace(folder.parent / ".pace")
    noted = refresh or bool(cache_index.revision(name))
    try:
        if asked := refresh or not wanted_files(index):
            index = _merged(mast.list_products(identifier, pace), index)
            folder.mkdir(parents=True, exist_ok=True)
            write_index(folder, index)
        downloaded = _complete(folder, identifier, index, pace, progress)
    except OSError as error:
        raise TransitsigError(
            f"cannot use the cache folder {folder}: {error.strerror}; set TRANSITSIG_CACHE"
        ) from error
    if noted and (asked or downloaded):
        cache_index.note_revision(name)

    wanted = wanted_files(index)
    faults = [f"{file}: {e.fault}" for file, e in index.items() if e.fault and file not in wanted]
    if not wanted:
        raise mast.NoData(f"MAST has no usable light curve of {identifier}: {faults[0]}")
    for fault in faults:
        _log.warning("%s: left out %s", identifier, fault)
    return [folder / file for file in wanted]


def _merged(listed: Index, known: Index) -> Index:
    """A download counts until MAST makes the file anew. A missing file gets another chance."""
    return listed | {
        file: replace(entry, sha256=old.sha256, fault=old.fault)
        for file, entry in listed.items()
        if (old := known.get(file)) and old.sha256 and old.edition == entry.edition
    }


def _complete(
    folder: Path, identifier: str, index: Index, pace: Pace, progress: Progress | None
) -> bool:
    """Download what is wanted and not intact, and tell whether there was any such file."""
    seen: set[str] = set()
    failures: list[FetchError] = []
    changed = False
    # A fault in one file makes the visit's next product wanted.
    while len(failures) < _MOST_FAILURES and (left := set(wanted_files(index)) - seen):
        seen.add(file := min(left))
        if (folder / file).is_file() and checksum_of(folder / file) == index[file].sha256:
            continue
        if progress:
            progress(f"Downloading {identifier}", 1 - len(left) / (len(left) + len(seen) - 1))
        try:
            index[file] = _download(folder / file, index[file], identifier, pace)
        except FetchError as error:
            failures.append(error)
            continue
        changed = True
        write_index(folder, index)  # after each file, so that an interrupted run keeps its work
    if failures:
        partly = f", or search {folder} for what came" if any(folder.glob("*.fits")) else ""
        raise FetchError(f"{identifier}: {failures[0]}; run again to fetch what is missing{partly}")
    return changed


def _download(path: Path, entry: Entry, identifier: str, pace: Pace) -> Entry:
    try:
        mast.download(entry.uri, path, _check_readable, pace)
    except mast.Gone as error:
        return replace(entry, sha256="", fault=f"{error}; `fetch --refresh` tries again")
    if (found := read_identifier(path)) not in ("", identifier):
        path.unlink()
        return replace(entry, sha256="", fault=f"its header names another star, {found}")
    try:
        read_part(path, path.name, Settings())
    except InputError as error:
        return replace(entry, sha256=checksum_of(path), fault=str(error.__cause__))
    return replace(entry, sha256=checksum_of(path), fault="")


def _check_readable(path: Path) -> None:
    if not path.read_bytes().startswith(b"SIMPLE  ="):
        raise InputError("the reply is not a FITS file")
    with suppress(NothingToSearch):
        read_file(path)
