"""One thread pool for kernels that release the GIL.

Callers cut work into chunks that do not depend on the number of threads, so neither do their answers.
Unlike numba's `prange`, this survives a fork and several calling threads.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Output = TypeVar("Output")

_local = threading.local()


def thread_count() -> int:
    """PWSC_THREADS if it is set, else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(os.environ.get("PWSC_THREADS") or cores or 1))


def slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def parallel_map(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """`function` of each item, in order. A call from inside another stays on its thread."""
    if len(items) < 2 or getattr(_local, "is_mapping", False) or (size := thread_count()) == 1:
        return [function(item) for item in items]
    waiting, outputs = deque(range(len(items))), {}

    def work() -> None:
        _local.is_mapping = True
        try:
            while (index := _next_of(waiting)) is not None:
                outputs[index] = function(items[index])
        finally:  # After an error or Ctrl-C, the other threads take nothing more.
            _local.is_mapping = False
            waiting.clear()

    # The caller works too: waking a thread takes as long as a small chunk.
    with single_threaded_blas():
        helpers = [_pool(os.getpid(), size - 1).submit(work) for _ in range(min(size, len(items)) - 1)]
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [outputs[index] for index in range(len(items))]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's own threads spin for long after each product, on the cores that ours need."""
    limit = _blas_limit(os.getpid())
    with limit.lock:
        limit.users += 1
        if limit.users == 1:
            limit.active = limit.blas.limit(limits=1)
    try:
        yield
    finally:
        with limit.lock:  # The limit is process-wide, so only its last user may lift it.
            limit.users -= 1
            if limit.users == 0:
                limit.active.restore_original_limits()


class _BlasLimit:
    def __init__(self) -> None:
        self.blas = ThreadpoolController().select(user_api="blas")
        self.lock, self.users = threading.Lock(), 0
        self.active: Any = None


def _next_of(waiting: deque[int]) -> int | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


# Both are keyed on the process, since a forked child inherits no threads, but maybe a held lock.
@cache
def _blas_limit(process_id: int) -> _BlasLimit:
    return _BlasLimit()


@cache
def _pool(process_id: int, size: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(size, "pwsc")
