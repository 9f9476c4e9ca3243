from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest

import transitsig
from transitsig.core.orbit import Planet
from transitsig.core.star import Star
from transitsig.core.transit import Ephemeris
from transitsig.events.matched_filter import Events
from transitsig.simulation import make_planet, simulate
from transitsig.vetting.flags import FLAGS
from transitsig.vetting.rows import Verdict


def outcome(result):
    return result.verdict.disposition, set(filter(None, result.verdict.flags.split(",")))


def pair(bench, planet, depth_ratio, phase=0.5):
    secondary = replace(planet, epoch=planet.epoch + phase * planet.period)
    return bench.train(planet) + bench.train(secondary, depth_ratio)


def test_an_ordinary_planet_raises_no_flag(kepler):
    result = kepler.assess(make_planet(11.3, 600, 135.0))
    assert outcome(result) == ("candidate", set())
    misses = (result.transits["depth_ppm"] - 600) / result.transits["depth_err_ppm"]
    assert np.std(misses) == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("ratio", "phase", "flag"), [(0.85, 0.5, "odd_even_depth"), (1.0, 0.501, "odd_even_timing")]
)
def test_a_binary_at_half_its_period_comes_out_at_its_own(kepler, ratio, phase, flag):
    star = make_planet(12.0, 3000, 135.0)
    result = kepler.assess(pair(kepler, star, ratio, phase), Ephemeris(6.0, 135.0, star.duration))
    assert outcome(result)[0] == "eclipsing_binary"
    assert {flag, "secondary"} <= outcome(result)[1]
    assert result.fit.period_days == pytest.approx(12.0, rel=1e-4)
    assert result.fit.depth_ppm == pytest.approx(3000, rel=0.04)
    assert result.verdict.secondary_depth_ppm == pytest.approx(3000 * ratio, rel=0.04)


def test_a_planet_at_half_its_period_stays_a_planet(kepler):
    planet = make_planet(12.0, 1000, 135.0)
    result = kepler.assess(planet, Ephemeris(6.0, 135.0, planet.duration))
    assert result.verdict.disposition == "candidate"
    assert result.fit.period_days == pytest.approx(12.0, rel=1e-4)


@pytest.mark.parametrize(
    ("found", "limits"), [(6.0, (None, 10.0)), (11.998, (None, 11.999)), (12.002, (12.001, None))]
)
def test_a_candidate_stays_within_the_limits_and_lists_its_true_period(kepler, found, limits):
    planet = make_planet(12.0, 1000, 315.0)
    result = kepler.assess(planet, Ephemeris(found, 315.0, planet.duration), limits=limits)
    assert outcome(result)[0] == "candidate"
    assert "ambiguous_period" in outcome(result)[1]
    assert result.fit.period_days == pytest.approx(found, abs=5e-4)
    assert float(result.verdict.allowed_periods_days) == pytest.approx(12.0, abs=5e-4)


@pytest.mark.parametrize(("longest", "expected"), [(None, 260.0), (300.0, 260.0), (200.0, 130.0)])
def test_a_period_needs_no_unseen_transit_unless_it_is_limited(kepler, longest, expected):
    planet = make_planet(130.0, 2000, 187.0)  # the second of three transits falls in a gap
    result = kepler.assess(planet, limits=(None, longest))
    assert outcome(result) == ("candidate", {"ambiguous_period"})
    assert result.fit.period_days == pytest.approx(expected, rel=1e-4)
    allowed = np.array(result.verdict.allowed_periods_days.split(), dtype=float)
    assert allowed[:2] == pytest.approx([260.0, 130.0], rel=1e-4)


def test_a_timing_difference_far_below_an_exposure_makes_no_binary(kepler):
    planet = make_planet(3.0, 15000, 133.0)
    seconds = 10 * (np.arange(len(kepler.times(planet.ephemeris))) % 2)
    result = kepler.assess(kepler.train(planet, delays=seconds / 86400), planet.ephemeris)
    assert result.verdict.disposition == "candidate"
    assert result.fit.period_days == pytest.approx(3.0, rel=1e-4)


