"""The default solver."""

import numpy as np
from attrs import frozen

from pwsc.core.model import Model
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.exhaustive import Exhaustive
from pwsc.solvers.local_search import LocalSearch
from pwsc.solvers.portfolio import Portfolio

_ENUMERATED_CHOICES = 20_000
_TREE_SHARE = 0.5


@frozen
class Auto(Solver):
    """Local search, the Lagrangian bound, diving, and branch and bound, working together.

    Without a time limit it proves what is cheap to prove and otherwise returns soon with a gap. With one, it
    improves answer and bound until they meet or time is up.
    """

    gives_bound = True

    def solve(self, problem: Problem, run: Run) -> None:
        if problem.model.penalty:
            is_tiny = Exhaustive().n_choices(problem) <= _ENUMERATED_CHOICES
            (Exhaustive() if is_tiny else LocalSearch()).solve(problem, run)
            return
        if not (run.certify or run.is_timed):
            LocalSearch().solve(problem, run)
            if run.has_solution:
                return
        Portfolio(run, np.inf if run.is_timed else _default_work(problem.model), _TREE_SHARE).solve()


def _default_work(model: Model) -> float:
    """Milliseconds for a hundred sets, so that a solve can sit in a loop; at most a few seconds."""
    return float(np.clip(max(3e6 * (model.n_sets / 100) ** 3, 300 * model.n_entries), 3e6, 1e9))
