"""The default heuristic: descent by swaps, then annealing."""

import numpy as np
from attrs import frozen

from pwsc.core.arrays import non_negative
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.allowance import CALL_OVERHEAD, Allowance
from pwsc.solvers.annealing import Annealer
from pwsc.solvers.descent import descend, first_choice
from pwsc.solvers.plain_moves import search_by_scoring

_WORK_PER_ENTRY, _LEAST_WORK, _MOST_WORK = 100, 30 * CALL_OVERHEAD, 8e7
_SCORED_SWEEPS, _MOST_SCORED_MOVES = 8, 10_000


@frozen
class LocalSearch(Solver):
    """Swap, add and drop moves down to a local optimum, then rounds of annealing from the best choice.

    Args:
        effort: Scales the annealing done without a time limit; with one, it goes on until time is up.
            At 0 there is only the descent, in either case.
    """

    effort: float = 1.0

    def __attrs_post_init__(self) -> None:
        non_negative(self.effort, "effort")

    def solve(self, problem: Problem, run: Run) -> None:
        model = problem.model
        uses_all_time = run.is_timed and self.effort > 0
        if model.penalty:
            chosen = first_choice(model, run)
            moves = min(_SCORED_SWEEPS * model.n_sets * (len(chosen) + 1), _MOST_SCORED_MOVES)
            work = np.inf if uses_all_time else (1 + self.effort) / 2 * moves * CALL_OVERHEAD
            search_by_scoring(model, chosen, Allowance(run, work))
            return
        incumbent = descend(run)
        work = self.effort * float(np.clip(_WORK_PER_ENTRY * model.n_entries, _LEAST_WORK, _MOST_WORK))
        Annealer(incumbent).improve(Allowance(run, np.inf if uses_all_time else work))
