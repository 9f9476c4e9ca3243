"""The stars of a survey, from a list, a table or a folder of mission files."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from transitsig.core.atomic import PathLike
from transitsig.core.errors import InputError, SettingsError
from transitsig.core.settings import Settings
from transitsig.readers.files import is_data_file, read_identifier
from transitsig.readers.header import parse_identifier
from transitsig.survey.runner import Progress
from transitsig.survey.stars import SurveyStar
from transitsig.survey.target_table import read_rows

_FITS = re.compile(r"\.(fits?|fts)(\.gz)?$", re.IGNORECASE)
_log = logging.getLogger(__name__)


def read_targets(
    source: PathLike, settings: Settings, progress: Progress | None = None
) -> list[SurveyStar]:
    """Each star once, in the list's order. A table's cells win over `settings`."""
    path = Path(source)
    stars = _group_by_header(path, settings, progress) if path.is_dir() else _listed(path, settings)
    if not stars:
        raise InputError(f"{path}: holds no targets")
    return stars


def one_star(inputs: Sequence[str], settings: Settings) -> SurveyStar:
    """The star of these files, folders or this name, as `search` takes them."""
    return SurveyStar(inputs[0], tuple(_locate(text, Path.cwd()) for text in inputs), settings)


def _locate(text: str, *folders: Path) -> str:
    """The absolute path of an input that exists in one of the folders; otherwise the text."""
    # os.path, because pathlib raises on text that no file could be called.
    paths = [os.path.join(folder, os.path.expanduser(text)) for folder in folders]  # noqa: PTH111, PTH118
    found = [path for path in dict.fromkeys(paths) if os.path.exists(path)]  # noqa: PTH110
    if len(found) > 1 and not Path(found[0]).samefile(found[1]):
        raise InputError(f"{text} could be {found[0]} or {found[1]}; give its full path")
    return str(Path(found[0])) if found else parse_identifier(" ".join(text.split())) or text


def _group_by_header(
    folder: Path, settings: Settings, progress: Progress | None
) -> list[SurveyStar]:
    """A file that names no star, or cannot be read, is a target by itself."""
    groups: dict[str, list[str]] = defaultdict(list)
    files = _files_below(folder.absolute())
    for place, file in enumerate(files):
        if progress:
            progress("Reading headers", place / len(files))
        path = folder.absolute() / file
        groups[(path.is_file() and read_identifier(path)) or file].append(str(path))
    return [SurveyStar(name, tuple(groups[name]), settings) for name in sorted(groups)]


def _files_below(top: Path) -> list[str]:
    """Relative paths of the FITS files at any depth or, if there are none, of the text tables."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    files, visited = [], set()
    for folder, below, names in os.walk(top, onerror=refuse, followlinks=True):
        if (real := Path(folder).resolve()) in visited:
            below.clear()
            continue
        visited.add(real)
        below[:] = sorted(name for name in below if not name.startswith("."))
        inside = Path(folder).relative_to(top)
        files += [str(inside / name) for name in sorted(names) if is_data_file(Path(name))]
    fits = [file for file in files if _FITS.search(file)]
    if 0 < len(fits) < len(files):
        _log.warning("%s: searching the FITS files, not the %d others", top, len(files) - len(fits))
    return fits or files


def _listed(path: Path, settings: Settings) -> list[SurveyStar]:
    stars: dict[str, SurveyStar] = {}
    seen: set[tuple[tuple[str, ...], Settings]] = set()
    folders = path.absolute().parent, Path.cwd()
    for where, cells in read_rows(path):
        try:
            star = _star(cells, settings, folders)
            if not star.renamed and (star.inputs, star.settings) in seen:
                continue
            seen.add((star.inputs, star.settings))
            stars[star.name] = _joined(stars[star.name], star) if star.name in stars else star
        except (InputError, SettingsError) as error:
            raise type(error)(f"{where}: {error}") from None
    return list(stars.values())


def _star(cells: dict[str, Any], settings: Settings, folders: tuple[Path, Path]) -> SurveyStar:
    name, source = (str(cells.pop(column, "")).strip() for column in ("target", "input"))
    if not (name or source):
        raise InputError("this row has neither a target nor an input")
    own = settings.updated(cells) if cells else settings
    return SurveyStar(
        name or source, (_locate(source or name, *folders),), own, bool(name and source)
    )


def _joined(earlier: SurveyStar, star: SurveyStar) -> SurveyStar:
    """Rows with one target's name are that star's files."""
    if earlier.settings != star.settings:
        raise InputError(f"{star.name} is listed earlier with other settings")
    return replace(earlier, inputs=tuple(dict.fromkeys(earlier.inputs + star.inputs)))
