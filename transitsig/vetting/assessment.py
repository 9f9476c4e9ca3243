"""Fit one signal, weigh the hypotheses, and name the one that wins."""

import math
from dataclasses import asdict, dataclass, replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.lightcurve import LightCurve
from transitsig.core.limb_darkening import limb_darkening
from transitsig.core.star import UNKNOWN_STAR, Star
from transitsig.detect.detection import Detection
from transitsig.detect.harmonics import plain_eclipse
from transitsig.detect.posterior import NO_JITTER, Posterior
from transitsig.detect.train_kernel import FREQUENCY
from transitsig.events.matched_filter import Events
from transitsig.fit.describe import describe_fit
from transitsig.fit.result import TransitFit
from transitsig.fit.solution import Solution, fit_transits
from transitsig.fit.timing import Schedule, every_orbit, observed
from transitsig.vetting import binaries
from transitsig.vetting.artefacts import ln_defect_odds, ln_variability_odds
from transitsig.vetting.flags import SHORT_DURATION, SIGNIFICANT, Case, fired_flags
from transitsig.vetting.periods import (
    allowed_periods,
    likeliest_fraction,
    longest_multiple,
    seen_transits,
)
from transitsig.vetting.rows import Verdict, winner
from transitsig.vetting.secondary import Feature, other_features
from transitsig.vetting.spacecraft import centroid_shift, instrumental_offset, suspect_events
from transitsig.vetting.transits import fitted_transits, unfitted_transits

_FAINT = 0.3  # of the mean depth; a fainter companion is for the search for secondaries to find
_MOSTLY = 0.7
_VARYING_BINARY = 0.3
_MISFIT = 2.0  # in depth; no planet is fitted so badly
_FITTABLE_SNR = 15.0  # of a secondary; the template would make a stronger one too shallow


@dataclass(frozen=True)
class Assessment:
    fit: TransitFit
    verdict: Verdict
    transits: dict[str, Floats]  # the columns of `Transit`
    eclipses: tuple[Solution, ...] = ()  # the transit, and any secondary that is significant


def schedule_of(posterior: Posterior, template: Floats) -> Schedule:
    times, delays = posterior.schedule(template)
    period, epoch = template[:2].tolist()
    numbers = np.rint((times - epoch) / period).astype(np.int64)
    return Schedule(period, epoch, numbers, delays, float(template[FREQUENCY]))


def unfitted(posterior: Posterior, detection: Detection, lightcurve: LightCurve) -> Assessment:
    """The search's own values, for a peak that nobody will follow up."""
    events, duration = posterior.events, detection.ephemeris.duration
    schedule = observed(events, schedule_of(posterior, detection.template), duration)
    transits = unfitted_transits(events, lightcurve, schedule, duration)
    time_width, stretch_width = detection.widths
    weight = np.fmax(transits["depth_err_ppm"] ** -2, 1e-300)
    fit = TransitFit.of(
        schedule.covariance(weight / weight.sum() / time_width**2, duration),
        period_days=schedule.period,
        epoch=schedule.epoch,
        duration_hours=24 * duration,
        duration_err_hours=24 * duration * stretch_width,
        depth_ppm=1e6 * detection.depth,
        depth_err_ppm=weight.sum() ** -0.5,
    )
    return Assessment(fit, Verdict(disposition="not_significant"), transits)


