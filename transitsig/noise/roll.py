"""Remove K2's thruster sawtooth by regressing the flux on the spacecraft's pointing.

The flux follows the roll angle through a smooth curve that drifts over a campaign. The star is
the noise of that regression, so both sides pass through a filter that whitens it. Each point is
corrected by a fit that never saw the hours around it, so no dip is absorbed, however shallow.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.lightcurve import Segment
from transitsig.noise.drifting import DriftingRegression, Prior, most_probable_prior

_SLOT = 0.0204  # days; faster cadences are binned to about this for the fit
_FEWEST_SLOTS = 150
_HARMONICS = 15
_ROUNDS = 4
# The rest are in slots.
_KNOT_SPACING = 120
_FILTER_LENGTH = 30
_LEVEL_WINDOW = 601
_MEDIAN_WINDOW = 37
_BLOCK, _GUARD, _FOLDS = 8, 6, 24


def remove_roll(segment: Segment, protect: Booleans | None = None) -> Segment:
    """The segment without its sawtooth, and without the points that cannot be corrected.

    Those have no pointing, or a roll so unusual that only they themselves tell its effect.
    Points marked in `protect` are corrected but take no part in the fit. A segment with too
    little pointing to learn from comes back as it is.
    """
    if segment.pointing is None:
        return segment
    known = _is_plausible(segment.pointing)
    width = segment.cadence * max(1, round(_SLOT / segment.cadence))
    slot = np.floor((segment.time - segment.time[0] + segment.cadence / 2) / width).astype(int)
    teaches = known if protect is None else known & ~protect
    if known.mean() < 0.5 or len(np.unique(slot[teaches])) < _FEWEST_SLOTS:
        return segment

    slot, flux, teaches = slot[known], segment.flux[known], teaches[known]
    terms = _terms(segment.pointing[:, known])
    slots = (slot[-1] // _KNOT_SPACING + 1) * _KNOT_SPACING
    points = np.bincount(slot[teaches], minlength=slots)
    binned = np.array([np.bincount(slot[teaches], x[teaches], slots) for x in (flux, *terms)])
    binned = binned / np.maximum(points, 1)

    # Slow changes belong to the star, so the terms are taken about their running means.
    level = _running_mean(binned[1:], points > 0)
    coefficients, reliable = _fit(binned[0], binned[1:] - level, points > 0)
    sawtooth = np.sum(coefficients[:, slot] * (terms - level[:, slot]), axis=0)
    kept = np.flatnonzero(known)[reliable[slot]]
    return replace(
        segment.select(kept),
        flux=((1 + flux) / (1 + sawtooth) - 1)[reliable[slot]],
        pointing=None,
    )


def _is_plausible(pointing: Floats) -> Booleans:
    """Finite, and not so far from the usual track that no fit could reach it."""
    finite = np.isfinite(pointing.sum(axis=0))
    if not finite.any():
        return finite
    distance = np.hypot(*(pointing - np.median(pointing[:, finite], axis=1, keepdims=True)))
    return distance < 3 * np.percentile(distance[finite], 95)


def _terms(pointing: Floats) -> Floats:
    """The offset across the roll's track, then ever finer functions of the place along it."""
    centred = pointing - pointing.mean(axis=1, keepdims=True)
    steps = np.diff(centred)
    across, along = np.linalg.eigh(steps @ steps.T)[1].T @ centred
    place = (along - along.min()) / np.ptp(along)
    waves = np.sin(np.pi * np.outer(np.arange(1, _HARMONICS + 1), place))
    return np.vstack([across / np.ptp(along), place, waves])


def _running_mean(rows: Floats, seen: Booleans) -> Floats:
    window = np.hanning(min(_LEVEL_WINDOW, len(seen)))
    weight = np.maximum(np.convolve(seen, window, "same"), 1e-9)
    return np.array([np.convolve(row, window, "same") for row in rows]) / weight


def _fit(flux: Floats, terms: Floats, seen: Booleans) -> tuple[Floats, Booleans]:
    """Each term's coefficient in each slot, and the slots where other times vouch for them."""
    star, prior = flux, Prior()
    # A point is not an outlier for missing a large correction, or wide rolls are never learned.
    slack = np.full(len(flux), np.inf)
    for _ in range(_ROUNDS):
        trend = _running_median(star, seen)
        noise = _scatter((star - trend)[seen])
        ordinary = seen & (abs(star - trend) < 4 * noise + slack)
        white = _whiten(_fill(np.vstack([star, flux, terms * (1 + trend)]), ordinary), ordinary)
        scatter = _scatter(white[0, ordinary])
        weights = ordinary / np.maximum(abs(white[0]) / scatter / 2.5, 1)  # Huber's
        regression = DriftingRegression(white[1] / scatter, white[2:], _KNOT_SPACING)
        prior = most_probable_prior(regression, weights, prior)
        sawtooth = scatter * np.sum(regression.coefficients(weights, prior) * terms, axis=0)
        star, slack = flux - sawtooth * (1 + trend), 0.3 * abs(sawtooth)
    coefficients = scatter * _held_out(regression, weights, prior)
    return coefficients, abs(np.sum(coefficients * terms, axis=0) - sawtooth) < 3 * scatter


def _held_out(regression: DriftingRegression, weights: Floats, prior: Prior) -> Floats:
    """Coefficients for each block of slots, from a fit without that block and its margins."""
    slot = np.arange(len(weights))
    coefficients = np.empty_like(regression.terms)
    for fold in range(_FOLDS):
        position = (slot - fold * _BLOCK + _GUARD) % (_FOLDS * _BLOCK)
        own = np.flatnonzero(slot // _BLOCK % _FOLDS == fold)
        others = weights * (position >= _BLOCK + 2 * _GUARD)
        coefficients[:, own] = regression.coefficients(others, prior, own)
    return coefficients


def _running_median(flux: Floats, seen: Booleans) -> Floats:
    padded = np.pad(_fill(flux[None], seen)[0], _MEDIAN_WINDOW // 2, "reflect")
    return np.sort(sliding_window_view(padded, _MEDIAN_WINDOW))[:, _MEDIAN_WINDOW // 2]


def _scatter(values: Floats) -> float:
    # The floor is for data without noise.
    return max(float(np.percentile(abs(values), 68.3)), 1e-9)


def _fill(rows: Floats, good: Booleans) -> Floats:
    """Interpolation is linear in the data, so doing it to both sides biases nothing."""
    slot = np.arange(len(good))
    return np.array([np.interp(slot, slot[good], row[good]) for row in rows])


def _whiten(rows: Floats, good: Booleans) -> Floats:
    """Apply to every row the autoregressive filter that best predicts the first row's steps."""
    steps = np.diff(rows, prepend=rows[:, :1])
    history = sliding_window_view(np.pad(steps[0], (_FILTER_LENGTH, 0)), _FILTER_LENGTH + 1)
    history = history[good & np.roll(good, 1), ::-1]
    taps = np.r_[1, -np.linalg.lstsq(history[:, 1:], history[:, 0])[0]]
    return np.array([np.convolve(row, taps)[: len(good)] for row in steps])
