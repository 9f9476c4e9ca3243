"""A sinusoid of unknown frequency and phase in Gaussian noise (eq. 15 to 18 and 33)."""

import math
from collections.abc import Callable

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.stats.linear import LinearFit, fit_linear
from transitsig.stats.significance import LN_2PI, log_p_value


def sinusoid_features(time: Floats, frequency: float) -> Floats:
    """The cosine and the sine, (2, points). Frequencies are in cycles per unit of time."""
    angle = 2 * np.pi * frequency * time
    return np.array([np.cos(angle), np.sin(angle)])


def fit_sinusoid(
    time: Floats, frequency: float, weighted: Floats, weigh: Callable[[Floats], Floats]
) -> LinearFit:
    """The best sinusoid of one frequency. `weighted` is C⁻¹x; `weigh` applies C⁻¹ to each row."""
    features = sinusoid_features(time, frequency)
    return fit_linear(features @ weighted, features @ weigh(features).T)


def effective_baseline(time: Floats, weights: Floats | None = None) -> float:
    """T for any sampling: the length of an even series whose times have the same variance."""
    centred = time - np.average(time, weights=weights)
    return math.sqrt(12 * np.average(centred**2, weights=weights))


def sinusoid_covariance(energy: float, baseline: float) -> Floats:
    """Eq. 17: the covariance of angular frequency and of the phase at the start."""
    return np.array([[6 / baseline**2, -3 / baseline], [-3 / baseline, 2]]) / energy


def sinusoid_ln_states(energy: Floats | float, bandwidth: float, baseline: float) -> Floats:
    """ln of the states of one energy: the area 2π Δω, in units of V_post = 2π √3 / (E T)."""
    return np.log(2 * math.pi * bandwidth * baseline * energy / math.sqrt(3))


def sinusoid_ln_bayes_factor(
    energy: float, bandwidth: float, baseline: float, snr_max: float | None = None
) -> float:
    """ln B>1 of a search over `bandwidth`, or eq. 18 when the amplitude has a limit `snr_max`."""
    # Eq. 17 would make a peak below E = 1/2 wider than the circle of phases, and a narrow band
    # still holds the states of one frequency.
    peak = max(energy, 0.5)
    one_frequency = math.log(4 * math.pi * peak) / 2
    ln_bayes_factor = energy - max(
        float(sinusoid_ln_states(peak, bandwidth, baseline)), one_frequency
    )
    if snr_max is None:
        return ln_bayes_factor
    return ln_bayes_factor + LN_2PI / 2 - math.log(snr_max)


def sinusoid_log_p_value(energy: float, bandwidth: float, baseline: float) -> float:
    """Eq. 33 and 30: ln of the chance of so high a peak anywhere in the band."""
    return log_p_value(sinusoid_ln_bayes_factor(energy, bandwidth, baseline), max(energy, 0.5))