@pytest.mark.parametrize(("size", "expected"), [(8.5, "candidate"), (2.8, "eclipsing_binary")])
def test_a_slow_graze_is_of_a_larger_star(kepler, size, expected):
    result = kepler.assess(Planet(3.0, 133.0, 0.17, 1.0, size))
    assert result.verdict.least_radius_ratio < 0.2
    assert (result.verdict.disposition, "v_shape" in outcome(result)[1]) == (expected, True)


def test_a_planet_at_twice_its_period_is_not_its_own_secondary(kepler):
    planet = make_planet(6.0, 1000, 135.0)
    result = kepler.assess(planet, Ephemeris(12.0, 135.0, planet.duration))
    assert outcome(result) == ("candidate", {"secondary", "half_period"})


@pytest.mark.parametrize("phase", [0.12, 0.5, 0.77])
def test_a_secondary_eclipse_is_found_at_any_phase(kepler, phase):
    star = make_planet(15.0, 8000, 135.0)
    result = kepler.assess(pair(kepler, star, 0.03, phase), star.ephemeris)
    assert outcome(result) == ("eclipsing_binary", {"secondary"})
    assert result.verdict.secondary_phase == pytest.approx(phase, abs=0.004)


def test_a_grazing_secondary_has_its_full_depth(kepler):
    star = Planet(8.0, 134.0, 0.5, 1.1, 18.0)
    verdict = kepler.assess(pair(kepler, star, 0.3, 0.53), star.ephemeris).verdict
    assert verdict.secondary_depth_ppm == pytest.approx(0.3e6 * star.depth, rel=0.02)


def test_one_spoiled_transit_does_not_set_odd_against_even(kepler):
    planet = make_planet(22.0, 1000, 135.0)
    depths = np.ones(len(kepler.times(planet.ephemeris)))
    depths[5] = 1.6
    verdict = kepler.assess(kepler.train(planet, depths), planet.ephemeris).verdict
    assert verdict.odd_depth_ppm == pytest.approx(verdict.even_depth_ppm, abs=40)
    assert (verdict.disposition, verdict.flags) == ("candidate", "unequal_depths")


def test_one_glitch_is_no_secondary(kepler):
    planet = make_planet(15.0, 8000, 135.0)
    glitch = make_planet(1e3, 5000, 200.0, density=60).flux(kepler.time, kepler.exposure)
    assert outcome(kepler.assess(kepler.train(planet) + glitch, planet.ephemeris)) == (
        "candidate",
        set(),
    )


def test_a_hot_jupiter_keeps_its_occultation_phase_curve_and_dilution(kepler):
    planet = make_planet(1.5, 12000, 132.0)
    quarter = (kepler.times(planet.ephemeris) - 131.5) // 93
    flux = pair(kepler, planet, 0.015) + kepler.train(planet, 0.02 * np.cos(quarter))
    flux -= 90e-6 * np.cos(2 * np.pi * (kepler.time - 132.0) / 1.5)
    disposition, flags = outcome(kepler.assess(flux, planet.ephemeris))
    assert disposition == "candidate"
    assert {"secondary", "unequal_depths"} <= flags


def test_unequal_depths_alone_do_not_reject(kepler):
    planet = make_planet(9.0, 3000, 135.0)
    depths = np.random.default_rng(0).uniform(0.1, 2, len(kepler.times(planet.ephemeris)))
    disposition, flags = outcome(kepler.assess(kepler.train(planet, depths), planet.ephemeris))
    assert disposition == "candidate"
    assert "unequal_depths" in flags


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (Planet(10.0, 135.0, 0.35, 0.2, 20.0), ("eclipsing_binary", {"too_large"})),
        (Planet(10.0, 135.0, 0.7, 1.3, 20.0), ("eclipsing_binary", {"v_shape", "too_large"})),
        (Planet(10.0, 135.0, 0.1, 0.97, 20.0), ("candidate", {"v_shape"})),
    ],
)
def test_size_and_v_shape(kepler, body, expected):
    assert outcome(kepler.assess(body)) == expected


