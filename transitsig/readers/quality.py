"""Which rows have a time and a flux, and no quality flag against them."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers
from transitsig.readers.limits import MIN_SEGMENT_POINTS
from transitsig.readers.products import MOMENTUM_DUMP, Product
from transitsig.readers.sheet import NothingToSearch, Sheet

_FILLED = 65536  # the flag that lightkurve's fill_gaps() gives to the points that it makes up
_GOOD_GRADES = ("G", "0", "0.0")


class Flags(NamedTuple):
    values: Integers
    mask: int  # the bits that reject a row


def read_flags(sheet: Sheet, product: Product) -> list[Flags]:
    flags = product.flags
    if "quality" not in dict(flags) and not any(name in sheet.columns for name, _ in flags):
        flags = (("quality", 0),)  # all that fill_gaps() keeps of the product's own
    return [Flags(sheet.flags(name), mask) for name, mask in flags if _holds_flags(sheet, name)]


def usable_rows(
    sheet: Sheet, product: Product, flags: list[Flags], time: Floats, flux: Floats, flux_name: str
) -> Integers:
    if not len(time):
        raise NothingToSearch("the table has no rows")
    timed, measured = np.isfinite(time), np.isfinite(flux)
    for what, known in (("time", timed), (f"flux (column {flux_name!r})", measured)):
        if not known.any():
            raise NothingToSearch(f"the {what} is NaN or empty in every row")
    usable = timed & measured
    finite = np.count_nonzero(usable)
    for values, mask in flags:
        usable &= values & mask == 0
    if product.grades in sheet.columns:
        usable &= np.isin(sheet.labels(product.grades), _GOOD_GRADES)

    rows = np.flatnonzero(usable)
    # In a table of unknown origin that is mostly flagged, 1 may well stand for "good".
    fewest = MIN_SEGMENT_POINTS if product.mission else max(MIN_SEGMENT_POINTS, finite / 2)
    if finite >= MIN_SEGMENT_POINTS and len(rows) < fewest:
        raise NothingToSearch(f"quality flags reject {finite - len(rows)} of its {finite} points")
    if len(rows) < MIN_SEGMENT_POINTS:
        raise NothingToSearch(f"too short: only {len(rows)} of its {len(time)} rows are usable")
    return rows


def marked_as_filled(flags: list[Flags], count: int) -> Booleans:
    return flags[0].values == _FILLED if flags else np.zeros(count, bool)


def momentum_dumps(flags: list[Flags], time: Floats) -> Floats:
    dumps = time[flags[0].values & (flags[0].mask & MOMENTUM_DUMP) > 0] if flags else time[:0]
    return np.sort(dumps[np.isfinite(dumps)])


def _holds_flags(sheet: Sheet, column: str) -> bool:
    """A plain table's "quality" may be a grade or a score, which says nothing that we can use."""
    return sheet.holds_numbers(column) and (
        sheet.columns[column].dtype.kind in "iu" or not np.any(sheet.floats(column) % 1 > 0)
    )
