"""From cells to event tables: the steps that learn the noise, in order."""

from dataclasses import replace

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.errors import InputError
from transitsig.noise.cells import FEWEST_CELLS, Cells, runs_touching
from transitsig.noise.deep_dips import find_deep_dips
from transitsig.noise.defects import find_defects, find_strong_events
from transitsig.noise.events import Events
from transitsig.noise.gaussianize import gaussianize, local_scatter
from transitsig.noise.learning import first_spectra, is_settled, learn_spectra
from transitsig.noise.lines import coherent_part
from transitsig.noise.model import Noise
from transitsig.noise.precision import Pieces

_MOST_MASKING_ROUNDS = 4
_NEWLY_MASKED = 0.03  # share of the cells; after less, another look finds little
_HIDES_NOTHING = 0.2  # a change of the spectra this small uncovers no more defects


def learn_noise(
    cells: Cells, removed: Booleans, durations: Floats, empirical: bool, seed: int
) -> Events:
    """Learn a star's noise from nothing."""
    usable = cells.observed & ~removed
    deep = find_deep_dips(cells, usable)
    pieces = Pieces(cells, usable & ~deep)
    if pieces.usable.sum() < FEWEST_CELLS:
        raise InputError("too few points in unbroken, unmasked runs to learn the noise from")
    # While learning, strong events count as removed: they would inflate the spectrum, and the
    # filter's ringing around them would hide their neighbours.
    spectra = learn_spectra(cells.flux, pieces, first_spectra(cells, pieces), seed, 1)
    quiet = Noise(
        cells, cells.flux, removed | deep, np.zeros_like(deep), deep, spectra,
        np.zeros(len(deep)), durations, empirical,
    )  # fmt: skip
    events = _searchable(_cleaned(quiet, removed, seed), removed)
    return _without_dropouts(events) if empirical else events


def relearn_noise(before: Noise, flux: Floats, removed: Booleans, seed: int) -> Events:
    """Learn the noise again once a signal is subtracted from `flux` or marked as `removed`."""
    quiet = replace(before, flux=flux, removed=removed | before.strong, lines=np.zeros(len(flux)))
    quiet = replace(quiet, spectra=learn_spectra(flux, quiet.pieces, quiet.spectra, seed, 1))
    if not is_settled(
        before.spectra, quiet.spectra, _HIDES_NOTHING
    ):  # the signal may have hidden defects
        quiet = _cleaned(quiet, removed, seed)
    return _searchable(quiet, removed)


def _cleaned(quiet: Noise, removed: Booleans, seed: int) -> Noise:
    """Gaussianize, then set defects and strong events aside until the spectra settle."""
    quiet = _with_spectra(replace(quiet, flux=_without_outliers(quiet)), seed)
    for _ in range(_MOST_MASKING_ROUNDS):
        events = Events(quiet, rough=True)
        dips, bumps = find_strong_events(events)
        defect, strong = quiet.defect, quiet.strong | dips | bumps
        if quiet.empirical:
            defect = defect | bumps | find_defects(events)
        masked = replace(quiet, defect=defect, strong=strong, removed=removed | strong)
        left = masked.pieces.usable.sum() / quiet.usable.sum()
        if left == 1 or left < 0.4:
            break
        earlier, quiet = quiet.spectra, _with_spectra(masked, seed)
        if left > 1 - _NEWLY_MASKED and is_settled(earlier, quiet.spectra, _HIDES_NOTHING):
            break
    return quiet


def _searchable(quiet: Noise, removed: Booleans) -> Events:
    """The strong events are back in the data."""
    defect = quiet.defect & ~removed
    return Events(replace(quiet, removed=removed, defect=defect, lines=_lines(quiet)))


def _without_dropouts(events: Events) -> Events:
    """Judge the strong dips again: only under a clean spectrum do their shapes tell."""
    noise, whole = events.noise, events
    doubtful = noise.strong & noise.usable
    if not doubtful.any():
        return events
    # The head of a dropout whose tail is masked looks like a transit.
    if (tails := runs_touching(noise.defect, doubtful)).any():
        whole = Events(replace(noise, defect=noise.defect & ~tails), rough=True)
    dropouts = find_defects(whole, starting_in=doubtful)
    return Events(replace(noise, defect=noise.defect | dropouts)) if dropouts.any() else events


def _without_outliers(noise: Noise) -> Floats:
    flux = noise.flux.copy()
    for group, spectrum in enumerate(noise.spectra):
        own = np.flatnonzero(noise.usable & (noise.cells.group == group))
        if len(own):
            # Each cell's distance from what all the others predict for it.
            residual = noise.weighted[own] / spectrum.toeplitz[spectrum.order]
            scatter = local_scatter(residual)
            flux[own] += scatter * gaussianize(residual / scatter) - residual
    return flux


def _with_spectra(noise: Noise, seed: int) -> Noise:
    return replace(noise, spectra=learn_spectra(noise.flux, noise.pieces, noise.spectra, seed))


def _lines(noise: Noise) -> Floats:
    cells, lines = noise.cells, np.zeros(len(noise.flux))
    for group, spectrum in enumerate(noise.spectra):
        own = cells.group == group
        lines[own] = coherent_part(
            cells.time[own], noise.weighted[own], noise.usable[own], spectrum
        )
    return lines
