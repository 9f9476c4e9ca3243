"""Times to days at mid-exposure, and what to add to them to get BJD_TDB."""

import math
import re
from itertools import chain, compress
from typing import Any

import numpy as np

from transitsig.core.arrays import Floats, median
from transitsig.core.errors import InputError
from transitsig.readers.numerals import is_missing
from transitsig.readers.order import sample
from transitsig.readers.products import BKJD, BTJD
from transitsig.readers.sheet import Sheet, words

DATE = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d*)?)?)(?:Z|([+-]\d\d):?(\d\d))?")
_FULL_DATES = (2.4e6, 2.6e6)  # Julian dates of the years 1858 to 2406
_MJD = 2400000.5
_NAMED_OFFSETS = {"bkjd": BKJD, "btjd": BTJD, "tbjd": BTJD, "tjd": BTJD, "mjd": _MJD, "bmjd": _MJD}
_PER_DAY = {
    **dict.fromkeys(("d", "day", "days"), 1),
    **dict.fromkeys(("s", "sec", "second", "seconds"), 86400),
    **dict.fromkeys(("min", "minute", "minutes"), 1440),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 24),
}
# The FITS standard's names of time scales, and astropy's.
_SCALES = {
    **{name: name for name in ("tdb", "utc", "tai", "tt", "tcb", "tcg")},
    **{"ut": "utc", "gmt": "utc", "iat": "tai", "tdt": "tt", "et": "tt"},
}


def read_time(
    sheet: Sheet, name: str, given_offset: float | None, usual_offset: float
) -> tuple[Floats, float]:
    """The times in days, and what to add to get BJD_TDB: NaN unless the input or the user says.

    `usual_offset` is that of the product, for a file that leaves it unsaid.
    """
    heading = f"{name} {sheet.units.get(name, '')}"
    scale = _scale(heading) or _scale(sheet.text("TIMESYS"))
    if holds_dates(sheet, name):
        time, scale = _julian_dates(sheet, name, scale or "utc"), "tdb"
    else:
        card_unit = units_per_day(sheet.text("TIMEUNIT"))
        named_in_days = "jd" in heading.lower()
        time = _counts(sheet, name) / (
            units_per_day(heading) or (1 if named_in_days else card_unit or 1)
        )
    if shift := _shift_to_middle(sheet, name, heading):
        time += shift

    finite = sample(time[np.isfinite(time)])
    typical = median(finite) if len(finite) else math.nan
    offset = _stated_offset(sheet, heading, typical, usual_offset)
    # Within a day of what the file says, the setting is a correction, as from UTC to TDB.
    if given_offset is not None and not abs(given_offset - offset) >= 1:
        return time, given_offset
    return time, offset + _to_tdb(typical + offset, scale)


def time_resolution(sheet: Sheet, name: str) -> float:
    """TIMEDEL in days, or NaN. It is in the header's unit of time, or else in the column's."""
    unit = units_per_day(sheet.text("TIMEUNIT")) or units_per_day(sheet.units.get(name, "")) or 1
    return sheet.number("TIMEDEL") / unit


def is_barycentric(sheet: Sheet, name: str) -> bool:
    """False only if the input says that it is not."""
    heading = set(words(f"{name} {sheet.units.get(name, '')}"))
    if heading & {"bjd", "btjd", "bkjd", "tbjd", "bmjd", "hjd"}:
        return True
    if place := sheet.text("TIMEREF", "TREFPOS").strip():
        return not place.startswith(("local", "top", "geo"))
    return "tdb" in heading or not (heading & {"jd", "mjd", "utc"} or holds_dates(sheet, name))


def holds_dates(sheet: Sheet, name: str) -> bool:
    values = sheet.columns[name]
    if values.dtype.kind in "biuf" or values.ndim != 1:
        return False
    cells = Sheet({name: sample(values)}).labels(name)
    return values.dtype.kind == "M" or any(map(DATE.fullmatch, cells))


def units_per_day(heading: str) -> int | None:
    return next((_PER_DAY[word] for word in words(heading) if word in _PER_DAY), None)


