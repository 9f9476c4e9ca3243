"""Files that appear whole or not at all, and never in the place of an input."""

import hashlib
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from transitsig.core.errors import TransitsigError

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike, input_checksums: Collection[str] = ()) -> None:
    """Refuse a path that cannot be written, or whose SHA-256 shows it to be an input."""
    path = Path(path)
    folder = path.resolve().parent
    if not folder.is_dir():
        raise TransitsigError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_file():
        raise TransitsigError(f"cannot write {path}: it is a folder or device, not a file")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise TransitsigError(f"cannot write {path}: permission denied")
    if input_checksums and path.exists():
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() in input_checksums:
                raise TransitsigError(f"will not overwrite {path}: it is an input of this search")


@contextmanager
def replacing(path: PathLike, input_checksums: Collection[str] = ()) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    check_writable(path, input_checksums)
    final = Path(path).resolve()
    partial = final.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with partial.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if final.exists():
            partial.chmod(final.stat().st_mode)
        partial.replace(final)
    except OSError as error:
        raise TransitsigError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)
