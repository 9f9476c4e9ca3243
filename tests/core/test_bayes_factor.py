"""The priors, the posterior's integral, and the p-values that follow from them."""

from dataclasses import astuple
from functools import cache

import numpy as np
import pytest
from core_samples import Learned, observed
from scipy import stats

from transitsig.detect.posterior import periodic
from transitsig.detect.scan import scan
from transitsig.detect.selection import best_detection
from transitsig.simulation import simulate

PRIORS = ["realistic", "wide", "circular"]


@cache
def sampling(name):
    if name == "half a year":
        return simulate("kepler", days=180).lightcurve()
    if name == "one sector":
        return simulate("tess").lightcurve()
    years = simulate("tess", days=767, cadence_seconds=600)
    sector = (years.time - years.time[0]) // 27.4
    return observed(years, (sector == 0) | (sector == 27)).lightcurve()


def integral_of_prior(star):
    """Quasi-random points in ln P, phase and ln(duration), reaching beyond the limits."""
    plan, points = star.plan, stats.qmc.Sobol(3, seed=0).random(2**14)
    low, high = np.log([plan.lowest_period / 1.1, plan.period_max * 1.1])
    period = np.exp(low + points[:, 0] * (high - low))
    volume = (high - low) * period**2
    if plan.prior == "circular":
        duration = plan.central_duration(period)
    else:
        low, high = np.log(plan.duration_bounds(period)) + np.array([[-0.1], [0.1]])
        high = np.maximum(high, low)
        duration, volume = np.exp(low + points[:, 2] * (high - low)), volume * (high - low)
    epoch = star.time[-1] - points[:, 1] * period
    trains = star.posterior.measure(periodic(period, epoch, duration))
    density = np.exp(trains.ln_prior)
    assert not density[trains.observed < 2].any()
    return (volume * density).mean()


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("name", ["half a year", "one sector", "sectors two years apart"])
def test_each_prior_integrates_to_one(name, prior):
    assert integral_of_prior(Learned(sampling(name), prior=prior)) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(
    "limits",
    [
        {"period_min": 20, "period_max": 21},
        {"period_max": 178},
        {"duration_min": 3, "duration_max": 4},
        {"duration_min": 20, "duration_max": 40},
        {"duration_max": 2, "prior": "wide"},
        {"stellar_density": 0.01},
    ],
    ids=str,
)
def test_the_prior_integrates_to_one_within_the_users_limits(limits):
    star = Learned(sampling("half a year"), **limits)
    assert integral_of_prior(star) == pytest.approx(1, abs=0.03)


def peak_of(star, planet):
    """The posterior of an injected planet, and the template at its top."""
    posterior = star.posterior_with(planet)
    (top,), _ = posterior.climb(periodic(*astuple(planet.ephemeris)), rounds=12)
    return posterior.exact(top)[0], top


@pytest.mark.parametrize("snr", [6, 100])
@pytest.mark.parametrize("noise", ["gaussian", "empirical"])
@pytest.mark.parametrize("prior", PRIORS)
def test_the_grid_integral_agrees_with_a_much_finer_one(prior, noise, snr):
    star = Learned(sampling("half a year"), prior=prior, noise=noise)
    for period in (7.3, 19.1, 47.7):
        posterior, top = peak_of(star, star.planet(period, snr))
        usual = posterior.ln_bayes_factor(top, "grid")
        assert usual == pytest.approx(posterior.ln_bayes_factor(top, "grid", 3), abs=0.1)


@pytest.mark.parametrize("snr", [6, 100])
def test_the_bayes_factor_is_the_plain_sum_of_prior_times_likelihood(snr):
    star = Learned(sampling("half a year"), noise="gaussian")
    posterior, top = peak_of(star, star.planet(19.1, snr))
    period, epoch, duration = top[:3]
    times = np.arange(epoch, star.time[-1], period)
    # A box in the first and last transits' times and ln(duration), far wider than the peak.
    reach = min(8 / snr, 1) * np.array([duration, duration, 1.5]) / (1 if snr < 10 else 2)
    nodes = np.linspace(-1, 1, 51)
    first, last, stretch = (axis.ravel() for axis in np.meshgrid(*np.outer(reach, nodes)))
    orbits = len(times) - 1
    templates = periodic(
        period + (last - first) / orbits, epoch + first, duration * np.exp(stretch)
    )
    cell = np.prod(reach * (nodes[1] - nodes[0])) / orbits
    trains = posterior.measure(templates)
    plain = np.logaddexp.reduce(trains.energy + trains.ln_prior) + np.log(cell)
    assert posterior.ln_bayes_factor(top, "grid") == pytest.approx(plain, abs=0.1)


@pytest.mark.parametrize("integrator", ["cubature", "laplace"])
def test_the_integrators_agree_on_a_peak_that_is_nearly_gaussian(integrator):
    star = Learned(sampling("half a year"), noise="gaussian")
    posterior, top = peak_of(star, star.planet(7.3, 100))
    grid = posterior.ln_bayes_factor(top, "grid")
    assert posterior.ln_bayes_factor(top, integrator) == pytest.approx(grid, abs=0.3)


@pytest.mark.parametrize("noise", ["gaussian", "empirical"])
def test_p_values_are_uniform_on_correlated_gaussian_noise_with_gaps(noise):
    p_values = []
    for seed in range(150):
        lightcurve = simulate("kepler", days=90, outlier_fraction=0, seed=seed).lightcurve()
        star = Learned(lightcurve, noise=noise, period_min=2)
        p_values.append(best_detection(star.posterior, scan(star.posterior), "grid").p_value)
    assert stats.kstest(p_values, "uniform").pvalue > 0.001
    for level in (0.01, 0.1):
        below = int(np.less(p_values, level).sum())
        assert stats.binomtest(below, len(p_values), level).pvalue > 0.001
