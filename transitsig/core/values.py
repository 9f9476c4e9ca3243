"""The kinds of value that a setting takes, whether typed as text or given in TOML or Python.

`parse` returns the plain Python value, or raises a ValueError that says what was expected.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Protocol

from transitsig.core.errors import SettingsError


class Kind(Protocol):
    @property
    def metavar(self) -> str: ...

    def parse(self, value: Any) -> Any: ...


def checked(name: str, kind: Kind, value: Any) -> Any:
    """The parsed value, or a SettingsError that names it."""
    try:
        return kind.parse(value)
    except ValueError as error:
        raise SettingsError(f"{name} must be {error}, not {value!r}") from None


def _as_float(value: Any, unit: str = "") -> float:
    """NaN, which fails every range check, for anything but a number, its text or a quantity."""
    with suppress(TypeError, ValueError, OverflowError):
        if hasattr(value, "to_value"):  # astropy's Quantity, known so to spare the import
            value = value.to_value(unit)
        if isinstance(value, str | Real) and not isinstance(value, bool):
            return float(value)
    return math.nan


@dataclass(frozen=True)
class Number:
    metavar: str
    above: float = -math.inf
    below: float = math.inf
    least: float = -math.inf
    unit: str = ""  # as astropy spells it; a quantity is converted to it

    def parse(self, value: Any) -> float:
        number = _as_float(value, self.unit)
        if self.above < number < self.below and number >= self.least:
            return number
        limits = {"above": self.above, "of at least": self.least, "below": self.below}
        words = [f"{word} {limit:g}" for word, limit in limits.items() if math.isfinite(limit)]
        expected = f"a number {' and '.join(words)}".strip()
        if hasattr(value, "to_value"):
            expected += f", in units like {self.unit}" if self.unit else ", without a unit"
        raise ValueError(expected)


@dataclass(frozen=True)
class Whole:
    least: int
    metavar: str = "N"

    def parse(self, value: Any) -> int:
        number = _as_float(value)
        if not (number.is_integer() and number >= self.least):
            raise ValueError(f"a whole number of at least {self.least}")
        exact = isinstance(value, Integral) or str(value).isdecimal()  # floats round long seeds
        return int(value if exact else number)


class Choice:
    def __init__(self, *choices: str) -> None:
        self.choices = choices
        self.metavar = "|".join(choices)

    def parse(self, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in self.choices:
            raise ValueError(f"{', '.join(self.choices[:-1])} or {self.choices[-1]}")
        return word


class Text:
    metavar = "NAME"

    def parse(self, value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
            raise ValueError("a column's name or number")
        return str(value).strip()


class Switch(Choice):
    def __init__(self) -> None:
        super().__init__("on", "off")

    def parse(self, value: Any) -> str:
        word = str(value).strip().lower()
        return super().parse({"true": "on", "false": "off"}.get(word, word))


@dataclass(frozen=True)
class Ephemerides:
    """Any number of "period,epoch,hours" texts or (period, epoch, hours) tuples.

    With `errors`, those of the period and the epoch may follow, and are 0 when they do not.
    """

    errors: bool = False

    @property
    def metavar(self) -> str:
        return "P,EPOCH,HOURS" + "[,P_ERR,EPOCH_ERR]" * self.errors

    def parse(self, value: Any) -> tuple[tuple[float, ...], ...]:
        try:
            # In the cell of a table, spaces stand between one ephemeris and the next.
            rows: list[Any]
            rows = re.sub(r"\s*,\s*", ",", value).split() if isinstance(value, str) else list(value)
            if rows and all(isinstance(x, Real) or getattr(x, "isscalar", False) for x in rows):
                rows = [rows]
            return tuple(self._one(row) for row in rows)
        except TypeError, ValueError:
            raise ValueError(
                f"{self.metavar}: a period in days, an epoch, and a positive duration in hours "
                "that is shorter than the period"
                + ", then both errors in days or neither"
                * self.errors
            ) from None

    def _one(self, row: Any) -> tuple[float, ...]:
        period, epoch, hours, *errors = row.split(",") if isinstance(row, str) else row
        if hasattr(epoch, "tdb"):  # astropy's Time
            epoch = epoch.tdb.jd
        period, epoch, *errors = (_as_float(days, "d") for days in (period, epoch, *errors))
        hours = _as_float(hours, "h")
        if not (
            0 < hours < 24 * period
            and math.isfinite(period + epoch)
            and len(errors) in (0, 2 * self.errors)
            and all(0 <= error < math.inf for error in errors)
        ):
            raise ValueError
        return period, epoch, hours, *(errors or [0.0, 0.0] * self.errors)


class Place:
    """A "latitude,longitude" text or pair in degrees north and east, or an EarthLocation."""

    metavar = "LAT,LON"

    def parse(self, value: Any) -> tuple[float, float]:
        if hasattr(value, "geodetic"):
            value = value.lat, value.lon
        latitude, longitude = _two_angles(value)
        if abs(latitude) <= 90 and abs(longitude) <= 360:
            return latitude, longitude
        raise ValueError("LAT,LON in degrees north and east, such as -29.26,-70.74")


class Position:
    """An "ra,dec" text or pair in degrees, or a SkyCoord."""

    metavar = "RA,DEC"

    def parse(self, value: Any) -> tuple[float, float]:
        if hasattr(value, "transform_to"):
            value = value.icrs.ra, value.icrs.dec
        ra, dec = _two_angles(value)
        if 0 <= ra <= 360 and abs(dec) <= 90:
            return ra, dec
        raise ValueError("RA,DEC in degrees, such as 84.29,-80.47")


def _two_angles(value: Any) -> tuple[float, float]:
    """In degrees; NaN for anything else."""
    try:
        first, second = value.split(",") if isinstance(value, str) else value
    except TypeError, ValueError:
        return math.nan, math.nan
    return _as_float(first, "deg"), _as_float(second, "deg")


ALTITUDE = Number("DEG", least=-90, below=90, unit="deg")
MIN_ALTITUDE, MAX_SUN_ALTITUDE = 30.0, -12.0  # two air masses, and nautical twilight
