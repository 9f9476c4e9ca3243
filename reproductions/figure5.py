"""Figure 5: the potential U, which says how much the realistic prior knows beyond Jeffreys'."""

from collections.abc import Iterator

import numpy as np

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import SyntheticStar
from transitsig.core.arrays import Floats
from transitsig.detect.posterior import Posterior, periodic


def _potential(posterior: Posterior, periods: Floats, durations: Floats) -> Floats:
    """U = ln(prior × the volume expected of a peak), for templates that meet only weak noise."""
    trains = posterior.measure(periodic(periods.ravel(), 0.5 * periods.ravel(), durations.ravel()))
    potential = (trains.ln_mass - trains.energy).reshape(periods.shape)
    return np.where(np.isfinite(potential), potential, np.nan)


def reproduce(job: Job) -> Iterator[Claim]:
    star = SyntheticStar(job.config)
    flux = star.noise(np.random.default_rng(job.config.seed))
    realistic, wide = (search.posterior for search in star.searches(flux, ("realistic", "wide")))
    plan = realistic.plan
    periods = np.geomspace(plan.period_min, plan.period_max, 120)
    durations = np.geomspace(plan.duration_range[0], wide.plan.duration_range[1], 240)[:, None]
    low, high = plan.duration_limits(periods)
    searched = (low <= durations) & (durations <= high)
    # The wide prior is Jeffreys', so its constant potential is the zero of U.
    grid = np.broadcast_arrays(periods, durations)
    zero = np.nanmedian(_potential(wide, *grid))
    potential = np.where(searched, _potential(realistic, *grid) - zero, np.nan)

    figure, (axes,) = harness.panels(1)
    figure.set_figwidth(5.6)
    shading = axes.contourf(periods, 24 * durations[:, 0], potential, 12)
    axes.plot(periods, 24 * plan.central_duration(periods), "C3", label="circular prior")
    axes.hlines(
        24 * np.array(wide.plan.duration_range),
        *periods[[0, -1]],
        "k",
        ":",
        label="limits of the wide prior",
    )
    axes.set_ylim(24 * durations[0, 0], 30 * durations[-1, 0])
    axes.set(xscale="log", yscale="log", xlabel="period (d)", ylabel="duration (h)")
    harness.plain_ticks(axes.xaxis, [3, 10, 30, 100, 300])
    harness.plain_ticks(axes.yaxis, [1, 3, 10, 30])
    axes.legend(loc="lower right")
    figure.colorbar(shading, label="U of the realistic prior")
    job.save(figure, "figure5")

    ridge = np.median(
        durations[np.nanargmax(potential, axis=0), 0] / plan.central_duration(periods)
    )
    yield Claim("Fig. 5: highest potential", "close to τ_K", f"{ridge:.2f} τ_K", 0.8 < ridge < 1.25)


if __name__ == "__main__":
    harness.main(reproduce)
