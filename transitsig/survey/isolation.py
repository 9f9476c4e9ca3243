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
from contextlib import suppress
from typing import IO, NamedTuple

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


_idle: list[_Child] = []
_retirement: threading.Timer | None = None


def run_some(job: bytes, items: bytes, timeout: float, budget: float) -> list[Reply]:
    """Reply to the first of the items, and to more of them until `budget` seconds are used."""
    replies, start = [], time.monotonic()
    for item in pickle.loads(items):
        child = _take_child()
        replies.append(child.call(job, item, timeout))
        _idle.append(child)
        if time.monotonic() - start > budget:
            break
    _postpone_retirement()
    return replies


def _take_child() -> _Child:
    with suppress(IndexError):
        while True:
            child = _idle.pop()
            if child.process.poll() is None:
                return child
            child.stop()
    return _Child()


def _postpone_retirement() -> None:
    """A cluster that outlives the run gets its memory back, even if the client was killed."""
    global _retirement
    if _retirement:
        _retirement.cancel()
    timer = _retirement = threading.Timer(_IDLE_SECONDS, _stop_idle_children)
    timer.daemon = True
    timer.start()


def _stop_idle_children() -> None:
    with suppress(IndexError):
        while True:
            _idle.pop().stop()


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
