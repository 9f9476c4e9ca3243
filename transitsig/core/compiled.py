"""How kernels are compiled, and how work is shared among threads."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.types import unliteral

# Most kernels allocate nothing, so they run without reference counting: it would cost more than
# the arithmetic in the short inner calls. Infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
# Called by kernels only. A subroutine is copied into each caller, which suits the short ones.
_OPTIONS_INSIDE: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


def _inside(function: Callable[..., Any], **options: Any) -> Any:
    """Numba would compile a function again for each constant that a caller passes to it."""
    compiled: Any = njit(**_OPTIONS_INSIDE, **options)(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(unliteral, kinds)), named)
    return compiled


routine: Any = _inside
subroutine: Any = partial(_inside, forceinline=True)


@cache
def source_digest() -> bytes:
    """A checksum of all of the package's sources."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


def kernel(function: Callable[..., Any], allocates: bool = False) -> Any:
    options: dict[str, Any] = _OPTIONS | {"_nrt": allocates, "nogil": True}
    try:
        compiled: Any = njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install folder nor the home folder can hold a cache
        return njit(**options)(function)
    # Numba checks only the kernel's own file, but constants and subroutines come from others.
    index = compiled._cache._cache_file
    index._source_stamp = index._source_stamp, source_digest()
    return compiled


allocating_kernel = partial(kernel, allocates=True)

_OPERATIONS_WORTH_A_THREAD = 1e6
_PARTS_PER_THREAD = 6  # items differ in cost
_pool: ContextVar[tuple[ThreadPoolExecutor | None, int]] = ContextVar("pool", default=(None, 1))


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Let `in_parallel` use this many threads."""
    pool = ThreadPoolExecutor(count - 1) if count > 1 else None
    token = _pool.set((pool, count))
    try:
        yield
    finally:
        _pool.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def thread_count() -> int:
    return _pool.get()[1]


def in_parallel[Item, Outcome](
    work: Callable[[Item], Outcome], items: Iterable[Item]
) -> Iterator[Outcome]:
    """`map`, in order. The calling thread takes its share: waking another one for it is slow."""
    pool, _ = _pool.get()
    if not pool:
        yield from map(work, items)
        return
    tasks = [(item, pool.submit(work, item)) for item in items]
    waiting: deque[Future[Outcome]] = deque()
    for item, future in tasks:
        if future.cancel():  # no other thread has begun it
            future = Future()
            future.set_result(work(item))
        waiting.append(future)
        while waiting and waiting[0].done():
            yield waiting.popleft().result()
    for future in waiting:
        yield future.result()


def in_parts(work: Callable[[int, int], None], count: int, operations: float) -> None:
    """Call work(first, stop) on ranges that cover `count` items, in threads if that pays."""
    if operations < 2 * _OPERATIONS_WORTH_A_THREAD or count < 2 or thread_count() < 2:
        return work(0, count)
    parts = min(
        _PARTS_PER_THREAD * thread_count(), count, int(operations / _OPERATIONS_WORTH_A_THREAD)
    )
    cuts = [count * part // parts for part in range(parts + 1)]
    list(in_parallel(lambda part: work(cuts[part], cuts[part + 1]), range(parts)))
