"""The scripts of `make reproduce`, on counts too small to judge the paper by."""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from reproductions import harness, injections, nulls, table
from reproductions.harness import Claim, Job
from reproductions.synthetic import CADENCE, SyntheticStar
from transitsig import Settings, pipeline
from transitsig.core.transit import template
from transitsig.stats.significance import sigma_from_log_p

ROOT = Path(__file__).parents[1]


def small(name, folder, **changes):
    config = harness.read_config(ROOT / "configs" / "reproductions" / f"{name}.toml")
    vars(config).update(changes)
    return Job(config, folder)


@pytest.fixture(scope="module")
def transits(tmp_path_factory):
    counts = {"null_series": 6, "finer_series": 1, "injections": 1, "snrs": [12, 15]}
    job = small("transits", tmp_path_factory.mktemp("transits"), days=400, **counts)
    job.config.search["period_max"] = 150
    nulls.simulate(job)
    injections.simulate(job)
    return job


@pytest.mark.parametrize("name", ["linear", "periodogram", "counting", "bump_hunt"])
def test_general_claims_hold(name, tmp_path):
    claims = list(
        import_module(f"reproductions.{name}").reproduce(small(name, tmp_path, series=200))
    )
    assert claims
    assert all(claim.holds for claim in claims)


@pytest.mark.parametrize(
    "name", ["figure3", "figure4", "figure5", "figure6", "figure7", "snr_loss"]
)
def test_transit_figure_is_drawn(name, transits):
    claims = list(import_module(f"reproductions.{name}").reproduce(transits))
    assert (transits.folder / f"{name}.png").exists()
    assert claims
    assert not [claim for claim in claims if "nan" in claim.ours]


def test_strong_injections_are_found(transits):
    rows = transits.load("injections")
    assert rows["found"][rows["test"] == "realistic"].all()


def test_simulated_search_is_the_products(transits):
    star = SyntheticStar(transits.config)
    flux = star.noise(np.random.default_rng(5))
    (search,) = star.searches(flux, ("realistic",))
    row = pipeline.search((star.time, 1 + flux), Settings(**transits.config.search)).candidates[0]
    assert row["ln_bayes_factor"] == pytest.approx(search.best().ln_bayes_factor, abs=0.2)


def test_information_in_red_noise_is_exact_between_event_tables(transits):
    star = SyntheticStar(transits.config)
    (search,) = star.searches(star.noise(np.random.default_rng(0)), ("wide",))
    events, middle = search.events, star.time.mean()
    for duration in np.geomspace(0.3, search.plan.duration_range[1], 12):
        shape = template(events.bins.time - middle, duration, CADENCE)
        exact = shape @ events.weigh(shape, duration)
        assert events.measure(middle, duration)[1] == pytest.approx(exact, rel=0.005)


def test_injected_orbits_follow_the_realistic_prior(transits):
    star, rng = SyntheticStar(transits.config), np.random.default_rng(0)
    (search,) = star.searches(star.noise(rng), ("circular",))
    plan, planets = search.plan, [injections.draw_planet(star, rng) for _ in range(500)]
    ratios = [planet.duration / plan.central_duration(planet.period) for planet in planets]
    expected = [plan.ratio.quantile(share) for share in np.linspace(0.001, 0.999, 1000)]
    assert stats.ks_2samp(ratios, expected).pvalue > 0.01


def test_false_claim_fails_the_run_and_shows_in_the_table(tmp_path, monkeypatch):
    config, claims = ROOT / "configs/reproductions/counting.toml", tmp_path / "claims.json"
    monkeypatch.setattr(sys, "argv", ["script", str(config), str(claims)])
    skewed = harness.uniform("skewed", np.linspace(0, 0.8, 300))
    with pytest.raises(SystemExit) as stop:
        harness.main(lambda _: [Claim("fine", "1", "1", True), skewed])
    assert stop.value.code == 1
    assert [row["holds"] for row in json.loads(claims.read_bytes())] == [True, False]
    assert "FAILED" in table.table([claims]).splitlines()[-1]


def test_examples_of_the_statistics_page():
    page, names = (ROOT / "docs" / "statistics.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert 3 < names["sigma"] < np.sqrt(2 * names["scan"].max())
    assert sigma_from_log_p(names["experiment"].log_p_averaged()) == pytest.approx(3.41, abs=0.01)
