"""Each signal's fold as a line of characters, which a survey's page draws for itself."""

from typing import Any

import numpy as np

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
        curves[str(signal.number)] = as_text(fold["phase_days"] / reach, fold["flux"])
    for row in result.tables["single_transits"]:
        reach = _REACH * row["duration_hours"] / 24
        curves[signal_key(row)] = as_text((data.time - row["time"]) / reach, data.residual)
    texts = {"signal": list(curves), "curve": list(curves.values())}
    return assemble({name: np.array(values, str) for name, values in texts.items()})


def as_text(place: Floats, flux: Floats) -> str:
    """The mean flux in bins from −1 to 1, scaled to its own range."""
    count, total = (np.histogram(place, _BINS, (-1, 1), weights=w)[0] for w in (None, flux))
    if not count.any():
        return ""
    means = total[count > 0] / count[count > 0]
    levels = np.rint(_LEVELS * (means - means.min()) / (np.ptp(means) or 1)).astype(int)
    letters = np.full(_BINS, _NO_DATA)
    letters[count > 0] = [chr(_LOWEST + level) for level in levels]
    return "".join(letters)
