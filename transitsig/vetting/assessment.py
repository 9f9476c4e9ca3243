"""Fit one signal, put it through the tests, and decide what it is."""

import math
from dataclasses import fields, replace
from typing import Any

import numpy as np

from transitsig.arrays import Booleans, Floats
from transitsig.inference.detection import Detection
from transitsig.inference.fit import Solution, describe_fit, fit_transits, template_solution
from transitsig.lightcurve import LightCurve
from transitsig.noise.events import Events
from transitsig.star import Star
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
from transitsig.vetting.periods import two_transit_periods
from transitsig.vetting.rows import Assessment, Transit, Verdict
from transitsig.vetting.spacecraft import centroid_shift, instrumental_offset, suspect_events

_TIMEABLE_SNR = 3.0


def assess(
    events: Events, detection: Detection, lightcurve: LightCurve, star: Star, significant: bool
) -> Assessment:
    """The fit, the verdict and the transits of a signal. `events` holds no other signal.

    When odd and even transits differ, the fit is of the deeper ones, at twice the period.
    """
    if not significant:
        solution = template_solution(events, detection.ephemeris, detection.depth)
        verdict = _verdict(disposition="not_significant")
        return Assessment(
            describe_fit(solution, star), verdict, _transits(events, solution, lightcurve)
        )

    solution = fit_transits(events, detection.ephemeris, detection.depth)
    odd_even = odd_even_numbers(solution)
    half = deeper_half(solution, odd_even)
    if half is not None:
        solution = fit_transits(events, half.ephemeris, half.depth)
    transits = _transits(events, solution, lightcurve)
    suspect = np.array([transit.suspect for transit in transits])
    case = _gather(events, solution, lightcurve, star, suspect, odd_even)
    flags = fired_flags(case)
    decided = disposition(case, flags)
    if decided == "candidate" and half is not None and half.has_companion:
        decided = "eclipsing_binary"
    verdict = replace(case.numbers, disposition=decided, flags=",".join(flags))
    return Assessment(case.fit, verdict, transits)


def _verdict(**known: Any) -> Verdict:
    blank = {field.name: "" if field.type is str else math.nan for field in fields(Verdict)}
    return Verdict(**(blank | known))


def _gather(
    events: Events,
    solution: Solution,
    lightcurve: LightCurve,
    star: Star,
    suspect: Booleans,
    odd_even: dict[str, float],
) -> Evidence:
    ephemeris, depths, times = solution.ephemeris, solution.depths, solution.schedule.times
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
        allowed_periods_days=" ".join(f"{period:.5f}" for period in _periods(events, solution)),
    )
    return Evidence(
        numbers=numbers,
        fit=fit,
        star=star,
        snr=snr,
        transits=len(times),
        snr_without_strongest=depths.without_strongest().snr,
        snr_without_suspects=depths.only(~suspect).snr,
        brightening_snr=bump.snr,
        secondary_is_twin=is_twin(events, solution, secondary),
    )


def _periods(events: Events, solution: Solution) -> Floats:
    weight = solution.depths.weight
    seen = solution.schedule.times[weight > 0.1 * weight.max()]
    if len(seen) != 2:
        return np.empty(0)
    return two_transit_periods(events, seen, solution.ephemeris.duration, solution.model.depth[0])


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
