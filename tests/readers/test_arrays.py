"""Arrays in any order, scale and offset, cut into segments."""

import astropy.units as u
import numpy as np
import pytest
from astropy.time import Time
from astropy.utils.masked import Masked
from hypothesis import given
from hypothesis import strategies as st
from reader_samples import HALF_HOUR, TWO_MINUTES, assert_holds, joined, read, series

from transitsig import InputError

TIME, FLUX = series()


def stitch(*pieces):
    return tuple(map(np.concatenate, zip(*pieces, strict=True)))


@given(
    shift=st.sampled_from([-1400.25, -3000.0, 0.0, 2457000.0]),
    scale=st.floats(1e-15, 1e12),
    seed=st.integers(0, 1000),
    blanks=st.sets(st.integers(0, len(TIME) - 1), max_size=40),
    repeats=st.integers(0, len(TIME)),
)
def test_offset_scale_order_blanks_and_repeats_change_nothing(shift, scale, seed, blanks, repeats):
    flux = scale * FLUX
    flux[list(blanks)] = np.nan
    rows = np.random.default_rng(seed).permutation(np.r_[: len(TIME), :repeats])
    lightcurve = read((TIME[rows] + shift, flux[rows]))
    assert_holds(lightcurve, (TIME + shift)[np.isfinite(flux)], FLUX[np.isfinite(flux)], 1e-12)
    assert lightcurve.segments[0].cadence == pytest.approx(HALF_HOUR)
    assert lightcurve.provenance.points_dropped == len(blanks) + repeats


@given(
    seconds=st.permutations([20, 120, 200, 600, 1800]),
    lengths=st.lists(st.integers(110, 400), min_size=2, max_size=4),
    gap=st.sampled_from([0.03, 1.0, 700.0]),
)
def test_each_cadence_becomes_a_segment(seconds, lengths, gap):
    pieces, start = [], 0.0
    for seed, (cadence, points) in enumerate(zip(seconds, lengths, strict=False)):
        pieces.append(series(points, start, cadence / 86400, seed))
        start = pieces[-1][0][-1] + gap
    segments = read(stitch(*pieces)).segments
    assert [len(segment.time) for segment in segments] == lengths
    assert [86400 * s.cadence for s in segments] == pytest.approx(seconds[: len(lengths)])


@pytest.mark.parametrize("kept", [0.3, 0.5, 0.9])
def test_rows_missing_at_random_are_no_change_of_cadence(kept):
    time, flux = series(30000)
    keep = np.random.default_rng(3).random(len(time)) < kept
    (segment,) = read((time[keep], flux[keep])).segments
    assert segment.cadence == pytest.approx(HALF_HOUR)


@pytest.mark.parametrize("decimals", [3, 4])
def test_rounded_times_keep_their_cadence(decimals):
    time, flux = series(5000, cadence=TWO_MINUTES)
    (segment,) = read((time.round(decimals), flux)).segments
    assert segment.cadence == pytest.approx(TWO_MINUTES, rel=0.01)


def test_stitched_counts_are_normalised_stretch_by_stretch():
    quarters = [series(2000, 42.5 * number, seed=number) for number in range(4)]
    levels = (50000, 50400, 31000, 50000)
    raw = stitch(
        *((time, level * flux) for (time, flux), level in zip(quarters, levels, strict=True))
    )
    relative = stitch(*((time, flux / np.median(flux)) for time, flux in quarters))
    assert_holds(read(raw), *relative)


def test_a_spotted_star_is_not_cut_at_its_gaps():
    time, flux = series(20000)
    keep = time % 31 > 1.2
    assert len(read((time[keep], (flux + 0.02 * np.sin(time / 2))[keep])).segments) == 1


def test_a_sector_stitched_from_two_pipelines_is_used_once():
    assert_holds(read(stitch((TIME, FLUX), (TIME + 2e-5, FLUX + 1e-5))), TIME, FLUX)


def test_scraps_and_a_stray_time_are_dropped_and_counted():
    lightcurve = read(stitch(([0.0], [1.0]), (TIME, FLUX), (TIME[:5] + 300, FLUX[:5])))
    assert_holds(lightcurve, TIME, FLUX)
    assert lightcurve.provenance.points_dropped == 6


@pytest.mark.parametrize("value", [1e3, 1e20, -0.5, -1e9])
def test_values_that_no_star_gives_are_dropped_and_counted(value):
    corrupt = np.isin(np.arange(len(TIME)), [300, 301, 302])
    lightcurve = read((TIME, np.where(corrupt, value, FLUX)))
    assert_holds(lightcurve, TIME[~corrupt], FLUX[~corrupt])
    assert lightcurve.provenance.points_dropped == 3


def test_a_faint_star_keeps_its_flares_and_its_negative_points():
    flux = np.random.default_rng(0).normal(500, 250, len(TIME))
    flux[300] = 20_000
    assert flux.min() < 0
    assert_holds(read((TIME, flux)), TIME, flux)


def test_gaps_filled_with_zeros_or_infinite_errors_are_gaps():
    flux, error = FLUX - 1, np.ones_like(FLUX)
    flux[200:260], error[300:310] = 0, np.inf
    keep = (flux != 0) & np.isfinite(error)
    assert_holds(read((TIME, flux, error)), TIME[keep], FLUX[keep])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda flux, mask: np.ma.array(flux, mask=mask),
        lambda flux, mask: Masked(flux.astype(">f4") * u.electron / u.s, mask=mask),
        lambda flux, mask: [
            None if gone else value for value, gone in zip(flux, mask, strict=True)
        ],
    ],
)
def test_masked_values_are_missing(wrap):
    mask = np.arange(len(TIME)) == 7
    assert_holds(read((TIME, wrap(FLUX, mask))), TIME[~mask], FLUX[~mask])


def test_astropy_times_and_units_are_understood():
    assert_holds(read(((TIME * u.day).to(u.s), -2.5 * np.log10(FLUX) * u.mag)), TIME, FLUX)
    lightcurve = read((Time(TIME + 2457000, format="jd", scale="tdb"), FLUX))
    assert lightcurve.time_offset == 0
    assert_holds(lightcurve, TIME + 2457000, FLUX)


def test_the_callers_arrays_are_left_alone():
    time, flux = TIME[::-1].copy(), FLUX.copy()
    joined(read((time, flux)))
    np.testing.assert_array_equal([time, flux], [TIME[::-1], FLUX])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((TIME, FLUX[1:]), "lengths differ"),
        ((TIME,), r"expected \(time, flux\)"),
        ((TIME, np.c_[FLUX, FLUX]), "lengths differ"),
        ((TIME, FLUX.astype(str)), "real number"),
        (([], []), "no rows"),
        (FLUX, "cannot search a ndarray"),
        (None, "cannot search a NoneType"),
        ([], "no light curve"),
        ((np.r_[0, TIME[1:] + 2457000], FLUX), "is 0 a stray time stamp"),
        ((86400 * TIME, FLUX), "not in days"),
        ((np.broadcast_to(1.0, 20_000_001),) * 2, "limit of 20,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arrays_get_the_cause(source, cause):
    with pytest.raises(InputError, match=cause):
        read(source)
