"""Which of a survey's signals are known, and which known signals it did not find."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.columns import Column, cells_of, column, columns_of
from transitsig.results.result import assemble, encoded, records
from transitsig.survey.efficiency import Efficiency
from transitsig.survey.known import Known
from transitsig.survey.sky import Sky
from transitsig.survey.tables import rows_of, select, with_columns

KNOWN_COLUMNS = (
    Column("known_status", str, "known; alias (at another period, or a second dip); or new."),
    Column("known_name", str, "The catalogued signal that it matches."),
    Column("known_disposition", str, "What its table calls that."),
    Column("known_period_ratio", float, "The period found over the catalogued one."),
    Column("known_neighbour_arcsec", float, "Distance to its star, if that is a neighbour."),
    Column("known_on_star", int, "Catalogued signals of this star, matching or not."),
)

_SAME_STAR_ARCSEC = 4.0  # a Kepler pixel
_NEIGHBOUR_ARCSEC = 120.0
_SIGMAS = 4.0
_PERIOD_TOLERANCE = (1e-3, 2e-2)  # least and most, as shares of the period
_SAME_ORBIT = 1e-2  # one star has no two orbits so alike, but tables have such errors
_MOST_CYCLES = 12  # of one period in the other
_BINARIES = (b"eclipsing binary", b"false positive")
_SECONDARY_PHASE, _LEAST_SECONDARY = 0.1, 0.05  # from half an orbit; of the primary's depth
_SHOULD_BE_FOUND = 0.9
_FULL_DATE = 2_400_000
_OUTCOMES = "found", "alias", "single_transit", "missed", "too_weak", "out_of_range", "not_found"


@dataclass(frozen=True, kw_only=True)
class Recovery:
    """A row of `known_signals`."""

    target: str = column("The star that was searched.")
    name: str = column("The catalogued signal.")
    disposition: str = column("What its table calls it.")
    period_days: float = column("Its period.")
    depth_ppm: float = column("Its depth.")
    outcome: str = column(f"{', '.join(_OUTCOMES[:-1])} or {_OUTCOMES[-1]}.")
    candidate: int = column("The row of this star's candidates that matches it, or 0.")
    chance: float = column("Predicted chance that this search finds such a signal, or NaN.")


class _Entry(NamedTuple):
    """A catalogued signal near a star."""

    row: int
    signal: Any
    epoch: float  # in the star's input time; NaN if that cannot be told
    neighbour_arcsec: float  # NaN when it is the star's own


class _Match(NamedTuple):
    """The best is the least."""

    alias: bool
    of_neighbour: bool
    out_of_phase: bool
    row: int
    ratio: float
    neighbour_arcsec: float


def entries_near(known: Known, targets: Records) -> dict[int, dict[int, float]]:
    """For each searched star that has any: catalogued rows, with a neighbour's distance or NaN."""
    near: dict[int, dict[int, float]] = defaultdict(dict)
    position = select(targets, ra_deg=math.nan, dec_deg=math.nan)
    sky = Sky(position["ra_deg"], position["dec_deg"])
    for star, row, arcsec in zip(*sky.pairs(known.sky, _NEIGHBOUR_ARCSEC), strict=True):
        near[int(star)][int(row)] = arcsec if arcsec > _SAME_STAR_ARCSEC else math.nan
    for star, names in enumerate(targets[["target", "listed_as"]].tolist()):
        for name in set(names):
            for row in known.rows_of_star(name.decode()):
                near[star][row] = math.nan
    return {star: near[star] for star in sorted(near) if targets["status"][star] == b"ok"}


