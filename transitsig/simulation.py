"""Kepler- and TESS-like photometry of a spotted Sun, with planets, gaps and outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.errors import SettingsError
from transitsig.core.lightcurve import LightCurve, Segment
from transitsig.core.orbit import Planet, Swing
from transitsig.core.star import SUN_LOGG, CatalogueValues, Star

SUN = CatalogueValues(radius=1.0, mass=1.0, logg=SUN_LOGG, teff=5772.0)
MOST_CADENCES = 20_000_000
_LOST_FRACTION = 0.01  # single cadences that the pipeline flags
_GRANULATION_FREQUENCY = 20.0  # per day


@dataclass(frozen=True)
class Mission:
    """The sampling of a mission's light curves. Times are in days."""

    name: str
    time_offset: float
    start: float
    cadence: float
    days: float  # default length
    segment: float  # a quarter or sector
    downlink_every: float  # each is a gap of a day
    white_ppm: float  # in one cadence


MISSIONS = {
    "kepler": Mission("Kepler", 2454833.0, 131.5, 0.02043359821692, 1460.0, 93.0, 31.0, 100.0),
    "tess": Mission("TESS", 2457000.0, 1325.3, 2 / 1440, 27.4, 27.4, 13.7, 500.0),
}


@dataclass(frozen=True)
class Simulation:
    """The observed cadences, on the mission's time scale, and the truth behind them."""

    target: str
    mission: Mission
    time: Floats
    flux: Floats  # around 1
    white: float  # standard deviation of the white noise
    planets: tuple[Planet, ...]

    @property
    def arrays(self) -> tuple[Floats, Floats]:
        """(time, flux), as `transitsig.search` takes them."""
        return self.time, self.flux

    def lightcurve(self) -> LightCurve:
        """The same points as a reader delivers them, one segment a quarter or sector."""
        mission = self.mission
        starts = np.flatnonzero(np.diff((self.time - mission.start) // mission.segment)) + 1
        segments = tuple(
            Segment(time, flux / np.median(flux) - 1, mission.cadence, mission.name)
            for time, flux in zip(
                np.split(self.time, starts), np.split(self.flux, starts), strict=True
            )
        )
        return LightCurve(self.target, segments, mission.time_offset, SUN)


def make_planet(
    period: float,
    depth_ppm: float,
    epoch: float,
    impact: float = 0.3,
    density: float = 1.0,
    *,
    swing: Swing | None = None,
) -> Planet:
    """A planet with this depth at mid-transit, around a star of this density in solar units.

    The period, the epoch and the swing of the transit times are in days.
    """
    if not (period > 0 and 0 < depth_ppm < 5e5 and 0 <= impact < 1 and np.isfinite(period + epoch)):
        raise SettingsError(
            "a planet needs a positive period, a depth between 0 and 500000 ppm, a finite epoch "
            "and an impact parameter from 0 to below 1"
        )
    if swing and not (
        0 <= swing.amplitude < period / 4 and 0 < swing.period < np.inf and np.isfinite(swing.epoch)
    ):
        raise SettingsError(
            "a planet's swing needs an amplitude from 0 to below a quarter of the orbit, "
            "a positive period and a finite epoch"
        )
    depth = depth_ppm * 1e-6
    orbit_size = float(Star(density, 0.0, np.nan, np.nan, "settings").orbit_size(period))
    if orbit_size < 1 + 1.2 * np.sqrt(depth):
        raise SettingsError(f"a planet with a period of {period:g} d would touch its star")
    planet = Planet(period, epoch, np.sqrt(depth), impact, orbit_size, swing=swing)
    for _ in range(12):  # limb darkening makes the depth differ from the area ratio
        planet = replace(planet, radius_ratio=planet.radius_ratio * np.sqrt(depth / planet.depth))
    return planet


def simulate(
    mission: str = "kepler",
    planets: Sequence[Planet] = (),
    *,
    days: float | None = None,
    cadence_seconds: float | None = None,
    white_ppm: float | None = None,
    spots_ppm: float = 1000.0,
    rotation_days: float = 12.0,
    granulation_ppm: float = 40.0,
    outlier_fraction: float = 0.002,
    gaps: bool = True,
    seed: int = 0,
) -> Simulation:
    """Observe a Sun-like star. Amplitudes are standard deviations; None follows the mission."""
    sampling = MISSIONS[mission]
    if cadence_seconds is not None:
        cadence = cadence_seconds / 86400
        white = sampling.white_ppm * np.sqrt(sampling.cadence / cadence)
        sampling = replace(sampling, cadence=cadence, white_ppm=white)
    count = (sampling.days if days is None else days) / sampling.cadence
    if not 2 <= count <= MOST_CADENCES:
        raise SettingsError(f"a simulation holds 2 to {MOST_CADENCES:,} cadences, not {count:,.0f}")
    elapsed = sampling.cadence * np.arange(int(count))
    time = sampling.start + elapsed
    white = 1e-6 * (sampling.white_ppm if white_ppm is None else white_ppm)

    rng = np.random.default_rng(seed)
    flux = 1 + _variability(
        len(time), sampling.cadence, spots_ppm, rotation_days, granulation_ppm, rng
    )
    for planet in planets:
        flux *= 1 + planet.flux(time, sampling.cadence)
    flux += white * (rng.normal(size=len(time)) + _outliers(len(time), outlier_fraction, rng))
    seen = _observed(elapsed, sampling, rng) if gaps else slice(None)
    return Simulation(f"Simulated {seed}", sampling, time[seen], flux[seen], white, tuple(planets))


def _variability(
    count: int,
    cadence: float,
    spots_ppm: float,
    rotation_days: float,
    granulation_ppm: float,
    rng: np.random.Generator,
) -> Floats:
    """A Gaussian process: damped oscillators at the rotation and its harmonic, and granulation."""
    length = 1 << int(count + min(8 * rotation_days / cadence, count * 8)).bit_length()  # no wrap
    frequency = np.fft.rfftfreq(length, cadence)

    def oscillator(ppm: float, centre: float, quality: float) -> Floats:
        x = frequency / centre
        shape = 1 / ((1 - x**2) ** 2 + (x / quality) ** 2)
        return (1e-6 * ppm) ** 2 * shape / (np.pi * quality * centre * cadence)

    spots = oscillator(0.9 * spots_ppm, 1 / rotation_days, 8)
    spots += oscillator(0.44 * spots_ppm, 2 / rotation_days, 8)
    spots /= 1 + (frequency * rotation_days / 4) ** 2  # a turning disc has few harmonics
    power = spots + oscillator(granulation_ppm, _GRANULATION_FREQUENCY, 0.5**0.5)
    return np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * np.sqrt(power))[:count]


def _outliers(count: int, fraction: float, rng: np.random.Generator) -> Floats:
    """Single cadences off by 4σ or more; most are bright, as cosmic rays are."""
    size = (4 + rng.exponential(4, count)) * np.where(rng.random(count) < 0.8, 1, -1)
    return size * (rng.random(count) < fraction)


def _observed(elapsed: Floats, mission: Mission, rng: np.random.Generator) -> Booleans:
    downlink = elapsed % mission.downlink_every > mission.downlink_every - 1
    return ~downlink & (rng.random(len(elapsed)) > _LOST_FRACTION)
