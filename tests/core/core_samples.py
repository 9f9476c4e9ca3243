"""Stars to search, and ways to compare what is found with the truth."""

from dataclasses import replace

import numpy as np
import pytest

from transitsig import Settings, search
from transitsig.core.transit import Ephemeris
from transitsig.detect.posterior import Posterior
from transitsig.events.cleaning import events_of
from transitsig.pipeline import plan_search, search_lightcurve, whiten
from transitsig.simulation import MISSIONS, make_planet, simulate

CADENCE = MISSIONS["kepler"].cadence


class Learned:
    """A star whose noise is learned once. Signals are added afterwards, and do not change it."""

    def __init__(self, lightcurve, **options):
        self.settings = Settings(threads=1, **options)
        self.plan = plan_search(lightcurve, self.settings)
        self.noise = whiten(lightcurve, self.settings)
        self.events = events_of(self.noise)
        self.posterior = Posterior.of(self.events, self.plan)
        self.time, self.exposure = self.noise.bins.time, self.noise.bins.exposure[0]

    def planet(self, period, snr, phase=0.4, impact=0.3):
        """A planet whose expected SNR in this noise is `snr`."""
        orbit = {"epoch": self.time[0] + phase * period, "impact": impact}
        planet = make_planet(period, 100, **orbit, density=self.plan.star.density)
        for _ in range(2):  # the shape changes a little with the depth
            flux = planet.flux(self.time, self.exposure)
            depth = 1e6 * planet.depth * snr / np.sqrt(flux @ self.noise.precision.weigh(flux))
            planet = make_planet(period, depth, **orbit, density=self.plan.star.density)
        return planet

    def posterior_with(self, planet):
        signals = self.noise.signals - planet.flux(self.time, self.exposure)
        return Posterior.of(events_of(self.noise.with_signals(signals)), self.plan)


def changed(simulation, *changes):
    """The simulation with planets, or other relative changes of flux, multiplied in."""
    flux = simulation.flux
    for change in changes:
        if hasattr(change, "flux"):
            change = change.flux(simulation.time, simulation.mission.cadence)
        flux = flux * (1 + change)
    return replace(simulation, flux=flux)


def observed(simulation, keep):
    return replace(simulation, time=simulation.time[keep], flux=simulation.flux[keep])


def result_of(simulation, **options):
    return search_lightcurve(simulation.lightcurve(), Settings(threads=1, **options))


def rows_of(simulation, **options):
    return result_of(simulation, **options).candidates


def full_frames(seed, minutes=30, **star):
    """A sector of TESS's full frames, which is quick enough to search by the hundred."""
    return simulate("tess", cadence_seconds=60 * minutes, seed=seed, **star)


def with_snr(star, period, snr, epoch, **orbit):
    """A planet that would have this SNR if the star had only its white noise."""
    planet = make_planet(period, 1000, epoch, **orbit)
    dip = planet.flux(star.time, star.mission.cadence)
    return make_planet(period, 1000 * snr * star.white / np.linalg.norm(dip), epoch, **orbit)


def search_arrays(simulation, **options):
    """The public search of a Sun-like star's times and fluxes."""
    return search(simulation.arrays, Settings(**{"threads": 1, "stellar_density": 1} | options))


def significant(rows):
    return rows[rows["disposition"] != "not_significant"]


def planets_in(rows):
    return rows[rows["disposition"] == "candidate"]


def assert_alone(rows, period):
    """The only candidate, which has this period."""
    assert list(planets_in(rows)["period_days"]) == [pytest.approx(period, rel=4e-3)], summary(rows)
    return planets_in(rows)[0]


def assert_share(outcomes, least):
    """Of seeded draws that come out right. Each outcome is an empty string, or what went wrong."""
    wrong = [f"draw {draw}:\n{each}" for draw, each in enumerate(outcomes) if each]
    assert len(wrong) <= (1 - least) * len(outcomes) + 1e-9, "\n".join(
        [f"{len(wrong)} of {len(outcomes)} are wrong", *wrong[:4]]
    )


def unless_alone(rows, period):
    """An outcome for `assert_share`: right if the only candidate has this period."""
    right = list(planets_in(rows)["period_days"]) == [pytest.approx(period, rel=4e-3)]
    return "" if right else f"{period=:.4f}\n{summary(rows)}"


def ephemeris_of(row):
    return Ephemeris(row["period_days"], row["epoch"], row["duration_hours"] / 24)


def is_planet(found, planet, time):
    """Whether an ephemeris has the planet's period, and stays on its transits throughout."""
    offsets = found.offset(planet.ephemeris.times(time[0], time[-1]))
    return abs(found.period / planet.period - 1) < 0.01 and abs(offsets).max() < planet.duration


def rows_for(planet, rows, time):
    return [row for row in rows if is_planet(ephemeris_of(row), planet, time)]


def summary(rows):
    columns = ["period_days", "duration_hours", "depth_ppm", "snr", "log10_p_value", "disposition"]
    return "\n".join(rows[[*columns, "flags"]].pformat(max_width=-1, max_lines=-1))


def one_row_each(planets, rows, time):
    """The planets' rows, given that each has exactly one and nothing else is significant."""
    found = [rows_for(planet, significant(rows), time) for planet in planets]
    assert [len(own) for own in found] == [1] * len(planets), summary(rows)
    assert len(significant(rows)) == len(planets), summary(rows)
    return [own[0] for own in found]
