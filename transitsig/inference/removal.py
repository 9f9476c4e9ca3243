"""Take a signal out of the data, and recognise what it leaves behind."""

from dataclasses import dataclass, replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.transit import Ephemeris, template
from transitsig.inference.detection import Detection
from transitsig.inference.likelihood import GAUSSIAN, Likelihood
from transitsig.inference.posterior import climb
from transitsig.noise.cells import Cells, runs_touching
from transitsig.noise.events import OBSERVED_SHARE, STRONG_SNR, Events

_MASKED_FROM = 2.5  # SNR of one transit. Weaker ones are subtracted, which keeps their data
_MASK_REACH = 0.75  # durations from mid-transit
_LARGEST_TIMING_VARIATION = 4.0  # durations
_FEWEST_TO_OUTVOTE = 5  # transits
_INTRUDER_RATIO = 3.0  # of its misfit to the expected SNR


@dataclass(frozen=True)
class Footprint:
    """A signal in the cells."""

    ephemeris: Ephemeris
    dip: Floats  # the template's model of it, positive in transit
    cells: Booleans  # its transits, wherever they really fell
    masked: bool  # or else subtracted


def transit_cells(cells: Cells, times: Floats, duration: float, period: float) -> Booleans:
    reach = min(_MASK_REACH * duration + cells.exposure.max() / 2, 0.3 * period)
    return cells.within(times - reach, times + reach)


def without_intruders(events: Events, ephemeris: Ephemeris) -> Events:
    """Mask the odd transit that a far stronger event covers: a glitch, or another planet's."""
    noise, duration = events.noise, ephemeris.duration
    times = events.transit_times(ephemeris)
    overlap, information, covered = events.measure(times, duration)
    seen = covered >= OBSERVED_SHARE
    if not noise.empirical or seen.sum() < _FEWEST_TO_OUTVOTE:
        return events
    root = np.sqrt(np.maximum(information, 1e-30))
    expected = np.median(overlap[seen] / information[seen]) * root
    odd = abs(overlap / root - expected) > STRONG_SNR + _INTRUDER_RATIO * abs(expected)
    if not 0 < odd.sum() <= seen.sum() / _FEWEST_TO_OUTVOTE:
        return events
    # The whole of each strong event goes, as the filter rings well beyond its ends.
    near = noise.cells.within(times[odd] - 3 * duration, times[odd] + 3 * duration)
    intruders = runs_touching(noise.strong, near)
    intruders |= transit_cells(noise.cells, times[odd], duration, ephemeris.period)
    return Events(replace(noise, removed=noise.removed | intruders), reference=events)


def footprint(events: Events, detection: Detection, always_mask: bool = False) -> Footprint:
    cells, ephemeris, depth = events.noise.cells, detection.ephemeris, detection.depth
    masked = always_mask or detection.single_snr > _MASKED_FROM
    if masked and detection.snr > 15:  # an eclipse may last longer than any planet's transit could
        likelihood = Likelihood(events, GAUSSIAN)
        start = np.array([[ephemeris.period, ephemeris.epoch, ephemeris.duration]])
        tops, _ = climb(likelihood, lambda _, trains: trains.snr, start, rounds=5)
        ephemeris, depth = Ephemeris(*tops[0].tolist()), float(likelihood(tops).depth[0])
    times = events.transit_times(ephemeris)
    if detection.single_snr > STRONG_SNR:
        times = np.r_[times, _displaced_transits(events, ephemeris, times, depth)]
    return Footprint(
        ephemeris,
        depth * template(ephemeris.offset(cells.time), ephemeris.duration, cells.exposure),
        transit_cells(cells, times, ephemeris.duration, ephemeris.period),
        masked,
    )


def _displaced_transits(
    events: Events, ephemeris: Ephemeris, times: Floats, depth: float
) -> Floats:
    """The true times of the transits that clearly came early or late."""
    reach = min(_LARGEST_TIMING_VARIATION, ephemeris.period / ephemeris.duration / 12)
    steps = int(8 * reach)
    trials = times[:, None] + ephemeris.duration / 8 * np.arange(-steps, steps + 1)
    overlap, information, covered = events.measure(trials, ephemeris.duration)
    # The likelihood of a transit of this planet's own depth, so that others' are passed over.
    gain = np.where(covered >= OBSERVED_SHARE, depth * overlap - depth**2 * information / 2, 0)
    own = overlap < 1.6 * depth * information
    best, each = np.where(own, gain, 0).argmax(axis=1), np.arange(len(times))
    on_time = gain[:, steps] > 0.25 * depth**2 * information[:, steps]
    moved = own[each, best] & (gain[each, best] > np.maximum(gain[:, steps], 0) + 8)
    return trials[each, best][moved & (~on_time | (abs(best - steps) <= 4))]


def lies_on(events: Events, new: Detection, old: Detection) -> bool:
    """Whether a new peak is made of an earlier signal's own transits, which vary in depth."""
    times, weight = _weighted_times(events, new.ephemeris)
    inside = abs(old.ephemeris.offset(times)) < old.ephemeris.duration / 2
    return bool(weight[inside].sum() > 0.9 and new.ephemeris.duration < 2 * old.ephemeris.duration)


def _weighted_times(events: Events, ephemeris: Ephemeris) -> tuple[Floats, Floats]:
    times = events.transit_times(ephemeris)
    _, information, _ = events.measure(times, ephemeris.duration)
    return times, information / information.sum()


def is_echo(events: Events, new: Detection, old: Detection) -> bool:
    """Whether a new peak is part of an earlier signal: its secondary eclipse or its remains.

    The test is on the times of the transits. A planet near a resonance drifts through all phases
    of its neighbour's orbit, and so passes however close the periods are to a simple ratio.
    """
    times, weight = _weighted_times(events, new.ephemeris)
    offset, width = old.ephemeris.offset(times), max(new.ephemeris.duration, old.ephemeris.duration)
    beside = abs(offset) < old.ephemeris.duration + new.ephemeris.duration
    if weight[beside].sum() > 0.8 and old.single_snr > 1.5 * new.single_snr:
        return True
    if new.ephemeris.period > 2.1 * old.ephemeris.period:
        return False
    if new.ephemeris.period > 1.9 * old.ephemeris.period:  # a secondary comes on every orbit
        overlap, information, _ = events.measure(
            times + old.ephemeris.period, new.ephemeris.duration
        )
        if new.depth * information.sum() / 2 - overlap.sum() > 2 * np.sqrt(information.sum()):
            return False
    turn = np.angle(weight[~beside] @ np.exp(2j * np.pi * offset[~beside] / old.ephemeris.period))
    apart = old.ephemeris.offset(times - turn / (2 * np.pi) * old.ephemeris.period)
    return bool(weight[beside | (abs(apart) < width / 2)].sum() > 0.95)
