"""The stages of a search, in order.

files -> light curve -> noise model -> peaks -> candidates
       ingest        whiten          scan     score
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from transitsig.core.compiled import threads
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.core.star import describe_star
from transitsig.core.transit import Ephemeris
from transitsig.inference.removal import transit_cells
from transitsig.noise.cells import make_cells
from transitsig.noise.event_table import table_durations
from transitsig.noise.events import Events
from transitsig.noise.model import Noise
from transitsig.noise.roll import remove_roll
from transitsig.noise.whiten import learn_noise
from transitsig.readers.sources import read_lightcurve
from transitsig.results.result import SearchResult
from transitsig.results.tabulate import tabulate
from transitsig.scan import peaks as scanning
from transitsig.scan.peaks import Peaks
from transitsig.scan.plan import Plan, make_plan
from transitsig.signals import Progress, find_signals

_FULL_DATE = 2_400_000  # an epoch beyond this is a whole Julian date


def _quietly(task: str, done: float) -> None:
    """Show no progress."""


def search(
    source: Any, settings: Settings | None = None, progress: Progress = _quietly, **values: Any
) -> SearchResult:
    """Search one star for transits.

    `source` is a path, a list of paths, a catalogue name, a lightkurve light curve or collection,
    or a tuple of arrays (time, flux) or (time, flux, flux_err). Times are in days.

    Any field of `Settings` may be given as a keyword, which wins over `settings`:
    `period_min=2` or `period_min=48 * u.hour`. `progress` is called with a task's name and the
    share of it that is done.
    """
    settings = settings or Settings()
    settings = settings.updated(values) if values else settings
    progress("Reading", 0.0)
    return search_lightcurve(ingest(source, settings), settings, progress)


def search_lightcurve(
    lightcurve: LightCurve, settings: Settings, progress: Progress = _quietly
) -> SearchResult:
    with _stage(lightcurve, settings) as plan:
        progress("Learning the noise", 0.0)
        events = learn_events(lightcurve, plan, settings)
        peaks = _scan(events, plan, progress)
        findings = find_signals(lightcurve, events, peaks, plan, settings, progress)
    return tabulate(lightcurve, settings, findings)


def ingest(source: Any, settings: Settings) -> LightCurve:
    return read_lightcurve(source, settings)


def whiten(lightcurve: LightCurve, settings: Settings) -> Noise:
    with _stage(lightcurve, settings) as plan:
        return learn_events(lightcurve, plan, settings).noise


def scan(
    lightcurve: LightCurve, noise: Noise, settings: Settings, progress: Progress = _quietly
) -> Peaks:
    with _stage(lightcurve, settings) as plan:
        return _scan(Events(noise), plan, progress)


def score(
    lightcurve: LightCurve,
    noise: Noise,
    peaks: Peaks,
    settings: Settings,
    progress: Progress = _quietly,
) -> SearchResult:
    with _stage(lightcurve, settings) as plan:
        findings = find_signals(lightcurve, Events(noise), peaks, plan, settings, progress)
    return tabulate(lightcurve, settings, findings)


def plan_search(lightcurve: LightCurve, settings: Settings) -> Plan:
    plan = make_plan(lightcurve.baseline, describe_star(lightcurve.catalogue, settings), settings)
    cadence = min(segment.cadence for segment in lightcurve.segments)
    scanning.refuse_absurd_grid(plan, lightcurve.baseline, max(cadence, plan.longest_exposure))
    return plan


def learn_events(lightcurve: LightCurve, plan: Plan, settings: Settings) -> Events:
    segments = [remove_roll(segment) for segment in lightcurve.segments]
    cells = make_cells(segments, plan.longest_exposure)
    removed = np.zeros(len(cells.time), dtype=bool)
    for known in _masks(lightcurve, settings):
        times = known.times(cells.time[0], cells.time[-1])
        removed |= transit_cells(cells, times, known.duration, known.period)
    shortest, longest = plan.duration_range
    durations = table_durations(max(cells.exposure.min(), shortest), longest)
    return learn_noise(cells, removed, durations, settings.noise == "empirical", settings.seed)


def _masks(lightcurve: LightCurve, settings: Settings) -> Iterator[Ephemeris]:
    """The known signals. An epoch is in the input's own time scale, or a whole Julian date."""
    start = lightcurve.segments[0].time[0]
    for period, epoch, hours in settings.mask:
        if (epoch > _FULL_DATE) != (start > _FULL_DATE):
            if start > _FULL_DATE or np.isnan(lightcurve.time_offset):
                raise InputError(
                    f"the mask's epoch {epoch:.4f} is not on the scale of the data, which start at"
                    f" {start:.4f}; give it on that scale, or set time_offset"
                )
            epoch -= lightcurve.time_offset
        yield Ephemeris(period, epoch, hours / 24)


def _scan(events: Events, plan: Plan, progress: Progress) -> Peaks:
    return scanning.scan(events, plan, lambda done: progress("Scanning", done))


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _stage(lightcurve: LightCurve, settings: Settings) -> Iterator[Plan]:
    """Cap the threads, and name the star in any refusal."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # The matrices are small: BLAS threads would only contend with ours.
    with _libraries().limit(limits=1), threads(settings.threads or cores or 1):
        try:
            yield plan_search(lightcurve, settings)
        except InputError as error:
            raise InputError(f"{lightcurve.target}: {error}") from error
