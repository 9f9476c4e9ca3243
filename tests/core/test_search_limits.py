"""The range that is searched, and the stellar values that it follows from."""

import math
from dataclasses import replace

import numpy as np
import pytest
from core_samples import changed, result_of, rows_for, rows_of, significant

from transitsig import InputError, Settings, search
from transitsig.core.star import CatalogueValues
from transitsig.pipeline import ingest, plan_search
from transitsig.simulation import make_planet, simulate

PLANET = make_planet(9.7, 400, 134.0)  # lasts 3.8 h


@pytest.fixture(scope="module")
def quiet():
    return simulate("kepler", days=90)


def plan_for(simulation, header=None, **options):
    lightcurve = replace(simulation.lightcurve(), catalogue=CatalogueValues(**header or {}))
    return plan_search(lightcurve, Settings(**options))


@pytest.mark.parametrize("density", [None, 0.002], ids=["dwarf", "giant"])
def test_the_default_periods_run_from_three_hours_to_the_baseline(quiet, density):
    plan = plan_for(quiet, stellar_density=density)
    assert (plan.period_min, plan.period_max) == (0.125, np.ptp(quiet.time))


@pytest.mark.parametrize(
    "limits",
    [
        {"period_min": 0.2, "period_max": 0.4},
        {"period_min": 9.69, "period_max": 9.71},
        {"period_min": 11},
        {"period_min": 10},
        {"period_max": 9.4},
        {"period_min": 50, "period_max": 88},
        {"period_min": 1, "stellar_density": 0.002},
        {"duration_min": 6},
        {"duration_max": 2},
        {"duration_min": 3.7, "duration_max": 3.9},
        {"duration_min": 0.2, "duration_max": 30, "prior": "wide"},
    ],
    ids=str,
)
def test_limits_are_honoured(quiet, limits):
    result = result_of(changed(quiet, PLANET), **limits)
    (target,) = result.table("targets")
    for name, unit in (("period", "days"), ("duration", "hours")):
        for end in {f"{name}_min", f"{name}_max"} & set(limits):
            assert target[f"{end}_{unit}"] == pytest.approx(limits[end], rel=1e-12)
    # The fit is free to leave the range by its own error.
    rows = result.candidates
    slack = 3 * rows["period_err_days"]
    assert (rows["period_days"] + slack > target["period_min_days"]).all()
    assert (rows["period_days"] - slack < target["period_max_days"]).all()
    if target["period_min_days"] < PLANET.period < target["period_max_days"]:
        assert len(rows_for(PLANET, significant(rows), quiet.time)) == 1


