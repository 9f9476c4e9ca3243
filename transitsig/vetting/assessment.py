"""Fit one signal, put it through the tests, and decide what it is."""

import math
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from transitsig.core.lightcurve import LightCurve
from transitsig.core.star import Star
from transitsig.inference.detection import Detection
from transitsig.inference.fit import Solution, describe_fit, fit_transits, template_solution
from transitsig.noise.events import Events
from transitsig.vetting.binaries import (
    deeper_half,
    fitted_secondary,
    is_twin,
    occultation_limit,
    odd_even_numbers,
    shape_numbers,
)
from transitsig.vetting.features import brightening, secondary_eclipse
from transitsig.vetting.flags import Evidence, disposition, fired_flags
from transitsig.vetting.fold import Fold
from transitsig.vetting.periods import allowed_periods, longest_ephemeris
from transitsig.vetting.rows import Assessment, Transit, Verdict
from transitsig.vetting.spacecraft import (
    MOSTLY_SEEN,
    centroid_shift,
    instrumental_offset,
    suspect_events,
)

_TIMEABLE_SNR = 3.0


def assess(
    events: Events,
    detection: Detection,
    lightcurve: LightCurve,
    star: Star,
    significant: bool,
    period_limits: tuple[float | None, float | None] = (None, None),
) -> Assessment:
    """The fit, the verdict and the transits of a signal. `events` holds no other signal.

    The period may come out as a multiple of the search's, but a candidate's stays within
    `period_limits`, which are those that the user gave.
    """

    def is_allowed(period: float) -> bool:
        return (period_limits[0] or 0) <= period <= (period_limits[1] or math.inf)

    def searched() -> Solution:
        return template_solution(events, detection.ephemeris, detection.depth)

    if not significant:
        solution, verdict = searched(), _verdict(disposition="not_significant")
        return Assessment(
            describe_fit(solution, star), verdict, _transits(events, solution, lightcurve)
        )

    first = fit_transits(events, detection.ephemeris, detection.depth)
    solution, transits, case = _vet(events, first, lightcurve, star)
    longest = longest_ephemeris(solution)
    is_longer = longest.period > solution.ephemeris.period
    if disposition(case) == "candidate" and is_longer and is_allowed(longest.period):
        longer = fit_transits(events, longest, solution.model.depth[0])
        solution, transits, case = _vet(events, longer, lightcurve, star)

    decided = disposition(case)
    if decided == "candidate" and not is_allowed(case.fit.period_days):
        periods = case.numbers.allowed_periods_days or _as_text([case.fit.period_days])
        solution = first if is_allowed(first.ephemeris.period) else searched()
        numbers = replace(case.numbers, allowed_periods_days=periods)
        case = replace(case, numbers=numbers, fit=describe_fit(solution, star))
        transits = _transits(events, solution, lightcurve)
    verdict = replace(case.numbers, disposition=decided, flags=",".join(fired_flags(case)))
    return Assessment(case.fit, verdict, transits)


def _vet(
    events: Events, solution: Solution, lightcurve: LightCurve, star: Star
) -> tuple[Solution, tuple[Transit, ...], Evidence]:
    """When odd and even transits differ, the deeper ones are fitted again at twice the period."""
    odd_even = odd_even_numbers(solution)
    half = deeper_half(solution, odd_even)
    if half is not None:
        solution = fit_transits(events, half.ephemeris, half.depth)
    transits = _transits(events, solution, lightcurve)
    case = _gather(events, solution, lightcurve, star, transits, odd_even)
    return solution, transits, replace(case, has_companion=bool(half and half.has_companion))


def _as_text(periods: Iterable[float]) -> str:
    return " ".join(f"{period:.5f}" for period in periods)


def _verdict(**known: Any) -> Verdict:
    blank: dict[str, Any] = {
        field.name: "" if field.type is str else math.nan for field in fields(Verdict)
    }
    return Verdict(**(blank | known))


def _gather(
    events: Events,
    solution: Solution,
    lightcurve: LightCurve,
    star: Star,
    transits: tuple[Transit, ...],
    odd_even: dict[str, float],
) -> Evidence:
    ephemeris, depths = solution.ephemeris, solution.depths
    suspect = np.array([transit.suspect for transit in transits])
    whole = np.array([transit.coverage > MOSTLY_SEEN for transit in transits])
    fit, fold = describe_fit(solution, star), Fold(events, solution)
    secondary = fitted_secondary(events, solution, secondary_eclipse(fold))
    bump = brightening(fold)
    snr = max(depths.snr, 1.0)
    energies = np.maximum(depths.each_snr, 0) ** 2
    shares = energies / max(energies.sum(), 1.0)
    shift, offset, offset_err = centroid_shift(lightcurve, solution)
    central = star.central_duration(ephemeris.period) * (1 + fit.radius_ratio)
    numbers = _verdict(
        **odd_even,
        **shape_numbers(solution),
        secondary_phase=secondary.phase,
        secondary_duration_hours=24 * secondary.duration,
        secondary_depth_ppm=1e6 * secondary.depth,
        secondary_depth_err_ppm=1e6 * secondary.depth_err,
        secondary_sigma=secondary.sigma,
        occultation_limit_ppm=1e6 * occultation_limit(fit, star),
        duration_ratio=float(ephemeris.duration / central),
        sinusoid_ratio=fold.wave_ratio(snr**2),
        brightening_ratio=bump.snr / snr,
        strongest_event_share=float(shares.max()),
        depth_scatter_sigma=depths.scatter_sigma(),
        timing_scatter_sigma=solution.delays.scatter_sigma(),
        suspect_event_share=float(shares @ suspect),
        instrumental_period_offset=instrumental_offset(lightcurve, ephemeris.period),
        centroid_shift_sigma=shift,
        centroid_offset_pixels=offset,
        centroid_offset_err_pixels=offset_err,
        allowed_periods_days=_as_text(allowed_periods(events, solution)),
    )
    return Evidence(
        numbers=numbers,
        fit=fit,
        star=star,
        transits=len(transits),
        typical_snr=depths.only(whole).snr / math.sqrt(len(transits)),
        snr_without_strongest=depths.without_strongest().snr,
        snr_without_suspects=depths.only(~suspect).snr,
        brightening_snr=bump.snr,
        secondary_is_twin=is_twin(events, solution, secondary),
    )


def _transits(events: Events, solution: Solution, lightcurve: LightCurve) -> tuple[Transit, ...]:
    schedule, depths, delays = solution.schedule, solution.depths, solution.delays
    duration = solution.ephemeris.duration
    timed = (depths.each_snr > _TIMEABLE_SNR) & (delays.weight > (4 / duration) ** 2)
    measured = depths.weight > 0
    columns = {
        "number": schedule.numbers,
        "time": schedule.predicted + delays.values * timed,
        "time_err_days": np.where(timed, delays.weight, np.nan) ** -0.5,
        "timing_offset_minutes": np.where(timed, 1440 * delays.values, np.nan),
        "depth_ppm": np.where(measured, 1e6 * depths.values, np.nan),
        "depth_err_ppm": 1e6 * np.where(measured, depths.weight, np.nan) ** -0.5,
        "snr": depths.each_snr,
        "coverage": events.measure(schedule.times, duration)[2],
        "suspect": suspect_events(events, lightcurve, schedule.times, duration),
    }
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return tuple(Transit(**dict(zip(columns, row, strict=True))) for row in rows)
