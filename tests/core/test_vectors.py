"""The hand-written vector loops against NumPy."""

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from transitsig.core import quads
from transitsig.core.vectors import LANES, dot, sliding_dots


@numba.njit
def compiled_dot(left, left_at, right, right_at, count):
    return dot(left, left_at, right, right_at, count)


@given(st.integers(0, 9), st.integers(0, 9), st.integers(0, 150), st.integers(0, 2**16))
@example(0, 0, 0, 0)
def test_dot_is_numpys_and_reads_nothing_beyond_its_terms(left_at, right_at, count, seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(2, count)) * 10 ** rng.uniform(-3, 3, (2, count))
    left, right = np.full((2, count + 40), np.nan)
    left[left_at:][:count], right[right_at:][:count] = terms
    rounding = 1e-14 * abs(terms[0]) @ abs(terms[1])
    assert (
        abs(compiled_dot(left, left_at, right, right_at, count) - terms[0] @ terms[1]) <= rounding
    )


@pytest.mark.parametrize("array", [np.ones(8)[::2], np.ones(4, "f4")], ids=["strided", "float32"])
def test_dot_refuses_arrays_that_it_would_misread(array):
    with pytest.raises(numba.TypingError):
        compiled_dot(array, 0, np.ones(4), 0, 4)


@numba.njit
def compiled_sliding_dots(taps, series, series_at, out):
    sliding_dots(taps, 1, series, series_at, len(taps) - 1, out, 2)


@given(st.integers(1, 80), st.integers(0, 9), st.integers(0, 2**16))
def test_sliding_dots_are_numpys_correlation(count, series_at, seed):
    rng = np.random.default_rng(seed)
    taps, series = rng.normal(size=count + 1), rng.normal(size=series_at + count + LANES - 1)
    out = np.zeros(LANES + 4)
    compiled_sliding_dots(taps, series, series_at, out)
    assert out == pytest.approx(np.pad(np.correlate(series[series_at:], taps[1:]), 2), abs=1e-12)


@numba.njit
def compiled_quads(values, count, factor, out):
    quad = quads.load(values, 1, count)
    quads.store(out, 1, (quad * quad - quad) * factor + (quads.zeros() + 1.0))
    return quads.total(quad), quads.lane(quad, 2)


@given(st.integers(-2, 6), st.integers(0, 2**16))
def test_quads_compute_as_numpy_and_load_nothing_beyond_their_count(count, seed):
    rng, taken = np.random.default_rng(seed), np.arange(4) < count
    terms = rng.normal(size=4) * taken
    out = np.zeros(6)
    summary = compiled_quads(np.r_[np.nan, np.where(taken, terms, np.nan)], count, 3.0, out)
    assert out == pytest.approx(np.pad((terms**2 - terms) * 3 + 1, 1))
    assert summary == pytest.approx((terms.sum(), terms[2]))


@numba.njit
def compiled_interpolation(table, places, out):
    quads.store(out, 0, quads.interpolate(table, quads.load(places, 0, 4), len(table) - 1 - 1e-9))


@given(st.lists(st.floats(-5, 15) | st.sampled_from([-np.inf, 9, 1e300]), min_size=4, max_size=4))
def test_quads_interpolate_as_numpy_and_stay_inside_the_table(places):
    table, out = np.r_[np.nan, np.arange(10.0) ** 2, np.nan][1:-1], np.empty(4)
    compiled_interpolation(table, np.array(places, float), out)
    assert out == pytest.approx(np.interp(places, np.arange(10), table), abs=1e-7)