def assess(
    posterior: Posterior,
    detection: Detection,
    lightcurve: LightCurve,
    start: Solution | None = None,
    held: bool = False,
) -> Assessment:
    """The fit, the verdict and the transits of a signal. The data hold no other signal.

    The period may come out as a multiple of the search's, but a planet's stays within the limits.
    `start` is an earlier fit. With `held` the times stay those of the detection.
    """
    posterior = _without_intruders(posterior, detection)
    events, star = posterior.events, posterior.plan.star
    mission = max(lightcurve.segments, key=lambda part: len(part.time) * part.cadence).mission
    darkening = limb_darkening(star.teff, star.logg, mission)

    def fit(schedule: Schedule, like: Solution) -> Solution:
        return fit_transits(events, schedule, like.duration, like.depth, darkening)

    if start:
        solution = fit(start.schedule, start)
    else:
        schedule, duration = (
            schedule_of(posterior, detection.template),
            detection.ephemeris.duration,
        )
        # Ramps beside gaps would draw the transits away, each to wherever it fits best.
        suspect = suspect_events(
            events, lightcurve, observed(events, schedule, duration).times, duration
        )
        gathered = len(suspect) > 4 and suspect.mean() > _MOSTLY > 2 * _suspect_time(
            events, lightcurve, duration
        )
        schedule = replace(schedule, held=held or bool(gathered))
        solution = fit_transits(events, schedule, duration, detection.depth, darkening)
    multiple = longest_multiple(solution)
    if not held and 1 < multiple <= posterior.prior.highest_period / solution.schedule.period:
        first = solution.schedule.numbers[seen_transits(solution)][0]
        solution = fit(solution.schedule.from_transit(int(first), multiple), solution)
    chosen, open_periods = solution, allowed_periods(replace(posterior, jitter=NO_JITTER), solution)
    if not held and (parts := likeliest_fraction(posterior, solution, *open_periods)) > 1:
        line = solution.schedule
        solution = fit(
            replace(line, period=line.period / parts, numbers=line.numbers * parts), solution
        )

    odd_even = binaries.odd_and_even(solution)
    # Two unlike events say nothing of a period: they may as well be two planets' single transits.
    if odd_even.alternates and np.count_nonzero(solution.depths.weight) > 2 and not held:
        deeper = int(odd_even.odd_depth_ppm > odd_even.even_depth_ppm)
        others = solution.depths.only(solution.schedule.numbers % 2 != deeper)
        has_companion = others.widened().snr > SIGNIFICANT and others.mean > _FAINT * solution.depth
        doubled = replace(solution.schedule, free=False).from_transit(deeper, 2)
        solution = fit(replace(doubled, delays=doubled.delays * bool(doubled.frequency)), solution)
        odd_even = odd_even if has_companion else binaries.odd_and_even(solution)
    elif np.count_nonzero(solution.depths.weight) <= 2:
        odd_even = replace(odd_even, odd_even_depth_sigma=math.nan)
    posterior = replace(posterior, jitter=NO_JITTER)
    if solution is not chosen:
        open_periods = allowed_periods(posterior, solution)
    assessment = _weigh(posterior, detection, lightcurve, solution, odd_even, *open_periods)
    period, slack = assessment.fit.period_days, assessment.fit.period_err_days
    inside = (
        posterior.prior.lowest_period - slack <= period <= posterior.prior.highest_period + slack
    )
    if inside or held or assessment.verdict.disposition == "eclipsing_binary":
        return assessment
    # The row stays at the search's period, and names the one that the fit would rather have.
    bound = assess(posterior, detection, lightcurve, held=True)
    flags = ",".join(
        dict.fromkeys([*filter(None, bound.verdict.flags.split(",")), "ambiguous_period"])
    )
    verdict = replace(
        assessment.verdict,
        flags=flags,
        allowed_periods_days=f"{period:.5f}",
        allowed_period_probabilities="1",
    )
    return replace(bound, verdict=verdict, eclipses=assessment.eclipses)


def _weigh(
    posterior: Posterior,
    detection: Detection,
    lightcurve: LightCurve,
    solution: Solution,
    odd_even: binaries.OddEven,
    periods: Floats,
    chances: Floats,
) -> Assessment:
    events, nearby, depths = posterior.events, solution.nearby, solution.depths
    period, duration = solution.schedule.period, solution.duration
    fit, star = describe_fit(solution, posterior), posterior.plan.star
    rest = events.with_weighted(nearby.residual / events.inverse_variance(nearby.duration))
    secondary, bump = other_features(replace(posterior, events=rest), solution)
    eclipses: tuple[Solution, ...] = (solution,)
    weighed_secondary, is_twin = np.zeros(len(events.bins)), False
    if secondary.sigma > SIGNIFICANT - 1 and secondary.snr > SIGNIFICANT + 1:
        second, secondary = _fit_secondary(replace(posterior, events=rest), solution, secondary)
        weighed_secondary, is_twin = second.nearby.weighed, _is_twin(solution, second, secondary)
        eclipses += (second,) * (secondary.sigma > SIGNIFICANT)

    transits = fitted_transits(events, lightcurve, solution)
    suspect_time = _suspect_time(events, lightcurve, duration)
    offset = instrumental_offset(lightcurve, period)
    ln_defects = ln_defect_odds(
        events, solution, detection.ln_false_alarms, transits["suspect"], suspect_time,
        offset < 1,
    )  # fmt: skip
    ln_variability, sinusoid_ratio = ln_variability_odds(
        events, solution, weighed_secondary, bump, detection.ln_trials
    )
    duration_ratio = duration / (star.central_duration(period) * (1 + fit.radius_ratio))
    host = _believable(star, period, float(duration_ratio))
    occultation, centroid = (
        binaries.occultation_limit(solution, host),
        centroid_shift(lightcurve, solution),
    )
    ln_binary = binaries.ln_binary_odds(
        solution,
        host,
        odd_even,
        Feature() if is_twin or sinusoid_ratio > _MOSTLY else secondary,
        occultation,
        centroid,
    )
    # A close binary varies at its own period, so it also explains what a variable star does.
    ln_binary += max(ln_variability + math.log(_VARYING_BINARY), 0)
    # Its eclipses may be so long that the filter leaves the fit only their sharpest part,
    # which may be a contact, far from their middle.
    varies = ln_variability > 0
    fall = plain_eclipse(events, solution.ephemeris, at_any_phase=varies)
    if fall > _MISFIT * solution.depth or (fall and varies):
        ln_binary = max(ln_binary, max(ln_variability, 0) - math.log(_VARYING_BINARY))
    # Defects come in any size, and at any phase of the spacecraft's cycle.
    ln_defects += max(ln_binary, 0) * (ln_defects > 0)

    shares = np.maximum(depths.each_snr, 0) ** 2
    shares /= max(shares.sum(), 1.0)
    numbers = Verdict(
        disposition=winner(ln_binary, max(ln_variability, ln_defects)),
        ln_bayes_binary=ln_binary,
        ln_bayes_variability=ln_variability,
        ln_bayes_defects=ln_defects,
        **asdict(odd_even) | binaries.shape_numbers(solution),  # type: ignore[arg-type]
        secondary_phase=secondary.phase,
        secondary_duration_hours=24 * secondary.duration,
        secondary_depth_ppm=1e6 * secondary.depth,
        secondary_depth_err_ppm=1e6 * secondary.depth_err,
        secondary_sigma=secondary.sigma,
        occultation_limit_ppm=1e6 * occultation,
        duration_ratio=float(duration_ratio),
        sinusoid_ratio=sinusoid_ratio,
        brightening_ratio=bump.snr / max(depths.snr, 1.0),
        strongest_event_share=float(shares.max()),
        depth_scatter_sigma=depths.scatter_sigma,
        timing_scatter_sigma=replace(
            solution.delays, design=solution.delays.design[:, :2]
        ).scatter_sigma,
        suspect_event_share=float(shares @ transits["suspect"]),
        instrumental_period_offset=offset,
        centroid_shift_sigma=centroid[0],
        centroid_offset_pixels=centroid[1],
        centroid_offset_err_pixels=centroid[2],
        allowed_periods_days=" ".join(f"{each:.5f}" for each in periods),
        allowed_period_probabilities=" ".join(f"{each:.3g}" for each in chances),
    )
    flags = fired_flags(Case(numbers, fit, star, bump.snr, is_twin))
    return Assessment(fit, replace(numbers, flags=flags), transits, eclipses)


