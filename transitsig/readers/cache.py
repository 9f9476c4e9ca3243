"""Stars by name: a folder for each, filled from MAST once and repaired when a file is damaged."""

import json
import logging
import os
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from transitsig.core.atomic import replacing
from transitsig.core.errors import InputError, TransitsigError
from transitsig.readers import mast
from transitsig.readers.files import checksum_of, read_file, read_identifier
from transitsig.readers.header import parse_identifier
from transitsig.readers.sheet import NothingToSearch

_INDEX = "index.json"
_MOST_FAILURES = 3  # in one star; more would only be waiting on an outage

_log = logging.getLogger(__name__)

Index = dict[str, dict[str, str]]  # by file name, its "uri" and, once downloaded, its "sha256"


def star_folder(name: str) -> Path:
    identifier = parse_identifier(name)
    if not identifier:
        raise InputError(
            f'{name!r} is not a catalogue name such as "TIC 261136679", "KIC 11442793" or '
            '"EPIC 201367065"; other names can match a neighbouring star, so look the number up'
        )
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "transitsig"
    cache = Path(os.environ.get("TRANSITSIG_CACHE") or usual).expanduser()
    return cache / identifier.replace(" ", "-")


def fetch(
    name: str, *, refresh: bool = False, progress: Callable[[str, float], None] | None = None
) -> list[Path]:
    """The star's files. MAST is asked only for what is missing, or for news if `refresh` is set."""
    folder, identifier = star_folder(name), parse_identifier(name)
    index = _read_index(folder)
    if refresh or not index:
        listed = mast.list_products(identifier)
        index = {file.filename: index.get(file.filename, {}) | {"uri": file.uri} for file in listed}

    missing = [file for file, entry in index.items() if not _is_intact(folder / file, entry)]
    failures: list[mast.FetchError] = []
    for done, file in enumerate(missing):
        if progress:
            progress(f"Downloading {identifier}", done / len(missing))
        _make_folder(folder)
        try:
            mast.download(mast.Listed(file, index[file]["uri"]), folder / file, _check_readable)
        except mast.FetchError as error:
            failures.append(error)
            if len(failures) == _MOST_FAILURES:
                break
            continue
        if (found := read_identifier(folder / file)) not in ("", identifier):
            _log.warning(
                "MAST lists %s under %s, but it is of %s; left out", file, identifier, found
            )
            (folder / file).unlink()
            del index[file]
        else:
            index[file]["sha256"] = checksum_of(folder / file)
        _write_index(folder, index)  # after each file, so that an interrupted run keeps its work

    if failures:
        raise mast.FetchError(f"{identifier}: {failures[0]}; run again to fetch what is missing")
    if not index:
        raise mast.NoData(f"MAST has no light curve of {identifier}, only of other stars")
    if refresh:
        _write_index(folder, index)
    return [folder / file for file in index]


def _is_intact(path: Path, entry: dict[str, str]) -> bool:
    return path.is_file() and checksum_of(path) == entry.get("sha256")


def _check_readable(path: Path) -> None:
    if not path.read_bytes().startswith(b"SIMPLE  ="):
        raise InputError("the reply is not a FITS file")
    with suppress(NothingToSearch), warnings.catch_warnings(action="ignore"):
        read_file(path)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise TransitsigError(
            f"cannot make the cache folder {folder}: {error.strerror}; set TRANSITSIG_CACHE"
        ) from error


def _read_index(folder: Path) -> Index:
    """Empty if there is none or it is damaged, so that the star is looked up afresh."""
    try:
        stored = json.loads((folder / _INDEX).read_bytes())
        return {Path(file).name: {**entry, "uri": entry["uri"]} for file, entry in stored.items()}
    except (OSError, ValueError, AttributeError, KeyError, TypeError):
        return {}


def _write_index(folder: Path, index: Index) -> None:
    with replacing(folder / _INDEX) as file:
        file.write(json.dumps(index, indent=1).encode())
