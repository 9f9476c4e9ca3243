"""The FITS standard's clocks and nulls, dates, and the tables of other libraries."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.time import Time
from astropy.timeseries import BinnedTimeSeries, TimeSeries
from hypothesis import given
from hypothesis import strategies as st
from reader_samples import (
    HALF_HOUR,
    assert_holds,
    fits_bytes,
    joined,
    qlp,
    read,
    save,
    series,
    table,
)

from transitsig import InputError
from transitsig.readers.plain_fits import Cards

TIME, FLUX = series()
BJD = TIME + 2457000
DATES = Time(BJD, format="jd", scale="tdb")
TDB_LESS_UTC = 69.184 / 86400  # since 2017, to within 2 ms


def assert_holds_dates(lightcurve):
    time, flux = joined(lightcurve)
    np.testing.assert_allclose(time + lightcurve.time_offset, BJD, rtol=0, atol=1e-6)
    np.testing.assert_allclose(flux, FLUX / np.median(FLUX) - 1, atol=1e-6)


@pytest.mark.parametrize(
    ("stamps", "cards"),
    [
        (TIME - HALF_HOUR / 2, {"BJDREFI": 2457000, "TIMEPIXR": 0.0, "TIMEDEL": HALF_HOUR}),
        (TIME + HALF_HOUR / 2, {"BJDREFI": 2457000, "TIMEPIXR": 1.0, "TIMEDEL": HALF_HOUR}),
        (TIME - 1400.5, {"BJDREFI": 2457000, "TIMEZERO": 1400.5}),
        (TIME - 1400.5, {"JDREF": 2457000.0, "TIMEOFFS": 1400.5}),
        (TIME - TDB_LESS_UTC, {"BJDREFI": 2457000, "TIMESYS": "UTC"}),
        (86400 * TIME - 90, {"MJDREF": 56999.5, "TIMEUNIT": "s", "TIMEZERO": 90.0}),
        (TIME, {"MJDREFI": 56999, "MJDREFF": 0.5, "MJDREF": 1.0}),
        (TIME, {"DATEREF": "2014-12-08T12:00:00"}),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_a_headers_clock_gives_the_true_dates(tmp_path, stamps, cards):
    content = fits_bytes({"TIME": stamps, "FLUX": FLUX}, {}, cards)
    assert_holds_dates(read(save(tmp_path / "a.fits", content)))


@given(
    st.from_regex(
        r"[-+]?([0-9]{1,8}\.?|[0-9]{0,8}\.[0-9]{1,8})([ED][-+]?[0-9]{1,2})?", fullmatch=True
    ),
    st.integers(0, 30),
    st.sampled_from(["", "/1D2", " / it's 5"]),
)
def test_any_number_in_a_card_is_read_as_astropy_reads_it(number, indent, comment):
    card = f"BJDREFF = {' ' * indent}{number}{comment}".ljust(80)
    assert Cards(card.encode())["BJDREFF"] == fits.Card.fromstring(card).value


def test_a_null_is_told_before_scaling(tmp_path):
    stored = np.rint((FLUX - 1) / 1e-6).astype(np.int16)
    stored[7] = -32768
    content = fits_bytes({"TIME": TIME, "FLUX": stored}, {})
    cards = (b"TSCAL2  = 1D-6", b"TZERO2  = 1", b"TNULL2  = -32768", b"END")
    content = b"".join(card.ljust(80) for card in cards).join(content.rsplit(b"END".ljust(320), 1))
    assert_holds(read(save(tmp_path / "a.fits", content)), np.delete(TIME, 7), np.delete(FLUX, 7))


@pytest.mark.parametrize(
    "spelled",
    [
        DATES.utc.isot,
        DATES.utc.iso,
        [f"{date}Z" for date in DATES.utc.isot],
        [f"{date}-03:30" for date in (DATES.utc - 3.5 * u.h).isot],
    ],
    ids=lambda dates: dates[0],
)
@pytest.mark.parametrize("by", [",", " "])
def test_iso_dates_are_utc(tmp_path, spelled, by, caplog):
    assert_holds_dates(read(table(tmp_path, f"date{by}flux", spelled, FLUX, by=by)))
    assert "not barycentric" in caplog.text


@pytest.mark.parametrize("form", ["%d/%m/%Y %H:%M", "%b %d %Y %H:%M"])
def test_other_dates_are_refused_with_the_form_to_use(tmp_path, form):
    with pytest.raises(InputError, match="as in 2024-03-01T22:15:30"):
        read(table(tmp_path, "date,flux", DATES.strftime(form), FLUX))


@pytest.mark.parametrize("form", ["votable", "parquet", "ascii.ecsv", "ascii.mrt", "fits"])
def test_a_table_that_describes_itself_keeps_its_units(tmp_path, form):
    columns = {"airmass": 1 + TIME % 1, "BJD": BJD, "brightness": 12 - 2.5 * np.log10(FLUX)}
    Table(columns, units={"brightness": "mag"}).write(tmp_path / "star", format=form)
    assert_holds_dates(read(tmp_path / "star"))
    cut = save(tmp_path / "cut", (tmp_path / "star").read_bytes()[:700])
    with pytest.raises(InputError, match=r"\A[^\n]+\Z"):
        read(cut)


@pytest.mark.parametrize("form", ["parquet", "ascii.ecsv", "fits"])
@pytest.mark.parametrize("scale", ["tdb", "utc"])
def test_a_saved_astropy_time_keeps_its_scale(tmp_path, form, scale):
    Table({"time": getattr(DATES, scale), "flux": FLUX}).write(tmp_path / "a", format=form)
    assert_holds_dates(read(tmp_path / "a"))


@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame({"BJD": BJD, "Flux": FLUX, "note": "x"}),
        pd.DataFrame({"flux": FLUX}, index=pd.to_datetime(DATES.utc.isot)),
        pd.DataFrame(np.c_[BJD, FLUX]),
        np.rec.fromarrays([FLUX, BJD], names="flux,time"),
        TimeSeries(time=DATES.utc, data={"flux": FLUX * u.electron / u.s}),
        BinnedTimeSeries(
            time_bin_start=DATES - 10 * u.min, time_bin_size=20 * u.min, data={"flux": FLUX}
        ),
    ],
    ids=lambda source: type(source).__name__,
)
def test_tables_in_memory(source):
    assert_holds_dates(read(source))


def test_reading_in_threads_leaves_the_warning_filters_alone(tmp_path):
    Table({"time": TIME, "flux": FLUX}).write(tmp_path / "a.ecsv")
    sources = [save(tmp_path / "a.fits", qlp(TIME, FLUX)), tmp_path / "a.ecsv", (TIME, FLUX)]
    points = [read(source).points for source in sources]  # imports may add filters
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert [each.points for each in pool.map(read, 20 * sources)] == 20 * points
    assert warnings.filters == before


def test_a_community_product_is_read_without_lightkurve_or_astropy(tmp_path):
    code = (
        "import sys, transitsig; from transitsig.readers.sources import read_lightcurve;"
        "read_lightcurve(sys.argv[1], transitsig.Settings());"
        "sys.exit(' '.join({'lightkurve', 'astropy'} & set(sys.modules)) or 0)"
    )
    path = save(tmp_path / "a.fits", qlp(TIME, FLUX))
    subprocess.run([sys.executable, "-c", code, path], check=True)
