"""The archive products, and what each needs. docs/inputs.md has the same table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.readers.sheet import Sheet

BKJD, BTJD = 2454833.0, 2457000.0
KEPLER_MASK, TESS_MASK = 1130799, 17087  # lightkurve's defaults
MOMENTUM_DUMP = 32
ANY_BIT = 2**31 - 1

# lightkurve keeps the points that these pipelines themselves call bad.
_QLP_MASK = TESS_MASK | 2**12 | 2**29 | 2**30
_ELEANOR_MASK = TESS_MASK | 2**17 | 2**18

Flags = tuple[tuple[str, int], ...]  # (column, bits that reject a row)
_KEPLER_FLAGS: Flags = (("sap_quality", KEPLER_MASK), ("quality", KEPLER_MASK))
_TESS_FLAGS: Flags = (("quality", TESS_MASK),)


@dataclass(frozen=True)
class Product:
    name: str
    mission: str
    flags: Flags
    flux_columns: tuple[str, ...] = ()  # the first that is present is used
    unit: str | None = None  # of those columns
    rank: int = 3  # where products overlap, the lowest is used
    reader: str | None = None  # lightkurve's name for its reader, if the file goes through it
    correct: Callable[[Sheet, Floats], Floats] | None = None


def _keep_only_stellar_trend(sheet: Sheet, flux: Floats) -> Floats:
    """K2SC's flux has both trends in it or neither, depending on the release."""
    roll, star = (sheet.floats(name) for name in ("trposi", "trtime"))
    roll, star = roll - np.nanmedian(roll), star - np.nanmedian(star)
    return flux - roll if np.nanstd(flux - roll - star) < np.nanstd(flux) else flux + star


KEPLER = Product("Kepler", "Kepler", _KEPLER_FLAGS, ("pdcsap_flux",), "counts", rank=0)
K2 = Product("K2", "K2", _KEPLER_FLAGS, ("pdcsap_flux",), "counts", rank=0)
SPOC = Product("SPOC", "TESS", _TESS_FLAGS, ("pdcsap_flux",), "counts", rank=0)
# The other two columns have been through a spline, which takes part of each transit with it.
QLP = Product(
    "QLP", "TESS", (("quality", _QLP_MASK),), ("sap_flux", "det_flux", "kspsap_flux"),
    rank=1, reader="qlp",
)  # fmt: skip
TGLC = Product(
    "TGLC", "TESS", (("tess_flags", TESS_MASK), ("tglc_flags", ANY_BIT)),
    ("cal_aper_flux", "cal_psf_flux"), rank=2, reader="tglc",
)  # fmt: skip
ELEANOR = Product(
    "eleanor", "TESS", (("quality", _ELEANOR_MASK),), ("corr_flux",), "counts", reader="eleanor"
)
CDIPS = Product("CDIPS", "TESS", (), ("pca1", "irm1"), "mag", reader="cdips")
TASOC = Product(
    "TASOC", "TESS", (("pixel_quality", TESS_MASK), ("quality", 3)), ("flux_corr",), "ppm",
    reader="tasoc",
)  # fmt: skip
PATHOS = Product("PATHOS", "TESS", (("dquality", TESS_MASK),), ("psf_flux_cor",), reader="pathos")
K2SFF = Product("K2SFF", "K2", (("moving", 1),), ("fcor",), rank=1, reader="k2sff")
EVEREST = Product("EVEREST", "K2", _KEPLER_FLAGS, ("flux",), "counts", rank=2, reader="everest")
K2SC = Product("K2SC", "K2", _KEPLER_FLAGS, ("flux",), "counts", correct=_keep_only_stellar_trend)
K2VARCAT = Product("K2VARCAT", "K2", (), ("detflux",))

_BY_ORIGIN = {"mit/qlp": QLP, "tglc": TGLC, "cdips": CDIPS, "tasoc": TASOC}
_BY_COLUMNS = {
    ("corr_flux", "ffiindex"): ELEANOR,
    ("psf_flux_cor", "dquality"): PATHOS,
    ("irm1", "irq1"): CDIPS,
    ("flux_corr", "pixel_quality"): TASOC,
    ("fcor", "arclength"): K2SFF,
    ("fraw", "cadn"): EVEREST,
    ("trposi", "trtime"): K2SC,
    ("detflux", "aptflux"): K2VARCAT,
    ("kspsap_flux", "orbitid"): QLP,
    ("det_flux", "orbitid"): QLP,
    ("cal_aper_flux", "tglc_flags"): TGLC,
}
_PIPELINES = {"Kepler": KEPLER, "K2": K2, "TESS": SPOC}


def identify(sheet: Sheet) -> Product:
    """Tell the product by header and columns, never by file name."""
    for origin, product in _BY_ORIGIN.items():
        if origin in sheet.text("ORIGIN"):
            return product
    for names, product in _BY_COLUMNS.items():
        if all(name in sheet.columns for name in names):
            return product
    mission = mission_of(sheet)
    if mission and "pdcsap_flux" in sheet.columns:
        return _PIPELINES[mission]
    if mission:
        return Product(f"{mission} table", mission, _PIPELINES[mission].flags, rank=4)
    # Only Kepler and K2 have SAP_QUALITY. Elsewhere, use the bits that are bad in every mission.
    flags = (("sap_quality", KEPLER_MASK), ("quality", KEPLER_MASK & TESS_MASK))
    return Product("table", "", flags, rank=4)


def mission_of(sheet: Sheet) -> str:
    """Old files have no MISSION card, and K2 files name Kepler as their telescope."""
    words = sheet.text("MISSION", "TELESCOP").split()
    if "tess" in words:
        return "TESS"
    if "k2" in words or ("kepler" in words and sheet.number("CAMPAIGN") >= 0):
        return "K2"
    return "Kepler" if "kepler" in words else ""
