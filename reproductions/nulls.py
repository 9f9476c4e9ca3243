"""Search pure noise under each prior. Figures 4, 6 and 7 read the outcome."""

import math
from dataclasses import asdict

import numpy as np
from rich.progress import track

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import INTEGRATORS, Search, SyntheticStar


def integrate_best_peak(search: Search, refinement: float | None) -> dict[str, object]:
    """The search's own p-value, and ln B of the same peak by each integrator."""
    detection = search.best()
    posterior, top = search.summit(detection.template)
    train = posterior.measure(top)
    # The paper's E is SNR² / 2. Ours has a small term more, for having learned the spectrum.
    energy = train.snr[0] ** 2 / 2
    extra = train.energy[0] - energy
    row = {"snr": train.snr[0], "energy": energy, "p_value": detection.p_value}
    row |= {name: posterior.ln_bayes_factor(top, name) - extra for name in INTEGRATORS}
    finer = posterior.ln_bayes_factor(top, "grid", refinement) if refinement else math.nan
    return row | {"finer": finer - extra}


def simulate(job: Job) -> list[Claim]:
    config, star = job.config, SyntheticStar(job.config)
    best, highest = [], []
    for series in track(range(config.null_series), "Searching noise"):
        refinement = config.refinement if series < config.finer_series else None
        for search in star.searches(star.noise(np.random.default_rng([config.seed, 0, series]))):
            label = {"series": series, "prior": search.plan.prior}
            best.append(label | integrate_best_peak(search, refinement))
            if label["prior"] != "realistic":
                ephemeris, snr = search.highest()
                highest.append(label | asdict(ephemeris) | {"snr": snr})
    job.store("null_peaks", highest)
    job.store("nulls", best)
    return []


if __name__ == "__main__":
    harness.main(simulate)
