import fcntl
import hashlib
import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given, settings
from hypothesis import strategies as st

from transitsig import InputError, SearchResult, Settings, TransitsigError, __version__
from transitsig.cli.group import run
from transitsig.core.atomic import replacing
from transitsig.core.columns import Column
from transitsig.results.result import records
from transitsig.results.schema import TABLES
from transitsig.results.targets import Target

VALUES = {
    float: st.floats(),
    int: st.integers(-(2**63), 2**63 - 1),
    bool: st.booleans(),
    str: st.text(st.characters(codec="utf-8", exclude_characters="\0")),
}
COLUMNS = [Column(kind.__name__, kind, "") for kind in VALUES]
ROWS = st.lists(st.fixed_dictionaries({kind.__name__: VALUES[kind] for kind in VALUES}), max_size=4)


def result_of(rows=(), chosen=None, **target):
    targets = Target(**{"target": "π Men", "status": "ok"} | target).table()
    tables = {"candidates": records(COLUMNS, rows), "targets": targets}
    return SearchResult(tables, chosen or Settings())


@settings(max_examples=50)
@given(ROWS, st.floats(0.1, 10))
def test_any_table_comes_back_as_it_was_written(tmp_path_factory, rows, period):
    path = tmp_path_factory.getbasetemp() / "round-trip.h5"
    chosen = Settings(period_min=period, mask=[(period, -1, 1)])
    result_of(rows, chosen).write(path)
    read = SearchResult.read(path)
    assert read.settings == chosen
    for column in COLUMNS:
        expected = [row[column.name] for row in rows]
        np.testing.assert_equal(read.tables["candidates"][column.name].tolist(), expected)


def test_plain_astropy_and_h5py_read_the_file(tmp_path):
    result_of(chosen=Settings(seed=5)).write(tmp_path / "r.h5")
    assert Table.read(tmp_path / "r.h5", path="targets")["target"][0] == "π Men"
    assert len(Table.read(tmp_path / "r.h5", path="candidates")) == 0
    with h5py.File(tmp_path / "r.h5") as file:
        text = h5py.check_string_dtype(file["targets"].dtype["target"])
        assert (text.encoding, text.length) == ("utf-8", len("π Men".encode()))
        assert file.attrs["format_version"] == 1
        assert file.attrs["package_version"] == __version__
        assert json.loads(file.attrs["settings"])["seed"] == 5


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "r.h5"
    path.write_bytes(b"earlier")
    with pytest.raises((KeyboardInterrupt, TransitsigError)), replacing(path) as file:
        file.write(b"half")
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"earlier"


def test_a_lock_held_by_another_reader_stops_nothing(tmp_path):
    path = tmp_path / "r.h5"
    result_of().write(path)
    with path.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert SearchResult.read(path).settings.seed == 0
        result_of(chosen=Settings(seed=1)).write(path)
    assert SearchResult.read(path).settings.seed == 1


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / "real.h5", tmp_path / "link.h5"
    real.touch(0o600)
    link.symlink_to(real)
    result_of().write(link)
    assert link.is_symlink()
    assert h5py.is_hdf5(real)
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("name", "cause"), [("a.h5", "is an input"), ("a.fits", "not an HDF5")])
def test_a_light_curve_is_not_overwritten(tmp_path, name, cause):
    content = b"time,flux\n1,1\n"
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TransitsigError, match=cause):
        result_of(input_sha256=hashlib.sha256(content).hexdigest()).write(tmp_path / name)
    assert (tmp_path / name).read_bytes() == content


def test_only_a_file_in_an_existing_folder_is_written(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, cause in [("no/r.h5", "no folder"), (".", "not a file"), ("pipe", "not a file")]:
        with pytest.raises(TransitsigError, match=cause):
            result_of().write(tmp_path / path)


def test_an_unreadable_file_is_named_with_its_cause(tmp_path):
    result_of().write(tmp_path / "newer.h5")
    (tmp_path / "cut.h5").write_bytes((tmp_path / "newer.h5").read_bytes()[:900])
    (tmp_path / "text.h5").write_text("time,flux")
    h5py.File(tmp_path / "foreign.h5", "w").close()
    with h5py.File(tmp_path / "newer.h5", "a") as file:
        file.attrs["format_version"] = 2
    causes = {
        "absent": "No such file",
        "cut": "damaged",
        "text": "not an HDF5",
        "foreign": "not written by transitsig",
        "newer": "format 2",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.h5: .*{cause}"):
            SearchResult.read(tmp_path / f"{name}.h5")


def test_a_format_1_file_of_the_first_release_is_still_read_and_drawn(tmp_path):
    """Made by `simulate --mission tess --cadence-seconds 1800 --planet 3.1,700`."""
    path = Path(__file__).parent / "fixtures" / "format-1.h5"
    result = SearchResult.read(path)
    assert result.candidates["period_days"][0] == pytest.approx(3.1, rel=1e-3)
    assert result.candidates["disposition"].tolist() == ["candidate", "not_significant"]
    assert run(["report", str(path), "-o", str(tmp_path / "r.pdf")]) == 0
    for name, table in result.tables.items():
        assert set(table.dtype.names) <= {column.name for column in TABLES[name]}
