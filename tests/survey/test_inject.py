from dataclasses import replace

import numpy as np
import pytest
from handmade import table
from handmade_survey import limits
from matplotlib.image import imread
from scipy.stats import binomtest, kstest

import transitsig
from transitsig.cli.group import run
from transitsig.core.orbit import Planet
from transitsig.core.settings import Settings
from transitsig.core.star import describe_star
from transitsig.results import container
from transitsig.results.result import assemble, decoded
from transitsig.results.simulated_fits import write_simulation
from transitsig.simulation import make_planet, simulate
from transitsig.survey import injection, trial_job
from transitsig.survey.completeness import completeness_map
from transitsig.survey.engine import Outcome
from transitsig.survey.population import (
    EARTH_RADIUS,
    Population,
    match,
    observed_transits,
    with_planet,
)
from transitsig.survey.target_list import one_star

STAR = simulate("kepler", days=25, seed=5)
RANGES = ("--planet-period", "1", "6", "--planet-radius", "0.1", "6.4", "--bins", "2", "3")


def read_tables(folder):
    with container.reading(folder / "injections.h5") as file:
        return decoded(file["injections"][()]), file["completeness"][()]


def test_inject_maps_completeness_and_keeps_every_trial(scheduler, tmp_path, capsys):
    write_simulation(STAR, tmp_path / "star.fits")
    command = ["inject", str(tmp_path / "star.fits"), "-o", str(tmp_path), *RANGES]
    command += ["--scheduler", scheduler.scheduler_address]
    assert run([*command, "--trials", "10"]) == 0
    first, _ = read_tables(tmp_path)
    assert run([*command, "--trials", "18"]) == 0
    assert "Trials: 18 (8 searched, 10 done before, 0 failed)" in capsys.readouterr().out

    trials, cells = read_tables(tmp_path)
    assert trials["trial"].tolist() == list(range(1, 19))
    assert trials["period_days"][:10].tolist() == first["period_days"].tolist()
    assert cells["n_injected"].sum() == 18
    assert cells["completeness"][::3].tolist() == [0, 0]
    assert cells["completeness"][2::3].tolist() == [1, 1]
    assert imread(tmp_path / "completeness.png").std() > 0.1

    # A trial is the ordinary search of a star that has that planet.
    trial = trials[trials["outcome"] == "recovered"][0]
    period, ratio = trial["period_days"], trial["radius_earth"] * EARTH_RADIUS
    planet = Planet(period, trial["epoch"], ratio, trial["impact"], 4.208 * period ** (2 / 3))
    write_simulation(simulate("kepler", [planet], days=25, seed=5), tmp_path / "host.fits")
    found = transitsig.search(tmp_path / "host.fits").candidates[0]
    assert trial["found_snr"] == pytest.approx(found["snr"], rel=0.01)


def test_a_list_of_stars_pools_its_trials_and_counts_the_failed(scheduler, tmp_path):
    for seed in (1, 2):
        write_simulation(simulate("kepler", days=25, seed=seed), tmp_path / f"{seed}.fits")
    (tmp_path / "list.txt").write_text("1.fits\n2.fits\ngone.fits\n")
    command = ["inject", "--targets", str(tmp_path / "list.txt"), "-o", str(tmp_path), *RANGES]
    assert run([*command, "--trials", "2", "--scheduler", scheduler.scheduler_address]) == 1
    trials, cells = read_tables(tmp_path)
    assert (trials["outcome"] == "failed").tolist() == [False] * 4 + [True] * 2
    assert len(set(trials["period_days"][:4])) == cells["n_injected"].sum() == 4


def test_trials_are_held_against_the_sensitivity_of_one_search(tmp_path, monkeypatch):
    """In this process, and with a sensitivity whose noise is 20 ppm at every period."""
    searches, search = [], trial_job.search_lightcurve
    sensitivity = table("sensitivity", [{"target": ""} | row for row in limits(140.0)])

    def counted(lightcurve, settings):
        searches.append(result := search(lightcurve, settings))
        return replace(result, tables=result.tables | {"sensitivity": sensitivity})

    def in_this_process(tasks, job, *_):
        yield from (Outcome(place, job(task), "", 0.0) for place, task in enumerate(tasks))

    monkeypatch.setattr(trial_job, "search_lightcurve", counted)
    monkeypatch.setattr("transitsig.survey.runner._outcomes", in_this_process)
    write_simulation(STAR, tmp_path / "star.fits")
    stars, planets = (
        [one_star([str(tmp_path / "star.fits")], Settings())],
        Population((2, 4), (0.4, 3)),
    )
    result = injection.run_injections(stars, tmp_path, Settings(), planets, trials=24)

    trials, _ = read_tables(tmp_path)
    assert len(searches) == 24 + 1
    typical = trials[trials["impact"] < 0.6]
    assert typical["expected_snr"] == pytest.approx(typical["depth_ppm"] / 20, rel=0.08)
    assert ((trials["predicted_chance"] > 0.5) == (trials["expected_snr"] > 7)).all()
    detected = result.efficiency[0]
    assert detected["n_found"] == np.isin(trials["outcome"], ["recovered", "rejected"]).sum()
    assert detected["n_predicted"] == pytest.approx(trials["predicted_chance"].sum())
    assert 4 < detected["snr_50"] < 14


