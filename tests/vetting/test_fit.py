from dataclasses import asdict, replace

import batman
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from transitsig.core.orbit import Planet
from transitsig.core.star import Star
from transitsig.core.transit import LIMB_DARKENING, Ephemeris
from transitsig.fit.measurements import Measurements
from transitsig.fit.profile import Profiles
from transitsig.simulation import make_planet


def planet_of(fit):
    """The model that a row's columns describe."""
    darkening = fit.limb_darkening_u1, fit.limb_darkening_u2
    shape = fit.radius_ratio, fit.impact, fit.a_over_rstar
    return Planet(fit.period_days, fit.epoch, *shape, darkening)


@given(st.floats(0, 1.5), st.floats(0.01, 0.4), st.floats(0.05, 0.5), st.floats(0, 0.7))
def test_profiles_match_batman(impact, overlap, duration, u1):
    parameters = np.array([[np.log(overlap), np.log(duration), u1]])
    profile = Profiles(3.0, np.array([impact]), parameters, LIMB_DARKENING)
    orbit = batman.TransitParams()
    orbit.per, orbit.t0, orbit.ecc, orbit.w = 3.0, 0.0, 0.0, 90.0
    orbit.rp, orbit.a = profile.radius_ratio[0], profile.orbit_size[0]
    orbit.inc, orbit.limb_dark, orbit.u = (
        np.degrees(np.arccos(impact / orbit.a)),
        "quadratic",
        [u1, LIMB_DARKENING[1]],
    )
    offset, exposure = duration * np.linspace(-0.7, 0.7, 31), 0.02
    samples = offset[:, None] + exposure * np.linspace(-0.495, 0.495, 100)
    expected = batman.TransitModel(orbit, samples.ravel()).light_curve(orbit).reshape(31, -1) - 1
    flux = profile.flux(offset, np.full(31, exposure))[0]
    assert flux == pytest.approx(expected.mean(axis=1), abs=0.003 * profile.depth[0])


def test_local_curvature_matches_the_exact_one(kepler):
    planet = make_planet(17.0, 2000, 140.0)
    events = kepler.events(planet)
    nearby = kepler.assess(planet).eclipses[0].nearby
    basis = np.zeros((4, len(kepler.time)))
    basis[:, nearby.bins] = nearby.basis
    exact = basis @ np.transpose([events.weigh(row, nearby.duration) for row in basis])
    scale = np.sqrt(np.outer(np.diag(exact), np.diag(exact)))
    assert nearby.curvature.sum(axis=2) / scale == pytest.approx(exact / scale, abs=0.02)


def test_the_fit_ends_at_the_minimum_of_the_exact_chi2(kepler):
    planet = make_planet(6.1, 5000, 133.0, impact=0.7)
    events = kepler.events(planet)
    fit = kepler.assess(planet).fit

    def chi2(shifted):
        model, duration = planet_of(shifted).flux(kepler.time, kepler.exposure), planet.duration
        return model @ (events.weigh(model, duration) - 2 * events.weighted(duration))

    steps = {"epoch": fit.epoch_err_days, "period_days": fit.period_err_days}
    for name, error in steps.items():
        rises = [
            chi2(replace(fit, **{name: getattr(fit, name) + x})) - chi2(fit)
            for x in (error, -error)
        ]
        assert rises == pytest.approx([1, 1], abs=0.5)


@pytest.mark.parametrize(
    "planet",
    [
        Planet(3.3, 133.0, 0.12, 0.4, 9.0),
        Planet(9.0, 135.0, 0.12, 0.98, 18.0),
        Planet(4.0, 134.0, 0.6, 0.2, 10.0),
        Planet(0.7, 132.0, 0.015, 0.3, 3.3),
        Planet(120.0, 150.0, 0.025, 0.5, 102.0),
    ],
    ids=["hot Jupiter", "grazing", "deep", "ultra-short", "three transits"],
)
def test_truth_is_recovered_from_a_rough_start(kepler, planet):
    start = Ephemeris(planet.period, planet.epoch + 0.03 * planet.duration, 0.8 * planet.duration)
    fit = kepler.assess(planet, start).fit
    assert abs(fit.period_days - planet.period) < 3.5 * fit.period_err_days
    assert abs(planet.ephemeris.offset(np.array(fit.epoch))) < 3.5 * fit.epoch_err_days
    assert abs(fit.depth_ppm - 1e6 * planet.depth) < 3.5 * fit.depth_err_ppm
    assert abs(fit.duration_hours - 24 * planet.duration) < 3.5 * fit.duration_err_hours
    assert abs(fit.radius_ratio - planet.radius_ratio) < 3.5 * fit.radius_ratio_err
    assert abs(fit.impact - planet.impact) < 3.5 * fit.impact_err
    assert fit.depth_err_ppm < 0.1 * fit.depth_ppm


