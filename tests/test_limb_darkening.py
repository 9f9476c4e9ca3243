import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transitsig.core.limb_darkening import limb_darkening


@pytest.mark.parametrize(
    ("teff", "mission", "tabulated"),
    [
        (4500, "Kepler", (0.68, 0.07)),
        (5750, "K2", (0.40, 0.26)),
        (7500, "Kepler", (0.22, 0.34)),
        (3500, "TESS", (0.31, 0.34)),
        (5750, "TESS", (0.31, 0.27)),
    ],
)
def test_dwarfs_have_clarets_coefficients(teff, mission, tabulated):
    assert limb_darkening(teff, 4.5, mission) == pytest.approx(tabulated, abs=0.06)


@given(st.floats(), st.floats(), st.sampled_from(["Kepler", "K2", "TESS", ""]))
def test_any_star_is_bright_everywhere_and_darkens_toward_its_limb(teff, logg, mission):
    u1, u2 = limb_darkening(teff, logg, mission)
    assert u1 > 0
    assert u1 + u2 < 1
    assert u1 + 2 * u2 > 0


def test_an_unknown_star_is_the_sun():
    assert limb_darkening(math.nan, math.nan, "") == limb_darkening(5772, 4.438, "Kepler")
