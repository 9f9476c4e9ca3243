"""What the cache knows of one star. Reading it needs neither the network nor its libraries."""

import hashlib
import json
import os
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from transitsig.core.atomic import replacing
from transitsig.core.errors import InputError
from transitsig.readers.header import parse_identifier

_INDEX, _REVISION = "index.json", "revision"


@dataclass
class Entry:
    """One file that MAST lists."""

    uri: str
    visit: str = ""  # the quarter, campaign or sector
    choice: int = 0  # the place of its product among the visit's, best first
    edition: str = ""  # changes when the file is made anew under its name
    sha256: str = ""  # once it is downloaded
    fault: str = ""  # why it cannot be searched


Index = dict[str, Entry]  # by file name


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "transitsig"
    return Path(os.environ.get("TRANSITSIG_CACHE") or usual).expanduser()


def star_folder(name: str) -> Path:
    identifier = parse_identifier(name)
    if not identifier:
        raise InputError(
            f'{name!r} is not a catalogue name such as "TIC 261136679", "KIC 11442793" or '
            '"EPIC 201367065"; other names can match a neighbouring star, so look the number up'
        )
    return cache_folder() / identifier.replace(" ", "-")


def wanted_files(index: Index) -> list[str]:
    """Each visit's best product that has no fault yet. Failing that, the best that is at hand.

    A file whose usual flux column is blank may still serve with another.
    """
    visits: dict[str, list[str]] = defaultdict(list)
    for file, entry in index.items():
        if entry.sha256 or not entry.fault:
            visits[entry.visit].append(file)
    wanted = []
    for files in visits.values():
        best = index[min(files, key=lambda file: (bool(index[file].fault), index[file].choice))]
        wanted += [file for file in files if index[file].choice == best.choice]
    return sorted(wanted)


def read_index(folder: Path) -> Index:
    """Empty if there is none or it is damaged, so that the star is looked up afresh."""
    try:
        stored = json.loads((folder / _INDEX).read_bytes())
        return {Path(file).name: Entry(**entry) for file, entry in stored.items()}
    except OSError, ValueError, AttributeError, TypeError:
        return {}


def write_index(folder: Path, index: Index) -> None:
    with replacing(folder / _INDEX) as file:
        file.write(json.dumps({name: asdict(e) for name, e in index.items()}, indent=1).encode())


def content_digest(name: str) -> str:
    """Of the star's cached files, as they were downloaded."""
    index = read_index(star_folder(name))
    checksums = " ".join(index[file].sha256 for file in wanted_files(index))
    return hashlib.sha256(checksums.encode()).hexdigest()


def revision(name: str) -> str:
    """The digest at the last refresh. A first download leaves it empty, as it was before.

    A survey notes this before it fetches a star, and still finds that star done afterwards.
    """
    try:
        return (star_folder(name) / _REVISION).read_text("ascii", "replace")
    except OSError:
        return ""


def note_revision(name: str) -> None:
    with replacing(star_folder(name) / _REVISION) as file:
        file.write(content_digest(name).encode())
