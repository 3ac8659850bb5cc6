"""The default heuristic: descent by swaps, then annealing."""

import numpy as np
from attrs import frozen

from pwsc.core.arrays import Indices, non_negative
from pwsc.core.model import Model
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.allowance import CALL_OVERHEAD, Allowance
from pwsc.solvers.annealing import Annealer
from pwsc.solvers.descent import Descent
from pwsc.solvers.greedy import greedy_choices
from pwsc.solvers.plain_moves import search_by_scoring

_GREEDY_START_ENTRIES = 300_000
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
            chosen = _first_choice(model, run)
            moves = min(_SCORED_SWEEPS * model.n_sets * (len(chosen) + 1), _MOST_SCORED_MOVES)
            work = np.inf if uses_all_time else (1 + self.effort) / 2 * moves * CALL_OVERHEAD
            search_by_scoring(model, chosen, Allowance(run, work))
            return
        descent = descend(run)
        work = self.effort * float(np.clip(_WORK_PER_ENTRY * model.n_entries, _LEAST_WORK, _MOST_WORK))
        Annealer(descent).improve(Allowance(run, np.inf if uses_all_time else work))


def descend(run: Run) -> Descent:
    """Descend from the run's start, or from a fresh one, and offer the result."""
    model = run.problem.model.approximate()
    descent = Descent(model, _first_choice(model, run), Allowance(run), run.rng)
    if not run.should_stop() or descent.score.served < 0:
        descent.run()
    run.offer(descent.chosen)
    return descent


def _first_choice(model: Model, run: Run) -> Indices:
    """A choice that breaks no option, though it may be too small or leave elements unserved."""
    if run.best is not None:
        return run.best
    first = model.forced
    if run.start is not None:
        usable = run.start[model.allowed[run.start] & ~np.isin(run.start, first)]
        wanted = np.concatenate([first, usable])[: model.max_sets]
        first = first if model.disjoint or model.budget < np.inf else wanted
    has_any_order = model.budget == np.inf and not (model.disjoint or model.penalty)
    if has_any_order and model.rows.table is None and model.n_entries > _GREEDY_START_ENTRIES:
        others = np.setdiff1d(model.optional(), first, assume_unique=True)
        size = model.max_sets if model.max_sets < model.allowed.sum() else max(model.min_sets, 8)
        return np.concatenate(
            [first, run.rng.permutation(others)[: max(0, min(size, model.max_sets) - len(first))]]
        )
    choices = greedy_choices(model, run, first)
    if len(choices) > 1:
        choices.sort(key=lambda chosen: (model.violation(chosen) is None, model.score(chosen)))
    if model.disjoint and model.shared_element(choices[-1]):
        return first
    run.offer(choices[-1])
    return choices[-1]
