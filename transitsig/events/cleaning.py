"""Learn the noise without what is no part of it: defects are masked, strong dips set aside."""

from dataclasses import replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats, numbered, running_total
from transitsig.core.errors import InputError
from transitsig.events.lone import strong_snr
from transitsig.events.matched_filter import Events
from transitsig.noise.bins import FEWEST_BINS, LONGEST_BRIDGED_GAP, Bins
from transitsig.noise.deep_dips import find_deep_dips
from transitsig.noise.learning import SETTLED, change_of, first_spectra, settle
from transitsig.noise.model import Noise
from transitsig.noise.runs import Runs

_MOST_ROUNDS = 5
_LEAST_LEFT = 0.4  # of the bins; where more would go, the events are the star's ordinary changes
_DEFECT_CHI2 = 4.3**2
_SURPRISE = 5.0  # χ² for each bin
_CHI2_MARGIN = 4.0
# A defect must beat the transit by this factor in χ²: no template fits a strong transit
# perfectly, least of all while its own power is still in the spectrum.
_MARGIN, _EARLY_MARGIN = 1.05, 1.5
EXTENT = 0.7  # of a lone event on each side, in durations


def learn_noise(bins: Bins, removed: Booleans, durations: Floats, empirical: bool) -> Events:
    """Learn a star's noise from nothing."""
    runs = Runs(bins, bins.observed, removed)
    if runs.usable.sum() < FEWEST_BINS:
        raise InputError("too few points in unbroken, unmasked runs to learn the noise from")
    nothing, nowhere = np.zeros(len(bins)), np.zeros(len(bins), dtype=bool)

    def first_guess(runs: Runs, deep: Booleans) -> Noise:
        spectra = first_spectra(bins, bins.flux, runs)
        return Noise(
            bins,
            nothing,
            nothing,
            removed,
            nowhere,
            deep,
            spectra,
            durations,
            empirical,
            nothing[:0],
        )

    deep = find_deep_dips(bins, runs.usable)
    if (
        deep.any()
        and (shallow := Runs(bins, bins.observed, removed | deep)).usable.sum() >= FEWEST_BINS
    ):
        quiet = settle(first_guess(shallow, deep).without_strong())
        noise = replace(quiet, removed=removed)
        # The troughs of a smooth star are as deep, but the rest of its data foretell them.
        surprise = (quiet.flux - quiet.precision.fill(quiet.flux)) * noise.precision.weigh(
            quiet.flux
        )
        dip = numbered(deep)
        unforeseen = np.bincount(dip, surprise) > _SURPRISE * np.bincount(dip) + _DEFECT_CHI2
        return relearn_noise(replace(noise, strong=deep & unforeseen[dip]))
    return relearn_noise(first_guess(runs, nowhere))


def relearn_noise(noise: Noise, trusted: Booleans | None = None) -> Events:
    """Learn it again, starting from what is known. No defect is sought in `trusted` bins."""
    removed = noise.removed
    trusted = np.zeros_like(removed) if trusted is None else trusted
    quiet = Events(settle(noise.without_strong()))
    for _ in range(_MOST_ROUNDS):
        before = quiet.noise
        defect, strong = _judge(quiet, _EARLY_MARGIN)
        defect &= ~trusted
        if not ((defect | strong) & before.usable).any():
            break
        noise = replace(
            before,
            outliers=before.outliers * ~strong,
            defect=before.defect | defect,
            strong=before.strong | strong,
            bumps=np.append(
                before.bumps, quiet.lone.advantage[quiet.lone.snr < -strong_snr(before)]
            ),
        ).without_strong()
        if noise.usable.sum() < max(
            _LEAST_LEFT * (noise.bins.observed & ~removed).sum(), FEWEST_BINS
        ):
            break
        quiet = Events(settle(noise, fresh_outliers=False))
        settled = change_of(before.spectra, quiet.noise.spectra) < SETTLED
        if settled and abs(quiet.entries.snr).max() < 1.3 * strong_snr(noise):
            break
    return _with_strong_dips(quiet, removed, trusted)


