import inspect
import pickle
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from astropy import units
from astropy.table import Table
from astropy.time import Time
from handmade import CADENCE, NOISE, OFFSET, observed, row_of, tables_only
from hypothesis import given
from hypothesis import strategies as st

import transitsig
from transitsig import InputError, SearchResult, Settings, SettingsError, search
from transitsig.cli.group import run
from transitsig.core.orbit import Swing
from transitsig.results.periodogram import star_of
from transitsig.results.photometry import Photometry
from transitsig.simulation import make_planet, simulate

STEADY = make_planet(3.1, 2000, 1326.0)
SWINGING = make_planet(2.3, 3000, 1327.0, swing=Swing(0.2, 17.0, 1338.0))
PLANETS = [STEADY, SWINGING]


@pytest.fixture(scope="module")
def result():
    return observed(PLANETS)


def test_flatten_keeps_every_point_and_whole_transits(result):
    flat = result.flatten()
    time = flat.time.value
    assert (type(flat).__name__, flat.time.format, len(flat)) == ("LightCurve", "btjd", 19_000)
    truth = 1 + STEADY.flux(time, CADENCE) + SWINGING.flux(time, CADENCE)
    assert np.std(flat.flux.value - truth) == pytest.approx(NOISE, rel=0.02)
    assert flat["model"].value == pytest.approx(truth, abs=1e-8)
    assert flat.flux_err.value == pytest.approx(NOISE, rel=0.03)


def test_errors_keep_the_inputs_ratios_and_take_their_scale_from_the_data():
    ratios = np.where(np.arange(19_000) % 7, 1.0, 10.0)
    flat = observed([STEADY], relative_errors=ratios).flatten()
    assert flat.flux_err.value == pytest.approx(NOISE * ratios, rel=0.03)


@pytest.mark.parametrize("number", [1, 2])
def test_a_fold_holds_one_signal_with_its_transits_aligned(result, number):
    folded, planet = result.fold(number), replace(PLANETS[number - 1], swing=None)
    truth = 1 + planet.flux(planet.epoch + folded.time.value, CADENCE)
    assert np.std(folded.flux.value - truth) == pytest.approx(NOISE, rel=0.02)
    assert (np.diff(folded.time.value) >= 0).all()


def test_a_fold_behaves_as_lightkurves_own():
    planet = make_planet(3.10037, 2000, 1326.0)  # no point lies at exactly half a period
    result = observed([planet])
    ours, theirs = result.fold(1), result.flatten().fold(planet.period, planet.epoch)
    assert type(ours) is type(theirs)
    assert ours.phase.value == pytest.approx(theirs.phase.value, abs=1e-8)
    assert ours.period == theirs.period
    assert sorted(ours.cycle) == sorted(theirs.cycle)
    deepest = np.nanmin(ours[abs(ours.time.value) < 0.1].bin(time_bin_size=0.02).flux.value)
    assert 1 - deepest == pytest.approx(planet.depth, rel=0.05)


def test_times_that_no_sinusoid_describes_are_followed_one_by_one():
    for row in (
        row_of(replace(SWINGING, swing=None), flags="timing_variations"),
        row_of(SWINGING, ttv_amplitude_minutes=200.0),
    ):
        flat = observed([SWINGING], [row]).flatten()
        assert np.std((flat.flux - flat["model"]).value) == pytest.approx(NOISE, rel=0.02)


def test_a_fold_leaves_out_what_was_masked_but_not_its_own_transits():
    result = observed([STEADY])
    bins = result.curves["light_curve"]
    bins["removed"] = (abs(bins["time"] - 1326) < 0.05) | (abs(bins["time"] - 1327) < 0.05)
    time = result.fold(1).time_original.value
    assert (np.sum(abs(time - 1326) < 0.04), np.sum(abs(time - 1327) < 0.04)) == (57, 0)


