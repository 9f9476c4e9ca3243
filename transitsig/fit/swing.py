"""A sinusoid in the transit times.

Each transit's delay is measured against the model, so even those too weak to time on their own
add their share.
"""

import math
from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.orbit import Swing
from transitsig.fit.measurements import Measurements
from transitsig.fit.timing import Schedule

_FEWEST_TRANSITS = 8
_MOST_GROUPS = 160
_FEWEST_CYCLES = 0.3  # over the observed transits
_GROUPS_PER_CYCLE = 4
_OVERSAMPLING = 6
_FALSE_ALARMS = 1e-3
_TIMING_FLOOR = 0.01  # exposures: transits meet the bins at phases that beat with the period


@dataclass(frozen=True)
class FittedSwing:
    swing: Swing
    errors: tuple[float, float, float]  # of its amplitude, period and epoch
    line: Floats  # the change of epoch and period that goes with it
    line_covariance: Floats


def find_swing(schedule: Schedule, delays: Measurements, exposure: float) -> FittedSwing | None:
    """The best sinusoid, if it is significant or the search has already found one."""
    timed = delays.weight > 0
    if timed.sum() < _FEWEST_TRANSITS:
        return None
    numbers, weight = schedule.numbers[timed], delays.weight[timed]
    size = -(-(numbers[-1] - numbers[0] + 1) // _MOST_GROUPS)
    group = np.unique((numbers - numbers[0]) // size, return_inverse=True)[1]
    total = np.bincount(group, weight)
    number, delay = (
        np.bincount(group, weight * x) / total for x in (numbers, delays.values[timed])
    )
    weight, span = 1 / (1 / total + (_TIMING_FLOOR * exposure) ** 2), number[-1] - number[0]
    freedom = len(number) - 5
    if freedom < _FEWEST_TRANSITS - 5:
        return None

    most = min(span / size / _GROUPS_PER_CYCLE, 2.0 * len(number))
    cycles = np.arange(_FEWEST_CYCLES, most, 1 / _OVERSAMPLING)
    if schedule.frequency and not schedule.free:  # the delays only tell of swings like the model's
        cycles = schedule.frequency * schedule.period * span + np.linspace(-0.2, 0.2, 3)
        cycles = cycles.clip(_FEWEST_CYCLES / 2)
    for _ in range(2):
        angle = 2 * np.pi / span * cycles[:, None] * number
        design = np.stack(np.broadcast_arrays(1.0, number, np.sin(angle), np.cos(angle)), axis=1)
        weighed = design * weight
        normal = weighed @ design.swapaxes(1, 2)
        normal += 1e-9 * weight.sum() * np.eye(4)
        terms = np.linalg.solve(normal, (weighed @ delay)[..., None])
        chi2 = (delay - (terms * design).sum(axis=1)) ** 2 @ weight
        best, cycle = int(chi2.argmin()), float(cycles[chi2.argmin()])
        cycles = (cycle + np.linspace(-1, 1, 21) / _OVERSAMPLING).clip(_FEWEST_CYCLES / 2)

    line = np.linalg.solve(normal[best, :2, :2], weighed[best, :2] @ delay)
    gain = (delay - line @ design[best, :2]) ** 2 @ weight - chi2[best]
    # The errors may be too small by a factor that only the residuals tell (Student's t).
    scale = max(chi2[best] / freedom, 1.0)
    ln_chance = (
        -freedom / 2 * math.log1p(gain / scale / freedom) if scale > 1.5 else -gain / scale / 2
    )
    if not schedule.frequency and ln_chance + math.log(3 * most) > math.log(_FALSE_ALARMS):
        return None

    (*line, sine, cosine), frequency = terms[best, :, 0].tolist(), cycle / span / schedule.period
    swing = Swing.of_terms(sine, cosine, frequency, schedule.epoch)
    if 2 * np.pi * swing.amplitude > swing.period:  # transits would overtake one another
        return None
    drift = (
        2 * np.pi * schedule.period * number * (sine * design[best, 3] - cosine * design[best, 2])
    )
    slopes = np.vstack([design[best], drift])
    information = (slopes * weight) @ slopes.T / scale
    information[4, 4] += frequency**-2  # a part of one cycle leaves its length open
    covariance = np.linalg.inv(information + 1e-9 * np.diag(np.diag(information)))
    along = np.array([sine, cosine]) / swing.amplitude
    turn = np.array([cosine, -sine, math.atan2(cosine, sine) * swing.amplitude**2 / frequency])
    turn *= swing.period / (2 * np.pi * swing.amplitude**2)
    errors = (
        math.sqrt(along @ covariance[2:4, 2:4] @ along),
        math.sqrt(covariance[4, 4]) / frequency**2,
        math.sqrt(turn @ covariance[2:, 2:] @ turn),
    )
    return FittedSwing(swing, errors, np.array(line), covariance[:2, :2])
