"""The binned light curve and the tabulated signals, as the pages need them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.report.numbers import time_scale, with_minus
from transitsig.results.photometry import Photometry, robust_scatter
from transitsig.results.signal import Signal


@dataclass(frozen=True)
class PageData(Photometry):
    binned: bool = True

    @property
    def name(self) -> str:
        name = " ".join(self.target["target"].split())
        return name if len(name) <= 50 else name[:49] + "…"

    @property
    def time_label(self) -> str:
        return f"Time ({with_minus(time_scale(self.target['time_offset_days']))})"

    @property
    def signals_with_pages(self) -> list[Signal]:
        if self.result.settings.extra_peaks:
            return self.signals
        return [signal for signal in self.signals if signal.is_significant or signal.is_targeted]

    @cached_property
    def scatter(self) -> float:
        return robust_scatter(self.residual - np.median(self.residual))

    @cached_property
    def usual_exposure(self) -> float:
        """For drawing a model as a line."""
        return float(np.median(self.exposure))


def binned(x: Floats, y: Floats, width: float) -> tuple[Floats, Floats, Floats]:
    """Mean x, mean y and its error, in bins centred on zero."""
    _, index, count = np.unique(np.rint(x / width), return_inverse=True, return_counts=True)
    # The typical step between neighbours, which a steep ingress does not inflate.
    scatter = robust_scatter(np.diff(y[np.argsort(x)])) / np.sqrt(2)
    return np.bincount(index, x) / count, np.bincount(index, y) / count, scatter / np.sqrt(count)
