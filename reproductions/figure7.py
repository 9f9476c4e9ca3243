"""Figure 7: the power of each prior, from blind searches for injected planets."""

from collections.abc import Iterator

import numpy as np

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import PLAIN, PRIORS
from transitsig.core.arrays import Floats

_TESTS = (*PRIORS, PLAIN)
_RATES = np.geomspace(0.01, 1, 41)


def load_statistics(job: Job) -> tuple[Floats, Floats, Floats]:
    """Statistics of noise and of planets, a row a series and a column a test, and the true SNRs.

    Larger is more significant. A search whose best peak is not the planet scores −inf.
    """
    nulls, peaks, injections = map(job.load, ("nulls", "null_peaks", "injections"))
    noise = [-nulls["p_value"][nulls["prior"] == prior] for prior in PRIORS]
    noise.append(peaks["snr"][peaks["prior"] == "wide"])
    scores = np.where(injections["found"], injections["statistic"], -np.inf)
    planets = [scores[injections["test"] == test] for test in _TESTS]
    snrs = np.array(injections["true_snr"][injections["test"] == PLAIN])
    return np.transpose(noise), np.transpose(planets), snrs


def power(noise: Floats, planets: Floats) -> Floats:
    """The share of planets found, at each false positive rate (rows) by each test (columns)."""
    return (planets[:, None] > np.quantile(noise, 1 - _RATES, axis=0)).mean(axis=0)


def gains(noise: Floats, planets: Floats) -> Floats:
    """The realistic prior's lead over each test, averaged along the curve."""
    shares = power(noise, planets).mean(axis=0)
    return shares[_TESTS.index("realistic")] - shares


def reproduce(job: Job) -> Iterator[Claim]:
    noise, planets, snrs = load_statistics(job)
    figure, axes = harness.panels(len(job.config.snrs))
    tenth = np.argmin(abs(_RATES - 0.1))
    for panel, snr in zip(axes, job.config.snrs, strict=True):
        curves = dict(zip(_TESTS, power(noise, planets[snrs == snr]).T, strict=True))
        for test, curve in curves.items():
            panel.semilogx(_RATES, curve, "k:" if test == PLAIN else "-", label=test)
        panel.set(xlabel="false positive rate", ylabel="share of planets found", ylim=(0, 1))
        panel.set_title(f"true SNR {snr:g}")
        shares = ", ".join(f"{test} {curve[tenth]:.0%}" for test, curve in curves.items())
        yield Claim(f"Fig. 7: found at SNR {snr:g}, 10% false positives", "", shares, None, "")
    axes[-1].legend(loc="lower right")
    job.save(figure, "figure7")

    # Every test sees the same series, so the gain is taken in pairs. Its error comes from
    # resampling both the planets and the noise series that set the thresholds.
    rng = np.random.default_rng(job.config.seed)
    samples = [
        gains(rng.choice(noise, len(noise)), rng.choice(planets, len(planets))) for _ in range(500)
    ]
    for test, gain, error in zip(_TESTS, gains(noise, planets), np.std(samples, 0), strict=True):
        if test != "realistic":
            verdict = "agrees" if gain > 2 * error else "consistent, not resolved"
            ours = f"{100 * gain:+.1f} ± {100 * error:.1f} points"
            yield Claim(f"Fig. 7: realistic over {test}", "more power", ours, gain > 0, verdict)


if __name__ == "__main__":
    harness.main(reproduce)
