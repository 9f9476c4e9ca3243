"""Made-up light curves in the layouts of real products, and ways to compare what was read."""

import io

import numpy as np
from astropy.io import fits

from transitsig import Settings
from transitsig.readers.sources import read_lightcurve

HALF_HOUR, TWO_MINUTES = 1 / 48, 1 / 720
DEPTH = 0.01


def read(source, **settings):
    return read_lightcurve(source, Settings(**settings))


def series(points=400, start=1400.25, cadence=HALF_HOUR, seed=0):
    """Time and flux near 1, with a dip of DEPTH in rows 100 to 104."""
    flux = 1 + 2e-4 * np.random.default_rng(seed).normal(size=points)
    flux[100:105] -= DEPTH
    return start + cadence * np.arange(points), flux


def joined(lightcurve):
    return tuple(
        np.concatenate([getattr(segment, name) for segment in lightcurve.segments])
        for name in ("time", "flux")
    )


def assert_holds(lightcurve, time, flux, tolerance=1e-6):
    read_time, read_flux = joined(lightcurve)
    np.testing.assert_allclose(read_time, time, rtol=0, atol=1e-6)
    np.testing.assert_allclose(read_flux, flux / np.median(flux) - 1, rtol=0, atol=tolerance)


def fits_bytes(columns, primary, cards=None):
    table = fits.BinTableHDU(np.rec.fromarrays(list(columns.values()), names=list(columns)))
    table.header.update(cards or {})
    file = io.BytesIO()
    fits.HDUList([fits.PrimaryHDU(header=fits.Header(list(primary.items()))), table]).writeto(file)
    return file.getvalue()


def _pipeline_file(time, flux, quality_name, offset, primary, extra):
    columns = {
        "TIME": time,
        "PDCSAP_FLUX": 5000 * flux,
        quality_name: np.zeros(len(time), np.int32),
    }
    primary = {"ORIGIN": "NASA/Ames", "RA_OBJ": 290.0, "DEC_OBJ": 45.0} | primary
    return fits_bytes(columns | (extra or {}), primary, {"BJDREFI": offset, "BJDREFF": 0.0})


def spoc(time, flux, extra=None, **cards):
    primary = {"TELESCOP": "TESS", "TICID": 77, "SECTOR": 1} | cards
    return _pipeline_file(time, flux, "QUALITY", 2457000, primary, extra)


def kepler(time, flux, extra=None, **cards):
    primary = {"TELESCOP": "Kepler", "KEPLERID": 55, "QUARTER": 1} | cards
    return _pipeline_file(time, flux, "SAP_QUALITY", 2454833, primary, extra)


def qlp(time, flux, name="SAP_FLUX", quality=None, **cards):
    quality = np.zeros(len(time), np.int32) if quality is None else quality
    columns = {"TIME": time, name: flux}
    primary = {"ORIGIN": "MIT/QLP", "TELESCOP": "TESS", "TICID": 77, "SECTOR": 1} | cards
    return fits_bytes(columns | {"QUALITY": quality}, primary, {"BJDREFI": 2457000})


def save(path, content):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def table(folder, header, *columns, by=","):
    rows = [by.join(map(str, row)) for row in zip(*columns, strict=True)]
    return save(folder / "star.csv", "\n".join([header, *rows]).lstrip())
