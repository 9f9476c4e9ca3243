"""Times to days with a stated offset, and any kind of flux to something proportional to light."""

import math
import re

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.readers.columns import words
from transitsig.readers.order import median, quantile
from transitsig.readers.products import BKJD, BTJD
from transitsig.readers.sheet import NothingToSearch, Sheet

_FULL_DATES = (2.4e6, 2.6e6)  # Julian dates of the years 1858 to 2406
_MJD = 2400000.5
_NAMED_OFFSETS = {"bkjd": BKJD, "btjd": BTJD, "tbjd": BTJD, "tjd": BTJD, "mjd": _MJD, "bmjd": _MJD}
_PER_DAY = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 86400),
    **dict.fromkeys(("min", "minute", "minutes"), 1440),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 24),
}

_FRACTIONS = {"relative": 1.0, "percent": 1e-2, "ppt": 1e-3, "ppm": 1e-6}
_MAGNITUDES = {"mag": 1.0, "mmag": 1e-3}
_UNIT_WORDS = {
    "ppm": "ppm",
    "ppt": "ppt",
    "percent": "%|percent",
    "mmag": "mmag",
    "mag": "[a-z]{0,5}mag(nitude)?s?",
    "counts": "e|electrons?|adu|ct|counts?",
}
_PLACEHOLDERS = (0, -99, -999, -9999, -99999, -99.99, -99.999, 99, 99.99, 99.999)


def read_time(sheet: Sheet, name: str, given_offset: float | None) -> tuple[Floats, float]:
    """The times in days, and what to add to get BJD: NaN unless the input or the user says."""
    heading = f"{name} {sheet.units.get(name, '')}"
    per_day = next((_PER_DAY[word] for word in words(heading) if word in _PER_DAY), 1)
    time = sheet.floats(name) / per_day
    offset = _stated_offset(sheet, heading, _typical(time))
    # Within a day of what the file says, the setting is a correction, as from UTC to TDB.
    if given_offset is not None and not abs(given_offset - offset) >= 1:
        offset = given_offset
    return time, offset


def _typical(values: Floats) -> float:
    finite = values[np.isfinite(values)]
    return median(finite[:: max(1, len(finite) // 100)]) if len(finite) else math.nan


def _stated_offset(sheet: Sheet, heading: str, typical: float) -> float:
    if _FULL_DATES[0] < typical < _FULL_DATES[1]:
        return 0.0
    written = re.search(r"jd\D*(24\d{5}(?:[._]\d+)?)", heading.lower())
    offsets = [
        *([float(written[1].replace("_", "."))] if written else []),
        *(_NAMED_OFFSETS[word] for word in words(heading) if word in _NAMED_OFFSETS),
        *(
            sheet.number(f"{stem}REFI", f"{stem}REF")
            + np.nan_to_num(sheet.number(f"{stem}REFF"))
            + zero
            for stem, zero in (("BJD", 0), ("JD", 0), ("MJD", _MJD))
        ),
    ]
    plausible = (float(o) for o in offsets if 2.41e6 < o + typical < _FULL_DATES[1])
    return next(plausible, math.nan)


def stated_unit(sheet: Sheet, name: str) -> str | None:
    """The flux unit in a column's unit or name."""
    heading = words(f"{sheet.units.get(name, '')} {name}")
    for unit, pattern in _UNIT_WORDS.items():
        if any(re.fullmatch(pattern, word) for word in heading):
            return unit
    return None


def to_brightness(flux: Floats, unit: str | None, named_flux: bool) -> tuple[Floats, str]:
    """Values proportional to the star's light, and the unit that they were taken to have."""
    values = flux[np.isfinite(flux)]
    level = median(values)
    if np.mean(values == level) > 0.5:
        raise NothingToSearch(
            f"the flux is constant: most values are exactly {level:g}, so it has no noise"
        )
    flux = _without_placeholders(flux, values)
    values = flux[np.isfinite(flux)]
    unit = unit or _infer_unit(values, named_flux)
    if unit in _MAGNITUDES:
        return 10 ** (-0.4 * _MAGNITUDES[unit] * (flux - median(values))), unit

    if unit in _FRACTIONS:
        flux, values = flux * _FRACTIONS[unit], values * _FRACTIONS[unit]
        if abs(median(values)) < 0.5:
            return 1 + flux, unit
    if np.mean(values <= 0) > 0.25:
        raise NothingToSearch(
            f"the flux is negative in {np.mean(values <= 0):.0%} of the rows, so a depth has no "
            "meaning; add back the level or background that was subtracted, or see --flux-unit"
        )
    return flux, unit


def _without_placeholders(flux: Floats, values: Floats) -> Floats:
    """Blank the likes of 0 and -999 where they lie outside the data or are far too common."""
    blank = np.abs(flux) > 1e30
    suspect = np.isin(values, _PLACEHOLDERS)
    if suspect.any() and not suspect.all():
        others, counts = np.unique(values[~suspect], return_counts=True)
        for value in np.unique(values[suspect]):
            outside = not others[0] < value < others[-1]
            if outside or np.sum(values == value) > 10 * counts.max():
                blank |= flux == value
    return np.where(blank, np.nan, flux) if np.isfinite(flux[~blank]).any() else flux


def _infer_unit(values: Floats, named_flux: bool) -> str:
    low, level, high = (quantile(values, share) for share in (0.05, 0.5, 0.95))
    if not named_flux and (2 < level < 25 or low < 0 < high):
        raise InputError(
            f"values near {level:.2g} in a column not named flux could be flux or magnitudes; "
            "say which with --flux-unit (counts, relative, percent, ppt, ppm or mag)"
        )
    if low > 0 or high < 0:
        return "counts"
    scatter = 1.4826 * median(np.abs(values - level))
    if scatter < 0.05 and low > -1:
        return "relative"
    if scatter > 20:
        return "ppm"
    raise InputError(
        f"the flux is centred on zero with a scatter of {scatter:.2g}, which does not tell its "
        "unit; give --flux-unit relative, percent, ppt, ppm or mag"
    )
