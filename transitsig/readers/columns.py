"""Which column is the time and which the flux: by setting, by name, or by the values."""

import re

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.errors import InputError
from transitsig.core.settings import Settings
from transitsig.readers.sheet import NothingToSearch, Sheet

_TIME = re.compile(r"(time|times|t|tmid|days?|(b|bt|bk|h|m|bm|r|t|tb)?jd)\d*")
_FLUX = re.compile(
    r"[a-z]*flux(es)?\d*|f|lc|[a-z]{0,5}mag(nitude)?s?|brightness|counts|intensity|ppm|ppt"
)
# Words that turn either into something else: an error, a correction, the sky, a model.
_OTHER = re.compile(
    r"e|\w*err\w*|unc\w*|sig(ma)?|std|var(iance)?|bkg|background|sky|model|trend|exp\w*"
)
_PREFERRED_TIME = ("time", "bjd_tdb", "bjd", "btjd", "bkjd")
_PREFERRED_FLUX = ("flux", "pdcsap_flux", "rel_flux_t1")  # the last is AstroImageJ's target


def split_heading(heading: str) -> tuple[str, str]:
    """The name and unit in a heading: "Rel. Flux (ppm)" gives ("rel_flux", "ppm")."""
    name, *unit = re.split(r"[(\[]", heading.lower(), maxsplit=1)
    return "_".join(words(name)), "".join(unit)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+|%", text.lower())


def is_time_name(name: str) -> bool:
    return _is_named(name, _TIME) and not _is_named(name, _FLUX)


def choose_columns(
    sheet: Sheet, settings: Settings, flux_columns: tuple[str, ...]
) -> tuple[str, str]:
    """The names of the time and flux columns. `flux_columns` are the product's own."""
    names = list(sheet.columns)
    time = _given(sheet, settings.time_column) or sheet.first(*_PREFERRED_TIME)
    flux = _given(sheet, settings.flux_column) or sheet.first(*flux_columns, *_PREFERRED_FLUX)
    time = time or _only([n for n in names if is_time_name(n) and n != flux], "time")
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
        order = np.argsort(sheet.floats(time))
        scatter = {name: _scatter(values[order]) for name, values in free.items()}
        if len(free) > 1:
            free = {n: v for n, v in free.items() if scatter[n] > 0 and not _is_clock(v)}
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


def _is_error_bar(values: Floats, own_scatter: float, flux_scatter: float) -> bool:
    """Errors are positive, steadier than the flux, and about as large as its scatter."""
    steadier = own_scatter < flux_scatter and np.nanmin(values) >= 0
    return bool(steadier and 0.02 < np.nanmedian(values) / flux_scatter < 20)


def _listed(names: list[str]) -> str:
    shown = ", ".join(name[:30] for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "")