def test_a_binary_has_its_secondary_in_the_model():
    secondary = {
        "flags": "secondary",
        "secondary_phase": 0.4,
        "secondary_duration_hours": 2.0,
        "secondary_depth_ppm": 500.0,
    }
    for disposition, depth in [("eclipsing_binary", 500e-6), ("candidate", 0)]:
        result = observed([STEADY], [row_of(STEADY, disposition=disposition, **secondary)])
        assert 1 - result.model(1, 1326 + 0.4 * 3.1) == pytest.approx(depth, rel=0.01)


@given(st.lists(st.floats(1000, 3000), max_size=20))
def test_the_model_is_the_planet_at_any_times(result, times):
    expected = 1 + SWINGING.flux(np.array(times), CADENCE)
    assert result.model(2, times) == pytest.approx(expected, abs=1e-8)


def test_the_model_takes_times_of_any_kind_and_an_exposure(result):
    days = 1326 + np.linspace(-0.1, 0.1, 12)
    plain = result.model(1, days)
    assert plain.min() < 0.9981
    assert result.model(1, Time(OFFSET, days, format="jd", scale="tdb").utc) == pytest.approx(plain)
    assert result.model(1, 24 * days.reshape(3, 4) * units.hour).ravel() == pytest.approx(plain)
    long = 1 + STEADY.flux(days, 1 / 24)
    assert result.model(1, days, exposure=1 * units.hour) == pytest.approx(long, abs=1e-8)
    assert np.isnan(result.model(1, np.nan))


@pytest.mark.parametrize("offset", [2454833.0, 2450000.0, 2400000.5, np.nan])
def test_a_light_curves_own_times_can_be_given_to_the_model(offset):
    result = observed([STEADY], time_offset_days=offset)
    flat = result.flatten()
    assert flat.time[0].jd == pytest.approx(1325 + np.nan_to_num(offset), abs=1e-8)
    assert result.model(1, flat.time) == pytest.approx(flat["model"].value, abs=1e-8)


def test_wrong_requests_are_named(result):
    with pytest.raises(SettingsError, match="no signal 3: they are numbered from 1 to 2"):
        result.fold(3)
    with pytest.raises(InputError, match="times must be"):
        result.model(1, "noon")
    with pytest.raises(InputError, match="holds no light curve"):
        tables_only([row_of(STEADY)]).flatten()


def test_a_saved_search_gives_the_same_curves_at_the_inputs_cadence(tmp_path):
    star = simulate("tess", [STEADY])
    found = search(star.arrays, period_min=48 * units.hour, stellar_density=1)
    assert found.settings == Settings(period_min=2, stellar_density=1)
    found.write(tmp_path / "r.h5")
    flat, again = found.flatten(), SearchResult.read(tmp_path / "r.h5").flatten()
    assert np.array_equal(flat.time.value, star.time)
    assert np.array_equal(flat.flux, again.flux)
    middle = abs(STEADY.offset(star.time)) < STEADY.duration / 6
    assert 1 - flat.flux.value[middle].mean() == pytest.approx(STEADY.depth, rel=0.08)
    assert flat.flux_err.value == pytest.approx(star.white, rel=0.05)


def test_a_periodogram_starts_from_the_searched_star_and_one_signal(result):
    data = Photometry(result)
    (segment,) = data.alone(data.signal(2)).segments
    truth = 0.01 * np.sin(segment.time / 2) + SWINGING.flux(segment.time, CADENCE)
    assert np.std(segment.flux - truth) == pytest.approx(NOISE, rel=0.02)

    known = {"density_solar": 9.0, "ln_density_err": 0.5, "radius_solar": 0.3, "source": "header"}
    dwarf = observed([STEADY], **{f"stellar_{name}": value for name, value in known.items()})
    star = star_of(Photometry(dwarf))
    assert (star.density, star.ln_density_err, star.radius, star.source) == (*known.values(),)


def test_each_signals_periodogram_peaks_at_its_own_period(tmp_path):
    planets = [STEADY, make_planet(5.7, 700, 1327.3)]
    found = search(simulate("tess", planets).arrays, stellar_density=1)
    for number, planet in enumerate(planets, 1):
        table = found.periodogram(number)
        best = table["period_days"][table["snr"].argmax()]
        assert best == pytest.approx(planet.period, rel=0.01)
        assert (np.diff(table["period_days"]) > 0).all()

    saved, written = str(tmp_path / "r.h5"), str(tmp_path / "p.ecsv")
    found.write(saved)
    options = ["--table", "full_periodogram", "--candidate", "2", "-o", written]
    assert run(["export", saved, *options]) == 0
    assert Table.read(written)["snr"].tolist() == table["snr"].tolist()


