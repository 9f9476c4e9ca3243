"""The two steps between a file and a light curve: its named columns, then its photometry."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.errors import InputError
from transitsig.core.star import CatalogueValues

_CLOCK_CARDS = ("TIME", "TREF", "BJDREF", "JDREF", "MJDREF", "DATEREF")


class NothingToSearch(InputError):
    """An intact file that holds no photometry to search. In a folder, it is passed over."""


@lru_cache(maxsize=1024)
def words(text: str) -> tuple[str, ...]:
    """The words of a heading or a unit, in lower case."""
    return tuple(re.findall(r"[^\W_]+|%", text.lower()))


@dataclass(frozen=True)
class FitsHeader:
    """Two headers as one: the primary describes the star, and the table's own its clock."""

    primary: Mapping[str, Any]
    table: Mapping[str, Any]

    def get(self, keyword: str) -> Any:
        headers = self.primary, self.table
        for header in headers[::-1] if keyword.startswith(_CLOCK_CARDS) else headers:
            if (value := header.get(keyword)) not in (None, ""):
                return value
        return None


@dataclass(frozen=True)
class Sheet:
    """A table from any source, before any column has been given a meaning."""

    columns: Mapping[str, Any]  # by lower-case name; "1", "2", ... when there is no header
    units: Mapping[str, str] = field(default_factory=dict)
    header: FitsHeader | dict[str, Any] = field(default_factory=dict)  # by upper-case keyword

    def floats(self, name: str, rows: Integers | slice = slice(None)) -> Floats:
        """A column as native float64, with NaN where it is masked."""
        values = self.columns[name]
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise InputError(f"column {name!r} does not hold one real number in each row")
        return np.ma.filled(values[rows].astype(np.float64), np.nan)

    def holds_numbers(self, name: str) -> bool:
        """For a column that is only of use if it does."""
        try:
            values = self.columns[name]
        except InputError, KeyError:
            return False
        return values.ndim == 1 and values.dtype.kind in "biuf"

    def flags(self, name: str) -> Integers:
        """A column of bit flags, with none set where it is blank."""
        if self.columns[name].dtype.kind in "iu":
            return np.ma.filled(self.columns[name], 0).astype(np.int64)
        return np.nan_to_num(self.floats(name), posinf=0, neginf=0).astype(np.int64)

    def labels(self, name: str) -> Any:
        """A column as text."""
        values = np.ma.getdata(self.columns[name])
        text = np.strings.decode(values, "latin-1") if values.dtype.kind == "S" else values
        return np.strings.strip(np.array(list(map(str, text.tolist()))))

    def text(self, *keywords: str) -> str:
        """These header cards as one lower-case string."""
        return " ".join([str(self.header.get(keyword) or "") for keyword in keywords]).lower()

    def first(self, *names: str) -> str | None:
        """The first of these columns that the table has."""
        return next((name for name in names if name in self.columns), None)

    def number(self, *keywords: str, default: float = math.nan) -> float:
        """The first of these header cards that holds a number."""
        for keyword in keywords:
            if (card := self.header.get(keyword)) is not None:
                try:
                    if math.isfinite(value := float(card)):
                        return value
                except TypeError, ValueError:
                    continue
        return default


@dataclass(frozen=True)
class Photometry:
    """One input's usable measurements, in time order and on its own time scale."""

    name: str  # what messages call it
    checksum: str
    rows: int  # in the input, usable or not
    time: Floats
    brightness: Floats  # proportional to the light in the aperture
    time_offset: float
    product: str
    flux_column: str
    error: Floats | None = None  # of the brightness, up to a factor; positive and finite
    error_column: str = ""
    exposure: float | None = None  # days, where it is stated
    dilution: float = 0.0  # the share of that light that is other stars'
    dilution_source: str = ""
    points_filled: int = 0
    filtered: bool | None = None  # None if only the flux itself can tell
    quality_mask: int = 0
    rank: int = 0  # where inputs overlap, the lowest is used
    one_visit: bool = False  # a single quarter, campaign or sector, so one level and one cadence
    mission: str = ""
    label: str = ""
    identifier: str = ""  # such as "TIC 261136679"
    star_name: str = ""  # the header's own, in any form
    catalogue: CatalogueValues = field(default_factory=CatalogueValues)
    centroid: Floats | None = None
    pointing: Floats | None = None
    momentum_dumps: Floats = field(default_factory=lambda: np.empty(0))
