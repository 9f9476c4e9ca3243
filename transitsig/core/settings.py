"""Every setting of a search, declared once for the command, TOML files and Python."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from transitsig.core.errors import SettingsError
from transitsig.core.values import Choice, Ephemerides, Kind, Number, Switch, Text, Whole, checked

STAGES = ("ingest", "whiten", "scan", "score")
_DAYS, _HOURS = Number("DAYS", above=0, unit="d"), Number("HOURS", above=0, unit="h")
_SOLAR_DENSITY = f"{0.75 / math.pi} solMass / solRad3"


def _setting(stage: str, default: Any, kind: Kind, meaning: str) -> Any:
    """`stage` is the first one whose product depends on the setting."""
    return field(default=default, metadata={"stage": stage, "kind": kind, "help": meaning})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to search. None means that the value follows from the data or the star.

    A number is in the unit named below. An astropy quantity is converted to it, and the epoch of
    a mask or an ephemeris may be an astropy Time. A bad value raises SettingsError.
    """

    period_min: float | None = _setting("whiten", None, _DAYS, "Shortest period. Default: 0.125.")
    period_max: float | None = _setting(
        "whiten", None, _DAYS, "Longest period. Default: the baseline."
    )
    duration_min: float | None = _setting(
        "whiten", None, _HOURS, "Shortest transit. Default: from the star."
    )
    duration_max: float | None = _setting(
        "whiten", None, _HOURS, "Longest transit. Default: from the star."
    )
    prior: Literal["realistic", "wide", "circular"] = _setting(
        "whiten", "realistic", Choice("realistic", "wide", "circular"), "Prior on the duration."
    )
    stellar_density: float | None = _setting(
        "whiten",
        None,
        Number("SOLAR", 1e-8, 1e8, unit=_SOLAR_DENSITY),
        "Mean density of the star. Default: from the header.",
    )
    stellar_density_err: float | None = _setting(
        "whiten",
        None,
        Number("SOLAR", least=0, unit=_SOLAR_DENSITY),
        "Its error. Default: 15% of a given density.",
    )
    stellar_radius: float | None = _setting(
        "whiten",
        None,
        Number("SOLAR", 1e-3, 1e4, unit="solRad"),
        "Radius of the star. Default: from the header.",
    )
    stellar_mass: float | None = _setting(
        "whiten",
        None,
        Number("SOLAR", 1e-3, 1e3, unit="solMass"),
        "Mass of the star. Default: from the header.",
    )
    stellar_radius_err: float | None = _setting(
        "whiten", None, Number("SOLAR", least=0, unit="solRad"), "Error of the star's radius."
    )
    stellar_mass_err: float | None = _setting(
        "whiten", None, Number("SOLAR", least=0, unit="solMass"), "Error of the star's mass."
    )
    stellar_teff: float | None = _setting(
        "whiten",
        None,
        Number("KELVIN", 500, 3e5, unit="K"),
        "Its temperature. Default: from the header.",
    )
    noise: Literal["empirical", "gaussian"] = _setting(
        "whiten",
        "empirical",
        Choice("empirical", "gaussian"),
        "Null hypothesis: the star's own events, or Gaussian noise.",
    )
    timing_variations: Literal["on", "off"] = _setting(
        "scan", "on", Switch(), "Also search for transits that wander from a fixed period."
    )
    integrator: Literal["grid", "cubature", "laplace"] = _setting(
        "score",
        "grid",
        Choice("grid", "cubature", "laplace"),
        "How the posterior volume is integrated.",
    )
    alpha: float = _setting(
        "score", 0.01, Number("P", 0, 1), "A signal is significant when its p-value is below this."
    )
    max_candidates: int | None = _setting(
        "score", None, Whole(1), "Stop at this many rows. Default: no limit."
    )
    extra_peaks: int = _setting(
        "score",
        0,
        Whole(0),
        "Keep this many peaks below the threshold, each with a fit and a page.",
    )
    null_trials: int = _setting(
        "score", 0, Whole(0), "Searches with jittered templates, for p_value_empirical."
    )
    mask: tuple[tuple[float, float, float], ...] = _setting(
        "whiten", (), Ephemerides(), "Remove a known signal first. May be repeated."
    )
    ephemeris: tuple[tuple[float, float, float, float, float], ...] = _setting(
        "score",
        (),
        Ephemerides(errors=True),
        "Test a known signal: it gets a row, however weak it is. May be repeated.",
    )
    flux_column: str | None = _setting(
        "ingest", None, Text(), "The flux column's name, or its number from 1."
    )
    flux_unit: Literal["counts", "relative", "percent", "ppt", "ppm", "mag"] | None = _setting(
        "ingest",
        None,
        Choice("counts", "relative", "percent", "ppt", "ppm", "mag"),
        "Unit of the flux column, where the file does not say.",
    )
    time_column: str | None = _setting(
        "ingest", None, Text(), "The time column's name, or its number from 1."
    )
    time_offset: float | None = _setting(
        "ingest", None, Number("DAYS", unit="d"), "Added to the time column, it gives BJD_TDB."
    )
    exposure: float | None = _setting(
        "ingest",
        None,
        Number("SECONDS", above=0, unit="s"),
        "Length of one exposure. Default: from the header, or else the spacing of the points.",
    )
    dilution: float | None = _setting(
        "ingest",
        None,
        Number("SHARE", below=1, least=0),
        "Share of the light that is other stars'. Default: from the header, if not yet removed.",
    )
    threads: int | None = _setting(
        "score", None, Whole(1), "Most threads to use. Default: the cores open to this process."
    )
    seed: int = _setting("score", 0, Whole(0), "Seed of the random draws.")

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if value is None and item.default is None:
                continue
            object.__setattr__(self, item.name, checked(item.name, item.metadata["kind"], value))
        for name in ("period", "duration"):
            low, high = getattr(self, f"{name}_min"), getattr(self, f"{name}_max")
            if low is not None and high is not None and low >= high:
                raise SettingsError(f"{name}_min ({low:g}) must be below {name}_max ({high:g})")

    def updated(
        self, values: Mapping[str, Any], config: str | os.PathLike[str] | None = None
    ) -> Settings:
        """A copy with the values of a TOML file, if one is given, and over those these."""
        return replace(self, **(_read_toml(config) if config else {}) | _by_name(values))

    @classmethod
    def from_toml(cls, path: str | os.PathLike[str], **values: Any) -> Settings:
        """The settings of a TOML file, and over those any given as keywords."""
        return cls().updated(values, config=path)


