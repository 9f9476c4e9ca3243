"""Cut one input's photometry into segments of one cadence and one level."""

from itertools import pairwise

import numpy as np

from transitsig.core.arrays import Booleans, Floats, Integers, median
from transitsig.core.lightcurve import Segment
from transitsig.readers.error_bars import on_scale_of
from transitsig.readers.limits import MIN_POINTS, MIN_SEGMENT_POINTS, check_baseline
from transitsig.readers.order import SIGMAS_PER_MAD, sample
from transitsig.readers.sampling import TWIN, check_sampling, measure_cadence
from transitsig.readers.series import check_interleaved, check_twins
from transitsig.readers.sheet import NothingToSearch, Photometry

_BLOCK = 32  # steps over which the cadence is measured
_CADENCE_CHANGE = 1.4  # the closest pair in use is 120 s and 200 s
_WHOLE_CADENCE = 0.98  # an exposure this long fills it
_BREAK = 0.4  # days; the shortest gap between two quarters or sectors is longer
_LONG_BREAK = 20.0  # days; nothing is known of the level across such a gap
_MIN_STRETCH = 2.0  # days; the median of a shorter stretch could be a transit's floor
_JUMP_SIGMAS = 6.0
_BRIGHTEST = 100.0  # times the median
_NEGATIVE_SCATTERS = 10.0  # median deviations; noise can take a faint star a little below zero


