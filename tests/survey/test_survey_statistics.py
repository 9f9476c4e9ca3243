import numpy as np
import pytest

from transitsig.results.result import assemble
from transitsig.survey import ephemerides
from transitsig.survey.ephemerides import FLAG_BELOW_CHANCE
from transitsig.survey.sky import Sky
from transitsig.survey.summary import count_excess

BJD = 2458000.0


def find_shared(rows, star, ra=np.nan, dec=np.nan):
    return ephemerides.find_shared(rows, star, Sky(ra + 0.0 * star, dec + 0.0 * star))


def signals(period, epoch, period_err=1e-3, epoch_err=3e-3):
    period, epoch, period_err, epoch_err = np.broadcast_arrays(period, epoch, period_err, epoch_err)
    columns = {"period_days": period, "period_err_days": period_err, "epoch": epoch}
    columns |= {"epoch_bjd": epoch + BJD, "epoch_err_days": epoch_err}
    return assemble(columns | {"duration_hours": 0 * period + 3, "n_transits": 27 // period})


@pytest.mark.parametrize(
    ("period", "epoch", "shared"),
    [
        (3.001, 10.004, True),
        (3.0, 10 + 3 * 8, True),  # the next sector
        (6.0, 13.0, True),
        (1.5, 11.5, True),
        (3.0, 11.0, False),
        (3.02, 10.0, False),
        (3.0, 10 + 3 * 500, False),  # the phase is lost by then, so this says nothing
    ],
)
def test_an_ephemeris_is_shared_when_period_and_phase_agree(period, epoch, shared):
    rows = signals([3.0, period], [10.0, epoch])
    assert find_shared(rows, np.arange(2))[0].tolist() == ([1, 0] if shared else [-1, -1])
    assert find_shared(rows, np.zeros(2, int))[0].tolist() == [-1, -1]


def unrelated(count, rng):
    period = np.exp(rng.uniform(np.log(0.5), np.log(13), count))
    return signals(period, 13 + period * rng.uniform(-0.5, 0.5, count), period**1.5 * 2e-4)


@pytest.mark.parametrize("count", [1000, 5000])
def test_accidental_flags_stay_rare_however_large_the_survey(count):
    _, chance = find_shared(unrelated(count, np.random.default_rng(0)), np.arange(count))
    assert np.mean(chance < FLAG_BELOW_CHANCE) < 0.03


def test_a_weak_copy_of_a_strong_binary_is_paired_with_it():
    rng = np.random.default_rng(0)
    rows = unrelated(1000, rng)
    copies = rows[:200].copy()
    rows["period_err_days"][:200] /= 100
    copies["period_days"] += copies["period_err_days"] * rng.normal(size=200)
    copies["epoch_bjd"] += copies["epoch_err_days"] * rng.normal(size=200)
    partner, chance = find_shared(np.concatenate([rows, copies]), np.arange(1200))
    assert np.mean(partner[1000:] == np.arange(200)) > 0.96
    assert np.mean(chance[1000:] < FLAG_BELOW_CHANCE) > 0.85


def test_the_excess_reproduces_the_lectures_counting_experiment():
    # 12 events over 3.0 ± 0.6: 25 control events in a sample 8.33 times as large.
    excess = count_excess(12, searched=300, nominal=99, trials=2500, trials_significant=25)
    assert (excess["noise_signals"], excess["noise_source"]) == (pytest.approx(3), "null_trials")
    assert excess["noise_signals_err"] == pytest.approx(0.6, abs=0.02)
    assert excess["excess_sigma"] == pytest.approx(3.41, abs=0.01)


def test_the_interval_covers_the_true_number_when_noise_is_worse_than_alpha():
    rng = np.random.default_rng(1)
    covered = []
    for _ in range(200):
        found, null = rng.poisson(40 + 30), rng.poisson(2 * 30)
        excess = count_excess(found, 1000, nominal=10, trials=2000, trials_significant=null)
        covered.append(excess["real_signals_low"] < 40 < excess["real_signals_high"])
    assert np.mean(covered) == pytest.approx(0.9, abs=0.06)
