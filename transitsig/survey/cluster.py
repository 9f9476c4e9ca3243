"""Where the work runs: a private cluster on this machine, or one that exists already."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from transitsig.core.errors import SettingsError, TransitsigError
from transitsig.survey.isolation import children_of

if TYPE_CHECKING:
    from distributed import Client, SpecCluster

_LOOPBACK = "127.0.0.1:0"
_LOCAL_CONFIG = {
    # Dask always opens an HTTP port. With no routes it serves nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Dask's self-monitoring would take some percent of a core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.worker.memory.monitor-interval": "10s",
    "distributed.scheduler.active-memory-manager.start": False,
}


@dataclass(frozen=True)
class Shard:
    """Every `count`th task, starting with the `number`th."""

    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> Shard:
        match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
        if not (match and 1 <= int(match[1]) <= int(match[2])):
            raise SettingsError(f"shard must be I/N, with I from 1 to N, not {text!r}")
        return cls(int(match[1]), int(match[2]))


@dataclass(frozen=True, kw_only=True)
class Cluster:
    """`workers` local processes (default: one for each usable core), or a scheduler's address."""

    workers: int | None = None
    scheduler: str | None = None
    timeout: float = 3600.0  # seconds that one star or trial may take

    def __post_init__(self) -> None:
        if self.workers is not None and self.scheduler is not None:
            raise SettingsError("give workers or scheduler, not both")
        if self.workers is not None and self.workers < 1:
            raise SettingsError(f"workers must be at least 1, not {self.workers}")
        if not 0 < self.timeout <= 1e7:
            raise SettingsError(f"timeout must be above 0 and at most 1e7 s, not {self.timeout}")

    @contextmanager
    def connect(self, jobs: int) -> Iterator[Client]:
        """A client for this many jobs. A local cluster ends with the block."""
        # Imported late: a run that has nothing left to do needs no Dask.
        from dask.system import CPU_COUNT
        from distributed import Client

        with ExitStack() as stack:
            if self.scheduler is None:
                local = stack.enter_context(_local_cluster(min(self.workers or CPU_COUNT, jobs)))
                client = stack.enter_context(Client(local, set_as_default=False))
            else:
                try:
                    client = stack.enter_context(Client(self.scheduler, set_as_default=False))
                except (OSError, ValueError, RuntimeError) as error:
                    raise TransitsigError(
                        f"cannot reach the scheduler at {self.scheduler}: {error}"
                    ) from error
            yield client


@contextmanager
def _local_cluster(threads: int) -> Iterator[SpecCluster]:
    """Jobs run in child processes, so Dask itself stays in this one and takes no work by socket.

    Whoever reaches a Dask port can run code. TLS is no remedy, since a peer that hangs up can break
    another's connection (CPython issue 148594).
    """
    import dask.config
    from distributed import Scheduler, SpecCluster, Worker

    with dask.config.set(_LOCAL_CONFIG), TemporaryDirectory(prefix="transitsig-") as scratch:
        with warnings.catch_warnings():
            # Dask names the cluster after the machine's address, and a node may have none.
            warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")
            private = {"protocol": "inproc", "dashboard": False, "dashboard_address": _LOOPBACK}
            worker = {"nthreads": threads, "memory_limit": 0, "local_directory": scratch}
            cluster = SpecCluster(
                scheduler={"cls": Scheduler, "options": private},
                workers={0: {"cls": Worker, "options": private | worker}},
                silence_logs=logging.CRITICAL,
            )
        with cluster, closing(children_of(cluster.workers[0])):
            yield cluster


DEFAULT_CLUSTER, WHOLE = Cluster(), Shard()
