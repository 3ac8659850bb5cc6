"""Running CP-SAT so that it reports as it goes, and stops for a time limit or Ctrl-C."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from ortools.sat.python import cp_model

from pwsc.core.arrays import Indices
from pwsc.core.run import Run
from pwsc.solvers.cp_sat_program import Program

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 0.3
# Bounds arrive as floats, which cannot hold every int64.
_EXACT_FLOATS = 2.0**53


class Outcome(NamedTuple):
    optimum: Indices | None
    """The program's optimal choice, if it was proved."""
    work: float


class _Reports(cp_model.CpSolverSolutionCallback):
    """Carries news from CP-SAT's thread to the caller's, where the user's progress callback belongs."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        self._program = program
        self._choices: SimpleQueue[Indices] = SimpleQueue()
        self._least_loss = 0.0

    def on_solution_callback(self) -> None:
        self._choices.put(self._program.chosen(self.response_proto.solution))

    def on_bound(self, loss: float) -> None:
        self._least_loss = max(self._least_loss, loss if loss < _EXACT_FLOATS else loss * (1 - 1e-15))

    def deliver(self, run: Run) -> None:
        while not self._choices.empty():
            run.offer(self._choices.get())
        run.tighten(self._program.losses.utility(self._least_loss))


def search(program: Program, run: Run, work_limit: float) -> Outcome:
    solver, reports = _configured_solver(run, work_limit), _Reports(program)
    solver.best_bound_callback = reports.on_bound
    pool = ThreadPoolExecutor(2)
    solving = pool.submit(solver.solve, program.cp, reports)
    try:
        while not (wait([solving], _POLL_SECONDS).done or run.should_stop()):
            reports.deliver(run)
    finally:
        # CP-SAT hears nothing while it loads a large model, so it is left to wind down on its own.
        has_ended = bool(wait([pool.submit(_stop, solver, solving)], _PATIENCE_SECONDS).done)
        pool.shutdown(wait=has_ended)
    if not has_ended:
        reports.deliver(run)
        return Outcome(None, work_limit)
    status = solving.result()
    if status == cp_model.MODEL_INVALID:
        raise RuntimeError(f"CP-SAT rejected its model: {program.cp.validate()}")
    # After any other status, the response's values and bound mean nothing.
    if status in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        reports.on_bound(solver.best_objective_bound)
    reports.deliver(run)
    if status == cp_model.INFEASIBLE:
        run.tighten(-np.inf)
    optimum = program.chosen(solver.response_proto.solution) if status == cp_model.OPTIMAL else None
    return Outcome(optimum, solver.response_proto.deterministic_time)


def _stop(solver: cp_model.CpSolver, solving: Future[Any]) -> None:
    """A request that comes before the search has begun is lost, so it is repeated."""
    while not solving.done():
        solver.stop_search()
        wait([solving], _POLL_SECONDS)


def _configured_solver(run: Run, work_limit: float) -> cp_model.CpSolver:
    solver = cp_model.CpSolver()
    parameters = solver.parameters
    # One worker is repeatable, and with the full LP it proves these models far sooner than the default.
    parameters.num_workers, parameters.linearization_level = 1, 2
    # On large coefficients the presolve of OR-Tools 9.15 can discard the optimum, and then claim a proof.
    parameters.cp_model_presolve = False
    # CP-SAT's own handler would outlive the solve, and kill Python at the next Ctrl-C.
    parameters.catch_sigint_signal = False
    parameters.random_seed = int(run.rng.integers(2**31))
    parameters.max_time_in_seconds = run.seconds_left()
    parameters.max_deterministic_time = work_limit
    return solver
