"""A peak's significance: its Bayes factor, and the p-value that follows (eq. 23, 30)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.columns import column
from transitsig.core.transit import Ephemeris
from transitsig.detect import swings
from transitsig.detect.chains import periods_that_wander
from transitsig.detect.harmonics import SMOOTH, TRUSTED_SNR, against_variability
from transitsig.detect.posterior import Posterior, ln_integral
from transitsig.detect.train_kernel import DURATION, FREQUENCY, PERIOD
from transitsig.events.matched_filter import Events
from transitsig.stats.significance import (
    ln_false_alarms,
    ln_trials_factor,
    log_p_from_false_alarms,
    sigma_from_log_p,
)
from transitsig.stats.volume import Integrator

_LATTICE_POINTS = 32  # good to about 20%
_MARGINAL = (1e-6, 0.03)  # false alarms between which that is not good enough

# Noise gives fewer low peaks than eq. 23 expects: the scan and the climb pass over some, and p₀
# discounts those of few transits. These shares are lost in short data, in long data, and for each
# unit of error in ln(density). Of the peaks that noise gives less often than 0.04, few are lost.
_MISSED, _ALL_REACHED = (0.17, 0.38, 0.16), 0.04
_CLEAR_SHAPE, _DOUBTFUL_GLITCHES = 6.0, 8.0  # a χ², and glitches without it for each one with
_CLEAREST = 3.0  # the most that a clear shape divides their number by
MOST_SHAPES = 3  # after a few that all look alike, the next says no more
_CLUMPING = 2.2  # the shape of a gamma law for the rate of false alarms, in short data
_LONG_DAYS = 100.0


@dataclass(frozen=True, kw_only=True)
class Detection:
    template: Floats  # of the search; the fit has the final values
    depth: float
    single_snr: float  # of a typical transit
    widths: tuple[float, float]  # expected of the peak, in time and ln(duration)
    ln_false_alarms: float
    ln_loudness: float  # ln B with no cap on what each transit adds
    ln_trials: float
    snr: float = column("Matched-filter signal-to-noise ratio of the whole train (eq. 36).")
    n_transits: int = column("Transits that have data for at least half their length.")
    ln_bayes_factor: float = column("ln B>1 under the chosen noise model.")
    p_value: float = column("Chance that this star's noise gives so good a peak in the search.")
    log10_p_value: float = column("Its logarithm, which stays finite when it underflows.")
    sigma: float = column("The same as a one-sided normal deviate; 0 if p is above one half.")
    p_value_gaussian: float = column("The p-value if the cleaned data were Gaussian noise.")
    null_trials: int = column("Searches that were run with jittered templates.", 0)
    null_trials_significant: int = column("How many of them gave a p-value below alpha.", 0)
    null_trials_candidates: int = column("How many of those would pass as a planet.", 0)
    p_value_empirical: float = column(
        "(1 + trials that beat this row) / (1 + trials), or NaN.", math.nan
    )
    p_value_empirical_is_bound: bool = column(
        "No trial beat this row: the value is an upper bound.", False
    )

    @property
    def ephemeris(self) -> Ephemeris:
        return Ephemeris(*self.template[:3].tolist())

    def with_significance_of(self, other: Detection) -> Detection:
        names = (
            "ln_false_alarms",
            "ln_trials",
            "ln_bayes_factor",
            "p_value",
            "log10_p_value",
            "sigma",
        )
        return replace(self, **{name: getattr(other, name) for name in names})


def detect(posterior: Posterior, template: Floats, integrator: Integrator | None) -> Detection:
    """Judge the peak whose top is at this template. With no integrator, only roughly."""
    events, (posterior, weighed) = posterior.events, posterior.exact(template)
    train = posterior.measure(template)
    energy, snr = float(train.energy[0]), float(train.snr[0])
    ln_bayes, ln_gaussian = float(train.ln_mass[0]), float(train.ln_mass[0]) + snr**2 / 2 - energy
    # Strong transits all lie equally far out in p₀, whose peak is then a plateau. Their volume is
    # taken as that of any other peak of this energy.
    strong = events.noise.empirical and train.single_snr[0] > events.tails.strong_snr
    integrated = math.isfinite(ln_bayes) and not strong and not template[FREQUENCY]
    if integrated and ln_false_alarms(ln_bayes, energy) > 3 * math.log(_MARGINAL[0]):
        _, trains, ln_volumes = posterior.sample(template, train, _LATTICE_POINTS)
        ln_bayes = ln_integral(trains.energy, trains, ln_volumes)
        ln_gaussian = ln_integral(np.maximum(trains.snr, 0) ** 2 / 2, trains, ln_volumes)

    ln_factor = 0.0
    if template[FREQUENCY]:
        ln_factor = swings.ln_swing_factor(posterior, template, train)
    elif (limits := periods_that_wander(posterior))[0] < limits[1]:
        ln_factor = math.log1p(-swings.SHARE)
    ln_loudness, ln_gaussian = float(train.ln_loudness[0]) + ln_factor, ln_gaussian + ln_factor
    if events.noise.empirical and not strong and snr > 0:
        duration, information = template[DURATION], float(train.root[0]) ** 2
        data = -events.weighted(duration)
        rivalry = against_variability(
            events, template[PERIOD], duration, data, weighed, snr, information, SMOOTH
        )
        # Either rival may explain the peak: the star's glitches, or its variability.
        ln_factor += min(rivalry.energy - min(energy, snr**2 / 2, TRUSTED_SNR**2 / 2), 0)

    if strong:
        ln_factor += _ln_shapes(events, posterior.transit_times(template), template[DURATION])

    expected = math.exp(min(ln_false_alarms(ln_bayes + ln_factor, energy), 700))
    if (
        integrator
        and integrated
        and (
            integrator != "grid"
            or not events.noise.empirical
            or _MARGINAL[0] < expected < _MARGINAL[1]
        )
    ):
        ln_bayes = posterior.ln_bayes_factor(template, integrator)
    ln_expected = ln_false_alarms(ln_bayes + ln_factor, energy)
    if posterior.as_in_paper:  # eq. 22, for a volume that falls as SNR⁻³; eq. 23 holds it fixed
        ln_expected += math.log1p(1 / max(energy, 1.0))
    log_p = _log_p(ln_expected, posterior)
    log_p_gaussian = _log_p(ln_false_alarms(ln_gaussian, snr**2 / 2), posterior)
    return Detection(
        template=template,
        depth=float(train.depth[0]),
        single_snr=float(train.single_snr[0]),
        widths=(float(train.time_width[0]), float(train.ln_duration_width[0])),
        ln_false_alarms=ln_expected,
        ln_loudness=ln_loudness,
        ln_trials=ln_trials_factor(ln_bayes, energy),
        snr=snr,
        n_transits=int(train.observed[0]),
        ln_bayes_factor=ln_bayes + ln_factor,
        p_value=math.exp(log_p),
        log10_p_value=log_p / math.log(10),
        sigma=max(sigma_from_log_p(log_p), 0.0),
        p_value_gaussian=math.exp(log_p_gaussian if events.noise.empirical else log_p),
    )


def _ln_shapes(events: Events, times: Floats, duration: float) -> float:
    """p₀ counts the glitches that look like a transit.

    Those that half do are more common, and those that look like nothing else are rarer.
    """
    lone = events.lone
    own = (abs(lone.time[:, None] - times) < duration / 2).any(axis=1) & (lone.snr > 0)
    return float(ln_shape_factor(lone.advantage[own][:MOST_SHAPES]).sum())


def ln_shape_factor(advantage: Floats) -> Floats:
    """For one strong dip, from the χ² by which a transit beats the best defect."""
    clarity = np.maximum(advantage, 0) / _CLEAR_SHAPE
    doubt = np.log1p(_DOUBTFUL_GLITCHES * (1 - np.tanh(clarity)))
    return np.log(np.clip(clarity / 2, 1, _CLEAREST)) - doubt


def _log_p(ln_expected: float, posterior: Posterior) -> float:
    """Eq. 30, for false alarms that come in clumps: a star with one high peak has more."""
    if ln_expected > -20:
        length = posterior.events.watched / _LONG_DAYS
        doubt = min(posterior.plan.star.ln_density_err, 1.2)
        missed = (_MISSED[0] + _MISSED[1] * length) / (1 + length) + _MISSED[2] * doubt
        missed *= posterior.events.noise.empirical
        ln_expected += math.log1p(-missed / (1 + _ALL_REACHED * math.exp(-ln_expected)))
        shape = _CLUMPING + length
        ln_expected = math.log(shape * np.logaddexp(0, ln_expected - math.log(shape)))
    return log_p_from_false_alarms(ln_expected)
