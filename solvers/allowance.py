"""How much a phase of a search may do."""

from time import perf_counter

from pwsc.core.run import Run

# What one round of Python around a kernel costs, in units of work.
CALL_OVERHEAD = 30_000


class Allowance:
    """An amount of work, cut short by the time limit. A unit is one entry visited: roughly a nanosecond.

    Counting work instead of seconds makes a solve without a time limit repeatable.
    """

    def __init__(self, run: Run, work: float = float("inf"), time_share: float = 1.0) -> None:
        self.run, self.work, self.spent = run, work, 0.0
        self._began, self._seconds = perf_counter(), time_share * run.seconds_left()

    @property
    def left(self) -> float:
        return self.work - self.spent

    def spend(self, work: float) -> None:
        self.spent += work + CALL_OVERHEAD

    def share_used(self) -> float:
        if self._seconds == 0 or self.work <= 0:
            return 1.0
        return max(self.spent / self.work, (perf_counter() - self._began) / self._seconds)

    def is_over(self) -> bool:
        return self.run.should_stop() or self.share_used() >= 1
