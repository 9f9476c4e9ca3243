"""Figure 6: where the peaks of noise fall, against Jeffreys' prior and two sets of scalings."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from scipy import integrate, stats

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import CADENCE, Search, SyntheticStar, displaced, peak_widths
from transitsig.core.arrays import Floats
from transitsig.core.transit import Ephemeris, template
from transitsig.detect.posterior import periodic
from transitsig.events.fisher import fisher_information
from transitsig.noise.spectrum import Spectrum
from transitsig.stats.volume import ln_posterior_volume

_VOLUME, _FISHER = "1 / V_post", "Fisher matrix"
_CLOSE = 0.1  # in KS distance: the Fisher matrix treats peaks as Gaussian, so it only approximates
_PHASES = (np.arange(4) + 0.5) / 4
_TYPICAL_PERIOD = 100.3
_CLEAR = 1.03
_MINUTE = 1 / 1440
_NUDGE = 0.005  # durations: eq. 40 is about true derivatives


def fisher_density(search: Search, periods: Floats, durations: Floats) -> Floats:
    """The search's own prior (eq. 39), per unit of period and of ln duration, over all phases."""
    period, phase, duration = np.broadcast_arrays(periods, _PHASES[:, None, None], durations)
    trains = search.posterior.measure(
        periodic(period.ravel(), (phase * period).ravel(), duration.ravel())
    )
    density = np.exp(trains.ln_prior).reshape(period.shape)
    return density.mean(axis=0) * periods


def ln_volumes(star: SyntheticStar, search: Search, duration: float, snr: float) -> list[float]:
    """Of a noiseless peak: with its duration fixed, and with ln duration free."""
    planet = Ephemeris(_TYPICAL_PERIOD, star.time.mean(), duration)
    events = search.events
    dips = star.at_snr(-template(planet.offset(events.bins.time), duration, CADENCE), snr)
    noiseless = replace(
        search.posterior, events=events.with_weighted(events.noise.precision.weigh(dips))
    )
    top = np.array([planet.period, planet.epoch, duration])
    steps = peak_widths(top, star.time[-1]) / 10

    def energy(offsets: Floats) -> Floats:
        padded = np.pad(offsets, ((0, 0), (0, 3 - offsets.shape[1])))
        return noiseless.measure(displaced(top, padded)).energy

    return [ln_posterior_volume(energy, np.zeros(size), steps[:size]) for size in (2, 3)]


def compare(
    axes: Axes, name: str, peaks: Floats, grid: Floats, curves: dict[str, Floats]
) -> Iterator[Claim]:
    """Draw one marginal distribution, and measure how far each prediction is from it."""
    counts, edges = np.histogram(peaks, np.geomspace(grid[0], grid[-1], 9))
    centres, scale = np.sqrt(edges[1:] * edges[:-1]), len(peaks) * np.diff(edges)
    axes.errorbar(centres, counts / scale, np.sqrt(counts) / scale, fmt="ko", markersize=4)
    for style, (label, density) in zip(("-", "-.", "--", ":"), curves.items(), strict=False):
        below = integrate.cumulative_trapezoid(density, grid, initial=0)
        axes.loglog(grid, density / below[-1], style, label=label)
        test = stats.kstest(np.interp(peaks, grid, below / below[-1]), "uniform")
        row = (f"Fig. 6: {name}", label, f"KS distance {test.statistic:.3f}, p = {test.pvalue:.2g}")
        matches = test.pvalue > harness.LEVEL
        if label == _VOLUME:
            yield Claim(*row, matches)
        elif label == _FISHER:
            yield Claim(*row, test.statistic < _CLOSE, "agrees" if matches else "close, not exact")
        else:
            yield Claim(*row, None, "agrees" if matches else "differs")
    axes.set(xlabel=f"{name} (d)", ylabel="density of noise peaks (1/d)")
    axes.legend()


def timing_claim(spectrum: Spectrum, durations: Floats) -> Claim:
    """Why the scalings miss: they take the sharpness of a transit to follow its duration."""
    flat = np.ones_like(spectrum.power)
    white = replace(spectrum, power=flat, measured=flat)

    def slope(noise: Spectrum) -> float:
        timing = fisher_information(noise, noise.spacing, durations, _NUDGE).timing
        return np.polyfit(np.log(durations), np.log(timing), 1)[0]

    red, blurred, ideal = map(slope, (spectrum, white, replace(white, spacing=_MINUTE)))
    return Claim(
        "Eq. 40: power of τ in the information on phase",
        "−2",
        f"{red:.2f}; in white noise {blurred:.2f}; with 1-minute exposures too {ideal:.2f}",
        red > blurred > ideal > -2.1,
        "differs; exposure and red noise flatten it",
    )


def reproduce(job: Job) -> Iterator[Claim]:
    star, peaks = SyntheticStar(job.config), job.load("null_peaks")
    flux = star.noise(np.random.default_rng(job.config.seed))
    wide, circular = star.searches(flux, ("wide", "circular"))
    free, fixed = (peaks[peaks["prior"] == prior] for prior in ("wide", "circular"))
    plan = wide.plan
    periods = np.geomspace(plan.period_min, plan.period_max, 60)
    durations, central = np.geomspace(*plan.duration_range, 25), plan.central_duration(periods)
    joint = fisher_density(wide, periods, durations[:, None]) / durations[:, None]

    # A peak's width in period grows as P, and so does the range of epochs. They cancel, and the
    # number of states in a unit of period depends on the duration alone.
    snr = np.median(job.load("nulls")["snr"])
    ln_fixed, ln_free = np.transpose([ln_volumes(star, wide, each, snr) for each in durations])

    figure, axes = harness.panels(3)
    curves = {
        _FISHER: np.trapezoid(joint, durations, axis=0),
        "eq. 41, constant": np.ones(len(periods)),
    }
    yield from compare(axes[0], "period, wide prior", free["period"], periods, curves)
    curves = {
        _FISHER: np.trapezoid(joint, periods),
        _VOLUME: np.exp(-ln_free) / durations,
        "eq. 41, τ⁻²": durations**-2,
        "counting, τ⁻³": durations**-3,
    }
    # A peak that is pressed against a limit belongs to a duration beyond it.
    inner = np.geomspace(durations[0] * _CLEAR, durations[-1] / _CLEAR, len(durations))
    clear = free["duration"][(inner[0] < free["duration"]) & (free["duration"] < inner[-1])]
    curves = {label: np.interp(inner, durations, density) for label, density in curves.items()}
    yield from compare(axes[1], "duration, wide prior", clear, inner, curves)
    curves = {
        _FISHER: fisher_density(circular, periods, central)[0],
        _VOLUME: np.exp(-np.interp(central, durations, ln_fixed)),
        "eq. 42, P^(−1/3)": periods ** (-1 / 3),
        "counting, P^(−2/3)": periods ** (-2 / 3),
    }
    yield from compare(axes[2], "period, circular prior", fixed["period"], periods, curves)
    harness.plain_ticks(axes[1].xaxis, [0.15, 0.3, 0.6, 1.2])
    for panel in axes[::2]:
        panel.set_ylim(0.2 / plan.period_max, 12 / plan.period_max)
        harness.plain_ticks(panel.xaxis, [3, 10, 30, 100, 300])
    job.save(figure, "figure6")
    yield timing_claim(wide.events.noise.spectra[0], durations)


if __name__ == "__main__":
    harness.main(reproduce)
