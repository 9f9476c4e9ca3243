"""Signals that are deep or frequent enough to be learned as the star's own noise."""

from dataclasses import replace

import numpy as np
import pytest
from core_samples import changed, one_row_each, search_arrays, summary

from transitsig.simulation import make_planet, simulate

SAMPLINGS = {"kepler": {"days": 180, "seed": 2}, "tess": {"seed": 3}}


def quiet(mission):
    """A star on which a transit of hours keeps most of the SNR that white noise would allow."""
    return simulate(mission, spots_ppm=300, granulation_ppm=0, **SAMPLINGS[mission])


def assert_whole(row, planet, star):
    dip = planet.flux(star.time, star.mission.cadence)
    white_snr, note = np.linalg.norm(dip) / star.white, summary(row.table)
    slack = 3 / white_snr
    assert row["depth_ppm"] == pytest.approx(1e6 * planet.depth, rel=0.03 + slack), note
    assert row["duration_hours"] == pytest.approx(24 * planet.duration, rel=0.05 + slack), note
    assert 0.7 * white_snr < row["snr"] < 1.05 * white_snr + 3, f"{white_snr=:.0f}\n{note}"


@pytest.mark.parametrize("period", [0.94, 1.6, 3.52, 8.1])
@pytest.mark.parametrize("mission", SAMPLINGS)
def test_a_hot_jupiter_comes_out_once_and_whole(mission, period):
    star = quiet(mission)
    planet = make_planet(period, 12_000, star.time[0] + 0.7)
    rows = search_arrays(changed(star, planet)).candidates
    (row,) = one_row_each([planet], rows, star.time)
    assert row["disposition"] == "candidate", summary(row.table)
    assert_whole(row, planet, star)


@pytest.mark.parametrize(("period", "phase"), [(1.3, 0.5), (2.9, 0.5), (6.1, 0.37)])
@pytest.mark.parametrize("mission", SAMPLINGS)
def test_an_eclipsing_binary_comes_out_once_and_whole(mission, period, phase):
    star = quiet(mission)
    primary = make_planet(period, 150_000, star.time[0] + 0.7)
    secondary = replace(primary, epoch=primary.epoch + phase * period)
    binary = changed(star, primary, 0.3 * secondary.flux(star.time, star.mission.cadence))
    (row,) = one_row_each([primary], search_arrays(binary).candidates, star.time)
    assert row["disposition"] == "eclipsing_binary", summary(row.table)
    assert row["secondary_phase"] == pytest.approx(phase, abs=0.01)
    assert_whole(row, primary, star)


@pytest.mark.parametrize(
    ("mission", "period", "depth"),
    [
        ("kepler", 0.355, 60),
        ("kepler", 0.355, 300),
        ("kepler", 0.57, 150),
        ("kepler", 0.84, 1000),
        ("tess", 0.355, 300),
        ("tess", 0.355, 1000),
        ("tess", 0.45, 300),
        ("tess", 0.52, 300),
        ("tess", 0.57, 1000),
        ("tess", 0.84, 3000),
    ],
)
def test_an_ultra_short_period_is_not_taken_for_spectral_lines(mission, period, depth):
    star = quiet(mission)
    planet = make_planet(period, depth, star.time[0] + 0.2)
    rows = search_arrays(changed(star, planet)).candidates
    (row,) = one_row_each([planet], rows, star.time)
    assert row["disposition"] == "candidate", summary(rows)
    assert_whole(row, planet, star)


def test_a_long_deep_lone_transit_keeps_its_edges():
    star = simulate("kepler", days=180, seed=4)
    planet = make_planet(400, 8000, star.time[0] + 75)
    (single,) = search_arrays(changed(star, planet)).table("single_transits")
    assert single["duration_hours"] == pytest.approx(24 * planet.duration, rel=0.1)
    assert single["depth_ppm"] == pytest.approx(8000, rel=0.1)
