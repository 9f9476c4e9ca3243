"""The posterior around peaks: climbing to the top, and the Bayes factor there (eq. 3, 37)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.inference.likelihood import Likelihood, Trains
from transitsig.inference.prior import Prior
from transitsig.noise.events import Events
from transitsig.stats.significance import ln_bayes_factor_at_peak
from transitsig.stats.volume import Integrator, ln_posterior_volume

Objective = Callable[[Floats, Trains], Floats]
_FIRST_STEP = 0.45  # of the filter's resolution: about what the coarse scan leaves
_STEEP_ENERGY = 200.0
_FLAT = 0.1  # a climb ends when no step changes the height by this much


@dataclass(frozen=True)
class Frame:
    """Axes around templates along which the posterior is nearly uncorrelated.

    They are the period, the time of the mean observed transit, and ln(duration).
    """

    templates: Floats  # rows of period, epoch, duration
    centre: Floats
    steps: Floats  # a natural unit along each axis

    @staticmethod
    def around(templates: Floats, trains: Trains, events: Events) -> "Frame":
        width = events.resolution(templates[:, 2])
        steps = np.c_[
            0.8 * width / np.maximum(trains.spread, 0.5), width, 1.3 * width / templates[:, 2]
        ]
        return Frame(templates, trains.centre, _FIRST_STEP * steps)

    def moved(self, offsets: Floats) -> Floats:
        """Templates at offsets of shape (..., templates, 3)."""
        moved = self.templates + offsets
        moved[..., 0] = np.maximum(moved[..., 0], self.templates[:, 0] / 2)
        moved[..., 1] -= self.centre * offsets[..., 0]
        moved[..., 2] = self.templates[:, 2] * np.exp(
            np.minimum(np.maximum(offsets[..., 2], -5), 3)
        )
        return moved


def climb(
    likelihood: Likelihood,
    objective: Objective,
    start: Floats,
    rounds: int,
    step: float = 1.0,
    tie: Callable[[Floats], Floats] | None = None,
) -> tuple[Floats, Floats]:
    """A pattern search from all the templates at once. Returns where they end, and how high.

    `tie` sets the duration from the period, which leaves two axes.
    """

    def templates_at(offsets: Floats) -> Floats:
        templates = frame.moved(offsets).reshape(-1, 3)
        return tie(templates) if tie else templates

    def height_at(offsets: Floats) -> Floats:
        templates = templates_at(offsets)
        return objective(templates, likelihood(templates)).reshape(offsets.shape[:-1])

    count, axes, trains = len(start), 2 if tie else 3, likelihood(start)
    frame, height = Frame.around(start, trains, likelihood.events), objective(start, trains).copy()
    offsets, scale, each = np.zeros((count, 3)), np.full((count, 1), step), np.arange(count)
    moves = np.concatenate([np.eye(3)[:axes], -np.eye(3)[:axes]])[:, None, :]
    for _ in range(rounds):
        trials = offsets + moves * frame.steps * scale
        heights = height_at(trials)
        if (heights > height - _FLAT).all() and (heights < height + _FLAT).all():
            break
        # One more trial takes every uphill move together, half as far where both ways lead down.
        with np.errstate(invalid="ignore"):
            slope = heights[:axes] - heights[axes:]
            bend = 2 * (2 * height - heights[:axes] - heights[axes:])
            stride = slope / np.maximum(bend, abs(slope) + 1e-12)
        stride[np.isnan(stride)] = 0
        joint = offsets.copy()
        joint[:, :axes] += stride.T * (frame.steps * scale)[:, :axes]
        trials = np.concatenate([trials, joint[None]])
        heights = np.concatenate([heights, height_at(joint[None])])
        best = heights.argmax(axis=0)
        higher = heights[best, each] > height
        offsets[higher], height[higher] = trials[best, each][higher], heights[best, each][higher]
        scale[~higher | ((best == len(moves)) & (abs(stride).max(axis=0) < 0.7))] /= 2
    return templates_at(offsets), height


@dataclass(frozen=True)
class Posterior:
    likelihood: Likelihood
    prior: Prior

    @property
    def axes(self) -> int:
        return 2 if self.prior.plan.prior == "circular" else 3

    def inside(self, templates: Floats) -> Floats:
        """The nearest templates within the limits of the search."""
        plan = self.prior.plan
        period = np.clip(templates[:, 0], plan.period_min, plan.period_max)
        duration = np.clip(templates[:, 2], *plan.duration_limits(period))
        return np.c_[period, templates[:, 1], duration]

    def _tied(self, templates: Floats) -> Floats:
        return np.c_[templates[:, :2], self.prior.plan.central_duration(templates[:, 0])]

    def ln_density(self, templates: Floats, trains: Trains | None = None) -> Floats:
        """ln(prior × likelihood ratio)."""
        if trains is None:
            templates = templates if self.axes == 3 else self._tied(templates)
            trains = self.likelihood(templates)
        return trains.energy + self.prior.ln_density(templates, trains)

    def ln_mass(self, templates: Floats, trains: Trains) -> Floats:
        """ln B up to a constant, if each peak had the volume that is expected of it."""
        mass = trains.energy + self.prior.potential(templates[:, 0], templates[:, 2])
        return np.where(self.prior.searched(templates, trains), mass, -np.inf)

    def refine(
        self, objective: Objective, templates: Floats, rounds: int, step: float = 1.0
    ) -> tuple[Floats, Floats]:
        tie = self._tied if self.axes == 2 else None
        return climb(self.likelihood, objective, templates, rounds, step, tie)

    def ln_bayes_factor(
        self, template: Floats, integrator: Integrator, refinement: float = 1.0
    ) -> tuple[float, float]:
        """ln B>1 and E of the peak whose top is at this template."""
        trains = self.likelihood(template[None])
        frame = Frame.around(template[None], trains, self.likelihood.events)

        def ln_posterior(points: Floats) -> Floats:
            offsets = np.zeros((len(points), 1, 3))
            offsets[:, 0, : self.axes] = points
            return self.ln_density(frame.moved(offsets)[:, 0])

        energy = float(trains.energy[0])
        steps = frame.steps[0, : self.axes] * 2 / np.sqrt(energy + 4)
        if len(self.likelihood.ln_density) and energy > _STEEP_ENERGY:
            refinement *= 1.3  # p₀ gives a train of many strong transits a flat top and steep sides
        ln_volume = ln_posterior_volume(
            ln_posterior, np.zeros(self.axes), steps, integrator, refinement
        )
        ln_prior = float(self.prior.ln_density(template[None], trains)[0])
        return ln_bayes_factor_at_peak(energy, ln_prior, ln_volume), energy
