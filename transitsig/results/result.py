"""What a search found, in memory and in its HDF5 file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike
from transitsig.core.columns import Column
from transitsig.core.errors import InputError
from transitsig.core.settings import Settings
from transitsig.results import container

if TYPE_CHECKING:
    from astropy.table import Table

CURVES = ("light_curve", "spectrum", "periodogram")


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """Structured arrays by name, each one a compound dataset at the root of the file."""

    tables: dict[str, Records]  # candidates, transits, single_transits, targets
    settings: Settings
    curves: dict[str, Records] = field(default_factory=dict)  # what the report draws

    @property
    def candidates(self) -> "Table":
        """One row for each significant signal, and last the best peak that is not."""
        return self.table("candidates")

    @property
    def input_checksums(self) -> set[str]:
        return {item for row in self.tables["targets"]["input_sha256"] for item in row.split()}

    def table(self, name: str) -> "Table":
        """Any of the tables or curves as an astropy Table."""
        from astropy.table import Table  # slow to import, and the command does without

        return Table((self.tables | self.curves)[name])

    def write(self, path: PathLike) -> None:
        with container.writing(path, self.settings, self.input_checksums) as file:
            self.store(file)

    def store(self, file: h5py.File) -> None:
        for name, table in self.tables.items():
            file.create_dataset(name, data=encoded(table))
        for name, curve in self.curves.items():
            file.create_dataset(name, data=curve, shuffle=True, compression=1)

    @classmethod
    def read(cls, path: PathLike) -> "SearchResult":
        with container.reading(path) as file:
            if "targets" not in file:
                raise InputError(f"{path}: holds no result yet; `transitsig score` writes it")
            tables = {
                name: decoded(item[()])
                for name, item in file.items()
                if isinstance(item, h5py.Dataset)
            }
            curves = {name: tables.pop(name) for name in CURVES if name in tables}
            return cls(tables, container.stored_settings(file), curves)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(table)} {name}" for name, table in self.tables.items())
        return f"<SearchResult: {sizes}>"


def records(columns: Sequence[Column], rows: Iterable[Mapping[str, Any]]) -> Records:
    """A structured array with these columns, also when there are no rows."""
    rows = list(rows)
    return assemble(
        {item.name: np.array([row[item.name] for row in rows], item.kind) for item in columns}
    )


def assemble(columns: Mapping[str, Records]) -> Records:
    """Equally long arrays as one structured array."""
    length = len(next(iter(columns.values())))
    table = np.empty(length, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        table[name] = values
    return table


def map_text(table: Records, change: Callable[[Records], Records]) -> Records:
    """The table with each of its text columns changed."""
    columns = {name: table[name] for name in table.dtype.names or ()}
    texts = {name: change(values) for name, values in columns.items() if values.dtype.kind in "SU"}
    return assemble(columns | texts) if texts else table


def encoded(table: Records) -> Records:
    """The table as it is stored, with its text in fixed-length UTF-8."""

    def encode(values: Records) -> Records:
        texts = np.array([text.encode(errors="backslashreplace") for text in values], bytes)
        return texts.astype(h5py.string_dtype("utf-8", texts.itemsize))

    return map_text(table, encode)


def decoded(table: Records) -> Records:
    return map_text(table, lambda values: np.array([text.decode() for text in values], str))
