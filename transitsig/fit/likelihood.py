"""The likelihood near one model of a transit train, under the star's learned noise.

Applying C⁻¹ to a vector costs a pass over the whole light curve, so it is done for the
model alone. That gives the exact gradient, which decides where the fit ends. The curvature is
taken transit by transit in the directions that matter: depth, duration, ingress and time. Other
directions get white-noise curvature.
"""

from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.events.matched_filter import Events
from transitsig.fit.outliers import find_outliers
from transitsig.fit.profile import Profiles

_PHASES = 40  # in one duration
_PAIRS = np.triu_indices(4)
_TIME_STEP = 0.01  # durations, for slopes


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

    bins: Integers  # the usable bins in and around the transits
    transit: Integers  # which transit each belongs to
    offset: Floats
    exposure: Floats
    basis: Floats  # (4, bins): the model, and its change with duration, ingress and delay
    curvature: Floats  # (4, 4, transits): basis · C⁻¹ basis
    residual: Floats  # C⁻¹ (data − outliers − model), at every bin of the light curve
    weighed: Floats  # C⁻¹ model, at every bin
    outliers: Floats  # at every bin; nearly all zero
    duration: float

    def depths(self) -> tuple[Floats, Floats]:
        """Pull and weight of each transit's depth, as a fraction of the model's."""
        return self._pull_and_weight(0)

    def delays(self) -> tuple[Floats, Floats]:
        """Pull and weight of each transit's delay in days."""
        return self._pull_and_weight(3)

    @property
    def delay_coupling(self) -> Floats:
        """(3, transits): curvature between the shape and each delay. Zero for whole transits."""
        return self.curvature[3, :3]

    @property
    def shape_curvature(self) -> Floats:
        return self.curvature[:3, :3].sum(axis=2)

    def fold(self, delays: Floats, lost_curvature: Floats) -> Folded:
        """Bin by distance from mid-transit, once each transit has been moved by its delay."""
        kinds = np.rint(10 * np.log(self.exposure / self.exposure.min())).astype(np.intp)
        place = np.minimum(abs(self.offset) / self.duration * _PHASES, _PHASES).astype(np.intp)
        place += kinds * (_PHASES + 1)
        filled = np.bincount(place) > 0
        phases = (filled.cumsum() - 1)[place]
        counts = np.bincount(phases)

        def mean(values: Floats) -> Floats:
            return np.bincount(phases, values) / counts

        basis = np.array([mean(row) for row in self.basis[:3]])
        exact = self.shape_curvature
        white = np.bincount(phases, self.exposure)
        white *= exact[2, 2] / max(self.basis[2] ** 2 @ self.exposure, 1e-300)
        gram = (basis * white) @ basis.T
        values, axes = np.linalg.eigh(gram)
        inverse = (values > 1e-10 * values[-1]) / np.maximum(values, 1e-300)
        project = (axes * inverse) @ axes.T @ (basis * white)
        values, axes = np.linalg.eigh(exact - lost_curvature)
        exact = (axes * np.maximum(values, 0)) @ axes.T
        return Folded(
            mean(abs(self.offset)),
            mean(self.exposure),
            np.diag(white) + project.T @ (exact - gram) @ project,
            np.bincount(phases, self.residual[self.bins]) - self.delay_coupling @ delays @ project,
        )

    def _pull_and_weight(self, row: int) -> tuple[Floats, Floats]:
        weight, pulls = self.curvature[row, row], self.basis[row] * self.residual[self.bins]
        return np.bincount(self.transit, pulls, len(weight)), weight


def expand(events: Events, times: Floats, model: Profiles, outliers: Floats) -> Neighbourhood:
    """Expand χ² about one profile at these mid-times, starting from the outliers known so far."""
    duration = float(model.duration[0])
    bins, transit = events.bins.around(times, 0.8 * duration + events.series.step / 2)
    usable = events.noise.usable[bins]
    bins, transit = bins[usable], transit[usable]
    offset, exposure = events.bins.time[bins] - times[transit], events.bins.exposure[bins]
    if not len(bins):
        nothing, residual = np.zeros(len(outliers)), events.weighted(duration)
        shapes = np.empty((4, 0)), np.zeros((4, 4, len(times)))
        return Neighbourhood(
            bins, transit, offset, exposure, *shapes, residual, nothing, nothing, duration
        )
    step = _TIME_STEP * duration
    flux, early, late, blurred = model.flux(
        np.concatenate([offset, offset + step, offset - step, offset]),
        np.concatenate([exposure, exposure, exposure, exposure + duration / 5]),
    ).reshape(4, -1)
    delayed = (late - early) / (2 * step)
    basis = np.array([flux, offset * delayed, blurred - flux, delayed])

    known, signal = outliers[bins], np.zeros(len(outliers))
    signal[bins] = flux + known
    weighed = events.weigh(signal, duration)
    residual = events.weighted(duration) - weighed
    found = find_outliers(events, bins, residual[bins], known, duration, 2 * step * delayed)
    outliers = np.zeros(len(outliers))
    if ((found == 0) == (known == 0)).all():
        outliers[bins] = known
    else:
        outliers[bins] = found
        signal[bins] = found - known
        residual -= events.weigh(signal, duration)

    curvature = _curvature(events, len(times), bins, transit, basis, duration)
    # The noise may remember one transit at the next, which matters to the two slow directions.
    whole = flux @ weighed[bins] / max(curvature[0, 0].sum(), 1e-30)
    coupling = np.sqrt([whole, whole, 1, 1]) if whole > 0 else np.ones(4)
    curvature *= np.outer(coupling, coupling)[..., None]
    return Neighbourhood(
        bins, transit, offset, exposure, basis, curvature, residual, weighed, outliers, duration
    )


def _curvature(
    events: Events,
    count: int,
    bins: Integers,
    transit: Integers,
    basis: Floats,
    duration: float,
) -> Floats:
    """u·C⁻¹v within each transit, as half of (u + v)² − u² − v²."""
    first = bins[np.minimum(np.searchsorted(transit, np.arange(count)), len(bins) - 1)]
    place, size = bins - first[transit], np.linalg.norm(basis, axis=1) + 1e-30
    windows = np.zeros((count, 4, place.max() + 1))
    windows[transit, :, place] = basis.T / size
    row, column = _PAIRS
    sums = windows[:, row] + windows[:, column]
    squares = events.information(first.repeat(len(row)), sums.reshape(-1, sums.shape[2]), duration)
    squares = squares.reshape(count, -1).T
    own = squares[row == column] / 4
    curvature = np.empty((4, 4, count))
    curvature[row, column] = curvature[column, row] = (squares - own[row] - own[column]) / 2
    return curvature * np.outer(size, size)[..., None]
