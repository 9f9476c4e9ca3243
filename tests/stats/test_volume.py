import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from transitsig.core.transit import template
from transitsig.stats.cubature import degree_seven_rule
from transitsig.stats.volume import ln_posterior_volume

METHODS = ["grid", "cubature", "laplace"]
LN_ROOT_2PI = math.log(2 * math.pi) / 2


def unit_normal(points):
    return -(points**2).sum(axis=1) / 2


def test_rule_integrates_every_monomial_up_to_degree_seven():
    points, weights = degree_seven_rule()
    moments = [1, 0, 1, 0, 3, 0, 15, 0]
    for powers in product(range(8), repeat=3):
        if sum(powers) <= 7:
            expected = math.prod(moments[power] for power in powers)
            assert weights @ (points**powers).prod(axis=1) == pytest.approx(expected, abs=1e-12)


def test_rule_is_quadpys():
    quadpy = pytest.importorskip("quadpy")
    theirs = quadpy.e3r2.schemes["stroud_secrest_10b"]()
    points, weights = degree_seven_rule()
    # quadpy's weight is exp(−r²).
    distances = np.linalg.norm(points[:, None] - np.sqrt(2) * theirs.points.T, axis=2)
    assert distances.shape == (27, 27)
    assert distances.min(axis=1).max() < 1e-12
    assert weights == pytest.approx(theirs.weights[distances.argmin(axis=1)])


@pytest.mark.parametrize("method", METHODS)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 3), st.floats(0, 0.999), st.integers(0, 10**6))
def test_gaussian_of_any_scale_and_correlation(method, size, correlation, seed):
    rng = np.random.default_rng(seed)
    widths = 10 ** rng.uniform(-6, 2, size)
    matrix = correlation + (1 - correlation) * np.eye(size)
    precision, peak = np.linalg.inv(matrix), rng.normal(size=size)

    def ln_posterior(points):
        scaled = (points - peak) / widths
        return 5000 - ((scaled @ precision) * scaled).sum(axis=1) / 2

    steps = widths * 10 ** rng.uniform(-0.7, 2, size)
    exact = size * LN_ROOT_2PI + np.log(widths).sum() + np.linalg.slogdet(matrix)[1] / 2
    assert ln_posterior_volume(ln_posterior, peak, steps, method) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("method", ["grid", "laplace"])
@pytest.mark.parametrize("limits", [(0, 99), (-0.3, 99), (-99, 1.2), (-0.01, 0.03), (-0.5, 2)])
def test_limit_near_the_peak_cuts_the_integral(method, limits):
    def ln_posterior(points):
        inside = (points[:, 1] >= limits[0]) & (points[:, 1] <= limits[1])
        return np.where(inside, unit_normal(points), -np.inf)

    exact = 3 * LN_ROOT_2PI + math.log(ndtr(limits[1]) - ndtr(limits[0]))
    found = ln_posterior_volume(ln_posterior, np.zeros(3), np.full(3, 3.0), method)
    assert found == pytest.approx(exact, abs=0.04)


@pytest.mark.parametrize("outside", [-np.inf, np.nan])
def test_grid_on_a_slope_that_ends_in_a_corner(outside):
    def ln_posterior(points):
        return np.where((points >= 0).all(axis=1), -points @ [2.0, 50.0], outside)

    found = ln_posterior_volume(ln_posterior, np.zeros(2), np.ones(2))
    assert found == pytest.approx(-math.log(100), abs=0.06)


@pytest.mark.parametrize("miss", [0.5, 2, 6, 40])
def test_grid_from_beside_the_top(miss):
    start = np.array([miss, -miss / 2, 0.1])
    exact = 3 * LN_ROOT_2PI + start @ start / 2
    assert ln_posterior_volume(unit_normal, start, np.ones(3)) == pytest.approx(exact, abs=0.02)


def test_grid_on_a_cusp_where_laplace_fails():
    arguments = (lambda points: -abs(points).sum(axis=1), np.zeros(3), np.ones(3))
    assert ln_posterior_volume(*arguments, "grid") == pytest.approx(math.log(8), abs=0.04)
    assert ln_posterior_volume(*arguments, "laplace") < math.log(8) - 1


def test_grid_is_bounded_on_a_plateau():
    counts = []

    def flat(points):
        counts.append(len(points))
        return np.zeros(len(points))

    assert math.isfinite(ln_posterior_volume(flat, np.zeros(3), np.ones(3)))
    assert sum(counts) < 10_000


@pytest.mark.parametrize(("snr", "seed"), [(6, 0), (6, 1), (6, 2), (6, 3), (100, 4)])
def test_grid_matches_a_dense_sum_over_a_transit_in_noise(snr, seed):
    time = np.linspace(-2, 2, 81)

    def unit_templates(points):
        durations = np.exp(points[:, 1:])
        shapes = template((time - points[:, :1]) / durations, 1, 0.05 / durations)
        return shapes / np.linalg.norm(shapes, axis=1, keepdims=True).clip(1e-9)

    data = snr * unit_templates(np.zeros((1, 2)))[0] + np.random.default_rng(seed).normal(size=81)

    def ln_posterior(points):
        return (unit_templates(points) @ data) ** 2 / 2

    axis, spacing = np.linspace(-6 / snr, 6 / snr, 161, retstep=True)
    dense = np.array(list(product(axis, axis)))
    values = ln_posterior(dense)
    exact = np.log(np.exp(values - values.max()).sum() * spacing**2)
    arguments = (ln_posterior, dense[values.argmax()], np.full(2, 0.2), "grid")
    assert ln_posterior_volume(*arguments) == pytest.approx(exact, abs=0.1)
    assert ln_posterior_volume(*arguments, refinement=3) == pytest.approx(exact, abs=0.02)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="unknown integrator"):
        ln_posterior_volume(unit_normal, np.zeros(2), np.ones(2), "simpson")
    with pytest.raises(ValueError, match="at most 3"):
        ln_posterior_volume(unit_normal, np.zeros(4), np.ones(4), "cubature")
    with pytest.raises(ValueError, match="at the peak"):
        ln_posterior_volume(unit_normal, np.full(2, np.inf), np.ones(2))
