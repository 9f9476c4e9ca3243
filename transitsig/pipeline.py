"""The stages of a search, in order.

files -> light curve -> noise model -> peaks -> candidates
       ingest        whiten          scan     score
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from transitsig.core.arrays import Floats
from transitsig.core.compiled import threads
from transitsig.core.errors import InputError
from transitsig.core.lightcurve import LightCurve
from transitsig.core.settings import Settings
from transitsig.core.star import Star, describe_star
from transitsig.core.transit import Ephemeris
from transitsig.detect import scan as scanning
from transitsig.detect.periodogram import periodogram
from transitsig.detect.plan import Plan, make_plan
from transitsig.detect.posterior import Posterior
from transitsig.detect.scan import Peaks
from transitsig.detect.targeted import Known
from transitsig.events.cleaning import events_of, learn_noise, learned_noise
from transitsig.events.matched_filter import Events
from transitsig.events.tabulation import table_durations
from transitsig.findings import gather_findings
from transitsig.noise.bins import make_bins
from transitsig.noise.model import Noise
from transitsig.noise.roll import remove_roll
from transitsig.readers.sources import read_lightcurve
from transitsig.results.result import SearchResult
from transitsig.results.tabulate import tabulate
from transitsig.signals import FirstScan, Progress

_MASK_MARGIN = 0.75  # durations on each side of a known transit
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
        lightcurve = _without_roll(lightcurve)

        def first_scan() -> tuple[Posterior, Peaks]:
            posterior = Posterior.of(learn_events(lightcurve, plan, settings), plan)
            return posterior, _scan(posterior, progress)

        return _score(lightcurve, first_scan, settings, progress)


def ingest(source: Any, settings: Settings) -> LightCurve:
    return read_lightcurve(source, settings)


def whiten(lightcurve: LightCurve, settings: Settings) -> Noise:
    with _stage(lightcurve, settings) as plan:
        return learned_noise(learn_events(_without_roll(lightcurve), plan, settings))


def scan(
    lightcurve: LightCurve, noise: Noise, settings: Settings, progress: Progress = _quietly
) -> Peaks:
    with _stage(lightcurve, settings) as plan:
        return _scan(Posterior.of(events_of(noise), plan), progress)


def score(
    lightcurve: LightCurve,
    noise: Noise,
    peaks: Peaks,
    settings: Settings,
    progress: Progress = _quietly,
) -> SearchResult:
    with _stage(lightcurve, settings) as plan:

        def first_scan() -> tuple[Posterior, Peaks]:
            return Posterior.of(events_of(noise), plan), peaks

        return _score(_without_roll(lightcurve), first_scan, settings, progress)


def full_periodogram(
    lightcurve: LightCurve, star: Star, settings: Settings
) -> tuple[Floats, Floats, Floats]:
    """Period, SNR and a rough ln B, for photometry that is as a search had it."""
    with _stage(lightcurve, settings, star) as plan:
        return periodogram(Posterior.of(learn_events(lightcurve, plan, settings), plan))


def plan_search(lightcurve: LightCurve, settings: Settings, star: Star | None = None) -> Plan:
    return make_plan(lightcurve, star or describe_star(lightcurve.catalogue, settings), settings)


def learn_events(lightcurve: LightCurve, plan: Plan, settings: Settings) -> Events:
    bins = make_bins(list(lightcurve.segments), plan.longest_spacing)
    removed = np.zeros(len(bins), dtype=bool)
    for period, epoch, hours in settings.mask:
        known = Ephemeris(period, _in_input_time(lightcurve, epoch, "mask"), hours / 24)
        # The margin gives way where it would swallow most of the orbit; the mask itself never does.
        reach = max(min(_MASK_MARGIN * known.duration, period / 4), known.duration / 2)
        removed |= bins.within(known.times(bins.time[0] - reach, bins.time[-1] + reach), reach)
    shortest, longest = plan.table_range
    durations = table_durations(max(bins.group_spacing.min(), shortest), longest)
    return learn_noise(bins, removed, durations, settings.noise == "empirical")


def _without_roll(lightcurve: LightCurve) -> LightCurve:
    return replace(lightcurve, segments=tuple(map(remove_roll, lightcurve.segments)))


def _in_input_time(lightcurve: LightCurve, epoch: float, setting: str) -> float:
    """An epoch is in the input's own time scale, or a whole Julian date."""
    start = lightcurve.segments[0].time[0]
    if (epoch > _FULL_DATE) == (start > _FULL_DATE):
        return epoch
    if start > _FULL_DATE or np.isnan(lightcurve.time_offset):
        raise InputError(
            f"the {setting}'s epoch {epoch:.4f} is not on the scale of the data, which start at"
            f" {start:.4f}; give it on that scale, or set time_offset"
        )
    return epoch - lightcurve.time_offset


def _scan(posterior: Posterior, progress: Progress) -> Peaks:
    return scanning.scan(posterior, lambda done: progress("Scanning", done), whole=False)


def _score(
    lightcurve: LightCurve, first_scan: FirstScan, settings: Settings, progress: Progress
) -> SearchResult:
    known = [
        Known(
            Ephemeris(period, _in_input_time(lightcurve, epoch, "ephemeris"), hours / 24), *errors
        )
        for period, epoch, hours, *errors in settings.ephemeris
    ]
    findings = gather_findings(lightcurve, first_scan, known, settings, progress)
    return tabulate(lightcurve, settings, findings)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small: BLAS threads would only contend with ours."""
    libraries = _libraries()
    busy = any(each.get_num_threads() != 1 for each in libraries.lib_controllers)
    return libraries.limit(limits=1) if busy else nullcontext()


@contextmanager
def _stage(lightcurve: LightCurve, settings: Settings, star: Star | None = None) -> Iterator[Plan]:
    """Cap the threads, and name the star in any refusal."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with _one_blas_thread(), threads(settings.threads or cores or 1):
        try:
            yield plan_search(lightcurve, settings, star)
        except InputError as error:
            raise InputError(f"{lightcurve.target}: {error}") from error
