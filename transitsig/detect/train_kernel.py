"""The compiled posterior of a train of transits, at its best depth, and the climb to its top."""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel, routine, subroutine
from transitsig.detect.prior import (
    Prior,
    ln_expected_volume,
    ln_glitch_volume,
    ln_prior,
    nearest_allowed,
    peak_widths,
)
from transitsig.events.kernels import (
    OBSERVED_SHARE,
    Scratch,
    Series,
    Tables,
    bin_at,
    locate_duration,
    measure_event,
)
from transitsig.events.tails import Tails, between, density, in_shoulder, tail_weights

# A template's columns. Its transits come late by sine · sin x + cosine · cos x, where
# x = 2π · frequency · (time − the middle of the data).
PERIOD, EPOCH, DURATION, SINE, COSINE, FREQUENCY = range(6)
# Real transits differ in depth: through dilution by quarter, spots, and timing variations.
_DEPTH_SCATTER = 0.1
# In a few trains they differ widely: a planet that sheds dust, or a binary at half its period.
_UNEVEN_SHARE, _UNEVEN_SCATTER = 0.02, 0.5
_ORDINARY_SNR = 3.5
_BLOCK = 16


class Trains(NamedTuple):
    ln_mass: Floats  # ln B if the peak had the volume that is expected of it
    ln_loudness: Floats  # the same, with no cap on what each transit adds
    energy: Floats  # E, the log likelihood ratio at the best depth
    ln_prior: Floats
    snr: Floats
    depth: Floats
    single_snr: Floats  # of a typical transit
    observed: Floats  # how many transits
    centre: Floats  # mean number of the observed transits, counted from the epoch
    spread: Floats  # and its standard deviation
    time_width: Floats  # expected of the peak
    ln_duration_width: Floats
    root: Floats  # √ΣD


MASS, LOUDNESS = 0, 1


class Jitter(NamedTuple):
    """Moves the transits in each block of time by a fixed amount, for null trials. In days."""

    block: float = 1.0
    shifts: Floats = np.empty(0)


class Problem(NamedTuple):
    series: Series
    tables: Tables
    tails: Tails
    prior: Prior
    jitter: Jitter
    gain: float  # the exact mᵀC⁻¹m of the train over the sum of its transits' D


@subroutine
def jitter_at(jitter: Jitter, origin: float, time: float) -> float:
    if not len(jitter.shifts):
        return 0.0
    return jitter.shifts[min(max(int((time - origin) / jitter.block), 0), len(jitter.shifts) - 1)]


@subroutine
def delay(problem: Problem, template: Floats, time: float) -> float:
    series, late = problem.series, 0.0
    if template[FREQUENCY]:
        angle = 2 * np.pi * template[FREQUENCY] * (time - (series.time[0] + series.time[-1]) / 2)
        late = template[SINE] * np.sin(angle) + template[COSINE] * np.cos(angle)
    return late + jitter_at(problem.jitter, series.origin, time)


@kernel
def fill_delays(problem: Problem, template: Floats, times: Floats, delays: Floats) -> None:
    for transit in range(len(times)):
        delays[transit] = delay(problem, template, times[transit])


@subroutine
def _variance(expected: float, uneven: bool) -> float:
    """Of one transit's SNR. In a weak one the usual scatter of depths is lost in the noise."""
    usual = _DEPTH_SCATTER**2 * max(expected**2 - _ORDINARY_SNR**2, 0.0)
    return 1 + ((_UNEVEN_SCATTER * expected) ** 2 if uneven else usual)


@subroutine
def _robust_depth(snr: Floats, root: Floats, depth: float) -> float:
    """Two steps toward the depth that most transits agree on."""
    for _ in range(2):
        overlap = information = 0.0
        for transit in range(len(snr)):
            expected = depth * root[transit]
            variance = _variance(expected, False)
            misfit = (snr[transit] - expected) ** 2 / variance / _ORDINARY_SNR**2
            weight = root[transit] / variance / (1 + misfit**4)
            overlap += weight * snr[transit]
            information += weight * root[transit]
        depth = max(overlap / information, 0.0)
    return depth


