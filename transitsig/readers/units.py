"""Any kind of flux to something proportional to light."""

import math
import re
from functools import lru_cache

import numpy as np

from transitsig.core.arrays import Booleans, Floats, median
from transitsig.core.errors import InputError
from transitsig.readers.order import SIGMAS_PER_MAD, point_scatter, quantile, sample
from transitsig.readers.sheet import NothingToSearch, words

_FRACTIONS = {"relative": 1.0, "percent": 1e-2, "ppt": 1e-3, "ppm": 1e-6}
_MAGNITUDES = {"mag": 1.0, "mmag": 1e-3}
_UNIT_WORDS = {
    "ppm": "ppm",
    "ppt": "ppt",
    "percent": "%|percent|pct",
    "mmag": "mmag",
    "mag": "[a-z]{0,5}mag(nitude)?s?",
    "counts": "e|electrons?|adu|ct|counts?|[mun]?jy",
}
_PLACEHOLDERS = (0, -99, -999, -9999, -99999, -99.99, -99.999, 99, 99.99, 99.999)
_STELLAR_MAGNITUDES = (2, 25)
_NOISIEST_MAGNITUDE = 0.3
_QUIETEST_STAR = 50e-6  # in half an hour; only the brightest stars of Kepler and TESS are quieter
_DIP_SIGMAS = 8.0


@lru_cache(maxsize=256)
def stated_unit(heading: str) -> str | None:
    """The flux unit in a column's unit or name."""
    for unit, pattern in _UNIT_WORDS.items():
        if any(re.fullmatch(pattern, word) for word in words(heading)):
            return unit
    return None


def is_measurement(flux: Floats) -> Booleans:
    """False for the likes of 0 and -999 where they lie outside the data or are far too common."""
    _check_noise(flux)
    low, high = flux.min(), flux.max()
    suspect = np.zeros(len(flux), bool)
    for value in _PLACEHOLDERS:
        if low <= value <= high:
            suspect |= flux == value
    blank = np.abs(flux) > 1e30
    if suspect.any() and not suspect.all():
        others, counts = np.unique(flux[~suspect], return_counts=True)
        for value in np.unique(flux[suspect]):
            outside = not others[0] < value < others[-1]
            if outside or np.sum(flux == value) > 10 * counts.max():
                blank |= flux == value
    return ~blank | blank.all()


def to_brightness(flux: Floats, error: Floats | None, unit: str) -> tuple[Floats, Floats | None]:
    """Values proportional to the star's light, and their errors."""
    if unit in _MAGNITUDES:
        per_unit = 0.4 * math.log(10) * _MAGNITUDES[unit]
        brightness = np.exp(-per_unit * (flux - median(flux)))
        return brightness, None if error is None else per_unit * brightness * error
    if unit in _FRACTIONS:
        flux, error = flux * _FRACTIONS[unit], None if error is None else error * _FRACTIONS[unit]
        if abs(median(flux)) < 0.5:
            return 1 + flux, error
    if (negative := np.count_nonzero(flux <= 0) / len(flux)) > 0.25:
        raise NothingToSearch(
            f"the flux is negative in {negative:.0%} of the rows, so a depth has no "
            "meaning; add back the level or background that was subtracted or, for magnitudes, "
            "give --flux-unit mag"
        )
    return flux, error


def infer_unit(time: Floats, flux: Floats, named_flux: bool) -> tuple[str, str]:
    """The unit that the values allow, and what to tell the user if it is only the likeliest."""
    low, level, high = (quantile(flux, share) for share in (0.05, 0.5, 0.95))
    like_magnitudes = _STELLAR_MAGNITUDES[0] < level < _STELLAR_MAGNITUDES[1]
    if not named_flux and (like_magnitudes or low < 0 < high):
        raise InputError(
            f"values near {level:.2g} in a column not named flux could be flux or magnitudes; "
            "say which with --flux-unit (counts, relative, percent, ppt, ppm or mag)"
        )
    if low > 0 and like_magnitudes and point_scatter(flux) < _NOISIEST_MAGNITUDE:
        if not _shows_dips(flux):
            raise InputError(
                f"a flux near {level:.3g} could well be magnitudes, in which a transit goes up; "
                "give --flux-unit mag or counts"
            )
        return (
            "counts",
            f"the flux is near {level:.3g} and has dips, so it is not read as magnitudes",
        )
    # Differential magnitudes lie anywhere near zero.
    if level < 0.5 and high > 0 and _shows_dips(-flux):
        raise InputError(
            "the flux has brief rises, as eclipses are in magnitudes; give "
            "--flux-unit mag or, if it is flux, counts, relative, percent, ppt or ppm"
        )
    if low > 0 or high < 0:
        return "counts", ""

    scatter = SIGMAS_PER_MAD * median(np.abs(flux - level))
    quietest = _QUIETEST_STAR / math.sqrt(48 * median(np.diff(time)))
    too_quiet_for_percent = point_scatter(flux) / 100 < quietest
    if scatter < 0.05 and quantile(flux, 0.001) > -1 and too_quiet_for_percent:
        return "relative", "the flux is centred on zero and is read as relative, 0.01 for 1%"
    if scatter > 20 and point_scatter(flux) / 1e6 > quietest / 5:  # not a pulsator in percent
        return "ppm", "the flux is centred on zero and is read as ppm"
    raise InputError(
        f"the flux is centred on zero with a scatter of {scatter:.2g}, which does not tell its "
        "unit; give --flux-unit relative, percent, ppt, ppm or mag"
    )


def _check_noise(flux: Floats) -> None:
    level = median(sample(flux))
    if np.count_nonzero(flux == level) > len(flux) / 2:
        raise NothingToSearch(
            f"the flux is constant: most values are exactly {level:g}, so it has no noise; "
            "if they fill gaps, leave those rows out"
        )


def _shows_dips(flux: Floats) -> bool:
    """Whether brief excursions clearly go down, and come as fast as they go, unlike flares."""
    for width in (1, 4, 16, 64):
        means = flux[: len(flux) // width * width].reshape(-1, width).mean(axis=1)
        if len(means) < 100:
            break
        steady = np.sort([means[:-2], means[1:-1], means[2:]], axis=0)[1]  # without lone outliers
        excursions = steady[6:-6] - (steady[:-12] + steady[12:]) / 2
        noise = SIGMAS_PER_MAD * median(np.abs(excursions))
        clear = np.count_nonzero(excursions < -_DIP_SIGMAS * noise) >= 3
        one_sided = excursions.max() < -0.75 * excursions.min()  # a dip's flanks stand half as high
        if clear and one_sided and abs(_skewness(np.diff(steady))) < -_skewness(excursions) / 3:
            return True
    return False


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    return float(np.mean(centred**3) / np.mean(centred**2) ** 1.5)
