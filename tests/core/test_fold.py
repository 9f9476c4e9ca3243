"""The fast fold against sums along straight lines."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import ndimage

from transitsig.detect import fold as folding

# The tree rounds a line to whole bins at each level, so it may stray from it by this much.
STRAY = 2


@st.composite
def samplings(draw, shortest=12):
    """A whole period of up to a few vectors' length, and which bins have data."""
    period = draw(st.integers(shortest, 140))
    length = period * draw(st.integers(3, 40)) + draw(st.integers(0, period - 1))
    seen = np.ones(length, dtype=bool)
    for _ in range(draw(st.integers(0, 4))):
        start = draw(st.integers(period, length - period - 1))
        seen[start : min(start + draw(st.integers(1, 12 * period)), length - period)] = False
    return period, seen, np.random.default_rng(draw(st.integers(0, 2**16)))


def fold(series, seen, shortest, longest, keep=1, evenly=False):
    """The sum, period and place of each line that is kept."""
    stretches = np.flatnonzero(np.diff(np.r_[0, seen, 0])).reshape(-1, 2) - [0, 1]
    space, hits = folding.workspace(len(series), shortest, longest + 1), np.empty((keep, 3))
    space.work[: len(series)] = series * seen
    folding.fold(space, stretches, shortest, longest, folding.NO_HIT, evenly, hits)
    return hits[hits[:, 0] > folding.NO_HIT].T


def line(period, place, length):
    bins = np.rint(place % period + period * np.arange(-1, length / period + 1)).astype(int)
    return bins[(bins >= 0) & (bins < length)]


@given(samplings())
def test_at_a_whole_period_the_fold_is_exact(sampling):
    period, seen, rng = sampling
    series = rng.integers(-20, 21, len(seen))
    series[rng.integers(period) :: period] += 300
    sums = [(series * seen)[phase::period].sum() for phase in range(period)]
    # With a slice for each drift, no neighbour takes the place of the whole period.
    total, found, place = fold(series, seen, period - 2, period + 2, keep=2000, evenly=True)
    exact = np.flatnonzero(found == period)[0]
    assert total[exact] == max(sums)
    assert place[exact] % period == np.argmax(sums)


@given(samplings())
def test_at_any_period_the_fold_collects_every_event_once(sampling):
    whole, seen, rng = sampling
    period, bins = whole + rng.random(), np.arange(len(seen))
    events = line(period, rng.uniform(0, period), len(seen))
    series = 100 * (abs(bins[:, None] - events).min(axis=1) <= STRAY)
    whole_events = [seen[max(at - STRAY, 0) : at + STRAY + 1].all() for at in events[1:-1]]
    total, _, _ = fold(series, seen, whole - 2, whole + 2)
    touched = sum(seen[max(at - STRAY, 0) : at + STRAY + 1].any() for at in events)
    assert 100 * sum(whole_events) <= total[0] <= 100 * touched


def smooth_noise(length, rng, width=3.0):
    """Single-event SNRs times 100, for events that are several bins long."""
    taps = np.exp(-((np.arange(-12, 13) / width) ** 2) / 2)
    return 100 * np.convolve(rng.normal(size=length + 24), taps / np.linalg.norm(taps), "valid")


def brute_force(series, shortest, longest):
    """The highest sum along any line. From one period to the next, the last event moves ½ bin."""
    best = -np.inf
    for period in np.arange(shortest, longest + 1, shortest / len(series) / 2):
        starts = np.rint(period * np.arange(len(series) / period)).astype(int)
        padded = np.r_[series, np.zeros(longest + 2)]
        best = max(best, padded[starts[:, None] + np.arange(int(period) + 1)].sum(axis=0).max())
    return best


@given(samplings(shortest=24))
def test_the_best_fold_is_the_one_that_brute_force_finds(sampling):
    whole, seen, rng = sampling
    assume(seen.sum() >= 8 * whole)  # of a few events, one that strays by a bin costs over 5%
    period, bins = whole + rng.random(), np.arange(len(seen))
    offset = (bins - rng.uniform(0, period) + period / 2) % period - period / 2
    series = (smooth_noise(len(seen), rng) / 2 + 400 * np.exp(-((offset / 4) ** 2) / 2)).round()
    (total,), (found,), (place,) = fold(series, seen, whole - 1, whole + 1)
    best = brute_force(series * seen, whole - 1, whole + 1)
    assert total == pytest.approx(best, rel=0.05)
    # The reported line is the tree's path made straight, and then rounded to whole bins.
    within_a_bin = ndimage.maximum_filter1d(series * seen, 3)
    assert within_a_bin[line(found, place, len(seen))].sum() > 0.95 * best


def test_the_kept_peaks_are_the_highest_and_lie_in_the_range():
    series, seen = smooth_noise(3000, np.random.default_rng(0)), np.ones(3000, dtype=bool)
    every, periods, _ = fold(series, seen, 100, 130, keep=20_000, evenly=True)
    few, kept, _ = fold(series, seen, 100, 130, keep=10)
    assert len(few) == 10
    assert few.max() == every.max()
    # A higher line is left out only if its last event is within a few bins of a kept peak's.
    higher = periods[every > few.min()]
    assert (abs(higher[:, None] - kept).min(axis=1) * 3000 / higher < 2 * 3.5).all()
    assert periods.min() == 100
    assert periods.max() == pytest.approx(131, abs=0.1)
    assert np.diff(np.sort(periods)).max() < 1.2 * 130 / 3000  # the last event moves by a bin
