"""A cluster of worker processes on loopback, such as a user would have started."""

from distributed import LocalCluster


def local_cluster(workers, **scheduler_options):
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", **scheduler_options},
    )