def _without_intruders(posterior: Posterior, detection: Detection) -> Posterior:
    """Mask the strong dips that can be neither this signal's transits nor its secondaries.

    They are some other body's, and have power at every period.
    """
    events, noise = posterior.events, posterior.events.noise
    foreign = noise.strong & noise.usable
    if not foreign.any():
        return posterior
    times = posterior.transit_times(detection.template)
    at_transit = foreign[events.bins.time.searchsorted(times).clip(max=len(foreign) - 1)]
    if (
        detection.single_snr > events.tails.strong_snr
        or at_transit.sum() > detection.n_transits / 4
    ):
        foreign &= ~noise.strong_dips_at(events.bins.within(times, detection.ephemeris.duration))
        if np.count_nonzero(foreign[1:] > foreign[:-1]) > detection.n_transits / 4:
            return posterior
    if not foreign.any():
        return posterior
    return replace(
        posterior, events=Events(replace(noise, removed=noise.removed | foreign), events.quiet)
    )


def _suspect_time(events: Events, lightcurve: LightCurve, duration: float) -> float:
    """The chance that a transit with any data is a suspect one."""
    times = events.bins.time[::7] + 0.37 * events.series.step
    return max(float(suspect_events(events, lightcurve, times, duration).mean()), 0.01)


def _believable(star: Star, period: float, duration_ratio: float) -> Star:
    """The star, unless its header describes one that cannot have this orbit or transit."""
    impossible = star.orbit_size(period) < 1.5 or duration_ratio < SHORT_DURATION
    return replace(UNKNOWN_STAR, teff=star.teff) if impossible and star.source == "header" else star


def _fit_secondary(rest: Posterior, solution: Solution, dip: Feature) -> tuple[Solution, Feature]:
    primary = every_orbit(rest.events, solution.schedule)
    strong = dip.depth > _FITTABLE_SNR * dip.depth_err
    schedule = replace(
        primary, epoch=primary.epoch + dip.phase * primary.period, free=False, held=not strong
    )
    second = fit_transits(
        rest.events, schedule, dip.duration, dip.depth, solution.model.limb_darkening
    )
    if not strong:
        return second, dip
    depths = second.depths.widened()
    phase = (second.schedule.epoch - primary.epoch) / primary.period % 1
    return second, replace(
        dip, phase=phase, duration=second.duration, depth=depths.mean, depth_err=depths.error
    )


def _is_twin(solution: Solution, second: Solution, dip: Feature) -> bool:
    """Whether a secondary cannot be told from the primary, so that the period may be half."""
    first, other = solution.depths.widened(), second.depths.widened()
    depth_err = math.hypot(first.error, other.error, 0.02 * first.mean)
    late = abs(dip.phase - 0.5) * solution.schedule.period
    time_err = math.hypot(solution.delays.error, second.delays.error, 0.02 * solution.duration)
    alike = abs(first.mean - other.mean) < SIGNIFICANT * depth_err and late < SIGNIFICANT * time_err
    return bool(alike and dip.sigma > SIGNIFICANT and other.mean > first.mean / 2)
