"""Defects and variability give no candidate, and do not hide a planet."""

from functools import partial

import hard_stars
import numpy as np
import pytest
from astropy.io import fits
from core_samples import changed, rows_for, search_arrays, significant, summary
from scipy import stats

from transitsig import Settings, search
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet

# Each depth, in ppm, gives an SNR of 10 to 15.
DEFECTS = {"dropouts": 130, "steps": 130, "flares": 130, "gap_edges": 130, "changing_noise": 150}
STARS = {"fast_rotator": 900, "pulsator": 140, "flare_star": 300, "scattered_light": 500}
GIANT_DENSITY = 0.01
MOMENTUM_DUMP = 32


def arrays_search(star, **options):
    return search_arrays(star, **options).candidates


def assert_only_a_planet_is_found(rows_of, star, planet):
    """With no planet in the star, and with one. Vetting may reject what is significant."""

    def believed(rows):
        return significant(rows)[significant(rows)["disposition"] != "false_alarm"]

    rows = rows_of(star)
    assert len(believed(rows)) == 0, summary(rows)
    rows = rows_of(changed(star, planet))
    assert list(believed(rows)["disposition"]) == ["candidate"], summary(rows)
    assert rows_for(planet, believed(rows), star.time), summary(rows)
    (row,) = believed(rows)
    assert row["depth_ppm"] == pytest.approx(1e6 * planet.depth, rel=0.35)


def planet_of(star, depth, density=1.0):
    period = 3.7 if star.mission.name == "TESS" else 17.3
    return make_planet(period, depth, star.time[0] + 1.9, density=density)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("kind", DEFECTS | STARS)
def test_a_hard_star(kind, seed):
    star = getattr(hard_stars, kind)(seed)
    assert_only_a_planet_is_found(arrays_search, star, planet_of(star, (DEFECTS | STARS)[kind]))


@pytest.mark.parametrize("seed", [0, 1])
def test_gap_edges_that_recur_at_a_strict_period(seed):
    star = hard_stars.periodic_gap_edges(seed)
    assert_only_a_planet_is_found(arrays_search, star, planet_of(star, 130))


@pytest.mark.parametrize("seed", [0, 1])
def test_an_oscillating_giant(seed):
    star, rows_of = hard_stars.giant(seed), partial(arrays_search, stellar_density=GIANT_DENSITY)
    assert_only_a_planet_is_found(rows_of, star, planet_of(star, 300, GIANT_DENSITY))


@pytest.mark.parametrize("seed", [0, 1])
def test_momentum_dumps_that_the_file_marks(tmp_path, seed):
    def rows_of(star):
        write_simulation(star, path := tmp_path / "sector.fits")
        dumps = hard_stars.dump_times(star.time)
        with fits.open(path, mode="update") as file:
            during = abs(star.time[:, None] - dumps).min(axis=1) < 5 / 1440
            file["LIGHTCURVE"].data["QUALITY"] = np.where(during, MOMENTUM_DUMP, 0)
        return search(path, Settings(threads=1)).candidates

    star = hard_stars.momentum_dumps(seed)
    assert_only_a_planet_is_found(rows_of, star, planet_of(star, 500))


@pytest.mark.parametrize("kind", ["dropouts", "gap_edges"])
def test_defects_are_significant_no_more_often_than_alpha(kind):
    stars = map(getattr(hard_stars, kind), range(2, 22))
    p_values = [arrays_search(star, max_candidates=1)["p_value"][0] for star in stars]
    assert np.less(p_values, 0.01).sum() <= 2  # a true p-value fails this once in a thousand


@pytest.mark.parametrize("kind", ["dropouts", "ramps", "flares"])
def test_the_tail_of_the_p_value_holds_on_many_sectors_with_defects(kind):
    """200 stars show a rate that is five times too high at 0.01, or twice at 0.1."""
    stars = map(getattr(hard_stars, f"sector_with_{kind}"), range(200))
    p_values = [
        search_arrays(s, max_candidates=1).tables["candidates"]["p_value"][0] for s in stars
    ]
    for level in (1e-4, 0.01, 0.1):
        below = int(np.less(p_values, level).sum())
        assert stats.binomtest(below, 200, level, "greater").pvalue > 0.001, (level, below)


@pytest.mark.parametrize("kind", [*DEFECTS, "flare_star", "scattered_light", "momentum_dumps"])
def test_the_same_defects_fool_the_gaussian_null(kind):
    (row,) = arrays_search(getattr(hard_stars, kind)(0), noise="gaussian", max_candidates=1)
    assert row["p_value"] < 1e-3
    assert row["p_value"] == pytest.approx(row["p_value_gaussian"], rel=1e-6, abs=0)
