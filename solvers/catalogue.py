"""The built-in solvers by name."""

from pwsc import solvers
from pwsc.core.problem import Problem
from pwsc.core.solver import Solver

_CLASS_NAMES = {
    "auto": "Auto",
    "greedy": "Greedy",
    "grow-shrink": "GrowShrink",
    "local-search": "LocalSearch",
    "branch-and-bound": "BranchAndBound",
    "cp-sat": "CpSat",
    "tree-dp": "TreeDP",
    "exhaustive": "Exhaustive",
}
SOLVER_NAMES = tuple(_CLASS_NAMES)


def as_solver(solver: Solver | str) -> Solver:
    """The solver itself, or the built-in one that "local-search" or "LocalSearch" names."""
    if isinstance(solver, Solver):
        return solver
    if not isinstance(solver, str):
        raise TypeError(f"a solver must be a name or an instance such as Greedy(), not {solver!r}")
    for class_name in _CLASS_NAMES.values():
        if class_name.lower() == solver.lower().replace("-", "").replace("_", ""):
            built: Solver = getattr(solvers, class_name)()
            return built
    raise ValueError(f"there is no solver named {solver!r}; choose from {', '.join(SOLVER_NAMES)}")


def solvers_that_take(problem: Problem) -> list[str]:
    return [solver.name for solver in map(as_solver, SOLVER_NAMES) if not solver.declines(problem)]
