"""The periodogram (eq. 33) against simulation and Baluev's formula, and figure 2's states."""

from collections.abc import Iterator

import numpy as np
from astropy.timeseries import LombScargle
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from reproductions import harness
from reproductions.harness import Claim, Job
from transitsig.stats.linear import fit_linear
from transitsig.stats.periodogram import effective_baseline, sinusoid_features, sinusoid_log_p_value


def reproduce(job: Job) -> Iterator[Claim]:
    config, rng = job.config, np.random.default_rng(job.config.seed)
    time = np.sort(rng.random(config.points))
    frequencies = np.linspace(0, config.cycles, config.cycles * config.oversampling + 1)[1:]
    features = np.array([sinusoid_features(time, frequency) for frequency in frequencies])
    gram = features @ features.mT
    highest = np.concatenate(
        [
            fit_linear(np.tensordot(noise, features, (1, 2)), gram).energy.max(axis=1)
            for noise in np.array_split(rng.normal(size=(config.series, config.points)), 20)
        ]
    )
    highest.sort()
    search = (config.cycles, effective_baseline(time))
    p_values = np.exp([sinusoid_log_p_value(energy, *search) for energy in highest])
    baluev = LombScargle(time, time, 1, normalization="psd").false_alarm_probability(
        highest, method="baluev", maximum_frequency=config.cycles
    )

    figure, (disc, cylinder, tail) = harness.panels(3)
    draw_states(disc, cylinder)
    harness.plot_survival(tail, highest, label="simulated", linewidth=3, color="0.7")
    tail.plot(highest, p_values, label="eq. 33 and 30")
    tail.plot(highest, baluev, "k:", label="Baluev (astropy)")
    tail.set(xlabel="energy of the highest peak", ylabel="p-value")
    tail.legend()
    job.save(figure, "periodogram")

    error = abs(p_values / baluev - 1).max()
    yield Claim("Periodogram, eq. 33", "Baluev's formula", f"p within {error:.1%}", error < 0.01)
    for alpha in config.alphas:
        yield harness.tail_rate(f"Periodogram, noise below p = {alpha}", p_values, alpha)


def draw_states(disc: Axes, cylinder: Axes, observed: float = 3.0) -> None:
    """Cells of one posterior volume, shaded by ln of the Boltzmann factor."""
    edges = np.sqrt(2 * np.pi) * np.arange(-2.5, 3)
    fine = np.linspace(edges[0], edges[-1], 401)
    energy = (fine[:, None] ** 2 + fine**2) / 2
    shading = {"cmap": "Blues", "vmin": -16, "vmax": -2}
    counted = np.where(energy > observed**2 / 2, -energy, np.nan)
    disc.pcolormesh(fine, fine, counted, **shading)
    disc.add_patch(Circle((0, 0), observed, fill=False, color="C3"))
    disc.hlines(edges, edges[0], edges[-1], "0.5", linewidth=0.5)
    disc.vlines(edges, edges[0], edges[-1], "0.5", linewidth=0.5)
    disc.set_aspect("equal")
    disc.set(xlabel="$w_1$", ylabel="$w_2$", title="One frequency: states beyond a circle")

    cylinder.pcolormesh([0, 40], fine, counted[:, 200:201].repeat(2, axis=1), **shading)
    cylinder.hlines([-observed, observed], 0, 40, "C3")
    cylinder.hlines(edges, 0, 40, "0.5", linewidth=0.5)
    frequency_width = np.sqrt(24 * np.pi) / observed  # √(2π) σ_ω T, by eq. 17
    cylinder.vlines(np.arange(0, 40, frequency_width), edges[0], edges[-1], "0.5", linewidth=0.5)
    cylinder.set(xlim=(0, 40), xlabel="ωT", ylabel="$w_2$", title="A band: beyond a cylinder")


if __name__ == "__main__":
    harness.main(reproduce)
