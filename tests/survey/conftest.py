import logging

import pytest
from distributed import LocalCluster


@pytest.fixture(scope="session")
def scheduler():
    """A cluster with Dask's own defaults, such as a user would have started."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster
