import csv

import numpy as np
import pytest
from astropy.table import Table
from handmade import observed, row_of, tables_only
from hypothesis import given
from hypothesis import strategies as st

from transitsig import SearchResult, Settings
from transitsig.cli.group import run
from transitsig.results.result import assemble
from transitsig.results.selection import filtered, ordered
from transitsig.results.targets import Target
from transitsig.simulation import make_planet

PERIOD = 0.1 + 0.2  # needs all 17 digits
PLANET = make_planet(3.1, 2000, 1326.0)


@pytest.fixture
def export(tmp_path):
    def write(name, file):
        columns = {"target": [name], "period_days": [PERIOD], "epoch_bjd": [np.nan], "n": [3]}
        tables = {
            "candidates": assemble({key: np.array(value) for key, value in columns.items()}),
            "targets": Target(target=name, status="ok", inputs="a.fits\nb.fits").table(),
        }
        SearchResult(tables, Settings()).write(tmp_path / "r.h5")
        assert run(["export", str(tmp_path / "r.h5"), "-o", str(tmp_path / file)]) == 0
        return tmp_path / file

    return write


@pytest.mark.parametrize("kind", ["csv", "ecsv", "fits"])
def test_values_survive_exactly(export, kind):
    (row,) = Table.read(export('KOI "7", b', f"table.{kind}"))
    assert (row["target"], row["period_days"], row["n"]) == ('KOI "7", b', PERIOD, 3)
    assert np.ma.is_masked(row["epoch_bjd"]) or np.isnan(row["epoch_bjd"])


@pytest.mark.parametrize("name", ["=1+1", "+7", "-7", "@SUM(1)", " =1+1", "\t=1+1", "#7"])
def test_a_name_is_neither_a_formula_nor_a_comment(export, name):
    with export(name, "table.csv").open(newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["target"], row["epoch_bjd"]) == ("'" + name, "")
    assert Table.read(export(name, "table.ecsv"))["target"][0].startswith("'")


def test_a_name_outside_ascii(export):
    assert "π Men" in export("π Men", "table.csv").read_text("utf-8")
    assert Table.read(export("π Men", "table.fits"))["target"][0] == r"\u03c0 Men"


def test_another_table_goes_to_standard_output_one_line_a_row(export, tmp_path, capsys):
    export("star", "table.csv")
    assert run(["export", str(tmp_path / "r.h5"), "--table", "targets"]) == 0
    (row,) = csv.DictReader(capsys.readouterr().out.splitlines())
    assert row["inputs"] == "a.fits; b.fits"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "table.xlsx"], "must end in"),
        (["--table", "planets"], "only candidates, targets"),
        (["-o", "r.h5", "--format", "csv"], "will not overwrite"),
        (["--sort", "period"], "did you mean period_days"),
        (["--columns", "target,zzz"], "it has target, period_days"),
        (["--where", "n"], "not a condition"),
        (["--where", "n>1 and n<4"], "compare n with one number"),
        (["--where", "n~3"], "not text"),
        (["--format", "ctoi", "--columns", "n"], "fixed columns"),
        (["--tag", "mine"], "go with --format ctoi"),
    ],
)
def test_wrong_usage(export, tmp_path, monkeypatch, capsys, options, cause):
    export("star", "table.csv")
    monkeypatch.chdir(tmp_path)
    assert run(["export", "r.h5", *options]) == 2
    assert cause in capsys.readouterr().err


@pytest.fixture
def lines(tmp_path, capsys):
    """Exports a result to standard output. Returns its rows and the warnings."""

    def export(result, *options, delimiter=","):
        result.write(tmp_path / "r.h5")
        assert run(["export", str(tmp_path / "r.h5"), *options]) == 0
        output, warnings = capsys.readouterr()
        return list(csv.DictReader(output.splitlines(), delimiter=delimiter)), warnings

    return export


