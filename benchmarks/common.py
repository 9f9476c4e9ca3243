"""What the recovery and speed benchmarks share. Nothing here uses transitsig."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import batman
import numpy as np

ROOT = Path(__file__).resolve().parent.parent


def real_data() -> Path:
    folder = Path(os.environ.get("TRANSITSIG_DATA", ROOT / "../shared/lightcurves")).resolve()
    if not (folder / "targets.csv").exists():
        raise SystemExit(f"No targets.csv in {folder}: set TRANSITSIG_DATA (see docs/recovery.md).")
    return folder


@dataclass(frozen=True)
class Host:
    """A star's radius and mass in solar units."""

    radius: float = 1.0
    mass: float = 1.0

    def orbit_size(self, period: float) -> float:
        """a / R*, by Kepler's third law: the Earth is 215 solar radii from the Sun."""
        return 215.03 * (self.mass * (period / 365.256) ** 2) ** (1 / 3) / self.radius

    def central_duration(self, period: float) -> float:
        return period / np.pi / self.orbit_size(period)


@dataclass(frozen=True)
class Planet:
    """A circular orbit. Times are in days."""

    host: Host
    period: float
    epoch: float
    impact: float = 0.3
    radius_ratio: float = 0.02

    @property
    def duration(self) -> float:
        chord = np.sqrt((1 + self.radius_ratio) ** 2 - self.impact**2)
        return float(self.host.central_duration(self.period) * chord)

    def dip(self, time: np.ndarray, exposure: float) -> np.ndarray:
        """The change in relative flux, from batman."""
        orbit = batman.TransitParams()
        orbit.per, orbit.t0, orbit.rp = self.period, self.epoch, self.radius_ratio
        orbit.a = self.host.orbit_size(self.period)
        orbit.inc = 90 - np.degrees(np.arcsin(self.impact / orbit.a))
        orbit.ecc, orbit.w, orbit.limb_dark, orbit.u = 0.0, 90.0, "quadratic", [0.4, 0.26]
        dip = np.zeros(len(time))
        near = abs(from_transit(time, self.period, self.epoch)) < self.duration + exposure
        if near.any():
            model = batman.TransitModel(orbit, time[near], supersample_factor=7, exp_time=exposure)
            dip[near] = model.light_curve(orbit) - 1
        return dip

    def is_at(self, period: float, epoch: float, time: np.ndarray) -> bool:
        """Whether an ephemeris has this period and meets each observed transit. Aliases fail."""
        during = time[abs(from_transit(time, self.period, self.epoch)) < self.duration / 2]
        middles = during - from_transit(during, self.period, self.epoch)
        same_period = abs(period / self.period - 1) < 0.02
        return bool(same_period and abs(from_transit(middles, period, epoch)).max() < self.duration)


def from_transit(time: np.ndarray, period: float, epoch: float) -> np.ndarray:
    """Days since the nearest mid-transit."""
    return time - epoch - period * np.rint((time - epoch) / period)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is ready."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
