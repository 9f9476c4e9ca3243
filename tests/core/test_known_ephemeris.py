"""The test of an ephemeris from other data, and the periods that two transits allow."""

import numpy as np
import pytest
from core_samples import assert_alone, changed, full_frames, observed, search_arrays, with_snr
from scipy import stats

from transitsig.simulation import make_planet


def given(planet, period_err=1e-4, epoch_err=2e-3):
    return planet.period, planet.epoch, 24 * planet.duration, period_err, epoch_err


def row_of(result):
    """The one row that the ephemeris has."""
    rows = result.candidates
    (row,) = rows[np.isfinite(rows["p_value_targeted"])]
    return row


def test_a_planet_that_the_search_finds_gets_no_second_row():
    planet = make_planet(4.3, 1500, 1327.0 - 100 * 4.3)
    star = changed(full_frames(0), planet)
    result, blind = search_arrays(star, ephemeris=[given(planet)]), search_arrays(star).candidates
    assert list(result.candidates["p_value"]) == list(blind["p_value"])
    row = row_of(result)
    assert row["disposition"] == "candidate"
    assert row["p_value_targeted"] < row["p_value"]
    assert row["phase_coverage"] == pytest.approx(1)
    assert row["depth_ppm"] < row["depth_limit_ppm"] < row["depth_ppm"] + 4 * row["depth_err_ppm"]


def test_an_ephemeris_settles_a_period_that_a_gap_leaves_open():
    star = full_frames(0)
    planet = make_planet(9.1, 3000, star.time[0] + 13.2)  # the middle one of three is in the gap
    star = changed(star, planet)
    blind, result = search_arrays(star).candidates, search_arrays(star, ephemeris=[given(planet)])
    assert blind["period_days"][0] == pytest.approx(18.2, abs=0.02)
    row = assert_alone(result.candidates, 9.1)
    assert (len(result.candidates), row["p_value"]) == (len(blind), blind["p_value"][0])
    assert row["p_value_targeted"] < row["p_value"]
    assert row["depth_ppm"] == pytest.approx(3000, rel=0.1)


def test_a_lone_transit_is_seen_though_the_search_paired_it_with_another():
    star = full_frames(0)
    one, other = (make_planet(60, 3000, star.time[0] + day) for day in (4, 21))
    result = search_arrays(changed(star, one, other), ephemeris=[given(one)])
    assert result.candidates["period_days"][0] == pytest.approx(17, abs=0.02)
    row = row_of(result)
    assert row["p_value_targeted"] < 1e-3
    assert row["depth_ppm"] == pytest.approx(3000, rel=0.1)


def test_a_weak_planet_gets_a_fitted_row_once_a_strong_one_is_removed():
    star = full_frames(1, spots_ppm=0, granulation_ppm=0)
    weak = with_snr(star, 5.7, 4.5, 1328.0)
    star = changed(star, weak, make_planet(3.1, 10_000, 1328.0))
    result = search_arrays(star, ephemeris=[given(weak)], stellar_radius=1)
    row = row_of(result)
    assert row["disposition"] == "not_significant"
    assert row["p_value_targeted"] < 0.01 < row["p_value"]
    assert row["period_days"] == pytest.approx(5.7, abs=3e-4)
    assert abs(row["depth_ppm"] - 1e6 * weak.depth) < 3 * row["depth_err_ppm"]
    assert np.isfinite([row["radius_ratio"], row["odd_even_depth_sigma"]]).all()
    central, high = (make_planet(5.7, row["depth_limit_ppm"], 0.0, impact) for impact in (0, 0.8))
    assert central.radius_ratio < row["radius_limit_earth"] / 109.1 < high.radius_ratio


