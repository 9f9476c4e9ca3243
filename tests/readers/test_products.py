"""Mission files and community products, made up in their layouts."""

import io

import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st
from reader_samples import assert_holds, fits_bytes, kepler, qlp, read, save, series, spoc

from transitsig import InputError
from transitsig.readers.plain_fits import read_plain_table
from transitsig.readers.sources import read_identifier

TIME, FLUX = series()
NO_FLAGS = np.zeros(len(TIME), np.int32)


def flagged(*bits):
    """Flags with these bits set in the first rows, one in each."""
    return np.r_[bits, NO_FLAGS[len(bits) :]].astype(np.int32)


@given(
    st.lists(st.sampled_from(["u1", "i2", "i4", "i8", "f4", "f8"]), min_size=1, max_size=6),
    st.text("abc '/=1", max_size=30),
    st.floats(-1e9, 1e9) | st.integers(-(10**12), 10**12),
)
def test_the_direct_reader_agrees_with_astropy(kinds, text, number):
    columns = {f"C{n}": (37.3 * np.arange(5) + n).astype(kind) for n, kind in enumerate(kinds)}
    content = fits_bytes(columns, {"OBJECT": text, "TEFF": number, "RADIUS": None})
    sheet = read_plain_table(io.BytesIO(content))
    with fits.open(io.BytesIO(content)) as hdus:
        for name in columns:
            np.testing.assert_array_equal(sheet.columns[name.lower()], hdus[1].data[name])
        assert sheet.number("TEFF") == hdus[0].header["TEFF"]
    # Against what was written: astropy ends a string at a quote that a slash follows.
    assert sheet.header.get("OBJECT") == (text.rstrip() or None)
    assert np.isnan(sheet.number("RADIUS"))


def test_a_scaled_column_is_scaled(tmp_path):
    path = save(tmp_path / "a.fits", fits_bytes({"TIME": TIME - 1000, "FLUX": FLUX}, {}))
    content = path.read_bytes().replace(
        b"END".ljust(160), b"TZERO1  = 1000".ljust(80) + b"END".ljust(80)
    )
    assert_holds(read(save(path, content)), TIME, FLUX)


@given(st.data())
def test_a_cut_file_is_called_truncated_and_left_in_place(tmp_path_factory, data):
    content = spoc(TIME, FLUX)
    length = data.draw(st.integers(9, 2 * 2880 + 20 * len(TIME) - 1))
    path = save(tmp_path_factory.getbasetemp() / "cut.fits", content[:length])
    with pytest.raises(InputError, match=r"cut\.fits: the FITS file is truncated[^\n]*\Z"):
        read(path)
    assert path.stat().st_size == length


def test_a_cut_table_says_how_many_rows_are_left(tmp_path):
    path = save(tmp_path / "cut.fits", fits_bytes({"TIME": TIME, "FLUX": FLUX}, {}))
    with pytest.raises(InputError, match=f"holds 30 of its {len(TIME):,} rows"):
        read(save(path, path.read_bytes()[: 2 * 2880 + 30 * 16 + 5]))


def test_each_mission_has_its_own_mask(tmp_path):
    quality = flagged(32, 128, 2**20)
    tess = read(save(tmp_path / "t.fits", spoc(TIME, FLUX, {"QUALITY": quality})))
    k2 = read(save(tmp_path / "k.fits", kepler(TIME, FLUX, {"SAP_QUALITY": quality}, CAMPAIGN=0)))
    assert_holds(tess, TIME[2:], FLUX[2:])
    assert_holds(k2, np.delete(TIME, [0, 2]), np.delete(FLUX, [0, 2]))
    assert tess.provenance.quality_masks + k2.provenance.quality_masks == (17087, 1130799)
    assert (tess.target, k2.target) == ("TIC 77", "EPIC 55")
    assert list(tess.segments[0].momentum_dumps) == [TIME[0]]
    assert read_identifier(tmp_path / "k.fits") == "EPIC 55"


@pytest.mark.parametrize(
    ("drift", "used"), [(np.sin(TIME), "POS_CORR"), (np.nan * TIME, "MOM_CENTR")]
)
def test_only_k2_has_a_pointing(tmp_path, drift, used):
    extra = {"POS_CORR1": drift, "POS_CORR2": -drift, "MOM_CENTR1": TIME, "MOM_CENTR2": -TIME}
    (k2,) = read(save(tmp_path / "a.fits", kepler(TIME, FLUX, extra, CAMPAIGN=3))).segments
    (prime,) = read(save(tmp_path / "b.fits", kepler(TIME, FLUX, extra))).segments
    np.testing.assert_array_equal(k2.pointing, [extra[f"{used}1"], extra[f"{used}2"]])
    np.testing.assert_array_equal(prime.centroid, [TIME, -TIME])
    assert prime.pointing is None


