"""Run jobs in a child process, so that a hang or a crash costs one job and names it.

Dask can neither stop a running task nor tell which of a dead worker's tasks killed it. Each worker
thread therefore hands its jobs, one at a time, to a long-lived child. This module is both ends.
"""

import faulthandler
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple
from weakref import WeakKeyDictionary

from transitsig.core.errors import TransitsigError

_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_IDLE_SECONDS = 60


class Reply(NamedTuple):
    value: bytes  # pickled; empty after a failure
    error: str  # one line; empty after a success
    seconds: float


class _Child:
    def __init__(self) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_POOLS, "1")
        environment["PYTHONPATH"] = os.pathsep.join(sys.path)
        # Dask's nanny sets this, and glibc then takes every large array afresh from the kernel.
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        )

    def call(self, job: bytes, item: bytes, timeout: float) -> Reply:
        assert self.process.stdin and self.process.stdout
        start = time.monotonic()
        try:
            _send((job, item, timeout), self.process.stdin)
            return pickle.load(self.process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            seconds = time.monotonic() - start
            status = self.process.wait()
            self.stop()
        if status == 1 and seconds >= timeout:
            return Reply(b"", f"stopped at the time limit of {timeout:g} s", seconds)
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Reply(b"", f"its process died ({cause})", seconds)

    def stop(self) -> None:
        with suppress(OSError), self.process:  # closes the pipes and waits
            self.process.kill()


class Children:
    """The child processes of one Dask worker, which its threads share."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Child] = []
        self._busy: set[_Child] = set()
        self._retirement: threading.Timer | None = None
        self._closed = False

    def run_some(self, job: bytes, items: bytes, timeout: float, budget: float) -> list[Reply]:
        """Reply to the first of the items, and to more of them until `budget` seconds are used."""
        replies, start = [], time.monotonic()
        for item in pickle.loads(items):
            with self._borrowed() as child:
                replies.append(child.call(job, item, timeout))
            if time.monotonic() - start > budget:
                break
        self._postpone_retirement()
        return replies

    def close(self) -> None:
        """End every child, with the job that it holds, and start no other."""
        with self._lock:
            self._closed = True
            for child in self._busy:
                child.process.kill()
        self._stop_idle()

    @contextmanager
    def _borrowed(self) -> Iterator[_Child]:
        with self._lock:
            if self._closed:
                raise CancelledError
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().stop()
            child = self._idle.pop() if self._idle else _Child()
            self._busy.add(child)
        yield child
        with self._lock:
            self._busy.remove(child)
            self._idle.append(child)

    def _postpone_retirement(self) -> None:
        """A cluster that outlives the run gets its memory back, even if the client was killed."""
        with self._lock:
            if self._retirement:
                self._retirement.cancel()
            self._retirement = threading.Timer(_IDLE_SECONDS, self._stop_idle)
            self._retirement.daemon = True
            self._retirement.start()

    def _stop_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().stop()


_children: WeakKeyDictionary[object, Children] = WeakKeyDictionary()


def children_of(worker: object) -> Children:
    return _children.setdefault(worker, Children())


def serve() -> None:
    """The child's loop: requests come on standard input, replies leave on standard output."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a job that prints must not garble a reply
    requests: queue.SimpleQueue[tuple[bytes, bytes, float]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    with open(os.devnull, "w") as nowhere, suppress(BrokenPipeError):  # noqa: PTH123
        while True:
            _send(_answer(*requests.get(), nowhere), replies)
    os._exit(0)


def _listen(requests: queue.SimpleQueue[tuple[bytes, bytes, float]]) -> None:
    try:
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # the worker is gone, so nobody waits for the job in hand


def _answer(job: bytes, item: bytes, timeout: float, nowhere: IO[str]) -> Reply:
    value, error, start = b"", "", time.monotonic()
    try:
        function = pickle.loads(job)  # the first time this imports, which the limit leaves out
        start = time.monotonic()
        # A watchdog outside the interpreter, so it also ends compiled code that holds the GIL.
        faulthandler.dump_traceback_later(timeout, exit=True, file=nowhere)
        value = pickle.dumps(function(pickle.loads(item)))
    except TransitsigError as failure:
        error = str(failure) or type(failure).__name__
    except Exception as failure:
        error = f"{type(failure).__name__}: {failure}"
    faulthandler.cancel_dump_traceback_later()
    return Reply(value, " ".join(error.splitlines()), time.monotonic() - start)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
