"""A cluster that somebody else set up, with other software than the client's."""

import pickle
import sys
from types import SimpleNamespace

import cloudpickle
import pytest
from distributed import Client
from survey_jobs import square

from transitsig import TransitsigError, __version__
from transitsig.survey import engine


def test_a_worker_of_another_version_stops_the_run(scheduler, monkeypatch):
    monkeypatch.setattr(engine, "__version__", "99.0")
    with (
        Client(scheduler, set_as_default=False) as client,
        pytest.raises(TransitsigError, match=f"has transitsig {__version__}; install .* 99.0"),
    ):
        list(engine.run_jobs(client, square, [2], 60))


def test_a_task_unpickles_without_the_package_and_says_so_when_run(monkeypatch):
    client = SimpleNamespace(status="running", submit=lambda *task, pure: cloudpickle.dumps(task))
    sent = engine._submit(client, pickle.dumps(square), [2], 60)
    for module in [name for name in sys.modules if name.startswith(("transitsig", "survey_jobs"))]:
        monkeypatch.setitem(sys.modules, module, None)
    function, *arguments = pickle.loads(sent)
    assert "cannot import transitsig" in function(*arguments)
