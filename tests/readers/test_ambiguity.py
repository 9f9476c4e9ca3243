"""Inputs that could be read in two ways: each is read rightly, or refused with the cause."""

import numpy as np
import pytest
from reader_samples import HALF_HOUR, assert_holds, fits_bytes, read, save, series, spoc, table

from transitsig import InputError, SettingsError
from transitsig.results.targets import describe_input

TIME, FLUX = series(1300)
OTHER = 1 + 2e-4 * np.random.default_rng(9).normal(size=len(TIME))
MAGNITUDE = -2.5 * np.log10(FLUX)
SECOND = np.arange(len(TIME)) % 2 == 1


@pytest.mark.parametrize(
    ("values", "unit"),
    [
        (100 * (FLUX - 1), "percent"),
        (1e3 * (FLUX - 1), "ppt"),
        (12 + MAGNITUDE, "mag"),
        (MAGNITUDE, "mag"),
        (0.4 + MAGNITUDE, "mag"),
        (MAGNITUDE - 11, "mag"),
    ],
)
def test_a_unit_that_the_values_leave_open_is_asked_for(tmp_path, values, unit):
    for source in ((TIME, values), table(tmp_path, "time,flux", TIME, values)):
        with pytest.raises(InputError, match=f"--flux-unit .*{unit}"):
            read(source)
        assert_holds(read(source, flux_unit=unit), TIME, FLUX)


def test_a_flare_in_magnitudes_is_not_taken_for_a_dip_in_flux():
    flare = (TIME > 1410) * 0.05 * np.exp(-np.abs(TIME - 1410) / 0.05)
    with pytest.raises(InputError, match="magnitudes"):
        read((TIME, 12 - 2.5 * np.log10(OTHER + flare)))


def test_a_pulsator_in_percent_is_not_taken_for_ppm():
    with pytest.raises(InputError, match="percent"):
        read((TIME, 100 * (OTHER - 1) + 40 * np.sin(11 * TIME)))


@pytest.mark.parametrize(
    ("values", "said"), [(FLUX - 1, "read as relative"), (1e6 * (FLUX - 1), "read as ppm")]
)
def test_an_assumed_unit_is_printed(values, said, caplog):
    assert_holds(read((TIME, values)), TIME, FLUX)
    assert said in caplog.text


def test_a_large_dropped_share_is_printed(caplog):
    read((TIME, np.where(np.arange(len(TIME)) < 975, FLUX, np.nan)))
    assert "25% of its 1300 rows" in caplog.text


@pytest.mark.parametrize("lag", [0, 1e-4, HALF_HOUR / 2])
@pytest.mark.parametrize("order", ["appended", "sorted"])
def test_two_stars_in_one_table_are_refused(lag, order):
    time, flux = np.r_[TIME, TIME + lag], np.r_[3000 * OTHER, 1000 * FLUX]
    rows = np.argsort(time) if order == "sorted" else slice(None)
    with pytest.raises(InputError, match="several light curves"):
        read((time[rows], flux[rows]))


def test_a_column_that_names_two_stars_is_refused(tmp_path):
    path = table(tmp_path, "star,time,flux", np.where(TIME > 1415, "b", "a"), TIME, FLUX)
    with pytest.raises(InputError, match=r"names 2 stars \(a, b\)"):
        read(path)


@pytest.mark.parametrize("level", [1.001, 1.02, 3])
def test_interleaved_filters_are_levelled_if_named_and_else_refused(tmp_path, level):
    flux = FLUX * np.where(SECOND, level, 1)
    with pytest.raises(InputError, match="filter"):
        read((TIME, flux))
    path = table(tmp_path, "time,flux,filter", TIME, flux, np.where(SECOND, "g", "r"))
    assert_holds(read(path), TIME, FLUX, 3e-5)


def test_a_corrected_flux_is_preferred_and_that_is_said(tmp_path, caplog):
    header = "Dates Flux Corrflux Xpos Ypos"
    assert_holds(read(table(tmp_path, header, TIME, OTHER, FLUX, OTHER, OTHER, by=" ")), TIME, FLUX)
    assert "searching 'corrflux'" in caplog.text


@pytest.mark.parametrize(("by", "quote"), [(";", ""), (",", '"'), ("\t", "")])
def test_a_comma_beside_plain_numbers_sets_thousands_apart(tmp_path, by, quote):
    counts = np.rint(1000 + 5e4 * (OTHER - 1))
    cells = [f"{quote}{count:,.0f}{quote}" for count in counts]
    assert_holds(read(table(tmp_path, f"time{by}flux", TIME, cells, by=by)), TIME, counts)


def test_crowding_is_removed_from_a_flux_that_still_has_it(tmp_path):
    blended = {"SAP_FLUX": 0.75 * FLUX / np.median(FLUX) + 0.25}
    path = save(tmp_path / "a.fits", spoc(TIME, FLUX, blended, CROWDSAP=0.75))
    for column, removed, source in ((None, 0, ""), ("sap_flux", 0.25, "CROWDSAP")):
        lightcurve = read(path, flux_column=column)
        assert_holds(lightcurve, TIME, FLUX)
        row = describe_input(lightcurve)
        assert (row.dilution, row.dilution_source) == (removed, source)
    assert_holds(read(path, flux_column="sap_flux", dilution=0), TIME, blended["SAP_FLUX"])


def test_a_given_dilution_deepens_the_flux_and_its_errors():
    flux = 0.6 * FLUX / np.median(FLUX) + 0.4
    lightcurve = read((TIME, flux, np.full_like(flux, 1.2e-4)), dilution=0.4)
    assert_holds(lightcurve, TIME, FLUX)
    assert lightcurve.segments[0].flux_err == pytest.approx(2e-4)
    assert describe_input(lightcurve).dilution_source == "settings"


def test_the_exposure_comes_from_the_setting_a_column_or_the_header(tmp_path):
    header = save(tmp_path / "a.fits", fits_bytes({"TIME": TIME, "FLUX": FLUX}, {"EXPTIME": 60}))
    column = table(tmp_path, "time,flux,exptime", TIME, FLUX, np.full(len(TIME), 60))
    for lightcurve in (read(header), read(column), read((TIME, FLUX), exposure=60)):
        assert lightcurve.segments[0].exposure == pytest.approx(60 / 86400)
    assert read((TIME, FLUX)).segments[0].exposure is None
    with pytest.raises(SettingsError, match="only 1800 s apart"):
        read((TIME, FLUX), exposure=3600)


def test_points_that_fall_close_by_chance_are_not_taken_for_two_light_curves():
    rng = np.random.default_rng(0)
    flux = rng.normal(1, 1e-3, 5000)
    with pytest.raises(InputError, match="sparse and irregular"):
        read((rng.uniform(0, 1000, 5000), flux))
    assert read((rng.uniform(0, 50, 5000), flux)).points > 4500


def test_sparse_points_need_their_exposure_and_scattered_ones_are_refused():
    even = np.arange(len(FLUX)) / 4
    with pytest.raises(InputError, match=r"6 h apart.*--exposure"):
        read((even, FLUX))
    assert read((even, FLUX), exposure=60).points == len(FLUX)
    with pytest.raises(InputError, match="sparse"):
        read((np.random.default_rng(0).uniform(0, 1000, len(FLUX)), FLUX), exposure=60)


def test_nights_from_the_ground_are_read_whole():
    time = (np.arange(13)[:, None] + np.arange(100) / 720).ravel()
    (segment,) = read((time, FLUX)).segments
    assert (len(segment.time), segment.cadence) == (1300, pytest.approx(1 / 720))
