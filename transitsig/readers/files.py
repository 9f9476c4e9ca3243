"""Find the light-curve files in a folder, and open one as whatever it turns out to be."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import IO, cast

from transitsig.core.errors import InputError
from transitsig.readers.described import described_format, read_described
from transitsig.readers.fits import read_fits
from transitsig.readers.header import identifier_of
from transitsig.readers.limits import MAX_FILES, MAX_TEXT_BYTES
from transitsig.readers.objects import sheet_from_table
from transitsig.readers.plain_fits import read_header
from transitsig.readers.sheet import FitsHeader, Sheet
from transitsig.readers.text import read_text

_FITS_START, _GZIP_START = b"SIMPLE  =", b"\x1f\x8b"
# A folder gives only the first of these kinds that it has, as notes and exports lie beside data.
_KINDS = (
    (".fits", ".fit", ".fts"),
    (".csv", ".tsv", ".ecsv", ".tbl", ".mrt", ".vot", ".votable", ".parquet"),
    (".txt", ".dat"),
)


def list_files(folder: Path) -> list[Path]:
    """The light-curve files of a folder or, if it has none itself, of the folders below it."""
    return _best_kind(folder, folder.iterdir()) or _best_kind(
        folder, islice(folder.rglob("*"), 50 * MAX_FILES)
    )


def is_data_file(path: Path) -> bool:
    return any(_suffix(path) in kind for kind in _KINDS) and not path.name.startswith(".")


def read_file(path: Path) -> tuple[Sheet, str, bool]:
    """The file's table, its SHA-256, and whether it is FITS. The content decides, not the name."""
    try:
        if not path.is_file() and path.exists():
            raise InputError("it is not a regular file")
        with _open(path) as file:
            start = file.read(len(_FITS_START))
            file.seek(0)
            if start == _FITS_START:
                return read_fits(path, file), checksum_of(path), True
            if start and _suffix(path) in _KINDS[0]:
                raise InputError(f"it is not a FITS file: it starts with {start!r}")
            data = _all_text(path, file)
        form = described_format(data)
        sheet = sheet_from_table(read_described(data, form)) if form else read_text(data)
        return sheet, checksum_of(path), False
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is truncated or damaged ({error})") from error
    except OSError as error:
        raise InputError((error.strerror or str(error)).lower()) from error


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_identifier(path: Path) -> str:
    """The star in a FITS file's primary header, such as "TIC 123". Empty for any other file."""
    try:
        with _open(path) as file:
            return identifier_of(Sheet({}, header=FitsHeader(read_header(file), {})))
    except OSError, EOFError, zlib.error:
        return ""


def _open(path: Path) -> IO[bytes]:
    file = path.open("rb")
    if not file.peek().startswith(_GZIP_START):
        return file
    file.close()
    return cast(IO[bytes], gzip.open(path))


def _all_text(path: Path, file: IO[bytes]) -> bytes:
    """Read in pieces, as a packed file does not tell its size."""
    pieces: list[bytes] = []
    while max(path.stat().st_size, file.tell()) <= MAX_TEXT_BYTES:
        pieces.append(file.read(2**24))
        if not pieces[-1]:
            return b"".join(pieces)
    raise InputError(f"it is over the limit of {MAX_TEXT_BYTES / 1e9:g} GB for a text file")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _best_kind(folder: Path, paths: Iterable[Path]) -> list[Path]:
    files = [
        path
        for path in paths
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    by_kind = (sorted(path for path in files if _suffix(path) in kind) for kind in _KINDS)
    return next(filter(None, by_kind), [])
