import socket
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from astroplan import Observer
from astropy import units
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.table import Table
from astropy.time import Time
from handmade import OFFSET, row_of, table, tables_only, with_table
from hypothesis import given, settings
from hypothesis import strategies as st

from transitsig import InputError, SearchResult, SettingsError
from transitsig.cli.group import run
from transitsig.core.orbit import Swing
from transitsig.results import sky
from transitsig.simulation import make_planet

PLANET = make_planet(3.1, 2000, 1338.0)
SWINGING = replace(PLANET, swing=Swing(0.1, 200.0, 1340.0))
SPRING = ("2021-03-01", "2021-06-01")
LA_SILLA = (-29.26, -70.74)


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    attempts = []

    def refuse(*address, **_):
        attempts.append(address)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    assert attempts == []


@settings(max_examples=30)
@given(st.floats(0.3, 50), st.floats(2459000, 2470000), st.floats(1, 60), st.floats(1, 60))
def test_adjoining_spans_list_each_transit_once(period, start, first, second):
    result = tables_only([row_of(PLANET, period_days=period)])
    middle, end = start + first, start + first + second
    parts = [*result.predict(start, middle)["number"], *result.predict(middle, end)["number"]]
    whole = result.predict(start, end)
    assert parts == whole["number"].tolist()
    assert abs(len(whole) - (end - start) / period) < 1.01
    assert whole["time_bjd"].value == pytest.approx(
        OFFSET + 1338 + period * whole["number"].value, abs=1e-8
    )


@pytest.mark.parametrize("phase_days", [0.5, 10.0, 300.0])
def test_times_and_errors_are_those_of_draws_from_the_fit(phase_days):
    errors = {
        "period_err_days": 2e-5,
        "epoch_err_days": 4e-3,
        "period_epoch_correlation": -0.7,
        "ttv_amplitude_err_minutes": 10.0,
        "ttv_period_err_days": 0.5,
        "ttv_epoch_err_days": phase_days,
    }
    predicted = tables_only([row_of(SWINGING, **errors)]).predict(*SPRING)
    a, b, c, d, e = np.random.default_rng(0).normal(size=(5, 40_000, 1))
    due = 1338 + 4e-3 * a + predicted["number"].value * (3.1 + 2e-5 * (-0.7 * a + 0.51**0.5 * b))
    times = due + Swing(0.1 + c / 144, 200 + 0.5 * d, 1340 + phase_days * e).delay(due)
    error = predicted["time_err_minutes"].value / 1440
    assert error == pytest.approx(times.std(axis=0), rel=0.03)
    assert (abs(predicted["time_bjd"] - OFFSET - times.mean(axis=0)) < 0.03 * error).all()


def test_scatter_that_no_swing_describes_widens_the_error():
    timed = [
        {"time": 1338 + 3.1 * n, "time_err_days": 1e-4, "timing_offset_minutes": 60.0 * (-1) ** n}
        for n in range(8)
    ]
    row = row_of(PLANET, flags="timing_variations", period_err_days=0.0)
    predicted = tables_only([row], timed).predict(*SPRING)
    assert predicted["time_err_minutes"].value == pytest.approx(60, rel=0.01)


def test_every_allowed_period_is_listed_with_its_probability():
    row = row_of(
        PLANET,
        period_days=40.0000004,
        allowed_periods_days="40.00000 20.0000002",
        allowed_period_probabilities="0.25 0.75",
    )
    predicted = tables_only([row]).predict(OFFSET + 1339, OFFSET + 1379)
    assert predicted["period_days"].tolist() == [20.0000002, 40.0000004, 20.0000002]
    assert predicted["period_probability"].tolist() == [0.75, 0.25, 0.75]
    assert predicted["time_err_minutes"][1] == pytest.approx(predicted["time_err_minutes"][2])


