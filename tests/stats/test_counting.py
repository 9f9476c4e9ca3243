import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from transitsig.stats.counting import CountingExperiment
from transitsig.stats.false_discovery import q_values
from transitsig.stats.significance import sigma_from_ln_bayes_factor, sigma_from_log_p

LECTURE = CountingExperiment.from_estimate(12, 3.0, 0.6)


def test_twelve_events_on_three():
    assert math.exp(LECTURE.log_p_known_background()) == pytest.approx(7.1e-5, abs=0.05e-5)
    assert sigma_from_log_p(LECTURE.log_p_known_background()) == pytest.approx(3.8, abs=0.05)
    assert LECTURE.profile_statistic() == pytest.approx(12.65, abs=0.005)
    assert sigma_from_log_p(LECTURE.log_p_profile()) == pytest.approx(3.6, abs=0.05)
    assert LECTURE.credible_interval(0.68) == pytest.approx((6.3, 13.5), abs=0.05)
    assert math.exp(LECTURE.ln_bayes_factor(9)) == pytest.approx(506, abs=0.5)
    assert sigma_from_ln_bayes_factor(LECTURE.ln_bayes_factor(9)) == pytest.approx(3.53, abs=0.005)


def test_average_over_the_background_against_quadrature():
    def averaged(function):
        density = stats.gamma(26, scale=0.12).pdf
        return integrate.quad(lambda mean: function(mean) * density(mean), 0, 20)[0]

    tail = averaged(lambda mean: stats.poisson.sf(11, mean))
    assert math.exp(LECTURE.log_p_averaged()) == pytest.approx(tail)
    likelihood = averaged(lambda mean: stats.poisson.pmf(12, mean + 4.5))
    assert math.exp(LECTURE.ln_likelihood(4.5)) == pytest.approx(likelihood)
    assert integrate.quad(LECTURE.posterior, *LECTURE.credible_interval(0.9))[0] == pytest.approx(
        0.9
    )


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 150), st.integers(0, 150), st.floats(0.1, 20))
def test_any_counts_follow_the_negative_binomial(observed, control, scale):
    experiment = CountingExperiment.from_control(observed, control, scale)
    expected = stats.nbinom.logsf(observed - 1, control + 1, scale / (1 + scale))
    assert experiment.log_p_averaged() == pytest.approx(expected, abs=1e-9)
    lower, upper = experiment.credible_interval()
    assert 0 < lower < upper


def test_large_counts_reach_the_gaussian_limit():
    experiment = CountingExperiment.from_control(303_000, 300_000)
    error = math.sqrt(603_000)
    assert sigma_from_log_p(experiment.log_p_averaged()) == pytest.approx(3000 / error, abs=0.01)
    assert experiment.credible_interval(0.6827) == pytest.approx(
        (3000 - error, 3000 + error), abs=3
    )


def test_huge_excess_stays_finite():
    # With an empty control sample of equal size the tail is exactly 2^-observed.
    assert CountingExperiment.from_control(5000, 0).log_p_averaged() == pytest.approx(
        -5000 * math.log(2)
    )


def test_deficit_has_negative_significance():
    assert sigma_from_log_p(CountingExperiment.from_control(3, 30).log_p_profile()) < -4


@pytest.mark.parametrize("arguments", [(-1, 3), (2.5, 3), (3, -1), (3, math.nan), (3, 1, 0)])
def test_impossible_experiment_is_refused(arguments):
    with pytest.raises(ValueError, match="must"):
        CountingExperiment(*arguments)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), max_size=30))
def test_q_values_match_scipy_and_skip_missing_tests(p_values):
    found = q_values([math.nan, *p_values])
    assert np.isnan(found[0])
    assert found[1:] == pytest.approx(stats.false_discovery_control(np.array(p_values, float)))
