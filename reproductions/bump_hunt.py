"""The lecture's hunt for a bump in a mass spectrum, with the look-elsewhere effect of eq. 23."""

from collections.abc import Iterator
from types import SimpleNamespace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr, xlogy

from reproductions import harness
from reproductions.harness import Claim, Job
from transitsig.core.arrays import Floats
from transitsig.stats import significance
from transitsig.stats.linear import fit_linear
from transitsig.stats.volume import ln_posterior_volume

_NEWTON_STEPS = 3


class BumpHunt:
    """Binned Poisson fits of a Gaussian bump on a background exp(quadratic), both free."""

    def __init__(self, config: SimpleNamespace):
        self.config = config
        self.edges = np.linspace(*config.spectrum_gev, config.bins + 1)
        self.centres = (self.edges[1:] + self.edges[:-1]) / 2
        self.powers = np.linspace(-1, 1, config.bins) ** np.arange(3)[:, None]
        shape = np.exp(-np.array([0, *config.background_slopes]) @ self.powers)
        self.background = config.background_events * shape / shape.sum()
        self.masses = np.linspace(*config.search_gev, config.masses)
        self.bumps = self.bump(self.masses[:, None])

    def bump(self, mass: Floats) -> Floats:
        return np.diff(ndtr((self.edges - mass) / self.config.width_gev))

    def fit(self, counts: Floats, bumps: Floats) -> tuple[Floats, Floats]:
        """ln likelihood and signal events for each bump, by Fisher scoring."""
        values = np.tile(
            np.r_[0, np.polyfit(self.powers[1], np.log(counts), 2)[::-1]], (len(bumps), 1)
        )
        for step in range(_NEWTON_STEPS + 1):
            background = np.exp(values[:, 1:] @ self.powers)
            mean = background + values[:, :1] * bumps
            if step < _NEWTON_STEPS:
                slopes = np.concatenate([bumps[:, None], background[:, None] * self.powers], axis=1)
                weighted = slopes / mean[:, None]
                scores = (weighted * (counts - mean)[:, None]).sum(axis=2)
                values += fit_linear(scores, weighted @ slopes.mT).weights
        return (xlogy(counts, mean) - mean).sum(axis=1), values[:, 0]

    def local_sigma(self, counts: Floats) -> Floats:
        """Z at each mass: the signed root of twice the ln likelihood ratio."""
        ln_likelihood, events = self.fit(counts, np.r_[0 * self.bumps[:1], self.bumps])
        return (np.sign(events) * np.sqrt(2 * abs(ln_likelihood - ln_likelihood[0])))[1:]

    def best_peak(self, local_sigma: Floats) -> tuple[float, float, float]:
        """Mass, energy and ln B>1 of the highest bump, under a uniform prior on mass."""
        curve, (lowest, highest) = CubicSpline(self.masses, local_sigma), self.config.search_gev

        def energy(points: Floats) -> Floats:
            inside = (lowest <= points[:, 0]) & (points[:, 0] <= highest)
            return np.where(inside, np.maximum(curve(points[:, 0]), 0) ** 2 / 2, -np.inf)

        fine = np.linspace(lowest, highest, 2001)[:, None]
        energies = energy(fine)
        peak, top = fine[energies.argmax()], energies.max()
        # The peak is smooth, and with so few states a grid would take in its neighbours.
        ln_volume = ln_posterior_volume(energy, peak, np.array([self.config.width_gev]), "laplace")
        ln_prior = -np.log(highest - lowest)
        return peak[0], top, significance.ln_bayes_factor_at_peak(top, ln_prior, ln_volume)


def reproduce(job: Job) -> Iterator[Claim]:
    config, rng = job.config, np.random.default_rng(job.config.seed)
    hunt = BumpHunt(config)
    counts = rng.poisson(hunt.background + config.signal_events * hunt.bump(config.mass_gev))
    local_sigma = hunt.local_sigma(counts)
    mass, energy, ln_bayes_factor = hunt.best_peak(local_sigma)
    overall = significance.sigma_from_log_p(significance.log_p_value(ln_bayes_factor, energy))
    trials = np.exp(significance.ln_trials_factor(ln_bayes_factor, energy))
    nulls = [
        hunt.best_peak(hunt.local_sigma(rng.poisson(hunt.background))) for _ in range(config.series)
    ]
    p_values = np.exp([significance.log_p_value(ln_b, top) for _, top, ln_b in nulls])
    local_p_values = ndtr(-np.sqrt([2 * top for _, top, _ in nulls]))

    figure, (spectrum, scan, calibration) = harness.panels(3)
    spectrum.errorbar(hunt.centres, counts, np.sqrt(counts), fmt="k.", markersize=3, linewidth=0.5)
    spectrum.plot(hunt.centres, hunt.background, "C3", label="true background")
    spectrum.legend()
    spectrum.set(xlabel="mass (GeV)", ylabel="events in a bin")
    scan.plot(hunt.masses, local_sigma)
    scan.set(xlabel="mass (GeV)", ylabel="local Z")
    harness.plot_calibration(calibration, {"eq. 23 and 30": p_values, "local p": local_p_values})
    job.save(figure, "bump_hunt")

    yield Claim(
        "Bump: highest Z",
        f"injected at {config.mass_gev} GeV",
        f"{mass:.1f} GeV; {np.sqrt(2 * energy):.1f}σ local,"
        f" {overall:.1f}σ after {trials:.0f} trials",
        abs(mass - config.mass_gev) < config.width_gev,
    )
    for alpha in config.alphas:
        yield harness.tail_rate(f"Bump: background below p = {alpha}", p_values, alpha)


if __name__ == "__main__":
    harness.main(reproduce)
