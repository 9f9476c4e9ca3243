"""Error bars, which give the points their relative weights."""

import numpy as np

from transitsig.core.arrays import Floats, median
from transitsig.readers.order import point_scatter, quantile, sample
from transitsig.readers.sheet import Sheet, words

# Errors may lie far below the scatter of a fast pulsator, but hardly above any star's.
_CREDIBLE_SCALE = (1e-3, 10.0)


def read_errors(sheet: Sheet, name: str) -> Floats:
    """A column of standard deviations, variances or inverse variances, as standard deviations."""
    values = sheet.floats(name)
    if "ivar" in words(name):
        return values**-0.5
    return np.sqrt(values) if {"var", "variance"} & set(words(name)) else values


def completed(errors: Floats) -> Floats | None:
    """With the median where one is blank, zero or negative. None if most are."""
    known = errors > 0
    count = np.count_nonzero(known)
    if count <= len(errors) / 2:
        return None
    if count < len(errors):
        errors = np.where(known, errors, median(errors[known]))
    # One error bar that is nearly zero would outweigh all other points.
    return np.maximum(errors, quantile(sample(errors, 500), 0.05) / 2)


def describes_noise(errors: Floats, flux: Floats) -> bool:
    """Whether a nameless column is, as error bars, no worse than equal ones. An airmass is."""
    steps, expected = np.abs(np.diff(flux)), np.hypot(errors[1:], errors[:-1])
    weighted = np.mean(steps / expected) * np.exp(np.log(expected).mean())  # Laplace's likelihood
    return bool(weighted < 1.01 * steps.mean())


def on_scale_of(flux: Floats, errors: Floats) -> Floats:
    """Errors that cannot be in the flux's unit, such as counts, are scaled to its scatter."""
    scatter = point_scatter(flux)
    ratio = median(sample(errors)) / scatter if scatter else 1.0
    return errors if _CREDIBLE_SCALE[0] < ratio < _CREDIBLE_SCALE[1] else errors / ratio
