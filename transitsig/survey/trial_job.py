"""What a worker does for one injection: add a planet, search, and compare."""

import math
from dataclasses import astuple, dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Records
from transitsig.core.columns import cells_of, column, columns_of
from transitsig.core.lightcurve import LightCurve
from transitsig.core.orbit import Planet
from transitsig.core.settings import Settings
from transitsig.core.star import Star, describe_star
from transitsig.pipeline import search_lightcurve
from transitsig.readers.sources import read_lightcurve
from transitsig.results.result import records
from transitsig.survey.efficiency import EARTH_RADIUS, TYPICAL_IMPACT, Efficiency
from transitsig.survey.journal import pack
from transitsig.survey.population import Population, match, observed_transits, with_planet
from transitsig.survey.runner import Product
from transitsig.survey.star_job import collect_warnings
from transitsig.survey.stars import SurveyStar, digest
from transitsig.survey.tables import with_columns


@dataclass(frozen=True, kw_only=True)
class Trial:
    target: str = column("The star, as it is listed.")
    trial: int = column("The trial's number for this star, from 1.")
    outcome: str = column(
        "recovered; rejected (by vetting); alias; not_significant; missed; or failed."
    )
    reason: str = column("Why the trial failed.", "")
    period_days: float = column("Period of the injected planet.", math.nan)
    radius_earth: float = column("Its radius.", math.nan)
    epoch: float = column("One of its mid-transits, in input time.", math.nan)
    impact: float = column("Its impact parameter.", math.nan)
    duration_hours: float = column("Its transit, from first to last contact.", math.nan)
    depth_ppm: float = column("Its depth at mid-transit.", math.nan)
    n_transits: int = column("Its transits with a point in them.", 0)
    ttv_amplitude_minutes: float = column("Amplitude of the swing in its times.", math.nan)
    ttv_period_days: float = column("Period of that swing.", math.nan)
    expected_snr: float = column("Its SNR by the noise of the star without it.", math.nan)
    predicted_chance: float = column("Chance of finding it, by `sensitivity`.", math.nan)
    found_period_days: float = column("Period of the signal that matches it, if any.", math.nan)
    found_depth_ppm: float = column("That signal's depth.", math.nan)
    found_snr: float = column("Its SNR.", math.nan)
    found_p_value: float = column("Its p-value.", math.nan)
    found_disposition: str = column("Its disposition.", "")
    found_flags: str = column("Its vetting flags.", "")
    n_other_signals: int = column("Significant signals that are not the injected planet.", 0)

    def tables(self) -> dict[str, Records]:
        return {"injections": records(columns_of(Trial), [dict(cells_of(self))])}


@dataclass(frozen=True, slots=True)
class TrialTask:
    star: SurveyStar
    number: int
    population: Population

    @property
    def key(self) -> str:
        return f"{self.star.name}, trial {self.number}"

    def input_stamp(self) -> str:
        return digest(self.star.stamp, astuple(self.population))

    def output_stamp(self) -> str:
        return ""  # its one row is in the journal

    def failure(self, reason: str) -> dict[str, Records]:
        failed = Trial(target=self.star.name, trial=self.number, outcome="failed", reason=reason)
        return failed.tables()


def read_star(star: SurveyStar) -> tuple[LightCurve, Star]:
    lightcurve = read_lightcurve(list(star.inputs), star.search_settings)
    return lightcurve, describe_star(lightcurve.catalogue, star.settings)


class _Prepared(NamedTuple):
    """What no trial changes."""

    lightcurve: LightCurve
    star: Star
    settings: Settings
    sensitivity: Records | None  # of the search with no planet added


@lru_cache(maxsize=1)
def _prepare(star: SurveyStar, stamp: str) -> _Prepared:
    lightcurve, host = read_star(star)
    settings = replace(star.search_settings, null_trials=0)  # they change no trial's outcome
    sensitivity = search_lightcurve(lightcurve, settings).tables.get("sensitivity")
    if sensitivity is not None:
        own = {"target": star.name, "stellar_radius_solar": host.radius}
        columns = {name: np.full(len(sensitivity), value) for name, value in own.items()}
        sensitivity = with_columns(sensitivity, columns)
    return _Prepared(lightcurve, host, settings, sensitivity)


def run_trial(task: TrialTask) -> Product:
    with collect_warnings():
        lightcurve, star, settings, sensitivity = _prepare(task.star, task.star.stamp)
        # Seeded by the data, so that stars get different planets and a file's path plays no part.
        first_points = lightcurve.segments[0].flux[:64].tolist()
        seed = digest(settings.seed, task.number, first_points)
        rng = np.random.default_rng(int(seed, 16))
        planet = task.population.draw(lightcurve, star, settings, rng)
        result = search_lightcurve(with_planet(lightcurve, planet), settings)

    candidates, transits = result.tables["candidates"], observed_transits(lightcurve, planet)
    others = candidates["disposition"] != "not_significant"
    row, ratio = match(candidates, planet, transits)
    cells = {}
    if row is not None:
        others[row] = False
        names = ("period_days", "depth_ppm", "snr", "p_value", "disposition", "flags")
        cells = {f"found_{name}": candidates[name][row] for name in names}
    if planet.swing:
        cells["ttv_amplitude_minutes"] = 1440 * planet.swing.amplitude
        cells["ttv_period_days"] = planet.swing.period
    if sensitivity is not None:
        cells |= predict(planet, sensitivity)
    trial = Trial(
        target=task.star.name,
        trial=task.number,
        outcome=_outcome(cells.get("found_disposition"), ratio),
        period_days=planet.period,
        radius_earth=planet.radius_ratio * star.radius / EARTH_RADIUS,
        epoch=planet.epoch,
        impact=planet.impact,
        duration_hours=24 * planet.duration,
        depth_ppm=1e6 * planet.depth,
        n_transits=len(transits),
        n_other_signals=int(others.sum()),
        **cells,
    )
    once = {"sensitivity": sensitivity} if task.number == 1 and sensitivity is not None else {}
    return Product(pack(trial.tables() | once))


def predict(planet: Planet, sensitivity: Records) -> dict[str, float]:
    """`sensitivity` is for a typical chord, and the SNR grows with the root of the duration."""
    curves = Efficiency.of(sensitivity).at(np.zeros(1, int), np.array([planet.period]))
    typical = replace(planet, impact=TYPICAL_IMPACT)
    depth = 1e6 * planet.depth * math.sqrt(planet.duration / typical.duration)
    return {
        "expected_snr": depth / math.exp(curves.ln_noise[0]) if curves.window[0] else math.nan,
        "predicted_chance": curves.chance(depth)[0],
    }


def _outcome(disposition: str | None, period_ratio: float) -> str:
    if disposition is None:
        return "missed"
    if disposition == "not_significant":
        return disposition
    if period_ratio != 1:
        return "alias"
    return "recovered" if disposition == "candidate" else "rejected"