@routine
def _ln_likelihood(
    snr: Floats,
    root: Floats,
    near_gap: Floats,
    depth: float,
    uneven: bool,
    shoulder: float,
    glitch: float,
) -> float:
    """Σ ln p₀(sᵢ − A√Dᵢ), with each term widened by the scatter of real depths."""
    total = 0.0
    for block in range(0, len(snr), _BLOCK):  # as many as a product can hold
        product = 1.0
        for transit in range(block, min(block + _BLOCK, len(snr))):
            expected = depth * root[np.uintp(transit)]
            scale = 1 / np.sqrt(_variance(expected, uneven))
            residual = (snr[np.uintp(transit)] - expected) * scale
            product *= density(residual, near_gap[np.uintp(transit)], shoulder, glitch) * scale
        total += np.log(max(product, 1e-300))
    return total


@routine
def measure_train(
    problem: Problem, template: Floats, scratch: Scratch, transits: Floats, out: Floats
) -> None:
    """The fields of `Trains` in `out`. `transits` is room for each one's SNR, √D and gap."""
    series, tails, prior = problem.series, problem.tails, problem.prior
    period, epoch, duration = template[PERIOD], template[EPOCH], template[DURATION]
    if prior.circular:
        duration = nearest_allowed(prior, period, duration)[1]
    below, upper = locate_duration(problem.tables, duration, scratch.stationary)
    reach = duration + abs(template[SINE]) + abs(template[COSINE])
    reach += problem.jitter.block / 4 * (len(problem.jitter.shifts) > 0)
    number = int(np.ceil((series.time[0] - reach - epoch) / period))
    count = observed = strong = 0
    strong_total = largest = 0.0
    overlap = clipped = ordinary = information = seen = moment = square = own_shoulder = 0.0
    while epoch + number * period < series.time[-1] + reach and count < transits.shape[1]:
        time = epoch + number * period
        own, weight, covered, near_gap = measure_event(
            series, problem.tables, time + delay(problem, template, time), duration, below, upper,
            scratch,
        )  # fmt: skip
        if weight > 0:
            root = np.sqrt(weight * problem.gain)
            snr = own / root
            transits[0, count], transits[1, count], transits[2, count] = snr, root, near_gap
            overlap += own
            largest = max(largest, abs(snr))
            information += root * root
            clipped += min(max(snr, -_ORDINARY_SNR), _ORDINARY_SNR) * root
            if snr > tails.strong_snr:
                strong, strong_total = strong + 1, strong_total + snr
            else:
                ordinary += own
                own_shoulder += in_shoulder(snr) * (covered >= OBSERVED_SHARE)
            count += 1
            observed += covered >= OBSERVED_SHARE
            seen += covered
            moment += covered * number
            square += covered * number * number
        else:  # leap over a long gap
            upcoming = series.time[min(bin_at(series, time), len(series.time) - 1)]
            number = max(number, int(np.floor((upcoming - reach - epoch) / period)))
        number += 1

    information, seen = max(information, 1e-300), max(seen, 1e-300)
    depth = agreed = max(overlap / information, 0.0)
    energy = loudness = depth**2 * information / 2
    if len(tails.entries) and count:
        snrs, roots, gaps = transits[0, :count], transits[1, :count], transits[2, :count]
        shoulder, glitch, ln_company = tail_weights(
            tails, below, upper, own_shoulder, strong, strong_total / max(strong, 1)
        )
        # With an outsize event the likelihood has two peaks: believe it, or the others.
        modest, energy, uneven = max(clipped / information, 0.0), -np.inf, False
        doubt = abs(depth - modest) * np.sqrt(information) > 0.7
        for start in range(1 + doubt + (doubt and strong > 2)):
            trial = modest if start == 1 else depth
            if largest > _ORDINARY_SNR and start < 2:
                trial = _robust_depth(snrs, roots, trial)
            value = _ln_likelihood(snrs, roots, gaps, trial, start == 2, shoulder, glitch)
            value += np.log(_UNEVEN_SHARE) * (start == 2)
            if value > energy:
                energy, agreed, uneven = value, trial, start == 2
        energy -= _ln_likelihood(snrs, roots, gaps, 0.0, False, shoulder, glitch) + ln_company
        energy, loudness = max(energy, 0.0), 0.0
        for transit in range(count):
            expected = agreed * roots[transit]
            highest = expected + 3 * np.sqrt(_variance(expected, uneven))
            loudness += expected * (min(max(snrs[transit], -3.0), highest) - expected / 2)
        # The scatter of depths must not pass for an explanation of events of either sign.
        energy = min(energy, max(loudness, 0.0) + _ORDINARY_SNR)
    # The spectrum was learned with the train in it. Learning it again without would give
    # −M/2 · ln(1 − s²/M) in the place of s²/2, for M independent values.
    independent = between(tails.independent, below, upper)
    share = min(min(max(ordinary, 0.0) ** 2 / information, 2 * energy) / independent, 0.4)
    regained = -independent / 2 * (np.log1p(-share) + share)
    energy += regained

    centre = moment / seen
    spread = np.sqrt(max(square / seen - centre**2, 0.0))
    time_width, stretch_width = peak_widths(prior, below + upper, energy)
    prior_here = ln_volume = -np.inf
    if observed >= 2:
        prior_here = ln_prior(prior, period, duration, below + upper, spread)
        ln_volume = ln_expected_volume(prior, time_width, stretch_width, spread)
        if len(tails.entries) and strong == observed:
            ln_volume = max(ln_volume, ln_glitch_volume(prior, duration, spread))
    out[0], out[1] = energy + prior_here + ln_volume, loudness + regained + prior_here + ln_volume
    out[2], out[3], out[4], out[5] = energy, prior_here, overlap / np.sqrt(information), depth
    out[6], out[7] = agreed * np.sqrt(information / max(seen, 1.0)), observed
    out[8], out[9], out[10], out[11] = centre, spread, time_width, stretch_width
    out[12] = np.sqrt(information)


