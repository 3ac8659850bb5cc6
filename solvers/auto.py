"""The default solver."""

from attrs import frozen

from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.local_search import LocalSearch


@frozen
class Auto(Solver):
    def solve(self, problem: Problem, run: Run) -> None:
        LocalSearch().solve(problem, run)