@pytest.mark.parametrize("sector", [1, 60])
@pytest.mark.parametrize("column", ["SYS_RM_FLUX", "SAP_FLUX", "KSPSAP_FLUX", "DET_FLUX"])
def test_qlp_goes_by_the_columns_present_and_drops_its_own_bad_points(tmp_path, column, sector):
    content = qlp(TIME, FLUX, column, flagged(2**12, 2**29, 2**30), SECTOR=sector)
    lightcurve = read(save(tmp_path / "a.fits", content))
    assert_holds(lightcurve, TIME[3:], FLUX[3:])
    assert lightcurve.provenance.flux_columns == (column.lower(),)


ROLL, SPOTS = 3e-3 * np.sin(25 * TIME), 0.01 * np.sin(TIME)
K2SC = {"time": TIME, "quality": flagged(32), "trposi": 1 + ROLL, "trtime": 1 + SPOTS}
TESS_CARDS, K2_CARDS = {"TELESCOP": "TESS", "TICID": 77}, {"MISSION": "K2", "KEPLERID": 55}


@pytest.mark.parametrize(
    ("product", "columns", "cards", "flux"),
    [
        (
            "TASOC",
            {"FLUX_CORR": 1e6 * (FLUX - 1), "QUALITY": NO_FLAGS + 4, "PIXEL_QUALITY": flagged(32)},
            TESS_CARDS | {"ORIGIN": "TASOC/Aarhus"},
            FLUX,
        ),
        ("PATHOS", {"PSF_FLUX_COR": 900 * FLUX, "DQUALITY": flagged(32)}, TESS_CARDS, FLUX),
        (
            "EVEREST",
            {"FLUX": FLUX, "FRAW": FLUX + ROLL, "CADN": NO_FLAGS, "QUALITY": flagged(2**20)},
            K2_CARDS,
            FLUX,
        ),
        (
            "EVEREST",
            {"FCOR": FLUX, "FLUX": FLUX + SPOTS, "FRAW": FLUX + ROLL, "CADN": NO_FLAGS}
            | {"QUALITY": flagged(2**22, 2**24)},  # its bits for a bad cadence and an outlier
            K2_CARDS,
            FLUX,
        ),
        (
            "T16",
            {"IRM1": 12 + ROLL, "EPD1": 12 + SPOTS, "TFA1": 12 - 2.5 * np.log10(FLUX)}
            | {"IRQ1": np.where(flagged(1), "X", "G")},
            TESS_CARDS | {"ORIGIN": "Princeton/CDIPS"},
            FLUX,
        ),
        ("K2SC", K2SC | {"flux": FLUX + ROLL + SPOTS}, K2_CARDS, FLUX + SPOTS),
        ("K2SC", K2SC | {"flux": FLUX}, K2_CARDS, FLUX + SPOTS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_community_products(tmp_path, product, columns, cards, flux):
    columns = columns if "time" in columns else {"TIME": TIME} | columns
    lightcurve = read(save(tmp_path / "a.fits", fits_bytes(columns, cards)))
    assert lightcurve.provenance.products == (product,)
    assert_holds(lightcurve, TIME[1:], flux[1:], 1e-4)


def test_a_file_is_refused_for_what_it_is(tmp_path):
    fits.writeto(tmp_path / "image.fits", np.ones((9, 9)))
    causes = {
        tmp_path / "image.fits": "holds pixels.*to_lightcurve",
        save(tmp_path / "page.fits", "<html>Not found</html>"): "not a FITS file",
        save(tmp_path / "empty.fits", ""): "is empty",
        save(tmp_path / "nan.fits", spoc(TIME, np.nan * FLUX)): "NaN or empty in every row",
        save(tmp_path / "bad.fits", spoc(TIME, FLUX, {"QUALITY": NO_FLAGS + 8})): "quality flags",
        save(tmp_path / "faint.fits", spoc(TIME, FLUX - 1)): "negative",
        tmp_path / "absent.fits": "no such file",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            read(path)
