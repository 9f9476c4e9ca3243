"""p₀: the density of single-event SNRs s = N / √D that this star makes without a planet.

It is a unit normal, plus a shoulder twice as wide, plus a Cauchy tail for glitches. The weights
of the last two come from the star's own events, less those of the train that is being judged,
on top of what any star is assumed to have.
"""

from typing import NamedTuple

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.core.compiled import kernel, subroutine
from transitsig.events.kernels import NEAR_GAP, OBSERVED_SHARE, Tables
from transitsig.events.lone import LoneEvents, strong_snr
from transitsig.events.tabulation import Entries
from transitsig.noise.model import Noise

_ASSUMED_SHOULDER = 0.0006  # its weight
_ASSUMED_GLITCHES = 0.05  # dips like a transit, on a star that shows none
_GLITCHES_PER_DEFECT = 0.05  # for each one masked, so many slip through
# The filter's ringing around a small flare looks like a dip. For each one masked there are so many
# strong dips, and so many table entries in the shoulder.
_GLITCHES_PER_FLARE, _SHOULDER_PER_FLARE = 0.02, 0.15
# The spacecraft is unsettled around a gap: there the shoulder gains this weight, and glitches
# are this much more common.
_GAP_SHOULDER, _GAP_GLITCHES = 0.1, 12.0
_GLITCH_CLUSTERING = 0.5  # the prior on their rate weighs as much as so many seen
_COMPARABLE, _MANY = 0.8, 50  # of a train's SNR; and a count beyond which nothing changes
_GLITCH_SCALE = 5.0
_GLITCH_SHARE = 0.27  # of the Cauchy tail that are strong dips
_ENTRIES_PER_EVENT = 1.5
_SHOULDER_SNR = 3.3
_IN_CORE, _IN_SHOULDER = 0.00501, 0.1123  # the mean of `in_shoulder` under each of the two


class Tails(NamedTuple):
    """For each duration. Empty under the Gaussian null hypothesis, but for `independent`."""

    entries: Floats  # of the table
    chances: Floats  # the same, with those near gaps counted by their excess of glitches
    shoulder: Floats  # entries in the shoulder, beyond chance
    independent: Floats  # values of the SNR, from which its variance was learned
    strong_snr: float
    glitches: Floats  # SNRs of the strong dips, descending
    assumed_glitches: float


def count_events(noise: Noise, tables: Tables, entries: Entries) -> Floats:
    """For each duration: the observed entries, those near gaps, and those in the shoulder."""
    sums = np.zeros((3, len(tables.durations) * noise.empirical))
    _count(tables, entries, sums)
    return sums


def learn_tails(noise: Noise, counts: Floats, lone: LoneEvents, memory: Floats) -> Tails:
    count, near_gaps, shoulder = counts
    chance = count * _IN_CORE + near_gaps * _GAP_SHOULDER * _IN_SHOULDER
    defects = int(np.count_nonzero(noise.defect[1:] > noise.defect[:-1]))
    dropouts = max(defects - len(noise.bumps), 0)
    # An excess counts as far as it passes its own error. On a star with defects one is expected.
    shoulder = shoulder - chance - np.sqrt(chance / 2) * (1 - defects) / (1 + defects)
    shoulder = np.maximum(shoulder, 0) + _SHOULDER_PER_FLARE * len(noise.bumps)
    strong = strong_snr(noise)
    return Tails(
        np.maximum(count, 20),
        np.maximum(count + _GAP_GLITCHES * near_gaps, 20),
        shoulder,
        np.maximum(noise.usable @ noise.bins.spacing / memory, 20),
        strong,
        -np.sort(-lone.snr[lone.snr > strong]),
        _ASSUMED_GLITCHES
        + _GLITCHES_PER_DEFECT * dropouts
        + _GLITCHES_PER_FLARE * len(noise.bumps),
    )


@subroutine
def in_shoulder(snr: float) -> float:
    """A smooth step from 0 in the core to 1 beyond it."""
    power = (snr / _SHOULDER_SNR) ** 8
    return power / (1 + power)


@kernel
def _count(tables: Tables, entries: Entries, sums: Floats) -> None:
    for table in range(sums.shape[1]):
        for entry in range(entries.first[table], entries.first[table + 1]):
            if entries.covered[entry] >= OBSERVED_SHARE:
                near_gap = tables.factors[entries.place[entry], NEAR_GAP]
                sums[0, table] += 1
                sums[1, table] += near_gap
                sums[2, table] += in_shoulder(entries.snr[entry])


@subroutine
def between(values: Floats, below: int, upper: float) -> float:
    return values[below] + upper * (values[below + 1] - values[below])


@subroutine
def tail_weights(
    tails: Tails, below: int, upper: float, own_shoulder: float, own_strong: int, size: float
) -> tuple[float, float, float]:
    """Weights of the shoulder and the glitches far from gaps, without a train's own events.

    `size` is the mean SNR of its strong ones.
    Each glitch makes the next likelier: the third value is ln of that factor for the train's.
    """
    entries = between(tails.entries, below, upper)
    excess = max(between(tails.shoulder, below, upper) - _ENTRIES_PER_EVENT * own_shoulder, 0.0)
    # Far smaller glitches say little of how common large ones are.
    seen = 0.0
    for glitch in tails.glitches[: own_strong + _MANY]:
        seen += min(glitch / (_COMPARABLE * size + 1e-9), 1.0) ** 6
    glitches = tails.assumed_glitches + max(seen - own_strong, 0)
    ln_company = 0.0
    for earlier in range(1, own_strong):
        ln_company += np.log1p(earlier / (glitches + _GLITCH_CLUSTERING))
    return (
        min(_ASSUMED_SHOULDER + excess / entries / (_IN_SHOULDER - _IN_CORE), 0.5),
        min(
            glitches * _ENTRIES_PER_EVENT / between(tails.chances, below, upper) / _GLITCH_SHARE,
            0.3,
        ),
        ln_company,
    )


@subroutine
def density(snr: float, near_gap: float, shoulder: float, glitch: float) -> float:
    """√(2π) p₀(snr), up to a factor that does not depend on the SNR."""
    # exp(−s²/8) by squaring a short series, which the compiler can do for many events at once.
    small = min(snr * snr, 400.0) / 512
    wide = (1 - small * (1 - small / 2 * (1 - small / 3 * (1 - small / 4)))) ** 64
    cauchy = np.sqrt(2 / np.pi) * _GLITCH_SCALE / (snr * snr + _GLITCH_SCALE**2)
    shoulder += _GAP_SHOULDER * near_gap
    return (
        (wide * wide) ** 2 + shoulder * wide / 2 + (1 + _GAP_GLITCHES * near_gap) * glitch * cauchy
    )
