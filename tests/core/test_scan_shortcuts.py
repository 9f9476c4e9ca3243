"""What spares a scan its work must leave it the same planets."""

from unittest.mock import Mock, patch

import numpy as np
import pytest
from core_samples import (
    Learned,
    assert_alone,
    assert_share,
    changed,
    ephemeris_of,
    full_frames,
    is_planet,
    observed,
    search_arrays,
    with_snr,
)
from hypothesis import given
from hypothesis import strategies as st

from transitsig import search
from transitsig.core.transit import Ephemeris
from transitsig.detect import anchors, jobs, scan
from transitsig.detect.fold import NO_HIT
from transitsig.detect.selection import refined_peaks
from transitsig.simulation import make_planet, simulate


@given(st.integers(0, 2**16), st.integers(40, 900), st.sampled_from([7, 4096]))
def test_the_best_line_through_an_anchor_is_the_one_that_brute_force_finds(seed, shortest, room):
    rng, stop = np.random.default_rng(seed), int(1.6 * shortest)
    stretches = np.sort(rng.choice(4000, 8, replace=False)).reshape(-1, 2)
    seen = np.concatenate([np.arange(first, last + 1) for first, last in stretches])
    series, place = np.zeros(4000 + 2 * stop), rng.choice(seen)
    series[seen] = 500 + 400 * np.sin(seen / 9) * np.sin(seen / 31)
    series, hits = series.astype(np.int16), np.empty((1, 3))
    with patch.object(anchors, "_LINES_AT_ONCE", room):
        anchors.follow_anchors(
            series, stretches, np.array([[place, shortest, stop]], float), 0, hits
        )

    def total(period, through):
        bins = np.rint(np.arange(through % period, 4000, period)).astype(int)
        return series[bins].sum()

    best = max(total(period, place) for period in np.arange(shortest, stop, shortest / 8000))
    ((found, period, middle),) = hits
    assert found > NO_HIT
    # A line that is half a bin off may lose or gain one event at the end of a stretch.
    assert found == pytest.approx(best, abs=900 + 0.02 * best)
    assert total(period, middle) == pytest.approx(found, abs=900)
    assert (middle - place) / period == pytest.approx(round((middle - place) / period), abs=1e-6)


@pytest.fixture(scope="module")
def seasons():
    star = full_frames(4, days=1500)
    return Learned(observed(star, (star.time - star.time[0]) % 730 < 27).lightcurve())


@pytest.mark.parametrize(("shortest", "longest"), [(1.5, 12), (19, 27)], ids=["seasons", "singles"])
def test_anchors_find_the_weak_planets_that_a_full_fold_finds(
    seasons, shortest, longest, monkeypatch
):
    follow = Mock(wraps=anchors.follow_anchors)
    monkeypatch.setattr(scan, "follow_anchors", follow)
    outcomes = []
    for period in np.geomspace(shortest, longest, 10):
        planet = seasons.planet(period, snr=9)
        posterior, snrs = seasons.posterior_with(planet), []
        for costly in (np.inf, 1e4):
            for module in (jobs, scan):
                monkeypatch.setattr(module, "COSTLY", costly)
            peaks = refined_peaks(posterior, scan.scan(posterior))
            snrs.append(posterior.measure(peaks.templates[:1]).snr[0])
        outcomes.append("" if snrs[1] > 0.97 * snrs[0] else f"{period=}, {snrs=}")
    assert follow.called
    assert_share(outcomes, 0.9)


def test_a_scan_ends_early_only_at_a_loud_peak():
    star = Learned(simulate("kepler", days=90, seed=2).lightcurve())
    for snr, whole in ((0.1, True), (7, True), (30, False)):
        planet = star.planet(6.3, snr)
        peaks = scan.scan(star.posterior_with(planet), whole=False)
        assert peaks.whole == whole
    loudest = Ephemeris(*peaks.templates[peaks.ln_bayes_factor.argmax(), :3])
    assert loudest.period == pytest.approx(6.3, rel=1e-3)


@pytest.mark.parametrize("impact", [0.9, 0.97])
@pytest.mark.parametrize("period", [2.9, 31.0])
def test_a_brief_transit_keeps_its_duration_though_the_scan_ends_at_a_long_one(period, impact):
    star = simulate("kepler", days=180, seed=5)
    planet = with_snr(star, period, 150, star.time[0] + 2, impact=impact)
    row = assert_alone(search_arrays(changed(star, planet)).candidates, period)
    assert row["duration_hours"] == pytest.approx(24 * planet.duration, rel=0.15)
    assert row["snr"] > 100


def test_a_white_dwarfs_planet_is_found_in_sectors_years_apart():
    sector = np.arange(0, 9, 2 / 1440)
    time = np.r_[sector, 400 + sector, 900 + sector]
    planet = make_planet(1.41, 100_000, 0.7, density=2.3e5)
    flux = np.random.default_rng(0).normal(1, 0.02, len(time)) + planet.flux(time, 2 / 1440)
    rows = search((time, flux), stellar_radius=0.0131, stellar_mass=0.518, threads=1).candidates
    assert is_planet(ephemeris_of(assert_alone(rows, 1.41)), planet, time)
