"""The predicted depths against planets that are really put in."""

import numpy as np
import pytest
from core_samples import changed, full_frames, rows_for, search_arrays, significant
from scipy import stats

from transitsig.simulation import make_planet


def sensitivity_of(star, **options):
    return search_arrays(star, **options).tables["sensitivity"]


def test_longer_periods_and_surer_detections_need_deeper_transits():
    table = sensitivity_of(full_frames(0), stellar_radius=1)
    period, half, most = table["period_days"], table["depth_50_ppm"], table["depth_90_ppm"]
    assert (np.diff(period) > 0).all()
    assert period[[0, -1]] == pytest.approx([0.125, 26.4], rel=0.01)
    always = period < 8
    assert (table["window"][always] == 1).all()
    assert np.isfinite(most[always]).all()
    assert (half < most)[np.isfinite(half)].all()
    assert (half[6:] > half[2:-4]).all()
    assert half[0] > half[3]  # a transit that fills a third of its orbit is nearly a wave
    assert np.isinf(half[table["window"] < 0.5]).all()
    assert np.isinf(most[table["window"] < 0.9]).all()
    assert table["window"][-1] < 0.1
    planet = make_planet(period[12], half[12], 0.0, impact=0.4)
    assert table["radius_50_earth"][12] == pytest.approx(109.1 * planet.radius_ratio, rel=0.05)


def test_the_depths_follow_the_noise_and_the_threshold():
    quiet, loud = (
        full_frames(0, white_ppm=ppm, spots_ppm=0, granulation_ppm=0) for ppm in (100, 300)
    )
    usual = sensitivity_of(quiet)[:18]
    assert sensitivity_of(loud)["depth_50_ppm"][:18] == pytest.approx(
        3 * usual["depth_50_ppm"], rel=0.02
    )
    assert (sensitivity_of(quiet, alpha=1e-5)["depth_50_ppm"][:18] > usual["depth_50_ppm"]).all()
    assert np.isnan(usual["radius_50_earth"]).all()


@pytest.mark.parametrize("periods", [(0.13, 0.5), (0.5, 30)])
@pytest.mark.parametrize(("name", "share"), [("depth_50_ppm", 0.5), ("depth_90_ppm", 0.9)])
def test_planets_of_the_predicted_depth_are_found_as_often_as_it_says(name, share, periods):
    found = 0
    for seed in range(30):
        star, rng = full_frames(seed), np.random.default_rng([seed, 16])
        table = sensitivity_of(star)
        inside = (periods[0] < table["period_days"]) & (table["period_days"] < periods[1])
        for row in rng.choice(table[inside & (table["window"] == 1)], 4):
            epoch = star.time[0] + rng.random() * row["period_days"]
            planet = make_planet(row["period_days"], row[name], epoch, rng.uniform(0, 0.8))
            rows = significant(search_arrays(changed(star, planet), max_candidates=1).candidates)
            found += len(rows_for(planet, rows, star.time))
    assert stats.binomtest(found, 120, share).pvalue > 0.001, found
