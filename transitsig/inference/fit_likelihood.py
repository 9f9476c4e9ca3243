"""The likelihood near one model of a transit train, under the star's learned noise.

Applying C⁻¹ to a vector costs Fourier transforms of the whole light curve, so it is done for the
model alone. That gives the exact gradient, which decides where the fit ends. The curvature is
taken transit by transit in the directions that matter: depth, duration, ingress and time. Other
directions get white-noise curvature.
"""

from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats, Integers
from transitsig.inference.fit_outliers import find_outliers
from transitsig.inference.fit_profile import Profiles
from transitsig.noise.cells import ranges
from transitsig.noise.event_kernels import measure_models
from transitsig.noise.events import Events

_BINS = 40  # in one duration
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

    cells: Integers  # the usable cells in and around the transits
    transit: Integers  # which transit each belongs to
    offset: Floats
    exposure: Floats
    basis: Floats  # (4, cells): the model, and its change with duration, ingress and delay
    curvature: Floats  # (4, 4, transits): basis · C⁻¹ basis
    residual: Floats  # C⁻¹ (data − outliers − model), at every cell of the light curve
    outliers: Floats  # at every cell; nearly all zero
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
        place = np.minimum(abs(self.offset) / self.duration * _BINS, _BINS).astype(np.intp)
        place += kinds * (_BINS + 1)
        filled = np.bincount(place) > 0
        bins = (filled.cumsum() - 1)[place]
        counts = np.bincount(bins)

        def mean(values: Floats) -> Floats:
            return np.bincount(bins, values) / counts

        basis = np.array([mean(row) for row in self.basis[:3]])
        exact = self.shape_curvature
        white = np.bincount(bins, self.exposure)
        white *= exact[2, 2] / (self.basis[2] ** 2 @ self.exposure)
        gram = (basis * white) @ basis.T
        project = np.linalg.pinv(gram, rcond=1e-10, hermitian=True) @ (basis * white)
        values, axes = np.linalg.eigh(exact - lost_curvature)
        exact = (axes * np.maximum(values, 0)) @ axes.T
        return Folded(
            mean(abs(self.offset)),
            mean(self.exposure),
            np.diag(white) + project.T @ (exact - gram) @ project,
            np.bincount(bins, self.residual[self.cells]) - self.delay_coupling @ delays @ project,
        )

    def _pull_and_weight(self, row: int) -> tuple[Floats, Floats]:
        weight, pulls = self.curvature[row, row], self.basis[row] * self.residual[self.cells]
        return np.bincount(self.transit, pulls, len(weight)), weight


def expand(events: Events, times: Floats, model: Profiles, outliers: Floats) -> Neighbourhood:
    """Expand χ² about one profile at these mid-times, starting from the outliers known so far."""
    duration, everywhere = float(model.duration[0]), np.arange(len(outliers))
    reach = 0.8 * duration + events.noise.cells.exposure.max()
    cells, transit = _cells_near(events, times, reach)
    offset = events.noise.cells.time[cells] - times[transit]
    exposure = events.noise.cells.exposure[cells]
    step = _TIME_STEP * duration
    flux, early, late, blurred = model.flux(
        np.concatenate([offset, offset + step, offset - step, offset]),
        np.concatenate([exposure, exposure, exposure, exposure + duration / 5]),
    ).reshape(4, -1)
    delayed = (late - early) / (2 * step)
    basis = np.array([flux, offset * delayed, blurred - flux, delayed])

    known, signal = outliers[cells], np.zeros(len(outliers))
    signal[cells] = flux + known
    weighed = events.weigh(everywhere, signal, duration)
    residual = events.weighted(everywhere, duration) - weighed
    found = find_outliers(events, cells, residual[cells], known, duration, 2 * step * delayed)
    outliers = np.zeros(len(outliers))
    if ((found == 0) == (known == 0)).all():
        outliers[cells] = known
    else:
        outliers[cells] = found
        signal[cells] = found - known
        residual -= events.weigh(everywhere, signal, duration)

    curvature = _curvature(events, times, cells, transit, basis, duration)
    # The noise may remember one transit at the next, which matters to the two slow directions.
    whole = flux @ weighed[cells] / max(curvature[0, 0].sum(), 1e-30)
    coupling = np.sqrt([whole, whole, 1, 1]) if whole > 0 else np.ones(4)
    curvature *= np.outer(coupling, coupling)[..., None]
    return Neighbourhood(
        cells, transit, offset, exposure, basis, curvature, residual, outliers, duration
    )


def _cells_near(events: Events, times: Floats, reach: float) -> tuple[Integers, Integers]:
    """The usable cells within reach of sorted times, and the nearest time of each."""
    time = events.noise.cells.time
    first, stop = np.searchsorted(time, times - reach), np.searchsorted(time, times + reach)
    halfway = np.searchsorted(time, (times[1:] + times[:-1]) / 2)
    first[1:], stop[:-1] = np.maximum(first[1:], halfway), np.minimum(stop[:-1], halfway)
    cells, transit = ranges(first, stop), np.repeat(np.arange(len(times)), stop - first)
    usable = events.noise.usable[cells]
    return cells[usable], transit[usable]


def _curvature(
    events: Events,
    times: Floats,
    cells: Integers,
    transit: Integers,
    basis: Floats,
    duration: float,
) -> Floats:
    """u·C⁻¹v within each transit, as half of (u + v)² − u² − v²."""
    first = cells[np.minimum(np.searchsorted(transit, np.arange(len(times))), len(cells) - 1)]
    place, size = cells - first[transit], np.linalg.norm(basis, axis=1) + 1e-30
    windows = np.zeros((len(times), 4, place.max() + 1))
    windows[transit, :, place] = basis.T / size
    row, column = np.triu_indices(4)
    sums = windows[:, row] + windows[:, column]
    squares = local_information(events, np.repeat(first, len(row)), sums.reshape(-1, sums.shape[2]))
    squares = squares.reshape(len(times), -1).T * events.inverse_variance(times, duration)
    own = squares[row == column] / 4
    curvature = np.empty((4, 4, len(times)))
    curvature[row, column] = curvature[column, row] = (squares - own[row] - own[column]) / 2
    return curvature * np.outer(size, size)[..., None]


def local_information(events: Events, first: Integers, models: Floats) -> Floats:
    """mᵀC⁻¹m, before the running variance, for short models that start at the given cells."""
    information, precision = np.empty(len(models)), events.noise.precision
    measure_models(
        precision.layout, precision.nearby(), first, np.ascontiguousarray(models), information
    )
    return information
