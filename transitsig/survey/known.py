"""Tables of known signals: ExoFOP's, the Exoplanet Archive's, the TESS binaries, or a user's."""

import gzip
import math
import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from transitsig.core.arrays import Records
from transitsig.core.atomic import PathLike
from transitsig.core.columns import cells_of, column, columns_of
from transitsig.core.errors import InputError
from transitsig.readers.delimited import DELIMITERS, split_rows
from transitsig.readers.header import parse_identifier
from transitsig.readers.numerals import decimal_mark, is_missing, to_number
from transitsig.results.result import encoded, records
from transitsig.survey.sky import Sky

_KEPLER_OFFSET, _TESS_OFFSET = 2454833.0, 2457000.0
# The TESS follow-up group's codes.
_TOI_DISPOSITIONS = {
    "KP": "known planet",
    "CP": "confirmed",
    "PC": "candidate",
    "APC": "ambiguous candidate",
    "FP": "false positive",
    "FA": "false alarm",
}


@dataclass(frozen=True, kw_only=True)
class KnownSignal:
    star: str = column("Its star, as the table gives it.")
    name: str = column("Its name.")
    disposition: str = column("What its table calls it.", "")
    period_days: float = column("Its period. NaN for a single transit.")
    period_err_days: float = column("The error of that.", math.nan)
    epoch: float = column("A mid-transit: BJD, or input time if the table is.", math.nan)
    epoch_err_days: float = column("The error of that.", math.nan)
    duration_hours: float = column("Its duration.", math.nan)
    depth_ppm: float = column("Its depth.", math.nan)
    ra_deg: float = column("Right ascension of its star.", math.nan)
    dec_deg: float = column("Declination.", math.nan)


