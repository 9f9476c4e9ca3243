"""One measurement for each transit, such as its depth or delay, and how well they agree."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from transitsig.core.arrays import Booleans, Floats, median
from transitsig.fit.regression import regress

# Scatter beyond the errors, as a fraction of the depth or duration, and its prior probability.
# Most planets have none to speak of; spots, dilution and other planets give a long tail.
_JITTERS = np.append(0, 0.005 * 2.0 ** np.arange(9))
_JITTER_PRIOR = np.append(0.6, 0.2 * 0.5 ** np.arange(9))
_REAL_SCATTER_SIGMA = 3.0
_OUTLIER_SIGMA = 4.0
_FEWEST_TO_OUTVOTE = 3


@dataclass(frozen=True)
class Measurements:
    values: Floats
    weight: Floats  # 1 / error²; zero where the data say nothing
    design: Floats  # (transits, k): the model that the values should follow

    @cached_property
    def mean(self) -> float:
        return float(self.values @ self.weight / self.weight.sum()) if self.weight.any() else np.nan

    @cached_property
    def error(self) -> float:
        return float(self.weight.sum() ** -0.5) if self.weight.any() else np.nan

    @property
    def snr(self) -> float:
        """Of the mean. Zero without data."""
        return self.mean / self.error if self.error > 0 else 0.0

    @cached_property
    def each_snr(self) -> Floats:
        return self.values * np.sqrt(self.weight)

    def only(self, keep: Booleans) -> Measurements:
        return replace(self, weight=self.weight * keep)

    def without_strongest(self) -> Measurements:
        return self.only(np.arange(len(self.values)) != self.each_snr.argmax())

    @cached_property
    def scatter_sigma(self) -> float:
        """Significance of the scatter about the model (Wilson and Hilferty's form of χ²)."""
        freedom = self._freedom
        if freedom < 1:
            return 0.0
        chi2 = regress(self.values, self.weight[None], self.design).chi2[0]
        return float(
            ((chi2 / freedom) ** (1 / 3) - 1) * np.sqrt(4.5 * freedom) + (4.5 * freedom) ** -0.5
        )

    def widened(self) -> Measurements:
        """With errors that account for the scatter, if that is significant."""
        if self.scatter_sigma < _REAL_SCATTER_SIGMA:
            return self
        weights = self._weights_with(np.geomspace(0.03, 1e3, 60) / np.sqrt(self.weight.max()))
        chi2 = regress(self.values, weights, self.design).chi2
        return replace(self, weight=weights[np.argmin(abs(chi2 - self._freedom))])

    def without_outlier(self, group: Booleans) -> Measurements:
        """Less the value that lies furthest from its group's median, if it stands far out."""
        known = self.weight > 0
        members = [known & group, known & ~group]
        if min(map(np.count_nonzero, members)) < _FEWEST_TO_OUTVOTE:
            return self
        typical = np.where(group, *(median(self.values[each]) for each in members))
        sigma = abs(self.values - typical) * np.sqrt(self.weight)
        if sigma.max() < _OUTLIER_SIGMA * max(1.48 * median(sigma[known]), 1):
            return self
        return self.only(np.arange(len(sigma)) != sigma.argmax())

    def contrast(self, group: Booleans, scale: float, floor: float = 0.0) -> float:
        """Significance of the difference between a group and the others.

        The p-value is averaged over the scatter that the transits allow within the two groups.
        So planets whose depths or times merely vary are safe, however few transits they have.
        `floor` is an error of the difference that no number of transits averages away.
        """
        design = np.column_stack([self.design, group])
        if np.linalg.matrix_rank(design[self.weight > 0]) < design.shape[1]:
            return np.nan
        weights = self._weights_with(scale * _JITTERS)
        best, covariance, chi2, ln_volume = regress(self.values, weights, design)
        ln_volume += np.log(weights[:, self.weight > 0]).sum(axis=1)
        ln_posterior = np.log(_JITTER_PRIOR) + (ln_volume - chi2) / 2
        ln_tail = log_ndtr(-abs(best[:, -1]) / np.sqrt(covariance[:, -1, -1] + floor**2))
        ln_p = np.logaddexp.reduce(ln_posterior + ln_tail) - np.logaddexp.reduce(ln_posterior)
        return float(-ndtri_exp(ln_p))

    @property
    def _freedom(self) -> int:
        return int(np.count_nonzero(self.weight)) - self.design.shape[1]

    def _weights_with(self, jitters: Floats) -> Floats:
        return self.weight / (1 + self.weight * jitters[:, None] ** 2)


def ratio(pull: Floats, weight: Floats) -> Floats:
    """Each pull over its weight; zero where there are no data."""
    return np.divide(pull, weight, out=np.zeros_like(pull), where=weight > 0)
