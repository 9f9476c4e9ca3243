"""The coarse scan with its refinement, against a search that tries everything."""

import numpy as np
import pytest
from core_samples import Learned, is_planet
from numpy.lib.stride_tricks import sliding_window_view

from transitsig.core.transit import Ephemeris
from transitsig.detect.scan import scan
from transitsig.detect.selection import best_detection
from transitsig.simulation import simulate

STARS, PLANETS_EACH = 10, 20
MISSIONS = {
    "kepler": ({"days": 180}, {"period_min": 2, "period_max": 90}),
    "tess": ({}, {"period_min": 0.5, "period_max": 13.2}),
}


def exhaustive_search(events, plan, time):
    """The template of highest SNR, with steps of a sixth of a duration in every transit's time."""
    best, span = (0.0, None), time[-1] - time[0]
    for duration in np.exp(np.arange(*np.log(plan.duration_range), np.log(1.25))):
        step = max(duration / 6, np.median(np.diff(time)) / 2)
        times = np.arange(time[0], time[-1] + plan.period_max + 2 * step, step)
        overlap, information, covered, _ = events.measure(times, duration)
        single = np.array([overlap, information, covered >= 0.5], dtype=np.float32)
        windows = sliding_window_view(single, int(plan.period_max / step) + 1, axis=1)
        periods = np.exp(np.arange(np.log(plan.period_min), np.log(plan.period_max), step / span))
        low, high = plan.duration_limits(periods)
        for period in periods[(low <= duration) & (duration <= high)]:
            starts = np.rint(np.arange(0, span, period) / step).astype(int)
            overlap, information, count = windows[:, starts, : int(period / step) + 1].sum(axis=1)
            snr = overlap / np.sqrt(information + 1e-9) * (count >= 2)
            if snr.max() > best[0]:
                best = snr.max(), Ephemeris(period, times[snr.argmax()], duration)
    return best[1]


def signals(mission):
    """Planets of SNR 8 at random, each with at least three whole transits in the data."""
    sampling, limits = MISSIONS[mission]
    for seed in range(STARS):
        lightcurve = simulate(mission, seed=seed, **sampling).lightcurve()
        star, rng = Learned(lightcurve, noise="gaussian", **limits), np.random.default_rng(seed)
        made = 0
        while made < PLANETS_EACH:
            period = np.exp(rng.uniform(*np.log([star.plan.period_min, star.plan.period_max])))
            planet = star.planet(period, 8, phase=rng.random(), impact=rng.uniform(0, 0.9))
            times = planet.ephemeris.times(star.time[0], star.time[-1])
            if (star.events.measure(times, planet.duration)[2] > 0.8).sum() >= 3:
                made += 1
                yield star, planet


def test_the_exhaustive_search_finds_a_planet():
    star, planet = next(signals("tess"))
    found = exhaustive_search(star.posterior_with(planet).events, star.plan, star.time)
    assert is_planet(found, planet, star.time)


@pytest.mark.parametrize("mission", MISSIONS)
def test_the_scan_finds_99_in_100_of_what_an_exhaustive_search_finds(mission):
    found, lost = 0, []
    for star, planet in signals(mission):
        posterior = star.posterior_with(planet)
        events, detection = posterior.events, best_detection(posterior, scan(posterior), "laplace")
        if is_planet(detection.ephemeris, planet, star.time):
            found += 1
        # The slow search has to run only where it could do better.
        elif is_planet(exhaustive_search(events, star.plan, star.time), planet, star.time):
            lost.append((planet.ephemeris, detection.ephemeris))
        assert len(lost) <= 0.01 * STARS * PLANETS_EACH, lost
    assert found > 0.9 * STARS * PLANETS_EACH
    assert found >= 0.99 * (found + len(lost)), lost
