"""The two steps between a file and a light curve: its named columns, then its photometry."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.core.errors import InputError
from transitsig.core.star import CatalogueValues


class NothingToSearch(InputError):
    """An intact file that holds no photometry to search. In a folder, it is passed over."""


@dataclass(frozen=True)
class Sheet:
    """A table from any source, before any column has been given a meaning."""

    columns: Mapping[str, Any]  # by lower-case name; "1", "2", ... when there is no header
    units: Mapping[str, str] = field(default_factory=dict)
    header: Mapping[str, Any] = field(default_factory=dict)  # by upper-case keyword

    def floats(self, name: str) -> Floats:
        """A column as native float64, with NaN where it is masked."""
        values = self.columns[name]
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise InputError(f"column {name!r} does not hold one real number in each row")
        with np.errstate(invalid="ignore"):  # archive files hold signalling NaNs
            return np.ma.filled(values.astype(np.float64), np.nan)

    def flags(self, name: str) -> Integers:
        """A column of bit flags, with none set where it is blank."""
        return np.nan_to_num(self.floats(name), posinf=0, neginf=0).astype(np.int64)

    def text(self, *keywords: str) -> str:
        """These header cards as one lower-case string."""
        return " ".join(str(self.header.get(keyword) or "") for keyword in keywords).lower()

    def first(self, *names: str) -> str | None:
        """The first of these columns that the table has."""
        return next((name for name in names if name in self.columns), None)

    def number(self, *keywords: str) -> float:
        """The first of these header cards that holds a number, or NaN."""
        for keyword in keywords:
            try:
                value = float(self.header[keyword])
            except (KeyError, TypeError, ValueError):
                continue
            if math.isfinite(value):
                return value
        return math.nan


@dataclass(frozen=True)
class Photometry:
    """One input's measurements, in its own row order and time scale."""

    name: str  # what messages call it
    checksum: str
    time: Floats
    brightness: Floats  # proportional to the star's light; NaN where a row is not to be used
    time_offset: float
    product: str
    flux_column: str
    quality_mask: int = 0
    rank: int = 0  # where inputs overlap, the lowest is used
    one_visit: bool = False  # a single quarter, campaign or sector, so one level and one cadence
    mission: str = ""
    label: str = ""
    identifier: str = ""  # such as "TIC 261136679"
    star_name: str = ""  # the header's own, in any form
    position: tuple[float, float] = (math.nan, math.nan)  # right ascension, declination; degrees
    catalogue: CatalogueValues = field(default_factory=CatalogueValues)
    centroid: Floats | None = None
    pointing: Floats | None = None
    momentum_dumps: Floats = field(default_factory=lambda: np.empty(0))
