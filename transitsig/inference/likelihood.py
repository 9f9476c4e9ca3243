"""The likelihood ratio of periodic trains of transits, under either null hypothesis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import in_parallel, thread_count
from transitsig.inference.train_kernel import measure_trains
from transitsig.noise.events import Events

GAUSSIAN = np.empty((0, 0, 0))
_TRANSITS_WORTH_A_THREAD = 3000


class Trains(NamedTuple):
    energy: Floats  # E, the log likelihood ratio at the best depth
    snr: Floats
    depth: Floats
    observed: Floats  # how many transits
    centre: Floats  # mean number of the observed transits, counted from the epoch
    spread: Floats  # and its standard deviation


@dataclass(frozen=True)
class FoldScale:
    """Both are 1 for independent transits."""

    gain: float = 1.0  # mean of ΣN over depth × ΣD
    variance: float = 1.0  # of ΣN, over ΣD


@dataclass(frozen=True)
class Likelihood:
    events: Events
    ln_density: Floats  # ln p₀ for each duration, or GAUSSIAN
    scale: FoldScale = FoldScale()

    def __call__(self, trains: Floats) -> Trains:
        """Measure rows of (period, epoch, duration)."""
        events, trains = self.events, np.ascontiguousarray(trains)
        out = np.empty((len(trains), len(Trains._fields)))
        if not len(trains):
            return Trains(*out.T)
        transits = (events.series.time[-1] - events.series.origin) / trains[:, 0] + 4
        most, longest = int(transits.max()), trains[:, 2].max()

        def measure(part: slice) -> None:
            measure_trains(
                events.series, events.lookup, self.ln_density, self.scale.variance, trains[part],
                events.scratch(longest), np.empty((3, most)), out[part],
            )  # fmt: skip

        if thread_count() > 1 and transits.sum() > _TRANSITS_WORTH_A_THREAD:
            work = np.cumsum(transits)
            cuts = [0, *np.searchsorted(work, np.linspace(0, work[-1], thread_count() + 1)[1:-1])]
            list(in_parallel(measure, map(slice, cuts, [*cuts[1:], None])))
        else:
            measure(slice(None))
        out[:, Trains._fields.index("depth")] /= self.scale.gain
        return Trains(*out.T)
