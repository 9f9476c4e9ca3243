"""What a search found, in memory and in its HDF5 file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.atomic import PathLike
from transitsig.core.columns import Column
from transitsig.core.settings import Settings
from transitsig.core.values import MAX_SUN_ALTITUDE, MIN_ALTITUDE
from transitsig.results import container
from transitsig.results.curves import STORED

if TYPE_CHECKING:
    from astropy.table import Table
    from lightkurve import FoldedLightCurve, LightCurve
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    """What a search found. `search` returns one, and `SearchResult.read` opens a saved one.

    Signals are numbered from 1, as in the `candidate` column. Times are in days on the input's
    own scale, unless their name says BJD or UTC.

    tables : structured arrays by name: candidates, transits, single_transits, targets, ...
    settings : those of the search
    curves : structured arrays by name: the photometry, the noise spectrum, ...
    """

    # The methods import what they need, since the `search` command does without all of it.
    tables: dict[str, Records]
    settings: Settings
    curves: dict[str, Records] = field(default_factory=dict)

    @property
    def candidates(self) -> Table:
        """One row for each significant signal, and last the best peak that is not."""
        return self.table("candidates")

    @property
    def input_checksums(self) -> set[str]:
        """The SHA-256 of each file that was searched."""
        return {item for row in self.tables["targets"]["input_sha256"] for item in row.split()}

    def table(self, name: str) -> Table:
        """A copy of any table or curve, whose columns have units and descriptions."""
        from transitsig.results.described import described

        return described((self.tables | self.curves)[name], name)

    def plot(self, candidate: int | None = None) -> Figure:
        """The report's page for the star, or for the signal with this number."""
        from transitsig.report.document import page

        return page(self, candidate)

    def flatten(self) -> LightCurve:
        """The light curve at the input's cadence, without the star's variability.

        Flux is relative, around 1, with errors, and the transits are whole. Further columns are
        `model`, `trend`, `exposure_days`, and `defect`, which marks flares and instrumental events.
        """
        from transitsig.results.objects import flattened_lightcurve
        from transitsig.results.photometry import Photometry

        return flattened_lightcurve(Photometry(self))

    def fold(self, candidate: int = 1) -> FoldedLightCurve:
        """The flattened light curve of one signal, without the others.

        Its time is in days from mid-transit. Transits that wander are aligned.
        """
        from transitsig.results.objects import folded_lightcurve
        from transitsig.results.photometry import Photometry

        return folded_lightcurve(Photometry(self), candidate)

    def model(self, candidate: int, time: Any, exposure: Any = None) -> Floats:
        """A signal's fitted relative flux, which is 1 out of transit.

        time : input times in days, of any shape, or an astropy Time
        exposure : seconds, or a quantity, over which each value is averaged. Default: the data's.
        """
        from transitsig.results.objects import model
        from transitsig.results.photometry import Photometry

        return model(Photometry(self), candidate, time, exposure)

    def periodogram(self, candidate: int = 1) -> Table:
        """SNR and ln Bayes factor at every trial period, in days, without the other signals."""
        from transitsig.results.described import described
        from transitsig.results.periodogram import periodogram_of
        from transitsig.results.photometry import Photometry

        return described(periodogram_of(Photometry(self), candidate), "full_periodogram")

    def predict(
        self,
        start: Any = None,
        end: Any = None,
        *,
        candidate: int | None = None,
        position: Any = None,
        site: Any = None,
        min_altitude: Any = MIN_ALTITUDE,
        max_sun_altitude: Any = MAX_SUN_ALTITUDE,
    ) -> Table:
        """One row a transit, with its time in BJD and UTC and its error in minutes.

        start, end : UTC dates as text, datetimes, astropy Times or Julian dates.
            Default: now, and 30 days after the start.
        candidate : one signal's number. Default: every detected one that is no false alarm.
        position : (ra, dec) in degrees, or a SkyCoord. Default: from the header.
        site : (latitude, longitude) in degrees north and east, or an EarthLocation. With it,
            the star must be above `min_altitude` and the Sun below `max_sun_altitude` at
            mid-transit, in degrees.
        """
        from transitsig.results.described import described
        from transitsig.results.predictions import predict
        from transitsig.results.sky import Site

        place = None if site is None else Site.parse(site, min_altitude, max_sun_altitude)
        return described(predict(self, start, end, candidate, place, position), "predictions")

    def write(self, path: PathLike) -> None:
        """Save as one HDF5 file, which appears whole or not at all."""
        with container.writing(path, self.settings, self.input_checksums) as file:
            self.store(file)

    def store(self, file: container.Output) -> None:
        """Add the tables and curves to an open HDF5 file."""
        for name, table in (self.tables | self.curves).items():
            file.add(name, encoded(table))

    @classmethod
    def read(cls, path: PathLike) -> SearchResult:
        """Open the result of a star, or the catalogue of a batch."""
        with container.reading(path) as file:
            if "targets" not in file:
                raise container.no_result(path, file)
            tables = {
                name: decoded(item[()])
                for name, item in file.items()
                if isinstance(item, h5py.Dataset)
            }
            curves = {name: tables.pop(name) for name in STORED if name in tables}
            return cls(tables, container.stored_settings(file), curves)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(table)} {name}" for name, table in self.tables.items())
        return f"<SearchResult: {sizes}>"

    def _repr_html_(self) -> str:
        from transitsig.report.summary import as_html

        return as_html(self)


