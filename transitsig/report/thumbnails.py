"""Each signal's fold as a line of characters, which a survey's page draws for itself."""

from typing import Any

import numpy as np
from scipy.ndimage import median

from transitsig.core.arrays import Floats, Records
from transitsig.results.photometry import Photometry
from transitsig.results.result import SearchResult, assemble

_BINS = 41
_REACH = 2.0  # durations on each side
_LOWEST, _LEVELS, _NO_DATA = ord("?"), 63, " "  # the page's script reads them so


def signal_key(row: Any) -> str:
    """Tells a star's signals apart: a candidate's number, or a single transit's time."""
    return f"single {row['time']:.3f}" if "time" in row.dtype.names else str(row["candidate"])


def thumbnails(result: SearchResult) -> Records:
    data, curves = Photometry(result, binned=True), {}
    for signal in data.detected:
        reach = min(_REACH * signal.ephemeris.duration, signal.ephemeris.period / 2)
        fold = data.folded(signal.number)
        fold = fold[~(fold["defect"] & (fold["flux"] > 1))]  # a flare would set the scale
        curves[str(signal.number)] = as_text(fold["phase_days"] / reach, fold["flux"])
    for row in result.tables["single_transits"]:
        reach = _REACH * row["duration_hours"] / 24
        curves[signal_key(row)] = as_text((data.time - row["time"]) / reach, data.residual)
    texts = {"signal": list(curves), "curve": list(curves.values())}
    return assemble({name: np.array(values, str) for name, values in texts.items()})


def as_text(place: Floats, flux: Floats) -> str:
    """The median flux in bins from −1 to 1, scaled to its own range."""
    shown = abs(place) < 1
    if not shown.any():
        return ""
    bins = ((place[shown] + 1) / 2 * _BINS).astype(int).clip(max=_BINS - 1)
    filled = np.unique(bins)
    medians = median(flux[shown], bins, filled)
    levels = np.rint(_LEVELS * (medians - medians.min()) / (np.ptp(medians) or 1)).astype(int)
    letters = np.full(_BINS, _NO_DATA)
    letters[filled] = [chr(_LOWEST + level) for level in levels]
    return "".join(letters)
