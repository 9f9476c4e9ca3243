import numpy as np
import pytest
from astropy.io import fits

from transitsig import Settings, SettingsError
from transitsig.cli.group import run
from transitsig.core.orbit import Swing
from transitsig.readers.sources import read_lightcurve
from transitsig.simulation import make_planet, simulate

SILENT = {"white_ppm": 0, "spots_ppm": 0, "granulation_ppm": 0, "outlier_fraction": 0}


@pytest.mark.parametrize("source", ["white_ppm", "spots_ppm", "granulation_ppm"])
def test_each_kind_of_noise_has_the_amplitude_asked_for(source):
    flux = simulate(rotation_days=2, **SILENT | {source: 200}).flux
    assert 1e6 * flux.std() == pytest.approx(200, rel=0.1)


def test_outliers_are_as_common_as_asked_and_mostly_bright():
    sigmas = (simulate(**SILENT | {"white_ppm": 100, "outlier_fraction": 0.01}).flux - 1) / 1e-4
    assert np.mean(abs(sigmas) > 4) == pytest.approx(0.01, rel=0.2)
    assert np.sum(sigmas > 4) > 3 * np.sum(sigmas < -4)


def test_a_planet_has_the_depth_period_and_epoch_asked_for():
    star = simulate("tess", [make_planet(3.0, 5000, 1327.0, impact=0.6)], **SILENT)
    assert 1 - star.flux.min() == pytest.approx(5000e-6, rel=1e-3)
    dimmed = star.time[star.flux < 1]
    assert abs((dimmed - 1327.0 + 1.5) % 3 - 1.5).max() == pytest.approx(
        star.planets[0].duration / 2, rel=0.03
    )


def test_a_swing_delays_each_transit_by_its_sinusoid(tmp_path):
    path = tmp_path / "star.fits"
    silent = [f"--{name.replace('_', '-')}=0" for name in SILENT]
    options = ["--mission", "tess", "--no-gaps", "--planet", "3,5000,1327", "--ttv", "90,20,1330"]
    assert run(["simulate", "-o", str(path), *options, *silent]) == 0

    data = fits.getdata(path)
    dimming = 1 - data["SAP_FLUX"] / data["SAP_FLUX"].max()
    for expected in np.arange(1327, 1352, 3):
        near = abs(data["TIME"] - expected) < 1
        minutes = 1440 * (np.average(data["TIME"][near], weights=dimming[near]) - expected)
        assert minutes == pytest.approx(90 * np.sin(2 * np.pi * (expected - 1330) / 20), abs=0.1)
    assert fits.getdata(path, "PLANETS")["ttv_amplitude_minutes"] == pytest.approx([90])


@pytest.mark.parametrize("swing", [(1, 100, 0), (0.1, 0, 0), (0.1, 100, np.nan)])
def test_an_impossible_swing_is_refused(swing):
    with pytest.raises(SettingsError, match="swing"):
        make_planet(3, 100, 0, swing=Swing(*swing))


def test_the_seed_decides_the_noise():
    first, again, other = (simulate("tess", gaps=False, seed=seed).flux for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("values", [(-1, 100, 0), (3, 0, 0), (3, 100, np.nan), (0.05, 100, 0)])
def test_an_impossible_planet_is_refused(values):
    with pytest.raises(SettingsError, match="planet"):
        make_planet(*values)


def test_an_absurd_length_is_refused():
    with pytest.raises(SettingsError, match="cadences"):
        simulate(days=1e12)


@pytest.mark.parametrize(("mission", "offset"), [("kepler", 2454833), ("tess", 2457000)])
def test_the_file_opens_in_lightkurve_and_in_our_reader(tmp_path, mission, offset):
    import lightkurve

    path = tmp_path / "star.fits"
    options = ["--mission", mission, "--days", "20", "--planet", "4,900"]
    assert run(["simulate", "-o", str(path), *options]) == 0

    theirs, ours = lightkurve.read(path), read_lightcurve(path, Settings())
    time = np.concatenate([segment.time for segment in ours.segments])
    assert type(theirs).__name__.lower() == f"{mission}lightcurve"
    assert ours.time_offset == offset
    assert ours.catalogue.radius == 1
    np.testing.assert_allclose(theirs.time.jd, time + offset, rtol=0, atol=1e-8)
    assert fits.getdata(path, "PLANETS")["depth_ppm"] == pytest.approx([900])