def test_a_period_of_nearly_the_whole_baseline_is_found(quiet):
    planet = make_planet(86.0, 1500, quiet.time[0] + 1.5)
    rows = rows_of(changed(quiet, planet))
    (row,) = significant(rows)
    assert rows_for(planet, [row], quiet.time)
    assert row["n_transits"] == 2


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"period_max": 91}, "period_max is 91 d"),
        ({"period_min": 95}, "no periods to search"),
        ({"period_max": 0.1}, "no periods to search"),
        ({"period_min": 0.01}, "period_min of 0.01 d"),
        ({"period_min": 1e-300}, "period_min"),
        ({"period_max": 2, "duration_min": 30}, "30 h does not fit"),
        ({"duration_max": 1e6}, "does not fit"),
        ({"prior": "circular", "duration_max": 5}, "circular prior"),
    ],
    ids=str,
)
def test_limits_that_cannot_be_honoured_are_refused(quiet, limits, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        result_of(quiet, **limits)
    assert quiet.target in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_periods_that_the_gaps_leave_no_two_transits_of_are_refused(quiet):
    ends = abs(quiet.time - quiet.time.mean()) > 35
    with pytest.raises(InputError, match="two transits"):
        search((quiet.time[ends], quiet.flux[ends]), Settings(period_min=46, period_max=65))


def test_a_white_dwarfs_sectors_may_lie_years_apart():
    sector = np.arange(0, 27, 2 / 1440)
    time = np.r_[sector, 1200 + sector, 2500 + sector]
    settings = Settings(stellar_radius=0.0131, stellar_mass=0.518)
    flux = np.random.default_rng(0).normal(1, 0.03, len(time))
    assert plan_search(ingest((time, flux), settings), settings).period_max > 2500


def test_a_grid_that_would_take_hours_is_refused():
    season = np.arange(0, 40, 20 / 86400)
    time = np.r_[season, 5000 + season]
    flux = np.random.default_rng(0).normal(1, 1e-3, len(time))
    with pytest.raises(InputError, match=r"templates.*Narrow"):
        search((time, flux), Settings(duration_min=0.01))


SUBGIANT = {"radius": 2.0, "mass": 1.2, "logg": 3.915}


@pytest.mark.parametrize(
    ("header", "options", "density", "radius", "source"),
    [
        (SUBGIANT, {}, 0.15, 2, "header"),
        ({"radius": 2.0, "logg": 3.915}, {}, 0.15, 2, "header"),
        ({"radius": 0.2, "mass": 0.16}, {}, 20, 0.2, "header"),
        (SUBGIANT, {"stellar_density": 0.63}, 0.63, 2, "settings"),
        (SUBGIANT, {"stellar_radius": 0.5, "stellar_mass": 0.5}, 4, 0.5, "settings"),
        (SUBGIANT, {"stellar_radius": 1.0}, 1.2, 1, "settings"),
        ({}, {"stellar_density": 8, "stellar_mass": 1}, 8, 0.5, "settings"),
        ({}, {"stellar_radius": 1.0}, 1, 1, "settings"),
    ],
)
def test_options_win_over_the_header(quiet, header, options, density, radius, source):
    star = plan_for(quiet, header, **options).star
    assert (star.density, star.radius) == pytest.approx((density, radius), rel=0.01)
    assert star.source == source


def test_a_given_mass_is_used_with_the_radius_of_the_header(quiet):
    assert plan_for(quiet, SUBGIANT, stellar_mass=2).star.density == pytest.approx(0.25)


def test_the_less_is_known_of_the_density_the_wider_its_error(quiet):
    stars = [
        plan_for(quiet, stellar_density=2, stellar_density_err=0.1).star,
        plan_for(quiet, stellar_density=2).star,
        plan_for(quiet, SUBGIANT).star,
        plan_for(quiet).star,
    ]
    errors = [star.ln_density_err for star in stars]
    assert errors[:2] == pytest.approx([0.05, 0.15], rel=0.02)
    assert (np.diff(errors) > 0).all()


@pytest.mark.parametrize(
    "header",
    [
        {},
        {"radius": 0.0, "logg": 0.0, "teff": 0.0},
        {"radius": -999.0, "mass": -999.0, "logg": -999.0},
        {"radius": 1.0, "logg": 99.0},
        {"radius": 1.0, "logg": -4.4},
        {"radius": 6.96e8, "mass": 1.0},
        {"radius": 1.0, "mass": 2e30},
        {"radius": math.inf, "mass": math.inf},
        {"radius": 1e-200, "logg": 4.4},
        {"radius": 1e200, "logg": 4.4},
    ],
    ids=str,
)
def test_a_blank_or_absurd_header_gives_a_prior_from_subgiants_to_m_dwarfs(quiet, header):
    plan = plan_for(quiet, header)
    assert plan.star.source == "unknown"
    (shortest,), (longest,) = plan.duration_limits(np.array([10.0]))
    assert shortest < make_planet(10, 100, 0, impact=0, density=20).duration
    assert longest > make_planet(10, 100, 0, impact=0, density=0.06).duration


def test_a_central_transit_of_the_earth_lasts_13_hours(quiet):
    assert 24 * plan_for(quiet, stellar_density=1).central_duration(365.25) == pytest.approx(
        13, 0.01
    )


def test_the_realistic_prior_is_that_of_random_orbits(quiet):
    rng, count = np.random.default_rng(0), 400_000
    impact, eccentricity = rng.random(count), rng.beta(0.867, 3.03, count)
    closeness = 1 + eccentricity * np.sin(rng.uniform(0, 2 * np.pi, count))
    density = rng.lognormal(0, 0.15, count)
    ratio = np.sqrt((1 - impact**2) * (1 - eccentricity**2)) / closeness / np.cbrt(density)
    chance = closeness / (1 - eccentricity**2)
    durations = plan_for(quiet, stellar_density=1).ratio
    for share in (0.05, 0.5, 0.99):
        drawn = np.quantile(ratio, share, weights=chance, method="inverted_cdf")
        assert durations.quantile(share) == pytest.approx(drawn, rel=0.02)
