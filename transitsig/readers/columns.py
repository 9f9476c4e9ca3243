"""Which column is the time, the flux and its error: by setting, by name, or by the values."""

import re

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.core.settings import Settings
from transitsig.readers.clock import holds_dates
from transitsig.readers.products import Product
from transitsig.readers.sheet import NothingToSearch, Sheet, words

_TIME = re.compile(r"(time|times|t|tmid|days?|(b|bt|bk|h|m|bm|r|t|tb)?jd)\d*")
_DATE = re.compile(r"dates?|datetime|timestamp|utc")
_FLUX = re.compile(
    r"[a-z]*flux(es)?\d*|f|lc|[a-z]{0,5}mag(nitude)?s?|brightness|counts|intensity|ppm|ppt"
)
# Words that turn either into something else: an error, a correction, the sky, a model.
_OTHER = re.compile(
    r"e|\w*err\w*|unc\w*|sig(ma)?|std|var(iance)?|bkg|background|sky|model|trend|exp\w*"
)
_ERROR = re.compile(
    r"(?:e|err(?:or)?|unc|sig(?:ma)?)_(.+)"
    r"|(.*?)_?(?:err(?:or)?s?|unc(?:ertainty)?|sig(?:ma)?|std|i?var|variance)(_t\d+)?"
    r"|d(y|f|flux)|e"
)
_ANY_FLUX = ("", "f", "flux", "m", "mag")  # as in "error" or "magerr"
_CORRECTED = re.compile(r"(corr?|corrected)_?flux|flux_?(corr?|corrected)")
_PREFERRED_TIME = ("bjd_tdb", "bjd", "btjd", "bkjd")
_PREFERRED_FLUX = ("flux", "pdcsap_flux", "rel_flux_t1")  # the last is AstroImageJ's target


def split_heading(heading: str) -> tuple[str, str]:
    """The name and unit in a heading: "Rel. Flux (ppm)" gives ("rel_flux", "ppm")."""
    name, *unit = re.split(r"[(\[]", heading.lower(), maxsplit=1)
    return "_".join(words(name)), "".join(unit)


def is_time_name(name: str) -> bool:
    return (_is_named(name, _TIME) or _is_named(name, _DATE)) and not _is_named(name, _FLUX)


def choose_columns(
    sheet: Sheet, settings: Settings, product: Product, *, edited: bool
) -> tuple[str, str]:
    """The names of the time and flux columns. An `edited` flux wins over the product's own."""
    names = list(sheet.columns)
    own = [] if edited else [name for name in product.flux_columns if name in names]
    if len(own) > 1:
        own = [next((name for name in own if np.isfinite(sheet.floats(name)).any()), own[0])]
    if not product.mission and "pdcsap_flux" not in names:
        own = list(filter(_CORRECTED.fullmatch, names))[:1]
    flux = _given(sheet, settings.flux_column) or sheet.first(*own, *_PREFERRED_FLUX)
    time = _given(sheet, settings.time_column) or sheet.first(
        "time", product.time_column, *_PREFERRED_TIME
    )
    times = [] if time else [name for name in names if is_time_name(name) and name != flux]
    time = time or _only([name for name in times if _is_named(name, _TIME)] or times, "time")
    flux = flux or _only([n for n in names if _is_named(n, _FLUX) and n != time], "flux")
    if "folded" in sheet.text("CREATOR") or sheet.first(
        "time_original", *([] if time else ["phase"])
    ):
        raise NothingToSearch("it is folded on a period; a search needs the unfolded light curve")
    if not (time and flux):
        time, flux = _by_values(sheet, time, flux)
    if time == flux:
        raise InputError(f"column {time!r} cannot be both the time and the flux")
    return time, flux


def choose_errors(sheet: Sheet, product: Product, time: str, flux: str) -> str:
    """The name of the column that may hold the flux's errors, or ""."""
    of = {
        "".join(filter(None, match.groups())): name
        for name in reversed(list(sheet.columns))
        if (match := _ERROR.fullmatch(name)) and name != flux
    }
    nameless = [name for name in sheet.columns if name not in (time, flux)]
    choices = (
        of.get(flux),
        *product.error_columns,
        *map(of.get, _ANY_FLUX),
        *(nameless if len(nameless) == 1 and nameless[0].isdigit() and flux.isdigit() else ()),
    )
    return next((name for name in choices if name and sheet.holds_numbers(name)), "")