def split_segments(photometry: Photometry) -> list[Segment]:
    """Normalised segments in time order. Scraps and stretches without noise are left out."""
    time, brightness = photometry.time, photometry.brightness
    check_baseline(time[0], time[len(time) // 2], time[-1])

    edges = [0]
    if photometry.one_visit:
        edges += [*_long_breaks(time), len(time)]
    else:
        for start, stop in pairwise([0, *_cadence_changes(time), len(time)]):
            jumps = _level_changes(time[start:stop], brightness[start:stop])
            edges += [*(start + jump for jump in jumps), stop]
    pieces = (_segment(photometry, slice(start, stop)) for start, stop in pairwise(edges))
    segments = [segment for segment in pieces if segment]
    if not segments:
        raise NothingToSearch(
            f"too short or too sparse: no stretch of its {len(time)} usable points has "
            f"{MIN_SEGMENT_POINTS} or more within {_LONG_BREAK:g} d of each other; "
            "is the time in days?"
        )
    if not photometry.one_visit:
        check_sampling(segments, photometry)
    return segments


def _is_starlight(brightness: Floats, level: float) -> Booleans:
    """False for corrupt values, whose size would swamp the noise model."""
    faintest = (
        -_NEGATIVE_SCATTERS * median(np.abs(brightness - level)) if brightness.min() < 0 else 0
    )
    return (faintest <= brightness) & (brightness < _BRIGHTEST * level)


def _segment(photometry: Photometry, span: slice) -> Segment | None:
    """None if the rows are too few, or have no light or no noise."""
    time, brightness = photometry.time[span], photometry.brightness[span]
    if len(time) < MIN_SEGMENT_POINTS:
        return None
    level = median(brightness)
    if level <= 0 or np.count_nonzero(brightness == level) > len(time) / 2:
        return None
    cadence = measure_cadence(time)
    twin = np.concatenate([[False], time[1:] - time[:-1] <= TWIN * cadence])
    check_twins(time, brightness, twin, TWIN * cadence)
    keep = ~twin & _is_starlight(brightness, level)
    rows: slice | Integers = span
    if not keep.all():
        rows, time, brightness = span.start + np.flatnonzero(keep), time[keep], brightness[keep]
        level = median(brightness)
    if len(time) >= MIN_POINTS and not photometry.label:
        check_interleaved(brightness)

    own_light = level * (1 - photometry.dilution)
    flux = (brightness - level) / own_light
    errors, exposure, dumps = photometry.error, photometry.exposure, photometry.momentum_dumps
    return Segment(
        time=time,
        flux=flux,
        cadence=cadence,
        mission=photometry.mission,
        label=photometry.label,
        centroid=None if photometry.centroid is None else photometry.centroid[:, rows],
        pointing=None if photometry.pointing is None else photometry.pointing[:, rows],
        momentum_dumps=dumps[(dumps > time[0] - _BREAK) & (dumps < time[-1] + _BREAK)],
        flux_err=None if errors is None else on_scale_of(flux, errors[rows] / own_light),
        exposure=exposure if exposure and exposure < _WHOLE_CADENCE * cadence else None,
    )


def _long_breaks(time: Floats) -> list[int]:
    return [int(row) + 1 for row in np.flatnonzero(np.diff(time) > _LONG_BREAK)]


def _cadence_changes(time: Floats) -> list[int]:
    """The rows at which a new cadence starts."""
    steps = np.diff(time)
    common = median(sample(steps, 500))
    unusual = np.flatnonzero(np.abs(steps - common) > 0.1 * common)
    if not (unusual[_BLOCK // 2 :] - unusual[: -_BLOCK // 2] < _BLOCK).any():
        return []
    steps = np.log(steps)
    blocks = steps[: len(steps) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
    usual = np.sort(blocks, axis=1)[:, _BLOCK // 2]
    # A block tells the cadence only when most steps agree and missing rows cannot explain them.
    agree = (np.abs(blocks - usual[:, None]) < 0.15).mean(axis=1) > 0.7
    shorter = (blocks < usual[:, None] - np.log(_CADENCE_CHANGE)).any(axis=1)
    regular = np.flatnonzero(agree & ~shorter)

    changes: list[int] = []
    for change in np.flatnonzero(np.abs(np.diff(usual[regular])) > np.log(_CADENCE_CHANGE)):
        old, new = regular[change], regular[change + 1]
        start = max([old * _BLOCK, *changes[-1:]])
        between = steps[start : (new + 1) * _BLOCK]
        is_old, is_new = (np.abs(between - usual[block]) < 0.15 for block in (old, new))
        # Cut the step that leaves most old steps before it and new ones after; the longest of ties.
        fit = np.cumsum(is_old) - is_old - np.cumsum(is_new)
        changes.append(int(start + np.lexsort((between, fit))[-1]) + 1)
    return changes


def _level_changes(time: Floats, brightness: Floats) -> list[int]:
    """The rows that follow a gap across which the level cannot be trusted."""
    changes = _long_breaks(time)
    edges = [0, *(np.flatnonzero(np.diff(time) > _BREAK) + 1), len(time)]
    stretches = [
        slice(start, stop)
        for start, stop in pairwise(edges)
        if stop - start >= MIN_SEGMENT_POINTS and time[stop - 1] - time[start] > _MIN_STRETCH
    ]
    for before, after in pairwise(stretches):
        lag = time[after.start] - time[before.stop - 1]
        old, new = _end_level(brightness[before]), _end_level(brightness[after][::-1])
        usual = (_change_over(lag, time[part], brightness[part]) for part in (before, after))
        if all(abs(new - old) > _JUMP_SIGMAS * each for each in usual):
            # Scraps between the two stretches go with the one whose level they share.
            gaps = [edge for edge in edges if before.stop <= edge <= after.start]
            jumps = [abs(brightness[edge] - brightness[edge - 1]) for edge in gaps]
            changes.append(int(gaps[np.argmax(jumps)]))
    return sorted(set(changes))


def _end_level(brightness: Floats) -> float:
    return median(brightness[-9:])


def _change_over(lag: float, time: Floats, brightness: Floats) -> float:
    """The robust scatter of the change in brightness over this lag, within one stretch."""
    every = max(1, len(time) // 500)
    time, brightness = time[::every], brightness[::every]
    later = np.searchsorted(time, time + min(lag, (time[-1] - time[0]) / 2))
    inside = later < len(time)
    return SIGMAS_PER_MAD * median(np.abs(brightness[later[inside]] - brightness[inside]))
