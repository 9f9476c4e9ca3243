import csv

import numpy as np
import pytest
from astropy.table import Table

from transitsig import SearchResult, Settings
from transitsig.cli.group import run
from transitsig.results.result import assemble
from transitsig.results.targets import Target

PERIOD = 0.1 + 0.2  # needs all 17 digits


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
    ],
)
def test_wrong_usage(export, tmp_path, monkeypatch, capsys, options, cause):
    export("star", "table.csv")
    monkeypatch.chdir(tmp_path)
    assert run(["export", "r.h5", *options]) == 2
    assert cause in capsys.readouterr().err
