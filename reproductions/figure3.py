"""Figure 3: a transit's peak against its Laplace approximation."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import CADENCE, SyntheticStar, displaced, peak_widths
from transitsig.core.arrays import Floats
from transitsig.core.transit import Ephemeris, template
from transitsig.stats.volume import laplace_covariance

_AXES = ("period (d)", "epoch (d)", "ln duration")
_SPAN = np.array([1.3, 1.3, 1.8])  # of each axis, in rough widths of the peak
_DEPTH = 8  # of the colour scale, in ln posterior


def reproduce(job: Job) -> Iterator[Claim]:
    config, star = job.config, SyntheticStar(job.config)
    planet = Ephemeris(config.figure3["period"], config.days / 2, config.figure3["duration"])
    dips = -template(planet.offset(star.time), planet.duration, CADENCE)
    flux = star.noise(np.random.default_rng(config.seed)) + star.at_snr(dips, config.figure3["snr"])
    (search,) = star.searches(flux, ("realistic",))
    detection = search.best()
    posterior, top = search.summit(detection.template)
    widths, summit = peak_widths(top, config.days), posterior.measure(top)

    def ln_ratio(offsets: Floats) -> Floats:
        trains = posterior.measure(displaced(top, offsets))
        return trains.energy + trains.ln_prior - summit.energy - summit.ln_prior

    precision = np.linalg.inv(laplace_covariance(ln_ratio, widths / 10))
    figure, axes = harness.panels(3, 2)
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-1, 1, 101)]), axis=-1)
    for column, (first, second) in enumerate(combinations(range(3), 2)):
        offsets = grid @ np.diag(_SPAN * widths)[[first, second]]
        exact = ln_ratio(offsets.reshape(-1, 3)).reshape(grid.shape[:2])
        gaussian = -((offsets @ precision) * offsets).sum(axis=-1) / 2
        for panel, values in zip(axes[column::3], (exact, gaussian), strict=True):
            shading = panel.contourf(
                offsets[..., first], offsets[..., second], np.minimum(values, 0), range(-_DEPTH, 1)
            )
            panel.set(xlabel=f"Δ {_AXES[first]}", ylabel=f"Δ {_AXES[second]}")
            panel.locator_params(nbins=5)
    axes[1].set_title("The peak")
    axes[4].set_title("Its Laplace approximation")
    figure.colorbar(shading, ax=axes, label="ln posterior")
    job.save(figure, "figure3")

    loss = posterior.ln_bayes_factor(top, "grid") - posterior.ln_bayes_factor(top, "laplace")
    yield Claim(
        "Fig. 3: Laplace on one injected planet",
        "poor",
        f"ln B is {loss:.2f} too low (P = {top[0]:.2f} d, SNR {detection.snr:.1f})",
        loss > 0.3 and abs(top[0] / planet.period - 1) < 0.01,
    )


if __name__ == "__main__":
    harness.main(reproduce)
