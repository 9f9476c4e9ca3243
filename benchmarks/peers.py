"""The other tools, set up as a careful user would: wotan, then gerbls, TLS or astropy's BLS."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from common import Host
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

DURATIONS = np.geomspace(1 / 3, 4 / 3, 6)  # of a central transit
LONG_GAP = 0.75  # days; wotan starts afresh after one
_STEP_SIGMAS = 5.0
_STEP_DAYS, _STEP_POINTS = 1 / 24, 3  # compared on each side of a step, whichever is more
_DROPOUT_DAYS = (0.1, 0.9)  # cut before and after one
_SAME_PEAK = 0.005  # periods closer than this share


class Peak(NamedTuple):
    score: float
    period: float
    epoch: float
    duration: float


@dataclass(frozen=True)
class Flat:
    """A detrended light curve, with flux around 1."""

    time: np.ndarray
    flux: np.ndarray
    error: np.ndarray


def outside_dropouts(time: np.ndarray, flux: np.ndarray, longest: float) -> np.ndarray:
    """Which points are not within a day of a sudden step that, unlike a transit's, stands alone.

    A step is a change of 5σ in the median flux from one hour to the next. One of half its size
    the other way, within the `longest` duration, makes it the edge of a transit.
    """
    count = max(_STEP_POINTS, round(_STEP_DAYS / np.median(np.diff(time))))
    level, middle = (np.median(sliding_window_view(x, count), axis=1) for x in (flux, time))
    step, apart = level[count:] - level[:-count], middle[count:] - middle[:-count]
    step -= apart * median_filter(step / apart, 16 * count + 1)  # the star's own slope
    when = time[count : len(level)]
    step /= 1.4826 * np.median(abs(step))
    step[apart > 2 * np.median(apart)] = 0  # across a gap the slope is not known well enough
    keep = np.ones(len(time), dtype=bool)
    for index in np.flatnonzero(abs(step) > _STEP_SIGMAS):
        near = slice(*when.searchsorted(when[index] + np.array([-longest, longest])))
        if (step[near] / step[index]).min() > -0.5:
            before, after = _DROPOUT_DAYS
            keep[slice(*time.searchsorted([when[index] - before, when[index] + after]))] = False
    return keep


def detrend(time: np.ndarray, flux: np.ndarray, window: float) -> Flat:
    """wotan's biweight, less the edges of long gaps, bright outliers and lone faint ones."""
    import numba
    from wotan import flatten

    numba.set_num_threads(1)
    flat = flatten(time, flux, window, edge_cutoff=window / 4, break_tolerance=LONG_GAP)
    time, flat = time[np.isfinite(flat)], flat[np.isfinite(flat)]
    stretches = np.split(flat, np.flatnonzero(np.diff(time) > LONG_GAP) + 1)
    overall = _scatter(flat)
    error = np.concatenate(
        [np.full(len(part), _scatter(part) if len(part) > 100 else overall) for part in stretches]
    )
    sigmas = (flat - 1) / error
    lone = (sigmas < -4) & (np.roll(sigmas, 1) > -2) & (np.roll(sigmas, -1) > -2)
    keep = (sigmas < 4) & ~lone
    return Flat(time[keep], flat[keep], error[keep])


def _scatter(flux: np.ndarray) -> float:
    return 1.4826 * float(np.median(abs(flux - 1)))


def _highest(periods: np.ndarray, score: np.ndarray, count: int) -> list[int]:
    """The tops of a periodogram's best few peaks, best first."""
    tops = [int(np.argmax(score))]
    while len(tops) < count:
        score = np.where(abs(periods / periods[tops[-1]] - 1) < _SAME_PEAK, -np.inf, score)
        tops.append(int(np.argmax(score)))
    return tops


