"""A peak's significance: its Bayes factor, and the p-value that follows (eq. 23, 30)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.columns import column
from transitsig.core.transit import Ephemeris
from transitsig.inference.coherence import fold_scale
from transitsig.inference.likelihood import GAUSSIAN, Likelihood
from transitsig.inference.posterior import Posterior
from transitsig.inference.prior import Prior
from transitsig.noise.events import STRONG_SNR, Events
from transitsig.stats.significance import log_p_value, sigma_from_log_p
from transitsig.stats.volume import Integrator

_BEYOND_DOUBT = 50.0  # energy; noise reaches about 25 in the widest search


@dataclass(frozen=True)
class Detection:
    ephemeris: Ephemeris  # of the search's template; the fit has the final values
    depth: float
    energy: float
    snr: float = column("Matched-filter signal-to-noise ratio of the whole train (eq. 36).")
    n_transits: int = column("Transits that have data for at least half their length.")
    ln_bayes_factor: float = column("ln B>1 under the chosen noise model.")
    p_value: float = column("Chance that this star's noise gives so good a peak in the search.")
    log10_p_value: float = column("Its logarithm, which stays finite when it underflows.")
    sigma: float = column("The same as a one-sided normal deviate.")
    p_value_gaussian: float = column("The p-value if the cleaned data were Gaussian noise.")
    null_trials: int = column("Searches that were run with jittered templates.")
    null_trials_significant: int = column("How many of them gave a p-value below alpha.")
    p_value_empirical: float = column("(1 + trials that beat this row) / (1 + trials), or NaN.")
    p_value_empirical_is_bound: bool = column(
        "No trial beat this row: the value is an upper bound."
    )

    @property
    def single_snr(self) -> float:
        """Of a typical transit."""
        return self.snr / math.sqrt(max(self.n_transits, 1))


@dataclass(frozen=True)
class Peak:
    """A template with the posterior that judges it."""

    template: Floats
    posterior: Posterior
    ln_mass: float

    @property
    def events(self) -> Events:
        return self.posterior.likelihood.events


def judge(events: Events, prior: Prior, start: Floats, rounds: int) -> Peak:
    """Climb the posterior that is fair to this template: p₀ is learned without its transits."""
    ephemeris, ln_density = Ephemeris(*start), GAUSSIAN
    times = events.transit_times(ephemeris)
    if events.noise.empirical:
        reach = ephemeris.duration * (2.0 if events.is_deep(ephemeris) else 0.4)
        reach = min(reach, ephemeris.period / 6)
        ln_density = events.density.ln_without(times, ephemeris.duration, reach)
    posterior = Posterior(Likelihood(events, ln_density, fold_scale(events, ephemeris)), prior)
    templates, heights = posterior.refine(posterior.ln_mass, start[None], rounds, step=0.5)
    return Peak(templates[0], posterior, float(heights[0]))


def detect(peak: Peak, integrator: Integrator, rough: bool = False) -> Detection:
    """Find the top of the peak and integrate around it. `p_value_gaussian` is left for later.

    `rough` allows the quickest integrator where no error of its could put the peak in doubt.
    """
    posterior = peak.posterior
    tops, _ = posterior.refine(posterior.ln_density, peak.template[None], rounds=4, step=0.3)
    if rough and posterior.likelihood(tops).energy[0] > _BEYOND_DOUBT:
        integrator = "laplace"
    ln_bayes_factor, energy = posterior.ln_bayes_factor(tops[0], integrator)
    log_p = log_p_value(ln_bayes_factor, energy)

    gaussian = _gaussian(posterior)
    trains = gaussian.likelihood(tops)
    if trains.snr[0] > STRONG_SNR * np.sqrt(trains.observed[0]):
        # Events this strong are all equally far in the tail of p₀, which then cannot place them.
        tops, _ = gaussian.refine(gaussian.ln_density, tops, rounds=10)
        trains = gaussian.likelihood(tops)
    period, epoch, duration = tops[0].tolist()
    return Detection(
        Ephemeris(period, epoch + round(trains.centre[0]) * period, duration),
        depth=float(trains.depth[0]),
        energy=energy,
        snr=float(trains.snr[0]),
        n_transits=int(trains.observed[0]),
        ln_bayes_factor=ln_bayes_factor,
        p_value=math.exp(log_p),
        log10_p_value=log_p / math.log(10),
        sigma=sigma_from_log_p(log_p),
        p_value_gaussian=math.nan if len(posterior.likelihood.ln_density) else math.exp(log_p),
        null_trials=0,
        null_trials_significant=0,
        p_value_empirical=math.nan,
        p_value_empirical_is_bound=False,
    )


def with_gaussian_p_value(detection: Detection, peak: Peak, integrator: Integrator) -> Detection:
    if not math.isnan(detection.p_value_gaussian):
        return detection
    # Beyond this SNR the p-value underflows, whatever the volume of the peak.
    if detection.snr > 45:
        return replace(detection, p_value_gaussian=0.0)
    gaussian = Peak(peak.template, _gaussian(peak.posterior), peak.ln_mass)
    return replace(detection, p_value_gaussian=detect(gaussian, integrator, rough=True).p_value)


def _gaussian(posterior: Posterior) -> Posterior:
    return Posterior(replace(posterior.likelihood, ln_density=GAUSSIAN), posterior.prior)
