"""Planetless stars that mislead a search. Each is a function of a seed."""

import numpy as np
from core_samples import changed, full_frames, observed

from transitsig.simulation import simulate

DAYS = 360


def kepler(seed, **star):
    return simulate("kepler", days=DAYS, seed=seed, **star), np.random.default_rng([seed, 1])


def decays(time, starts, sizes, lifetimes):
    """Sudden changes of flux that fade exponentially. A negative lifetime runs back in time."""
    age = (time[:, None] - starts) / lifetimes
    return (sizes * (age >= 0) * np.exp(-abs(age))).sum(axis=1)


def gap_sides(time):
    """The last time before each gap of half a day or more, and the first after it."""
    last = np.flatnonzero(np.diff(time) > 0.5)
    return time[last], time[last + 1]


def dropouts(seed):
    """A cosmic ray lowers a pixel's sensitivity, which takes hours to recover."""
    star, rng = kepler(seed)
    sizes, lifetimes = rng.uniform(6e-4, 2e-3, 12), rng.uniform(0.1, 0.6, 12)
    return changed(star, decays(star.time, rng.choice(star.time, 12), -sizes, lifetimes))


def steps(seed):
    star, rng = kepler(seed)
    sizes = rng.uniform(6e-4, 2e-3, 12) * rng.choice([-1, 1], 12)
    return changed(star, (star.time[:, None] >= rng.choice(star.time, 12)) @ sizes)


def flares(seed):
    star, rng = kepler(seed)
    sizes, lifetimes = rng.uniform(1e-3, 1e-2, 12), rng.uniform(0.02, 0.1, 12)
    return changed(star, decays(star.time, rng.choice(star.time, 12), sizes, lifetimes))


def gap_edges(seed):
    """A downlink about once a month."""
    star, rng = kepler(seed, gaps=False)
    downlinks = star.time[0] + 31 * np.arange(1, 12) + rng.uniform(-5, 5, 11)
    star = observed(star, abs(star.time[:, None] - downlinks).min(axis=1) > 0.5)
    return with_drifting_focus(star, rng)


def periodic_gap_edges(seed):
    """A downlink every 31 d exactly."""
    return with_drifting_focus(*kepler(seed))


def with_drifting_focus(star, rng):
    before, after = gap_sides(star.time)
    sizes = rng.uniform(5e-4, 1.5e-3, (2, len(after)))
    ramps = decays(star.time, after, -sizes[0], 0.2) + decays(star.time, before, -sizes[1], -0.1)
    return changed(star, ramps)


def changing_noise(seed):
    """For two months the noise is five times as high."""
    star, rng = kepler(seed)
    noisy = abs(star.time - star.time[0] - 200) < 30
    return changed(star, noisy * rng.normal(0, np.sqrt(24) * star.white, len(noisy)))


def fast_rotator(seed):
    return kepler(seed, spots_ppm=10_000, rotation_days=0.9)[0]


def pulsator(seed):
    """Coherent modes of γ Doradus and δ Scuti stars, up to 50 times the white noise."""
    star, rng = kepler(seed, spots_ppm=0)
    frequency = np.r_[rng.uniform(0.8, 3, 4), rng.uniform(6, 22, 8)]
    waves = np.sin(2 * np.pi * (star.time[:, None] * frequency + rng.random(12)))
    return changed(star, waves @ np.geomspace(5e-3, 2e-4, 12)[rng.permutation(12)])


def flare_star(seed):
    """A flare a day, with sizes from a power law, on a spotted star."""
    star, rng = kepler(seed, spots_ppm=5000, rotation_days=3.3)
    sizes, lifetimes = 3e-4 * (1 + rng.pareto(1, DAYS)), rng.uniform(0.01, 0.06, DAYS)
    return changed(star, decays(star.time, rng.choice(star.time, DAYS), sizes, lifetimes))


def giant(seed):
    """Slow granulation, and a comb of damped oscillations around 150 µHz."""
    star, rng = kepler(seed, spots_ppm=0, granulation_ppm=0)
    cadence, size = star.mission.cadence, 1 << 15
    frequency = np.fft.rfftfreq(size, cadence)
    modes = 13 + 0.55 * np.arange(-8, 9)
    comb = 1 / (1 + ((frequency[:, None] - modes) / 0.02) ** 2) @ np.exp(-((modes - 13) ** 2) / 8)
    power = 1 / (1 + (frequency / 4) ** 4) + 4 * comb
    series = np.fft.irfft(np.fft.rfft(rng.normal(size=size)) * np.sqrt(power))
    at = np.rint((star.time - star.time[0]) / cadence).astype(int)
    return changed(star, 3e-4 * series[at] / series.std())


def scattered_light(seed):
    """Before each perigee the Earth adds noise, and a daily wave that is badly subtracted."""
    star, rng = simulate("tess", seed=seed), np.random.default_rng([seed, 1])
    glare = decays(star.time, np.r_[gap_sides(star.time)[0], star.time[-1]], 1, -0.8)
    wave = 4e-3 * (np.sin(2 * np.pi * (star.time + rng.random())) - 0.5)
    return changed(star, glare * (wave + rng.normal(0, 3 * star.white, len(glare))))


def sector_with_dropouts(seed):
    star, rng = full_frames(seed), np.random.default_rng([seed, 1])
    sizes, lifetimes = rng.uniform(6e-4, 2e-3, 4), rng.uniform(0.05, 0.4, 4)
    return changed(star, decays(star.time, rng.choice(star.time, 4), -sizes, lifetimes))


def sector_with_ramps(seed):
    """At both ends of both orbits."""
    star, rng = full_frames(seed), np.random.default_rng([seed, 1])
    edges = np.r_[star.time[0], *gap_sides(star.time), star.time[-1]]
    lifetimes = rng.uniform(0.05, 0.3, 4) * [1, -1, 1, -1]
    return changed(star, decays(star.time, edges, rng.normal(0, 1e-3, 4), lifetimes))


def sector_with_flares(seed):
    star, rng = full_frames(seed, rotation_days=3.3), np.random.default_rng([seed, 1])
    sizes, lifetimes = 4e-4 * (1 + rng.pareto(1.5, 20)), rng.uniform(0.01, 0.06, 20)
    return changed(star, decays(star.time, rng.choice(star.time, 20), sizes, lifetimes))


def dump_times(time):
    """Every 2.5 d, counted from the start of each of TESS's orbits."""
    orbits = np.r_[time[0], gap_sides(time)[1]]
    return (orbits[:, None] + 2.5 * np.arange(1, 5)).ravel()


def momentum_dumps(seed):
    """The pointing jumps, and the flux takes an hour to recover."""
    star, rng = simulate("tess", seed=seed), np.random.default_rng([seed, 1])
    dumps = dump_times(star.time)
    return changed(star, decays(star.time, dumps, -rng.uniform(1e-3, 3e-3, len(dumps)), 0.04))
