"""Several inputs of one star, and inputs that only seem to be."""

from itertools import permutations

import numpy as np
import pytest
from reader_samples import (
    HALF_HOUR,
    TWO_MINUTES,
    assert_holds,
    fits_bytes,
    joined,
    kepler,
    qlp,
    read,
    save,
    series,
    spoc,
)

from transitsig import InputError

TIME, FLUX = series()


def test_missions_join_on_the_earliest_time_scale_in_any_order(tmp_path):
    files = [
        save(tmp_path / "a.fits", spoc(TIME, FLUX, DEC_OBJ=45.0005, RADIUS=0.9, LOGG=4.5)),
        save(tmp_path / "b.fits", kepler(TIME, FLUX, RADIUS=1.1, LOGG=4.4)),
        save(tmp_path / "c.fits", kepler(TIME + 900, FLUX, CAMPAIGN=2, KEPLERID=201000001)),
    ]
    for order in permutations(files):
        lightcurve = read(order)
        assert_holds(lightcurve, np.r_[TIME, TIME + 900, TIME + 2167], np.tile(FLUX, 3))
        assert [segment.mission for segment in lightcurve.segments] == ["Kepler", "K2", "TESS"]
        assert (lightcurve.target, lightcurve.time_offset) == ("KIC 55", 2454833)
        assert lightcurve.catalogue.radius == 0.9


def test_a_repeated_sector_is_used_once_by_preference(tmp_path):
    best = series(3000, cadence=TWO_MINUTES)
    files = [
        save(tmp_path / "qlp.fits", qlp(TIME, FLUX)),
        save(tmp_path / "ffi.fits", spoc(TIME, FLUX)),
        save(tmp_path / "fast.fits", spoc(*series(9000, cadence=TWO_MINUTES / 6))),
        save(tmp_path / "spoc.fits", spoc(*best)),
        save(tmp_path / "copy.fits", spoc(*best)),
    ]
    assert_holds(read(files), *best)
    assert_holds(read(files[::-1]), *best)
    assert read(files[:2]).provenance.products == ("SPOC",)


@pytest.mark.parametrize(
    ("other", "name"),
    [(spoc(TIME + 30, FLUX, TICID=78), "TIC 78"), (kepler(TIME, FLUX, RA_OBJ=290.01), "KIC 55")],
    ids=["by number", "by position"],
)
def test_different_stars_are_refused_naming_both(tmp_path, other, name):
    save(tmp_path / "a.fits", spoc(TIME, FLUX))
    save(tmp_path / "b.fits", other)
    with pytest.raises(InputError, match=rf"TIC 77 in .*a\.fits and {name} in .*b\.fits"):
        read(tmp_path)


def test_nameless_tables_may_overlap_only_if_they_show_the_same_star():
    time, flux = series(9000, cadence=TWO_MINUTES)
    binned = time.reshape(-1, 15).mean(axis=1), flux.reshape(-1, 15).mean(axis=1)
    assert_holds(read([binned, (time, flux)]), time, flux)
    with pytest.raises(InputError, match=r"arrays . and arrays . .* different stars"):
        read([series(1000, seed=1), series(2000, seed=2)])


def test_only_the_overlap_of_a_longer_table_gives_way():
    time, flux = series(9000, start=1410, cadence=TWO_MINUTES)
    slow_time = series(1500)[0]
    slow_flux = np.interp(slow_time, time, np.convolve(flux, np.ones(15) / 15, "same"))
    slow_flux = np.where((slow_time > 1410.1) & (slow_time < 1422.4), slow_flux, series(1500)[1])
    lightcurve = read([(slow_time, slow_flux), (time, flux)])
    cadences = [segment.cadence for segment in lightcurve.segments]
    assert cadences == pytest.approx([HALF_HOUR, TWO_MINUTES, HALF_HOUR])
    assert (np.diff(joined(lightcurve)[0]) > 0).all()


def test_an_unknown_time_system_is_not_joined_to_a_known_one(tmp_path):
    inputs = [save(tmp_path / "a.fits", kepler(TIME, FLUX)), (TIME, FLUX)]
    with pytest.raises(InputError, match="--time-offset"):
        read(inputs)
    assert_holds(read(inputs, time_offset=2457000), np.r_[TIME, TIME + 2167], np.tile(FLUX, 2))


def test_a_download_folder_gives_its_light_curves(tmp_path, caplog):
    save(tmp_path / "s1" / "a_lc.fits", spoc(TIME, FLUX))
    save(tmp_path / "s1" / "._a_lc.fits", b"\0\5\26\7")
    save(tmp_path / "s1" / "notes.txt", "1 2\n3 4\n")
    save(tmp_path / "s2" / "b_lc.fits", spoc(TIME + 30, np.nan * FLUX, SECTOR=2))
    save(tmp_path / "s2" / "b_dvt.fits", fits_bytes({"TIME": TIME, "LC_INIT": FLUX}, {}))
    assert_holds(read(tmp_path), TIME, FLUX)
    assert "b_dvt.fits" in caplog.text
    assert "b_lc.fits" in caplog.text

    save(tmp_path / "s3" / "c_lc.fits", spoc(TIME + 60, FLUX, SECTOR=3)[:9000])
    with pytest.raises(InputError, match=r"c_lc\.fits: .*truncated"):
        read(tmp_path)


def test_lightkurve_objects_and_their_exports(tmp_path):
    lightkurve = pytest.importorskip("lightkurve")
    files = [
        save(tmp_path / f"{n}.fits", spoc(TIME + 30 * n, FLUX, SECTOR=n, CREATOR="LightCurve"))
        for n in (1, 0, 1)
    ]
    collection = lightkurve.LightCurveCollection([lightkurve.read(str(file)) for file in files])
    both = np.r_[TIME, TIME + 30], np.tile(FLUX, 2)
    for source in (collection, collection.stitch(), collection.stitch().normalize("ppm")):
        lightcurve = read(source)
        assert_holds(lightcurve, *both)
        assert (lightcurve.target, lightcurve.time_offset) == ("TIC 77", 2457000)

    edited = collection[1].copy()
    edited.flux = edited.flux[::-1]
    edited.to_csv(tmp_path / "export.csv")
    edited.to_fits(tmp_path / "export.fits")
    for source in (edited, tmp_path / "export.csv", tmp_path / "export.fits"):
        assert_holds(read(source), TIME, FLUX[::-1])

    assert np.isnan(read(lightkurve.LightCurve(time=TIME, flux=FLUX)).time_offset)
    with pytest.raises(InputError, match="folded"):
        read(edited.fold(3.0))
