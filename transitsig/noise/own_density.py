"""p₀ as learned from one star's event tables, with or without a candidate's own transits."""

from dataclasses import dataclass

import numpy as np

from transitsig.core.arrays import Booleans, Floats
from transitsig.core.compiled import in_parallel
from transitsig.noise.cells import merged_ranges
from transitsig.noise.density import ln_density
from transitsig.noise.event_table import DURATION_RATIO, EventTable

_CHANCE_DEFECTS = 5e-5  # in a cell of Gaussian noise, at most
_ASSUMED_DEFECTS, _DAYS_TO_SHOW_DEFECTS = 5.0, 150.0


@dataclass(frozen=True)
class OwnDensity:
    tables: list[EventTable]
    histograms: Floats
    defects: float
    ln: Floats  # ln p₀ for each duration, far from gaps and near them
    holds_signal: bool = True  # whether the tables include the candidate's transits

    def ln_without(self, times: Floats, duration: float, reach: float) -> Floats:
        """ln p₀ near this duration, learned without the events within `reach` of these times."""
        if not self.holds_signal:
            return self.ln
        ln = self.ln.copy()
        apart = abs(np.log([table.duration / duration for table in self.tables]))
        near = np.flatnonzero(apart < 2.5 * np.log(DURATION_RATIO))
        histograms = self.histograms[near]
        for histogram, table in zip(histograms, (self.tables[row] for row in near), strict=True):
            margin = reach + table.duration / 2
            first, stop = np.searchsorted(table.time, [times - margin, times + margin])
            histogram -= table.histogram(merged_ranges(first, stop))
        ln[near] = ln_density(histograms, self.defects)
        return ln


def learn_density(tables: list[EventTable], defect: Booleans, days_watched: float) -> OwnDensity:
    masked = np.count_nonzero(defect[1:] > defect[:-1])
    # A short series has had little chance to show its defects, so it is assumed to have some.
    assumed = _ASSUMED_DEFECTS * np.exp(-days_watched / _DAYS_TO_SHOW_DEFECTS)
    defects = float(masked + assumed - len(defect) * _CHANCE_DEFECTS)
    histograms = np.array(list(in_parallel(EventTable.histogram, tables)))
    return OwnDensity(tables, histograms, defects, ln_density(histograms, defects))
