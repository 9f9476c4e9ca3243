"""The rows of every finished task, kept so that resuming and merging open no result file.

Each run appends to a file of its own, so shards need no locks. A record that a kill or a full
disk cut short fails its checksum, and its task counts as not done.
"""

import json
import os
import struct
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import numpy as np

from transitsig.core.arrays import Integers, Records
from transitsig.core.errors import TransitsigError
from transitsig.results.result import encoded

_PREFIX = struct.Struct("<III")  # lengths of the label and of the rows; checksum of both
_BLOCK_TASKS, _BLOCK_BYTES = 1000, 4 << 20


@dataclass(frozen=True, slots=True)
class Entry:
    input_stamp: str
    output_stamp: str
    error: str
    path: Path
    start: int  # of the packed rows
    length: int


@dataclass(frozen=True)
class Stack:
    """One table's rows from several tasks, in their order. Text is UTF-8 bytes."""

    rows: Records
    task: Integers  # for each row, its place among the entries


def pack(tables: Mapping[str, Records]) -> bytes:
    filled = {name: encoded(table) for name, table in tables.items() if len(table)}
    index = [(name, _layout(table.dtype), table.nbytes) for name, table in filled.items()]
    parts = [json.dumps(index).encode(), b"\n", *(table.tobytes() for table in filled.values())]
    return zlib.compress(b"".join(parts), 1)


class Journal:
    def __init__(self, folder: Path) -> None:
        self.entries: dict[str, Entry] = {}  # the latest for each key
        self._folder = folder
        self._own = folder / f"{time.time_ns()}-{os.urandom(4).hex()}.rows"
        self._file: BinaryIO | None = None
        self._read_to: dict[Path, int] = {}
        self.refresh()

    def refresh(self) -> None:
        """Take in what other runs have added."""
        for path in sorted(set(self._folder.glob("*.rows")) - {self._own}):
            with path.open("rb") as file:
                size, start = path.stat().st_size, file.seek(self._read_to.get(path, 0))
                while len(prefix := file.read(_PREFIX.size)) == _PREFIX.size:
                    label_length, length, checksum = _PREFIX.unpack(prefix)
                    end = start + _PREFIX.size + label_length + length
                    if not label_length or end > size:
                        break
                    body = file.read(label_length + length)
                    if zlib.crc32(body) != checksum:
                        break
                    key, inputs, output, error = json.loads(body[:label_length])
                    self.entries[key] = Entry(inputs, output, error, path, end - length, length)
                    start = end
            self._read_to[path] = start

    def append(self, key: str, inputs: str, output: str, error: str, rows: bytes) -> None:
        label = json.dumps([key, inputs, output, error]).encode()
        prefix = _PREFIX.pack(len(label), len(rows), zlib.crc32(label + rows))
        try:
            self._file = self._file or self._own.open("xb")
            self._file.write(prefix + label + rows)
            self._file.flush()
        except OSError as failure:
            raise TransitsigError(f"cannot write {self._own}: {failure.strerror}") from failure
        start = self._file.tell() - len(rows)
        self.entries[key] = Entry(inputs, output, error, self._own, start, len(rows))

    def close(self) -> None:
        if self._file:
            with suppress(OSError):  # `append` has reported it
                self._file.close()


def read_blocks(entries: Sequence[Entry]) -> Iterator[dict[str, Stack]]:
    """The entries' tables by name, a few megabytes at a time. Empty tables are left out."""
    pieces: dict[str, dict[str, list[tuple[int, bytes]]]] = defaultdict(lambda: defaultdict(list))
    size = tasks = 0
    for place, entry in enumerate(entries):
        with entry.path.open("rb", buffering=0) as file:
            file.seek(entry.start)
            index, _, data = zlib.decompress(file.read(entry.length)).partition(b"\n")
        start = 0
        for name, layout, length in json.loads(index):
            pieces[name][layout].append((place, data[start : start + length]))
            start += length
        size, tasks = size + len(data), tasks + 1
        if size > _BLOCK_BYTES or tasks == _BLOCK_TASKS or place == len(entries) - 1:
            yield {name: _stack(by_layout) for name, by_layout in pieces.items()}
            pieces.clear()
            size = tasks = 0


def _stack(by_layout: Mapping[str, list[tuple[int, bytes]]]) -> Stack:
    """Rows of one layout are converted together: NumPy is slow to set up a cast of many fields."""
    tables, tasks = [], []
    for layout, pieces in by_layout.items():
        places, chunks = zip(*pieces, strict=True)
        tables.append(np.frombuffer(b"".join(chunks), _dtype(layout)))
        tasks.append(np.repeat(places, [len(chunk) // tables[-1].itemsize for chunk in chunks]))
    task = np.concatenate(tasks)
    order = np.argsort(task, kind="stable")
    return Stack(np.concatenate(tables)[order], task[order])


@lru_cache(maxsize=1024)
def _layout(dtype: np.dtype) -> str:
    return " ".join(f"{name}:{dtype[name].str}" for name in dtype.names or ())


@lru_cache(maxsize=1024)
def _dtype(layout: str) -> np.dtype:
    return np.dtype([tuple(field.split(":")) for field in layout.split()])
