"""An independent check of the p-value: search the real data with templates that no planet fits."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.settings import Settings
from transitsig.inference.detection import Detection
from transitsig.inference.prior import Prior
from transitsig.inference.selection import best_detection
from transitsig.noise.events import Events, Jitter
from transitsig.noise.model import Noise
from transitsig.scan.peaks import scan
from transitsig.scan.plan import Plan

# In durations of the longest central transit.
_LARGEST_SHIFT = 2.0
_BLOCK = 10.0


def run_null_trials(
    noise: Noise, plan: Plan, settings: Settings, progress: Callable[[float], None]
) -> Floats:
    """log₁₀ p of the best peak when each transit is moved by a random amount, for each trial."""
    duration = float(plan.central_duration(plan.period_max))
    blocks = int(np.ptp(noise.cells.time) / duration / _BLOCK) + 2
    found = np.empty(settings.null_trials)
    for trial in range(len(found)):
        shifts = np.random.default_rng([settings.seed, trial]).uniform(-1, 1, blocks)
        events = Events(noise, jitter=Jitter(_BLOCK * duration, _LARGEST_SHIFT * duration * shifts))
        best, _ = best_detection(
            events, Prior(events, plan), scan(events, plan), settings.integrator
        )
        found[trial] = best.log10_p_value
        progress((trial + 1) / len(found))
    return found


def with_null_trials(detection: Detection, trials: Floats, alpha: float) -> Detection:
    if not len(trials):
        return detection
    better = int((trials <= detection.log10_p_value).sum())
    return replace(
        detection,
        null_trials=len(trials),
        null_trials_significant=int((trials < np.log10(alpha)).sum()),
        p_value_empirical=(1 + better) / (1 + len(trials)),
        p_value_empirical_is_bound=not better,
    )