def _with_strong_dips(quiet: Events, removed: Booleans, trusted: Booleans) -> Events:
    if not (quiet.noise.strong & ~removed).any():
        return quiet

    events = Events(replace(quiet.noise, removed=removed), quiet)
    # Only under a clean spectrum do the shapes of the strong dips tell.
    for _ in range(_MOST_ROUNDS):
        noise = events.noise
        dropouts = _judge(events, _MARGIN, doubted=noise.strong & ~trusted)[0] & ~trusted
        if not (dropouts & noise.usable).any():
            break
        events = Events(replace(noise, defect=noise.defect | dropouts), quiet)
    return events


def without_old_lines(noise: Noise) -> Noise:
    """Start the spectra afresh if they have lines: a notch outlives the signal that made it."""
    if not any(spectrum.lines for spectrum in noise.spectra):
        return noise
    return replace(
        noise, spectra=first_spectra(noise.bins, noise.flux, noise.without_strong().runs)
    )


def learned_noise(events: Events) -> Noise:
    """That from which `events_of` makes these very tables again."""
    return replace(events.noise, defect=events.quiet.noise.defect)


def events_of(noise: Noise) -> Events:
    """The event tables of a noise model that is already learned."""
    quiet = Events(noise.without_strong())
    return _with_strong_dips(quiet, noise.removed, np.zeros_like(noise.removed))


def _judge(
    events: Events, margin: float, doubted: Booleans | None = None
) -> tuple[Booleans, Booleans]:
    """The bins to mask as defects, and those to set aside. With `doubted`, only dips among them."""
    lone, noise, spacing = events.lone, events.noise, events.series.step
    bins, limit = noise.bins, strong_snr(noise)
    if not len(lone.time):
        return np.zeros(len(bins), dtype=bool), np.zeros(len(bins), dtype=bool)
    dip, bump = lone.snr > limit, lone.snr < -limit
    rival = np.where(
        bump, lone.snr**2, np.where(dip, margin, _MARGIN) * lone.transit_chi2 + _CHI2_MARGIN
    )
    jump = lone.defect_chi2 > np.maximum(rival, _DEFECT_CHI2)
    if doubted is not None:
        # Wings are shadowed by their dip, so a bump that still stands out is a flare.
        own = doubted[bins.time.searchsorted(lone.time).clip(max=len(bins) - 1)]
        apart = abs(lone.time[:, None] - lone.time) < 2 * (lone.duration[:, None] + lone.duration)
        towers = ~(apart & (lone.snr > abs(lone.snr[:, None]))).any(axis=1)
        jump, bump, dip = jump & own & towers, bump & own & towers, dip & False
    # A jump reaches until the rest of its decay is lost in the noise. A long mask cuts the series
    # in two, which takes care of a step of any size.
    length = abs(lone.decay) * np.log(np.sqrt(np.maximum(lone.defect_chi2, 9)) / 1.5)
    length = np.minimum(length + spacing / 2, (LONGEST_BRIDGED_GAP + 1) * spacing)
    middle = np.where(jump, lone.onset + np.sign(lone.decay) * (length - spacing) / 2, lone.time)
    reach = np.where(jump, length / 2 + spacing / 4, EXTENT * lone.duration + spacing / 2)

    aside = bins.within(middle[dip & ~jump], reach[dip & ~jump])
    masked = (jump | bump) & noise.empirical
    if doubted is None:
        # What borders on a dip may be its own: a longer eclipse, or a filter's answer to it.
        before = running_total((aside | noise.strong).astype(np.int64))
        first, stop = bins.time.searchsorted(
            [middle - reach - 2 * spacing, middle + reach + 2 * spacing]
        )
        masked &= before[stop] == before[first]
    beside = (jump | bump) & ~masked
    return bins.within(middle[masked], reach[masked]), aside | bins.within(
        middle[beside], reach[beside]
    )
