"""The test of an ephemeris that is known from other data, under its own narrow prior."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_ndtr, ndtr

from transitsig.core.arrays import Floats, ln_sum
from transitsig.core.columns import column
from transitsig.core.star import EARTH_RADII_PER_SUN
from transitsig.core.transit import Ephemeris
from transitsig.detect.posterior import Posterior, periodic
from transitsig.stats.significance import log_p_value

_REACH = 3.0  # errors
_MOST_SIMULATED, _MOST_NODES = 200, 40_000
_DRAWS = 1500
_SOUGHT_SNR = 4.0  # the statistic is the Bayes factor of a signal this strong
_CENTRAL_DEPTH = 1.1  # of a limb-darkened transit, over the radius ratio squared


@dataclass(frozen=True, kw_only=True)
class Targeted:
    p_value_targeted: float = column("The p-value under a given ephemeris's own prior.", math.nan)
    depth_limit_ppm: float = column("95% upper limit on the depth at that ephemeris.", math.nan)
    radius_limit_earth: float = column("The radius that this limit implies.", math.nan)
    phase_coverage: float = column("Share of its allowed phases that have data.", math.nan)


@dataclass(frozen=True)
class Known:
    """An ephemeris with independent Gaussian errors, in days."""

    ephemeris: Ephemeris
    period_err: float
    epoch_err: float

    def timing_err(self, time: float) -> float:
        orbits = (time - self.ephemeris.epoch) / self.ephemeris.period
        return math.hypot(self.epoch_err, orbits * self.period_err)


def check_ephemeris(posterior: Posterior, known: Known, seed: int) -> tuple[Targeted, Floats]:
    """The test, and the most probable template."""
    events, (period, epoch, duration) = posterior.events, vars(known.ephemeris).values()
    time = events.bins.time[events.noise.usable]
    orbits = round((time.mean() - epoch) / period)
    # Axes that are independent under the prior: the middle transit's time, and the period at that.
    late = known.timing_err(epoch + orbits * period)
    slope = orbits * known.period_err**2 / late**2 if late else 0.0
    period_err = known.period_err * (known.epoch_err / late if late else 1.0)
    spread, step = max(time.std() / period, 0.5), 0.4 * float(events.resolution(duration))
    reaches = np.array(
        [_REACH * late * math.hypot(1, slope * spread), _REACH * period_err * spread]
    )
    counts = np.ceil(reaches / step - 0.3).astype(int)
    while np.prod(2 * counts + 1) > _MOST_NODES:
        counts[counts.argmax()] //= 2
    steps = _REACH / (counts + 0.5)

    def templates_at(nodes: Floats) -> Floats:
        moved, stretched = (nodes * steps * [late, period_err]).T
        periods = np.maximum(period + slope * moved + stretched, period / 2)
        return periodic(periods, epoch + orbits * period + moved, duration)

    nodes = _lattice(counts)
    ln_prior = np.log(ndtr((0.5 - abs(nodes)) * steps) - ndtr((-0.5 - abs(nodes)) * steps)).sum(
        axis=1
    )
    ln_prior -= ln_sum(ln_prior)
    centre = templates_at(np.zeros((1, 2)))[0]
    posterior, weighed = posterior.exact(centre)
    templates = templates_at(nodes)
    trains = posterior.measure(templates)
    covered = trains.observed > 0
    coverage = float(np.exp(ln_prior) @ covered)
    if not covered.any():
        return Targeted(p_value_targeted=1.0, depth_limit_ppm=math.inf, phase_coverage=0.0), centre
    # A glitch counts for as little here as in the blind search.
    snr = np.where(
        trains.snr > 0, np.minimum(trains.snr, np.sqrt(2 * trains.energy + 2)), trains.snr
    )
    best = int(np.where(covered, ln_prior + np.maximum(snr, 0) ** 2 / 2, -np.inf).argmax())
    if len(nodes) == 1:
        p_value = float(ndtr(-snr[0]))
    elif len(nodes) <= _MOST_SIMULATED and covered[len(nodes) // 2]:
        alike = replace(posterior, events=events.with_weighted(-weighed))
        match = alike.measure(templates_at(_lattice(2 * counts))).snr.reshape(4 * counts + 1)
        apart = (nodes[:, None] - nodes + 2 * counts).astype(int)
        correlation = match[apart[..., 0], apart[..., 1]] / match[tuple(2 * counts)]
        p_value = _simulated(
            snr[covered], ln_prior[covered], correlation[np.ix_(covered, covered)], seed
        )
    else:
        energy = np.maximum(snr, 0) ** 2 / 2
        p_value = math.exp(log_p_value(ln_sum((ln_prior + energy)[covered]), energy[best]))

    limit = _depth_limit(trains.snr[covered], trains.root[covered], ln_prior[covered])
    radius = math.sqrt(limit / _CENTRAL_DEPTH) * posterior.plan.star.radius * EARTH_RADII_PER_SUN
    targeted = Targeted(
        p_value_targeted=p_value,
        depth_limit_ppm=1e6 * limit,
        radius_limit_earth=radius,
        phase_coverage=coverage,
    )
    return targeted, templates[best]


def _lattice(counts: Floats) -> Floats:
    axes = np.meshgrid(*(np.arange(-count, count + 1.0) for count in counts), indexing="ij")
    return np.array([axis.ravel() for axis in axes]).T


def _simulated(snr: Floats, ln_prior: Floats, correlation: Floats, seed: int) -> float:
    """The chance of so large a Bayes factor, from draws of the SNRs at all the nodes.

    Half of the draws hold a signal as strong as the one seen, and are weighted back to noise, so
    that the smallest p-values are measured too.
    """
    rng = np.random.default_rng(seed)
    values, vectors = np.linalg.eigh((correlation + correlation.T) / 2)
    factor = (vectors * np.sqrt(values.clip(0)))[:, values > 1e-3]
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    prior, strength = np.exp(ln_prior - ln_sum(ln_prior)), max(float(snr.max()), 1.0)
    if strength > 30:
        return math.exp(float(log_ndtr(-strength)) + math.log(len(snr)))
    normal = rng.standard_normal((_DRAWS, factor.shape[1]))
    normal[::2] += strength * factor[rng.choice(len(snr), _DRAWS // 2, p=prior)]
    draws = normal @ factor.T
    ln_ratio = ln_sum(np.log(prior) + strength * draws, axis=1) - strength**2 / 2
    weight = 2 * np.exp(-np.logaddexp(0, ln_ratio))
    higher = ln_sum(ln_prior + _SOUGHT_SNR * draws, axis=1) >= ln_sum(ln_prior + _SOUGHT_SNR * snr)
    return float(weight @ higher / weight.sum())


def _depth_limit(snr: Floats, root: Floats, ln_prior: Floats) -> float:
    """Under a flat prior on depths above zero. Each node's likelihood is a Gaussian in depth."""
    ln_weight = ln_prior + snr**2 / 2 + log_ndtr(snr) - np.log(root)
    likely = np.argsort(-ln_weight)[:500]
    weight, snr, root = (
        np.exp(ln_weight[likely] - ln_sum(ln_weight[likely])),
        snr[likely],
        root[likely],
    )
    low, high = 0.0, float(((np.maximum(snr, 0) + 3) / root).max())
    for _ in range(3):
        depths = np.linspace(low, high, 33)
        deeper = np.exp(log_ndtr(snr - depths[:, None] * root) - log_ndtr(snr)) @ weight
        place = min(max(int((deeper > 0.05).sum()), 1), 32)
        low, high = depths[place - 1], depths[place]
    return float(low + high) / 2
