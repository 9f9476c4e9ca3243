"""Surveys that are drawn planet by planet, with a threshold in SNR in place of a search."""

import numpy as np
import pytest
from astropy.table import Table
from handmade_survey import limits, merge, signal, star
from scipy.stats import norm

from transitsig import Settings
from transitsig.cli.group import run
from transitsig.core.orbit import Planet
from transitsig.results.result import assemble, encoded
from transitsig.survey import catalog_file
from transitsig.survey.efficiency import Efficiency
from transitsig.survey.efficiency_fit import fit_efficiency
from transitsig.survey.occurrence import measure_occurrence
from transitsig.survey.tables import write_blocks

PERIODS, RADII = (1, 2, 4, 8, 16), (1, 1.4, 2, 2.8, 4)
RATE = 0.3  # planets a star in each bin
THRESHOLD, FALSE_ALARMS = 7.5, 0.05  # the SNR, and false alarms a search
_IMPACTS = np.linspace(0, 1, 101)
_DEPTHS = np.array([Planet(5.0, 0, 0.01, b, 12.0).depth / 0.01**2 for b in _IMPACTS])


def window(period):
    return np.minimum(1, 10 / period)


def noise_ppm(level, period):
    return level * period ** (1 / 3)


def draw_survey(path, count, rng, rate=RATE, trials=1):
    names = np.array([f"TIC {number}" for number in range(count)])
    radius, level = rng.uniform(0.5, 1.5, count), np.exp(rng.normal(np.log(25), 0.5, count))
    density = radius**-2.0

    def log_uniform(edges, size):
        return np.exp(rng.uniform(*np.log([edges[0], edges[-1]]), size))

    host = rng.integers(count, size=rng.poisson(rate * count * 6 * 6))
    period, size = log_uniform((0.5, 32), len(host)), log_uniform((0.707, 5.657), len(host))
    impact = rng.uniform(size=len(host)) * 4.208 * np.cbrt(density[host] * period**2)
    depth = 1e6 * (size / 109.08 / radius[host]) ** 2 * np.interp(impact, _IMPACTS, _DEPTHS)
    chord = np.sqrt(np.maximum(1 - impact**2, 1e-12) / (1 - 0.4**2))
    expected = depth * np.sqrt(chord) / noise_ppm(level[host], period)
    snr = expected + rng.normal(size=len(host))
    found = (impact < 1) & (snr > THRESHOLD) & (rng.random(len(host)) < window(period))
    planets = host[found], period[found], size[found] * np.sqrt(snr[found] / expected[found])

    def false_alarms(searches):
        stars = rng.integers(count, size=rng.poisson(FALSE_ALARMS * count * searches))
        return stars, log_uniform(PERIODS, len(stars)), log_uniform((1, 2), len(stars))

    def rows(host, period, size, disposition="candidate"):
        columns = {"target": names[host], "period_days": period, "planet_radius_earth": size}
        columns["disposition"] = np.full(len(host), disposition, "U15")
        return assemble(columns | {"null_trials": np.full(len(host), trials)})

    last = rows(np.arange(count), np.full(count, 3.0), np.full(count, 1.2), "not_significant")
    candidates = np.concatenate([rows(*planets), rows(*false_alarms(1)), last])
    grid = np.tile(np.geomspace(0.5, 32, 25), count)
    noise = noise_ppm(np.repeat(level, 25), grid)
    sensitivity = {"target": np.repeat(names, 25), "period_days": grid, "noise_ppm": noise}
    for share in (50, 90):
        needed = THRESHOLD + norm.ppf(np.minimum(share / 100 / window(grid), 1))
        sensitivity[f"depth_{share}_ppm"] = noise * needed
    targets = {"target": names, "status": np.full(count, "ok"), "stellar_radius_solar": radius}
    targets |= {"period_min_days": np.full(count, 0.5), "period_max_days": np.full(count, 32.0)}
    tables = {
        "survey": assemble({"n_stars": np.array([count])}),
        "targets": assemble(targets | {"stellar_density_solar": density}),
        "candidates": candidates[np.argsort(candidates["target"], kind="stable")],
        "null_signals": rows(*false_alarms(trials)),
        "sensitivity": assemble(sensitivity | {"window": window(grid)}),
    }
    tables = {name: encoded(table) for name, table in tables.items()}
    write_blocks(path, Settings(), {name: t.dtype for name, t in tables.items()}, [tables])
    return path


def test_intervals_cover_the_true_rate_without_bias(tmp_path):
    rng = np.random.default_rng(0)
    surveys = (draw_survey(tmp_path / "catalog.h5", 1500, rng) for _ in range(25))
    rates = np.array([measure_occurrence(path, PERIODS, RADII).rates for path in surveys])
    assert 0.60 < np.mean((rates["rate_low"] < RATE) & (rates["rate_high"] > RATE)) < 0.76
    assert rates["rate"].mean() == pytest.approx(RATE, rel=0.05)
    # In the smallest bins noise gives much of the count.
    smallest = rates[:, :, 0]
    assert smallest["false_alarms"].sum() > 0.3 * smallest["n_candidates"].sum()
    counted = smallest["n_candidates"] - smallest["false_alarms"]
    assert counted.sum() / smallest["effective_stars"].sum() == pytest.approx(RATE, rel=0.1)


