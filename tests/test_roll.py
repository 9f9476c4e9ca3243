from dataclasses import replace

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given, settings
from hypothesis import strategies as st

from transitsig import Settings
from transitsig.core.lightcurve import Segment
from transitsig.noise.drifting import DriftingRegression, Prior
from transitsig.noise.roll import remove_roll
from transitsig.readers.sources import read_lightcurve

NOISE = 1e-4
LONG_CADENCE = 0.0204336


def campaign(star=np.zeros_like, sawtooth=3e-3, cadence=LONG_CADENCE, days=75, seed=0):
    """A K2-like segment whose sawtooth changes shape, and the flux that it would have without."""
    rng = np.random.default_rng(seed)
    time = np.arange(0, days, cadence)
    firings = np.cumsum(np.r_[0, 0.245 * rng.choice([1, 1, 1, 2], 400)])
    last = np.searchsorted(firings, time, "right") - 1
    roll = rng.normal(-0.3, 0.08, 401)[last] + (time - firings[last]) * (2 - time / 100)
    across = 0.002 * time + rng.normal(0, 0.01, 401)[last]
    pointing = np.array([0.8 * roll - 0.6 * across, 0.6 * roll + 0.8 * across])
    loss = roll * np.cos(time / 25) + (roll - time / 200) ** 2 + 0.2 * np.sin(7 * roll) + across
    clean = star(time) + rng.normal(0, NOISE * np.sqrt(LONG_CADENCE / cadence), len(time))
    flux = (1 + clean) * (1 - sawtooth * (loss - loss.mean())) - 1
    keep = (time - firings[last] > LONG_CADENCE / 2) & (abs(time - 38) > 1.5)
    track = pointing[:, keep]
    segment = Segment(time[keep], flux[keep], cadence, "K2", centroid=track, pointing=track)
    return segment, clean[keep]


def fast_part(time, values):
    """What is left after a fit of everything slower than about four days."""
    slow = np.cos(np.pi * np.outer(time - time[0], np.arange(40)) / np.ptp(time))
    return values - slow @ np.linalg.lstsq(slow, values)[0]


def leftover(segment, clean, **options):
    corrected = remove_roll(segment, **options)
    assert len(corrected.time) > 0.99 * len(segment.time)
    error = corrected.flux - clean[np.isin(segment.time, corrected.time)]
    return corrected.time, fast_part(corrected.time, error)


def transits(time, period=3.7):
    return abs(time % period - period / 2) < 0.07


STARS = {
    "quiet": np.zeros_like,
    "spotted": lambda t: 0.01 * np.sin(t / 2),
    "fast rotator": lambda t: 0.02 * np.sin(2 * np.pi * t / 0.9),
    "pulsator near the thrusters' period": lambda t: 0.003 * np.sin(2 * np.pi * t / 0.26),
    "flaring": lambda t: 0.02 * np.exp(-(t % 4.3) / 0.04),
    "eclipsing binary": lambda t: -0.2 * transits(t, 1.3),
}


@pytest.mark.parametrize("kind", STARS)
def test_the_sawtooth_goes_and_the_star_stays(kind):
    segment, clean = campaign(STARS[kind])
    assert np.std(fast_part(segment.time, segment.flux - clean)) > 5 * NOISE
    assert np.std(leftover(segment, clean)[1]) < 0.7 * NOISE


def test_short_cadence():
    segment, clean = campaign(cadence=LONG_CADENCE / 30, days=30)
    assert np.std(leftover(segment, clean)[1]) < NOISE


@pytest.mark.parametrize("depth", [1e-4, 4e-4, 2e-3, 0.05])
def test_transits_keep_their_depth(depth):
    without = remove_roll(campaign()[0])
    dipped = remove_roll(campaign(lambda t: -depth * transits(t))[0])
    time, first, second = np.intersect1d(without.time, dipped.time, return_indices=True)
    lost = (without.flux[first] - dipped.flux[second])[transits(time)]
    assert lost.mean() == pytest.approx(depth, rel=0.03)