def run_gerbls(
    flat: Flat, host: Host, periods: tuple[float, float], sde: bool = False, count: int = 1
) -> dict[str, list[Peak]]:
    """The best peaks by each score. Six durations, bins of a sixth of the central, downsampling."""
    import gerbls

    # Its downsampling needs a shortest period of 1, so that period is the unit of time.
    # A star of mass M has the same orbits in that unit as one of mass M unit² has in days.
    unit = periods[0]
    data, star, model = gerbls.pyDataContainer(), gerbls.pyTarget(), gerbls.pyFastBLS()
    data.store((flat.time - flat.time[0]) / unit, flat.flux, flat.error)
    star.R, star.M = host.radius, host.mass * unit**2
    model.setup(
        data,
        1.0,
        periods[1] / unit,
        target=star,
        t_samp=host.central_duration(unit) / unit / 6,
        duration_mode="physical",
        durations=list(DURATIONS),
        downsample=True,
        verbose=False,
    )
    model.run(verbose=False)

    found = gerbls.pyBLSAnalyzer(model)
    # Rounding gives a box that lies wholly in gaps an infinite Δχ².
    broken = ~np.isfinite(found.dchi2)
    found.dchi2[broken] = np.median(found.dchi2[~broken])
    is_dip = (found.dmag > 0) & ~broken

    def peak(score: np.ndarray, best: int) -> Peak:
        # Ingress and duration come back without the downsampling factor, a power of 1.1.
        steps = np.log(found.P[best] / (found.N_bins[best] + 0.5) / model.t_samp) / np.log(1.1)
        days = unit * 1.1 ** np.rint(steps)
        ingress, duration = flat.time[0] + days * found.t0[best], days * found.dur[best]
        return Peak(score[best], unit * found.P[best], ingress + duration / 2, duration)

    scores = {"SNR": found.snr} | ({"SDE": found.get_SDE()} if sde else {})
    return {
        name: [
            peak(score, top) for top in _highest(found.P, np.where(is_dip, score, -np.inf), count)
        ]
        for name, score in scores.items()
    }


def run_tls(
    flat: Flat, host: Host, periods: tuple[float, float], count: int = 1, **options: float
) -> dict[str, list[Peak]]:
    """TLS's best peaks under each of its scores. Its durations span those given to gerbls."""
    from transitleastsquares import transitleastsquares

    with warnings.catch_warnings(action="ignore"):
        found = transitleastsquares(flat.time, flat.flux, flat.error, verbose=False).power(
            period_min=periods[0],
            period_max=periods[1],
            R_star=host.radius,
            R_star_min=host.radius * DURATIONS[0],
            R_star_max=host.radius * DURATIONS[-1],
            M_star=host.mass,
            M_star_min=host.mass,
            M_star_max=host.mass,
            use_threads=1,
            show_progress_bar=False,
            **options,
        )
    ephemeris = found.period, found.T0, found.duration
    # TLS gives the epoch and duration of its best peak alone, so a box places the others.
    others = [
        _best_box(flat, host, found.periods[[top]])._replace(score=found.power[top])
        for top in _highest(found.periods, found.power, count)[1:]
    ]
    return {"SDE": [Peak(found.SDE, *ephemeris), *others], "SNR": [Peak(found.snr, *ephemeris)]}


def _best_box(flat: Flat, host: Host, periods: np.ndarray) -> Peak:
    from astropy.timeseries import BoxLeastSquares

    durations = DURATIONS * host.central_duration(np.median(periods))
    found = BoxLeastSquares(flat.time, flat.flux, flat.error).power(
        periods, durations, oversample=3
    )
    columns = found.depth_snr, found.period, found.transit_time, found.duration
    return Peak(*(column[np.argmax(found.power)] for column in columns))


def run_astropy(flat: Flat, host: Host, periods: tuple[float, float]) -> Peak:
    """astropy's BLS on TLS's period grid, in octaves so that durations follow the period."""
    from transitleastsquares import period_grid

    grid = period_grid(host.radius, host.mass, np.ptp(flat.time), *periods)
    octave = np.log2(grid / periods[0]).astype(int)
    return max(_best_box(flat, host, grid[octave == number]) for number in np.unique(octave))
