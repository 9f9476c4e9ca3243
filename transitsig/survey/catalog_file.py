"""Read a catalogue of any release, holding no more of it than is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from transitsig.core.arrays import Integers, Records
from transitsig.core.atomic import PathLike
from transitsig.core.errors import InputError
from transitsig.results import container
from transitsig.survey.tables import select

_BLOCK_ROWS = 100_000


@dataclass(frozen=True)
class Catalog:
    """Text is UTF-8 bytes."""

    file: h5py.File

    def has(self, table: str) -> bool:
        return table in self.file

    def read(self, table: str, *names: str, **optional: Any) -> Records:
        """These columns. Those given with a value take it where the catalogue lacks them."""
        dataset = self.file[table]
        stored = [*names, *(name for name in optional if name in dataset.dtype.names)]
        return select(dataset.fields(stored)[()], *names, **optional)

    def blocks(self, table: str) -> Iterator[Records]:
        """A long table in pieces, none of which splits a star's rows."""
        dataset = self.file[table]
        rows = dataset[:_BLOCK_ROWS]
        for start in range(_BLOCK_ROWS, len(dataset), _BLOCK_ROWS):
            last = rows["target"] == rows["target"][-1]
            yield rows[~last]
            rows = np.concatenate([rows[last], dataset[start : start + _BLOCK_ROWS]])
        yield rows


@contextmanager
def open_catalog(path: PathLike) -> Iterator[Catalog]:
    with container.reading(path) as file:
        if "survey" not in file:
            raise InputError(f"{path}: not a catalogue; give the catalog.h5 that `batch` writes")
        yield Catalog(file)


def is_catalog(path: PathLike) -> bool:
    with container.reading(path) as file:
        return "survey" in file


def last_null_trials(candidates: Records, star: Integers) -> Integers:
    """For each star that has null trials, the row of those made with its signals removed."""
    rows = np.flatnonzero(candidates["null_trials"])
    return rows[np.diff(star[rows], append=-1) != 0]
