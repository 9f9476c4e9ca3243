"""Error bars, short exposures and nights."""

import numpy as np
import pytest
from core_samples import assert_alone, assert_share, changed, full_frames, unless_alone

from transitsig import search
from transitsig.simulation import make_planet

PLANET = make_planet(3.3, 700, 1327.0)


def rows_of(*arrays, **options):
    return search(arrays, threads=1, **options).candidates


def with_noisy_points(seed):
    """One point in seven is ten times as noisy, and its error bar says so."""
    star, rng = changed(full_frames(seed, minutes=10), PLANET), np.random.default_rng([seed, 12])
    noisy = rng.random(len(star.time)) < 0.15
    flux = star.flux + noisy * rng.normal(0, np.sqrt(99) * star.white, len(noisy))
    return star.time, flux, star.white * np.where(noisy, 10, 1)


@pytest.mark.parametrize("seed", range(3))
def test_error_bars_do_as_well_as_dropping_the_noisy_points(seed):
    time, flux, errors = with_noisy_points(seed)
    good = errors == errors.min()
    weighted = assert_alone(rows_of(time, flux, errors), PLANET.period)
    assert weighted["snr"] == pytest.approx(rows_of(time[good], flux[good])["snr"][0], rel=0.07)
    assert weighted["snr"] > 1.07 * rows_of(time, flux)["snr"][0]


def assert_alike(rows, others):
    for name in ("period_days", "depth_ppm", "snr", "log10_p_value"):
        assert rows[name][0] == pytest.approx(others[name][0], rel=1e-4), name


@pytest.mark.parametrize("scale", [1e-3, 40])
def test_the_scale_of_the_error_bars_changes_nothing(scale):
    time, flux, errors = with_noisy_points(0)
    assert_alike(rows_of(time, flux, scale * errors), rows_of(time, flux, errors))
    assert_alike(rows_of(time, flux, np.full(len(time), scale * 1e-3)), rows_of(time, flux))


def test_short_exposures_far_apart_give_the_true_depth_and_duration():
    rng, planet = np.random.default_rng(0), make_planet(1.37, 5000, 0.5, density=8)
    time = np.arange(0, 150, 1 / 24)
    flux = 1 + planet.flux(time, 60 / 86400) + rng.normal(0, 5e-4, len(time))
    row = assert_alone(rows_of(time, flux, exposure=60), planet.period)
    assert row["depth_ppm"] == pytest.approx(5000, rel=0.05)
    assert row["duration_hours"] == pytest.approx(24 * planet.duration, rel=0.05)


def nights(rng):
    """Eight hours on three nights in four, each with its own level and its own air mass term."""
    hours = np.arange(-4, 4, 1 / 15)
    days = np.flatnonzero(rng.random(90) < 0.75)[:, None]
    level, extinction = rng.normal(0, 2e-3, (2, *days.shape))
    flux = 1 + level + extinction * (hours / 4) ** 2 + rng.normal(0, 3e-3, (len(days), len(hours)))
    return (days + hours / 24).ravel(), flux.ravel()


def test_a_hot_jupiter_seen_from_the_ground():
    outcomes = []
    for seed in range(10):
        rng = np.random.default_rng([seed, 12])
        (time, flux), planet = nights(rng), make_planet(rng.uniform(2.1, 4.9), 12_000, rng.random())
        rows = rows_of(time, flux * (1 + planet.flux(time, 4 / 1440)))
        # Near a ratio with the day, the nights show only every second or third transit.
        allowed = np.array(rows["allowed_periods_days"][0].split(), dtype=float)
        listed = (abs(allowed / planet.period - 1) < 1e-3).any()
        outcomes.append(unless_alone(rows, rows["period_days"][0] if listed else planet.period))
    assert_share(outcomes, 0.9)


def test_a_period_whose_every_other_transit_is_by_day_is_not_doubled():
    (time, flux), planet = nights(np.random.default_rng(0)), make_planet(4.5, 12_000, 0.0)
    rows = rows_of(time, flux * (1 + planet.flux(time, 4 / 1440)), stellar_density=1, period_min=4)
    row = assert_alone(rows, 4.5)
    assert float(row["allowed_periods_days"].split()[0]) == pytest.approx(9, abs=0.01)


def test_nights_alone_give_no_planet():
    found = [rows_of(*nights(np.random.default_rng(seed)))["disposition"] for seed in range(10)]
    assert sum("candidate" in each for each in found) <= 1
