"""Give a table's columns their meaning: time, light, quality and position."""

import hashlib
import logging

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.errors import InputError
from transitsig.core.settings import Settings
from transitsig.readers import header
from transitsig.readers.columns import choose_columns
from transitsig.readers.limits import MIN_SEGMENT_POINTS, check_points
from transitsig.readers.products import K2, MOMENTUM_DUMP, SPOC, Flags, Product, identify
from transitsig.readers.sheet import NothingToSearch, Photometry, Sheet
from transitsig.readers.units import read_time, stated_unit, to_brightness

_CENTROIDS = (("mom_centr1", "mom_centr2"), ("sap_x", "sap_y"), ("x_com", "y_com"))
_ERRORS = ("flux_err", "variance")
_LONGEST_VISIT = 100.0  # days; a longer table was stitched, whatever its header says
_LARGEST_DRIFT = 10.0  # pixels; K2's pipeline leaves larger values where its fit failed

_log = logging.getLogger(__name__)


def extract_photometry(
    sheet: Sheet, settings: Settings, name: str, checksum: str, *, archived: bool
) -> Photometry:
    """`archived` is for a FITS file, as against a table that the user may have worked on."""
    product = identify(sheet)
    edited = not archived and "flux" in sheet.columns  # as lightkurve's objects and exports have
    time_name, flux_name = choose_columns(sheet, settings, () if edited else product.flux_columns)
    time, time_offset = read_time(sheet, time_name, settings.time_offset)
    check_points(len(time))
    flux = sheet.floats(flux_name)
    if product.correct and flux_name in product.flux_columns:
        flux = product.correct(sheet, flux)

    standard = _copies(sheet, flux, product) if edited else flux_name in product.flux_columns
    flux = np.where(_usable(sheet, time, flux, flux_name, product), flux, np.nan)
    stated = (product.unit if standard else None) or settings.flux_unit
    stated = stated or stated_unit(sheet, flux_name)
    brightness, unit = to_brightness(flux, stated, named_flux=standard or "flux" in flux_name)
    if unit == "ppm" and not stated:
        _log.warning("%s: the flux is centred on zero and is read as ppm; see --flux-unit", name)

    span = np.ptp(time[np.isfinite(flux)])
    visit = header.visit_of(sheet, product.mission) if archived and span < _LONGEST_VISIT else ""
    centroid = _positions(sheet, *_CENTROIDS)
    flags = _flags(sheet, product)
    dumped = sheet.flags(flags[0][0]) & flags[0][1] & MOMENTUM_DUMP if flags else 0
    return Photometry(
        name=name,
        checksum=checksum or _checksum(time, flux),
        time=time,
        brightness=brightness,
        time_offset=time_offset,
        product=_product_name(product, sheet),
        flux_column=flux_name if unit == "counts" else f"{flux_name} ({unit})",
        quality_mask=flags[0][1] if flags else 0,
        rank=product.rank,
        one_visit=bool(visit) and bool(product.flux_columns),
        mission=product.mission,
        label=visit,
        identifier=header.identifier_of(sheet),
        star_name=header.star_name_of(sheet),
        position=header.position_of(sheet),
        catalogue=header.catalogue_of(sheet),
        centroid=centroid,
        pointing=_pointing(sheet, flux, centroid) if product is K2 else None,
        momentum_dumps=time[(dumped > 0) & np.isfinite(time)],
    )


def _checksum(time: Floats, flux: Floats) -> str:
    digest = hashlib.sha256(time.data)
    digest.update(flux.data)
    return digest.hexdigest()


def _copies(sheet: Sheet, flux: Floats, product: Product) -> bool:
    """Whether the flux is still one of the product's columns. A CSV export loses its unit."""
    names = (name for name in product.flux_columns if name in sheet.columns and name != "flux")
    return any(np.allclose(flux, sheet.floats(name), equal_nan=True) for name in names)


def _product_name(product: Product, sheet: Sheet) -> str:
    """The same pipeline makes both; only the exposure of the full-frame images tells them apart."""
    full_frame = sheet.number("TIMEDEL") > 150 / 86400
    return "TESS-SPOC" if product is SPOC and full_frame else product.name


def _flags(sheet: Sheet, product: Product) -> Flags:
    return tuple((column, bits) for column, bits in product.flags if _holds_flags(sheet, column))


def _holds_flags(sheet: Sheet, column: str) -> bool:
    """A plain table's "quality" may be a grade or a score, which says nothing that we can use."""
    if column not in sheet.columns:
        return False
    try:
        return sheet.columns[column].dtype.kind in "iu" or not np.any(sheet.floats(column) % 1 > 0)
    except InputError:
        return False


def _usable(sheet: Sheet, time: Floats, flux: Floats, flux_name: str, product: Product) -> Booleans:
    if not len(time):
        raise NothingToSearch("the table has no rows")
    for what, values in (("time", time), (f"flux (column {flux_name!r})", flux)):
        if not np.isfinite(values).any():
            raise NothingToSearch(f"the {what} is NaN or empty in every row")
    usable = np.isfinite(time) & np.isfinite(flux)
    finite = usable.sum()
    for column, bits in _flags(sheet, product):
        usable &= sheet.flags(column) & bits == 0
    if (error := sheet.first(*_ERRORS)) and sheet.columns[error].dtype.kind == "f":
        usable &= ~np.isinf(np.ma.getdata(sheet.columns[error]))  # a gap that was filled in

    # In a table of unknown origin that is mostly flagged, 1 may well stand for "good".
    fewest = MIN_SEGMENT_POINTS if product.mission else max(MIN_SEGMENT_POINTS, finite / 2)
    if finite >= MIN_SEGMENT_POINTS and usable.sum() < fewest:
        raise NothingToSearch(
            f"quality flags reject {finite - usable.sum()} of its {finite} points"
        )
    if usable.sum() < MIN_SEGMENT_POINTS:
        raise NothingToSearch(f"too short: only {usable.sum()} of its {len(time)} rows are usable")
    return usable


def _positions(sheet: Sheet, *pairs: tuple[str, str]) -> Floats | None:
    for pair in pairs:
        if all(name in sheet.columns for name in pair):
            positions = np.array([sheet.floats(name) for name in pair])
            if np.isfinite(positions).any():
                return positions
    return None


def _pointing(sheet: Sheet, flux: Floats, centroid: Floats | None) -> Floats | None:
    """The pipeline's estimate from many stars if it is nearly complete, else this star's own."""
    drift = _positions(sheet, ("pos_corr1", "pos_corr2"))
    if drift is None:
        return centroid
    known = np.abs(drift).max(axis=0) < _LARGEST_DRIFT
    moves = known.any() and np.ptp(drift[:, known]) > 0
    complete = known[np.isfinite(flux)].mean() > 0.9
    return np.where(known, drift, np.nan) if moves and complete else centroid