def test_planets_can_swing_and_are_still_recognised(scheduler, tmp_path):
    lightcurve, population = STAR.lightcurve(), Population((2, 3), (6, 8), (100, 120), (8, 9))
    star = describe_star(lightcurve.catalogue, Settings())
    planet = population.draw(lightcurve, star, Settings(), np.random.default_rng(0))
    assert 100 < 1440 * planet.swing.amplitude < 120 and 8 < planet.swing.period / planet.period < 9
    (before,), (after,) = lightcurve.segments, with_planet(lightcurve, planet).segments
    blocked = before.flux - after.flux
    for due in observed_transits(lightcurve, planet)[1:4]:
        middle = np.average(before.time, weights=blocked * (abs(before.time - due) < 0.5))
        assert middle == pytest.approx(due + planet.swing.delay(due), abs=0.015)

    write_simulation(STAR, tmp_path / "star.fits")
    command = ["inject", str(tmp_path / "star.fits"), "-o", str(tmp_path), "--trials", "2"]
    command += ["--planet-period", "2", "3", "--planet-radius", "3", "4"]
    command += ["--scheduler", scheduler.scheduler_address]
    assert run([*command, "--planet-ttv", "20", "30"]) == 0
    trials, _ = read_tables(tmp_path)
    assert trials["ttv_amplitude_minutes"] == pytest.approx([25, 25], abs=5)
    assert trials["outcome"].tolist() == ["recovered"] * 2
    assert run([*command, "--planet-ttv", "20", "900"]) == 1


def test_a_star_of_unknown_size_is_refused_at_once(tmp_path, capsys):
    np.savetxt(tmp_path / "star.csv", np.transpose(STAR.arrays), "%f", ",", header="time,flux")
    assert run(["inject", str(tmp_path / "star.csv"), "-o", str(tmp_path / "out")]) == 1
    assert "set stellar_radius" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_planets_are_drawn_as_stated():
    lightcurve, rng = STAR.lightcurve(), np.random.default_rng(0)
    settings = Settings(period_min=2, stellar_radius=0.5)
    star = describe_star(lightcurve.catalogue, settings)
    planets = [Population(radius=(1, 4)).draw(lightcurve, star, settings, rng) for _ in range(400)]
    for share in (
        lambda planet: np.log(planet.period / 2) / np.log(lightcurve.baseline / 4),
        lambda planet: np.log(planet.radius_ratio * 0.5 * 109.1) / np.log(4),
        lambda planet: (planet.epoch - STAR.time[0]) / planet.period % 1,
        lambda planet: planet.impact,
    ):
        assert kstest([share(planet) for planet in planets], "uniform").pvalue > 0.005


def test_a_planet_blocks_a_share_of_the_light_that_there_is():
    lightcurve, planet = STAR.lightcurve(), make_planet(3.0, 10_000, 133.0)
    (segment,) = lightcurve.segments
    bright = replace(lightcurve, segments=(replace(segment, flux=0 * segment.flux + 0.5),))
    assert with_planet(bright, planet).segments[0].flux.min() == pytest.approx(0.485, abs=1e-4)


@pytest.mark.parametrize(
    ("period", "epoch", "ratio"),
    [(3.001, 16.0, 1), (6.0, 13.0, 2), (1.5, 11.5, 0.5), (3.0, 11.5, None), (3.05, 16.0, None)],
)
def test_a_signal_matches_only_if_it_transits_with_the_planet(period, epoch, ratio):
    columns = {"period_days": [7.7, period], "epoch": [10, epoch], "duration_hours": [2, 2]}
    candidates = assemble({name: np.array(values) for name, values in columns.items()})
    row, found = match(candidates, make_planet(3.0, 500, 10.0), 10 + 3.0 * np.arange(-2, 7))
    assert (row, found) == (1, ratio) if ratio else row is None


def test_a_cell_counts_only_candidates_at_the_right_period():
    outcomes = np.array([b"recovered"] * 5 + [b"rejected", b"alias", b"missed"])
    trials = assemble(
        {"period_days": np.full(8, 2.0), "radius_earth": np.full(8, 3.0), "outcome": outcomes}
    )
    cells = completeness_map(trials, Population((1, 100), (1, 4)), (2, 2))
    assert cells["n_injected"].tolist() == [0, 8, 0, 0]
    assert (cells[1]["n_detected"], cells[1]["completeness"]) == (6, 5 / 8)
    wilson = binomtest(5, 8).proportion_ci(0.682689, "wilson")
    assert cells[1][["completeness_low", "completeness_high"]].item() == pytest.approx(wilson, 1e-4)
    assert np.isnan(cells["completeness"][0])
