"""Planets that anyone can see by eye are found on default settings, at their own period."""

from dataclasses import replace

import hard_stars
import numpy as np
import pytest
from astropy.io import fits
from core_samples import (
    assert_alone,
    assert_share,
    changed,
    full_frames,
    observed,
    planets_in,
    search_arrays,
    summary,
    unless_alone,
    with_snr,
)
from scipy.signal import savgol_filter

from transitsig import search
from transitsig.core.orbit import Planet
from transitsig.core.star import Star
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet, simulate


def draws(count):
    return [(seed, np.random.default_rng([seed, 11])) for seed in range(count)]


def rows_of_unknown_star(star, **options):
    return search_arrays(star, **{"stellar_density": None} | options).candidates


def rows_with_header(star, path, **header):
    write_simulation(star, path)
    with fits.open(path, mode="update") as file:
        file[0].header.update(header)
    return search(path, threads=1).candidates


@pytest.mark.parametrize("snr", [15, 40, 100])
def test_orbits_of_a_few_hours_in_half_hour_exposures(snr):
    outcomes = []
    for seed, rng in draws(20):
        star, period = full_frames(seed), rng.uniform(0.17, 0.5)
        planet = with_snr(star, period, snr, star.time[0] + rng.random(), density=4)
        outcomes.append(unless_alone(rows_of_unknown_star(changed(star, planet)), period))
    assert_share(outcomes, 0.9)


@pytest.mark.parametrize("period", [0.09, 0.115])
def test_a_period_just_below_the_default_range_is_not_given_as_a_multiple(period):
    star = full_frames(0, minutes=10)
    planet = with_snr(star, period, 40, star.time[0], density=30)
    assert_alone(rows_of_unknown_star(changed(star, planet)), period)


def test_two_transits_more_than_half_the_baseline_apart():
    outcomes = []
    for seed, rng in draws(20):
        star, period = full_frames(seed), rng.uniform(14.5, 21)
        planet = make_planet(period, 2500, star.time[0] + rng.uniform(0.5, 4.5))
        outcomes.append(unless_alone(rows_of_unknown_star(changed(star, planet)), period))
    assert_share(outcomes, 0.9)


def test_the_level_that_masked_bumps_leave_behind_is_no_signal():
    """They raise the median, so the rest of the data lie below zero."""
    p_values = []
    for seed, rng in draws(20):
        star = full_frames(seed, minutes=10)
        star = changed(star, make_planet(rng.uniform(3, 6), 6000, star.time[0] + 1))
        flattened = replace(star, flux=star.flux / savgol_filter(star.flux, 173, 2))
        p_values.append(rows_of_unknown_star(flattened)["p_value"][1])
    assert np.median(p_values) > 0.2
    assert min(p_values) > 1e-3


@pytest.mark.parametrize("window_days", [0.5, 1.2])
def test_a_filter_that_leaves_bumps_beside_each_transit(window_days):
    outcomes = []
    for seed, rng in draws(10):
        star, period = full_frames(seed, minutes=10), rng.uniform(2, 9)
        star = changed(star, make_planet(period, rng.uniform(2000, 12_000), star.time[0] + 1))
        trend = savgol_filter(star.flux, int(144 * window_days) | 1, 2)
        rows = rows_of_unknown_star(replace(star, flux=star.flux / trend))
        outcomes.append(unless_alone(rows, period))
    assert_share(outcomes, 0.9)


def test_a_young_star_with_spots_and_flares():
    outcomes = []
    for seed, rng in draws(10):
        star = simulate("tess", spots_ppm=15_000, rotation_days=rng.uniform(1.5, 4), seed=seed)
        sizes, lifetimes = np.minimum(1e-3 / rng.random(35), 0.03), rng.uniform(0.005, 0.04, 35)
        flares = hard_stars.decays(star.time, rng.choice(star.time, 35), sizes, lifetimes)
        planet = make_planet(rng.uniform(5, 8), 3500, star.time[0] + rng.uniform(0.5, 4))
        rows = rows_of_unknown_star(changed(star, flares, planet))
        outcomes.append(unless_alone(rows, planet.period))
    assert_share(outcomes, 0.9)


def test_one_long_transit_of_a_subgiant():
    outcomes = []
    for seed, rng in draws(10):
        star = full_frames(seed, spots_ppm=100)
        epoch = star.time[0] + rng.uniform(2, 10)
        planet = make_planet(rng.uniform(60, 120), 1200, epoch, density=0.2)
        result = search_arrays(changed(star, planet), stellar_density=0.2)
        listed = planets_in(result.table("single_transits"))
        right = list(listed["time"]) == [pytest.approx(epoch, abs=0.05)]
        right &= not len(planets_in(result.candidates))
        outcomes.append("" if right else f"{listed}\n{summary(result.candidates)}")
    assert_share(outcomes, 0.9)


@pytest.mark.parametrize("period", [0.7, 1.2, 4.1])
def test_a_dwarf_that_its_header_calls_a_giant(tmp_path, period):
    star = full_frames(1, minutes=10)
    star = changed(star, make_planet(period, 1000, star.time[0] + 0.4))
    assert_alone(rows_with_header(star, tmp_path / "star.fits", RADIUS=7.0, LOGG=2.8), period)


@pytest.mark.parametrize("source", ["settings", "header"])
def test_an_earth_around_a_white_dwarf(tmp_path, source):
    radius, mass, period = 0.013, 0.55, 1.1
    # The transit lasts two minutes. With longer exposures a large, grazing body fits as well.
    quiet = {"spots_ppm": 0, "granulation_ppm": 0}
    star = simulate("tess", cadence_seconds=20, days=9, white_ppm=30_000, **quiet)
    size = Star(mass / radius**3, 0, radius, 9000, source).orbit_size(period)
    star = changed(star, Planet(period, star.time[0] + 0.4, 0.7, 0.3, size))
    if source == "header":
        logg = 4.438 + np.log10(mass / radius**2)
        rows = rows_with_header(star, tmp_path / "star.fits", RADIUS=radius, LOGG=logg, TEFF=9000)
    else:
        rows = rows_of_unknown_star(star, stellar_radius=radius, stellar_mass=mass)
    row = assert_alone(rows, period)
    assert row["planet_radius_earth"] == pytest.approx(0.7 * radius * 109.1, rel=0.4)


def test_period_errors_hold_across_two_years():
    misses = []
    for seed, rng in draws(30):
        star = full_frames(seed, days=767)
        star = observed(star, np.isin((star.time - star.time[0]) // 27.4, [0, 27]))
        planet = make_planet(rng.uniform(8, 12), 600, star.time[0] + rng.uniform(0, 12))
        rows = search_arrays(changed(star, planet), period_min=5, period_max=20).candidates
        misses.append((rows["period_days"][0] - planet.period) / rows["period_err_days"][0])
    assert (np.abs(misses) > 3).sum() <= 1, np.round(misses, 1)
    assert 0.4 < (np.abs(misses) < 1).mean() < 0.93, np.round(misses, 1)


def test_the_trend_follows_a_spotted_star_and_passes_over_its_eclipses():
    spots = {"spots_ppm": 20_000, "rotation_days": 2.3, "granulation_ppm": 0, "seed": 3}
    star, noiseless = simulate("tess", **spots), simulate("tess", white_ppm=0, **spots)
    planet = make_planet(5.1, 10_000, star.time[0] + 1.5)
    curve = search_arrays(changed(star, planet)).curves["light_curve"]
    truth = np.interp(curve["time"], *noiseless.arrays)
    miss = (1 + curve["trend"]) / truth
    assert abs(miss / np.median(miss) - 1).max() < 0.15 * planet.depth
