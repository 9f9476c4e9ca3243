"""Figure 4: analytic against empirical p-values, and the SNR that noise reaches."""

from collections.abc import Iterator

import numpy as np
from astropy.table import Table
from scipy import stats

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import INTEGRATORS, PRIORS
from transitsig.core.arrays import Floats
from transitsig.stats.significance import ln_trials_factor, log_p_value


def p_values(rows: Table, integrator: str) -> Floats:
    return np.exp([log_p_value(*pair) for pair in rows.iterrows(integrator, "energy")])


def trials_factor(rows: Table) -> float:
    return np.exp(np.median([ln_trials_factor(*pair) for pair in rows.iterrows("grid", "energy")]))


def against_grid(rows: Table, integrator: str) -> tuple[str, float, bool]:
    """A description, the median error of ln B, and whether the p-values pass for uniform."""
    values, shift = p_values(rows, integrator), np.median(rows[integrator] - rows["grid"])
    text = f"{harness.describe_p_values(values)}; ln B {shift:+.2f} from the grid"
    return text, shift, stats.kstest(values, "uniform").pvalue > harness.LEVEL


def reproduce(job: Job) -> Iterator[Claim]:
    nulls = job.load("nulls")
    by_prior = {prior: nulls[nulls["prior"] == prior] for prior in PRIORS}
    figure, axes = harness.panels(2, 2)
    for panel, (prior, rows) in zip(axes, by_prior.items(), strict=False):
        harness.plot_calibration(panel, {name: p_values(rows, name) for name in INTEGRATORS})
        panel.set_title(f"{prior} prior")
        harness.plot_survival(axes[3], rows["snr"], label=prior)
    axes[3].set(xlabel="SNR of the best peak", ylabel="share of noise series above it")
    axes[3].legend()
    job.save(figure, "figure4")

    for prior, rows in by_prior.items():
        yield harness.uniform(f"Fig. 4: the search's p_value, {prior} prior", rows["p_value"].data)
    for prior, rows in by_prior.items():
        yield harness.uniform(f"Fig. 4: grid, {prior} prior", p_values(rows, "grid"))
    error = np.nanpercentile(abs(nulls["finer"] - nulls["grid"]), 95)
    yield Claim("Grid against a finer one", "", f"95% of ln B within {error:.2f}", error < 0.1)

    for prior, rows in by_prior.items():
        ours, shift, uniform = against_grid(rows, "cubature")
        verdict = "agrees" if uniform else "differs; close to the grid, but not uniform"
        yield Claim(f"Fig. 4: cubature, {prior} prior", "uniform", ours, abs(shift) < 0.3, verdict)
    for prior, rows in by_prior.items():
        ours, _, uniform = against_grid(rows, "laplace")
        yield Claim(f"Fig. 4: Laplace, {prior} prior", "inadequate", ours, not uniform)

    snr = np.array(by_prior["realistic"]["snr"])
    median = np.median(snr)
    yield Claim(
        "Fig. 4: SNR of noise, realistic prior",
        "above 6 in most series",
        f"median {median:.2f}; {np.mean(snr > 6):.0%} above 6",
        5.8 < median < 6.4,
    )
    trials = {prior: trials_factor(rows) for prior, rows in by_prior.items()}
    realistic = trials["realistic"]
    yield Claim(
        "Trials factor, realistic prior", "1e7 or more", f"{realistic:.1e}", realistic > 1e7
    )
    for prior in ("wide", "realistic"):
        ratio = trials[prior] / trials["circular"]
        yield Claim(f"Trials, {prior} over circular", "about 10", f"{ratio:.1f}", 3 < ratio < 30)


if __name__ == "__main__":
    harness.main(reproduce)
