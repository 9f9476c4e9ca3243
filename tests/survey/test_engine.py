from http.client import HTTPConnection

import psutil
import pytest
from dask_cluster import local_cluster
from survey_jobs import square

from transitsig.core.errors import SettingsError
from transitsig.survey.cluster import Cluster, Shard
from transitsig.survey.engine import run_jobs


@pytest.fixture(scope="module")
def client():
    with Cluster(workers=2).connect(jobs=100) as client:
        yield client


def outcomes(client, items, timeout=60):
    found = sorted(run_jobs(client, square, items, timeout), key=lambda outcome: outcome.index)
    assert [outcome.index for outcome in found] == list(range(len(items)))
    return [outcome.error or outcome.value for outcome in found]


def test_a_local_cluster_takes_no_work_by_socket(client):
    assert sum(client.nthreads().values()) == 2
    servers = [client.cluster.scheduler, *client.cluster.workers.values()]
    assert all(server.address.startswith("inproc://") for server in servers)
    for server in servers:
        assert server.http_server.address == "127.0.0.1"
        for page in ("/status", "/info/main/workers.html", "/json/identity.json", "/metrics"):
            web = HTTPConnection("127.0.0.1", server.http_server.port)
            web.request("GET", page)
            assert web.getresponse().status == 404
            web.close()


def test_a_local_cluster_leaves_no_process_when_a_run_is_cut_short():
    before = set(psutil.Process().children())
    with Cluster(workers=3).connect(jobs=100) as client:
        next(run_jobs(client, square, ["hang", "hang", 2], timeout=600))
        started = set(psutil.Process().children()) - before
    assert len(started) >= 2
    assert psutil.wait_procs(started, timeout=30)[1] == []


def test_every_item_is_answered_once(client):
    assert outcomes(client, range(3000)) == [number**2 for number in range(3000)]


def test_an_error_a_hang_and_a_crash_each_cost_one_item(client):
    assert outcomes(client, [2, "raise", 3, "hang", 4, "crash", 5, "print", 6], timeout=1) == [
        *(4, "ValueError: two lines", 9, "stopped at the time limit of 1 s"),
        *(16, "its process died (Killed)", 25, 0, 36),
    ]


def test_an_item_that_kills_its_worker_is_the_only_one_to_fail():
    """It kills two workers, and Dask may fail to restart them, so there are three."""
    with (
        local_cluster(workers=3, allowed_failures=0) as cluster,
        Cluster(scheduler=cluster.scheduler_address).connect(jobs=41) as client,
    ):
        found = outcomes(client, [*range(20), "kill worker", *range(20)])
    squares = [number**2 for number in range(20)]
    assert found == [*squares, "its worker died on every try", *squares]


@pytest.mark.parametrize("text", ["0/4", "5/4", "1", "a/b", "1/0", "-1/4", "1/2/3"])
def test_a_shard_outside_its_range_is_refused(text):
    with pytest.raises(SettingsError, match="I from 1 to N"):
        Shard.parse(text)


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"workers": 2, "scheduler": "x"}, {"timeout": 0}, {"timeout": float("nan")}],
)
def test_impossible_cluster_options_are_refused(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        Cluster(**options)
