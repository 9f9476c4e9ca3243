"""The lecture's counting experiment: 12 events on a background of 3.0 ± 0.6."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats

from reproductions import harness
from reproductions.harness import Claim, Job, as_printed
from transitsig.stats.counting import CountingExperiment
from transitsig.stats.significance import sigma_from_ln_bayes_factor, sigma_from_log_p


def reproduce(job: Job) -> Iterator[Claim]:
    config = job.config
    experiment = CountingExperiment.from_estimate(config.observed, config.background, config.error)
    known, averaged = experiment.log_p_known_background(), experiment.log_p_averaged()
    yield as_printed("Count: p, background known", "7.1e-05", np.exp(known), ".1e")
    yield as_printed("Count: the same in σ", "3.8", sigma_from_log_p(known), ".1f")

    scale = experiment.control_scale
    background = stats.gamma(config.background * scale + 1, scale=1 / scale)
    by_quadrature = background.expect(lambda mean: stats.poisson.sf(config.observed - 1, mean))
    yield Claim(
        "Count: p, averaged over the background",
        "2.1e-04 (3.5σ)",
        f"{np.exp(averaged):.2e} ({sigma_from_log_p(averaged):.2f}σ)",
        abs(np.log(by_quadrature) - averaged) < 1e-3,
        "differs; quadrature gives ours",
    )

    profile_sigma = sigma_from_log_p(experiment.log_p_profile())
    yield as_printed("Count: profile statistic t", "12.65", experiment.profile_statistic(), ".2f")
    yield as_printed("Count: Z = √t", "3.6", profile_sigma, ".1f")
    lower, upper = experiment.credible_interval(0.68)
    yield as_printed("Count: 68% interval, lower end", "6.3", lower, ".1f")
    yield as_printed("Count: 68% interval, upper end", "13.5", upper, ".1f")
    for signal, printed in ((0, "2.23e-04"), (config.signal, "1.13e-01")):
        likelihood = np.exp(experiment.ln_likelihood(signal))
        yield as_printed(f"Count: likelihood of s = {signal}", printed, likelihood, ".2e")
    ln_bayes_factor = experiment.ln_bayes_factor(config.signal)
    yield as_printed("Count: Bayes factor", "506", np.exp(ln_bayes_factor), ".0f")
    signed = f"{np.sqrt(2 * np.log(506)):.2f}"
    claim = as_printed("Count: its Z", signed, sigma_from_ln_bayes_factor(ln_bayes_factor), ".2f")
    yield replace(claim, source="3.6", verdict="differs; √(2 ln 506) gives ours")

    figure, (axes,) = harness.panels(1)
    signals = np.linspace(0, 25, 251)
    density = np.array([experiment.posterior(signal) for signal in signals])
    axes.plot(signals, density)
    axes.fill_between(signals, density, where=(lower < signals) & (signals < upper), alpha=0.3)
    axes.set(xlabel="expected signal s", ylabel="posterior density", title="Central 68% interval")
    axes.set(xlim=signals[[0, -1]], ylim=(0, None))
    job.save(figure, "counting")


if __name__ == "__main__":
    harness.main(reproduce)
