"""Trains whose transit times follow a sinusoid: their prior, and the volume of their peaks."""

import math

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.detect.posterior import Posterior
from transitsig.detect.train_kernel import COSINE, DURATION, EPOCH, FREQUENCY, PERIOD, SINE, Trains
from transitsig.stats.significance import LN_2PI

SHARE = 0.03  # of the prior, for the orbits that swing by more than a periodic search can bear
FEWEST_TRANSITS = 18
_LEAST_AMPLITUDE = 0.25  # durations
_MOST_AMPLITUDE = 0.08  # periods
_FEWEST_CYCLES = 0.3  # in the baseline
_SHORTEST_CYCLE = 12.0  # orbits
_OVERSAMPLING = 6
_TRIED = 3  # cycle lengths for each chain
_TIMING = [PERIOD, EPOCH, SINE, COSINE, FREQUENCY]


def _middle(posterior: Posterior) -> tuple[float, float]:
    """Of the data, and their baseline."""
    first, last = posterior.events.series.time[[0, -1]]
    return float(first + last) / 2, float(last - first)


def fit_swing(
    posterior: Posterior, nodes: Floats, link: int, duration: float
) -> tuple[Floats, float]:
    """The best template near a chain that has a node at every `link` transits, and its ln B."""
    middle, baseline = _middle(posterior)
    period = (nodes[-1] - nodes[0]) / link / (len(nodes) - 1)
    number = link * (np.arange(len(nodes)) - len(nodes) // 2)
    time = nodes[len(nodes) // 2] + period * number
    cycles = np.arange(_FEWEST_CYCLES, baseline / period / _SHORTEST_CYCLE, 1 / _OVERSAMPLING)
    angle = 2 * np.pi / baseline * cycles[:, None] * (time - middle)
    design = np.stack(np.broadcast_arrays(number, 1.0, np.sin(angle), np.cos(angle)), axis=1)
    # Where the data are weak a chain strays, so its far nodes are given up step by step.
    weight = np.tile(0.05 + (abs(nodes - middle) < baseline / 2), (len(cycles), 1))
    for reach in (2.0, 1.0, 0.5, 0.5):
        weighed = design * weight[:, None]
        normal = weighed @ design.swapaxes(1, 2) + 1e-3 * np.eye(4)
        best = np.linalg.solve(normal, (weighed @ (nodes - time))[..., None])
        misfit = (nodes - time - (best * design).sum(axis=1)) / duration
        weight = 1 / (1 + (misfit / reach) ** 2) ** 2
    templates = np.empty((len(cycles), 6))
    templates[:, _TIMING[:4]] = best[..., 0] + [period, time[len(nodes) // 2], 0, 0]
    templates[:, DURATION], templates[:, FREQUENCY] = duration, cycles / baseline
    templates = templates[np.argsort(np.log1p(4 * misfit**2).sum(axis=1))[: 3 * _TRIED]]
    templates = templates[np.argsort(-posterior.measure(templates).energy)[:_TRIED]]
    templates, trains = climb_swings(posterior, templates, rounds=2)
    template, train = climb_swings(posterior, templates[[trains.energy.argmax()]], rounds=3)
    return template[0], float(train.ln_mass[0] + ln_swing_factor(posterior, template[0], train))


def climb_swings(
    posterior: Posterior, templates: Floats, rounds: int, loudness: bool = False
) -> tuple[Floats, Trains]:
    axes = np.zeros((len(templates), 6, 6))
    for own, template in zip(axes, templates, strict=True):
        step = 0.3 * float(posterior.events.resolution(template[DURATION]))
        information = _timing_information(posterior, template, step)
        own[:5, _TIMING] = np.linalg.inv(np.linalg.cholesky(information))
        own[5, DURATION] = 0.15
    return posterior.climb(templates, rounds, 1.0, loudness, axes)


def _timing_information(posterior: Posterior, template: Floats, width: float) -> Floats:
    """On the five numbers that place the transits, if the mean transit is known to `width`."""
    (middle, baseline), times = _middle(posterior), posterior.schedule(template)[0]
    angle = 2 * np.pi * template[FREQUENCY] * (times - middle)
    sine, cosine = np.sin(angle), np.cos(angle)
    drift = 2 * np.pi * (times - middle) * (template[SINE] * cosine - template[COSINE] * sine)
    number = (times - template[EPOCH]) / template[PERIOD]
    slopes = np.array([number, np.ones(len(times)), sine, cosine, drift])
    # What the data leave open, the prior bounds.
    amplitude = max(math.hypot(*template[[SINE, COSINE]]), template[DURATION])
    bounds = np.array([np.inf, np.inf, amplitude, amplitude, 0.3 / baseline])
    return slopes @ slopes.T / len(times) / width**2 + np.diag(bounds**-2)


def ln_swing_factor(posterior: Posterior, template: Floats, train: Trains) -> float:
    """What a swing adds to ln(prior × volume). Amplitude and cycle are even in their logarithms."""
    period, duration, frequency = template[[PERIOD, DURATION, FREQUENCY]].tolist()
    amplitude, baseline = math.hypot(*template[[SINE, COSINE]]), _middle(posterior)[1]
    least, most = _LEAST_AMPLITUDE * duration, _MOST_AMPLITUDE * period
    slowest, fastest = _FEWEST_CYCLES / baseline, 1 / (_SHORTEST_CYCLE * period)
    if not (least < amplitude < most and slowest < fastest and frequency > 0):
        return -math.inf
    area = 2 * math.pi * amplitude**2 * math.log(most / least)
    ln_prior = math.log(SHARE / area / frequency / math.log(fastest / slowest))
    information = _timing_information(posterior, template, float(train.time_width[0]))
    ln_extra = np.linalg.slogdet(information)[1] - np.linalg.slogdet(information[:2, :2])[1]
    return float(ln_prior + (3 * LN_2PI - ln_extra) / 2)
