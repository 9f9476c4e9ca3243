"""How many transits the gaps let an orbit show, for many periods and phases."""

import math

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel
from transitsig.events.kernels import OBSERVED_SHARE, Series, bin_at
from transitsig.events.matched_filter import Events

_MANY = 12.0  # transits; then every phase has nearly the same number


def sample_window(events: Events, period: Floats, duration: Floats) -> Floats:
    """The number of observed transits and the spread of their orbit numbers, at any phase."""
    usable = events.series.usable
    time, count = events.series.time - events.series.origin, np.count_nonzero(events.noise.usable)
    spread = math.sqrt((time * time) @ usable / count - (time @ usable / count) ** 2)
    out = np.empty((2, period.size))
    _sample(events.series, period.ravel(), duration.ravel(), spread, out)
    return out.reshape(2, *period.shape)


@kernel
def _sample(series: Series, periods: Floats, durations: Floats, spread: float, out: Floats) -> None:
    for sample, period in enumerate(periods):
        if series.watched[-1] > _MANY * period:
            out[0, sample], out[1, sample] = series.watched[-1] / period, spread / period
            continue
        reach = max(durations[sample] / 2, 1.5 * series.step)
        epoch = series.time[0] + period * (sample * 0.6180339887 % 1)
        number, count, moment, square = 0, 0.0, 0.0, 0.0
        while epoch + number * period < series.time[-1]:
            time = epoch + number * period
            first, stop = bin_at(series, time - reach), bin_at(series, time + reach)
            if series.watched[stop] - series.watched[first] >= OBSERVED_SHARE * 2 * reach:
                count += 1
                moment += number
                square += number * number
            upcoming = series.time[min(stop, len(series.time) - 1)]
            number = max(number + 1, int((upcoming - epoch) / period))
        mean = moment / max(count, 1)
        out[0, sample], out[1, sample] = count, np.sqrt(max(square / max(count, 1) - mean**2, 0.0))