def crossmatch(known: Known, tables: Mapping[str, Records]) -> dict[str, Records]:
    """`candidates` and `single_transits` with KNOWN_COLUMNS, and `known_signals`. Text is bytes."""
    targets = tables["targets"]
    periodic, singles = (
        _Labels(known, tables[name], targets) for name in ("candidates", "single_transits")
    )
    efficiency = Efficiency.of(tables["sensitivity"]) if "sensitivity" in tables else None
    recoveries = []
    for star, near in entries_near(known, targets).items():
        target = targets[star]
        entries = [_entry(known, row, arcsec, target) for row, arcsec in sorted(near.items())]
        found = periodic.label(star, entries, _match_period, target)
        once = singles.label(star, entries, _match_time, target)
        recoveries += [
            _recovery(entry, target, found[entry.row], bool(once[entry.row]), efficiency)
            for entry in entries
            if math.isnan(entry.neighbour_arcsec)
        ]
    rows = encoded(records(columns_of(Recovery), map(dict, map(cells_of, recoveries))))
    # As wide in every block of a catalogue, whatever the block holds.
    widths = {"target": targets.dtype["target"], "outcome": np.array(_OUTCOMES, bytes).dtype}
    widths |= {name: known.signals.dtype[name] for name in ("name", "disposition")}
    return {
        "candidates": periodic.table(),
        "single_transits": singles.table(),
        "known_signals": with_columns(
            rows, {n: rows[n].astype(kind) for n, kind in widths.items()}
        ),
    }


class _Labels:
    """KNOWN_COLUMNS of one table, filled in star by star."""

    def __init__(self, known: Known, rows: Records, targets: Records) -> None:
        self.known, self.rows, count = known, rows, len(rows)
        self.star = rows_of(targets["target"], rows["target"])
        self.added = assemble(
            {
                "known_status": np.full(count, b"new", "S5"),
                "known_name": np.zeros(count, known.signals.dtype["name"]),
                "known_disposition": np.zeros(count, known.signals.dtype["disposition"]),
                "known_period_ratio": np.full(count, math.nan),
                "known_neighbour_arcsec": np.full(count, math.nan),
                "known_on_star": np.zeros(count, int),
            }
        )

    def label(
        self, star: int, entries: list[_Entry], match: Any, target: Any
    ) -> dict[int, list[tuple[_Match, Any]]]:
        """Returns the matching rows of each catalogued signal, the best first."""
        matching: dict[int, list[tuple[_Match, Any]]] = defaultdict(list)
        own = sum(math.isnan(entry.neighbour_arcsec) for entry in entries)
        best = []
        for place in range(*np.searchsorted(self.star, [star, star + 1])):
            self.added["known_on_star"][place] = own
            matches = [m for entry in entries if (m := match(self.rows[place], entry, target))]
            for one in matches:
                matching[one.row].append((one, self.rows[place]))
            if matches:
                best.append((min(matches), place))

        taken = set()
        for one, place in sorted(best, key=lambda pair: (self._is_weak(pair[1]), pair[0][:3])):
            signal = self.known.signals[one.row]
            alias = one.alias or (one.row in taken and match is _match_period)
            taken.add(one.row)
            self.added[place] = (
                b"alias" if alias else b"known",
                *(signal["name"], signal["disposition"], one.ratio, one.neighbour_arcsec, own),
            )
        return matching

    def table(self) -> Records:
        return with_columns(self.rows, {item.name: self.added[item.name] for item in KNOWN_COLUMNS})

    def _is_weak(self, place: int) -> bool:
        return self.rows["disposition"][place] == b"not_significant"


def _entry(known: Known, row: int, arcsec: float, target: Any) -> _Entry:
    signal, offset = known.signals[row], target["time_offset_days"]
    epoch = signal["epoch"] - (offset if signal["epoch"] > _FULL_DATE else 0)
    return _Entry(row, signal, epoch, arcsec)


def _match_period(found: Any, entry: _Entry, target: Any) -> _Match | None:
    period, catalogued = found["period_days"], entry.signal["period_days"]
    duration = found["duration_hours"] / 24
    if math.isnan(catalogued):  # one transit was known: does it fall on this ephemeris?
        error = math.hypot(found["epoch_err_days"], _drift(found, entry.epoch - found["epoch"]))
        return _same_time(entry, _in_phase(entry.epoch - found["epoch"], period, duration, error))

    errors = (np.nan_to_num(_drift(signal, 1.0)) for signal in (found, entry.signal))
    # Periods are alike if their transits stay together through the data.
    tolerance = max(duration / target["baseline_days"], _SIGMAS * math.hypot(*errors))
    tolerance = np.clip(tolerance, *_PERIOD_TOLERANCE)
    neighbour = not math.isnan(entry.neighbour_arcsec)
    for ratio in _ratios(period / catalogued):
        error = abs(period / catalogued / ratio - 1)
        if error < tolerance or (ratio == 1 and not neighbour and error < _SAME_ORBIT):
            step = catalogued / ratio.denominator
            phase = _on_ephemeris(found["epoch"], found, entry, step)
            # Old ephemerides go stale, and a binary may be found by its other eclipse. So on the
            # star itself the simplest ratios need no more; anything else could be an accident.
            simple = ratio.numerator * ratio.denominator <= 2
            if phase or (simple and not neighbour) or (ratio == 1 and phase is None):
                return _Match(
                    ratio != 1,
                    neighbour,
                    not phase,
                    entry.row,
                    float(ratio),
                    entry.neighbour_arcsec,
                )
    return None