def test_errors_cover_the_truth_two_times_in_three(kepler):
    rng, misses = np.random.default_rng(0), []
    for _ in range(80):
        planet = make_planet(rng.uniform(20, 60), 600, rng.uniform(132, 192), rng.uniform(0, 0.9))
        fit = kepler.assess(planet).fit
        misses.append(
            [
                (fit.period_days - planet.period) / fit.period_err_days,
                planet.ephemeris.offset(np.array(fit.epoch)) / fit.epoch_err_days,
                (fit.depth_ppm - 600) / fit.depth_err_ppm,
                (fit.duration_hours - 24 * planet.duration) / fit.duration_err_hours,
            ]
        )
    assert (np.abs(misses) < 1).mean(axis=0) == pytest.approx([0.68] * 4, abs=0.15)


def test_the_columns_describe_one_model_and_the_star(kepler):
    planet = make_planet(20.0, 12000, 140.0, impact=0.6)
    fit = kepler.assess(planet).fit
    assert planet_of(fit).flux(np.array([fit.epoch]), 1e-6)[0] == pytest.approx(
        -1e-6 * fit.depth_ppm
    )
    edges = fit.epoch + fit.duration_hours / 48 * np.array([0.995, 1.005])
    assert list(planet_of(fit).flux(edges, 1e-6) < -1e-12) == [True, False]
    assert fit.implied_density_solar == pytest.approx(1, abs=3 * fit.implied_density_err_solar)
    assert fit.planet_radius_earth == pytest.approx(109.1 * planet.radius_ratio, rel=0.03)
    assert fit.insolation_earth == pytest.approx((365.25 / 20) ** (4 / 3), rel=0.01)

    unknown = kepler.assess(planet, star=Star(1.0, 1.4, np.nan, np.nan, "unknown")).fit
    assert np.isnan([unknown.planet_radius_earth, unknown.insolation_earth]).all()
    assert unknown.radius_ratio == fit.radius_ratio


def test_an_outlier_in_transit_changes_nothing(kepler):
    planet = make_planet(120.0, 1000, 150.0)
    flux = planet.flux(kepler.time, kepler.exposure)
    flux[flux.argmin()] += 5e-3
    clean, spoiled = kepler.assess(planet).fit, kepler.assess(flux, planet.ephemeris).fit
    assert spoiled.depth_ppm == pytest.approx(clean.depth_ppm, abs=0.5 * clean.depth_err_ppm)


def test_wandering_transits_are_timed_and_do_not_blur_the_shape(kepler):
    planet = make_planet(47.0, 4000, 140.0)
    delays = np.array([0.0, 0.03, 0.05, 0.02, -0.03, -0.05, -0.02, 0.45])
    result = kepler.assess(kepler.train(planet, delays=delays), planet.ephemeris)
    measured = np.c_[result.transits["time"], result.transits["time_err_days"]]
    assert (
        abs(measured[:, 0] - kepler.times(planet.ephemeris) - delays) < 4 * measured[:, 1]
    ).all()
    assert result.fit.duration_hours == pytest.approx(24 * planet.duration, rel=0.02)
    assert result.fit.depth_ppm == pytest.approx(4000, rel=0.02)
    assert result.fit.period_err_days > 0.01
    assert (result.verdict.disposition, result.verdict.flags) == ("candidate", "timing_variations")


def test_a_peak_that_is_not_significant_keeps_the_template(tess):
    planet = make_planet(4.0, 250, 1327.0)
    result = tess.assess(planet, significant=False)
    assert result.verdict.disposition == "not_significant"
    assert result.fit.duration_hours == pytest.approx(24 * planet.duration)
    assert 0 < result.fit.depth_err_ppm < 100
    assert np.isnan(result.fit.radius_ratio)


@settings(max_examples=60)
@given(st.floats(0.5, 13), st.floats(0, 1), st.floats(0.01, 0.3), st.booleans())
def test_any_ephemeris_on_pure_noise_gives_finite_values(tess, period, phase, duty, significant):
    ephemeris = Ephemeris(period, 1326 + phase * period, min(duty * period, 1.0))
    result = tess.assess(0.0, ephemeris, significant=significant)
    assert np.isfinite(list(asdict(result.fit).values())[:9]).all()
    assert len(result.transits["time"])


def test_the_contrast_of_two_groups_allows_for_scatter_within_them():
    rng, odd = np.random.default_rng(0), np.arange(12) % 2 == 1

    def contrast(values):
        return Measurements(values, np.full(12, 0.005**-2), np.ones((12, 1))).contrast(odd, 1.0)

    assert max(contrast(rng.normal(1, 0.2, 12)) for _ in range(100)) < 3.5
    assert contrast(rng.normal(1, 0.005, 12) + 0.05 * odd) > 4


def test_wandering_transits_under_one_long_template_get_their_own_shape(kepler):
    planet = make_planet(60.0, 4000, 150.0)
    delays = planet.duration * np.array([0.8, -0.3, -0.6, -0.6, -0.3, 1.0])
    start = Ephemeris(60.0, 150.0, 3 * planet.duration)
    fit = kepler.assess(kepler.train(planet, delays=delays), start).fit
    assert fit.duration_hours == pytest.approx(24 * planet.duration, rel=0.02)
    assert fit.depth_ppm == pytest.approx(4000, rel=0.02)
