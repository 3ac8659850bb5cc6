"""One thread pool for kernels that release the GIL.

Callers cut work into chunks that do not depend on the number of threads, so neither do their answers.
Unlike numba's `prange`, this survives a fork and several calling threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Output = TypeVar("Output")

_WORKER_NAME = "pwsc-worker"


def thread_count() -> int:
    """PWSC_THREADS if it is set, else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, int(os.environ.get("PWSC_THREADS") or cores or 1))


def slices(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def parallel_map(function: Callable[[Item], Output], items: Sequence[Item]) -> list[Output]:
    """`function` of each item, in order. A call from inside another runs on the calling thread."""
    if len(items) < 2 or thread_count() == 1 or threading.current_thread().name.startswith(_WORKER_NAME):
        return [function(item) for item in items]
    pool = _pool(os.getpid(), thread_count())
    with pool.single_threaded_blas():
        return list(pool.executor.map(function, items))


class _Pool:
    def __init__(self, size: int) -> None:
        self.executor = ThreadPoolExecutor(size, _WORKER_NAME)
        self._blas = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    @contextmanager
    def single_threaded_blas(self) -> Iterator[None]:
        """The limit is process-wide, so only the last of several callers may lift it."""
        with self._lock:
            if self._users == 0:
                self._limit = self._blas.limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()


@cache
def _pool(process_id: int, size: int) -> _Pool:
    """Keyed on the process, since a forked child inherits none of its parent's threads."""
    return _Pool(size)
