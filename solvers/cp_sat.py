"""Exact solving with OR-Tools' CP-SAT."""

from typing import ClassVar

import numpy as np
from attrs import frozen

from pwsc.core.arrays import Indices, non_negative
from pwsc.core.errors import UnsupportedProblemError
from pwsc.core.problem import Problem
from pwsc.core.result import OPTIMAL_GAP, relative_gap
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.bounding import tighten_bound
from pwsc.solvers.cp_sat_menu import Entries, Menu, all_entries, menu_of, useful_entries
from pwsc.solvers.greedy import Greedy
from pwsc.solvers.local_search import LocalSearch

_MOST_ENTRIES = 1_000_000
_MOST_ENTRIES_TO_SHRINK = 10_000_000
_START_SHARE = 0.2
_LONGEST_START_SECONDS = 0.5
# Building a program is work too, in CP-SAT's deterministic seconds.
_WORK_PER_PROGRAM = 0.02
_WORK_PER_OFFER = 2e-5


@frozen
class CpSat(Solver):
    """An exact model for every option and built-in penalty.

    Args:
        shrink: Start from the heuristic, and leave out what the Lagrangian bound shows cannot matter.
            Without it the model is the plain one, an independent check on the other solvers.
        work_limit: Where there is no time limit, give up after this many of CP-SAT's deterministic seconds.
    """

    shrink: bool = True
    work_limit: float = 30.0
    gives_bound: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        non_negative(self.work_limit, "work_limit")

    def declines(self, problem: Problem) -> list[str]:
        model = problem.model
        reasons = ["it cannot see inside an overlap function"] if model.penalty else []
        n_entries = model.allowed.sum() * model.rows.mean_set_size
        return reasons + _too_many(n_entries, _MOST_ENTRIES_TO_SHRINK if self.shrink else _MOST_ENTRIES)

    def solve(self, problem: Problem, run: Run) -> None:
        if run.is_timed and not self.shrink:
            Greedy().solve(problem, run)
        entries = _start_and_shrink(problem, run) if self.shrink else all_entries(problem.model)
        if entries is not None and not run.should_stop():
            _prove(menu_of(problem.model, entries), run, np.inf if run.is_timed else self.work_limit)
        if not run.has_solution and not run.is_proved():
            Greedy().solve(problem, run)


def _start_and_shrink(problem: Problem, run: Run) -> Entries | None:
    """None if nothing is left to do, or no time to do it."""
    is_long = _LONGEST_START_SECONDS < _START_SHARE * run.seconds_left() < np.inf
    with run.time_share(_LONGEST_START_SECONDS / run.seconds_left() if is_long else _START_SHARE):
        LocalSearch().solve(problem, run)
    dual = tighten_bound(run)
    if _is_finished(run):
        return None
    entries = useful_entries(run, dual)
    reasons = _too_many(len(entries.rows.weights), _MOST_ENTRIES)
    # A time limit asks for the best that can be had in that time, not for a refusal after it.
    if reasons and not run.is_timed:
        raise UnsupportedProblemError(
            f"CpSat cannot take this problem: even after shrinking, {reasons[0]}. "
            "Try BranchAndBound or the default solver"
        )
    return None if reasons else entries


def _prove(menu: Menu, run: Run, work_left: float) -> None:
    """Solve the rounded program. Where rounding leaves a gap, exclude its optimum and solve again.

    An excluded choice has been scored exactly, so a bound on the rest is a bound on all that could be better.
    """
    from pwsc.solvers.cp_sat_program import Program
    from pwsc.solvers.cp_sat_search import search

    scored: list[Indices] = []
    while work_left > 0 and not _is_finished(run):
        program = Program(run.problem.model, menu, run.incumbent)
        if not program.build(run):
            return
        for chosen in scored:
            program.exclude(chosen)
        if run.best is not None and run.has_solution and not scored:
            program.hint(run.best)
        optimum, work = search(program, run, work_left)
        if optimum is None:
            return
        run.offer(optimum)
        scored.append(optimum)
        work_left -= work + _WORK_PER_PROGRAM + _WORK_PER_OFFER * len(menu.value)


def _is_finished(run: Run) -> bool:
    return run.should_stop() or relative_gap(run.incumbent, run.bound) <= OPTIMAL_GAP


def _too_many(n_entries: float, limit: int) -> list[str]:
    return [f"its model would have {n_entries:,.0f} entries, and the limit is {limit:,}"] * bool(
        n_entries > limit
    )