@pytest.mark.parametrize(("density", "flag"), [(100, "long_duration"), (0.003, "short_duration")])
def test_a_duration_at_odds_with_the_star_only_warns(kepler, density, flag):
    star = Star(density, 0.15, 1.0, 5772.0, "settings")
    assert outcome(kepler.assess(make_planet(30.0, 1000, 140.0), star=star)) == (
        "candidate",
        {flag},
    )


@pytest.mark.parametrize("cycles", [1, 2])
def test_a_smooth_wave_is_a_false_alarm(kepler, cycles):
    wave = -2e-4 * np.cos(2 * np.pi * cycles * (kepler.time - 132.0) / 0.9)
    disposition, flags = outcome(kepler.assess(wave, Ephemeris(0.9, 132.0, 0.12)))
    assert disposition == "false_alarm"
    assert flags & {"sinusoid", "brightening"}


def test_a_deep_single_transit_does_not_pass_for_a_wave(kepler):
    planet, single = make_planet(1.1, 30, 132.0), make_planet(900.0, 20000, 300.0)
    noise = kepler.events(kepler.train(planet) + kepler.train(single)).noise
    events = Events(replace(noise, strong=abs(kepler.time - 300) < 0.6), kepler.quiet)
    result = kepler.assess(events, planet.ephemeris)
    transit_gain = (result.fit.depth_ppm / result.fit.depth_err_ppm) ** 2
    assert result.verdict.sinusoid_ratio * transit_gain < 0.2 * 10**2


@pytest.mark.parametrize("partner", [0, 0.12])
def test_one_event_paired_with_noise_is_a_false_alarm(kepler, partner):
    planet = make_planet(120.0, 2000, 150.0)
    flux = kepler.train(planet, [partner, 1, 0])
    disposition, flags = outcome(kepler.assess(flux, planet.ephemeris))
    assert disposition == "false_alarm"
    assert "one_event" in flags


def test_faint_dips_at_the_edges_of_gaps_are_a_false_alarm(kepler):
    result = kepler.assess(make_planet(93.0, 300, 162.8))
    assert outcome(result) == ("false_alarm", {"suspect_events"})
    assert kepler.assess(make_planet(93.0, 300, 166.0)).verdict.disposition == "candidate"


@pytest.mark.parametrize("size", [1e-3, 5e-3])
def test_ramps_at_gaps_are_neither_a_candidate_nor_single_transits(size):
    time, flux = simulate("kepler", days=360).arrays[:2]
    last, rng = np.flatnonzero(np.diff(time) > 0.5), np.random.default_rng(0)
    for edges, lifetime in ((time[last], -0.1), (time[last + 1], 0.2)):
        age = (time[:, None] - edges) / lifetime
        flux = flux * (1 - (age >= 0) * np.exp(-abs(age)) @ rng.uniform(size / 2, size, len(last)))
    result = transitsig.search((time, flux), transitsig.Settings(stellar_density=1, threads=1))
    assert set(result.candidates["disposition"]) == {"false_alarm", "not_significant"}
    assert len(result.tables["single_transits"]) == 0


def test_a_gap_of_half_a_day_has_edges_too():
    time, flux = simulate("kepler", [make_planet(10.0, 1000, 135.0)], days=60).arrays[:2]
    kept = abs(time - 155.4) > 0.25
    transits = transitsig.search((time[kept], flux[kept])).tables["transits"]
    suspect = transits[(transits["candidate"] == 1) & transits["suspect"]]
    assert suspect["time"] == pytest.approx([155.0], abs=0.01)


