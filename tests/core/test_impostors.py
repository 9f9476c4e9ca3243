"""Binaries that a search could take for planets, and the verdicts of single transits."""

from dataclasses import replace

import numpy as np
import pytest
from core_samples import (
    assert_share,
    changed,
    full_frames,
    planets_in,
    search_arrays,
    significant,
    summary,
)

from transitsig.core.orbit import Planet
from transitsig.simulation import make_planet


def tide(time, period, eccentricity, inclination, periastron):
    """The light of a tidally stretched star (Kumar, Ao and Quataert 1995, eq. 44)."""
    anomaly = np.linspace(-np.pi, np.pi, 2001)
    mean = anomaly - eccentricity * np.sin(anomaly)
    anomaly = np.interp(2 * np.pi * time / period, mean, anomaly, period=2 * np.pi)
    distance = 1 - eccentricity * np.cos(anomaly)
    along, across = np.cos(anomaly) - eccentricity, np.sqrt(1 - eccentricity**2) * np.sin(anomaly)
    sight = np.sin(inclination) * np.sin(np.arctan2(across, along) - periastron)
    return (1 - 3 * sight**2) / distance**3


def test_a_heartbeat_star_has_no_planet():
    outcomes = []
    for seed in range(30):
        star, rng = full_frames(seed, spots_ppm=0), np.random.default_rng([seed, 11])
        orbit = rng.uniform([4, 0.35, 0.5, 0], [9, 0.6, 1.2, np.pi])
        heartbeat = 3e-4 * tide(star.time, *orbit)
        rows = search_arrays(changed(star, heartbeat), stellar_density=None).candidates
        outcomes.append(summary(rows) if len(planets_in(rows)) else "")
    assert_share(outcomes, 0.93)


def test_a_close_binary_with_deep_pointed_eclipses_is_one_binary():
    outcomes = []
    for seed in range(12):
        star, rng = full_frames(seed, minutes=10), np.random.default_rng([seed, 11])
        period = rng.uniform(0.7, 3)
        primary = Planet(period, star.time[0] + rng.random(), 0.7, 0.9, 4.5 * period ** (2 / 3))
        secondary = replace(primary, epoch=primary.epoch + period / 2)
        eclipses = rng.uniform(0.2, 0.7) * secondary.flux(star.time, star.mission.cadence)
        stretch = 0.02 / period**2 * np.cos(4 * np.pi * (star.time - primary.epoch) / period)
        binary = changed(star, primary, eclipses, -stretch)
        rows = significant(search_arrays(binary, stellar_density=None).candidates)
        right = list(rows["disposition"][:1]) == ["eclipsing_binary"] and not len(planets_in(rows))
        right = right and rows["period_days"][0] == pytest.approx(period, rel=2e-3)
        outcomes.append("" if right else f"{period=:.4f}\n{summary(rows)}")
    assert_share(outcomes, 0.9)


def test_a_pulsator_whose_wave_drifts_has_no_signal():
    outcomes = []
    for seed in range(20):
        star, rng = full_frames(seed), np.random.default_rng([seed, 12])
        cycle = star.time / rng.uniform(0.26, 0.6) + 0.02 * np.sin(star.time / rng.uniform(2, 6))
        wave = sum(
            size * np.sin(2 * np.pi * harmonic * cycle + rng.uniform(0, 7))
            for harmonic, size in enumerate((0.1, 0.015, 0.005, 0.002), 1)
        )
        rows = search_arrays(changed(star, wave), stellar_density=None).candidates
        outcomes.append(summary(rows) if rows["p_value"][0] < 1e-3 else "")
    assert_share(outcomes, 0.9)


def test_a_binary_that_is_never_out_of_eclipse_is_found():
    outcomes = []
    for seed in range(10):
        star, rng = full_frames(seed, minutes=10), np.random.default_rng([seed, 13])
        period = rng.uniform(0.35, 0.8)
        primary = Planet(period, star.time[0] + rng.random(), 0.6, 0.8, 2.3)
        secondary = replace(primary, epoch=primary.epoch + period / 2)
        stretch = 0.05 * np.cos(4 * np.pi * (star.time - primary.epoch) / period)
        binary = changed(
            star, primary, 0.4 * secondary.flux(star.time, star.mission.cadence), -stretch
        )
        rows = search_arrays(binary, stellar_density=None).candidates
        right = rows["disposition"][0] == "eclipsing_binary" and not len(planets_in(rows))
        outcomes.append("" if right else f"{period=:.4f}\n{summary(rows)}")
    assert_share(outcomes, 0.8)


@pytest.mark.parametrize(
    ("depth", "disposition", "flags"),
    [(4000, "candidate", ""), (200_000, "eclipsing_binary", "too_large")],
)
def test_a_single_event_is_judged_by_its_size(depth, disposition, flags):
    star = full_frames(0)
    star = changed(star, make_planet(70, depth, star.time[0] + 7))
    result = search_arrays(star, stellar_radius=1)
    (single,) = result.table("single_transits")
    assert (single["disposition"], single["flags"]) == (disposition, flags)
    assert (single["ln_bayes_binary"] > 0) == (disposition == "eclipsing_binary")
    assert single["ln_bayes_defects"] < 0
    assert not len(planets_in(result.candidates))


def test_a_single_event_beside_a_gap_is_flagged_and_trusted_less():
    star = full_frames(0)
    clear, beside = (
        search_arrays(changed(star, make_planet(70, 4000, star.time[0] + day))).table(
            "single_transits"
        )
        for day in (7, 12.45)
    )
    assert list(beside["flags"]) == ["suspect_events"]
    assert beside["ln_bayes_defects"][0] > clear["ln_bayes_defects"][0]
