"""Significance against period on a full grid. A search itself keeps only the peaks."""

import numpy as np

from transitsig.core.arrays import Floats
from transitsig.detect.posterior import Posterior, periodic
from transitsig.detect.scan import Folding

_PERIODS = 2000


def periodogram(posterior: Posterior) -> tuple[Floats, Floats, Floats]:
    """Period, SNR and a rough ln B of the best train in each of many narrow bands, ascending."""
    plan = posterior.plan
    ln_step = np.log(plan.period_max / plan.period_min) / _PERIODS
    folding = Folding(posterior, plan.period_max)
    found = folding.run(folding.jobs, ln_step)
    band = np.log(found[:, 0] / plan.period_min) // ln_step
    order = np.lexsort((-found[:, 4], band))
    best = found[order[np.unique(band[order], return_index=True)[1]]]
    trains = posterior.measure(periodic(*best[:, :3].T))
    seen = np.isfinite(trains.ln_mass)
    return best[seen, 0], trains.snr[seen], trains.ln_mass[seen]
