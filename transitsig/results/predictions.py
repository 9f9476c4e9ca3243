"""When the signals of a result will transit, and how well that is known."""

import logging
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.errors import InputError, SettingsError
from transitsig.core.values import Position, checked
from transitsig.results import sky
from transitsig.results.curves import COMPUTED
from transitsig.results.result import SearchResult, assemble
from transitsig.results.signal import Signal, numbered, rows_of, signals_of

_DEFAULT_DAYS = 30
_MOST_TRANSITS = 1_000_000
_MARGIN = 0.01  # days; BJD and UTC differ by less
_GATHERED = (
    *("target", "candidate", "duration_hours", "depth_ppm", "disposition", "ra_deg", "dec_deg"),
    *("period_days", "period_probability", "number", "time_bjd", "time_err_minutes"),
)

_log = logging.getLogger(__name__)


def predict(
    result: SearchResult,
    start: Any,
    end: Any,
    candidate: int | None,
    site: sky.Site | None,
    position: Any = None,
) -> Records:
    """One row a transit, in order of time. See `SearchResult.predict`."""
    with sky.offline():
        first = sky.julian_date("start", start)
        last = first + _DEFAULT_DAYS if end is None else sky.julian_date("end", end)
        if last <= first:
            raise SettingsError("end must come after start")
        stars = _stars(result, position)
        signals = _placed(_chosen(result, candidate), stars, site)
        columns = _transits(signals, stars, first - _MARGIN, last + _MARGIN)

        seen = sky.arrival(columns["time_bjd"], columns["ra_deg"], columns["dec_deg"])
        order = np.argsort(seen, kind="stable")
        order = order[(first <= seen[order]) & (seen[order] < last)]
        columns = {name: values[order] for name, values in columns.items()}
        contacts = seen[order] + np.outer([0, -1, 1], columns["duration_hours"] / 48)
        if site:
            observable, altitudes = site.observe(contacts, columns["ra_deg"], columns["dec_deg"])
            columns = {name: values[observable] for name, values in columns.items()} | altitudes
            contacts = contacts[:, observable]
        columns |= zip(("time_utc", "ingress_utc", "egress_utc"), sky.utc(contacts), strict=True)
    return assemble({c.name: columns[c.name] for c in COMPUTED["predictions"] if c.name in columns})


def allowed_periods(signal: Signal) -> Iterator[tuple[float, float, float]]:
    """Each period, its error and its probability."""
    row, own = signal.row, signal.ephemeris.period
    texts = row["allowed_periods_days"].split()
    if not texts:
        yield own, row["period_err_days"], 1.0
    chances = row["allowed_period_probabilities"].split() or ["nan"] * len(texts)
    for text, chance in zip(texts, chances, strict=True):
        period, last_digit = float(text), 10.0 ** -len(text.partition(".")[2])
        if abs(period - own) < min(last_digit, 1e-4 * own):
            yield own, row["period_err_days"], float(chance)
        else:
            # The same transits pin every alias, so each has the same relative error.
            error = math.hypot(row["period_err_days"] * period / own, last_digit / math.sqrt(12))
            yield period, error, float(chance)


def _stars(result: SearchResult, position: Any) -> dict[str, Any]:
    """The rows of `targets` by name."""
    stars = {row["target"]: row for row in rows_of(result.tables["targets"])}
    if position is None:
        return stars
    if len(stars) > 1:
        raise SettingsError(f"position is for one star, and this result holds {len(stars)}")
    ra, dec = checked("position", Position(), position)
    return {name: row | {"ra_deg": ra, "dec_deg": dec} for name, row in stars.items()}


def _chosen(result: SearchResult, candidate: int | None) -> list[Signal]:
    signals = signals_of(result)
    if candidate is not None:
        return numbered(signals, candidate)
    return [s for s in signals if s.is_detected and s.row["disposition"] != "false_alarm"]


