import math

import pytest

from transitsig.core.settings import Settings
from transitsig.core.star import CatalogueValues, describe_star


@pytest.mark.parametrize("value", [-1.0, 1e-200, 1e200, math.inf])
@pytest.mark.parametrize("name", ["radius", "mass", "teff"])
@pytest.mark.parametrize("settings", [Settings(), Settings(stellar_density=2)])
def test_an_absurd_value_in_a_header_counts_as_blank(settings, name, value):
    header = {"radius": 0.8, "mass": 0.8, "logg": 4.5, "teff": 5000.0}
    absurd, blank = (CatalogueValues(**header | {name: each}) for each in (value, math.nan))
    assert repr(describe_star(absurd, settings)) == repr(describe_star(blank, settings))
