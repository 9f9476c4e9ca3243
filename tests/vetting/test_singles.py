import numpy as np
import pytest

import transitsig
from transitsig.core.orbit import Planet
from transitsig.core.transit import Ephemeris, template
from transitsig.simulation import make_planet, simulate


def dip(bench, time, depth, duration=0.5):
    return -depth * template(bench.time - time, duration, bench.exposure)


def test_noise_has_no_single_transits(kepler, tess):
    assert kepler.singles(0.0) == tess.singles(0.0) == ()


def test_a_single_transit_is_measured_and_its_period_bracketed(kepler):
    planet = make_planet(600.0, 1000, 300.0)
    (single,) = kepler.singles(planet)
    assert single.time == pytest.approx(300.0, abs=4 * single.time_err_days)
    assert single.time_err_days < 0.01
    assert single.depth_ppm == pytest.approx(1000, abs=3 * single.depth_err_ppm)
    assert single.duration_hours == pytest.approx(24 * planet.duration, rel=0.07)
    assert single.p_value < 1e-4
    assert 100 < single.period_min_days < 600 < single.period_max_days


def test_the_shortest_period_hides_every_other_transit_in_a_gap(kepler):
    (single,) = kepler.singles(dip(kepler, 300.0, 3e-3, 0.15))
    others = Ephemeris(single.period_min_days, single.time, 0.15).times(131.5, 501.5)
    others = others[abs(others - 300) > 1]
    observed = kepler.time[kepler.quiet.noise.usable]
    assert all(abs(observed - time).min() > 0.03 for time in others)
    assert single.period_min_days < 201


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("decay", [0.05, 0.3, 3.0])
@pytest.mark.parametrize("size", [-1e-2, -1e-3, 3e-3])
def test_dropouts_steps_and_flares_are_not_listed(kepler, direction, decay, size):
    elapsed = direction * (kepler.time - 300.0)
    assert kepler.singles(size * np.exp(-abs(elapsed) / decay) * (elapsed > 0)) == ()


def test_transit_shaped_bumps_discredit_a_dip_like_them(kepler):
    def singles(*events):
        time, flux = simulate("kepler", days=370, seed=1).arrays
        flux = flux - sum(depth * template(time - at, 0.5, kepler.exposure) for at, depth in events)
        return transitsig.search((time, flux), stellar_density=1).table("single_transits")

    bumps = [(time, -6e-4) for time in (150.0, 210.0, 360.0, 420.0)]
    assert len(singles((300.0, 6e-4))) == 1
    assert len(singles((300.0, 6e-4), *bumps)) == 0


def test_several_single_transits_do_not_discredit_one_another(kepler):
    flux = dip(kepler, 150.0, 1e-3) + dip(kepler, 300.0, 1e-2) + dip(kepler, 420.0, 1e-3)
    assert [round(single.time) for single in kepler.singles(flux)] == [150, 300, 420]


def test_two_low_points_around_a_missing_one_are_not_listed():
    time, flux = simulate("kepler", days=60).arrays[:2]
    flux[[999, 1001]] *= 1 - 2e-3
    result = transitsig.search((np.delete(time, 1000), np.delete(flux, 1000)))
    assert len(result.tables["single_transits"]) == 0


def test_a_grazing_single_eclipse_is_listed(kepler):
    assert len(kepler.singles(Planet(500.0, 300.0, 0.5, 1.3, 200.0))) == 1


def test_a_search_lists_a_single_transit_and_makes_no_candidate_of_it():
    result = transitsig.search(simulate("tess", [make_planet(60.0, 3000, 1333.0)]).arrays)
    assert result.tables["single_transits"]["time"] == pytest.approx([1333.0], abs=0.01)
    assert "candidate" not in list(result.candidates["disposition"])


def test_two_transits_list_the_periods_that_the_gaps_leave_open(kepler):
    # At half the period, the transit between the two falls in the gap on day 317.
    planet = make_planet(260.0, 2000, 187.0)
    periods = np.array(kepler.assess(planet).verdict.allowed_periods_days.split(), dtype=float)
    observed = kepler.time[kepler.quiet.noise.usable]
    expected = []
    for period in 260 / np.arange(1, 100):
        times = Ephemeris(period, 187.0, planet.duration).times(131.5, 501.5)
        if sum(abs(observed - time).min() < 0.4 * planet.duration for time in times) == 2:
            expected.append(period)
    assert len(expected) > 1
    assert periods == pytest.approx(expected, rel=1e-4)
    assert kepler.assess(make_planet(100.0, 2000, 140.0)).verdict.allowed_periods_days == ""
