"""Figure 6: where the peaks of noise fall, against Jeffreys' prior and two sets of scalings."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from scipy import integrate, stats

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import Search, SyntheticStar
from transitsig.arrays import Floats
from transitsig.inference.likelihood import GAUSSIAN, Likelihood

# The largest gap between two cumulative distributions that we call a match. The paper claims
# only a reasonable approximation, which a formal test on 1500 peaks would be too strict for.
_MATCH = 0.1
_PHASES = (np.arange(4) + 0.5) / 4


def jeffreys_density(search: Search, periods: Floats, durations: Floats) -> Floats:
    """The search's own prior (eq. 39), per unit of period and of ln duration, over all phases."""
    period, phase, duration = np.broadcast_arrays(periods, _PHASES[:, None, None], durations)
    templates = np.stack([period, phase * period, duration], axis=-1).reshape(-1, 3)
    trains = Likelihood(search.events, GAUSSIAN)(templates)
    density = np.exp(search.prior.ln_density(templates, trains)).reshape(period.shape)
    return density.mean(axis=0) * periods


def compare(
    axes: Axes, name: str, peaks: Floats, grid: Floats, jeffreys: Floats, powers: dict[str, float]
) -> Iterator[Claim]:
    """Draw one marginal distribution, and measure how far each prediction is from it."""
    edges = np.geomspace(grid[0], grid[-1], 13)
    axes.hist(peaks, edges, density=True, color="0.82", label="noise peaks")
    curves = {"Fisher matrix": jeffreys} | {label: grid**power for label, power in powers.items()}
    distances = {}
    for style, (label, density) in zip(("-", "--", ":"), curves.items(), strict=False):
        below = integrate.cumulative_trapezoid(density, grid, initial=0)
        axes.loglog(grid, density / below[-1], style, label=label)
        ranks = np.interp(peaks, grid, below / below[-1])
        distances[label] = stats.kstest(ranks, "uniform").statistic
    axes.set(xlabel=f"{name} (d)", ylabel="density")
    axes.legend()
    for label, distance in distances.items():
        quantity, ours = f"Fig. 6: {name}", f"KS distance {distance:.3f}"
        if label == "Fisher matrix":
            yield Claim(quantity, "Jeffreys' prior", ours, distance < _MATCH)
        else:
            yield Claim(quantity, label, ours, None, "agrees" if distance < _MATCH else "differs")


def reproduce(job: Job) -> Iterator[Claim]:
    star, peaks = SyntheticStar(job.config), job.load("null_peaks")
    flux = star.noise(np.random.default_rng(job.config.seed))
    wide, circular = star.searches(flux, ("wide", "circular"))
    free, fixed = (peaks[peaks["prior"] == prior] for prior in ("wide", "circular"))
    plan = wide.prior.plan
    periods, durations = (
        np.geomspace(plan.period_min, plan.period_max, 60),
        np.geomspace(*plan.duration_range, 40),
    )
    # The longest transits do not fit in the shortest orbits.
    joint = jeffreys_density(wide, periods, durations[:, None]) / durations[:, None]
    tied = jeffreys_density(circular, periods, plan.central_duration(periods))[0]

    figure, axes = harness.panels(3)
    by_period, by_duration = np.trapezoid(joint, durations, axis=0), np.trapezoid(joint, periods)
    yield from compare(
        axes[0], "period, wide prior", free["period"], periods, by_period, {"eq. 41, constant": 0}
    )
    scalings = {"eq. 41, τ^(−2)": -2.0, "counting, τ^(−3)": -3.0}
    yield from compare(
        axes[1], "duration, wide prior", free["duration"], durations, by_duration, scalings
    )
    scalings = {"eq. 42, P^(−1/3)": -1 / 3, "counting, P^(−2/3)": -2 / 3}
    yield from compare(axes[2], "period, circular prior", fixed["period"], periods, tied, scalings)
    job.save(figure, "figure6")


if __name__ == "__main__":
    harness.main(reproduce)
