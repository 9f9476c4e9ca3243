"""The likelihood near one model of a transit train, under the star's learned noise.

Applying C⁻¹ to a vector costs a Fourier transform of the whole light curve, so it is done for
four vectors only: the model, and its change with duration, with ingress and with time. That
gives the exact gradient, and the exact curvature in the directions that matter. Other
directions get white-noise curvature, which changes the path of the fit but not where it ends.
"""

from dataclasses import dataclass

import numpy as np

from transitsig.arrays import Floats, Integers
from transitsig.inference.fit_profile import Profiles
from transitsig.noise.events import Events

_BINS = 40  # from mid-transit to one duration away
_OUTLIER_SIGMA = 4.0
_MOST_OUTLIERS = 0.02  # share of the cells; more than that is a fault of the model


@dataclass(frozen=True)
class Folded:
    """χ²(model + δ) − χ²(model) = δ·curvature·δ − 2 δ·pull, for δ given at binned |offsets|."""

    offset: Floats
    exposure: Floats
    curvature: Floats
    pull: Floats


@dataclass(frozen=True)
class Neighbourhood:
    """One model's residuals. A quantity's best change is its pull over its weight."""

    cells: Integers  # the usable cells in and around the transits
    transit: Integers  # which transit each belongs to
    offset: Floats
    exposure: Floats
    basis: Floats  # (4, cells): the model, and its change with duration, ingress and delay
    weighed: Floats  # C⁻¹ basis
    residual: Floats  # C⁻¹ (data − model)
    transits: int
    duration: float

    def per_transit(self, values: Floats) -> Floats:
        return np.bincount(self.transit, values, self.transits)

    def depths(self) -> tuple[Floats, Floats]:
        """Pull and weight of each transit's depth, as a fraction of the model's."""
        return self._pull_and_weight(0)

    def delays(self) -> tuple[Floats, Floats]:
        """Pull and weight of each transit's delay in days."""
        return self._pull_and_weight(3)

    def delay_coupling(self) -> Floats:
        """(3, transits): curvature between the shape and each delay. Zero for whole transits."""
        return np.array([self.per_transit(self.basis[3] * row) for row in self.weighed[:3]])

    def shape_curvature(self) -> Floats:
        curvature = self.basis[:3] @ self.weighed[:3].T
        return (curvature + curvature.T) / 2

    def fold(self, delays: Floats, lost_curvature: Floats) -> Folded:
        """Bin by distance from mid-transit, once each transit has been moved by its delay."""
        kinds = np.rint(10 * np.log(self.exposure / self.exposure.min())).astype(np.intp)
        place = np.minimum(abs(self.offset) / self.duration * _BINS, _BINS).astype(np.intp)
        place += kinds * (_BINS + 1)
        filled = np.bincount(place) > 0
        bins = (filled.cumsum() - 1)[place]
        counts = np.bincount(bins)

        def mean(values: Floats) -> Floats:
            return np.bincount(bins, values) / counts

        basis = np.array([mean(row) for row in self.basis[:3]])
        exact = self.shape_curvature()
        white = np.bincount(bins, self.exposure)
        white *= exact[2, 2] / (self.basis[2] ** 2 @ self.exposure)
        gram = (basis * white) @ basis.T
        project = np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ (basis * white)
        values, axes = np.linalg.eigh(exact - lost_curvature)
        exact = (axes * np.maximum(values, 0)) @ axes.T
        residual = self.residual - self.weighed[3] * delays[self.transit]
        return Folded(
            mean(abs(self.offset)),
            mean(self.exposure),
            np.diag(white) + project.T @ (exact - gram) @ project,
            np.bincount(bins, residual),
        )

    def _pull_and_weight(self, row: int) -> tuple[Floats, Floats]:
        weight = self.per_transit(self.basis[row] * self.weighed[row])
        return self.per_transit(self.basis[row] * self.residual), np.maximum(weight, 0)


def cells_near(events: Events, times: Floats, reach: float) -> tuple[Integers, Integers]:
    """The usable cells within reach of sorted times, and the nearest time of each."""
    time = events.noise.cells.time
    first, last = np.searchsorted(time, times - reach), np.searchsorted(time, times + reach)
    halfway = np.searchsorted(time, (times[1:] + times[:-1]) / 2)
    first[1:], last[:-1] = np.maximum(first[1:], halfway), np.minimum(last[:-1], halfway)
    counts = last - first
    transit = np.repeat(np.arange(len(times)), counts)
    cells = np.arange(len(transit)) + (last - counts.cumsum())[transit]
    usable = events.noise.usable[cells]
    return cells[usable], transit[usable]


def expand(events: Events, times: Floats, model: Profiles, smoothing: float) -> Neighbourhood:
    """Expand χ² about one profile at these mid-times. Slopes are taken over ± `smoothing` days."""
    duration = float(model.duration[0])
    cells, transit = cells_near(events, times, duration + events.noise.cells.exposure.max())
    offset = events.noise.cells.time[cells] - times[transit]
    exposure = events.noise.cells.exposure[cells]
    flux, early, late = (
        model.flux(offset + shift, exposure)[0] for shift in (0, smoothing, -smoothing)
    )
    delayed = (late - early) / (2 * smoothing)
    blurred = model.flux(offset, exposure + duration / 5)[0] - flux
    basis = np.array([flux, offset * delayed, blurred, delayed])
    weighed = events.weigh(cells, basis, duration)
    residual = events.weighted(cells, duration) - weighed[0]
    outliers = _outliers(events, cells, residual, duration, delayed * duration / 50)
    if outliers.any():
        residual -= events.weigh(cells, outliers[None], duration)[0]
    return Neighbourhood(
        cells, transit, offset, exposure, basis, weighed, residual, len(times), duration
    )


def _outliers(
    events: Events, cells: Integers, residual: Floats, duration: float, leeway: Floats
) -> Floats:
    """How far off each isolated outlier is. Inside a deep transit only a model reveals them."""
    noise = events.noise
    diagonal = np.array([spectrum.toeplitz[spectrum.order] for spectrum in noise.spectra])
    weight = diagonal[noise.cells.group[cells]]
    weight = weight * events.inverse_variance(noise.cells.time[cells], duration)
    excess = residual / weight
    sigma = abs(excess) * np.sqrt(weight)
    sigma /= np.hypot(max(1.48 * np.median(sigma), 1), leeway * np.sqrt(weight))
    signed = np.pad(np.sign(excess) * sigma, 1)
    neighbours = np.array([signed[:-2], signed[2:]]) * np.sign(excess)
    far = (sigma > _OUTLIER_SIGMA) & (abs(neighbours) < sigma).all(axis=0)
    if far.sum() > max(_MOST_OUTLIERS * len(cells), 2):
        return np.zeros(len(cells))
    return excess * (far & (neighbours < _OUTLIER_SIGMA / 2).all(axis=0))