@kernel
def climb_trains(
    problem: Problem,
    templates: Floats,
    axes: Floats,
    rounds: int,
    step: float,
    objective: int,
    scratch: Scratch,
    transits: Floats,
    work: Floats,
    out: Floats,
) -> None:
    """Move each template uphill along one axis after another, and measure it where it ends.

    `axes` is [template, axis, column], or empty for the three axes of a periodic train: the time
    of its middle transit, the period about that, and the duration. A step is in peak widths.
    With no rounds the templates are measured as they are.
    """
    trial, measured, scale, own = work[0, :6], work[1], work[2], work[3:6, :6]
    for train in range(len(templates)):
        template, best = templates[train], out[train]
        if rounds:
            allowed = nearest_allowed(problem.prior, template[PERIOD], template[DURATION])
            template[PERIOD], template[DURATION] = allowed
        measure_train(problem, template, scratch, transits, best)
        if not rounds:
            continue
        # A strong peak is narrow, but the scan may have missed its top by as much as a weak one's.
        widen = max(np.sqrt(best[2] / 18), 1.0)
        own[:] = 0
        own[0, EPOCH], own[2, DURATION] = best[10] * widen, min(best[11] * widen, 0.25)
        own[1, PERIOD] = own[0, EPOCH] / max(best[9], 0.5)
        own[1, EPOCH] = -best[8] * own[1, PERIOD]
        count = axes.shape[1] if len(axes) else 3 - problem.prior.circular
        scale[:] = step
        for move in range(rounds * count):
            axis = move % count
            # A transit is placed by its contacts, and a train by its ends, so ridges run obliquely.
            oblique = not len(axes) and move // count % 3 == 2
            other, side = (2 if axis == 2 else 1, 1 - 2 * (axis == 1))
            here, ahead, stride = best[objective], 0.0, scale[axis]
            for attempt in range(3):
                for column in range(6):
                    along = axes[train, axis, column] if len(axes) else own[axis, column]
                    if oblique:
                        along = 0.7 * (own[0, column] + side * own[other, column])
                    along *= stride
                    trial[column] = template[column] + along
                    if column == DURATION:
                        trial[column] = template[column] * np.exp(along)
                allowed = nearest_allowed(problem.prior, trial[PERIOD], trial[DURATION])
                trial[PERIOD], trial[DURATION] = allowed
                measure_train(problem, trial, scratch, transits, measured)
                if measured[objective] > here:
                    for column in range(6):
                        template[column] = trial[column]
                    for field in range(len(best)):
                        best[field] = measured[field]
                    scale[axis] = stride if attempt < 2 else scale[axis]
                    break
                if attempt == 0:
                    ahead, stride = measured[objective], -stride
                elif attempt == 1:  # both ways lead down: try the top of the parabola
                    slope, bend = (
                        measured[objective] - ahead,
                        2 * here - ahead - measured[objective],
                    )
                    scale[axis] *= 0.45
                    if not (np.isfinite(bend) and slope**2 > 0.8 * bend):
                        break
                    stride *= slope / bend / 2