def describe(item: Field[Any]) -> str:
    default = "" if item.default in (None, ()) else f" Default: {item.default}."
    return item.metadata["help"] + default


Settings.__doc__ = f"{Settings.__doc__}\n" + "".join(
    f"    {item.name} : {item.metadata['kind'].metavar.lower()}\n        {describe(item)}\n"
    for item in fields(Settings)
)


def _by_name(values: Mapping[str, Any]) -> dict[str, Any]:
    """Check the names, which may be spelled as their options are: period-min."""
    known = [item.name for item in fields(Settings)]
    named: dict[str, Any] = {}
    for key, value in values.items():
        name = key.strip().lower().replace("-", "_")
        if name not in known:
            raise SettingsError(_describe_unknown(key, value, known))
        if name in named:
            raise SettingsError(f"{name} is set twice")
        named[name] = value
    return named


def _read_toml(path: str | os.PathLike[str]) -> dict[str, Any]:
    import tomllib

    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        values = _by_name(tomllib.loads(text))
        Settings(**values)  # so that the message of a bad value names the file
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"at line (\d+)", str(error))
        culprit = text.split("\n")[int(line[1]) - 1] if line else text.rstrip().split("\n")[-1]
        raise SettingsError(f"{path}: not valid TOML: {error}: {culprit[:80]!a}") from error
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from None
    return values


def _describe_unknown(key: str, value: Any, known: list[str]) -> str:
    from difflib import get_close_matches

    if isinstance(value, dict):
        return f"unknown section [{key}]; settings stand at the top, under no heading"
    close = get_close_matches(key.lower(), known, n=1)
    return f"unknown setting {key!r}" + (f"; did you mean {close[0]}?" if close else "")
