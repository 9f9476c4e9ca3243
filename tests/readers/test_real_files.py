"""Archive files, read and compared with lightkurve and with catalogue ephemerides."""

import csv

import numpy as np
import pytest
from astropy.io import fits
from reader_samples import assert_holds, joined, read

import transitsig
from transitsig import InputError

LATE_QLP = "tic-84326686-qlp56"
REFUSED = {
    "target-pixel-file": "holds pixels",
    "dv-time-series": "data validation",
    "kic-8462852-table-dump": "--time-column and --flux-column",
    "pi-men-eleanor-full": "too short",
    "pi-men-eleanor-lite": "too short",
}


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("star", ["kepler-10", "kepler-2-short-cadence", "k2-3", "pi-men"])
def test_the_direct_reader_agrees_with_lightkurve(real_data, star):
    import lightkurve

    (path,) = (real_data / star).iterdir()
    theirs = lightkurve.read(str(path))
    clean = theirs.remove_nans()
    for source in (path, theirs):
        assert_holds(read(source), clean.time.value, np.asarray(clean.flux.value, float), 1e-12)


def test_every_folder_is_read_or_refused_with_its_cause(real_data):
    for row in rows_of(real_data / "targets.csv"):
        folder = real_data / row["target"]
        if row["target"] in REFUSED:
            with pytest.raises(InputError, match=REFUSED[row["target"]]):
                read(folder)
            continue
        lightcurve = read(folder)
        cadences = {round(86400 * segment.cadence, -1) for segment in lightcurve.segments}
        assert cadences <= {round(float(s) + 0.4, -1) for s in row["cadence_s"].split(";")}, folder
        if row["target"] != LATE_QLP:  # a fifth of it is flagged; it has a test of its own
            assert 0.8 < lightcurve.points / int(row["n_points"]) <= 1, folder


def test_late_qlp_sectors_are_read_from_the_column_without_systematics(real_data):
    (path,) = (real_data / LATE_QLP).iterdir()
    table = fits.getdata(path)
    good = table[np.isin(table["QUALITY"], [0, 2048])]
    assert_holds(read(path), good["TIME"], good["SYS_RM_FLUX"].astype(float))


@pytest.mark.parametrize("star", ["gj-3929-qlp", "toi-519-tglc", "toi-450-cdips", "k2-3-k2sff"])
def test_a_catalogued_transit_is_a_dip_at_the_right_time(real_data, star):
    planet = next(row for row in rows_of(real_data / "planets.csv") if row["target"] == star)
    lightcurve = read(real_data / star)
    time, flux = joined(lightcurve)
    period, duration = float(planet["period_days"]), float(planet["duration_hours"]) / 24
    since = time + lightcurve.time_offset - float(planet["epoch_bjd"])
    away = np.abs((since + period / 2) % period - period / 2) / duration
    depth = flux[(away > 0.8) & (away < 2)].mean() - flux[away < 0.25].mean()
    assert 1e6 * depth == pytest.approx(float(planet["depth_ppm"]), rel=0.4)


def test_text_copies_of_a_quarter_hold_the_same_points(real_data):
    fits_file = real_data / "kepler-1558" / "kplr010000941-2009166043257_llc.fits"
    time, flux = joined(read(fits_file))
    assert_holds(read(real_data / "kepler-1558-ipac"), time, 1 + flux)
    dump = read(real_data / "kic-8462852-table-dump", time_column="1", flux_column="8")
    assert dump.baseline == pytest.approx(31.75, abs=0.01)


def test_kepler_and_tess_files_of_one_star_are_joined(real_data):
    lightcurve = read([real_data / "kepler-10-tess-lightkurve", real_data / "kepler-10"])
    assert [segment.mission for segment in lightcurve.segments] == ["Kepler", "TESS"]
    with pytest.raises(InputError, match=r"TIC 377780790 .* KIC 11442793"):
        read([real_data / "kepler-10-tess-lightkurve", real_data / "kepler-90"])


def test_magnitudes_stay_magnitudes_through_lightkurves_exports(real_data, tmp_path):
    import lightkurve

    (path,) = (real_data / "toi-450-cdips").iterdir()
    time, flux = joined(read(path, flux_column="IRM1"))
    theirs = lightkurve.read(str(path))
    theirs.to_csv(tmp_path / "export.csv")
    for source in (theirs, tmp_path / "export.csv"):
        assert_holds(read(source), time, 1 + flux)
        assert read(source).time_offset == 0


@pytest.mark.parametrize(
    "star",
    [
        "gj-3929-qlp",
        "gj-3929-tess-spoc",
        "toi-519-tglc",
        "k2-3-k2sff",
        "k2-3-csv",
        "wasp-75-csv",
        "kepler-2-short-cadence",
    ],
)
def test_the_planet_comes_out_on_default_settings(real_data, star):
    planet = next(row for row in rows_of(real_data / "planets.csv") if row["target"] == star)
    best = transitsig.search(real_data / star).candidates[0]
    assert best["period_days"] == pytest.approx(float(planet["period_days"]), rel=1e-3)
    assert best["disposition"] == "candidate"
