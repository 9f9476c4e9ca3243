"""Figure 7: the power of each prior, from blind searches for injected planets."""

from collections.abc import Iterator

import numpy as np
from astropy.table import Table

from reproductions import harness
from reproductions.harness import Claim, Job
from reproductions.synthetic import PRIORS
from transitsig.arrays import Floats

_PLAIN = "likelihood ratio"
_RATES = np.geomspace(0.01, 1, 41)


def statistics(rows: Table) -> dict[str, Floats]:
    """Each test's statistic for each series. Larger is more significant."""
    tests = {prior: -np.array(rows["p_value"][rows["prior"] == prior]) for prior in PRIORS}
    return tests | {_PLAIN: np.array(rows["snr"][rows["prior"] == "wide"])}


def detections(nulls: Table, injections: Table) -> dict[str, Floats]:
    """Whether each planet (rows) is found at each false positive rate (columns), for each test."""
    noise, found = statistics(nulls), {}
    for test, values in statistics(injections).items():
        planet = injections["found"][injections["prior"] == ("wide" if test == _PLAIN else test)]
        thresholds = np.quantile(noise[test], 1 - _RATES)
        found[test] = (values[:, None] > thresholds) & np.array(planet)[:, None]
    return found


def reproduce(job: Job) -> Iterator[Claim]:
    nulls, injections = job.load("nulls"), job.load("injections")
    figure, axes = harness.panels(len(job.config.snrs))
    tenth = np.argmin(abs(_RATES - 0.1))
    for panel, snr in zip(axes, job.config.snrs, strict=True):
        found = detections(nulls, injections[injections["true_snr"] == snr])
        for test, hits in found.items():
            panel.semilogx(_RATES, hits.mean(axis=0), ":" if test == _PLAIN else "-", label=test)
        panel.set(xlabel="false positive rate", ylabel="share of planets found", ylim=(0, 1))
        panel.set_title(f"true SNR {snr:g}")
        shares = ", ".join(f"{test} {hits[:, tenth].mean():.0%}" for test, hits in found.items())
        yield Claim(f"Fig. 7: found at SNR {snr:g}, 10% false positives", "", shares, None, "")
    axes[0].legend()
    job.save(figure, "figure7")

    # Every test sees the same series, so the gain is taken in pairs. Its error comes from
    # resampling both the planets and the noise series that set the thresholds.
    rng = np.random.default_rng(job.config.seed)
    samples = [gains(resample(nulls, rng), resample(injections, rng)) for _ in range(200)]
    for test, gain in gains(nulls, injections).items():
        error = np.std([sample[test] for sample in samples])
        verdict = "agrees" if gain > 2 * error else "consistent, not resolved"
        ours = f"{100 * gain:+.1f} ± {100 * error:.1f} points"
        yield Claim(f"Fig. 7: realistic over {test}", "more power", ours, gain > 0, verdict)


def gains(nulls: Table, injections: Table) -> dict[str, float]:
    """The realistic prior's lead in planets found, averaged along the curve."""
    shares = {test: hits.mean() for test, hits in detections(nulls, injections).items()}
    realistic = shares.pop("realistic")
    return {test: realistic - share for test, share in shares.items()}


def resample(rows: Table, rng: np.random.Generator) -> Table:
    by_series = np.arange(len(rows)).reshape(-1, len(PRIORS))
    return rows[rng.choice(by_series, len(by_series)).ravel()]


if __name__ == "__main__":
    harness.main(reproduce)
