"""The linear model: the integral over states is the χ² distribution (eq. 32)."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import stats

from reproductions import harness
from reproductions.harness import Claim, Job
from transitsig.stats.linear import fit_linear, linear_ln_states, linear_log_p_value
from transitsig.stats.significance import ln_false_alarms_over_states


def reproduce(job: Job) -> Iterator[Claim]:
    config, rng = job.config, np.random.default_rng(job.config.seed)
    figure, (axes,) = harness.panels(1)
    energies = np.linspace(0.1, 22, 60)
    p_values, errors = [], []
    for size in config.features:
        features = np.linspace(-1, 1, config.points) ** np.arange(size)[:, None]
        noise = rng.normal(size=(config.series, config.points))
        simulated = fit_linear(noise @ features.T, features @ features.T).energy
        p_values += [np.exp(linear_log_p_value(energy, size)) for energy in simulated]
        states = partial(linear_ln_states, features=size)
        log_p = np.array([ln_false_alarms_over_states(energy, states) for energy in energies])
        errors.append(abs(log_p - stats.chi2.logsf(2 * energies, size)).max())
        harness.plot_survival(axes, simulated, label=f"d = {size}")
        axes.plot(energies, np.exp(log_p), "k:")
    axes.set(xlabel="energy E", ylabel="p-value", xlim=(0, 22), ylim=(1 / config.series, 1.3))
    axes.set_title("Noise, and eq. 22 (dotted)")
    axes.legend()
    job.save(figure, "linear")

    error = max(errors)
    yield Claim("Linear model, eq. 22", "the χ² tail", f"ln p within {error:.0e}", error < 1e-9)
    yield harness.uniform("Linear model, p-values of noise", np.array(p_values))


if __name__ == "__main__":
    harness.main(reproduce)
