"""How many of a survey's signals are real: a counting experiment against its noise."""

import math
from dataclasses import dataclass
from typing import Any

from transitsig.core.columns import column
from transitsig.stats.counting import CountingExperiment
from transitsig.stats.significance import sigma_from_log_p

CREDIBILITY = 0.9


@dataclass(frozen=True, kw_only=True)
class Summary:
    n_stars: int = column("Stars in the list.")
    n_failed: int = column("Those whose search failed.")
    n_significant: int = column("Signals with a p-value below alpha, whatever their disposition.")
    n_candidates: int = column("Those of them whose disposition is candidate.")
    n_shared_ephemeris: int = column("Those of them that share an ephemeris with another star.")
    n_single_transits: int = column("Rows of single_transits.")
    n_shared_single_transits: int = column("Those that other stars show too: the spacecraft's.")
    null_trials: int = column("Searches with jittered templates, over all stars.")
    null_trials_significant: int = column("Those of them that found a significant peak.")
    noise_signals: float = column("Significant signals that noise should give.")
    noise_signals_err: float = column("Its error. 0 when it follows from alpha.")
    noise_source: str = column("null_trials, or alpha when there were none.")
    excess_log10_p_value: float = column("log10 of the chance that noise gives so many signals.")
    excess_sigma: float = column("The same as a one-sided normal deviate.")
    real_signals_low: float = column("Lower end of the 90% credible interval for real signals.")
    real_signals_high: float = column("Its upper end.")


def count_excess(
    significant: int, searched: int, nominal: float, trials: int, trials_significant: int
) -> dict[str, Any]:
    """The fields of `Summary` from `noise_signals` on.

    Every star's search ends on what its noise alone gives, so each star is one chance of a false
    alarm, as is each null trial. `nominal` is the number of them that the stars' alphas promise.
    """
    if trials:
        scale = trials / searched
        experiment = CountingExperiment.from_control(significant, trials_significant, scale)
        error = math.sqrt(trials_significant + 1) / scale  # the posterior's; not 0 for none seen
    else:
        experiment, error = CountingExperiment(significant, nominal), 0.0
    log_p = experiment.log_p_averaged() if significant else 0.0
    low, high = experiment.credible_interval(CREDIBILITY)
    return {
        "noise_signals": experiment.background,
        "noise_signals_err": error,
        "noise_source": "null_trials" if trials else "alpha",
        "excess_log10_p_value": log_p / math.log(10),
        "excess_sigma": sigma_from_log_p(log_p),
        "real_signals_low": low,
        "real_signals_high": high,
    }