def test_utc_is_when_the_light_reaches_the_earth():
    predicted = tables_only([row_of(PLANET)]).predict("2021-01-01", "2022-01-01")
    with sky.offline():
        utc = Time(predicted["time_utc"].value, location=EarthLocation(0, 0, 0, unit="m"))
        bjd = utc.tdb + utc.light_travel_time(SkyCoord(84.3, -30.5, unit="deg"))
        hours = 24 * (Time(predicted["egress_utc"].value) - Time(predicted["ingress_utc"].value)).jd
    assert abs(bjd.jd - predicted["time_bjd"]).max() < 0.6 / 86400
    assert hours == pytest.approx(24 * PLANET.duration, abs=1e-3)


def altitude(jd, ra, dec):
    """From the mean sidereal time: good to the precession since 2000."""
    hour_angle = np.radians(280.4606 + 360.98564737 * (jd - 2451545) + LA_SILLA[1]) - ra
    latitude = np.radians(LA_SILLA[0])
    sine = np.sin(latitude) * np.sin(dec) + np.cos(latitude) * np.cos(dec) * np.cos(hour_angle)
    return np.degrees(np.arcsin(sine))


@pytest.mark.parametrize("year", [2021, 2045])
def test_a_site_sees_the_transits_that_are_high_and_at_night(year):
    result, span = tables_only([row_of(PLANET)]), (f"{year}-01-01", f"{year}-12-31")
    every, seen = result.predict(*span), result.predict(*span, site=LA_SILLA)
    jd = every["time_bjd"].value
    anomaly = np.radians(357.53 + 0.9856003 * (jd - 2451545))
    longitude = np.radians(280.46 + 0.9856474 * (jd - 2451545) + 1.915 * np.sin(anomaly))
    x, y, z = np.cos(longitude), 0.9175 * np.sin(longitude), 0.3978 * np.sin(longitude)
    sun = altitude(jd, np.arctan2(y, x), np.arcsin(z))
    star = altitude(jd, *np.radians([84.3, -30.5]))
    listed, margin = np.isin(jd, seen["time_bjd"]), np.minimum(star - 30, -12 - sun)
    assert np.array_equal(listed[abs(margin) > 2], margin[abs(margin) > 2] > 0)
    assert seen["altitude_deg"].value == pytest.approx(star[listed], abs=2)
    assert 0 < seen["whole_transit"].sum() < len(seen)


def test_altitudes_and_whole_transits_are_those_of_astroplan():
    long = row_of(PLANET, period_days=1.37, duration_hours=5.0)
    seen = tables_only([long]).predict("2021-09-01", "2022-04-01", site=LA_SILLA)
    observer = Observer(latitude=LA_SILLA[0] * units.deg, longitude=LA_SILLA[1] * units.deg)
    with sky.offline():
        times = Time([seen[f"{name}_utc"].value for name in ("time", "ingress", "egress")])
        star = observer.altaz(times, SkyCoord(84.3, -30.5, unit="deg")).alt.deg
        sun = observer.sun_altaz(times).alt.deg
    assert seen["altitude_deg"].value == pytest.approx(star[0], abs=0.02)
    assert seen["sun_altitude_deg"].value == pytest.approx(sun[0], abs=0.02)
    assert seen["whole_transit"].tolist() == ((star > 30) & (sun < -12)).all(axis=0).tolist()


def test_dates_and_sites_may_be_objects_and_a_star_may_never_rise():
    result, place = tables_only([row_of(PLANET)]), EarthLocation(lat=-29.26, lon=-70.74)
    given = result.predict(
        datetime(2021, 3, 1), Time("2021-06-01"), site=place, min_altitude=0.2 * units.rad
    )
    plain = result.predict(*SPRING, site=LA_SILLA, min_altitude=11.459)
    assert given["number"].tolist() == plain["number"].tolist() != []
    assert len(result.predict(*SPRING, site=(80, 0))) == 0


