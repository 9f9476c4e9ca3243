"""Find the light-curve files in a folder, and open one as whatever it turns out to be."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from transitsig.errors import InputError
from transitsig.io.readers.header import identifier_of
from transitsig.io.readers.limits import MAX_FILES, MAX_TEXT_BYTES
from transitsig.io.readers.sheet import Sheet
from transitsig.io.readers.text import read_text

_FITS_START, _GZIP_START = b"SIMPLE  =", b"\x1f\x8b"
_FITS_BLOCK, _FITS_CARD = 2880, 80
# A folder gives only the first of these kinds that it has, as notes and exports lie beside data.
_KINDS = ((".fits", ".fit", ".fts"), (".csv", ".tsv", ".ecsv", ".tbl"), (".txt", ".dat"))


def list_files(folder: Path) -> list[Path]:
    """The light-curve files of a folder or, if it has none itself, of the folders below it."""
    return _best_kind(folder, folder.iterdir()) or _best_kind(
        folder, islice(folder.rglob("*"), 50 * MAX_FILES)
    )


def is_data_file(path: Path) -> bool:
    return any(_suffix(path) in kind for kind in _KINDS) and not path.name.startswith(".")


def read_file(path: Path) -> tuple[Sheet, str, bool]:
    """The file's table, its SHA-256, and whether it is FITS. The content decides, not the name."""
    if path.exists() and not path.is_file():
        raise InputError("it is not a regular file")
    try:
        is_fits = _read(path, len(_FITS_START)) == _FITS_START
        if is_fits:
            from transitsig.io.readers.fits import read_fits  # a CSV need not wait for astropy

            sheet = read_fits(path)
        else:
            data = b"" if path.stat().st_size > MAX_TEXT_BYTES else _read(path, MAX_TEXT_BYTES + 1)
            if max(len(data), path.stat().st_size) > MAX_TEXT_BYTES:
                raise InputError(f"it is over the limit of {MAX_TEXT_BYTES / 1e9:g} GB for text")
            if data and _suffix(path) in _KINDS[0]:
                raise InputError(f"it is not a FITS file: it starts with {data[:20]!r}")
            sheet = read_text(data)
        return sheet, checksum_of(path), is_fits
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is truncated or damaged ({error})") from error
    except OSError as error:
        raise InputError((error.strerror or str(error)).lower()) from error


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_identifier(path: Path) -> str:
    """The star in a FITS file's primary header, such as "TIC 123". Empty for any other file."""
    from astropy.io import fits

    try:
        start = _read(path, 10 * _FITS_BLOCK)
        if not start.startswith(_FITS_START):
            return ""
        # Parsing only these cards takes a tenth of the time, which counts in a large batch.
        wanted = (
            b"MISSION",
            b"TELESCOP",
            b"CAMPAIGN",
            b"KEPLERID",
            b"TIC",
            b"TARGETID",
            b"OBJECT",
            b"END ",
        )
        cards = (start[at : at + _FITS_CARD] for at in range(0, len(start), _FITS_CARD))
        header = fits.Header.fromstring(b"".join(card for card in cards if card.startswith(wanted)))
        return identifier_of(Sheet({}, header=header))
    except (OSError, EOFError, ValueError, zlib.error, fits.VerifyError):
        return ""


def _read(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        if not file.peek(2).startswith(_GZIP_START):
            return file.read(min(size, path.stat().st_size))
        unpacked = gzip.GzipFile(fileobj=file)
        chunks: list[bytes] = []
        while size > 0 and (chunk := unpacked.read(min(size, 2**24))):
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)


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
