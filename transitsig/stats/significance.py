"""Bayes factors and their p-values, in logarithms so that nothing underflows.

The energy E is the logarithm of the likelihood ratio at the peak, SNR²/2. B>1 is the Bayes factor
integrated over every parameter but the amplitude, so it needs no prior on the amplitude.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logsumexp, ndtri_exp

from transitsig.core.arrays import Floats

LN_2PI = math.log(2 * math.pi)
_LOWEST_ENERGY = 1 / (4 * math.pi)  # below this, eq. 23 would exceed the Markov bound 1/B
_TINY = float(np.finfo(float).tiny)


def ln_bayes_factor_at_peak(energy: float, ln_prior: float, ln_volume: float) -> float:
    """Eq. 3: B = e^E p(ẑ) V_post. Leave the amplitude out of prior and volume to get B>1."""
    return energy + ln_prior + ln_volume


def ln_gaussian_volume(fisher: Floats) -> Floats:
    """Eq. 11: V_post = (2π)^(d/2) / √det I, for a matrix or a stack of them."""
    return (np.shape(fisher)[-1] * LN_2PI - np.linalg.slogdet(fisher)[1]) / 2


@dataclass(frozen=True)
class FreeEnergy:
    """Eq. 12: ln B = energy + potential − entropy."""

    energy: float
    potential: float  # ln of the prior over Jeffreys' prior, at the peak
    entropy: float  # ln of the number of posterior volumes in the search

    @classmethod
    def of_peak(
        cls, energy: float, ln_prior: float, ln_jeffreys_prior: float, ln_volume: float
    ) -> FreeEnergy:
        return cls(energy, ln_prior - ln_jeffreys_prior, -ln_jeffreys_prior - ln_volume)

    @property
    def ln_bayes_factor(self) -> float:
        return self.energy + self.potential - self.entropy


def ln_false_alarms(ln_bayes_factor: float, energy: float) -> float:
    """Eq. 23: noise gives 1 / (B>1 √(4πE)) peaks this good, on average, in the whole search."""
    return -ln_bayes_factor - math.log(4 * math.pi * max(energy, _LOWEST_ENERGY)) / 2


def log_p_from_false_alarms(ln_expected: float) -> float:
    """Eq. 30: p = 1 − exp(−expected), the chance of at least one."""
    if ln_expected < -40:
        return ln_expected
    expected = math.exp(min(ln_expected, 700))
    if expected < math.log(2):
        return math.log(-math.expm1(-expected))
    return math.log1p(-math.exp(-expected))


def log_p_value(ln_bayes_factor: float, energy: float) -> float:
    """ln of the chance that noise gives so large a B>1 anywhere in the search (eq. 23, 30)."""
    return log_p_from_false_alarms(ln_false_alarms(ln_bayes_factor, energy))


def ln_false_alarms_over_states(energy: float, ln_states: Callable[[Floats], Floats]) -> float:
    """Eq. 22 and 28: ∫ e^(−E) N(E) / √(4πE) dE upward from a positive `energy`.

    `ln_states` gives ln N(E) for an array of energies, where N = ∫ dz / V_post counts the states
    of one energy, over every parameter but the amplitude. N may grow as a power of E up to 50.
    """
    # In the amplitude z = √(2E) the integrand is smooth: a normal density times N.
    lowest = math.sqrt(2 * energy)
    half_span = (math.sqrt(2 * energy + 300) - lowest) / 2
    nodes, weights = np.polynomial.legendre.leggauss(64)
    energies = (lowest + half_span * (nodes + 1)) ** 2 / 2
    return float(logsumexp(ln_states(energies) - energies, b=half_span * weights) - LN_2PI / 2)


def ln_trials_factor(ln_bayes_factor: float, energy: float) -> float:
    """ln of eq. 23 over the one-sided p-value of one template that was named beforehand."""
    snr = math.sqrt(2 * max(energy, 0))
    return ln_false_alarms(ln_bayes_factor, energy) - float(log_ndtr(-snr))


def sigma_from_log_p(log_p: float) -> float:
    """The one-sided normal deviate: negative above p = 1/2, and −37.5 where p rounds to 1."""
    return float(-ndtri_exp(min(log_p, -_TINY)))


def log_p_from_sigma(sigma: float) -> float:
    return float(log_ndtr(-sigma))


def sigma_from_ln_bayes_factor(ln_bayes_factor: float) -> float:
    """Z = sign(ln B) √(2 |ln B|): a familiar scale, but no tail probability."""
    return math.copysign(math.sqrt(2 * abs(ln_bayes_factor)), ln_bayes_factor)
