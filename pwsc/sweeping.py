"""`pwsc.sweep`: the same problem for several k, to see what each extra set buys."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from attrs import evolve, frozen

from pwsc.core.arrays import whole_number
from pwsc.core.errors import InfeasibleError, NoSolutionFoundError
from pwsc.core.problem import Problem
from pwsc.core.result import Result, figure
from pwsc.core.solver import Solver
from pwsc.solving import solve

if TYPE_CHECKING:
    import pandas as pd

_NAMES_SHOWN = 4
_NESTED_NOTE = "the picks for smaller k are kept, and the bound holds only among plans that keep them"


@frozen(eq=False, repr=False)
class Sweep(Sequence[Result]):
    """A result for each k that has one, in ascending order. `skipped` says why any other k has none."""

    problem: Problem
    results: tuple[Result, ...]
    skipped: Mapping[int, str]

    @property
    def k(self) -> tuple[int, ...]:
        return tuple(len(result.chosen) for result in self.results)

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self.results[index]

    def to_frame(self) -> pd.DataFrame:
        """A row per k. `gain` is the improvement on the row above, per extra set."""
        import pandas as pd

        utilities = self.problem.in_own_terms(np.array([result.objective for result in self]))
        plans: list[list[Hashable]] = [result.names for result in self]
        earlier = [[], *plans[:-1]]
        columns = {
            "objective": [result.objective for result in self],
            "gain": [np.nan, *(np.diff(utilities) / np.diff(self.k))],
            "bound": np.array([result.bound for result in self], float),
            "gap": np.array([result.gap for result in self], float),
            "status": [result.status for result in self],
            "seconds": [result.seconds for result in self],
            "added": list(map(_without, plans, earlier)),
            "removed": list(map(_without, earlier, plans)),
        }
        return pd.DataFrame(columns, pd.Index(self.k, name="k"))

    def __repr__(self) -> str:
        return "\n".join([self._printable().to_string(index=False), *self._footnotes()])

    def _repr_html_(self) -> str:
        footnotes = "".join(f"<p>{escape(line)}</p>" for line in self._footnotes())
        return f"{self._printable().to_html(index=False)}{footnotes}"

    def _printable(self) -> Any:
        frame = self.to_frame()
        formats: dict[str, Any] = {
            "objective": figure,
            "gain": "{:,.6g}".format,
            "gap": "{:.3%}".format,
            "status": str,
            "added": _first_few,
            "removed": _first_few,
        }
        texts = {name: frame[name].map(show, na_action="ignore") for name, show in formats.items()}
        return frame[[]].assign(**texts).astype(object).fillna("").reset_index()

    def _footnotes(self) -> list[str]:
        notes = dict.fromkeys(note for result in self for note in result.notes)
        return [f"k={k}: {reason}" for k, reason in self.skipped.items()] + [
            f"note: {note}" for note in notes
        ]


def sweep(
    problem: Problem,
    k: Iterable[int],
    nested: bool = False,
    solver: Solver | str | None = None,
    time_limit: float | None = None,
    seed: int | None = 0,
    certify: bool = True,
) -> Sweep:
    """Solve for exactly each of `k` sets, starting each solve from the one before.

    A k with no answer is listed in `Sweep.skipped`; if no k has one, the last error is raised.

    Args:
        nested: Keep the earlier picks, as when sites are built in stages.
        time_limit: Seconds for each k.
    """
    results: list[Result] = []
    errors: dict[int, Exception] = {}
    for size in _sizes(problem, k):
        previous = results[-1] if results else None
        try:
            stage = _stage(problem, size, previous if nested else None)
            result = solve(stage, solver, time_limit, seed, previous, certify)
        except (InfeasibleError, NoSolutionFoundError) as error:
            errors[size] = error
        else:
            results.append(
                evolve(result, notes=(*result.notes, _NESTED_NOTE)) if nested and previous else result
            )
    if not results:
        raise errors[max(errors)]
    return Sweep(problem, tuple(results), {size: str(error) for size, error in errors.items()})


def _sizes(problem: Problem, k: Iterable[int]) -> list[int]:
    if not isinstance(problem, Problem):
        raise TypeError(f"sweep needs a Problem, not a {type(problem).__name__}")
    if not isinstance(k, Iterable):
        raise TypeError(f"k must list the sizes to try, such as range(1, 11), not {k!r}")
    sizes = sorted({whole_number(size, "k") for size in k})
    if not sizes:
        raise ValueError("k is empty: there is nothing to sweep")
    problem.replace(k=sizes[-1], max_sets=None)  # A k out of range fails now, not after the other solves.
    return sizes


def _stage(problem: Problem, k: int, kept: Result | None) -> Problem:
    if k < len(problem.forced):
        raise InfeasibleError(
            f"{len(problem.forced)} {problem.system.set_noun}s are forced, and k counts them"
        )
    return problem.replace(k=k, max_sets=None, forced=kept.names if kept else problem.forced)


def _without(names: list[Hashable], others: list[Hashable]) -> list[Hashable]:
    unwanted = set(others)
    return [name for name in names if name not in unwanted]


def _first_few(names: list[Hashable]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(str, names[:_NAMES_SHOWN])) + f" and {more:,} more" * (more > 0)
