"""Each tool's best peak in one case of the recovery benchmark, under each of its scores."""

from collections import defaultdict
from itertools import chain

import numpy as np
from cases import Case
from common import from_transit
from measure import unless_it_crashes
from peers import DURATIONS, Flat, Peak, detrend, outside_dropouts, run_gerbls, run_tls

_WINDOWS = (2.0, 3.0, 4.5, 7.0)  # central durations at the middle of the period range
# With years of data TLS gets bins no wider than gerbls's, and these steps in phase and duration.
_MANY_POINTS = 20_000
_QUICKER_TLS = {"T0_search_margin": 0.1, "duration_grid_step": 1.2}


def choose_window(star: Case) -> float:
    """The detrending window that leaves weak trial transits highest above this star's noise."""
    central = star.host.central_duration(np.sqrt(np.prod(star.periods)))
    time, flux = _without_dropouts(star)
    trial = abs(from_transit(time, 23.7 * central, time[0])) < central / 2

    def contrast(window: float) -> float:
        plain = detrend(time, flux, window)
        noise = _box_scatter(plain, central)
        dipped = detrend(time, flux - 4 * noise * trial, window)
        inside = np.isin(dipped.time, time[trial])
        kept = plain.flux[np.isin(plain.time, time[trial])].mean() - dipped.flux[inside].mean()
        return kept / noise**2 * np.sqrt(len(plain.time))

    return max((factor * central for factor in _WINDOWS), key=contrast)


def wotan_gerbls(case: Case, window: float, count: int) -> dict[str, Peak] | None:
    """None if gerbls crashes."""
    flat = detrend(*_without_dropouts(case), window)
    peaks = unless_it_crashes(run_gerbls, flat, case.host, case.periods, True, count)
    return peaks and _best_by_each_score(flat, peaks)


def wotan_tls(case: Case, window: float, count: int) -> dict[str, Peak]:
    flat = detrend(*_without_dropouts(case), window)
    if len(flat.time) <= _MANY_POINTS:
        peaks = run_tls(flat, case.host, case.periods, count)
    else:
        cadences = max(1, int(case.host.central_duration(case.periods[0]) / 6 / case.cadence))
        binned = _bin(flat, case.cadence, cadences)
        peaks = run_tls(binned, case.host, case.periods, count, **_QUICKER_TLS)
    return _best_by_each_score(flat, peaks)


def transitsig_peak(case: Case) -> dict[str, Peak]:
    import transitsig

    settings = transitsig.Settings(
        period_min=case.periods[0],
        period_max=case.periods[1],
        stellar_radius=case.host.radius,
        stellar_mass=case.host.mass,
        max_candidates=1,
        threads=1,
    )
    row = transitsig.search((case.time, case.flux), settings).candidates[0]
    ephemeris = row["period_days"], row["epoch"], row["duration_hours"] / 24
    return {"p-value": Peak(-row["log10_p_value"], *ephemeris)}


def _without_dropouts(case: Case) -> tuple[np.ndarray, np.ndarray]:
    longest = DURATIONS[-1] * case.host.central_duration(case.periods[1])
    keep = np.concatenate([outside_dropouts(*piece, longest) for piece in case.pieces])
    return case.time[keep], case.flux[keep]


def _best_by_each_score(flat: Flat, peaks: dict[str, list[Peak]]) -> dict[str, Peak]:
    """The tool's own best peaks, and the best of all its peaks by each red-noise score."""
    rescored = defaultdict(list)
    for peak in chain(*peaks.values()):
        for name, scored in _red_noise_scores(flat, peak).items():
            rescored[name].append(scored)
    own = {name: each[0] for name, each in peaks.items()}
    return own | {name: max(each) for name, each in rescored.items()}


def _bin(flat: Flat, cadence: float, cadences: int) -> Flat:
    slot = np.r_[0, np.cumsum(np.rint(np.diff(flat.time) / cadence))] // cadences
    _, index, points = np.unique(slot, return_inverse=True, return_counts=True)
    time, flux, error = (np.bincount(index, x) / points for x in (flat.time, flat.flux, flat.error))
    return Flat(time, flux, error / np.sqrt(points))


def _box_scatter(flat: Flat, duration: float) -> float:
    """The scatter of the mean flux over one duration, correlated noise included."""
    box = ((flat.time - flat.time[0]) / duration).astype(int)
    points = np.bincount(box)
    full = points > 0.6 * np.median(points[points > 0])
    return float(np.std(np.bincount(box, flat.flux)[full] / points[full]))


def _red_noise_scores(flat: Flat, peak: Peak) -> dict[str, Peak]:
    """Two scores that users add: SNR in the star's red noise, and that less the best transit."""
    if not np.isfinite(peak).all():
        return {}
    inside = abs(from_transit(flat.time, peak.period, peak.epoch)) < peak.duration / 2
    _, transit = np.unique(
        np.rint((flat.time[inside] - peak.epoch) / peak.period), return_inverse=True
    )
    lost, points = np.bincount(transit, 1 - flat.flux[inside]), np.bincount(transit)
    per_box = peak.duration / np.median(np.diff(flat.time))
    noise = _box_scatter(flat, peak.duration) * np.sqrt(per_box)
    snr = lost.sum() / np.sqrt(max(points.sum(), 1)) / noise
    without_one = (lost.sum() - lost) / np.sqrt(np.maximum(points.sum() - points, 1)) / noise
    return {
        "red-noise SNR": peak._replace(score=snr),
        "red-noise SNR without the best transit": peak._replace(score=without_one.min(initial=snr)),
    }
