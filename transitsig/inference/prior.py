"""The priors of section V.3.3, normalised over exactly the templates that are searched.

In period and epoch each is Jeffreys' prior: √det I = I_tt σₙ, where I_tt is the information on
the time of one transit and σₙ the standard deviation of the observed transits' numbers.
"""

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.errors import InputError
from transitsig.inference.likelihood import GAUSSIAN, Likelihood, Trains
from transitsig.noise.events import Events
from transitsig.scan.plan import Plan

_SAMPLES = 1024
_DURATION_NODES = (np.arange(24) + 0.5) / 24
_UNEXPECTED = 0.003  # density in ln τ for durations that only the user's limits bring in


class Prior:
    """A density in period, epoch and ln(duration); in the first two alone if circular."""

    def __init__(self, events: Events, plan: Plan) -> None:
        self.plan = plan
        fisher = events.main_fisher
        self._ln_durations = np.log(events.durations)
        self._ln_timing, self._ln_stretching = np.log(fisher.timing), np.log(fisher.ln_duration) / 2

        # Which templates have two observed transits depends on the gaps, so the integral over
        # period and epoch is taken on a lattice that is even in √P.
        place = (np.arange(_SAMPLES) + 0.5) / _SAMPLES
        low, high = np.sqrt([plan.period_min, plan.period_max])
        period = (low + place * (high - low)) ** 2
        phase = np.arange(_SAMPLES) * (np.sqrt(5) - 1) / 2 % 1
        duration = np.clip(plan.central_duration(period), *plan.duration_limits(period))
        samples = np.c_[period, events.series.time[0] + phase * period, duration]
        trains = Likelihood(events, GAUSSIAN)(samples)
        searched = self.searched(samples, trains)
        area = 2 * np.sqrt(period) * (high - low) / _SAMPLES * period
        total = (area * trains.spread * self._over_durations(period))[searched].sum()
        if not total > 0:
            raise InputError(
                f"no period from {plan.period_min:g} to {plan.period_max:g} d"
                " has two transits within the data"
            )
        self._ln_total = np.log(total)
        self.samples = samples[searched]

    def ln_density(self, templates: Floats, trains: Trains) -> Floats:
        period, _, duration = templates.T
        ln_spread = np.log(np.maximum(trains.spread, 1e-300))
        value = ln_spread + self._ln_shape(period, duration) - self._ln_total
        return np.where(self.searched(templates, trains), value, -np.inf)

    def potential(self, period: Floats, duration: Floats) -> Floats:
        """ln(prior × a peak's expected volume), up to a constant: U of section III."""
        return self._ln_shape(period, duration) - self._ln_jeffreys(duration) - self._ln_total

    def searched(self, templates: Floats, trains: Trains) -> Booleans:
        period, _, duration = templates.T
        low, high = self.plan.duration_limits(period)
        inside = (self.plan.period_min <= period) & (period <= self.plan.period_max)
        if self.plan.prior != "circular":
            inside &= (low * (1 - 1e-9) <= duration) & (duration <= high * (1 + 1e-9))
        return inside & (trains.observed >= 2)

    def _ln_jeffreys(self, duration: Floats) -> Floats:
        ln_root = self._ln_timing + (0 if self.plan.prior == "circular" else self._ln_stretching)
        return np.interp(np.log(duration), self._ln_durations, ln_root)

    def _ln_shape(self, period: Floats, duration: Floats) -> Floats:
        if self.plan.prior != "realistic":
            return self._ln_jeffreys(duration)
        central = self.plan.central_duration(period)
        ln_timing = np.interp(np.log(central), self._ln_durations, self._ln_timing)
        return ln_timing + np.log(self.plan.ratio.pdf(np.log(duration / central)) + _UNEXPECTED)

    def _over_durations(self, period: Floats) -> Floats:
        low, high = self.plan.duration_limits(period)
        if self.plan.prior == "circular":
            return np.exp(self._ln_shape(period, low))
        width = np.log(np.maximum(high / low, 1))
        durations = low * np.exp(width * _DURATION_NODES[:, None])
        return width * np.exp(self._ln_shape(period, durations)).mean(axis=0)
