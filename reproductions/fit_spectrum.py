"""Fit the six numbers of `[spectrum]` in configs/reproductions/transits.toml to a searched star.

transitsig search KEPLER_90 -o star.h5 --period-min 3 --stellar-density 0.63
python -m reproductions.fit_spectrum star.h5
"""

import sys

import numpy as np
from scipy.optimize import least_squares

from reproductions.synthetic import noise_power
from transitsig import SearchResult

_START = {
    "white_ppm": 200.0,
    "spot_power": 100.0,
    "spot_frequency": 0.2,
    "spot_slope": 4.0,
    "granule_power": 0.3,
    "granule_frequency": 1.5,
}


def fit_spectrum(result: SearchResult) -> dict[str, float]:
    spectrum = result.curves["spectrum"][1:]
    frequency, measured = (
        spectrum[name].astype(float) for name in ("frequency_per_day", "measured")
    )

    def whittle_deviance(ln_values: np.ndarray) -> np.ndarray:
        ratio = measured / noise_power(frequency, *np.exp(ln_values))
        return np.sign(ratio - 1) * np.sqrt(ratio - 1 - np.log(ratio))

    best = least_squares(whittle_deviance, np.log(list(_START.values())))
    return dict(zip(_START, np.exp(best.x), strict=True))


if __name__ == "__main__":
    for name, value in fit_spectrum(SearchResult.read(sys.argv[1])).items():
        print(f"{name} = {value:.3g}")