def test_rows_are_filtered_and_sorted_and_columns_picked(lines, tmp_path):
    cells = [(8.0, ""), (30.0, "v_shape,secondary"), (12.0, "v_shape"), (np.nan, ""), (50.0, "")]
    result = tables_only([row_of(PLANET, snr=snr, flags=flags) for snr, flags in cells])
    options = ["--where", "snr >= 12", "--where", "flags!~secondary", "--sort", "-snr"]
    rows, _ = lines(result, *options, "--columns", "snr,candidate")
    assert [list(row.values()) for row in rows] == [["50.0", "5"], ["12.0", "3"]]
    assert [row["candidate"] for row in lines(result, "--where", "snr=nan")[0]] == ["4"]
    assert [row["snr"] for row in lines(result, "--candidate", "2")[0]] == ["30.0"]
    assert run(["export", str(tmp_path / "r.h5"), "--candidate", "6"]) == 2


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([-1.5, 0, 2, np.nan]))))
def test_sorting_and_filtering_agree_with_python(rows):
    table = np.array(rows, [("name", "U1"), ("x", float)])
    expected = sorted(rows, key=lambda row: (row[0], np.nan_to_num(-row[1], nan=np.inf)))
    np.testing.assert_equal(ordered(table, ["name", "-x"]).tolist(), expected)
    kept = [(name, x) for name, x in rows if x <= 0 and name != "b"]
    assert filtered(table, ["x<=0", "name != 'b'"]).tolist() == kept


@pytest.mark.parametrize("kind", ["ecsv", "fits"])
def test_units_and_meanings_reach_the_file(export, kind):
    column = Table.read(export("star", f"table.{kind}"))["period_days"]
    assert column.unit == "d"
    assert "period" in column.description


def test_the_light_curves_are_those_of_python(lines):
    result = observed([PLANET, make_planet(5.7, 900, 1327.3)])
    for options, curve in [
        (["--table", "flattened"], result.flatten()),
        (["--table", "folded", "--candidate", "2"], result.fold(2)),
    ]:
        rows, _ = lines(result, *options, "--columns", "flux,flux_err")
        for name in ("flux", "flux_err"):
            assert [float(row[name]) for row in rows] == curve[name].value.tolist()


def test_exofops_table_holds_the_planet_candidates_in_its_units(lines):
    rows = [
        row_of(PLANET, disposition="eclipsing_binary"),
        row_of(PLANET, implied_density_solar=2.0, planet_radius_err_earth=0.1, flags="x" * 200),
        row_of(PLANET, period_days=7.5, allowed_periods_days="7.5 3.75"),
    ]
    options = ["--format", "ctoi", "--tag", "20270301_me_survey_1", "--paper", "doi|1"]
    (first, second), warnings = lines(tables_only(rows), *options, delimiter="|")
    assert (len(first), warnings) == (46, "")
    assert list(first)[:7] == [
        "target",
        "flag",
        "disp",
        "discovery",
        "candname",
        "period",
        "period_unc",
    ]
    assert list(first.values())[:3] == ["TIC7.01", "newctoi", "PC"]
    assert (second["target"], second["period"], second["period_unc"]) == (
        "TIC7.02",
        "7.5",
        "0.0001",
    )
    assert (first["epoch"], first["dens"], first["prop_period"]) == ("2458326", "2.82", "0")
    assert float(first["depth"]) == pytest.approx(2000)
    assert (first["radius"], first["radius_unc"], first["paper"]) == ("", "", "doi 1")
    assert len(first["notes"]) == 120
    assert second["notes"].endswith("one of 2 periods")


def test_what_exofop_will_miss_is_named_and_a_name_breaks_no_line(lines):
    result = tables_only([row_of(PLANET, epoch_bjd=np.nan)], target='=a|"b\nc')
    (row,), warnings = lines(result, "--format", "ctoi", delimiter="|")
    assert (row["target"], row["epoch"], row["epoch_unc"]) == ("", "", "")
    assert row["notes"].startswith("'=a  b c")
    assert all(f"column {name} " in warnings for name in ("target", "epoch", "tag", "paper"))
