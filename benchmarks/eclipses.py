"""Seeded planets and eclipsing binaries from batman, on simulated stars, with their truth."""

from dataclasses import dataclass, replace
from functools import partial

import batman
import numpy as np
from common import Host, from_transit

from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.pipeline import search_lightcurve
from transitsig.simulation import simulate

BINARY_KINDS = ("equal", "unequal", "eccentric", "grazing")
# Mission, days observed, and the range of periods.
SURVEYS = (("tess", 27.4, (1.2, 7.0)), ("kepler", 370.0, (2.0, 60.0)))
MEASURABLE_SNR = 6.0
STELLAR_DEPTH = 0.09  # on the Sun, a body of 30 Earth radii


@dataclass(frozen=True)
class System:
    """A companion of a Sun-like star. It is dark unless given a surface brightness."""

    period: float
    epoch: float
    radius_ratio: float
    impact: float
    limb_darkening: tuple[float, float]
    eccentricity: float = 0.0
    periastron: float = 90.0  # degrees
    brightness: float = 0.0  # of its surface, relative to the star's
    share: float = 1.0  # of the aperture's light that the pair gives

    def dip(self, time: np.ndarray, exposure: float) -> np.ndarray:
        star = batman.TransitParams()
        star.per, star.t0, star.rp = self.period, self.epoch, self.radius_ratio
        star.a = Host(mass=1 + self.radius_ratio * (self.brightness > 0)).orbit_size(self.period)
        star.ecc, star.w = self.eccentricity, self.periastron
        star.limb_dark, star.u = "quadratic", list(self.limb_darkening)
        distance = star.a * (1 - star.ecc**2) / (1 + star.ecc * np.sin(np.radians(star.w)))
        star.inc = np.degrees(np.arccos(self.impact / distance))
        # batman puts its first and last sample on the ends of exp_time, not half a step inside.
        count = 11 if exposure > 0.01 else 1
        samples = {"supersample_factor": count, "exp_time": exposure * (count - 1) / count}
        model = batman.TransitModel(star, time, **samples)
        dip = model.light_curve(star) - 1
        light = self.brightness * self.radius_ratio**2
        if light:
            star.t_secondary, star.fp = model.get_t_secondary(star), light
            model = batman.TransitModel(star, time, transittype="secondary", **samples)
            dip += model.light_curve(star) - 1 - light
        return self.share * dip / (1 + light)

    @property
    def depth(self) -> float:
        return -float(self.dip(np.array([self.epoch]), 0.0)[0])

    @property
    def duration(self) -> float:
        """First to last contact, read off the light curve."""
        reach = 2 * Host().central_duration(self.period) * (1 + self.radius_ratio)
        offset = np.linspace(-1, 1, 20001) * min(reach, self.period / 5)
        return float(np.ptp(offset[self.dip(self.epoch + offset, 0.0) < -1e-14]))


@dataclass(frozen=True)
class Observation:
    system: System
    lightcurve: LightCurve
    snr: float  # of the whole signal, against the white noise
    has_sign: bool  # the data hold measurable evidence of a stellar companion


def planet(
    number: int, snr_range: tuple[float, float], eccentric: bool = False, seed: int = 0
) -> Observation:
    """Up to 1.7 Jupiter radii, at any impact to 0.95."""
    rng = np.random.default_rng([seed, number, 0])
    system = _orbit(number, rng, _log_uniform(rng, 0.012, 0.17), rng.uniform(0, 0.95))
    if eccentric and system.period > 3:
        system = replace(system, eccentricity=rng.uniform(0, 0.4), periastron=rng.uniform(0, 360))
    return _observe(system, number, rng, _log_uniform(rng, *snr_range))


def binary(number: int, kind: str, seed: int = 0) -> Observation:
    """Half are blended with a brighter star, which makes their eclipses as shallow as planets'."""
    rng = np.random.default_rng([seed, number, 1 + BINARY_KINDS.index(kind)])
    twins = kind == "equal" or (kind != "unequal" and rng.random() < 0.4)
    ratio = rng.uniform(0.93, 1) if twins else rng.uniform(0.15, 0.85)
    impact = rng.uniform(1, 1 + 0.85 * ratio) if kind == "grazing" else rng.uniform(0, 1)
    share = _log_uniform(rng, 0.005, 0.3) if rng.random() < 0.5 else 1.0
    system = replace(_orbit(number, rng, ratio, impact), brightness=ratio**1.8, share=share)
    system = replace(system, period=max(system.period, 1.6))
    if kind == "eccentric":
        eccentricity = _log_uniform(rng, 0.005, 0.5 if system.period > 4 else 0.15)
        system = replace(system, eccentricity=eccentricity, periastron=rng.uniform(0, 360))
    return _observe(system, number, rng, _log_uniform(rng, 20, 1500))


def search(observation: Observation) -> np.ndarray:
    """The candidates table of a blind search."""
    settings = Settings(period_max=min(150, observation.lightcurve.baseline / 2), threads=1)
    return search_lightcurve(observation.lightcurve, settings).tables["candidates"]


def is_at_true_period(row: np.void, system: System) -> bool:
    return bool(abs(row["period_days"] / system.period - 1) < 0.01)


def matching_row(rows: np.ndarray, system: System) -> np.void | None:
    """The significant row at the system's period and epoch."""
    for row in rows[rows["disposition"] != "not_significant"]:
        late = from_transit(row["epoch"], system.period, system.epoch)
        if is_at_true_period(row, system) and abs(late) < row["duration_hours"] / 24:
            return row
    return None


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _orbit(number: int, rng: np.random.Generator, ratio: float, impact: float) -> System:
    period = _log_uniform(rng, *SURVEYS[number % 2][2])
    limb_darkening = (rng.uniform(0.22, 0.55), rng.uniform(0.15, 0.32))
    return System(period, rng.uniform(0, period), ratio, impact, limb_darkening)


def _observe(system: System, number: int, rng: np.random.Generator, snr: float) -> Observation:
    """The star is made as faint as this SNR needs."""
    mission, days, _ = SURVEYS[number % 2]
    observe = partial(simulate, mission, days=days, seed=int(rng.integers(2**31)))
    sampling = observe()
    time, exposure = sampling.time, sampling.mission.cadence
    system = replace(system, epoch=system.epoch + time[0])
    dip = system.dip(time, exposure)
    white = min(float(np.linalg.norm(dip)) / snr, 0.02)
    star = observe(white_ppm=1e6 * white, granulation_ppm=min(40, 3e5 * white))
    flux = star.flux * (1 + dip)

    secondary = dip * (abs(from_transit(time, system.period, system.epoch)) > 0.2 * system.period)
    alternation = (dip - system.dip(time + system.period / 2, exposure)) / 2
    weakest = min(np.linalg.norm(secondary), np.linalg.norm(alternation))
    has_sign = weakest / white > MEASURABLE_SNR or system.depth > STELLAR_DEPTH
    lightcurve = replace(star, flux=flux).lightcurve()
    return Observation(system, lightcurve, float(np.linalg.norm(dip) / white), bool(has_sign))
