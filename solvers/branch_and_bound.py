"""Exact search on the Lagrangian bound."""

import numpy as np
from attrs import frozen

from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.portfolio import Portfolio

_TREE_SHARE = 0.85
_WORK_WITHOUT_TIME_LIMIT = 3e10


@frozen
class BranchAndBound(Solver):
    """Branch on the sets that the relaxation is least sure of, ruling others out at every node.

    Without a time limit it gives up, with a gap, after about half a minute's worth of work.
    """

    gives_bound = True

    def declines(self, problem: Problem) -> list[str]:
        return ["it cannot bound a penalty function"] if problem.model.penalty else []

    def solve(self, problem: Problem, run: Run) -> None:
        Portfolio(run, _TREE_SHARE).advance(np.inf if run.is_timed else _WORK_WITHOUT_TIME_LIMIT)
