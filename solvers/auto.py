"""The default solver."""

import numpy as np
from attrs import frozen

from pwsc.core.model import Model
from pwsc.core.problem import Problem
from pwsc.core.result import relative_gap
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.exhaustive import Exhaustive
from pwsc.solvers.local_search import LocalSearch
from pwsc.solvers.portfolio import Portfolio

_ENUMERATED_CHOICES = 20_000
_TREE_SHARE = 0.5
_WORK_PER_ENTRY, _LEAST_WORK, _MOST_WORK = 200, 2e6, 1.5e9
# A proof that looks near gets this many times the usual work.
_EXTENSION, _FEW_SETS, _SMALL_GAP = 20, 30, 0.005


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
        portfolio, work = Portfolio(run, _TREE_SHARE), _default_work(problem.model)
        portfolio.advance(np.inf if run.is_timed else work)
        if not run.has_solution:
            portfolio.advance(_MOST_WORK)
        elif _is_proof_near(portfolio):
            portfolio.advance(min(_EXTENSION * work, _MOST_WORK - work))


def _default_work(model: Model) -> float:
    """Milliseconds for a hundred sets, so that a solve can sit in a loop; at most a few seconds."""
    work = max(_LEAST_WORK * (model.n_sets / 100) ** 3, _WORK_PER_ENTRY * model.n_entries, _LEAST_WORK)
    return min(work, _MOST_WORK)


def _is_proof_near(portfolio: Portfolio) -> bool:
    run, relaxed = portfolio.run, portfolio.root.relaxed
    if relaxed is None or run.is_proved():
        return False
    return relaxed.node.n_free <= _FEW_SETS or relative_gap(run.incumbent, run.bound) < _SMALL_GAP
