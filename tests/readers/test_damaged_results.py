"""Our own HDF5 files, damaged or of the wrong kind."""

from pathlib import Path

import numpy as np
import pytest
from reader_samples import read, save, series

from transitsig import InputError, SearchResult, Settings
from transitsig.cli.group import run
from transitsig.results.stages import Run
from transitsig.survey.tables import write_blocks

RESULT = Path(__file__).parents[1] / "fixtures" / "format-1.h5"


def assert_zeroed_tails_are_refused(content, path, open_file):
    open_file(save(path, content))
    for start in range(512, len(content.rstrip(b"\0")) - 512, 512 * (1 + len(content) // 50_000)):
        save(path, content[:start].ljust(len(content), b"\0"))
        with pytest.raises(InputError, match=r"\A[^\n]*damaged[^\n]*\Z"):
            open_file(path)


def test_a_result_with_a_zeroed_tail_is_called_damaged(tmp_path):
    assert_zeroed_tails_are_refused(RESULT.read_bytes(), tmp_path / "a.h5", SearchResult.read)


def test_a_stage_with_a_zeroed_tail_is_called_damaged(tmp_path):
    path = tmp_path / "a.h5"
    Run(Settings(), (read(series(2000)),)).write(path)
    assert_zeroed_tails_are_refused(path.read_bytes(), path, lambda p: Run.read(p, "whiten"))


def test_a_file_of_injections_is_not_sent_to_score(tmp_path, capsys):
    rows = np.ones(3, [("trial", int)])
    path = tmp_path / "injections.h5"
    write_blocks(path, Settings(), {"injections": rows.dtype}, [{"injections": rows}])
    assert run(["export", str(path)]) == 1
    assert "not the result of a search, but the tables injections" in capsys.readouterr().err
