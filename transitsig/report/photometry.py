"""The stored light curve and the tabulated signals, in the units of the pictures."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.columns import columns_of
from transitsig.inference.fit_result import TransitFit
from transitsig.report.numbers import time_scale, with_minus
from transitsig.results.result import SearchResult

_SIGMA_PER_MEDIAN = 1.4826  # of absolute values


def fit_of(row: Any) -> TransitFit:
    """The model is rebuilt from the row, so a picture shows exactly the tabulated values."""
    return TransitFit(**{item.name: float(row[item.name]) for item in columns_of(TransitFit)})


def varies_in_time(row: Any) -> bool:
    return "timing_variations" in row["flags"].split(",")


@dataclass(frozen=True)
class Photometry:
    """Fluxes are in ppm."""

    result: SearchResult

    @property
    def target(self) -> Any:
        return self.result.tables["targets"][0]

    @property
    def name(self) -> str:
        name = " ".join(self.target["target"].split())
        return name if len(name) <= 50 else name[:49] + "…"

    @property
    def time_label(self) -> str:
        return f"Time ({with_minus(time_scale(self.target['time_offset_days']))})"

    @property
    def signals(self) -> Any:
        """The significant rows of `candidates`."""
        rows = self.result.tables["candidates"]
        return rows[rows["disposition"] != "not_significant"]

    @property
    def curve(self) -> Any:
        return self.result.curves["light_curve"]

    @property
    def time(self) -> Floats:
        return self.curve["time"]

    @cached_property
    def detrended(self) -> Floats:
        return 1e6 * (self.curve["flux"].astype(float) - self.curve["trend"])

    @cached_property
    def models(self) -> dict[int, Floats]:
        exposures = self.curve["exposure_days"]
        models = {}
        for row in self.signals:
            fit, time, model = fit_of(row), self.aligned(row, self.time), np.zeros(len(self.time))
            for exposure in np.unique(exposures):
                alike = exposures == exposure
                model[alike] = 1e6 * fit.flux(time[alike], float(exposure))
            models[int(row["candidate"])] = model
        return models

    @cached_property
    def residual(self) -> Floats:
        return self.detrended - sum(self.models.values())

    @cached_property
    def scatter(self) -> float:
        return float(_SIGMA_PER_MEDIAN * np.median(abs(self.residual - np.median(self.residual))))

    @cached_property
    def exposure(self) -> float:
        """The commonest one, for drawing a model as a line."""
        return float(np.median(self.curve["exposure_days"]))

    def transits_of(self, row: Any) -> Any:
        transits = self.result.tables["transits"]
        return transits[transits["candidate"] == row["candidate"]]

    def aligned(self, row: Any, time: Floats) -> Floats:
        """Times less the measured delay of the nearest transit, if the signal's timing varies."""
        transits = self.transits_of(row)
        if not (varies_in_time(row) and len(transits)):
            return time
        delays = np.nan_to_num(transits["timing_offset_minutes"]) / 1440
        return time - np.interp(fit_of(row).ephemeris.number(time), transits["number"], delays)

    def isolated(self, own: Booleans) -> Booleans:
        """Points free of defects and of what the search cut out, save a signal's `own` points."""
        return np.where(self.curve["removed"], own, ~self.curve["defect"])


def binned(x: Floats, y: Floats, width: float) -> tuple[Floats, Floats, Floats]:
    """Mean x, mean y and its error, in bins centred on zero."""
    _, index, count = np.unique(np.rint(x / width), return_inverse=True, return_counts=True)
    # The typical step between neighbours, which a steep ingress does not inflate.
    steps = abs(np.diff(y[np.argsort(x)]))
    scatter = _SIGMA_PER_MEDIAN * np.median(steps) / np.sqrt(2) if len(steps) else 0.0
    return np.bincount(index, x) / count, np.bincount(index, y) / count, scatter / np.sqrt(count)
