"""Eq. 38: the SNR that is lost by searching with τ_K when the transit lasts τ."""

from collections.abc import Iterator

import numpy as np

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import CADENCE, SyntheticStar
from transitsig.core.transit import template

_RATIOS = 2.0 ** np.linspace(-2.5, 1, 29)


def reproduce(job: Job) -> Iterator[Claim]:
    config, star = job.config, SyntheticStar(job.config)
    (search,) = star.searches(star.noise(np.random.default_rng(config.seed)), ("wide",))
    central = search.plan.central_duration(config.figure3["period"])
    offset = search.events.bins.time - config.days / 2
    shapes = np.array([template(offset, ratio * central, CADENCE) for ratio in _RATIOS])
    searched, half = np.searchsorted(_RATIOS, [0.999, 0.499])

    learned = shapes @ np.transpose([search.events.weigh(shape, central) for shape in shapes])
    whitened = star.whitened(shapes)
    true = whitened @ whitened.T
    kept, expected = (
        gram[searched] / np.sqrt(gram.diagonal() * gram[searched, searched])
        for gram in (learned, true)
    )
    printed = true[searched] / true[searched, searched]

    figure, (axes,) = harness.panels(1)
    axes.plot(_RATIOS, kept, label="the search's filter")
    axes.plot(_RATIOS, expected, "k:", label="⟨a|b⟩ / √(⟨a|a⟩⟨b|b⟩)")
    axes.plot(_RATIOS, printed, "--", label="eq. 38 as printed")
    axes.set(xlabel=r"$\tau / \tau_K$", ylabel="SNR detected / true")
    axes.legend()
    job.save(figure, "snr_loss")

    yield Claim(
        "Eq. 38: SNR kept at τ_K / 2 and at 2 τ_K",
        f"{printed[half]:.2f} and {printed[-1]:.2f} by its formula",
        f"{kept[half]:.2f} and {kept[-1]:.2f}",
        abs(kept - expected).max() < 0.02,
        "differs; it is a ratio of amplitudes",
    )


if __name__ == "__main__":
    harness.main(reproduce)
