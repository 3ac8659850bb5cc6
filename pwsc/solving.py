"""`pwsc.solve`."""

from collections.abc import Callable, Hashable, Iterable

from pwsc.core.arrays import non_negative
from pwsc.core.errors import UnsupportedProblemError
from pwsc.core.infeasibility import refuse_if_plainly_infeasible
from pwsc.core.problem import Problem
from pwsc.core.result import Progress, Result
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.solvers.auto import Auto
from pwsc.solvers.bounding import certify_answer
from pwsc.solvers.catalogue import as_solver, solvers_that_take

# Under a time limit, the rest is kept for the bound.
_SEARCH_SHARE = 0.75


def solve(
    problem: Problem,
    solver: Solver | str | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
    start: Iterable[Hashable] | Result | None = None,
    certify: bool = True,
    progress: Callable[[Progress], object] | None = None,
) -> Result:
    """Choose the best sets that can be found, and bound how far from optimal they are.

    Args:
        solver: A solver or its name, such as "greedy". The default, `Auto`, combines them.
        time_limit: Seconds. Without one, effort is counted in work, and a seed fixes the answer.
        start: Sets to start from, or an earlier result. If they are feasible, the answer is no worse.
        certify: Compute a bound, and so a gap.
        progress: Called with a `Progress` up to ten times a second.

    Raises:
        InfeasibleError: It is proved that there is no answer.
        NoSolutionFoundError: There is neither an answer nor such a proof.
        UnsupportedProblemError: The given solver cannot take the problem.
    """
    if not isinstance(problem, Problem):
        raise TypeError(
            f"solve needs a Problem, such as Problem(system, k=3), not a {type(problem).__name__}"
        )
    solver = Auto() if solver is None else as_solver(solver)
    if time_limit not in (None, float("inf")):
        non_negative(time_limit, "time_limit")
    first = None if start is None else problem.indices(start, "start")
    run = Run(problem, time_limit, seed, first, certify, progress)
    if reasons := solver.declines(problem):
        raise UnsupportedProblemError(
            f"{solver.name} cannot take this problem: {'; '.join(reasons)}. "
            f"Solvers that can: {', '.join(solvers_that_take(problem))}"
        )
    refuse_if_plainly_infeasible(problem.model)
    needs_bound = certify and not solver.gives_bound
    with run.time_share(_SEARCH_SHARE if needs_bound else 1.0):
        solver.solve(problem, run)
    if certify and (needs_bound or run.bound == float("inf")) and not run.is_proved():
        certify_answer(run)
    return run.result(solver.name)
