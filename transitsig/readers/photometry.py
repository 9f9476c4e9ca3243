"""Give a table's columns their meaning: time, light, error, quality and position."""

import hashlib
import logging
import math

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.core.settings import Settings
from transitsig.readers import error_bars, header, quality, series, units
from transitsig.readers.clock import is_barycentric, read_time
from transitsig.readers.columns import choose_columns, choose_errors
from transitsig.readers.filled import find_filled
from transitsig.readers.limits import MIN_SEGMENT_POINTS, check_points
from transitsig.readers.products import K2, SPOC, Product, identify
from transitsig.readers.sampling import stated_exposure
from transitsig.readers.sheet import NothingToSearch, Photometry, Sheet

_CENTROIDS = (("mom_centr1", "mom_centr2"), ("sap_x", "sap_y"), ("x_com", "y_com"))
_LONGEST_VISIT = 100.0  # days; a longer table was stitched, whatever its header says
_LARGEST_DRIFT = 10.0  # pixels; K2's pipeline leaves larger values where its fit failed

_log = logging.getLogger(__name__)


def extract_photometry(
    sheet: Sheet, settings: Settings, name: str, checksum: str, *, archived: bool
) -> Photometry:
    """`archived` is for a FITS file, as against a table that the user may have worked on."""
    product = identify(sheet)
    edited = not archived and "flux" in sheet.columns  # as lightkurve's objects and exports have
    time_name, flux_name = choose_columns(sheet, settings, product, edited=edited)
    usual_offset = product.time_offset if archived else math.nan
    all_times, time_offset = read_time(sheet, time_name, settings.time_offset, usual_offset)
    check_points(len(all_times))
    flux = sheet.floats(flux_name)
    if product.correct and flux_name in product.flux_columns:
        flux = product.correct(sheet, flux)
    standard = _copies(sheet, flux, product) if edited else flux_name in product.flux_columns
    error_name = choose_errors(sheet, product, time_name, flux_name)
    errors = error_bars.read_errors(sheet, error_name) if error_name else None

    flags = quality.read_flags(sheet, product)
    rows = quality.usable_rows(sheet, product, flags, all_times, flux, flux_name)
    rows = _chosen(rows, units.is_measurement(flux[rows]))
    series.check_one_star(sheet, rows)
    rows = rows[series.in_time_order(all_times[rows], flux[rows])]
    measured = _without_fills(rows, all_times, flux, errors, flags)
    rows, points_filled = measured, len(rows) - len(measured)

    time, flux = all_times[rows], flux[rows]
    errors = None if errors is None else error_bars.completed(errors[rows])
    if errors is not None and error_name.isdigit() and not error_bars.describes_noise(errors, flux):
        errors = None
    unit = (product.unit if standard else None) or settings.flux_unit
    unit = unit or units.stated_unit(f"{sheet.units.get(flux_name, '')} {flux_name}")
    if not unit:
        unit, assumption = units.infer_unit(time, flux, standard or "flux" in flux_name)
        if assumption:
            _log.warning("%s: %s; see --flux-unit", name, assumption)
    brightness, errors = units.to_brightness(flux, errors, unit)
    if (levels := series.band_levels(sheet, rows, brightness)) is not None:
        brightness, errors = brightness / levels, None if errors is None else errors / levels

    if flux_name != "flux" and "flux" in sheet.columns and not (standard or settings.flux_column):
        _log.warning("%s: searching %r, not 'flux'; see --flux-column", name, flux_name)
    if settings.time_offset is None and time_offset >= 0 and not is_barycentric(sheet, time_name):
        _log.warning("%s: the times are not barycentric, so epochs are up to 10 min from BJD", name)

    one_visit = archived and time[-1] - time[0] < _LONGEST_VISIT
    visit = header.visit_of(sheet, product.mission) if one_visit else ""
    as_written = archived and "lightkurve" not in sheet.text("CREATOR")
    exposure = stated_exposure(sheet, time_name, trust_header=as_written)
    dilution, dilution_source = _dilution(sheet, product, flux_name, settings)
    centroid = _positions(sheet, rows, *_CENTROIDS)
    return Photometry(
        name=name,
        checksum=checksum or _checksum(time, flux),
        rows=len(all_times),
        time=time,
        brightness=brightness,
        time_offset=time_offset,
        product=_product_name(product, sheet),
        flux_column=flux_name if unit == "counts" else f"{flux_name} ({unit})",
        error=errors,
        error_column="" if errors is None else error_name,
        exposure=settings.exposure / 86400 if settings.exposure else exposure,
        dilution=dilution,
        dilution_source=dilution_source,
        points_filled=points_filled,
        filtered=flux_name in product.filtered if standard and as_written else None,
        quality_mask=flags[0].mask if flags else 0,
        rank=product.rank,
        one_visit=bool(visit) and bool(product.flux_columns),
        mission=product.mission,
        label=visit,
        identifier=header.identifier_of(sheet),
        star_name=header.star_name_of(sheet),
        catalogue=header.catalogue_of(sheet),
        centroid=centroid,
        pointing=_pointing(sheet, rows, centroid) if product is K2 else None,
        momentum_dumps=quality.momentum_dumps(flags, all_times),
    )


def _chosen(rows: Integers, keep: Booleans) -> Integers:
    if (count := np.count_nonzero(keep)) < MIN_SEGMENT_POINTS:
        raise NothingToSearch(
            f"too short: of its {len(rows)} points, all but {count} are fillers or have no noise"
        )
    return rows if count == len(rows) else rows[keep]


def _without_fills(
    rows: Integers, time: Floats, flux: Floats, errors: Floats | None, flags: list[quality.Flags]
) -> Integers:
    measured = ~quality.marked_as_filled(flags, len(time))
    if errors is not None:
        measured &= errors != np.inf
    rows = _chosen(rows, measured[rows])
    filled = find_filled(time[rows], flux[rows], None if errors is None else errors[rows])
    return _chosen(rows, ~filled)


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
    return (
        "TESS-SPOC" if product is SPOC and sheet.number("TIMEDEL") > 150 / 86400 else product.name
    )


def _dilution(
    sheet: Sheet, product: Product, flux_name: str, settings: Settings
) -> tuple[float, str]:
    """The share of the flux that is other stars', and what says so."""
    if settings.dilution is not None:
        return settings.dilution, "settings"
    # lightkurve notes which column it made its flux from.
    origin = sheet.text("FLUX_ORIGIN") if flux_name == "flux" else ""
    if (origin or flux_name) in product.blended and 0 < (own := sheet.number("CROWDSAP")) <= 1:
        return 1 - own, "CROWDSAP"
    return 0.0, ""


def _positions(sheet: Sheet, rows: Integers, *pairs: tuple[str, str]) -> Floats | None:
    for pair in pairs:
        if all(map(sheet.holds_numbers, pair)):
            positions = np.array([sheet.floats(name, rows) for name in pair])
            if np.isfinite(positions).any():
                return positions
    return None


def _pointing(sheet: Sheet, rows: Integers, centroid: Floats | None) -> Floats | None:
    """The pipeline's estimate from many stars if it is nearly complete, else this star's own."""
    drift = _positions(sheet, rows, ("pos_corr1", "pos_corr2"))
    if drift is None:
        return centroid
    known = np.abs(drift).max(axis=0) < _LARGEST_DRIFT
    moves = known.any() and np.ptp(drift[:, known]) > 0
    return np.where(known, drift, np.nan) if moves and known.mean() > 0.9 else centroid
