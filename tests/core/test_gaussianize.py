import numpy as np
import pytest
from core_samples import Learned, changed
from scipy import stats

from transitsig.noise.gaussianize import gaussianize
from transitsig.simulation import simulate

PLACES = np.arange(100, 20_000, 400)


@pytest.fixture
def residual():
    return np.random.default_rng(0).normal(size=20_000)


def test_normal_noise_is_left_as_it_is(residual):
    assert np.std(gaussianize(residual) - residual) < 0.02


@pytest.mark.parametrize("size", [-1000, -10, 7, 30])
def test_lone_outliers_are_pulled_in_and_their_neighbours_stay(residual, size):
    residual[PLACES] = size
    result = gaussianize(residual)
    assert np.median(abs(result[PLACES])) < 5
    assert np.std(np.delete(result - residual, PLACES)) < 0.05


def test_a_heavy_tail_becomes_normal(residual):
    rng = np.random.default_rng(1)
    residual += (
        5 * stats.nct.rvs(2, 1, size=20_000, random_state=rng) * (rng.random(20_000) < 0.008)
    )
    assert stats.kurtosis(residual) > 10
    assert abs(stats.kurtosis(gaussianize(residual))) < 0.5


@pytest.mark.parametrize("depth", [2, 3, 4, 5, 7, 10, 100])
@pytest.mark.parametrize("cadences", [2, 6])
def test_a_dip_of_two_cadences_or_more_keeps_its_depth(residual, cadences, depth):
    residual[PLACES + 200] += 8  # a star with outliers on both sides
    residual[PLACES + 250] -= 8
    dips = PLACES[:, None] + np.arange(cadences)
    residual[dips] -= depth
    assert gaussianize(residual)[dips].mean() < 0.9 * residual[dips].mean()


@pytest.mark.parametrize("noise", ["gaussian", "empirical"])
def test_whitening_a_spotted_star_removes_outliers_and_keeps_short_dips(noise):
    star = simulate("kepler", days=420, spots_ppm=3000, outlier_fraction=0, gaps=False)
    lone, pairs = PLACES, PLACES[:, None] + [200, 201]
    added = np.zeros(len(star.time))
    added[lone], added[pairs] = 15 * star.white * (-1) ** np.arange(len(lone)), -8 * star.white
    learned = Learned(changed(star, added).lightcurve(), noise=noise).noise
    left = (added + learned.flux - learned.bins.flux) * learned.usable
    assert np.median(abs(left[lone])) < 5 * star.white
    assert left[pairs].mean() < 0.9 * added[pairs].mean()
