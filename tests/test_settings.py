import json
from dataclasses import asdict, fields
from pathlib import Path

import click
import numpy as np
import pytest
from astropy import units
from astropy.time import Time
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from transitsig import Settings, SettingsError
from transitsig.cli.options import settings_options
from transitsig.survey.target_list import read_targets


def from_command_line(*arguments):
    received = []
    command = click.command()(settings_options(lambda settings: received.append(settings)))
    CliRunner().invoke(command, arguments, catch_exceptions=False)
    return received[0]


def from_text(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "config.toml"
    path.write_bytes(text.encode(encoding))
    return Settings.from_toml(path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("period_min", 0),
        ("period_min", "1,5"),
        ("period_min", True),
        ("period_max", np.nan),
        ("period_max", np.inf),
        ("duration_max", 3 * units.kg),
        ("duration_max", [3, 4] * units.day),
        ("alpha", 0.1 * units.day),
        ("stellar_density", -1),
        ("stellar_density_err", -0.1),
        ("alpha", 1),
        ("alpha", None),
        ("prior", "flat"),
        ("max_candidates", 0),
        ("threads", 1.5),
        ("seed", -1),
        ("flux_column", ""),
        ("mask", "3,100"),
        ("mask", [(3, 100, 72)]),
        ("mask", [(3, np.nan, 2)]),
        ("mask", 3),
        ("mask", "3,100,2,0.1,0.1"),
        ("ephemeris", "3,100,2,0.1"),
        ("ephemeris", [(3, 100, 2, -0.1, 0)]),
        ("extra_peaks", -1),
        ("timing_variations", "maybe"),
    ],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(SettingsError, match=f"^{name} must be"):
        Settings(**{name: value})


@pytest.mark.parametrize("name", ["period", "duration"])
def test_limits_must_be_in_order(name):
    with pytest.raises(SettingsError, match="must be below"):
        Settings(**{f"{name}_min": 5, f"{name}_max": 5})


@pytest.mark.parametrize("mask", ["3, 100, 2", (3, 100, 2), [[3, 100, 2]], np.array([[3, 100, 2]])])
def test_a_mask_may_be_written_in_several_ways(mask):
    assert Settings(mask=mask).mask == ((3.0, 100.0, 2.0),)


@pytest.mark.parametrize(
    "given", ["3, 100, 2  5,101,3,1e-4,0.01", [(3, 100, 2), "5,101,3,1e-4,0.01"]]
)
def test_an_ephemeris_without_errors_is_exact(given):
    assert Settings(ephemeris=given).ephemeris == ((3, 100, 2, 0, 0), (5, 101, 3, 1e-4, 0.01))


def test_ephemerides_are_alike_in_a_command_a_file_python_and_a_target_table(tmp_path):
    expected = Settings(ephemeris=[(3, 100, 2), (5, 2459000.5, 3, 1e-4, 0.01)])
    texts = ["3,100,2", "5,2459000.5,3,1e-4,0.01"]
    assert from_text(tmp_path, f"ephemeris = [[{texts[0]}], [{texts[1]}]]") == expected
    assert from_command_line(*(f"--ephemeris={text}" for text in texts)) == expected

    targets = tmp_path / "targets.csv"
    targets.write_text(f'target,ephemeris\nTIC 1,"{" ".join(texts)}"\nTIC 2,\n')
    assert [star.settings for star in read_targets(targets, Settings())] == [expected, Settings()]


def test_quantities_and_times_are_converted():
    given = Settings(
        period_min=36 * units.hour,
        duration_max=0.25 * units.day,
        stellar_radius=695_700 * units.km,
        stellar_density=1.41 * units.g / units.cm**3,
        alpha=5 * units.percent,
        ephemeris=(72 * units.hour, Time(2459000.5, format="jd", scale="tdb"), 90 * units.min),
    )
    assert (given.period_min, given.duration_max, given.alpha) == (1.5, 6, 0.05)
    assert (given.stellar_radius, given.stellar_density) == pytest.approx((1, 1), rel=1e-3)
    assert given.ephemeris == ((3, 2459000.5, 1.5, 0, 0),)


def test_a_switch_takes_a_word_or_a_boolean(tmp_path):
    off = Settings(timing_variations="off")
    assert off == Settings(timing_variations=False) != Settings(timing_variations=True)
    assert off == from_text(tmp_path, "timing_variations = false")


def test_numpy_values_become_plain_ones_that_can_be_stored():
    settings = Settings(period_min=np.float32(2), seed=np.uint64(2**63 + 1))
    stored = json.loads(json.dumps(asdict(settings)))
    assert (stored["period_min"], stored["seed"]) == (2.0, 2**63 + 1)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "period_min": st.floats(0.01, 1),
            "period_max": st.floats(2, 1e4),
            "time_offset": st.floats(-1e7, 1e7),
            "prior": st.sampled_from(["realistic", "wide", "circular"]),
            "seed": st.integers(0, 2**63 - 1),
            "flux_column": st.sampled_from(["SAP_FLUX", "raw flux", "8"]),
        },
    )
)
def test_command_toml_and_python_agree(tmp_path_factory, values):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]
    text = "\n".join(f"{name} = {value!r}" for name, value in values.items())
    assert from_command_line(*options) == Settings(**values)
    assert from_text(tmp_path_factory.getbasetemp(), text) == Settings(**values)


def test_every_setting_is_an_option():
    command = click.command()(settings_options(lambda settings: None))
    assert {option.name for option in command.params} == {f.name for f in fields(Settings)} | {
        "config"
    }


def test_options_win_over_the_file_even_when_they_restate_a_default(tmp_path):
    from_text(tmp_path, "period_min = 3\nperiod_max = 10\nalpha = 0.5\nseed = 7")
    options = ["--period-min", "20", "--period-max", "30", "--seed", "0"]
    settings = from_command_line("--config", str(tmp_path / "config.toml"), *options)
    assert settings == Settings(period_min=20, period_max=30, alpha=0.5)


def test_a_file_as_windows_saves_it_and_people_type_it(tmp_path):
    text = 'Period-Min = "3"\r\nprior = "Wide"\r\nthreads = 2.0\r\n'
    assert from_text(tmp_path, text, "utf-8-sig") == Settings(period_min=3, prior="wide", threads=2)


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("perod_min = 3", "utf-8", "unknown setting 'perod_min'; did you mean period_min"),
        ("[search]\nperiod_min = 3", "utf-8", r"unknown section \[search\]"),
        ("period_min = 3\nperiod-min = 4", "utf-8", "period_min is set twice"),
        ("period_min = -3", "utf-8", "period_min must be a number above 0"),
        ("prior = wide", "utf-8", "not valid TOML.*line 1.*'prior = wide'"),
        ("seed = 1\nalpha =\xa00.1", "utf-8", r"not valid TOML.*alpha =\\xa00.1"),
        ("period_min = 3", "utf-16", "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, encoding, cause):
    with pytest.raises(SettingsError, match=f"config.toml: {cause}"):
        from_text(tmp_path, text, encoding)


@pytest.mark.parametrize("name", ["kepler", "tess", "paper"])
def test_the_shipped_configs_load(name):
    assert Settings.from_toml(Path(__file__).parents[1] / f"configs/{name}.toml") != Settings()
