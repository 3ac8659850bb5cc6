"""`pwsc.compare`: several solvers on one problem, side by side."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from importlib import import_module
from time import perf_counter
from typing import TYPE_CHECKING, Any

from attrs import evolve, frozen
from numba.core.event import install_timer

from pwsc.core.errors import NoSolutionFoundError, TooLargeError, UnsupportedProblemError
from pwsc.core.problem import Problem
from pwsc.core.result import Result, figure, relative_gap
from pwsc.core.solver import Solver
from pwsc.solvers.catalogue import SOLVER_NAMES, as_solver
from pwsc.solvers.cp_sat import CpSat
from pwsc.solving import solve

if TYPE_CHECKING:
    import pandas as pd

_TOLERATED_COMPILE_SHARE = 0.1
_MOST_RUNS = 4
_NUMBER_FORMATS = {"objective": figure, "bound": figure, "gap": "{:.3%}".format, "seconds": "{:.3f}".format}


@frozen(eq=False)
class ComparisonRow:
    """How one solver did.

    Attributes:
        status: That of its result, else "declined" or "no solution", with a `reason`.
        gap: From its objective to the best bound that any of the solvers proved.
        result: Its answer, with the `history` of objective and bound over time.
    """

    solver: str
    status: str
    seconds: float | None = None
    result: Result | None = None
    gap: float | None = None
    reason: str | None = None

    @property
    def objective(self) -> float | None:
        return self.result.objective if self.result else None

    @property
    def bound(self) -> float | None:
        return self.result.bound if self.result else None

    def to_dict(self) -> dict[str, Any]:
        columns = ("solver", "objective", "bound", "gap", "status", "seconds", "reason")
        return {column: getattr(self, column) for column in columns}


@frozen(eq=False, repr=False)
class Comparison:
    """A row per solver, and the best `bound` that any of them proved."""

    problem: Problem
    rows: tuple[ComparisonRow, ...]
    bound: float | None

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame([row.to_dict() for row in self.rows]).astype(
            dict.fromkeys(_NUMBER_FORMATS, float)
        )

    def __repr__(self) -> str:
        return "\n".join([repr(self.problem), self._printable().to_string(index=False), *self._footnotes()])

    def _repr_html_(self) -> str:
        footnotes = "".join(f"<p>{escape(line)}</p>" for line in self._footnotes())
        return f"<p>{escape(repr(self.problem))}</p>{self._printable().to_html(index=False)}{footnotes}"

    def _printable(self) -> Any:
        frame = self.to_frame().drop(columns="reason")
        texts = {name: frame[name].map(form, na_action="ignore") for name, form in _NUMBER_FORMATS.items()}
        return frame.assign(**texts).astype(object).fillna("")

    def _footnotes(self) -> list[str]:
        reasons = [f"{row.solver}: {row.reason}" for row in self.rows if row.reason]
        return reasons + [f"note: {note}" for note in self.problem.system.notes]


def compare(
    problem: Problem,
    solvers: Iterable[Solver | str] | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
) -> Comparison:
    """Run each solver on its own, by default all that are built in, with `time_limit` seconds each.

    A solver that had to wait for the compiler is run again, so the times are those of compiled code.

    Raises:
        InfeasibleError: A solver proved that there is no answer.
    """
    if not isinstance(problem, Problem):
        raise TypeError(f"compare needs a Problem, not a {type(problem).__name__}")
    if isinstance(solvers, Solver | str):
        solvers = [solvers]
    entrants = [as_solver(solver) for solver in (SOLVER_NAMES if solvers is None else solvers)]
    if not entrants:
        raise ValueError("there are no solvers to compare")
    rows = [
        _row(label, problem, solver, time_limit, seed)
        for label, solver in zip(_labels(entrants), entrants, strict=True)
    ]
    bound = min((row.bound for row in rows if row.bound is not None), key=problem.in_own_terms, default=None)
    if bound is not None:
        rows = [
            evolve(row, gap=relative_gap(row.result.objective, bound)) if row.result else row for row in rows
        ]
    return Comparison(problem, tuple(rows), bound)


def _labels(solvers: list[Solver]) -> list[str]:
    """The solvers' names, numbered where one is used twice."""
    names = [solver.name for solver in solvers]
    uses = Counter(names)
    return [
        f"{name} #{names[: at + 1].count(name)}" if uses[name] > 1 else name for at, name in enumerate(names)
    ]


def _row(
    label: str, problem: Problem, solver: Solver, time_limit: float | None, seed: int | None
) -> ComparisonRow:
    if reasons := solver.declines(problem):
        return ComparisonRow(label, "declined", reason="; ".join(reasons))
    if isinstance(solver, CpSat):
        import_module("ortools.sat.python.cp_model")  # Loading it takes longer than many a solve.
    return _once_compiled(partial(_attempt, label, partial(solve, problem, solver, time_limit, seed)))


def _attempt(label: str, solving: Callable[[], Result]) -> ComparisonRow:
    began = perf_counter()
    try:
        result = solving()
    except (UnsupportedProblemError, TooLargeError) as error:
        return ComparisonRow(label, "declined", reason=str(error))
    except NoSolutionFoundError as error:
        return ComparisonRow(label, "no solution", perf_counter() - began, reason=str(error))
    return ComparisonRow(label, result.status, result.seconds, result)


def _once_compiled(attempt: Callable[[], ComparisonRow]) -> ComparisonRow:
    """Under a time limit, a second run gets further than the first, and may meet more to compile."""
    for _ in range(_MOST_RUNS):
        waits: list[float] = []
        with install_timer("numba:compiler_lock", waits.append):
            row = attempt()
        if row.seconds is None or sum(waits) <= _TOLERATED_COMPILE_SHARE * row.seconds:
            break
    return row
