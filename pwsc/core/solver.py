"""What a solver must provide."""

from abc import ABC, abstractmethod
from typing import ClassVar

from pwsc.core.problem import Problem
from pwsc.core.run import Run


class Solver(ABC):
    """A way to search. It holds only settings, so one solver can serve many solves at once."""

    gives_bound: ClassVar[bool] = False
    """Whether `solve` reports its own bound. If not, `pwsc.solve` adds the Lagrangian one."""

    def declines(self, problem: Problem) -> list[str]:
        """The reasons why this solver cannot take the problem; empty if it can."""
        return []

    @abstractmethod
    def solve(self, problem: Problem, run: Run) -> None:
        """Hand choices to `run.offer`, and bounds to `run.tighten`, until done or `run.should_stop()`."""

    @property
    def name(self) -> str:
        return type(self).__name__