def _match_time(single: Any, entry: _Entry, target: Any) -> _Match | None:
    period = entry.signal["period_days"]
    if math.isnan(period):
        return _same_time(entry, abs(single["time"] - entry.epoch) < single["duration_hours"] / 24)
    agrees = _on_ephemeris(single["time"], single, entry, period)
    if agrees is False and _is_secondary(single, entry):
        return _same_time(entry, True, alias=True)
    return _same_time(entry, agrees)


def _is_secondary(single: Any, entry: _Entry) -> bool:
    """The tables give no binary's other eclipse. A planet's transit would be far shallower."""
    signal = entry.signal
    phase = (single["time"] - entry.epoch) / signal["period_days"] % 1
    return (
        signal["disposition"] in _BINARIES
        and abs(phase - 0.5) < _SECONDARY_PHASE
        and single["depth_ppm"] > _LEAST_SECONDARY * signal["depth_ppm"]
    )


def _same_time(entry: _Entry, agrees: bool | None, alias: bool = False) -> _Match | None:
    """One time in common is too little to blame a neighbour."""
    if agrees and math.isnan(entry.neighbour_arcsec):
        return _Match(alias, False, False, entry.row, math.nan, math.nan)
    return None


def _ratios(measured: float) -> Iterator[Fraction]:
    """The nearest whole multiple or fraction, and those that every other transit gives."""
    cycles = round(max(measured, 1 / measured))
    if cycles <= _MOST_CYCLES:
        yield Fraction(cycles) if measured > 1 else Fraction(1, cycles)
    yield from (Fraction(3, 2), Fraction(2, 3))


def _on_ephemeris(time: float, found: Any, entry: _Entry, step: float) -> bool | None:
    apart = time - entry.epoch
    error = math.hypot(
        *np.nan_to_num([entry.signal["epoch_err_days"], _drift(entry.signal, apart)])
    )
    return _in_phase(apart, step, found["duration_hours"] / 24, error)


def _drift(signal: Any, days: float) -> float:
    """The error of a transit time that is predicted so far from the epoch."""
    return abs(days) * signal["period_err_days"] / signal["period_days"]


def _in_phase(apart: float, step: float, duration: float, error: float) -> bool | None:
    """None when the phase is lost, so that agreeing would say nothing."""
    if math.isnan(apart) or not _SIGMAS * error < step / 8:
        return None
    return bool(abs(math.remainder(apart, step)) < min(duration, step / 8) + _SIGMAS * error)


def _recovery(
    entry: _Entry,
    target: Any,
    matching: list[tuple[_Match, Any]],
    seen_once: bool,
    efficiency: Efficiency | None,
) -> Recovery:
    signal, name = entry.signal, target["target"]
    period, depth = signal["period_days"], signal["depth_ppm"]
    chance = efficiency.chance(name, period, depth) if efficiency else math.nan
    weak, match, number = min(
        ((row["disposition"] == b"not_significant", m, row["candidate"]) for m, row in matching),
        key=lambda found: (found[0], found[1][:3]),
        default=(True, None, 0),
    )
    if match and not weak:
        outcome = "alias" if match.alias else "found"
    elif seen_once:
        outcome = "single_transit"
    elif period < target["period_min_days"] or period > target["period_max_days"]:
        outcome = "out_of_range"
    elif math.isnan(chance) or signal["disposition"] == b"false alarm":
        outcome = "not_found"
    else:
        outcome = "missed" if chance >= _SHOULD_BE_FOUND else "too_weak"
    return Recovery(
        target=name.decode(),
        name=signal["name"].decode(),
        disposition=signal["disposition"].decode(),
        period_days=period,
        depth_ppm=depth,
        outcome=outcome,
        candidate=number,
        chance=chance,
    )