def test_protected_points_do_not_steer_the_fit():
    segment, _ = campaign()
    protect = transits(segment.time)
    first = remove_roll(segment, protect)
    second = remove_roll(replace(segment, flux=segment.flux - 2e-4 * protect), protect)
    assert first.flux - second.flux == pytest.approx(2e-4 * transits(first.time), rel=0.02)


def test_noise_is_not_fitted():
    segment, clean = campaign(sawtooth=0)
    assert np.std(leftover(segment, clean)[1]) < 0.1 * NOISE
    segment, clean = campaign()
    time, error = leftover(segment, clean)
    assert abs(np.mean(error * clean[np.isin(segment.time, time)])) < 0.02 * NOISE**2


def test_points_without_a_believable_pointing_are_dropped():
    segment, clean = campaign()
    pointing = segment.pointing.copy()
    pointing[0, 100:110], pointing[1, 2000] = np.nan, 50
    broken = replace(segment, pointing=pointing)
    corrected = remove_roll(broken)
    assert not np.isin(segment.time[np.r_[100:110, 2000]], corrected.time).any()
    assert corrected.centroid.shape == (2, len(corrected.time))
    assert np.std(leftover(broken, clean)[1]) < 0.7 * NOISE
    assert remove_roll(corrected) is corrected


@pytest.mark.parametrize("value", [None, np.nan, 0.0, 0.3])
def test_a_segment_without_useful_pointing_is_unchanged(value):
    segment, _ = campaign()
    segment = replace(segment, pointing=None if value is None else segment.pointing * 0 + value)
    assert remove_roll(segment) is segment


@settings(max_examples=15, deadline=None)
@given(days=st.floats(0.1, 12), sawtooth=st.sampled_from([0, 1e-3, 0.03]), seed=st.integers(0, 99))
def test_short_segments_never_get_worse(days, sawtooth, seed):
    segment, _ = campaign(days=days, sawtooth=sawtooth, seed=seed)
    assert np.std(np.diff(remove_roll(segment).flux)) < 1.05 * np.std(np.diff(segment.flux))


def test_the_banded_solver_agrees_with_a_dense_gaussian_process():
    rng = np.random.default_rng(1)
    terms, target, weights = rng.normal(size=(4, 60)), rng.normal(size=60), rng.uniform(0.2, 1, 60)
    regression, prior = DriftingRegression(target, terms, 10), Prior(0.3, -0.2, 0.1, 0.7)

    knot = np.arange(7)
    hats = np.maximum(1 - abs(np.arange(60)[:, None] / 10 - knot), 0)
    drift = hats @ np.exp(-abs(knot[:, None] - knot) / np.exp(0.7)) @ hats.T
    variances = np.exp(2 * np.r_[0.3, -0.2 - np.exp(0.1) * np.log([1, 1, 2])])
    covariance = drift * ((terms.T * variances) @ terms) + np.diag(1 / weights)
    solved = np.linalg.solve(covariance, target)
    gain = target @ (weights * target - solved) - np.linalg.slogdet(covariance * weights)[1]

    expected = variances[:, None] * ((terms * solved) @ drift)
    assert regression.coefficients(weights, prior) == pytest.approx(expected)
    _, evidence = regression.solve(regression.normal_equations(weights), prior)
    assert evidence == pytest.approx(gain / 2)


def six_hour_scatter(flux):
    """Robust, so that transits do not count."""
    means = np.convolve(flux, np.ones(13) / 13, "valid")
    return np.median(abs(means[13:-13] - (means[:-26] + means[26:]) / 2))


def test_k2_3_comes_near_k2sff(real_data):
    (mission,) = read_lightcurve(real_data / "k2-3", Settings()).segments
    k2sff = fits.getdata(next((real_data / "k2-3-k2sff").glob("*.fits")), 1)
    reference = six_hour_scatter(k2sff["FCOR"][k2sff["MOVING"] == 0])
    assert six_hour_scatter(mission.flux) > 3 * reference
    assert six_hour_scatter(remove_roll(mission).flux) < 1.25 * reference
