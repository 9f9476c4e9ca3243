"""The posterior around peaks: climbing to the top, and the Bayes factor there (eq. 3, 37)."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from transitsig.core.arrays import Floats, ln_sum
from transitsig.core.compiled import in_parts
from transitsig.core.transit import Ephemeris
from transitsig.detect.plan import Plan
from transitsig.detect.prior import Prior, make_prior
from transitsig.detect.train_kernel import (
    COSINE,
    DURATION,
    EPOCH,
    LOUDNESS,
    MASS,
    PERIOD,
    SINE,
    Jitter,
    Problem,
    Trains,
    climb_trains,
    fill_delays,
)
from transitsig.events.matched_filter import Events
from transitsig.stats.volume import Integrator, ln_posterior_volume

_NO_AXES = np.empty((0, 0, 6))
NO_JITTER = Jitter()
_LATTICE_SCALE = 0.85  # of the logistic law that the lattice follows, in widths of the peak


def periodic(period: Floats | float, epoch: Floats | float, duration: Floats | float) -> Floats:
    """Templates with no swing."""
    templates = np.zeros((np.broadcast(period, epoch, duration).size, 6))
    templates[:, PERIOD], templates[:, EPOCH], templates[:, DURATION] = period, epoch, duration
    return templates


@dataclass(frozen=True)
class Posterior:
    """Of templates: rows of period, epoch, duration, and the three numbers of a swing."""

    events: Events
    plan: Plan
    prior: Prior
    jitter: Jitter = NO_JITTER
    gain: float = 1.0

    @classmethod
    def of(cls, events: Events, plan: Plan) -> Posterior:
        return cls(events, plan, make_prior(events, plan))

    @property
    def as_in_paper(self) -> bool:
        """The paper's p-value makes no allowance for peaks that are passed over: few may be."""
        return not (self.events.noise.empirical or self.plan.population)

    @cached_property
    def problem(self) -> Problem:
        events = self.events
        return Problem(
            events.series, events.tables, events.tails, self.prior, self.jitter, self.gain
        )

    def measure(self, templates: Floats) -> Trains:
        return self.climb(templates, rounds=0)[1]

    def climb(
        self,
        templates: Floats,
        rounds: int,
        step: float = 1.0,
        loudness: bool = False,
        axes: Floats = _NO_AXES,
    ) -> tuple[Floats, Trains]:
        """The templates moved toward the top of their mass, or their loudness, and the trains."""
        events, problem = self.events, self.problem
        templates = np.array(templates, ndmin=2)
        out = np.empty((len(templates), len(Trains._fields)))
        if not len(templates):
            return templates, Trains(*out.T)
        shortest = max(templates[templates[:, PERIOD].argmin(), PERIOD], events.series.step)
        longest = max(
            templates[templates[:, DURATION].argmax(), DURATION], events.tables.durations[-1]
        )
        most = int(1.1 * len(events.bins) * events.bins.widest / shortest)
        most += 4 * len(events.bins.spans) + 8

        def work(first: int, stop: int) -> None:
            climb_trains(
                problem, templates[first:stop], axes[first:stop], rounds, step,
                LOUDNESS if loudness else MASS, events.scratch(longest), np.empty((3, most)),
                np.empty((6, out.shape[1])), out[first:stop],
            )  # fmt: skip

        in_parts(work, len(templates), 30 * len(templates) * most * (1 + 6 * rounds))
        return templates, Trains(*out.T)

    def schedule(self, template: Floats) -> tuple[Floats, Floats]:
        """Where a fixed period puts the transits, observed or not, and how late each one comes."""
        time, reach = self.events.bins.time, abs(template[SINE]) + abs(template[COSINE])
        times = Ephemeris(*template[:3].tolist()).times(time[0] - reach, time[-1] + reach)
        delays = np.zeros(len(times))
        if reach or self.jitter is not NO_JITTER:
            fill_delays(self.problem, template, times, delays)
        return times, delays

    def transit_times(self, template: Floats) -> Floats:
        return np.add(*self.schedule(template))

    def exact(self, template: Floats) -> tuple[Posterior, Floats]:
        """With the exact D of this train, whose transits are not quite independent; and C⁻¹m."""
        events, duration, times = self.events, template[DURATION], self.transit_times(template)
        train = events.train(times, duration)
        weighed = events.weigh(train, duration)
        exact, summed = train @ weighed, events.measure(times, duration)[1].sum()
        return replace(self, gain=float(exact / summed) if exact > 0 else 1.0), weighed

    def around(self, template: Floats, train: Trains, offsets: Floats) -> Floats:
        """Templates at offsets in the middle transit's time, the period and ln(duration)."""
        moved = np.empty((len(offsets), 6))
        moved[:] = template
        moved[:, PERIOD] = np.maximum(template[PERIOD] + offsets[:, 1], template[PERIOD] / 2)
        moved[:, EPOCH] += offsets[:, 0] - train.centre * offsets[:, 1]
        if not self.prior.circular:
            moved[:, DURATION] *= np.exp(np.minimum(np.maximum(offsets[:, 2], -5), 3))
        return moved

    def widths(self, train: Trains) -> Floats:
        widths = train.time_width, train.time_width / train.spread, train.ln_duration_width
        return np.concatenate(widths[: 3 - self.prior.circular])

    def sample(self, template: Floats, train: Trains, count: int) -> tuple[Floats, Trains, Floats]:
        """A fixed lattice over one peak: its offsets, their trains, and ln of each one's volume."""
        widths = self.widths(train)
        nodes, ln_volumes = _lattice(count, len(widths))
        offsets = nodes * widths
        trains = self.measure(self.around(template, train, offsets))
        return offsets, trains, ln_volumes + np.log(widths).sum()

    def ln_bayes_factor(
        self, template: Floats, integrator: Integrator, refinement: float = 1.0
    ) -> float:
        """ln B>1 of the peak at this template, integrated with care."""
        train = self.measure(template)

        def ln_posterior(offsets: Floats) -> Floats:
            trains = self.measure(self.around(template, train, offsets))
            return trains.energy + trains.ln_prior

        widths = self.widths(train)
        ln_volume = ln_posterior_volume(ln_posterior, 0 * widths, widths, integrator, refinement)
        return float(train.energy[0] + train.ln_prior[0] + ln_volume)


def ln_integral(energy: Floats, trains: Trains, ln_volumes: Floats) -> float:
    return float(ln_sum(energy + trains.ln_prior + ln_volumes))


@cache
def _lattice(count: int, axes: int) -> tuple[Floats, Floats]:
    """Evenly scattered points under a law with heavier tails than the peak's, in mirrored pairs."""
    steps = np.array([1 / (count // 2), 0.7548776662, 0.5698402910])[:axes]
    share = ((np.arange(count // 2)[:, None] + 0.5) * steps * [0.5, 1, 1][:axes]) % 1
    share = np.concatenate([share, 1 - share])
    ln_density = np.log(share * (1 - share) / _LATTICE_SCALE).sum(axis=1)
    return _LATTICE_SCALE * np.log(share / (1 - share)), -ln_density - np.log(len(share))
