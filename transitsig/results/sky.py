"""Clocks and horizons on the Earth, with no network. Bare dates are Julian, in TDB."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

import erfa
import numpy as np
from astropy import units
from astropy.time import Time
from astropy.utils import iers

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.errors import SettingsError
from transitsig.core.values import ALTITUDE, Number, Place, checked

_YEARS_1960_TO_2200 = Number("JD", 2436934.5, 2524593.5)  # UTC began in 1960
_TURNS_A_DAY = np.array([[1.0027379], [1.0]])  # of a star and of the Sun


@contextmanager
def offline() -> Iterator[None]:
    """Neither leap seconds to come nor the Earth's uneven turning move a time by many seconds."""
    with (
        iers.conf.set_temp("auto_download", False),
        iers.conf.set_temp("auto_max_age", None),
        iers.earth_orientation_table.set(_even_rotation()),
        warnings.catch_warnings(action="ignore", category=erfa.ErfaWarning),
    ):
        yield


def julian_date(name: str, date: Any) -> float:
    """Of a UTC date as text, a datetime, a Time, or a Julian date. None is now."""
    with suppress(ValueError):
        return _YEARS_1960_TO_2200.parse(date)
    try:
        return _YEARS_1960_TO_2200.parse((Time.now() if date is None else _as_time(date)).tdb.jd)
    except ValueError:
        raise SettingsError(
            f"{name} must be a date from 1960 to 2199, such as 2027-03-01 or 2027-03-01T21:30 "
            f"in UTC, or a Julian date, not {date!r}"
        ) from None


def arrival(bjd: Floats, ra_deg: Floats, dec_deg: Floats) -> Floats:
    """When the light that passes the barycentre at `bjd` reaches the Earth; `bjd` if ra is NaN."""
    toward_star = np.nan_to_num(erfa.s2c(np.radians(ra_deg), np.radians(dec_deg)))
    earth = erfa.epv00(bjd, 0.0)[1]["p"]  # au; it moves 0.05 light-seconds in the meantime
    return bjd - np.sum(earth * toward_star, axis=1) * erfa.AULT / erfa.DAYSEC


def utc(dates: Floats) -> Floats:
    """As text, to the second."""
    if not dates.size:
        return dates.astype(str)
    return _time(dates, precision=0).utc.isot


@dataclass(frozen=True)
class Site:
    """In degrees; longitude is east."""

    latitude: float
    longitude: float
    min_altitude: float
    max_sun_altitude: float

    @classmethod
    def parse(cls, place: Any, min_altitude: Any, max_sun_altitude: Any) -> Site:
        latitude, longitude = checked("site", Place(), place)
        lowest = checked("min_altitude", ALTITUDE, min_altitude)
        highest = checked("max_sun_altitude", ALTITUDE, max_sun_altitude)
        return cls(latitude, longitude, lowest, highest)

    def observe(
        self, contacts: Floats, ra_deg: Floats, dec_deg: Floats
    ) -> tuple[Booleans, dict[str, Floats]]:
        """Which transits can be seen at their middle, and the site's columns for those.

        The rows of `contacts` are the middles, the starts and the ends.
        """
        altitude, azimuth = self._sky(contacts[0], ra_deg, dec_deg)
        # The contacts follow by turning the sky, which is far quicker than transforming again.
        latitude = np.radians(self.latitude)
        hour_angle, declination = erfa.ae2hd(azimuth, altitude, latitude)
        turned = hour_angle + 2 * np.pi * _TURNS_A_DAY * (contacts - contacts[0])[:, None]
        star, sun = np.degrees(erfa.hd2ae(turned, declination, latitude)[1]).swapaxes(0, 1)
        is_clear = (star >= self.min_altitude) & (sun <= self.max_sun_altitude)
        seen = is_clear[0]
        return seen, {
            "altitude_deg": star[0, seen],
            "sun_altitude_deg": sun[0, seen],
            "whole_transit": is_clear[:, seen].all(axis=0),
        }

    def _sky(self, dates: Floats, ra_deg: Floats, dec_deg: Floats) -> tuple[Floats, Floats]:
        """Altitudes and azimuths in radians: a row for the star, and one for the Sun."""
        from astroplan import Observer
        from astropy.coordinates import SkyCoord

        if not dates.size:
            return np.empty((2, 0)), np.empty((2, 0))
        observer = Observer(
            latitude=self.latitude * units.deg, longitude=self.longitude * units.deg
        )
        sun = erfa.c2s(-erfa.epv00(dates, 0.0)[0]["p"])
        ra, dec = np.stack([np.radians([ra_deg, dec_deg]), sun], axis=1)
        seen = observer.altaz(_time(dates), SkyCoord(ra, dec, unit="rad"))
        return seen.alt.rad, seen.az.rad


def _as_time(date: Any) -> Time:
    if isinstance(date, Time):
        return date
    with suppress(ValueError):  # astropy reads no time zone from text
        return Time(datetime.fromisoformat(str(date)))
    return Time(str(date))


def _time(dates: Floats, **options: Any) -> Time:
    return Time(dates, format="jd", scale="tt", **options)  # TDB to 2 ms, and much quicker


@cache
def _even_rotation() -> iers.IERS:
    """UT1 is UTC and the pole stays put. The measured table takes a second to load, and expires."""
    zeros = np.zeros(2)
    return iers.IERS(
        {
            "MJD": [0.0, 1e6] * units.day,
            "UT1_UTC": zeros * units.s,
            "PM_x": zeros * units.arcsec,
            "PM_y": zeros * units.arcsec,
        }
    )