def test_faint_dips_that_only_ever_border_on_a_mask_are_a_false_alarm(kepler):
    planet = make_planet(40.0, 300, 140.0)
    events, offset = kepler.events(planet), planet.ephemeris.offset(kepler.time)
    masked = Events(replace(events.noise, removed=(offset < 0) & (offset > -0.5)), events)
    result = kepler.assess(masked, planet.ephemeris)
    assert outcome(result) == ("false_alarm", {"suspect_events"})


def test_faint_dips_on_momentum_dumps_are_a_false_alarm(tess):
    planet = make_planet(5.5, 500, 1327.0)
    segment = replace(tess.lightcurve.segments[0], momentum_dumps=tess.times(planet.ephemeris))
    result = tess.assess(planet, lightcurve=replace(tess.lightcurve, segments=(segment,)))
    assert outcome(result) == ("false_alarm", {"suspect_events"})


def test_an_instrumental_period_alone_only_warns(kepler):
    assert outcome(kepler.assess(make_planet(2.98, 300, 133.0))) == (
        "candidate",
        {"instrumental_period"},
    )


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [(0.1, ("candidate", set())), (3, ("eclipsing_binary", {"centroid_shift"}))],
)
def test_a_dip_on_a_neighbour_moves_the_centroid(kepler, pixels, expected):
    planet, rng, segments = make_planet(7.0, 1000, 135.0), np.random.default_rng(0), []
    for quarter, segment in enumerate(kepler.lightcurve.segments):
        direction = np.array([[np.cos(quarter * np.pi / 2)], [np.sin(quarter * np.pi / 2)]])
        centroid = 500 + 0.01 * segment.time + rng.normal(0, 3e-4, (2, len(segment.time)))
        centroid += pixels * direction * planet.flux(segment.time, segment.cadence)
        centroid[:, ::50] = np.nan
        segments.append(replace(segment, centroid=centroid))
    result = kepler.assess(planet, lightcurve=replace(kepler.lightcurve, segments=tuple(segments)))
    assert outcome(result) == expected
    assert result.verdict.centroid_offset_pixels == pytest.approx(pixels, rel=0.2, abs=0.1)


def test_weak_planets_with_three_transits_stay_candidates(kepler):
    rng, kept = np.random.default_rng(0), 0
    for _ in range(40):
        planet = make_planet(rng.uniform(110, 120), 220, rng.uniform(132, 240), rng.uniform(0, 0.8))
        kept += kepler.assess(planet).verdict.disposition == "candidate"
    assert kept >= 39


def test_a_search_gives_a_binary_one_row():
    star = make_planet(5.0, 20000, 1327.0)
    companion = make_planet(5.0, 5000, 1329.0)
    rows = transitsig.search(simulate("tess", [star, companion]).arrays).candidates
    assert list(rows["disposition"]) == ["eclipsing_binary", "not_significant"]
    assert rows["secondary_phase"][0] == pytest.approx(0.4, abs=0.002)


@pytest.mark.parametrize(
    ("name", "period", "expected"),
    [
        ("kic-1026032", 8.46044, "eclipsing_binary"),
        ("wasp-4", 1.33823, "candidate"),
        ("kepler-2-short-cadence", 2.20474, "candidate"),
        ("kepler-1520", 0.65355, "candidate"),
    ],
)
def test_real_stars(real_data, name, period, expected):
    row = transitsig.search(real_data / name, transitsig.Settings(max_candidates=1)).candidates[0]
    assert (row["period_days"], row["disposition"]) == (pytest.approx(period, rel=1e-4), expected)


def test_every_flag_has_a_column_and_a_documented_threshold():
    page = (Path(__file__).parents[2] / "docs" / "vetting.md").read_text()
    for flag in FLAGS:
        assert flag.column in {field.name for field in fields(Verdict)}
        assert f"| `{flag.name}` | `{flag.column}` | {flag.rule} |" in page
