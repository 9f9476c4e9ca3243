"""One star's photometry, as every reader delivers it."""

from dataclasses import dataclass, field, replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.star import CatalogueValues


@dataclass(frozen=True)
class Segment:
    """A stretch with one cadence and one normalisation: a quarter, campaign or sector."""

    time: Floats  # days, float64, finite and strictly increasing
    flux: Floats  # relative to the segment's level, so around zero; a transit is negative
    cadence: float  # days
    mission: str = ""  # "Kepler", "K2", "TESS", or empty when the input does not say
    label: str = ""
    centroid: Floats | None = None  # (2, points) in pixels; may hold NaN
    pointing: Floats | None = None  # the same for the spacecraft's drift, while still in the flux
    momentum_dumps: Floats = field(default_factory=lambda: np.empty(0))  # times
    flux_err: Floats | None = None  # positive and finite; only their ratios count
    exposure: float | None = None  # days, where it is known to be shorter than the cadence

    def select(self, keep: Booleans) -> Segment:
        """The same segment with only these points."""
        return replace(
            self,
            time=self.time[keep],
            flux=self.flux[keep],
            flux_err=None if self.flux_err is None else self.flux_err[keep],
            centroid=None if self.centroid is None else self.centroid[:, keep],
            pointing=None if self.pointing is None else self.pointing[:, keep],
        )


@dataclass(frozen=True)
class Provenance:
    """Where the points came from, for the `targets` table.

    Inputs and checksums list every file read; the rest list those whose points were used.
    """

    inputs: tuple[str, ...] = ()
    checksums: tuple[str, ...] = ()  # SHA-256
    products: tuple[str, ...] = ()
    flux_columns: tuple[str, ...] = ()
    quality_masks: tuple[int, ...] = ()
    points_dropped: int = 0
    points_filled: int = 0  # those of them that were made up to fill gaps
    error_columns: tuple[str, ...] = ()
    dilutions: tuple[float, ...] = ()  # other stars' share of the light, now removed
    dilution_sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class LightCurve:
    """Segments in time order, none overlapping, on one time scale."""

    target: str
    segments: tuple[Segment, ...]
    time_offset: float = np.nan  # time + time_offset is BJD_TDB; NaN when unknown
    catalogue: CatalogueValues = field(default_factory=CatalogueValues)
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def baseline(self) -> float:
        return float(self.segments[-1].time[-1] - self.segments[0].time[0])

    @property
    def points(self) -> int:
        return sum(len(segment.time) for segment in self.segments)
