import pytest
from dask_cluster import local_cluster


@pytest.fixture(scope="session")
def scheduler():
    """With Dask's own defaults."""
    with local_cluster(workers=2) as cluster:
        yield cluster