def test_a_survey_without_planets_gives_upper_limits(tmp_path):
    path = draw_survey(tmp_path / "catalog.h5", 1000, np.random.default_rng(1), rate=0, trials=0)
    empty = measure_occurrence(path, PERIODS, RADII).rates[:, 2:]
    assert not empty["n_candidates"].any()
    assert not (empty["rate"].any() or empty["rate_low"].any())
    limit = empty["rate_upper_limit"] * empty["effective_stars"]
    np.testing.assert_allclose(limit, -np.log(0.05))


def test_the_answer_does_not_depend_on_how_the_catalogue_is_read(tmp_path, monkeypatch):
    path = draw_survey(tmp_path / "catalog.h5", 100, np.random.default_rng(2))
    whole = measure_occurrence(path).rates["effective_stars"]
    monkeypatch.setattr(catalog_file, "_BLOCK_ROWS", 60)
    np.testing.assert_allclose(measure_occurrence(path).rates["effective_stars"], whole)


def test_the_command_counts_what_it_leaves_out_and_says_what_it_does_not_correct(tmp_path, capsys):
    sun = {"stellar_radius_solar": 1.0, "stellar_density_solar": 1.0, "sensitivity": limits(5.0)}
    planet = signal(4.0, planet_radius_earth=3.0)
    stars = [
        star("TIC 1", [planet, planet | {"disposition": "eclipsing_binary"}], **sun),
        star("TIC 2", [signal(9.0, planet_radius_earth=3.0)], **sun),
        star("TIC 3", [planet], sensitivity=limits(5.0)),
        star("TIC 4", status="failed"),
    ]
    merge(tmp_path, stars)
    command = ["occurrence", str(tmp_path / "catalog.h5"), "--radii", "2,4"]
    assert run([*command, "--periods", "3.9,4.1", "-o", str(tmp_path / "rates.ecsv")]) == 0
    printed = capsys.readouterr().out
    assert "Stars: 2. Left out: 1 with no radius, 1 that failed" in printed
    assert "Candidates outside the bins: 1" in printed
    assert "Not corrected: false alarms (run `batch` with --null-trials 1)" in printed
    assert "blends" in printed
    (row,) = Table.read(tmp_path / "rates.ecsv")
    assert row["effective_stars"] == pytest.approx(2 / 10.6, rel=0.01)  # a / R* is 10.6 at 4 d
    assert row["rate"] == pytest.approx(5.3, rel=0.01)

    assert run([*command, "--periods", "4,2"]) == 2
    assert "ascending" in capsys.readouterr().err


def test_a_star_with_only_a_radius_is_not_taken_for_as_dense_as_the_sun(tmp_path):
    giant = {"stellar_radius_solar": 3.0, "stellar_density_solar": 1.0, "stellar_source": "unknown"}
    merge(tmp_path, [star("TIC 1", sensitivity=limits(5.0), **giant)])
    (rate,) = measure_occurrence(tmp_path / "catalog.h5", (3.9, 4.1), (4, 8)).rates.ravel()
    assert rate["effective_stars"] == pytest.approx(3 / 10.6 / 1.2 ** (1 / 3), rel=0.01)


def test_the_curve_passes_through_both_depths_and_is_capped_by_the_gaps():
    columns = {"period_days": [1.0, 4.0, 16.0], "window": [1, 0.95, 0.3], "noise_ppm": [10, 20, 40]}
    columns |= {"depth_50_ppm": [70, 150, np.inf], "depth_90_ppm": [90, 200, np.inf]}
    table = assemble({"target": np.full(3, b"a")} | {k: np.array(v) for k, v in columns.items()})
    cases = [(1, 70), (1, 90), (4, 150), (4, 200), (16, 1e4), (17, 1e4)]
    chances = [Efficiency.of(table).chance(b"a", *case) for case in cases]
    assert chances == pytest.approx([0.5, 0.9, 0.5, 0.9, 0.3, 0])


def test_the_fit_recovers_an_efficiency_curve_and_the_share_that_vetting_loses():
    rng = np.random.default_rng(0)
    snr = np.exp(rng.uniform(0, np.log(100), 4000))
    found = np.log(snr / 8) > 0.2 * rng.normal(size=len(snr))
    outcome = np.where(found, np.where(rng.random(len(snr)) < 0.8, "recovered", "rejected"), "")
    columns = {"outcome": outcome.astype(bytes), "expected_snr": snr, "predicted_chance": 0 * snr}
    detected, recovered = fit_efficiency(assemble(columns | {"n_transits": np.full(len(snr), 5)}))
    assert detected[["snr_50", "snr_90"]].item() == pytest.approx((8, 10.34), rel=0.04)
    assert (detected["plateau"], recovered["plateau"]) == pytest.approx((1, 0.8), abs=0.02)
    assert np.isnan(recovered["snr_90"])