def test_a_flattened_k2_campaign_is_free_of_the_roll(real_data):
    result = search(real_data / "k2-3", period_min=9, period_max=11)
    bins, flat = result.curves["light_curve"], result.flatten()
    searched = np.median(abs(bins["flux"] - bins["trend"]))
    assert np.median(abs(flat.flux.value - 1)) == pytest.approx(searched, rel=0.1)


def test_a_file_of_the_first_release_gives_its_bins_and_says_so(caplog):
    result = SearchResult.read(Path(__file__).parent / "fixtures" / "format-1.h5")
    folded = result.fold(1)
    assert "only the binned light curve" in caplog.text
    assert len(result.flatten()) == len(result.curves["light_curve"])
    assert 1 - folded.flux.value[abs(folded.time.value) < 0.02].mean() == pytest.approx(
        700e-6, rel=0.15
    )
    assert "<td>candidate</td>" in result._repr_html_()


def test_a_mistyped_keyword_is_refused():
    with pytest.raises(SettingsError, match="did you mean period_min"):
        search("absent.fits", perod_min=2)


def test_tables_have_units_meanings_and_text(result):
    table = result.candidates
    assert table["period_days"].quantity[0].to_value("h") == pytest.approx(74.4)
    assert table["depth_ppm"].quantity[0].to_value("%") == pytest.approx(0.2)
    assert (table["planet_radius_earth"].unit, table["snr"].unit) == (units.earthRad, None)
    assert table.to_pandas()["disposition"].tolist() == ["candidate", "candidate"]
    assert table["period_days"].description
    assert result.table("photometry")["time"].description


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "unit"), [("fits", None), ("ecsv", units.earthRad)])
def test_astropy_can_write_a_table_that_has_earth_radii(tmp_path, kind, unit):
    table = tables_only([row_of(STEADY, planet_radius_earth=2.5)]).candidates
    pickle.loads(pickle.dumps(table)).write(tmp_path / f"table.{kind}")
    radius = Table.read(tmp_path / f"table.{kind}")["planet_radius_earth"]
    assert (radius[0], radius.unit) == (2.5, unit)


@pytest.mark.parametrize("name", ["candidates", "single_transits"])
def test_a_table_is_an_ordinary_one_that_shares_nothing(result, name):
    table, plain = result.table(name), Table(result.tables[name])
    assert table.as_array().tobytes() == plain.as_array().tobytes()
    table.add_index("snr")
    table["snr"].meta["note"] = "mine"
    table["snr"].unit = "m"
    table["depth_ppm"][:] = 0
    table.rename_column("depth_ppm", "depth")
    table.add_row(table[0] if len(table) else None)
    fresh = result.table(name)
    assert fresh.as_array().tobytes() == plain.as_array().tobytes()
    assert (fresh["snr"].unit, fresh["snr"].meta, fresh["snr"].info.indices) == (None, {}, [])


def test_the_html_display_keeps_a_name_as_text():
    page = observed(PLANETS, target="<script>$x$</script>")._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "<td>3.10000 ± 0.00010</td>" in page
    assert "Timing swings" in page


def test_the_public_names_are_listed_and_documented():
    assert set(dir(transitsig)) == {*transitsig.__all__, "__version__"}
    reference = (Path(__file__).parents[1] / "docs" / "api.md").read_text("utf-8")
    public = {name: getattr(transitsig, name) for name in transitsig.__all__}
    public |= {name: item for name, item in vars(SearchResult).items() if name[0] != "_"}
    assert [name for name, item in public.items() if not inspect.getdoc(item)] == []
    assert [name for name in public if name not in reference] == []
    assert [item.name for item in fields(Settings) if item.name not in Settings.__doc__] == []
