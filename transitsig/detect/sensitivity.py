"""The depths that this search finds, from the noise, the gaps and its own threshold."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from transitsig.core.arrays import Floats
from transitsig.core.columns import column
from transitsig.core.compiled import kernel
from transitsig.core.star import EARTH_RADII_PER_SUN
from transitsig.detect.detection import MOST_SHAPES, ln_shape_factor
from transitsig.detect.harmonics import typical_variability
from transitsig.detect.posterior import Posterior
from transitsig.detect.prior import (
    ln_expected_volume,
    ln_glitch_volume,
    ln_prior,
    nearest_allowed,
    peak_widths,
)
from transitsig.detect.train_kernel import Problem
from transitsig.detect.window import sample_window
from transitsig.events.kernels import DURATION_RATIO
from transitsig.events.tails import density, tail_weights

_PERIODS, _PHASES = 24, 10
_IMPACTS = np.array([0.2, 0.55, 0.72])[[0, 0, 1, 2]]  # even shares of 0 to 0.8, by their chords
_SCATTER = ndtri((np.arange(10) + 0.5) / 10)
_CENTRAL_DEPTH = 1.12  # over the radius ratio squared, for those impact parameters
_CLIMB_GAIN = 6  # what noise adds to SNR², as the template moves to the top of its peak
# By the SNR of one transit. Its shape wins a share of SNR², less what noise lends a defect.
_LN_SHAPES = ln_shape_factor(0.17 * (np.arange(31) + 0.5) ** 2 - 3)
_COMB_DUTY = 0.04  # of the orbit in transit; a briefer one has too many harmonics to lose much
_ROLL_OFF = 2.1  # the template's power falls to half at one over so many durations
# The share of the SNR that is kept, and its scatter. The noise is only an estimate, and where the
# spectrum has lines, a planet's harmonics are easily learned as more of them.
_WITHOUT_LINES, _WITH_LINES = (1.0, 1.3), (0.93, 1.7)


@dataclass(frozen=True)
class Sensitivity:
    """For impact parameters up to 0.8, before vetting. Infinite where the gaps forbid it."""

    period_days: float = column("Orbital period.")
    depth_50_ppm: float = column("Depth that is found half of the time.")
    depth_90_ppm: float = column("Depth that is found nine times in ten.")
    radius_50_earth: float = column("The radius for the first. NaN without a stellar radius.")
    radius_90_earth: float = column("The radius for the second.")
    window: float = column("Chance that two or more transits have data.")
    noise_ppm: float = column("Depth of one central transit with an SNR of 1.")


def sensitivity(posterior: Posterior, alpha: float) -> dict[str, Floats]:
    """The columns of `Sensitivity`."""
    events, plan = posterior.events, posterior.plan
    period = plan.period_min * (plan.period_max / plan.period_min) ** (
        np.arange(_PERIODS) / (_PERIODS - 1)
    )
    central = np.clip(plan.central_duration(period), *plan.duration_limits(period))
    observed, spread = sample_window(events, period.repeat(_PHASES), central.repeat(_PHASES))
    durations = central[:, None] * np.sqrt(1 - np.append(0, _IMPACTS) ** 2)
    root = np.exp(
        np.interp(np.log(durations), np.log(events.tables.durations), np.log(events.typical_root()))
    )
    root *= np.minimum(durations / events.tables.durations[0], 1)

    needed, typical = np.empty((_PERIODS, _PHASES)), durations[:, 2].copy()
    spectrum, (taken, ln_varying) = (
        events.noise.spectra[events.main_group],
        typical_variability(events, period),
    )
    gain, smooth = np.ones(needed.shape), np.zeros(needed.shape)
    _combs(spectrum.inverse_power, spectrum.frequency[1], period, typical, taken, gain, smooth)
    _threshold(
        posterior.problem, period, typical, observed.reshape(needed.shape),
        spread.reshape(needed.shape), smooth, ln_varying, math.log(-math.log1p(-alpha)), needed,
    )  # fmt: skip
    kept, scatter = _WITH_LINES if spectrum.lines else _WITHOUT_LINES
    snr = np.sqrt(np.maximum(needed**2 - _CLIMB_GAIN, 1))[..., None] + scatter * _SCATTER
    single = (
        np.maximum(snr, 0.5)
        / kept
        / np.sqrt(np.maximum(observed, 1) * gain.ravel()).reshape(*needed.shape, 1)
    )
    depths = (
        (single.reshape(_PERIODS, 1, -1) / root[:, 1:, None]).reshape(_PERIODS, -1).astype("f4")
    )
    depths.sort()
    half, most = (depths[:, int(share * depths.shape[1])].astype(float) for share in (0.5, 0.9))
    half, most = np.where(half < 1, half, np.inf), np.where(most < 1, most, np.inf)
    earths = plan.star.radius * EARTH_RADII_PER_SUN / math.sqrt(_CENTRAL_DEPTH)
    return {
        "period_days": period,
        "depth_50_ppm": 1e6 * half,
        "depth_90_ppm": 1e6 * most,
        "radius_50_earth": earths * np.sqrt(half),
        "radius_90_earth": earths * np.sqrt(most),
        "window": (observed >= 2).reshape(needed.shape).mean(axis=1),
        "noise_ppm": 1e6 / root[:, 0],
    }


@kernel
def _combs(
    inverse_power: Floats,
    unit: float,
    periods: Floats,
    durations: Floats,
    taken: Floats,
    gain: Floats,
    smooth: Floats,
) -> None:
    """A short period has few harmonics, and they may fall on the star's own lines.

    For periods around each one, `gain` gets the train's D over the sum of its transits', and
    `smooth` the share of that which variability can take.
    """
    for node in range(len(periods) - 1):
        if durations[node] < _COMB_DUTY * periods[node]:
            break
        width, whole = _ROLL_OFF * durations[node] * unit, -inverse_power[0] / 2
        for place in range(len(inverse_power)):
            whole += inverse_power[place] / (1 + (place * width) ** 4)
        for phase in range(gain.shape[1]):
            around = (periods[1] / periods[0]) ** ((phase + 0.5) / gain.shape[1] - 0.5)
            spacing, total = 1 / (periods[node] * around * unit), 1e-300
            for harmonic in range(int((len(inverse_power) - 1) / spacing)):
                position = (harmonic + 1) * spacing
                own = inverse_power[int(position + 0.5)] / (1 + (position * width) ** 4)
                smooth[node, phase] += own * taken[harmonic] if harmonic < len(taken) else 0.0
                total += own
            gain[node, phase] = total * spacing / whole
            smooth[node, phase] /= total


@kernel
def _threshold(
    problem: Problem,
    periods: Floats,
    durations: Floats,
    observed: Floats,
    spread: Floats,
    smooth: Floats,
    ln_varying: Floats,
    ln_false_alarms: float,
    needed: Floats,
) -> None:
    """The SNR at which a train of equal transits reaches this number of false alarms."""
    prior, tails, tables = problem.prior, problem.tails, problem.tables
    for node in range(len(periods)):
        period, duration = nearest_allowed(prior, periods[node], durations[node])
        table = np.log(duration / tables.durations[0]) / np.log(DURATION_RATIO)
        table = min(max(table, 0.0), len(tables.durations) - 1.000001)
        below, upper, done = int(table), table - int(table), 0
        for phase in range(observed.shape[1]):
            count, low, high = observed[node, phase], 3.0, 200.0
            if (
                phase
                and count == observed[node, phase - 1]
                and abs(smooth[node, phase] - smooth[node, done]) < 0.03
            ):
                needed[node, phase] = needed[node, phase - 1]
                continue
            done = phase
            for _ in range(9 * (count >= 2)):
                snr = np.sqrt(low * high)
                energy, single = snr**2 / 2, snr / np.sqrt(count)
                strong = single > tails.strong_snr
                if len(tails.entries):
                    own = int(count) * strong
                    shoulder, glitch, ln_company = tail_weights(
                        tails, below, upper, 0.0, own, single * strong
                    )
                    # The transits scatter about their mean by one standard deviation.
                    wide = min(np.sqrt(max(1 - 1 / count, 0.0)), 1.0)
                    typical = density(single - wide, 0.0, shoulder, glitch) * density(
                        single + wide, 0.0, shoulder, glitch
                    )
                    energy = (
                        count * (np.log(density(wide, 0.0, shoulder, glitch)) - np.log(typical) / 2)
                        - ln_company
                    )
                    energy += strong * min(count, MOST_SHAPES) * _LN_SHAPES[min(int(single), 30)]
                    energy -= max(ln_varying[node] + smooth[node, phase] * snr**2 / 2, 0.0)
                energy = max(energy, 1.0)
                widths = peak_widths(prior, table, energy)
                ln_bayes = energy + ln_prior(prior, period, duration, table, spread[node, phase])
                ln_volume = ln_expected_volume(prior, widths[0], widths[1], spread[node, phase])
                if strong and len(tails.entries):
                    ln_volume = max(
                        ln_volume, ln_glitch_volume(prior, duration, spread[node, phase])
                    )
                ln_bayes += ln_volume
                found = ln_bayes + np.log(4 * np.pi * energy) / 2 > -ln_false_alarms
                low, high = (low, snr) if found else (snr, high)
            needed[node, phase] = np.sqrt(low * high) if high < 200 else np.inf
