"""Run one picklable job over many items on Dask. A failure costs its own item alone."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from transitsig import __version__
from transitsig.core.errors import TransitsigError
from transitsig.survey.isolation import Reply

if TYPE_CHECKING:
    from distributed import Client, Future

# A Dask task costs milliseconds, as much as a tenth of a TESS sector's search. So a task takes a
# handful of items, works for about this long, and hands back those that it did not reach.
_TASK_SECONDS = 1.0
_MOST_ITEMS_PER_TASK = 500
_TASKS_PER_THREAD = 2  # one running and one waiting; the scheduler never sees the rest
_WARM_UP_SECONDS = 3600.0


@dataclass(frozen=True)
class Outcome:
    index: int  # of the item
    value: Any  # what the job returned; None after a failure
    error: str  # empty after a success
    seconds: float


def run_jobs(
    client: Client, job: Callable[[Any], Any], items: Sequence[Any], timeout: float
) -> Iterator[Outcome]:
    """Yield one outcome for each item, as they finish. A job may be run again on the same item."""
    pickled_job = pickle.dumps(job)

    def submit(indices: list[int]) -> Future:
        return _submit(client, pickled_job, [items[index] for index in indices], timeout)

    suspects: list[int] = []
    for indices, replies in _run_together(client, submit, len(items)):
        if replies is None:
            suspects += indices
        else:
            yield from map(_outcome, indices, replies, strict=False)

    # Dask blames a worker's death on every task that it held. Alone, only the guilty one fails.
    for index in suspects:
        replies = _replies(submit([index])) or [Reply(b"", "its worker died on every try", 0.0)]
        yield _outcome(index, replies[0])


def warm_up(client: Client, job: Callable[[bool], None]) -> None:
    """Have one worker call job(True), to fill the cache of kernels, and the others job(False)."""
    pickled_job = pickle.dumps(job)
    futures = [
        _submit(client, pickled_job, [thread == 0], _WARM_UP_SECONDS)
        for thread in range(_threads(client))
    ]
    for reply in _replies(futures[0]) or []:
        if reply.error:
            raise TransitsigError(f"the workers cannot run a search: {reply.error}")


def _run_together(
    client: Client, submit: Callable[[list[int]], Future], count: int
) -> Iterator[tuple[list[int], list[Reply] | None]]:
    from distributed import as_completed

    waiting, size = deque(range(count)), 1
    running: dict[Future, list[int]] = {}
    finished = as_completed(loop=client.loop)
    while waiting or running:
        room = _TASKS_PER_THREAD * _threads(client)
        while waiting and len(running) < room:
            share = min(size, -(-len(waiting) // room))  # smaller at the end, to finish together
            indices = [waiting.popleft() for _ in range(share)]
            future = submit(indices)
            running[future] = indices
            finished.add(future)
        future = next(finished)
        indices, replies = running.pop(future), _replies(future)
        if replies is not None:
            waiting.extendleft(reversed(indices[len(replies) :]))
            each = max(sum(reply.seconds for reply in replies) / len(replies), 1e-6)
            size = min(1 + int(_TASK_SECONDS / each), _MOST_ITEMS_PER_TASK)
        yield indices, replies


def _submit(client: Client, job: bytes, items: list[Any], timeout: float) -> Future:
    # As bytes, so that neither scheduler nor worker has to import what the job needs.
    pickled = pickle.dumps([pickle.dumps(item) for item in items])
    _require_scheduler(client)

    # Dask sends a local function whole, so the scheduler can unpickle it without this package.
    def transitsig_jobs(version: str, *arguments: Any) -> Any:
        from platform import node

        from distributed import get_worker

        try:
            from transitsig import __version__ as theirs

            if theirs != version:
                return f"a worker on {node()} has transitsig {theirs}"
            from transitsig.survey.isolation import children_of
        except ImportError as error:
            return f"a worker on {node()} cannot import transitsig ({error})"
        return children_of(get_worker()).run_some(*arguments)

    arguments = __version__, job, pickled, timeout, _TASK_SECONDS
    return client.submit(transitsig_jobs, *arguments, pure=False)


def _replies(future: Future) -> list[Reply] | None:
    """None when the task was on too many workers as they died."""
    from distributed import KilledWorker

    try:
        replies = future.result()
    except KilledWorker:
        return None
    except (CancelledError, OSError) as error:
        raise _interrupted(error) from error
    if isinstance(replies, str):
        raise TransitsigError(f"{replies}; install transitsig {__version__} on every worker")
    return replies


def _threads(client: Client) -> int:
    """At least one, so that work waits on the scheduler for workers that are yet to start."""
    _require_scheduler(client)
    try:
        return max(sum(client.nthreads().values()), 1)
    except OSError as error:
        raise _interrupted(error) from error


def _require_scheduler(client: Client) -> None:
    if client.status != "running":
        raise _interrupted("the scheduler is gone")


def _interrupted(cause: object) -> TransitsigError:
    cause = " ".join(str(cause).split())
    return TransitsigError(f"the cluster stopped working ({cause}); run again to resume")


def _outcome(index: int, reply: Reply) -> Outcome:
    value = None if reply.error else pickle.loads(reply.value)
    return Outcome(index, value, reply.error, reply.seconds)
