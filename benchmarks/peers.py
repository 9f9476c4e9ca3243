"""The other tools, set up as a careful user would: wotan, then gerbls, TLS or astropy's BLS."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from common import Host

DURATIONS = np.geomspace(1 / 3, 4 / 3, 6)  # of a central transit
LONG_GAP = 0.75  # days; wotan starts afresh after one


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


def run_gerbls(
    flat: Flat, host: Host, periods: tuple[float, float], sde: bool = False
) -> dict[str, Peak]:
    """Six durations, bins of a sixth of the central one, and downsampling."""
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

    def highest(score: np.ndarray) -> Peak:
        best = np.argmax(np.where(is_dip, score, -np.inf))
        # Ingress and duration come back without the downsampling factor, a power of 1.1.
        steps = np.log(found.P[best] / (found.N_bins[best] + 0.5) / model.t_samp) / np.log(1.1)
        days = unit * 1.1 ** np.rint(steps)
        ingress, duration = flat.time[0] + days * found.t0[best], days * found.dur[best]
        return Peak(score[best], unit * found.P[best], ingress + duration / 2, duration)

    return {"SNR": highest(found.snr)} | ({"SDE": highest(found.get_SDE())} if sde else {})


def run_tls(
    flat: Flat, host: Host, periods: tuple[float, float], **options: float
) -> dict[str, Peak]:
    """TLS's best peak under each of its scores. Its durations span those given to gerbls."""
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
    return {"SDE": Peak(found.SDE, *ephemeris), "SNR": Peak(found.snr, *ephemeris)}


def run_astropy(flat: Flat, host: Host, periods: tuple[float, float]) -> Peak:
    """astropy's BLS on TLS's period grid, in octaves so that durations follow the period."""
    from astropy.timeseries import BoxLeastSquares
    from transitleastsquares import period_grid

    grid = period_grid(host.radius, host.mass, np.ptp(flat.time), *periods)
    octave = np.log2(grid / periods[0]).astype(int)
    model, peaks = BoxLeastSquares(flat.time, flat.flux, flat.error), []
    for part in (grid[octave == number] for number in np.unique(octave)):
        found = model.power(part, DURATIONS * host.central_duration(np.median(part)), oversample=3)
        columns = found.depth_snr, found.period, found.transit_time, found.duration
        peaks.append(Peak(*(column[np.argmax(found.power)] for column in columns)))
    return max(peaks)
