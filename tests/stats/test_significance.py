import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from transitsig.stats import linear, periodogram, significance

LN_10 = math.log(10)
repeatable = settings(derandomize=True, deadline=None)


def test_p_value_is_equations_23_and_30():
    expected = 1 / (20 * math.sqrt(4 * math.pi * 18))
    found = significance.log_p_value(math.log(20), 18)
    assert math.exp(found) == pytest.approx(1 - math.exp(-expected))


def test_p_value_and_sigma_at_ten_to_the_minus_thousand():
    ln_bayes_factor = 1000 * LN_10 - math.log(4 * math.pi * 2400) / 2
    log_p = significance.log_p_value(ln_bayes_factor, 2400)
    assert log_p / LN_10 == pytest.approx(-1000, abs=1e-10)
    sigma = significance.sigma_from_log_p(log_p)
    mills_ratio = (1 - sigma**-2 + 3 * sigma**-4) / sigma
    assert stats.norm.logpdf(sigma) + math.log(mills_ratio) == pytest.approx(log_p, abs=1e-8)


@repeatable
@given(st.floats(-1e6, 1e6), st.floats(0, 10), st.floats(-10, 1e6))
def test_better_bayes_factor_is_never_less_significant(ln_bayes_factor, gain, energy):
    worse, better = (significance.log_p_value(ln_bayes_factor + g, energy) for g in (0, gain))
    assert -math.inf < better <= worse <= 0
    assert math.isfinite(significance.sigma_from_log_p(worse))


@repeatable
@given(st.floats(-30, 500))
def test_sigma_round_trip(sigma):
    log_p = significance.log_p_from_sigma(sigma)
    assert significance.sigma_from_log_p(log_p) == pytest.approx(sigma, abs=1e-8)


def test_trials_factor_counts_the_states():
    ln_bayes_factor = significance.ln_bayes_factor_at_peak(200, -math.log(1e4), math.log(1e-3))
    assert math.exp(significance.ln_trials_factor(ln_bayes_factor, 200)) == pytest.approx(1e7, 0.01)


def test_free_energy_splits_the_bayes_factor():
    split = significance.FreeEnergy.of_peak(18, ln_prior=-4, ln_jeffreys_prior=-6, ln_volume=-10)
    assert (split.potential, split.entropy) == (2, 16)
    assert split.ln_bayes_factor == significance.ln_bayes_factor_at_peak(18, -4, -10)


@repeatable
@given(st.floats(0.01, 3000), st.integers(1, 40))
def test_integral_over_states_is_the_chi_squared_tail(energy, features):
    log_p = linear.linear_log_p_value(energy, features)
    over_states = significance.ln_false_alarms_over_states(
        energy, lambda energies: linear.linear_ln_states(energies, features)
    )
    assert over_states == pytest.approx(log_p, abs=1e-7)
    if energy < 600:
        assert log_p == pytest.approx(stats.chi2.logsf(2 * energy, features), abs=1e-9)


def test_linear_bayes_factor_against_a_sum_over_the_ball():
    axis = np.linspace(-10, 10, 801)
    first, second = np.meshgrid(axis, axis)
    ratio = np.exp(3 * first + second - (first**2 + second**2) / 2)
    expected = math.log(ratio[np.hypot(first, second) < 10].mean())
    assert linear.linear_ln_bayes_factor(5, 2, 10) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("frequency", "rank"), [(0.13, 2), (0.5, 1)])
def test_sinusoid_in_correlated_noise_against_least_squares(frequency, rank):
    time, data = np.arange(40.0), np.random.default_rng(0).normal(size=40)
    precision = np.linalg.inv(0.7 ** abs(time[:, None] - time))
    fit = periodogram.fit_sinusoid(time, frequency, precision @ data, lambda rows: rows @ precision)
    whiten = np.linalg.cholesky(precision).T
    design = whiten @ periodogram.sinusoid_features(time, frequency).T
    weights = np.linalg.lstsq(design, whiten @ data, rcond=1e-8)[0]
    assert fit.rank == rank
    assert fit.weights == pytest.approx(weights, abs=1e-9)
    assert fit.energy == pytest.approx(((design @ weights) ** 2).sum() / 2)


def test_sinusoid_formulas_follow_from_the_fisher_matrix():
    time, energy = np.linspace(0, 50, 20001), 20
    slope = math.sqrt(4 * energy / len(time)) * np.cos(30 * time)
    jacobian = np.array([time * slope, slope])
    fisher = jacobian @ jacobian.T
    baseline = periodogram.effective_baseline(time)
    covariance = periodogram.sinusoid_covariance(energy, baseline)
    assert covariance == pytest.approx(np.linalg.inv(fisher), rel=0.01)
    ln_volume = significance.ln_gaussian_volume(fisher) + significance.LN_2PI / 2
    ln_prior = -math.log(100 * (2 * math.pi * 7) * 2 * math.pi)
    assert periodogram.sinusoid_ln_bayes_factor(energy, 7, baseline, 100) == pytest.approx(
        significance.ln_bayes_factor_at_peak(energy, ln_prior, ln_volume), abs=0.01
    )


def test_narrow_band_is_one_frequency():
    assert periodogram.sinusoid_log_p_value(30, 1e-9, 100) == pytest.approx(-30)
