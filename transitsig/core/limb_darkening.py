"""Quadratic limb darkening from the star's temperature and gravity, and the mission's band.

A least-squares fit to the ATLAS tables at solar metallicity of Claret & Bloemen (2011, A&A 529,
A75) for Kepler and Claret (2017, A&A 600, A30) for TESS. It follows them to 0.03 (RMS).
"""

import math

_TEFF_RANGE, _LOGG_RANGE = (3500.0, 10000.0), (3.5, 5.0)  # of the fit; held constant beyond
_SUN_TEFF, _SUN_LOGG = 5772.0, 4.438
_DARKEST_TEFF, _DARKEST_WIDTH = 4430.0, 0.26  # K dwarfs; the width is in ln(teff)

# For u1 and u2, the weights of the four terms below.
_KEPLER = ((0.238, 0.027, 0.404, -0.804), (0.358, 0.143, -0.296, 0.721))
_TESS = ((0.169, 0.011, 0.320, -0.637), (0.346, 0.176, -0.220, 0.559))


def limb_darkening(teff: float, logg: float, mission: str) -> tuple[float, float]:
    """(u1, u2) for teff in K and logg in cgs. NaN means the Sun's; an unknown band, Kepler's."""
    teff, logg = _within(teff, _TEFF_RANGE, _SUN_TEFF), _within(logg, _LOGG_RANGE, _SUN_LOGG)
    coolness = _SUN_TEFF / teff - 1
    terms = (
        1.0,
        coolness,
        math.exp(-((math.log(teff / _DARKEST_TEFF) / _DARKEST_WIDTH) ** 2)),
        (logg - _SUN_LOGG) * max(coolness, 0) ** 2,  # gravity matters in cool stars only
    )
    u1, u2 = (
        sum(weight * term for weight, term in zip(weights, terms, strict=True))
        for weights in (_TESS if mission == "TESS" else _KEPLER)
    )
    return u1, u2


def _within(value: float, limits: tuple[float, float], unknown: float) -> float:
    return unknown if math.isnan(value) else min(max(value, limits[0]), limits[1])
