"""Tables that are too large to hold, written to one HDF5 file a block at a time."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from transitsig.core.arrays import Integers, Records
from transitsig.core.atomic import replacing
from transitsig.core.settings import Settings
from transitsig.results import container
from transitsig.results.result import assemble

_CHUNK_BYTES = 1 << 18


class _PatientFile(io.FileIO):
    """Keeps a failed write to itself until it is closed: HDF5 crashes if it cannot flush."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        left = memoryview(data).cast("B")
        size = len(left)
        try:
            while left and not self.error:
                left = left[super().write(left) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0

    def __exit__(self, *failure: Any) -> None:
        self.close()
        if self.error:
            raise self.error


def with_columns(table: Records, columns: Mapping[str, Records]) -> Records:
    """A copy with these columns replaced, or added at the end."""
    return assemble({name: table[name] for name in table.dtype.names or ()} | dict(columns))


def select(table: Records, *names: str, **optional: Any) -> Records:
    """Only these columns. Those given with a value take it where the table lacks them."""
    columns = {name: table[name] for name in names}
    for name, value in optional.items():
        stored = name in (table.dtype.names or ())
        columns[name] = table[name] if stored else np.full(len(table), value)
    return assemble(columns)


def rows_of(keys: Records, wanted: Records) -> Integers:
    """Where each wanted value stands among the distinct `keys`, which hold them all."""
    order = np.argsort(keys)
    return order[np.searchsorted(keys[order], wanted)]


def utf8(texts: Iterable[str]) -> Records:
    return np.array([text.encode(errors="backslashreplace") for text in texts], bytes)


def write_blocks(
    path: Path,
    settings: Settings,
    dtypes: Mapping[str, np.dtype],
    blocks: Iterable[Mapping[str, Records]],
) -> None:
    """Each block adds rows to some tables. Text is UTF-8 bytes, no wider than in `dtypes`."""
    with (
        replacing(path) as stream,
        _PatientFile(stream.fileno(), "r+", closefd=False) as output,
        h5py.File(output, "w") as file,
    ):
        container.label(file, settings)
        for name, dtype in dtypes.items():
            # Compressed, because text is padded to its longest value in the whole survey.
            rows = max(_CHUNK_BYTES // dtype.itemsize, 1)
            file.create_dataset(
                name,
                (0,),
                _stored(dtype),
                maxshape=(None,),
                chunks=(rows,),
                shuffle=True,
                compression=1,
            )
        for block in blocks:
            for name, table in block.items():
                dataset = file[name]
                for start in range(0, len(table), step := 16 * dataset.chunks[0]):
                    piece = table[start : start + step].astype(dataset.dtype)
                    dataset.resize((len(dataset) + len(piece),))
                    dataset[-len(piece) :] = piece
            if output.error:
                break


def _stored(dtype: np.dtype) -> np.dtype:
    kinds = {name: dtype[name] for name in dtype.names or ()}
    return np.dtype(
        [
            (name, h5py.string_dtype("utf-8", kind.itemsize) if kind.kind == "S" else kind)
            for name, kind in kinds.items()
        ]
    )
