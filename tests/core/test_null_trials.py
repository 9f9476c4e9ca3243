"""The p-value against two independent checks: other stars, and jittered templates."""

import numpy as np
import pytest
from astropy.table import vstack
from core_samples import changed, full_frames, search_arrays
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
    stars = (full_frames(seed, outlier_fraction=0) for seed in range(80))
    return vstack([search_arrays(star, **options).candidates for star in stars])


def test_a_peak_that_a_trial_beats_gets_no_bound(on_noise):
    beaten = on_noise["p_value_empirical"] > 1.5 / (TRIALS + 1)
    assert beaten.sum() >= 60
    assert list(on_noise["p_value_empirical_is_bound"]) == list(~beaten)


def test_the_weaker_a_peak_the_more_trials_beat_it(on_noise):
    assert stats.pearsonr(on_noise["p_value"], on_noise["p_value_empirical"]).statistic > 0.6


def test_on_noise_a_trial_beats_a_peak_as_often_as_its_p_value_says(on_noise):
    claimed, beaten = on_noise["p_value"], on_noise["p_value_empirical"] * (TRIALS + 1) - 1
    # One star's trials share its events, so only the stars are independent.
    assert stats.ttest_1samp(beaten / TRIALS - claimed, 0).pvalue > 0.001


def test_the_p_values_of_a_whole_search_are_uniform_on_gaussian_noise():
    """400 stars show a p-value that is off by a factor of two, at 0.1 or in the bulk."""
    stars = (full_frames(seed, outlier_fraction=0) for seed in range(200, 600))
    rows = [search_arrays(star, max_candidates=1).tables["candidates"][0] for star in stars]
    for name in ("p_value", "p_value_gaussian"):
        p_values = np.array([row[name] for row in rows])
        assert stats.kstest(p_values, "uniform").pvalue > 0.001, name
        for level in (0.01, 0.1):
            below = int((p_values < level).sum())
            assert stats.binomtest(below, len(rows), level).pvalue > 0.001, (name, level)
    assert min(row["sigma"] for row in rows) == 0


def test_the_significant_trials_are_listed_with_their_verdicts():
    result = search_arrays(full_frames(0), null_trials=40, alpha=0.3, max_candidates=1)
    (row,), listed = result.candidates, result.table("null_signals")
    assert 0 < len(listed) == row["null_trials_significant"] < 40
    assert (listed["disposition"] == "candidate").sum() == row["null_trials_candidates"]
    assert set(listed["disposition"]) <= {"candidate", "false_alarm", "eclipsing_binary"}
    assert (np.diff([0, *listed["trial"], 41]) > 0).all()
    assert (listed["p_value"] < 0.3).all()
    assert (listed["depth_ppm"] > 0).all()
    assert not len(search_arrays(full_frames(0)).table("null_signals"))
