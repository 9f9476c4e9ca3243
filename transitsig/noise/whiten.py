"""From cells to event tables: the steps that learn the noise, in order."""

from dataclasses import replace

import numpy as np

from transitsig.arrays import Booleans, Floats
from transitsig.errors import InputError
from transitsig.noise.cells import FEWEST_CELLS, Cells
from transitsig.noise.defects import find_defects, find_strong_events
from transitsig.noise.events import Events
from transitsig.noise.gaussianize import gaussianize, local_scatter
from transitsig.noise.learning import first_spectra, learn_spectra
from transitsig.noise.lines import coherent_part
from transitsig.noise.model import Noise
from transitsig.noise.precision import Pieces, Precision

_MOST_MASKING_ROUNDS = 3
_NEWLY_MASKED = 0.004  # share of the cells; after less, another look finds little


def learn_noise(
    cells: Cells, removed: Booleans, durations: Floats, empirical: bool, seed: int
) -> Events:
    """Learn a star's noise from nothing."""
    pieces = Pieces(cells, cells.observed & ~removed)
    if pieces.usable.sum() < FEWEST_CELLS:
        raise InputError("too few points in unbroken, unmasked runs to learn the noise from")
    nothing = np.zeros(len(removed), dtype=bool)
    guess = Noise(
        cells, cells.flux, removed, nothing, nothing, first_spectra(cells, pieces),
        np.zeros(len(removed)), durations, empirical,
    )  # fmt: skip
    return relearn_noise(guess, cells.flux, removed, seed)


def relearn_noise(before: Noise, flux: Floats, removed: Booleans, seed: int) -> Events:
    """Learn the noise again once signals are subtracted from `flux` or marked as `removed`."""
    noise = replace(before, flux=flux, removed=removed)
    spectra = learn_spectra(flux, _quiet_pieces(noise), noise.spectra, seed, most_rounds=1)
    noise = replace(noise, spectra=spectra)
    events = Events(_with_spectra(replace(noise, flux=_without_outliers(noise)), seed))
    for _ in range(_MOST_MASKING_ROUNDS):
        noise = events.noise
        defect = noise.defect | find_defects(events) if noise.empirical else noise.defect
        strong = noise.strong | find_strong_events(events)
        new = (noise.usable & ((defect & ~noise.defect) | (strong & ~noise.strong))).sum()
        masked = replace(noise, defect=defect, strong=strong)
        if not new or _quiet_pieces(masked).usable.sum() < noise.usable.sum() / 3:
            break
        events = Events(_with_spectra(masked, seed))
        if new < _NEWLY_MASKED * noise.usable.sum():
            break
    return events


def _quiet_pieces(noise: Noise) -> Pieces:
    return Pieces(
        noise.cells, noise.cells.observed & ~(noise.removed | noise.defect | noise.strong)
    )


def _without_outliers(noise: Noise) -> Floats:
    flux = noise.flux.copy()
    for group, spectrum in enumerate(noise.spectra):
        own = np.flatnonzero(noise.usable & (noise.cells.group == group))
        if len(own):
            # Each cell's distance from what all the others predict for it.
            residual = (noise.weighted + noise.lines)[own] / spectrum.toeplitz[spectrum.order]
            scatter = local_scatter(residual)
            flux[own] += scatter * gaussianize(residual / scatter) - residual
    return flux


def _with_spectra(noise: Noise, seed: int) -> Noise:
    """Learn the spectra, and then the lines, from the cells that hold only noise."""
    cells, quiet = noise.cells, _quiet_pieces(noise)
    spectra = learn_spectra(noise.flux, quiet, noise.spectra, seed)
    weighted, lines = Precision(quiet, spectra).weigh(noise.flux), np.zeros(len(cells.time))
    for group, spectrum in enumerate(spectra):
        own = cells.group == group
        lines[own] = coherent_part(cells.time[own], weighted[own], quiet.usable[own], spectrum)
    return replace(noise, spectra=spectra, lines=lines)
