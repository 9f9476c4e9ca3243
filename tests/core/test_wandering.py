"""Planets whose transits swing about a fixed period."""

import numpy as np
import pytest
from core_samples import assert_alone, changed, planets_in, search_arrays, significant, summary
from hypothesis import given, settings
from hypothesis import strategies as st

from transitsig.core.orbit import Swing
from transitsig.core.vectors import LANES
from transitsig.detect.chains import _LINK, _chain
from transitsig.simulation import make_planet, simulate

RANGE = {"period_min": 5, "period_max": 60}


def link_score(scores, start, length):
    places = start + np.floor(length * np.arange(_LINK) / _LINK + 0.5).astype(int)
    return sum(scores[place] for place in places if 0 <= place < len(scores))


def best_total(scores, low, high, penalty):
    """Of the chains that begin before the data and end after them, by plain recursion."""
    lengths, best = range(low, high + 1), {}  # by the end and the length of the last link
    for end in range(len(scores) + high):
        for length in lengths:
            start = end - length
            before = (
                max(best[start, old] - penalty * abs(old - length) for old in lengths)
                if start >= 0
                else 0
            )
            best[end, length] = before + link_score(scores, start, length)
    ends = ((end, n) for n in lengths for end in range(len(scores), len(scores) + n))
    return max(best[each] for each in ends)


@settings(max_examples=25)
@given(st.integers(_LINK, 70), st.integers(1, 6), st.integers(1, 40), st.integers(0, 2**16))
def test_the_best_chain_is_that_of_a_plain_dynamic_programme(low, spread, penalty, seed):
    rng, high = np.random.default_rng(seed), low + spread
    scores = rng.integers(-40, 30, rng.integers(3 * high, 7 * high))
    stride = (len(scores) + 2 * high + 2 * LANES) // LANES * LANES
    work = np.zeros((spread + 3, stride), dtype=np.int16)
    work[0, high : high + len(scores)], work[1] = scores, -(2**14)
    nodes = np.empty(len(scores) // low + 3, dtype=np.int64)
    total, count = _chain(work.ravel(), stride, len(scores), low, high, penalty, LANES, nodes)
    assert total == best_total(scores, low, high, penalty)

    # The nodes are those of a chain with that total. Its first link may have any length.
    nodes = nodes[:count][::-1]
    lengths = np.diff(nodes)
    rest = sum(link_score(scores, *link) for link in zip(nodes, lengths, strict=False))
    rest -= penalty * abs(np.diff(lengths)).sum()
    first = max(
        link_score(scores, nodes[0] - length, length) - penalty * abs(length - lengths[0])
        for length in range(max(low, nodes[0] + 1), high + 1)
    )
    assert first + rest == total


@pytest.fixture(scope="module")
def star():
    return simulate("kepler", days=720, seed=5)


def assert_swing(row, planet):
    swing, note = planet.swing, summary(row.table)
    for name, error, truth in [
        ("ttv_amplitude_minutes", "ttv_amplitude_err_minutes", 1440 * swing.amplitude),
        ("ttv_period_days", "ttv_period_err_days", swing.period),
        ("period_days", "period_err_days", planet.period),
    ]:
        assert abs(row[name] - truth) < 3.5 * row[error] < truth, (
            name,
            row[name],
            row[error],
            note,
        )
    late = (row["ttv_epoch"] - swing.epoch + swing.period / 2) % swing.period - swing.period / 2
    assert abs(late) < 3.5 * row["ttv_epoch_err_days"]
    assert abs(row["depth_ppm"] - 1e6 * planet.depth) < 3.5 * row["depth_err_ppm"], note
    assert abs(row["duration_hours"] - 24 * planet.duration) < 3.5 * row["duration_err_hours"], note


@pytest.mark.parametrize(("period", "amplitude"), [(10.9, 0.45), (21.3, 0.8)])
def test_a_deep_planet_comes_out_once_with_every_transit_timed(star, period, amplitude):
    planet = make_planet(period, 1500, 136.0, swing=Swing(amplitude, 610, 300.0))
    result = search_arrays(changed(star, planet), **RANGE)
    assert len(significant(result.candidates)) == 1, summary(result.candidates)
    assert_swing(assert_alone(result.candidates, period), planet)
    assert not len(result.table("single_transits"))

    times = planet.ephemeris.times(star.time[0], star.time[-1])
    times += planet.swing.delay(times)
    whole = [t for t in times if (abs(star.time - t) < planet.duration).sum() > 14]
    listed = result.table("transits")
    listed = listed[(listed["candidate"] == 1) & (listed["coverage"] > 0.5)]
    assert abs(np.subtract.outer(whole, np.array(listed["time"]))).min(axis=1).max() < 0.01
    assert (abs(planet.offset(np.array(listed["time"]))) < 4.5 * listed["time_err_days"]).all()


@pytest.mark.parametrize(("period", "amplitude"), [(8.3, 0.3), (12.7, 0.4), (17.9, 0.35)])
def test_a_planet_too_weak_to_see_singly_is_found_only_with_its_swing(star, period, amplitude):
    depth = 70 * (period / 8.3) ** (1 / 3)  # an SNR of about 14 in all
    planet = make_planet(period, depth, 136.0, swing=Swing(amplitude, 560, 250.0))
    row = assert_alone(search_arrays(changed(star, planet), **RANGE).candidates, period)
    assert_swing(row, planet)
    rigid = search_arrays(changed(star, planet), timing_variations="off", **RANGE).candidates
    assert rigid["snr"][0] < 0.7 * row["snr"]
    assert rigid["log10_p_value"][0] > row["log10_p_value"] + 3


def test_a_periodic_planet_has_no_swing_and_loses_little_to_the_search_for_one(star):
    star = changed(star, make_planet(12.7, 60, 136.0))
    on, off = (
        assert_alone(search_arrays(star, timing_variations=switch, **RANGE).candidates, 12.7)
        for switch in ("on", "off")
    )
    assert np.isnan([on["ttv_amplitude_minutes"], on["ttv_period_days"]]).all()
    assert on["ttv_perturber"] == 0
    assert 0 < on["log10_p_value"] - off["log10_p_value"] < np.log10(2)


@pytest.mark.parametrize(("outer", "named"), [(20.9, True), (27.1, False)])
def test_a_small_swing_is_measured_and_its_perturber_named(star, outer, named):
    beat = 1 / abs(2 / 20.9 - 1 / 10.1)
    inner = make_planet(10.1, 1500, 136.0, swing=Swing(8 / 1440, beat, 300.0))
    rows = search_arrays(changed(star, inner, make_planet(outer, 600, 140.0)), **RANGE).candidates
    first, second = sorted(planets_in(rows), key=lambda row: row["period_days"])
    assert_swing(first, inner)
    assert first["ttv_perturber"] == (second["candidate"] if named else 0)
    assert np.isnan(second["ttv_amplitude_minutes"])
