"""Each option changes what it names, and nothing else."""

import numpy as np
import pytest
from core_samples import (
    changed,
    full_frames,
    rows_for,
    search_arrays,
    significant,
    summary,
    with_snr,
)

from transitsig import Settings, SettingsError, pipeline, signals
from transitsig.simulation import make_planet, simulate


def faint_planets():
    """From pure noise to just significant, where a threshold could feed back."""
    for seed in range(20):
        star = full_frames(seed)
        yield changed(star, with_snr(star, 3.1, 1 + 0.55 * seed, star.time[0] + 1))


def test_the_p_value_and_the_trials_depend_on_neither_alpha_nor_max_candidates():
    p_values = []
    for star in faint_planets():
        usual = search_arrays(star).tables
        p_values.append(usual["targets"]["best_p_value"][0])
        for options in ({"alpha": 1e-6}, {"alpha": 0.5}, {"max_candidates": 1}):
            other = search_arrays(star, **options).tables
            for table, name in (("candidates", "log10_p_value"), ("targets", "ln_trials")):
                assert other[table][name][0] == pytest.approx(usual[table][name][0], abs=0.05), (
                    star.target, options, name,
                )  # fmt: skip
    assert np.histogram(p_values, [0, 1e-3, 0.3, 1])[0].min() >= 2


def test_the_search_goes_on_past_twenty_signals():
    rng = np.random.default_rng(0)
    periods = np.geomspace(9, 40, 22) * rng.uniform(0.99, 1.01, 22)
    planets = [make_planet(p, 900, 132 + p * rng.random(), density=20) for p in periods]
    star = simulate("kepler", planets, days=270, spots_ppm=0, granulation_ppm=0)
    rows = search_arrays(star, stellar_density=20, period_min=8, period_max=45).candidates
    found = [len(rows_for(planet, significant(rows), star.time)) for planet in planets]
    assert found == [1] * 22, summary(rows)


def test_the_search_says_when_it_gives_up(monkeypatch, caplog):
    monkeypatch.setattr(signals, "_MOST_FUTILE", 1)
    star = full_frames(0)
    rows = search_arrays(changed(star, make_planet(3.3, 200_000, star.time[0] + 1))).candidates
    assert list(rows["disposition"]) == ["eclipsing_binary"]
    assert "the search for further signals stopped" in caplog.text


def test_a_wide_mask_is_as_wide_as_it_was_given():
    star = full_frames(0)
    period, epoch, hours = 2.0, star.time[0] + 1, 31.0
    curve = search_arrays(star, mask=[(period, epoch, hours)]).curves["light_curve"]
    apart = abs((curve["time"] - epoch + period / 2) % period - period / 2)
    assert curve["removed"][apart < hours / 48].all()
    assert not curve["removed"][apart > 0.4 * period].any()


def test_an_error_of_the_density_without_a_density_is_refused():
    with pytest.raises(SettingsError, match="stellar_density_err needs a density"):
        search_arrays(full_frames(0), stellar_density=None, stellar_density_err=0.1)


def test_sigma_is_never_negative():
    rows = search_arrays(full_frames(0), extra_peaks=6).candidates
    assert (rows["p_value"] > 0.5).any()
    assert list(rows["sigma"] == 0) == list(rows["p_value"] >= 0.5)
    assert rows["sigma"].min() == 0


@pytest.mark.parametrize("depths", [(), (300,), (12_000, 600)], ids=["noise", "weak", "deep"])
def test_the_stages_give_the_tables_of_the_direct_search(depths):
    star = full_frames(4, minutes=10)
    orbits = zip((4.3, 2.9), depths, strict=False)
    lightcurve = changed(star, *(make_planet(*each, 1327.0) for each in orbits)).lightcurve()
    settings = Settings(threads=1)
    noise = pipeline.whiten(lightcurve, settings)
    staged = pipeline.score(lightcurve, noise, pipeline.scan(lightcurve, noise, settings), settings)
    for name, table in pipeline.search_lightcurve(lightcurve, settings).tables.items():
        for column in table.dtype.names:
            np.testing.assert_array_equal(staged.tables[name][column], table[column], column)


def test_extra_peaks_are_distinct_fitted_and_leave_the_planet_as_it_was():
    star = changed(full_frames(2), make_planet(4.3, 1500, 1327.0))
    plain, rows = search_arrays(star).candidates, search_arrays(star, extra_peaks=3).candidates
    assert list(rows["disposition"]) == ["candidate"] + 3 * ["not_significant"]
    for name in ("period_days", "depth_ppm", "log10_p_value"):
        assert rows[name][0] == plain[name][0]
    assert rows["p_value"][1] == plain["p_value"][1]
    assert (np.diff(rows["p_value"]) >= 0).all()
    assert np.diff(np.sort(np.log(rows["period_days"]))).min() > 0.002
    assert np.isfinite([*rows["radius_ratio"], *rows["ln_bayes_binary"]]).all()
