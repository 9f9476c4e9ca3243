"""The photometry that a result keeps, and what is left of it without the star and the signals."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, Records
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve, Segment
from transitsig.results.curves import STORED
from transitsig.results.result import SearchResult, assemble, records
from transitsig.results.signal import Signal, numbered, rows_of, signals_of

REACH = 1.75  # durations on each side of an eclipse that count as its own
_SIGMA_PER_MEDIAN = 1.4826  # of absolute values

_log = logging.getLogger(__name__)


def photometry_curves(segments: Sequence[Segment]) -> dict[str, Records]:
    """The curves that keep the input's own cadence. Give the segments as they were searched."""
    sizes = [len(segment.time) for segment in segments]
    points = np.empty(sum(sizes), [("time", "f8"), ("flux", "f4"), ("flux_err", "f4")])
    start, rows = 0, []
    for segment, size in zip(segments, sizes, strict=True):
        own, start = points[start : start + size], start + size
        own["time"], own["flux"] = segment.time, segment.flux
        own["flux_err"] = np.nan if segment.flux_err is None else segment.flux_err
        rows.append(
            {
                "points": size,
                "mission": segment.mission,
                "cadence_days": segment.cadence,
                "exposure_days": segment.exposure or segment.cadence,
            }
        )
    return {"photometry": points, "segments": records(STORED["segments"], rows)}


def robust_scatter(values: Floats) -> float:
    """The standard deviation of normal values around zero, whatever their outliers."""
    return float(_SIGMA_PER_MEDIAN * np.median(abs(values))) if len(values) else 0.0


@dataclass(frozen=True)
class Photometry:
    """One star's points, at the input's cadence or as the search binned them. Flux is relative."""

    result: SearchResult
    binned: bool = False

    def __post_init__(self) -> None:
        if "light_curve" not in self.result.curves:
            raise InputError("this result holds no light curve; open one star's own result")
        if not (self.binned or "photometry" in self.result.curves):
            _log.warning("This result is from release 0.1, which kept only the binned light curve.")
            object.__setattr__(self, "binned", True)

    @cached_property
    def target(self) -> dict[str, Any]:
        return next(rows_of(self.result.tables["targets"]))

    @cached_property
    def signals(self) -> list[Signal]:
        """Every row of `candidates`."""
        return signals_of(self.result)

    @cached_property
    def detected(self) -> list[Signal]:
        return [signal for signal in self.signals if signal.is_detected]

    def signal(self, number: int) -> Signal:
        return numbered(self.signals, number)[0]

    @property
    def bins(self) -> Records:
        return self.result.curves["light_curve"]

    @cached_property
    def segments(self) -> list[Segment]:
        if self.binned:
            changes = np.flatnonzero(np.diff(self.bins["exposure_days"])) + 1
            return [
                Segment(
                    part["time"].copy(), part["flux"].astype(float), float(part[0]["exposure_days"])
                )
                for part in np.split(self.bins, changes)
            ]
        listed = self.result.curves["segments"]
        parts = np.split(self.result.curves["photometry"], np.cumsum(listed["points"])[:-1])
        return [
            Segment(
                part["time"].copy(),
                part["flux"].astype(float),
                row["cadence_days"],
                row["mission"],
                flux_err=None if np.isnan(part["flux_err"][0]) else part["flux_err"].astype(float),
                exposure=row["exposure_days"],
            )
            for part, row in zip(parts, rows_of(listed), strict=True)
        ]

    @cached_property
    def time(self) -> Floats:
        return np.concatenate([segment.time for segment in self.segments])

    @cached_property
    def flux(self) -> Floats:
        return np.concatenate([segment.flux for segment in self.segments])

    @cached_property
    def exposure(self) -> Floats:
        return np.concatenate(
            [np.full(len(s.time), s.exposure or s.cadence) for s in self.segments]
        )

    @cached_property
    def trend(self) -> Floats:
        return np.interp(self.time, self.bins["time"], self.bins["trend"])

    @cached_property
    def detrended(self) -> Floats:
        return self.flux - self.trend

    @cached_property
    def defect(self) -> Booleans:
        return self.bins["defect"][self._bin]

    @cached_property
    def models(self) -> dict[int, Floats]:
        """Of the detected signals, by number."""
        return {signal.number: signal.flux(self.time, self.exposure) for signal in self.detected}

    @cached_property
    def residual(self) -> Floats:
        return self.detrended - sum(self.models.values())

    @cached_property
    def error(self) -> Floats:
        """The input's errors in proportion, scaled in each segment to the steps between points."""
        errors = []
        for segment, residual in zip(self.segments, self._split(self.residual), strict=True):
            given = np.ones(len(residual)) if segment.flux_err is None else segment.flux_err
            steps = np.diff(residual) / np.hypot(given[1:], given[:-1])
            errors.append(
                given * (robust_scatter(steps) or robust_scatter(self.residual / given[0]))
            )
        return np.concatenate(errors)

    def others(self, signal: Signal) -> Floats:
        """The models of all detected signals but this one."""
        models = (model for number, model in self.models.items() if number != signal.number)
        return sum(models, np.zeros(len(self.time)))

    def alone(self, signal: Signal) -> LightCurve:
        """The light curve as it was searched, less the models of the other signals."""
        parts = zip(self.segments, self._split(self.flux - self.others(signal)), strict=True)
        segments = tuple(replace(segment, flux=flux) for segment, flux in parts)
        return LightCurve(self.target["target"], segments, self.target["time_offset_days"])

    def is_cut_out(self, signal: Signal) -> Booleans:
        """Points that the search cut out for the sake of another signal, such as a masked one."""
        cut = self.bins["removed"][self._bin]
        time = self.time[cut]
        own = abs(signal.offset(time)) < REACH * signal.ephemeris.duration
        hours = 24 * abs(signal.offset_from_secondary(time))
        cut[cut] = ~(own | (hours < REACH * signal.row["secondary_duration_hours"]))
        return cut

    def flattened(self) -> Records:
        return assemble(self._columns(self.detrended, self.detrended - self.residual))

    def folded(self, number: int) -> Records:
        """In order of phase."""
        signal = self.signal(number)
        own = self.models.get(number)
        model = signal.flux(self.time, self.exposure) if own is None else own
        columns = {"phase_days": signal.offset(self.time)}
        columns |= self._columns(self.detrended - self.others(signal), model)
        kept = np.flatnonzero(~self.is_cut_out(signal))
        order = kept[np.argsort(columns["phase_days"][kept], kind="stable")]
        return assemble({name: values[order] for name, values in columns.items()})

    def exposure_at(self, time: Floats) -> Floats:
        """That of the segment in progress, or of the last one before."""
        starts = [segment.time[0] - segment.cadence / 2 for segment in self.segments[1:]]
        lengths = np.array([segment.exposure or segment.cadence for segment in self.segments])
        return lengths[np.searchsorted(starts, time)]

    def _columns(self, flux: Floats, model: Floats) -> dict[str, Floats]:
        return {
            "time": self.time,
            "time_bjd": self.time + self.target["time_offset_days"],
            "flux": 1 + flux,
            "flux_err": self.error,
            "model": 1 + model,
            "trend": self.trend,
            "exposure_days": self.exposure,
            "defect": self.defect,
        }

    def _split(self, values: Floats) -> list[Floats]:
        return np.split(
            values, np.cumsum([len(segment.time) for segment in self.segments[:-1]]).astype(int)
        )

    @cached_property
    def _bin(self) -> Integers:
        """The nearest to each point."""
        middles = self.bins["time"]
        return np.rint(np.interp(self.time, middles, np.arange(len(middles)))).astype(np.intp)