@dataclass(frozen=True)
class Known:
    signals: Records  # of KnownSignal, with text as UTF-8 bytes

    @cached_property
    def sky(self) -> Sky:
        return Sky(self.signals["ra_deg"], self.signals["dec_deg"])

    def rows_of_star(self, name: str) -> list[int]:
        return self._by_star.get(_star_key(name), [])

    @cached_property
    def _by_star(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, star in enumerate(self.signals["star"].tolist()):
            rows[_star_key(star.decode())].append(row)
        return rows


def read_known(paths: Sequence[PathLike]) -> Known | None:
    """The signals of these tables together, or None for no table."""
    rows = [dict(cells_of(signal)) for path in paths for signal in _read(Path(path))]
    return Known(encoded(records(columns_of(KnownSignal), rows))) if paths else None


def _star_key(name: str) -> str:
    name = unicodedata.normalize("NFKC", name)
    return parse_identifier(name) or re.sub(r"[\s_-]+", "", name).casefold()


@dataclass(frozen=True)
class _Row:
    """Each method takes the first of the headings whose cell is filled."""

    cells: Mapping[str, str]
    mark: str  # of decimals

    def text(self, *headings: str) -> str:
        cells = (self.cells.get(heading, "").strip() for heading in headings)
        return next((cell for cell in cells if not is_missing(cell)), "")

    def number(self, *headings: str) -> float:
        return to_number(self.text(*headings), self.mark)

    def positive(self, *headings: str) -> float:
        """Catalogues write 0 for a period or a depth that nobody has measured."""
        value = self.number(*headings)
        return value if 0 < value < math.inf else math.nan

    def star(self, catalogue: str, *headings: str) -> str:
        text = self.text(*headings)
        return parse_identifier(text) or (text and f"{catalogue} {to_number(text, self.mark):.0f}")

    def degrees(self, *headings: str, per_unit: float = 1) -> float:
        """Decimal degrees, or sexagesimal with so many degrees to its first unit."""
        text = self.text(*headings)
        if ":" not in text:
            return to_number(text, self.mark)
        parts = (abs(to_number(part, self.mark)) for part in text.split(":"))
        size = sum(part / 60**place for place, part in enumerate(parts))
        return per_unit * size * (-1 if text.startswith(("-", "−")) else 1)

    def position(self) -> dict[str, float]:
        return {
            "ra_deg": self.degrees("ra_deg", "ra", per_unit=15),
            "dec_deg": self.degrees("dec_deg", "dec"),
        }


def _toi(row: _Row) -> dict[str, object]:
    code = row.text("tfopwg_disposition")
    return {
        "star": row.star("TIC", "tic_id"),
        "name": f"TOI-{row.number('toi'):.2f}",
        "disposition": _TOI_DISPOSITIONS.get(code, code),
        "period_days": row.positive("period_days"),
        "period_err_days": row.positive("period_days_err"),
        "epoch": row.positive("epoch_bjd"),
        "epoch_err_days": row.positive("epoch_bjd_err"),
        "duration_hours": row.positive("duration_hours"),
        "depth_ppm": row.positive("depth_ppm"),
    }


def _koi(row: _Row) -> dict[str, object]:
    name, planet = row.text("kepoi_name"), row.text("kepler_name")
    disposition = row.text("koi_disposition", "koi_pdisposition").lower()
    no_transit = disposition == "false positive" and row.number("koi_fpflag_nt") == 1
    return {
        "star": row.star("KIC", "kepid"),
        "name": f"{planet} ({name})" if planet else name,
        "disposition": "false alarm" if no_transit else disposition,
        "period_days": row.positive("koi_period"),
        "period_err_days": row.positive("koi_period_err1"),
        "epoch": row.number("koi_time0bk") + _KEPLER_OFFSET,
        "epoch_err_days": row.positive("koi_time0bk_err1"),
        "duration_hours": row.positive("koi_duration"),
        "depth_ppm": row.positive("koi_depth"),
    }


def _tess_binary(row: _Row) -> dict[str, object]:
    """Two fits give each eclipse. Widths are in phase, and depths in shares of the light."""
    star, period = row.star("TIC", "tess_id"), row.positive("period")
    depth = row.positive("prim_depth_2g", "prim_depth_pf")
    return {
        "star": star,
        "name": f"TESS EB {star.removeprefix('TIC ')}.{row.text('signal_id') or 1}",
        "disposition": "eclipsing binary",
        "period_days": period,
        "period_err_days": row.positive("period_uncert"),
        "epoch": row.number("bjd0") + _TESS_OFFSET,
        "epoch_err_days": row.positive("bjd0_uncert"),
        "duration_hours": 24 * period * row.positive("prim_width_2g", "prim_width_pf"),
        "depth_ppm": 1e6 * depth if depth < 1 else math.nan,
    }


_STAR, _PERIOD = ("target", "star"), ("period_days", "period", "period_d")
_NUMBERED = {"TIC": ("tic", "tic_id"), "KIC": ("kic", "kepid"), "EPIC": ("epic", "epic_id")}


def _own(row: _Row) -> dict[str, object]:
    stars = (row.star(catalogue, *headings) for catalogue, headings in _NUMBERED.items())
    star, period = next(filter(None, stars), row.text(*_STAR)), row.positive(*_PERIOD)
    if not star and row.text(*_PERIOD):
        raise ValueError("it names no star")
    if row.number(*_PERIOD) < 0:
        raise ValueError(f"its period is negative: {row.text(*_PERIOD)}")
    return {
        "star": star,
        "name": row.text("name") or (f"{star}, {period:.5g} d" if period > 0 else star),
        "disposition": row.text("disposition", "kind"),
        "period_days": period,
        "period_err_days": row.positive("period_err_days"),
        "epoch": row.number("epoch_bjd", "epoch"),
        "epoch_err_days": row.positive("epoch_err_days"),
        "duration_hours": row.positive("duration_hours"),
        "depth_ppm": row.positive("depth_ppm"),
    }


Layout = Callable[[_Row], dict[str, object]]
_DOWNLOADS: dict[frozenset[str], Layout] = {
    frozenset({"tic_id", "toi", "period_days"}): _toi,
    frozenset({"kepid", "kepoi_name", "koi_period"}): _koi,
    frozenset({"tess_id", "bjd0", "period"}): _tess_binary,
}


def _layout_of(headings: set[str]) -> Layout | None:
    own = headings & set(_PERIOD) and headings & set(_STAR).union(*_NUMBERED.values())
    fitting = (layout for needed, layout in _DOWNLOADS.items() if needed <= headings)
    return next(fitting, _own if own else None)


def _read(path: Path) -> Iterator[KnownSignal]:
    lines = _lines(path)
    start, delimiter, headings, layout = _find_header(path, lines)
    if twice := {name for name in headings if name and headings.count(name) > 1}:
        raise InputError(f"{path}: two columns are called {min(twice)}")
    numbered = enumerate(lines[start + 1 :], start + 2)
    try:
        rows = list(split_rows((x for x in numbered if not x[1].startswith("#")), delimiter))
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    mark = decimal_mark(cell for _, cells in rows for cell in cells)
    for number, cells in rows:
        filled = sum(map(bool, cells))
        if not filled or (_headings(cells[:1]) == headings[:1] and _headings(cells) == headings):
            continue
        try:
            if any(cells[len(headings) :]) or (delimiter == " " and len(cells) < len(headings)):
                raise ValueError(f"{len(cells)} cells under {len(headings)} headings")
            row = _Row(dict(zip(headings, cells, strict=False)), mark)
            signal = KnownSignal(**layout(row), **row.position())  # type: ignore[arg-type]
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if signal.star and not (math.isnan(signal.period_days) and filled == 1):
            yield signal


def _lines(path: Path) -> list[str]:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig") as file:
            return list(file)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the table as UTF-8 CSV") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str], Layout]:
    """Titles and comments may stand above it. Comments that name columns are not it."""
    for place, line in enumerate(lines[:1000]):
        for delimiter in sorted(DELIMITERS, key=lambda mark: mark == " "):  # a space may follow any
            headings = _headings(line.strip("#\n ").split(delimiter))
            layout = _layout_of(set(headings))
            if layout and not "".join(lines[place + 1 : place + 2]).startswith("#"):
                return place, delimiter, headings, layout
    raise InputError(
        f"{path}: not a TOI, KOI or TESS binary table. A table of your own needs a column "
        "target (or tic, kic, epic) and a column period_days"
    )


def _headings(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]