@pytest.mark.parametrize(("epoch_err", "coverage"), [(0.01, 0), (0.74, 0.5)])
def test_a_transit_that_is_due_in_a_gap(epoch_err, coverage):
    star = full_frames(0)
    planet = make_planet(60, 1000, star.time[0] + 13.2)  # the gap is a day long
    result = search_arrays(star, ephemeris=[given(planet, epoch_err=epoch_err)])
    row = row_of(result)
    assert row["disposition"] == "not_significant"
    assert row["phase_coverage"] == pytest.approx(coverage, abs=0.05)
    assert result.table("targets")["best_p_value"] == search_arrays(star).candidates["p_value"][0]
    if not coverage:
        assert (row["p_value_targeted"], row["depth_limit_ppm"]) == (1, np.inf)


def drawn_ephemerides(rng, count):
    """With timing errors from far below a duration to several."""
    for _ in range(count):
        planet = make_planet(rng.uniform(1, 9), 100, 1339 + rng.uniform(-5, 5))
        yield given(planet, 1e-4, 10 ** rng.uniform(-3, -0.7))


def test_the_targeted_p_value_is_uniform_on_noise():
    p_values = []
    for seed in range(50):
        known = list(drawn_ephemerides(np.random.default_rng([seed, 15]), 5))
        rows = search_arrays(full_frames(seed), ephemeris=known).tables["candidates"]
        p_values += list(rows["p_value_targeted"][np.isfinite(rows["p_value_targeted"])])
    assert len(p_values) == 250
    assert stats.kstest(p_values, "uniform").pvalue > 0.001
    assert stats.binomtest(int(np.less(p_values, 0.05).sum()), 250, 0.05).pvalue > 0.001


def test_the_depth_limit_lies_above_the_true_depth_19_times_in_20():
    above = 0
    for seed in range(150):
        star, rng = full_frames(seed), np.random.default_rng([seed, 15])
        planet = with_snr(star, rng.uniform(2, 9), rng.uniform(4, 7), 1339 + rng.uniform(-5, 5))
        row = row_of(search_arrays(changed(star, planet), ephemeris=[given(planet)]))
        above += row["depth_limit_ppm"] > 1e6 * planet.depth
    assert stats.binomtest(int(above), 150, 0.95).pvalue > 0.001, above


def test_two_transits_give_each_open_period_a_probability():
    star = full_frames(0, days=137)
    star = observed(star, np.isin((star.time - star.time[0]) // 27.4, [0, 4]))
    planet = make_planet(37.0, 4000, star.time[0] + 6)  # seen at its first and fourth transits
    row = assert_alone(search_arrays(changed(star, planet)).candidates, 111.0)
    periods, chances = (
        np.array(row[name].split(), dtype=float)
        for name in ("allowed_periods_days", "allowed_period_probabilities")
    )
    orbits = 111 / periods
    assert orbits == pytest.approx(np.rint(orbits), abs=1e-3)
    assert {2, 3, 4} <= set(np.rint(orbits)) <= {1, 2, 3, 4, 5}  # any more would have been seen
    assert len(chances) == len(periods)
    assert chances.sum() == pytest.approx(1, abs=0.01)
    assert chances[np.rint(orbits) == 3] > 3 * chances[np.rint(orbits) == 1].sum()


def test_a_given_period_settles_how_many_orbits_lie_between_two_seasons():
    star = full_frames(3, days=760)
    star = observed(star, (star.time - star.time[0]) % 730 < 27)
    planet = with_snr(star, 0.71, 11, star.time[0] + 0.3)
    star = changed(star, planet)
    (row, *_) = search_arrays(star).candidates
    periods = [float(each) for each in row["allowed_periods_days"].split()]
    assert len(periods) > 1
    for period in (min(periods), max(periods)):
        given = [(period, row["epoch"], row["duration_hours"], 1e-5, 0.003)]
        rows = search_arrays(star, ephemeris=given).candidates
        assert assert_alone(rows, 0.71)["period_days"] == pytest.approx(period, abs=3e-5)
        assert rows["p_value_targeted"][0] < 1e-6
