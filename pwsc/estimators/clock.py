"""The time limit and the progress reports of a fit that has several stages."""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from pwsc.core.arrays import non_negative
from pwsc.core.result import Progress


class Clock:
    def __init__(self, time_limit: float | None, progress: Callable[[Progress], object] | None) -> None:
        self._limit = np.inf if time_limit is None else non_negative(time_limit, "time_limit")
        self._began, self._progress = perf_counter(), progress

    def seconds_left(self) -> float:
        return max(0.0, self._began + self._limit - perf_counter())

    def share(self, share: float) -> float | None:
        """This share of the time that is left, as a `time_limit` for `solve`."""
        return None if self._limit == np.inf else share * self.seconds_left()

    def is_up(self, cost: float | None = None) -> bool:
        """Also reports progress."""
        if self._progress:
            self._progress(Progress(perf_counter() - self._began, cost, None))
        return self.seconds_left() == 0