def _placed(signals: list[Signal], stars: dict[str, Any], site: sky.Site | None) -> list[Signal]:
    """Those whose star has what a prediction needs. It is an error if none has."""
    needs = {"time_offset_days": "the input's times have no known origin; search with time_offset"}
    if site:
        needs["ra_deg"] = "no position on the sky, which a site needs; for one star, give position"
    for column, cause in needs.items():
        lacking = {s.row["target"] for s in signals if math.isnan(stars[s.row["target"]][column])}
        signals = [signal for signal in signals if signal.row["target"] not in lacking]
        if lacking and not signals:
            raise InputError(f"{min(lacking)}: {cause}")
        if lacking:
            _log.warning("Left out %d stars, such as %s: %s.", len(lacking), min(lacking), cause)
    if any(math.isnan(stars[signal.row["target"]]["ra_deg"]) for signal in signals):
        _log.warning("Without the star's position, UTC may be 8 minutes off. BJD is not affected.")
    return signals


def _transits(
    signals: list[Signal], stars: dict[str, Any], first: float, last: float
) -> dict[str, Floats]:
    kinds = {item.name: item.kind for item in COMPUTED["predictions"]}
    parts: dict[str, list[Floats]] = {
        name: [np.empty(0, kinds.get(name, float))] for name in _GATHERED
    }
    count = 0
    for signal in signals:
        star = stars[signal.row["target"]]
        epoch = signal.ephemeris.epoch + star["time_offset_days"]
        for period, period_err, chance in allowed_periods(signal):
            orbits = range(
                math.floor((first - epoch) / period), math.ceil((last - epoch) / period) + 1
            )
            if (count := count + len(orbits)) > _MOST_TRANSITS:
                raise SettingsError(f"over {_MOST_TRANSITS:,} transits lie between start and end")
            number = np.arange(orbits.start, orbits.stop)
            delay, variance = _delay(signal, signal.ephemeris.epoch + number * period)
            variance += _variance_of_line(signal.row, number * period_err)
            cells = signal.row | {"period_days": period, "period_probability": chance}
            cells["ra_deg"], cells["dec_deg"] = star["ra_deg"], star["dec_deg"]
            cells["number"], cells["time_bjd"] = number, epoch + number * period + delay
            cells["time_err_minutes"] = 1440 * np.sqrt(variance)
            for name, values in parts.items():
                values.append(np.full(len(number), cells[name]))
    return {name: np.concatenate(values) for name, values in parts.items()}


def _variance_of_line(row: dict[str, Any], drift: Floats) -> Floats:
    """σ²(E + nP) = σ_E² + 2ρ σ_E nσ_P + (nσ_P)²; the drift is nσ_P."""
    correlation, epoch_err = np.nan_to_num(row["period_epoch_correlation"]), row["epoch_err_days"]
    return epoch_err**2 + 2 * correlation * epoch_err * drift + drift**2


def _delay(signal: Signal, due: Floats) -> tuple[Floats, Floats]:
    """Mean and variance of how late each transit is, in days."""
    _, left, error = signal.irregular_delays
    scatter = max(float(np.mean(left**2 - error**2)), 0) if len(left) else 0.0
    row, swing = signal.row, signal.swing
    if not swing:
        return np.zeros(len(due)), np.full(len(due), scatter)
    # For a phase φ ± s: <sin> = exp(-s²/2) sin φ and <sin²> = (1 - exp(-2s²) cos 2φ) / 2.
    # So once the phase is lost, the time returns to the line and the swing becomes its error.
    turns = (due - swing.epoch) / swing.period
    slip = np.hypot(row["ttv_epoch_err_days"], turns * row["ttv_period_err_days"])
    kept = np.exp(-0.5 * (2 * np.pi * slip / swing.period) ** 2)
    mean = kept * swing.delay(due)
    power = swing.amplitude**2 + (row["ttv_amplitude_err_minutes"] / 1440) ** 2
    square = power * (1 - kept**4 * np.cos(4 * np.pi * turns)) / 2
    return mean, np.maximum(square - mean**2, 0) + scatter