@pytest.mark.parametrize(
    "date",
    [
        "2021-3-1",
        "20210301",
        "2021-03-01T02:00+02:00",
        "2021-03-01 00:00Z",
        np.datetime64("2021-03-01"),
        datetime(2021, 3, 1, tzinfo=UTC),
        Time("2021-03-01").tai,
    ],
)
def test_a_date_may_be_written_in_many_ways(date):
    assert 86400 * (sky.julian_date("start", date) - 2459274.5) == pytest.approx(69.18, abs=0.01)


def test_a_position_stands_in_for_the_headers():
    expected = tables_only([row_of(PLANET)]).predict(*SPRING, site=LA_SILLA)["time_utc"].tolist()
    unplaced = tables_only([row_of(PLANET)], ra_deg=np.nan, dec_deg=np.nan)
    for position in ("84.3, -30.5", SkyCoord(84.3, -30.5, unit="deg").galactic):
        predicted = unplaced.predict(*SPRING, site=LA_SILLA, position=position)
        assert predicted["time_utc"].tolist() == expected != []
    catalogue = with_table(unplaced, "targets", table("targets", [{"target": n} for n in "ab"]))
    with pytest.raises(SettingsError, match="for one star"):
        catalogue.predict(position=(84.3, -30.5))


def test_which_signals_are_listed():
    rows = [
        row_of(PLANET),
        row_of(PLANET, disposition="false_alarm"),
        row_of(PLANET, disposition="not_significant", p_value_targeted=1e-4),
        row_of(PLANET, disposition="not_significant", p_value_targeted=0.4),
    ]
    assert set(tables_only(rows).predict(*SPRING)["candidate"]) == {1, 3}
    assert set(tables_only(rows).predict(*SPRING, candidate=4)["candidate"]) == {4}
    assert len(tables_only(rows[1:2]).predict(*SPRING, site=LA_SILLA)) == 0


def test_a_catalogue_leaves_out_stars_of_unknown_time_and_says_so(caplog):
    result = tables_only([row_of(PLANET, target="a"), row_of(PLANET, target="b")])
    stars = [{"target": "a"}, {"target": "b", "time_offset_days": OFFSET}]
    predicted = with_table(result, "targets", table("targets", stars)).predict(*SPRING)
    assert set(predicted["target"]) == {"b"}
    assert "such as a" in caplog.text
    assert "UTC may be 8 minutes off" in caplog.text


@pytest.mark.parametrize(
    ("star", "request_", "error", "cause"),
    [
        ({"time_offset_days": np.nan}, {}, InputError, "time_offset"),
        ({"ra_deg": np.nan}, {"site": LA_SILLA}, InputError, "no position"),
        ({}, {"site": "La Silla"}, SettingsError, "site must be LAT,LON"),
        ({}, {"position": (-30.5, 184.3)}, SettingsError, "position must be RA,DEC"),
        ({}, {"start": "March"}, SettingsError, "start must be a date"),
        ({}, {"start": 1400}, SettingsError, "start must be a date"),
        ({}, {"start": "2021-02-01", "end": "2021-01-01"}, SettingsError, "after start"),
    ],
)
def test_what_cannot_be_predicted_is_named(star, request_, error, cause):
    with pytest.raises(error, match=cause):
        tables_only([row_of(PLANET)], **star).predict(**request_)


def test_the_command_prints_or_writes_what_python_returns(tmp_path, capsys):
    path, output = Path(__file__).parent / "fixtures" / "format-1.h5", tmp_path / "t.csv"
    arguments = ["predict", str(path), "--start", SPRING[0], "--end", SPRING[1]]
    expected = SearchResult.read(path).predict(*SPRING)
    assert run([*arguments, "-o", str(output)]) == run(arguments) == 0
    assert Table.read(output)["time_bjd"].tolist() == expected["time_bjd"].tolist()
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(expected) > 25
    assert run([*arguments, "--min-altitude", "40"]) == 2
