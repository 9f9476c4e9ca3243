"""Distances between positions on the sky, some of which are unknown."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from transitsig.core.arrays import Floats, Integers

_ARCSEC = np.radians(1 / 3600)


class Sky:
    """Right ascensions and declinations in degrees, or NaN."""

    def __init__(self, ra: Floats, dec: Floats) -> None:
        ra, dec = np.radians(ra), np.radians(dec)
        self._vectors = np.c_[np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)]
        self._rows = np.flatnonzero(np.isfinite(ra + dec))

    @property
    def located(self) -> int:
        return len(self._rows)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._vectors[self._rows])

    def separation(self, these: Integers | int, those: Integers) -> Floats:
        """In arcseconds. NaN where a position is unknown."""
        return _angle(self._vectors[these] - self._vectors[those])

    def neighbours(self, arcsec: float) -> Integers:
        """How many of the others lie this close to each position."""
        counts, points = np.zeros(len(self._vectors), int), self._vectors[self._rows]
        counts[self._rows] = (
            self._tree.query_ball_point(points, arcsec * _ARCSEC, return_length=True) - 1
        )
        return counts

    def pairs(self, other: Sky, arcsec: float) -> tuple[Integers, Integers, Floats]:
        """Rows here, rows of the other, and their separations, for every pair this close."""
        found = self._tree.sparse_distance_matrix(
            other._tree, arcsec * _ARCSEC, output_type="ndarray"
        )
        here, there = self._rows[found["i"]], other._rows[found["j"]]
        return here, there, _angle(self._vectors[here] - other._vectors[there])


def _angle(chord: Floats) -> Floats:
    return 2 * np.arcsin(np.minimum(np.linalg.norm(chord, axis=-1) / 2, 1)) / _ARCSEC
