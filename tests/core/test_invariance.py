"""What must not change the result."""

from dataclasses import replace

import numpy as np
import pytest
from core_samples import observed

from transitsig import Settings, search
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet, simulate

SETTINGS = Settings(threads=1, stellar_density=1)
PLANETS = [make_planet(11.3, 600, 135.0), make_planet(4.1, 110, 133.0)]


@pytest.fixture(scope="module")
def star():
    return simulate("kepler", PLANETS, days=180)


@pytest.fixture(scope="module")
def rows(star):
    rows = search(star.arrays, SETTINGS).candidates
    assert list(rows["disposition"]) == ["candidate", "candidate", "not_significant"]
    return rows


def assert_alike(other, rows, offset=0.0):
    """Rounding may move a result, but only by a small part of its error."""
    assert list(other["disposition"]) == list(rows["disposition"])
    assert list(other["n_transits"]) == list(rows["n_transits"])
    for name, error, shift in [
        ("period_days", "period_err_days", 0),
        ("epoch", "epoch_err_days", offset),
        ("duration_hours", "duration_err_hours", 0),
        ("depth_ppm", "depth_err_ppm", 0),
    ]:
        assert (abs(other[name] - shift - rows[name]) < 0.1 * rows[error]).all(), name
    for name in ("snr", "ln_bayes_factor", "log10_p_value"):
        assert list(other[name]) == pytest.approx(list(rows[name]), abs=0.05), name


def assert_identical(other, rows):
    for name in rows.colnames:
        np.testing.assert_array_equal(other[name], rows[name], err_msg=name)


@pytest.mark.parametrize("offset", [-131.5, -1000.37, 54833.0, 2454833.0])
def test_the_zero_of_time(star, rows, offset):
    assert_alike(search((star.time + offset, star.flux), SETTINGS).candidates, rows, offset)


@pytest.mark.parametrize("scale", [1e-12, 0.37, 3e7])
def test_the_unit_of_flux(star, rows, scale):
    assert_alike(search((star.time, scale * star.flux), SETTINGS).candidates, rows)


def test_the_order_of_points(star, rows):
    order = np.random.default_rng(0).permutation(len(star.time))
    assert_identical(search((star.time[order], star.flux[order]), SETTINGS).candidates, rows)


def test_the_order_of_files(star, tmp_path):
    paths = [tmp_path / f"{name}.fits" for name in "bca"]
    for part, path in enumerate(paths):
        write_simulation(observed(star, (star.time - star.time[0]) // 62 == part), path)
    rows = search(paths, SETTINGS).candidates
    assert len(rows) == 3
    for source in (paths[::-1], sorted(paths), tmp_path):
        assert_identical(search(source, SETTINGS).candidates, rows)


@pytest.mark.parametrize("threads", [2, 5])
def test_the_number_of_threads(star, rows, threads):
    assert_identical(search(star.arrays, replace(SETTINGS, threads=threads)).candidates, rows)


def test_a_search_leaves_its_input_alone(star):
    time, flux = star.time.copy(), star.flux.copy()
    search((time, flux), SETTINGS)
    np.testing.assert_array_equal([time, flux], star.arrays)
