"""The archive products, and what each needs. docs/inputs.md has the same table."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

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
# EVEREST's bits for bad and blank cadences. Its bit for outliers marks transits too.
_EVEREST_MASK = KEPLER_MASK | 2**22 | 2**23

Masks = tuple[tuple[str, int], ...]  # (column, bits that reject a row)
_KEPLER_FLAGS: Masks = (("sap_quality", KEPLER_MASK), ("quality", KEPLER_MASK))
_TESS_FLAGS: Masks = (("quality", TESS_MASK),)


@dataclass(frozen=True)
class Product:
    name: str
    mission: str
    flags: Masks
    flux_columns: tuple[str, ...] = ()  # the first that holds numbers is used
    unit: str | None = None  # of those columns
    rank: int = 3  # where products overlap, the lowest is used
    error_columns: tuple[str, ...] = ()  # where they are not named after the flux column
    blended: tuple[str, ...] = ()  # the flux columns that still hold the neighbours' light
    filtered: tuple[str, ...] = ()  # those whose detrending takes part of each transit with it
    time_column: str = "time"
    grades: str = ""  # a column with a letter for each row's quality
    correct: Callable[[Sheet, Floats], Floats] | None = None

    @property
    def time_offset(self) -> float:
        """What its files count days from, also those that do not say."""
        if not self.flux_columns:
            return math.nan
        return BTJD if self.mission == "TESS" else BKJD


def _keep_only_stellar_trend(sheet: Sheet, flux: Floats) -> Floats:
    """K2SC's flux has both trends in it or neither, depending on the release."""
    roll, star = (sheet.floats(name) for name in ("trposi", "trtime"))
    roll, star = roll - np.nanmedian(roll), star - np.nanmedian(star)
    return flux - roll if np.nanstd(flux - roll - star) < np.nanstd(flux) else flux + star


def _pipeline(name: str, mission: str, flags: Masks) -> Product:
    return Product(name, mission, flags, ("pdcsap_flux",), "counts", rank=0, blended=("sap_flux",))


KEPLER = _pipeline("Kepler", "Kepler", _KEPLER_FLAGS)
K2 = _pipeline("K2", "K2", _KEPLER_FLAGS)
SPOC = _pipeline("SPOC", "TESS", _TESS_FLAGS)
QLP = Product(
    "QLP", "TESS", (("quality", _QLP_MASK),),
    ("sys_rm_flux", "sap_flux", "det_flux", "kspsap_flux"),
    rank=1, error_columns=("det_flux_err", "kspsap_flux_err"), filtered=("det_flux", "kspsap_flux"),
)  # fmt: skip
TGLC = Product(
    "TGLC", "TESS", (("tess_flags", TESS_MASK), ("tglc_flags", ANY_BIT)),
    ("aperture_flux", "psf_flux", "cal_aper_flux", "cal_psf_flux"), "counts", rank=2,
    filtered=("cal_aper_flux", "cal_psf_flux"),
)  # fmt: skip
ELEANOR = Product(
    "eleanor", "TESS", (("quality", _ELEANOR_MASK),), ("corr_flux",), "counts",
    blended=("corr_flux", "raw_flux", "pca_flux"),
)  # fmt: skip
CDIPS = Product(
    "CDIPS", "TESS", (), ("pca1", "irm1"), "mag",
    error_columns=("ire1",), time_column="tmid_bjd", grades="irq1",
)  # fmt: skip
T16 = replace(CDIPS, name="T16", flux_columns=("tfa1", "epd1", "irm1"), rank=4)
TASOC = Product(
    "TASOC", "TESS", (("pixel_quality", TESS_MASK), ("quality", 3)), ("flux_corr",), "ppm",
    blended=("flux_corr", "flux_raw"),
)  # fmt: skip
PATHOS = Product("PATHOS", "TESS", (("dquality", TESS_MASK),), ("psf_flux_cor",))
# Made for rotation periods, and without quality flags.
TARS = Product("TARS", "TESS", (), ("flux",), rank=5)
K2SFF = Product("K2SFF", "K2", (("moving", 1),), ("fcor",), rank=1, blended=("fcor", "fraw"))
EVEREST = Product(
    "EVEREST", "K2", (("quality", _EVEREST_MASK),), ("fcor", "flux"), "counts",
    rank=2, error_columns=("fraw_err",), blended=("fcor", "flux", "fraw"),
)  # fmt: skip
K2SC = Product("K2SC", "K2", _KEPLER_FLAGS, ("flux",), "counts", correct=_keep_only_stellar_trend)
K2VARCAT = Product("K2VARCAT", "K2", (), ("detflux",))
_OTHER_RANK = 6

_BY_ORIGIN = {"mit/qlp": QLP, "tglc": TGLC, "t16": T16, "cdips": CDIPS, "tasoc": TASOC}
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
    if "tars" in sheet.text("HLSPID", "AUTHOR").split():
        return TARS
    # T16 is made from CDIPS's images, and has most of its cards and columns.
    if "epd1" in sheet.columns and "irm1" in sheet.columns and "pca1" not in sheet.columns:
        return T16
    maker = sheet.text("ORIGIN", "HLSPID")
    for origin, product in _BY_ORIGIN.items():
        if origin in maker:
            return product
    for names, product in _BY_COLUMNS.items():
        if all(name in sheet.columns for name in names):
            return product
    mission = mission_of(sheet)
    if mission and "pdcsap_flux" in sheet.columns:
        return _PIPELINES[mission]
    if mission:
        return Product(f"{mission} table", mission, _PIPELINES[mission].flags, rank=_OTHER_RANK)
    # Only Kepler and K2 have SAP_QUALITY. Elsewhere, use the bits that are bad in every mission.
    flags = (("sap_quality", KEPLER_MASK), ("quality", KEPLER_MASK & TESS_MASK))
    return Product("table", "", flags, rank=_OTHER_RANK)


def mission_of(sheet: Sheet) -> str:
    """Old files have no MISSION card, and K2 files name Kepler as their telescope."""
    words = sheet.text("MISSION", "TELESCOP").split()
    if "tess" in words:
        return "TESS"
    if "k2" in words or ("kepler" in words and sheet.number("CAMPAIGN") >= 0):
        return "K2"
    return "Kepler" if "kepler" in words else ""
