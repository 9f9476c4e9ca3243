"""A tabulated signal as a model: when its transits happen, and the light that they block.

It is rebuilt from the row, so a picture or a prediction holds exactly the tabulated values.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.errors import SettingsError
from transitsig.core.orbit import Planet, Swing
from transitsig.core.transit import Ephemeris, template

if TYPE_CHECKING:
    from transitsig.results.result import SearchResult

# What stands for the columns that a file of release 0.1 lacks.
_ABSENT: dict[str, Any] = {
    **dict.fromkeys(
        ("ttv_amplitude_minutes", "ttv_amplitude_err_minutes", "ttv_period_days"), math.nan
    ),
    **dict.fromkeys(("ttv_period_err_days", "ttv_epoch", "ttv_epoch_err_days"), math.nan),
    **dict.fromkeys(("p_value_targeted", "depth_limit_ppm", "radius_limit_earth"), math.nan),
    **dict.fromkeys(("ln_bayes_binary", "ln_bayes_variability", "ln_bayes_defects"), math.nan),
    **dict.fromkeys(("period_epoch_correlation", "phase_coverage", "ra_deg", "dec_deg"), math.nan),
    **dict.fromkeys(("allowed_period_probabilities", "disposition", "flags"), ""),
    "ttv_perturber": 0,
}
_SCATTER_SIGMA = 3.0


def rows_of(table: Records) -> Iterator[dict[str, Any]]:
    """Each row as plain values by name, whichever release wrote it."""
    names = table.dtype.names or ()
    return (_ABSENT | dict(zip(names, cells, strict=True)) for cells in table.tolist())


@dataclass(frozen=True)
class Signal:
    """Times are in days, on the input's scale."""

    row: dict[str, Any]  # of candidates
    result: SearchResult

    @property
    def number(self) -> int:
        return self.row["candidate"]

    @property
    def flags(self) -> list[str]:
        return self.row["flags"].split(",")

    @property
    def is_significant(self) -> bool:
        return self.row["disposition"] != "not_significant"

    @property
    def is_targeted(self) -> bool:
        """It is the test of an ephemeris that the user gave."""
        return not math.isnan(self.row["p_value_targeted"])

    @property
    def is_detected(self) -> bool:
        """By the blind search, or at the ephemeris given."""
        return self.is_significant or self.row["p_value_targeted"] < self.result.settings.alpha

    @cached_property
    def ephemeris(self) -> Ephemeris:
        row = self.row
        return Ephemeris(row["period_days"], row["epoch"], row["duration_hours"] / 24)

    @cached_property
    def swing(self) -> Swing | None:
        row = self.row
        if math.isnan(row["ttv_amplitude_minutes"]):
            return None
        return Swing(row["ttv_amplitude_minutes"] / 1440, row["ttv_period_days"], row["ttv_epoch"])

    @property
    def wanders(self) -> bool:
        return bool(self.swing) or "timing_variations" in self.flags

    @cached_property
    def transits(self) -> Records:
        table = self.result.tables["transits"]
        return table[(table["candidate"] == self.number) & (table["target"] == self.row["target"])]

    @cached_property
    def irregular_delays(self) -> tuple[Floats, Floats, Floats]:
        """Due time, delay beyond the swing, and its error, for each timed transit.

        Empty if the swing explains the times, since following their noise would deepen the fold.
        """
        if self.wanders:
            timed = self.transits[np.isfinite(self.transits["timing_offset_minutes"])]
            offset, error = timed["timing_offset_minutes"] / 1440, timed["time_err_days"]
            due = timed["time"] - offset
            left = offset - self._swing_at(due)
            excess = np.sum((left / error) ** 2) - len(timed)
            if not self.swing or excess > _SCATTER_SIGMA * math.sqrt(2 * len(timed)):
                return due, left, error
        return np.empty(0), np.empty(0), np.empty(0)

    def offset(self, time: Floats) -> Floats:
        """Days from the nearest mid-transit, wherever that has wandered to."""
        offset = self.ephemeris.offset(time)
        if not self.wanders:
            return offset
        due, (timed, left, _) = time - offset, self.irregular_delays
        if len(timed):
            offset = offset - np.interp(due, timed, left)
        return offset - self._swing_at(due)

    def offset_from_secondary(self, time: Floats) -> Floats:
        delay = np.nan_to_num(self.row["secondary_phase"]) * self.ephemeris.period
        return self.ephemeris.offset(time - delay)

    def transit(self, offset: Floats, exposure: float) -> Floats:
        """Relative change of flux, this many days from a mid-transit."""
        row = self.row
        if math.isnan(row["radius_ratio"]):  # no planet was fitted, so the search's template
            return -1e-6 * row["depth_ppm"] * template(offset, self.ephemeris.duration, exposure)
        shape = row["radius_ratio"], row["impact"], row["a_over_rstar"]
        limb_darkening = row["limb_darkening_u1"], row["limb_darkening_u2"]
        return Planet(row["period_days"], 0.0, *shape, limb_darkening).flux(offset, exposure)

    def flux(self, time: Floats, exposure: Floats) -> Floats:
        """Relative change of flux over each exposure. A binary has its secondary eclipse too."""
        row, offset, flux = self.row, self.offset(time), np.zeros(len(time))
        during = np.flatnonzero(abs(offset) < self.ephemeris.duration + exposure)
        for length in np.unique(exposure[during]):
            alike = during[exposure[during] == length]
            flux[alike] = self.transit(offset[alike], float(length))
        if row["disposition"] == "eclipsing_binary" and "secondary" in self.flags:
            duration = row["secondary_duration_hours"] / 24
            shape = template(self.offset_from_secondary(time), duration, exposure)
            flux -= 1e-6 * row["secondary_depth_ppm"] * shape
        return flux

    def _swing_at(self, due: Floats) -> Floats:
        return self.swing.delay(due) if self.swing else np.zeros(len(due))


def signals_of(result: SearchResult) -> list[Signal]:
    return [Signal(row, result) for row in rows_of(result.tables["candidates"])]


def numbered(signals: list[Signal], number: int) -> list[Signal]:
    """Those with this number: one, or in a catalogue one a star."""
    chosen = [signal for signal in signals if signal.number == number]
    if not chosen:
        most = max((signal.number for signal in signals), default=0)
        raise SettingsError(f"there is no signal {number!r}: they are numbered from 1 to {most}")
    return chosen
