"""Turn whatever the user gives into one light curve.

file, table or arrays -> Sheet -> Photometry -> Segments -> LightCurve
"""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from transitsig.core.errors import InputError, SettingsError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.readers.combine import check_same_star, combine
from transitsig.readers.files import is_data_file, list_files, read_identifier
from transitsig.readers.flattened import is_flattened
from transitsig.readers.header import parse_identifier
from transitsig.readers.limits import MAX_FILES, check_points
from transitsig.readers.objects import is_table
from transitsig.readers.part import Part, read_part
from transitsig.readers.sheet import NothingToSearch

__all__ = ["list_files", "read_identifier", "read_lightcurve"]

_USUAL_LOSS = 0.1
_USUAL_MISSION_LOSS = 0.3  # their files keep a blank row for each cadence of a gap

_log = logging.getLogger(__name__)


def read_lightcurve(source: Any, settings: Settings) -> LightCurve:
    """Read one star's photometry, cleaned and normalised.

    `source` is a file, a folder, a name such as "TIC 261136679", a lightkurve light curve, an
    astropy or pandas table, `(time, flux)` or `(time, flux, flux_err)`, or a list or collection of
    these.
    """
    if isinstance(source, LightCurve):
        return source
    parts: list[Part] = []
    for part in _read_all(source, settings):
        for earlier in parts:
            check_same_star(earlier.source, part.source)
        if all(part.source.checksum != earlier.source.checksum for earlier in parts):
            parts.append(part)
            _report_losses(part)
        check_points(sum(part.source.rows for part in parts))

    offsets = [part.source.time_offset for part in parts]
    if settings.time_offset is not None and settings.time_offset not in offsets:
        raise SettingsError(
            f"time_offset is {settings.time_offset:.10g}, but the times in "
            f"{parts[0].source.name} are BJD - {offsets[0]:.10g}; leave the setting out"
        )
    lightcurve = combine(parts)
    longest = 86400 * max(segment.cadence for segment in lightcurve.segments)
    if settings.exposure and settings.exposure > 1.1 * longest:
        raise SettingsError(
            f"exposure is {settings.exposure:g} s, but the points are only {longest:.4g} s apart"
        )
    return lightcurve


def _report_losses(part: Part) -> None:
    source = part.source
    if source.points_filled:
        _log.warning(
            "%s: %d points were made up to fill gaps, and are left out",
            source.name,
            source.points_filled,
        )
    if source.filtered or (source.filtered is None and any(map(is_flattened, part.segments))):
        _log.warning(
            "%s: the flux was detrended before, which can make transits shallower; "
            "search it without, if you can",
            source.name,
        )
    dropped = source.rows - source.points_filled - sum(len(s.time) for s in part.segments)
    if dropped > (_USUAL_MISSION_LOSS if source.mission else _USUAL_LOSS) * source.rows:
        _log.warning(
            "%s: %.0f%% of its %d rows are blank, flagged, repeated or corrupt, and are left out",
            source.name,
            100 * dropped / source.rows,
            source.rows,
        )


def _read_all(source: Any, settings: Settings) -> Iterator[Part]:
    items = [source] if _is_one_input(source) else _as_list(source)
    _check_count(len(items), "the list of inputs")
    for number, item in enumerate(items, 1):
        if not _is_one_input(item):
            raise _wrong_type(item)
        if not isinstance(item, str | os.PathLike):
            name = "light curve" if is_table(item) else "arrays"
            yield read_part(item, f"{name} {number}" if len(items) > 1 else name, settings)
            continue
        # pathlib's own methods raise on an unknown user or a name that is too long.
        path = Path(os.path.expanduser(item))  # noqa: PTH111
        if not os.fspath(item):
            raise InputError("the name of an input is empty")
        if os.path.isdir(path):  # noqa: PTH112
            yield from _read_group(_folder_files(path), settings)
        elif isinstance(item, str) and parse_identifier(item) and not path.exists():
            from transitsig.readers.cache import fetch

            yield from _read_group(fetch(item), settings)
        elif not os.path.lexists(path):
            hint = (
                "" if path.suffix or path.parent.name else '; a star is named as in "TIC 261136679"'
            )
            raise InputError(f"{path}: no such file or folder{hint}")
        else:
            yield read_part(path, str(path), settings)


def _is_one_input(source: Any) -> bool:
    if isinstance(source, list | tuple):  # arrays, unless it holds other inputs
        return bool(source) and _is_array(source[0])
    return isinstance(source, str | os.PathLike) or is_table(source)


def _is_array(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return not item or item[0] is None or isinstance(item[0], int | float | np.number)
    return hasattr(item, "shape") and not (isinstance(item, str) or is_table(item))


def _as_list(source: Any) -> list[Any]:
    if hasattr(source, "shape") or isinstance(source, bytes | dict):
        raise _wrong_type(source)
    try:
        return list(source)
    except TypeError:
        raise _wrong_type(source) from None


def _wrong_type(source: Any) -> InputError:
    hint = "; call its to_lightcurve() first" if hasattr(source, "to_lightcurve") else ""
    return InputError(
        f"cannot search a {type(source).__name__}: expected a path, a light curve or "
        f"(time, flux){hint}"
    )


def _check_count(count: int, where: str) -> None:
    if not count:
        raise InputError(f"{where} holds no light curve")
    if count > MAX_FILES:
        raise InputError(f"{where} holds {count} files, over the limit of {MAX_FILES} for one star")


def _folder_files(folder: Path) -> list[Path]:
    try:
        files = list_files(folder)
        others = sorted({path for path in folder.iterdir() if is_data_file(path)} - set(files))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from error
    _check_count(len(files), f"the folder {folder}")
    if others:
        names = ", ".join(path.name for path in others[:3]) + (", ..." if others[3:] else "")
        _log.warning("%s: not reading %s; name a file to have it read", folder, names)
    return files


def _read_group(files: list[Path], settings: Settings) -> Iterator[Part]:
    """Files that the user did not name one by one, of which some may hold nothing to search."""
    refusals = []
    for path in files:
        try:
            yield read_part(path, str(path), settings)
        except NothingToSearch as error:
            refusals.append(error)
    if len(refusals) == len(files):
        raise refusals[0]
    for refusal in refusals:
        _log.warning("left out %s", refusal)