def _is_named(name: str, kind: re.Pattern[str]) -> bool:
    parts = words(name)
    return any(map(kind.fullmatch, parts)) and not any(map(_OTHER.fullmatch, parts))


def _given(sheet: Sheet, wanted: str | None) -> str | None:
    if wanted is None:
        return None
    names = list(sheet.columns)
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    found = sheet.first(wanted.lower(), split_heading(wanted)[0]) or numbered.get(wanted)
    if found is None:
        raise InputError(f"it has no column {wanted!r}; its columns are {_listed(names)}")
    return found


def _only(names: list[str], role: str) -> str | None:
    if len(names) > 1:
        raise InputError(
            f"the {role} could be any of {_listed(names)}; choose with --{role}-column"
        )
    return names[0] if names else None


def _by_values(sheet: Sheet, time: str | None, flux: str | None) -> tuple[str, str]:
    """Settle a table of up to three columns: time, flux and perhaps its error, in any order."""
    names = list(sheet.columns)
    options = [f"--{role}-column" for role, name in (("time", time), ("flux", flux)) if not name]
    unclear = NothingToSearch(
        f"cannot tell from names or values which of its columns ({_listed(names)}) to use; "
        f"choose by name or number with {' and '.join(options)}"
    )
    if len(names) > 3:
        raise unclear
    time = time or next((name for name in names if holds_dates(sheet, name)), None)
    free = {n: sheet.floats(n) for n in names if n not in (time, flux) and not _OTHER.fullmatch(n)}
    if time is None:
        clocks = [name for name, values in free.items() if _is_clock(values)]
        # A row counter ticks evenly too.
        clocks = [n for n in clocks if np.nanmax(free[n] % 1) > 0]
        if not clocks or (len(clocks) > 1 and clocks[0] != names[0]):
            raise unclear
        time = clocks[0]
        del free[time]
    if flux is None:
        order = np.argsort(sheet.floats(time) if sheet.holds_numbers(time) else sheet.labels(time))
        scatter = {name: _scatter(values[order]) for name, values in free.items()}
        if len(free) > 1:
            free = {n: v for n, v in free.items() if scatter[n] > 0 and not _is_clock(v)}
        if len(free) > 1 and _is_relative_flux_then_error(*free.values()):
            free.popitem()
        if len(free) > 1:
            most = max(scatter[name] for name in free)
            free = {n: v for n, v in free.items() if not _is_error_bar(v, scatter[n], most)}
        if len(free) != 1:
            raise unclear
        (flux,) = free
    return time, flux


def _is_clock(values: Floats) -> bool:
    """Whether the values run one way, or fall on an even grid once sorted."""
    values = values[np.isfinite(values)]
    steps = np.diff(np.unique(values))
    if len(steps) < max(1, 0.3 * len(values)):
        return False
    direction = abs(np.sign(np.diff(values)).mean())
    even = np.mean(np.abs(steps / np.median(steps) - 1) < 0.2)
    # Rounded noise also fills a grid, but it repeats some values far more often than others.
    repeats = np.unique(values, return_counts=True)[1].max()
    return bool(direction > 0.9 or (even > 0.5 and repeats <= 2))


def _scatter(values: Floats) -> float:
    steps = np.abs(np.diff(values[np.isfinite(values)]))
    return float(np.median(steps)) if len(steps) else 0.0


def _is_relative_flux_then_error(first: Floats, second: Floats) -> bool:
    """The usual order. An error that was left in counts is not told by its size."""

    def is_relative(values: Floats) -> bool:
        low, high = np.nanquantile(values, [0.05, 0.95])
        return bool(low < 0 < high or (0.5 < low < 1 < high < 2))

    return is_relative(first) and not is_relative(second) and np.nanmin(second) >= 0


def _is_error_bar(values: Floats, own_scatter: float, flux_scatter: float) -> bool:
    """Errors are positive, steadier than the flux, and about as large as its scatter."""
    steadier = own_scatter < flux_scatter and np.nanmin(values) >= 0
    return bool(steadier and 0.02 < np.nanmedian(values) / flux_scatter < 20)


def _listed(names: list[str]) -> str:
    shown = ", ".join(name[:30] for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "")
