"""Exact search on the Lagrangian bound."""

from attrs import frozen

from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.bounding import Root
from pwsc.solvers.local_search import LocalSearch
from pwsc.solvers.search_tree import SearchTree


@frozen
class BranchAndBound(Solver):
    gives_bound = True

    def declines(self, problem: Problem) -> list[str]:
        return ["it cannot bound a penalty function"] if problem.model.penalty else []

    def solve(self, problem: Problem, run: Run) -> None:
        with run.time_share(0.2):
            LocalSearch().solve(problem, run)
        root = Root(run)
        root.tighten(Allowance(run))
        if root.relaxation and root.node:
            SearchTree(root.relaxation, root.node, run.offer).explore(Allowance(run, 3e10))
