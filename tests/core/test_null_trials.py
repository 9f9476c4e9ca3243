"""The p-value against two independent checks: other stars, and jittered templates."""

import numpy as np
import pytest
from astropy.table import vstack
from core_samples import changed, search_arrays
from scipy import stats

from transitsig.simulation import make_planet, simulate

TRIALS = 9


def noise(seed):
    return simulate("kepler", days=90, outlier_fraction=0, seed=seed)


@pytest.fixture(scope="module")
def star():
    return changed(noise(0), make_planet(7.3, 300, 134.0))


@pytest.fixture(scope="module")
def rows(star):
    return search_arrays(star, period_min=2, null_trials=TRIALS).candidates


def test_a_planet_that_beats_every_trial_gets_a_bound(rows):
    planet = rows[0]
    assert planet["disposition"] == "candidate"
    assert planet["null_trials"] == TRIALS
    assert planet["p_value_empirical"] == pytest.approx(1 / (TRIALS + 1))
    assert planet["p_value_empirical_is_bound"]


def test_trials_change_nothing_else_and_are_off_by_default(star, rows):
    plain = search_arrays(star, period_min=2).candidates
    assert np.isnan(plain["p_value_empirical"]).all()
    assert not plain["p_value_empirical_is_bound"].any()
    for name in ("period_days", "snr", "log10_p_value", "disposition"):
        assert list(plain[name]) == list(rows[name])


@pytest.fixture(scope="module")
def on_noise():
    options = {"period_min": 2, "null_trials": TRIALS, "max_candidates": 1}
    return vstack([search_arrays(noise(seed), **options).candidates for seed in range(12)])


def test_a_peak_that_a_trial_beats_gets_no_bound(on_noise):
    beaten = on_noise["p_value_empirical"] > 1.5 / (TRIALS + 1)
    assert beaten.sum() >= 8
    assert list(on_noise["p_value_empirical_is_bound"]) == list(~beaten)


def test_the_weaker_a_peak_the_more_trials_beat_it(on_noise):
    assert stats.pearsonr(on_noise["p_value"], on_noise["p_value_empirical"]).statistic > 0.6


def test_on_noise_a_trial_beats_a_peak_as_often_as_its_p_value_says(on_noise):
    claimed, beaten = on_noise["p_value"], on_noise["p_value_empirical"] * (TRIALS + 1) - 1
    spread = np.sqrt(TRIALS * (claimed * (1 - claimed)).sum())
    assert abs(beaten.sum() - TRIALS * claimed.sum()) < 3.3 * spread


def test_the_p_values_of_a_whole_search_are_uniform_on_gaussian_noise():
    rows = [search_arrays(noise(seed), max_candidates=1).candidates[0] for seed in range(200, 240)]
    for name in ("p_value", "p_value_gaussian"):
        assert stats.kstest([row[name] for row in rows], "uniform").pvalue > 0.001, name
