"""A count of events over an uncertain background, after H. B. Prosper's CERN lectures (2015)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import betaln, gammainc, gammaln, logsumexp, xlogy

from transitsig.core.arrays import Floats, Integers
from transitsig.stats.significance import log_p_from_sigma

_NEGLIGIBLE = 45.0  # terms this far below the largest, in logarithm, are left out


@dataclass(frozen=True)
class CountingExperiment:
    """`observed` is Poisson with mean signal + background.

    The background was measured as Q = background × control_scale events in a control sample that
    is `control_scale` times as large. With an infinite scale it is known exactly.
    """

    observed: int
    background: float
    control_scale: float = math.inf

    def __post_init__(self) -> None:
        if not (self.observed >= 0 and float(self.observed).is_integer()):
            raise ValueError(f"the observed count must be a whole number, not {self.observed}")
        if not (0 <= self.background < math.inf and self.control_scale > 0):
            raise ValueError("the background must not be negative, and its scale must be positive")

    @classmethod
    def from_control(cls, observed: int, control: int, scale: float = 1) -> CountingExperiment:
        """From `control` events, possibly none, in a sample without signal."""
        return cls(observed, control / scale, scale)

    @classmethod
    def from_estimate(cls, observed: int, background: float, error: float) -> CountingExperiment:
        """From a background quoted with an error."""
        return cls(observed, background, background / error**2 if error else math.inf)

    def log_p_known_background(self) -> float:
        """ln of the Poisson tail, as if the background had no error."""
        return CountingExperiment(self.observed, self.background).log_p_averaged()

    def log_p_averaged(self) -> float:
        """ln of the chance of this many events or more, averaged over the background."""
        below = logsumexp(self._ln_background_chance(np.arange(self.observed)))
        if below < -math.log(2):
            return math.log1p(-math.exp(below))
        span = 64
        while True:
            terms = self._ln_background_chance(self.observed + np.arange(span))
            if terms[-1] <= terms[0] - _NEGLIGIBLE:
                return float(logsumexp(terms))
            span *= 4

    def profile_statistic(self) -> float:
        """t = −2 ln [L(0) / L(ŝ)], with the background fitted under each hypothesis."""
        if math.isinf(self.control_scale):
            return _deviance(self.observed, self.background)
        control = self.background * self.control_scale
        pooled = (self.observed + control) / (1 + self.control_scale)
        return _deviance(self.observed, pooled) + _deviance(control, pooled * self.control_scale)

    def log_p_profile(self) -> float:
        """ln of the one-sided p-value by Wilks' theorem: Z = ±√t."""
        sigma = math.sqrt(self.profile_statistic())
        return log_p_from_sigma(math.copysign(sigma, self.observed - self.background))

    def ln_likelihood(self, signal: float) -> float:
        """ln P(observed | signal), averaged over the background."""
        counts = np.arange(self.observed + 1)
        terms = self._ln_background_chance(counts) + _ln_poisson(self.observed - counts, signal)
        return float(logsumexp(terms))

    def ln_bayes_factor(self, signal: float) -> float:
        """For this expected signal against none."""
        return self.ln_likelihood(signal) - self.ln_likelihood(0)

    def posterior(self, signal: float) -> float:
        """The density of the expected signal, under a flat prior."""
        ln_evidence = logsumexp(self._ln_background_chance(np.arange(self.observed + 1)))
        return math.exp(self.ln_likelihood(signal) - ln_evidence)

    def credible_interval(self, probability: float = 0.68) -> tuple[float, float]:
        """The central interval of the posterior."""
        _check_probability(probability)
        return self.upper_limit((1 - probability) / 2), self.upper_limit((1 + probability) / 2)

    def upper_limit(self, probability: float = 0.95) -> float:
        """The expected signal below which this much of the posterior lies."""
        _check_probability(probability)
        # The posterior is a mixture of gamma densities, one for each number of background events.
        ln_weights = self._ln_background_chance(np.arange(self.observed + 1))
        counts = np.flatnonzero(ln_weights > ln_weights.max() - _NEGLIGIBLE)
        weights = np.exp(ln_weights[counts] - logsumexp(ln_weights))
        return brentq(
            lambda signal: weights @ gammainc(self.observed - counts + 1, signal) - probability,
            0,
            2 * self.observed + 100,
        )

    def _ln_background_chance(self, counts: Integers) -> Floats:
        """Poisson, averaged over the gamma density that a flat prior and the control give."""
        if math.isinf(self.control_scale):
            return _ln_poisson(counts, self.background)
        shape = self.background * self.control_scale + 1
        ln_ways = -betaln(counts + 1, shape) - np.log(counts + shape)
        return (
            ln_ways
            - shape * math.log1p(1 / self.control_scale)
            - counts * math.log1p(self.control_scale)
        )


def _check_probability(probability: float) -> None:
    if not 0 < probability < 1:
        raise ValueError(f"the probability must lie between 0 and 1, not {probability}")


def _ln_poisson(counts: Integers, mean: float) -> Floats:
    return xlogy(counts, mean) - mean - gammaln(counts + 1)


def _deviance(count: float, mean: float) -> float:
    return max(2 * float(xlogy(count, count) - xlogy(count, mean) - count + mean), 0.0)
