"""A scan's work in pieces: which durations are folded, how finely, and over which periods."""

import math
from bisect import bisect
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transitsig.detect.plan import FEWEST_BINS
from transitsig.detect.posterior import Posterior

BAND_RATIO = 1.6
# Spacings, in units of the filter's resolution. Short transits cost most and are least likely.
_FINE, _COARSE = 0.9, 1.3
_DURATION_STEP = 1.2
_THOROUGH = 0.67  # of all three, in the paper's set-ups
COSTLY = 3e7  # templates that take about a millisecond
_OVERHEAD = 200  # of each line of a fold, in bins
_PERIOD_NODES = np.linspace(0, 1, 200)
TURNS = 3


class Job(NamedTuple):
    """Bands of periods on one grid of events."""

    duration: float
    step: float
    edges: tuple[int, ...]  # in steps
    templates: float
    turn: int  # 0 for the longest durations, which cost least; the last for the short ones


def plan_jobs(posterior: Posterior, longest: float) -> list[Job]:
    """Each duration serves the periods at which it is the nearest one to some searched duration."""
    events, plan = posterior.events, posterior.plan
    period = plan.period_min * (longest / plan.period_min) ** _PERIOD_NODES
    low, high = plan.duration_limits(period)
    scale = _THOROUGH if posterior.as_in_paper else 1.0
    ladder, resolutions = [max(plan.duration_range[0], events.series.step)], []
    while True:
        resolutions.append(float(events.resolution(ladder[-1])))
        if ladder[-1] >= high[-1]:
            break
        ladder.append(
            ladder[-1] * math.exp(scale * _DURATION_STEP * min(resolutions[-1] / ladder[-1], 0.5))
        )
    # The refinement reaches the ends of the range from a little further away.
    ends = np.array([low, high])
    sharpness = np.minimum(events.resolution(ends) / ends, 0.5)
    slack = np.minimum(np.maximum(high / low, 1) ** 0.5, np.exp(0.4 * sharpness))
    limits = np.log([low * slack[0], high / slack[1], plan.likely_duration(period)])
    first, last, likely = np.rint(np.interp(limits, np.log(ladder), np.arange(len(ladder))))
    baseline = events.series.time[-1] - events.series.origin

    # [duration, coarse or not, period]
    rung = np.arange(len(ladder))[:, None]
    searched = (first <= rung) & (rung <= last) & (low <= high)
    coarse = (rung < likely) & (baseline * longest / np.square(resolutions) > COSTLY)[:, None]
    served = np.stack([searched & ~coarse, searched & coarse], axis=1)
    begin, end = served.argmax(axis=2).tolist(), served[..., ::-1].argmax(axis=2).tolist()

    jobs, nodes, central = [], period.tolist(), plan.central_duration(period).tolist()
    for number, is_coarse in np.argwhere(served.any(axis=2)).tolist():
        duration = ladder[number]
        step = scale * (_COARSE if is_coarse else _FINE) * resolutions[number]
        shortest = max(int(nodes[max(begin[number][is_coarse] - 1, 0)] / step), FEWEST_BINS)
        stop = max(int(nodes[-max(end[number][is_coarse], 1)] / step), shortest) + 1
        count = math.ceil(math.log(stop / shortest) / math.log(BAND_RATIO))
        edges = sorted(
            {round(shortest * (stop / shortest) ** (i / count)) for i in range(count + 1)}
        )
        overhead = _OVERHEAD * math.log(stop / shortest)
        costly = baseline / step * (stop - shortest + overhead) > COSTLY
        for a, b in pairwise(range(0, len(edges), 1 if costly else len(edges) - 1)):
            templates = baseline / step * (edges[b] - edges[a])
            begins, stops = (min(bisect(nodes, step * edges[at]), len(nodes) - 1) for at in (a, b))
            turn = int(number < last[begins]) * (1 + int(duration < central[stops]))
            jobs.append(Job(duration, step, tuple(edges[a : b + 1]), templates, turn))
    return jobs