def _counts(sheet: Sheet, name: str) -> Floats:
    """FITS may hold a time as two numbers, to be added."""
    values = sheet.columns[name]
    if values.shape[1:] == (2,) and values.dtype.kind == "f":
        return Sheet({name: values[:, 0] + values[:, 1]}).floats(name)
    return sheet.floats(name)


def _scale(heading: str) -> str | None:
    return next((_SCALES[word] for word in words(heading) if word in _SCALES), None)


def _shift_to_middle(sheet: Sheet, name: str, heading: str) -> float:
    """Days from a time stamp to the middle of its exposure, by the FITS standard and OGIP's."""
    if name != "time" and "jd" in name:
        return 0.0  # a date of its own, beside the column that these cards describe
    whole = sheet.number("TIMEOFFS", "TIMEZERO", default=0)
    zero = sheet.number("TIMEZERI") + sheet.number("TIMEZERF", default=0)
    unit = units_per_day(sheet.text("TIMEUNIT")) or units_per_day(heading) or 1
    late = (0.5 - sheet.number("TIMEPIXR", default=0.5)) * time_resolution(sheet, name)
    return (whole if math.isnan(zero) else zero) / unit + (0 if math.isnan(late) else late)


def _stated_offset(sheet: Sheet, heading: str, typical: float, usual: float) -> float:
    if _FULL_DATES[0] < typical < _FULL_DATES[1]:
        return 0.0
    written = re.search(r"jd\D*(24\d{5}(?:[._]\d+)?)", heading.lower())
    offsets = chain(
        [float(written[1].replace("_", "."))] if written else [],
        (_NAMED_OFFSETS[word] for word in words(heading) if word in _NAMED_OFFSETS),
        (_reference(sheet, stem) + zero for stem, zero in (("BJD", 0), ("MJD", _MJD), ("JD", 0))),
        map(_reference_date, sheet.text("DATEREF").upper().split()),
        [usual],
    )
    return next((float(o) for o in offsets if 2.41e6 < o + typical < _FULL_DATES[1]), math.nan)


def _reference(sheet: Sheet, stem: str) -> float:
    """In the FITS standard, a date in two parts wins over one in a single card, if it has both."""
    whole, fraction = sheet.number(f"{stem}REFI"), sheet.number(f"{stem}REFF")
    if math.isfinite(whole + fraction):
        return whole + fraction
    return sheet.number(f"{stem}REF", default=whole)


def _reference_date(text: str) -> float:
    from astropy.time import Time

    try:
        return float(Time(text, format="isot", scale="tdb").jd)  # the scale is applied later
    except ValueError:
        return math.nan


def _to_tdb(date: float, scale: str | None) -> float:
    """TDB less this scale, in days, at this Julian date."""
    if scale in (None, "tdb") or math.isnan(date):
        return 0.0
    from astropy.time import Time

    stated = Time(date, format="jd", scale=scale)
    return float((stated.tdb.jd1 - stated.jd1) + (stated.tdb.jd2 - stated.jd2))


def _julian_dates(sheet: Sheet, name: str, scale: str) -> Floats:
    """ISO dates as Julian dates in TDB."""
    from astropy.time import Time

    values: Any = sheet.columns[name]
    cells = np.ma.getdata(values).astype(str) if values.dtype.kind == "M" else sheet.labels(name)
    matches = [DATE.fullmatch(cell) for cell in cells.tolist()]
    known = np.array([match is not None for match in matches]) & ~np.ma.getmaskarray(values)
    for cell in cells[~known & ~np.ma.getmaskarray(values)].tolist():
        if not (is_missing(cell) or cell.lower() in ("nan", "nat")):
            raise InputError(f"{cell[:40]!r} is not a date such as 2024-03-01T22:15:30")
    dates = list(filter(None, compress(matches, known)))
    try:
        local = Time([f"{date[1]}T{date[2]}" for date in dates], format="isot", scale=scale)
    except ValueError as error:
        raise InputError(f"column {name!r} holds a date that is not in the calendar") from error
    zone_hours = [int(d[3]) + int(d[3][0] + d[4]) / 60 if d[3] else 0 for d in dates]
    time = np.full(len(cells), np.nan)
    time[known] = local.tdb.jd - np.array(zone_hours) / 24
    return time
