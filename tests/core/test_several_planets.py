"""Every planet of a system comes out once, and leaves nothing behind."""

import numpy as np
import pytest
from core_samples import (
    changed,
    one_row_each,
    rows_for,
    search_arrays,
    summary,
)

from transitsig import InputError
from transitsig.simulation import MISSIONS, make_planet, simulate

SYSTEM = [
    make_planet(41.7, 6000, 150.2),
    make_planet(13.1, 700, 136.6, impact=0.6),
    make_planet(5.87, 180, 133.3),
    make_planet(2.31, 70, 132.0),
    make_planet(77.3, 330, 171.9, impact=0.1),
]
STRONG, WEAK = make_planet(13.1, 2000, 136.6), make_planet(5.87, 110, 133.3)
KNOWN = (STRONG.period, STRONG.epoch, 24 * STRONG.duration)


@pytest.fixture(scope="module")
def star():
    """One of the 99 stars in 100 that have no significant peak by chance."""
    star = simulate("kepler", days=360, seed=2)
    assert list(search_arrays(star).candidates["disposition"]) == ["not_significant"]
    return star


@pytest.fixture(scope="module")
def system(star):
    return search_arrays(changed(star, *SYSTEM)).candidates


def test_five_planets_are_found_and_the_table_ends_with_noise(star, system):
    one_row_each(SYSTEM, system, star.time)
    assert list(system["disposition"]) == 5 * ["candidate"] + ["not_significant"]
    assert list(system["candidate"]) == [1, 2, 3, 4, 5, 6]
    assert (np.diff(system["log10_p_value"]) > 0).all()


def test_each_planet_is_measured_as_if_it_were_alone(star, system):
    for planet, row in zip(SYSTEM, one_row_each(SYSTEM, system, star.time), strict=True):
        (alone,) = search_arrays(changed(star, planet), max_candidates=1).candidates
        assert row["snr"] == pytest.approx(alone["snr"], rel=0.1)
        assert abs(row["depth_ppm"] - alone["depth_ppm"]) < 2 * row["depth_err_ppm"]
        assert abs(row["period_days"] - planet.period) < 4 * row["period_err_days"]


def test_max_candidates_stops_the_search(star):
    rows = search_arrays(changed(star, *SYSTEM), max_candidates=2).candidates
    assert len(rows) == 2
    assert sorted(len(rows_for(planet, rows, star.time)) for planet in SYSTEM) == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("ratio", "phase"), [(2.01, 0.3), (2.002, 0.5), (1.5, 0.25), (3.0, 0.4), (2.0, 0.3)]
)
@pytest.mark.parametrize("depths", [(400, 400), (1500, 250)], ids=["alike", "unequal"])
def test_a_resonant_pair_is_two_planets(star, depths, ratio, phase):
    inner = make_planet(9.3, depths[0], 134.0)
    outer = make_planet(9.3 * ratio, depths[1], 134.0 + 9.3 * phase)
    rows = search_arrays(changed(star, inner, outer)).candidates
    found = one_row_each([inner, outer], rows, star.time)
    assert [row["disposition"] for row in found] == ["candidate", "candidate"], summary(rows)


@pytest.mark.parametrize("depth", [150, 1500, 15_000])
@pytest.mark.parametrize("limits", [{}, {"period_min": 4, "period_max": 40}], ids=str)
def test_one_planet_is_not_found_again_at_an_alias(star, limits, depth):
    planet = make_planet(9.3, depth, 134.0)
    one_row_each([planet], search_arrays(changed(star, planet), **limits).candidates, star.time)


def with_timing(star, planet, shifts):
    """The star with this planet's transits moved by `shifts(number)` days."""
    time = star.time - shifts(planet.ephemeris.number(star.time))
    return changed(star, planet.flux(time, star.mission.cadence))


@pytest.mark.parametrize(
    "shifts",
    [
        pytest.param(lambda number: 0.02 * np.sin(number / 1.7), id="half an hour"),
        pytest.param(lambda number: 0.1 * np.sin(number / 1.7), id="half a duration"),
        pytest.param(lambda number: 0.04 * (number % 3 - 1), id="chopping"),
        pytest.param(lambda number: 0.6 * (number == 11), id="one very late"),
    ],
)
def test_timing_variations_leave_nothing_behind(star, shifts):
    giant = make_planet(23.9, 3000, 140.0)
    rows = search_arrays(changed(with_timing(star, giant, shifts), WEAK)).candidates
    found = one_row_each([giant, WEAK], rows, star.time)
    assert [row["disposition"] for row in found] == ["candidate", "candidate"], summary(rows)


@pytest.mark.parametrize("offset", [0, MISSIONS["kepler"].time_offset], ids=["own", "BJD"])
def test_a_mask_removes_its_signal_and_no_other(star, offset):
    mask = [(KNOWN[0], KNOWN[1] + offset, KNOWN[2])]
    options = {"mask": mask, "time_offset": MISSIONS["kepler"].time_offset}
    rows = search_arrays(changed(star, STRONG, WEAK), **options).candidates
    one_row_each([WEAK], rows, star.time)
    assert not rows_for(STRONG, rows, star.time)


def test_masks_for_every_planet_leave_noise(star):
    masks = [KNOWN, (WEAK.period, WEAK.epoch, 24 * WEAK.duration)]
    rows = search_arrays(changed(star, STRONG, WEAK), mask=masks).candidates
    assert list(rows["disposition"]) == ["not_significant"]


def test_a_mask_at_the_wrong_phase_removes_nothing_of_the_planet(star):
    mask = [(KNOWN[0], KNOWN[1] + 3, KNOWN[2])]
    one_row_each([STRONG], search_arrays(changed(star, STRONG), mask=mask).candidates, star.time)


def test_a_mask_on_an_unknown_time_scale_is_refused(star):
    with pytest.raises(InputError, match="time_offset"):
        search_arrays(star, mask=[(13.1, 2_454_969.6, 4)])


def test_another_planets_lone_transit_does_not_spoil_a_weak_planet(star):
    giant = make_planet(900, 8000, WEAK.epoch + 30 * WEAK.period)
    rows = search_arrays(changed(star, WEAK, giant)).candidates
    (row,) = rows_for(WEAK, rows, star.time)
    assert row["disposition"] == "candidate", summary(rows)
    assert row["depth_ppm"] == pytest.approx(1e6 * WEAK.depth, abs=3 * row["depth_err_ppm"])
    assert row["duration_hours"] == pytest.approx(24 * WEAK.duration, rel=0.2)


def test_a_planet_whose_depth_varies_comes_out_once(star):
    planet = make_planet(0.83, 400, 132.0)
    orbit = np.rint((star.time - planet.epoch) / planet.period).astype(int)
    scale = np.random.default_rng(0).exponential(size=orbit.max() + 2)[orbit + 1]
    dips = scale * planet.flux(star.time, star.mission.cadence)
    one_row_each([planet], search_arrays(changed(star, dips)).candidates, star.time)


@pytest.mark.parametrize("left", [0.9, 0.1])
def test_one_low_point_does_not_weaken_a_planet(left):
    star = simulate("tess", seed=3)
    star = changed(star, make_planet(3.3, 1000, star.time[0] + 2))
    glitch = np.where(np.arange(len(star.time)) == 300, left - 1, 0)
    clean, spoiled = (search_arrays(each).candidates[0] for each in (star, changed(star, glitch)))
    assert spoiled["disposition"] == "candidate"
    assert spoiled["snr"] == pytest.approx(clean["snr"], rel=0.1)
