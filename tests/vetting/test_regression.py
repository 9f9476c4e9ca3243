"""The compiled least squares against NumPy's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transitsig.fit.regression import regress


@given(st.integers(1, 5), st.integers(3, 40), st.sampled_from([0.0, 2.5]), st.integers(0, 2**16))
def test_each_set_of_weights_gives_numpys_fit(terms, spare, ridge, seed):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(terms + spare, terms)) * 10 ** rng.uniform(-1, 2, terms)
    values, weights = rng.normal(size=len(design)), rng.uniform(0.1, 10, (3, len(design)))
    weights[1, 0] = 0
    for weight, *found in zip(weights, *regress(values, weights, design, ridge), strict=True):
        covariance = np.linalg.inv(design.T * weight @ design + ridge * np.eye(terms))
        best = covariance @ (design.T * weight) @ values
        chi2 = weight @ (values - design @ best) ** 2
        expected = best, covariance, chi2, np.linalg.slogdet(covariance)[1]
        for one, other in zip(found, expected, strict=True):
            assert one == pytest.approx(other, rel=1e-6, abs=1e-10)
