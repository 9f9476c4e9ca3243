"""Figure 6: where the peaks of noise fall, against Jeffreys' prior and two sets of scalings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from scipy import integrate, stats

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import CADENCE, Search, SyntheticStar, displaced, peak_widths
from transitsig.arrays import Floats
from transitsig.inference.likelihood import GAUSSIAN, Likelihood
from transitsig.noise.events import Events
from transitsig.stats.volume import ln_posterior_volume
from transitsig.transit import Ephemeris, template

# The largest gap between two cumulative distributions that we call a match. The paper claims
# only a reasonable approximation, for which a formal test on 1500 peaks would be too strict.
_MATCH = 0.1
_VOLUME = "1 / V_post"
_PHASES = (np.arange(4) + 0.5) / 4
_TYPICAL_PERIOD = 100.3
_CLEAR = 1.03


def fisher_density(search: Search, periods: Floats, durations: Floats) -> Floats:
    """The search's own prior (eq. 39), per unit of period and of ln duration, over all phases."""
    period, phase, duration = np.broadcast_arrays(periods, _PHASES[:, None, None], durations)
    templates = np.stack([period, phase * period, duration], axis=-1).reshape(-1, 3)
    trains = Likelihood(search.events, GAUSSIAN)(templates)
    density = np.exp(search.prior.ln_density(templates, trains)).reshape(period.shape)
    return density.mean(axis=0) * periods


def ln_volumes(star: SyntheticStar, search: Search, duration: float, snr: float) -> list[float]:
    """Of a noiseless peak: with its duration fixed, and with ln duration free."""
    planet = Ephemeris(_TYPICAL_PERIOD, star.time.mean(), duration)
    noise = search.events.noise
    dips = star.at_snr(-template(planet.offset(noise.cells.time), duration, CADENCE), snr)
    likelihood = Likelihood(Events(replace(noise, flux=dips, lines=0 * dips)), GAUSSIAN)
    top = np.array([planet.period, planet.epoch, duration])
    steps = peak_widths(top, star.time[-1]) / 10

    def energy(offsets: Floats) -> Floats:
        padded = np.pad(offsets, ((0, 0), (0, 3 - offsets.shape[1])))
        return likelihood(displaced(top, padded)).energy

    return [ln_posterior_volume(energy, np.zeros(size), steps[:size]) for size in (2, 3)]


def compare(
    axes: Axes, name: str, peaks: Floats, grid: Floats, curves: dict[str, Floats]
) -> Iterator[Claim]:
    """Draw one marginal distribution, and measure how far each prediction is from it."""
    axes.hist(peaks, np.geomspace(grid[0], grid[-1], 11), density=True, color="0.85")
    for style, (label, density) in zip(("-", "-.", "--", ":"), curves.items(), strict=False):
        below = integrate.cumulative_trapezoid(density, grid, initial=0)
        axes.loglog(grid, density / below[-1], style, label=label)
        distance = stats.kstest(np.interp(peaks, grid, below / below[-1]), "uniform").statistic
        row = (f"Fig. 6: {name}", label, f"KS distance {distance:.3f}")
        if label == _VOLUME:
            yield Claim(*row, distance < _MATCH)
        else:
            yield Claim(*row, None, "agrees" if distance < _MATCH else "differs")
    axes.set(xlabel=f"{name} (d)", ylabel="density of noise peaks")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.legend()


def reproduce(job: Job) -> Iterator[Claim]:
    star, peaks = SyntheticStar(job.config), job.load("null_peaks")
    flux = star.noise(np.random.default_rng(job.config.seed))
    wide, circular = star.searches(flux, ("wide", "circular"))
    free, fixed = (peaks[peaks["prior"] == prior] for prior in ("wide", "circular"))
    plan = wide.prior.plan
    periods = np.geomspace(plan.period_min, plan.period_max, 60)
    durations, central = np.geomspace(*plan.duration_range, 25), plan.central_duration(periods)
    joint = fisher_density(wide, periods, durations[:, None]) / durations[:, None]

    # A peak's width in period grows as P, and so does the range of epochs. They cancel, and the
    # number of states in a unit of period depends on the duration alone.
    snr = np.median(job.load("nulls")["snr"])
    ln_fixed, ln_free = np.transpose([ln_volumes(star, wide, each, snr) for each in durations])

    figure, axes = harness.panels(3)
    curves = {
        _VOLUME: np.ones(len(periods)),
        "Fisher matrix": np.trapezoid(joint, durations, axis=0),
    }
    yield from compare(axes[0], "period, wide prior", free["period"], periods, curves)
    curves = {
        _VOLUME: np.exp(-ln_free) / durations,
        "Fisher matrix": np.trapezoid(joint, periods),
        "eq. 41, τ^(−2)": durations**-2,
        "counting, τ^(−3)": durations**-3,
    }
    # A peak that is pressed against a limit belongs to a duration beyond it.
    inner = np.geomspace(durations[0] * _CLEAR, durations[-1] / _CLEAR, len(durations))
    clear = free["duration"][(inner[0] < free["duration"]) & (free["duration"] < inner[-1])]
    curves = {label: np.interp(inner, durations, density) for label, density in curves.items()}
    yield from compare(axes[1], "duration, wide prior", clear, inner, curves)
    axes[1].set_xticks([0.15, 0.3, 0.6, 1.2], ["0.15", "0.3", "0.6", "1.2"])
    curves = {
        _VOLUME: np.exp(-np.interp(central, durations, ln_fixed)),
        "Fisher matrix": fisher_density(circular, periods, central)[0],
        "eq. 42, P^(−1/3)": periods ** (-1 / 3),
        "counting, P^(−2/3)": periods ** (-2 / 3),
    }
    yield from compare(axes[2], "period, circular prior", fixed["period"], periods, curves)
    job.save(figure, "figure6")


if __name__ == "__main__":
    harness.main(reproduce)
