"""The planets that an injection draws, and whether a search has found one."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats, Records
from transitsig.core.errors import InputError, SettingsError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.orbit import Planet, Swing
from transitsig.core.settings import Settings
from transitsig.core.star import Star
from transitsig.core.transit import Ephemeris
from transitsig.survey.efficiency import EARTH_RADIUS

_CLOSEST_ORBIT = 2.0  # stellar radii, for the default range of periods
_SHORTEST_PERIOD = 0.5
_LARGEST_SWING = 0.25  # of the period
_ALIASES = (2, 3, 1 / 2, 1 / 3)
_SHARE_OF_TRANSITS = 0.75  # of the observed ones, that a matching ephemeris must overlap


@dataclass(frozen=True)
class Population:
    """Uniform in ln period, ln radius, phase and impact parameter, on circular orbits."""

    period: tuple[float, float] | None = None  # days; None follows each star's search
    radius: tuple[float, float] = (0.5, 8.0)  # Earth radii
    ttv: tuple[float, float] | None = None  # minutes: the amplitude of a swing in transit times
    ttv_period: tuple[float, float] = (20.0, 100.0)  # orbits

    def __post_init__(self) -> None:
        for name, ends in asdict(self).items():
            if ends and not 0 < ends[0] < ends[1] < math.inf:
                raise SettingsError(
                    f"planet_{name} needs two positive limits, the smaller first, "
                    f"not {ends[0]:g} and {ends[1]:g}"
                )

    def periods(
        self, lightcurve: LightCurve, star: Star, settings: Settings
    ) -> tuple[float, float]:
        low, high = self.period or (
            settings.period_min or max(_SHORTEST_PERIOD, star.period_at(_CLOSEST_ORBIT)),
            settings.period_max or lightcurve.baseline / 2,
        )
        if not star.radius > 0:
            raise InputError(
                f"{lightcurve.target}: planets are sized against the star, whose radius is "
                "unknown; set stellar_radius"
            )
        if not low < high:
            raise InputError(f"{lightcurve.target}: no periods from {low:.3g} to {high:.3g} d")
        if star.orbit_size(low) <= 1:
            raise InputError(f"{lightcurve.target}: an orbit of {low:g} d is inside the star")
        if self.ttv and self.ttv[1] / 1440 > _LARGEST_SWING * low:
            raise InputError(
                f"{lightcurve.target}: a swing of {self.ttv[1]:g} minutes is over a quarter of an "
                f"orbit of {low:g} d; raise planet_period"
            )
        return low, high

    def draw(
        self, lightcurve: LightCurve, star: Star, settings: Settings, rng: np.random.Generator
    ) -> Planet:
        def between(ends: tuple[float, float]) -> float:
            return float(np.exp(rng.uniform(*np.log(ends))))

        period, radius = between(self.periods(lightcurve, star, settings)), between(self.radius)
        middle = float(lightcurve.segments[0].time[0]) + lightcurve.baseline / 2
        epoch = middle + period * rng.uniform(-0.5, 0.5)
        ratio = radius * EARTH_RADIUS / star.radius
        planet = Planet(period, epoch, ratio, rng.uniform(), float(star.orbit_size(period)))
        if not self.ttv:
            return planet
        amplitude, cycle = between(self.ttv) / 1440, period * between(self.ttv_period)
        return replace(planet, swing=Swing(amplitude, cycle, middle + cycle * rng.uniform()))


def with_planet(lightcurve: LightCurve, planet: Planet) -> LightCurve:
    """The planet blocks its share of whatever light there is."""
    segments = [
        replace(part, flux=part.flux + (1 + part.flux) * planet.flux(part.time, part.cadence))
        for part in lightcurve.segments
    ]
    return replace(lightcurve, segments=tuple(segments))


def observed_transits(lightcurve: LightCurve, planet: Planet) -> Floats:
    """Mid-times, on the mean ephemeris, of the transits that have a point in them."""
    ephemeris, time = planet.ephemeris, np.concatenate([part.time for part in lightcurve.segments])
    during = time[abs(planet.offset(time)) < planet.duration / 2]
    return planet.epoch + planet.period * np.unique(ephemeris.number(during))


def match(candidates: Records, planet: Planet, transits: Floats) -> tuple[int | None, float]:
    """The first row that is this planet, and its period over the planet's: 1, or an alias's."""
    for ratio in (1, *_ALIASES):
        for row, found in enumerate(candidates):
            period = found["period_days"]
            if len(transits) and abs(period / (ratio * planet.period) - 1) < 0.02:
                ephemeris = Ephemeris(period / max(ratio, 1), found["epoch"], 0)
                reach = max(planet.duration, found["duration_hours"] / 24) / 2
                reach += planet.swing.amplitude if planet.swing else 0
                if np.mean(abs(ephemeris.offset(transits)) < reach) > _SHARE_OF_TRANSITS:
                    return row, ratio
    return None, math.nan
