"""A result's light curves as lightkurve's objects, and its models at astropy's times."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy import units
from astropy.time import Time, TimeDelta

from transitsig.core.arrays import Floats, Records
from transitsig.core.errors import InputError
from transitsig.core.values import Number, checked
from transitsig.results.photometry import Photometry

if TYPE_CHECKING:
    from lightkurve import FoldedLightCurve, LightCurve

_FORMATS = {2454833.0: "bkjd", 2457000.0: "btjd", 2400000.5: "mjd"}  # by time offset
_INSTANT = 0.01  # seconds


def flattened_lightcurve(data: Photometry) -> LightCurve:
    from lightkurve import LightCurve

    points = data.flattened()
    columns = {"time": _as_time(points["time"], data), **_columns(points)}
    return LightCurve(columns, meta=_meta(data), copy=False)


def folded_lightcurve(data: Photometry, number: int) -> FoldedLightCurve:
    """As `LightCurve.fold` makes it, which itself cannot follow a transit that wanders."""
    from lightkurve import FoldedLightCurve

    points, ephemeris = data.folded(number), data.signal(number).ephemeris
    columns = {
        "time": TimeDelta(points["phase_days"], format="jd", scale="tdb"),
        "time_original": _as_time(points["time"], data),
        **_columns(points),
    }
    meta = _meta(data) | {
        "PERIOD": ephemeris.period * units.day,
        "EPOCH_TIME": _as_time(ephemeris.epoch, data),
        "EPOCH_PHASE": 0 * units.day,
        "WRAP_PHASE": None,
        "NORMALIZE_PHASE": False,
    }
    return FoldedLightCurve(columns, meta=meta, copy=False)


def model(data: Photometry, number: int, time: Any, exposure: Any) -> Floats:
    """See `SearchResult.model`."""
    signal, times = data.signal(number), _input_time(time, data)
    known = np.isfinite(times)
    if exposure is None:
        lengths = data.exposure_at(times[known])
    else:
        seconds = checked("exposure", Number("SECONDS", least=0, unit="s"), exposure)
        lengths = np.full(known.sum(), max(seconds, _INSTANT) / 86400)
    flux = np.full(times.shape, np.nan)
    flux[known] = 1 + signal.flux(times[known], lengths)
    return flux


def _input_time(time: Any, data: Photometry) -> Floats:
    """Numbers are input times already."""
    if isinstance(time, Time):
        jd = time.tdb
        return np.asarray((jd.jd1 - _offset(data)) + jd.jd2)
    try:
        return np.asarray(units.Quantity(time, units.day, float).value)
    except (TypeError, ValueError) as error:
        raise InputError(f"times must be numbers in days or an astropy Time: {error}") from None


def _as_time(time: Floats | float, data: Photometry) -> Time:
    """Whose `.value` is the input time wherever astropy or lightkurve has a format for it."""
    offset = _offset(data)
    if offset in _FORMATS:
        return Time(time, format=_FORMATS[offset], scale="tdb")
    return Time(time, offset, format="jd", scale="tdb")


def _offset(data: Photometry) -> float:
    """lightkurve too calls times of unknown origin Julian dates."""
    offset = data.target["time_offset_days"]
    return 0.0 if math.isnan(offset) else offset


def _columns(points: Records) -> dict[str, Any]:
    relative = ("flux", "flux_err", "model", "trend")
    return {
        **{name: units.Quantity(points[name]) for name in relative},
        "exposure_days": points["exposure_days"] * units.day,
        "defect": points["defect"].copy(),
    }


def _meta(data: Photometry) -> dict[str, Any]:
    name = data.target["target"]
    return {"OBJECT": name, "LABEL": name, "NORMALIZED": True}