def records(columns: Sequence[Column], rows: Iterable[Mapping[str, Any]]) -> Records:
    """A structured array with these columns, also when there are no rows."""
    columns, rows = tuple(columns), list(rows)
    names, texts = _names(columns)
    widths = tuple(max([1, *(len(str(row[name])) for row in rows)]) for name in texts)
    cells = [tuple(map(row.__getitem__, names)) for row in rows]
    return np.array(cells, _dtype(columns, widths))


@lru_cache
def _names(columns: tuple[Column, ...]) -> tuple[list[str], list[str]]:
    """Of all columns, and of those that hold text."""
    return [item.name for item in columns], [item.name for item in columns if item.kind is str]


@lru_cache(maxsize=1024)
def _dtype(columns: tuple[Column, ...], text_widths: tuple[int, ...]) -> np.dtype:
    widths = iter(text_widths)
    return np.dtype([(c.name, f"U{next(widths)}" if c.kind is str else c.kind) for c in columns])


def assemble(columns: Mapping[str, Records]) -> Records:
    """Equally long arrays as one structured array."""
    length = len(next(iter(columns.values())))
    table = np.empty(length, [(name, values.dtype) for name, values in columns.items()])
    for name, values in columns.items():
        table[name] = values
    return table


def map_text(table: Records, change: Callable[[Records], Records]) -> Records:
    """The table with each of its text columns changed."""
    texts = {name: change(table[name]) for name in _text_columns(table.dtype)}
    if not texts:
        return table
    return assemble({name: texts.get(name, table[name]) for name in table.dtype.names or ()})


@lru_cache(maxsize=1024)
def _text_columns(dtype: np.dtype) -> list[str]:
    return [name for name in dtype.names or () if dtype[name].kind in "SU"]


def encoded(table: Records) -> Records:
    """The table as it is stored, with its text in fixed-length UTF-8."""
    names = _text_columns(table.dtype)
    if all(table.dtype[name].kind == "S" for name in names):
        return table
    texts = {
        name: [text.encode(errors="backslashreplace") for text in table[name].tolist()]
        for name in names
    }
    widths = tuple(max([1, *map(len, texts[name])]) for name in names)
    stored = np.empty(len(table), _stored_dtype(table.dtype, widths))
    for name in table.dtype.names or ():
        stored[name] = texts[name] if name in texts else table[name]
    return stored


@lru_cache(maxsize=1024)
def _stored_dtype(dtype: np.dtype, text_widths: tuple[int, ...]) -> np.dtype:
    kinds = [h5py.string_dtype("utf-8", width) for width in text_widths]
    texts = dict(zip(_text_columns(dtype), kinds, strict=True))
    return np.dtype([(name, texts.get(name, dtype[name])) for name in dtype.names or ()])


def decoded(table: Records) -> Records:
    return map_text(table, lambda values: np.array([text.decode() for text in values], str))
