"""Error bars, points that were made up to fill gaps, and flux that was detrended before."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reader_samples import TWO_MINUTES, assert_holds, fits_bytes, joined, read, save, series, table
from scipy.interpolate import CubicSpline
from scipy.signal import savgol_filter

TIME, FLUX = series(1300)
ERROR = np.where(np.arange(len(TIME)) % 7, 2e-4, 2e-3)
REAL = (TIME < 1410) | ((TIME > 1414) & (TIME < 1420)) | (TIME > 1420.5)


def errors_of(lightcurve):
    (segment,) = lightcurve.segments
    return segment.flux_err


@given(st.floats(1e-6, 1e9))
def test_the_scale_of_error_bars_changes_no_ratio(scale):
    errors = errors_of(read((TIME, FLUX, scale * ERROR)))
    np.testing.assert_allclose(errors / errors[1], ERROR / ERROR[1])


@pytest.mark.parametrize(
    ("header", "flux", "error"),
    [
        ("time,flux,flux_err", 5000 * FLUX, 5000 * ERROR),
        ("time,flux,e_flux", FLUX, ERROR),
        ("time,flux,variance", FLUX, ERROR**2),
        ("time,flux,flux_ivar", FLUX, ERROR**-2),
        ("time,flux_ppm,error", 1e6 * (FLUX - 1), 1e6 * ERROR),
        ("time,mag,magerr", 12 - 2.5 * np.log10(FLUX), 1.0857 * ERROR / FLUX),
    ],
)
def test_error_bars_become_relative_flux(tmp_path, header, flux, error):
    lightcurve = read(table(tmp_path, header, TIME, flux, error))
    np.testing.assert_allclose(errors_of(lightcurve), ERROR, rtol=1e-3)


def test_a_blank_or_zero_error_bar_gets_the_usual_weight():
    error = ERROR.copy()
    error[[1, 2, 3]] = np.nan, 0, -1
    np.testing.assert_allclose(errors_of(read((TIME, FLUX, error))), ERROR, rtol=1e-3)
    assert errors_of(read((TIME, FLUX, np.nan * ERROR))) is None


def test_a_third_column_without_a_name_gives_weights_only_if_it_describes_the_noise(tmp_path):
    flux = 1 + ERROR * np.random.default_rng(0).normal(size=len(TIME))
    in_counts = read(table(tmp_path, "", TIME, flux, 4e4 * ERROR))
    assert_holds(in_counts, TIME, flux)
    assert errors_of(in_counts)[0] / errors_of(in_counts)[1] == pytest.approx(10)
    assert errors_of(read(table(tmp_path, "", TIME, FLUX, 3 + 1.9 * np.sin(6 * TIME)))) is None


@pytest.mark.parametrize("stored", [float, np.float32, lambda flux: flux.round(7)])
@pytest.mark.parametrize(
    "fill",
    [
        lambda: np.interp(TIME, TIME[REAL], FLUX[REAL]),
        lambda: CubicSpline(TIME[REAL], FLUX[REAL])(TIME),
        lambda: np.where(REAL, FLUX, 1.0),
        lambda: FLUX[np.maximum.accumulate(np.where(REAL, np.arange(len(TIME)), 0))],
    ],
    ids=["line", "spline", "constant", "last value"],
)
def test_filled_stretches_are_gaps(fill, stored, caplog):
    lightcurve = read((TIME, fill() if stored is float else stored(fill())))
    kept = np.isin(TIME, joined(lightcurve)[0])
    assert not kept[~REAL].any()
    assert kept[REAL].sum() >= REAL.sum() - 4  # the point at a gap's edge may go with it
    assert f"{lightcurve.provenance.points_filled} points were made up" in caplog.text


@pytest.mark.parametrize("given_as", ["object", "arrays", "arrays without errors"])
def test_lightkurves_fills_are_gaps(given_as):
    from lightkurve import LightCurve

    error = 2e-4 + 1e-6 * np.random.default_rng(1).normal(size=len(TIME))
    quality = np.zeros(REAL.sum(), int)
    data = LightCurve(time=TIME[REAL], flux=FLUX[REAL], flux_err=error[REAL], quality=quality)
    np.random.seed(0)  # noqa: NPY002 - lightkurve draws from it
    filled = data.fill_gaps()
    arrays = filled.time.value, filled.flux.value, filled.flux_err.value
    source = {"object": filled, "arrays": arrays, "arrays without errors": arrays[:2]}[given_as]
    time, _ = joined(read(source))
    is_real = np.isin(time, TIME[REAL])
    assert (~is_real).sum() <= (0.1 * (~REAL).sum() if "without" in given_as else 0)
    assert is_real.sum() >= 0.99 * REAL.sum()


@given(st.integers(0, 1000), st.integers(4, 9), st.sampled_from([0, 1e-3, 0.1]))
def test_measured_points_are_not_taken_for_fills(seed, decimals, amplitude):
    time, flux = series(1300, seed=seed)
    flux = (flux + amplitude * np.sin(time)).round(decimals)
    assert read((time, flux)).provenance.points_dropped == 0


def test_a_flux_that_was_flattened_is_searched_with_a_warning(caplog):
    time, flux = series(18000, cadence=TWO_MINUTES)
    read((time, flux))
    assert not caplog.text
    assert read((time, flux / savgol_filter(flux, 401, 2))).points == len(time)
    assert "detrended before" in caplog.text


def test_tglc_is_read_without_its_biweight_where_it_can_be(tmp_path, caplog):
    cards = {"ORIGIN": "UCSB/TGLC", "TELESCOP": "TESS"}
    columns = {"time": TIME, "cal_aper_flux": FLUX[::-1], "aperture_flux": 900 * FLUX}
    assert_holds(read(save(tmp_path / "a.fits", fits_bytes(columns, cards))), TIME, FLUX)
    assert not caplog.text
    blank = fits_bytes(columns | {"aperture_flux": np.nan * FLUX}, cards)
    assert_holds(read(save(tmp_path / "a.fits", blank)), TIME, FLUX[::-1])
    assert "detrended before" in caplog.text
