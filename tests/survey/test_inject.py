from dataclasses import replace

import numpy as np
import pytest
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
from transitsig.survey.completeness import completeness_map
from transitsig.survey.population import EARTH_RADIUS, Population, match, with_planet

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
