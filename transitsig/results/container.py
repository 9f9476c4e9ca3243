"""The HDF5 file that holds a result or the stages on the way to one.

HDF5 only ever sees Python file objects, so it takes no file locks.
"""

import io
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import h5py
import numpy as np

from transitsig import __version__
from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike, check_writable, replacing
from transitsig.core.errors import InputError, TransitsigError
from transitsig.core.settings import Settings

FORMAT_VERSION = 1
_MOST_PADDING = 256  # bytes; more than a short text leaves blank at the end of a row
_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def check_output(path: PathLike) -> None:
    """Refuse to replace a file of another kind, as `-o *.fits` would."""
    check_writable(path)
    path = Path(path)
    if path.exists() and path.suffix.lower() not in (".h5", ".hdf5"):
        with path.open("rb") as file:
            if file.read(len(_SIGNATURE)) not in (_SIGNATURE, b""):
                raise TransitsigError(f"will not overwrite {path}: it is not an HDF5 file")


class Output(h5py.File):
    """A labelled file in memory. h5py's usual calls would take a third as long as a search."""

    def __init__(self, settings: Settings) -> None:
        self.image = io.BytesIO(_labelled(settings))
        super().__init__(self.image, "r+")

    def add(self, name: str, table: Records) -> None:
        """HDF5 sets room aside for the rows, which are stored just as NumPy holds them."""
        kind, space = _hdf5_type(table.dtype), h5py.h5s.create_simple(table.shape)
        dataset = h5py.h5d.create(self.id, name.encode(), kind, space, dcpl=_set_aside())
        if table.size:
            self.image.seek(dataset.get_offset())
            self.image.write(table.tobytes())


@contextmanager
def writing(
    path: PathLike, settings: Settings, input_checksums: Collection[str]
) -> Iterator[Output]:
    check_output(path)
    with Output(settings) as file:
        yield file
    with replacing(path, input_checksums) as output:
        output.write(file.image.getbuffer())


@contextmanager
def reading(path: PathLike) -> Iterator[h5py.File]:
    try:
        with Path(path).open("rb") as stream:
            if stream.read(len(_SIGNATURE)) != _SIGNATURE:
                raise InputError(f"{path}: not an HDF5 file from `search -o` or `ingest -o`")
            with h5py.File(stream, "r") as file:
                _check_intact(path, file)
                _check_version(path, file.attrs)
                yield file
    except OSError as error:
        if error.strerror:
            raise InputError(f"{path}: {error.strerror}") from error
        raise _damaged(path, error) from error


def no_result(path: PathLike, file: h5py.File) -> InputError:
    """What to say of one of our files that is not the result of a search."""
    if "stages" in file:
        return InputError(f"{path}: holds no result yet; `transitsig score` writes it")
    return InputError(
        f"{path}: not the result of a search, but the tables {', '.join(file)}; "
        "open one with astropy's Table.read(FILE, path=TABLE)"
    )


def label(file: h5py.File, settings: Settings) -> None:
    file.attrs["format_version"] = FORMAT_VERSION
    file.attrs["package_version"] = __version__
    file.attrs["settings"] = json.dumps(vars(settings))


def stored_settings(file: h5py.File) -> Settings:
    return Settings().updated(json.loads(file.attrs["settings"]))


@lru_cache(maxsize=16)
def _labelled(settings: Settings) -> bytes:
    image = io.BytesIO()
    with h5py.File(image, "w") as file:
        label(file, settings)
    return image.getvalue()


@lru_cache(maxsize=1024)
def _hdf5_type(dtype: np.dtype) -> h5py.h5t.TypeID:
    return h5py.h5t.py_create(dtype, logical=True)


@lru_cache
def _set_aside() -> h5py.h5p.PropDCID:
    options = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    options.set_obj_track_times(False)  # so that equal results are equal files
    options.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    options.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    return options


def _check_intact(path: PathLike, file: h5py.File) -> None:
    """A crash or a broken copy can leave zeros at a file's end, which HDF5 reads as data."""
    try:
        items = (file[name] for name in file)
        tables = [item for item in items if isinstance(item, h5py.Dataset) and item.dtype.names]
        last_start = max((table.id.get_offset() or 0 for table in tables), default=0)
        for table in tables:
            if table.size and (table.chunks or table.id.get_offset() == last_start):
                row = table[-1:].tobytes()  # a chunk that was lost reads as zeros, too
                if not any(row if table.chunks else row[-_MOST_PADDING:]):
                    raise ValueError(f"its table {table.name} ends in zeros")
        dict(file.attrs)  # last, as HDF5 never returns from a heap of texts that ends in zeros
    except (KeyError, RuntimeError, TypeError, ValueError) as error:  # h5py's vary with the place
        raise _damaged(path, error) from error


def _damaged(path: PathLike, cause: Exception) -> InputError:
    return InputError(f"{path}: damaged HDF5 file ({cause}); copy it or make it again")


def _check_version(path: PathLike, attributes: h5py.AttributeManager) -> None:
    if not {"format_version", "package_version", "settings"} <= set(attributes):
        raise InputError(f"{path}: this HDF5 file was not written by transitsig")
    if attributes["format_version"] != FORMAT_VERSION:
        raise InputError(
            f"{path}: written in format {attributes['format_version']}, but transitsig "
            f"{__version__} reads format {FORMAT_VERSION}; upgrade it"
        )
