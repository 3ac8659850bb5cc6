"""An answer, and how far from optimal it can be."""

from __future__ import annotations

from collections.abc import Hashable
from html import escape
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from attrs import frozen

from pwsc.core.arrays import Floats, Indices
from pwsc.core.rows import Ranking
from pwsc.core.tables import element_table, set_table
from pwsc.core.trimming import kept_weights

if TYPE_CHECKING:
    import pandas as pd

    from pwsc.core.problem import Problem

OPTIMAL_GAP = 1e-9
_NAMES_SHOWN = 12


def relative_gap(objective: float, bound: float) -> float:
    return 0.0 if bound == objective else abs(bound - objective) / max(abs(bound), abs(objective))


def figure(value: float) -> str:
    """Ten significant digits, and more rather than an exponent for a large total."""
    return f"{value:,.0f}" if 1e10 <= abs(value) < 1e15 else f"{value:,.10g}"


class Progress(NamedTuple):
    """The state of a solve at one moment. Objective and bound are None until there is one."""

    seconds: float
    objective: float | None
    bound: float | None


@frozen(eq=False, repr=False)
class Result:
    """The chosen sets with their objective, in the problem's own terms.

    Attributes:
        chosen: Indices of the chosen sets: ranked for `Greedy`, else ascending.
        labels: For each element, the position in `chosen` of its set; -1 if uncovered or an outlier.
        values: Each element's weight in its set, or its cost in a cost problem.
        bound: No choice can beat this. None if no bound was computed.
        history: A `Progress` for each improvement.
        notes: Limits that apply to this answer.
    """

    problem: Problem
    chosen: Indices
    labels: Indices
    values: Floats
    objective: float
    is_feasible: bool
    notes: tuple[str, ...]
    bound: float | None = None
    solver: str | None = None
    seconds: float = 0.0
    history: tuple[Progress, ...] = ()

    @property
    def names(self) -> list[Hashable]:
        """The names of the chosen sets; their indices if they have none."""
        return [self.problem.model.sets.names[index] for index in self.chosen.tolist()]

    @property
    def gap(self) -> float | None:
        return None if self.bound is None else relative_gap(self.objective, self.bound)

    @property
    def status(self) -> Literal["optimal", "feasible", "infeasible"]:
        """Only a plan given to `Problem.evaluate` can be infeasible."""
        if not self.is_feasible:
            return "infeasible"
        return "optimal" if self.gap is not None and self.gap <= OPTIMAL_GAP else "feasible"

    def per_set(self) -> pd.DataFrame:
        """A row per chosen set: its load, its mean and worst value, and what dropping it would cost."""
        return set_table(self)

    def per_element(self) -> pd.DataFrame:
        """A row per element: the name of its set (missing if it has none) and its value."""
        return element_table(self)

    def to_frame(self) -> pd.DataFrame:
        """The figures of `to_dict` as one row, so that results concatenate."""
        import pandas as pd

        return pd.DataFrame([self.to_dict()])

    def to_dict(self) -> dict[str, Any]:
        figures = ("objective", "bound", "gap", "status", "solver", "seconds", "names")
        return {name: getattr(self, name) for name in figures} | {
            "chosen": self.chosen.tolist(),
            "notes": list(self.notes),
        }

    def summary(self) -> list[tuple[str, str]]:
        """Captions and texts, as the result prints."""
        names = ", ".join(map(str, self.names[:_NAMES_SHOWN])) + (
            ", ..." if len(self.chosen) > _NAMES_SHOWN else ""
        )
        lines = [
            ("status", self.status),
            ("cost" if self.problem.system.is_cost else "objective", figure(self.objective)),
        ]
        if self.bound is not None:
            lines.append(("bound", f"{figure(self.bound)} (gap {self.gap:.3%})"))
        lines.append(("chosen", f"{len(self.chosen):,} of {self.problem.model.n_sets:,}: {names}"))
        if left_out := int((self.labels < 0).sum()):
            lines.append(
                ("in no set", f"{left_out:,} of {len(self.labels):,} {self.problem.system.element_noun}s")
            )
        if self.solver:
            lines.append(("solver", f"{self.solver}, {self.seconds:.3g} s"))
        return lines + [("note", note) for note in self.notes]

    def __repr__(self) -> str:
        return "\n".join(
            [repr(self.problem), *(f"  {caption:<10} {text}" for caption, text in self.summary())]
        )

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{caption}</th><td style="text-align:left">{escape(text)}</td></tr>'
            for caption, text in self.summary()
        )
        return f"<table><caption>{escape(repr(self.problem))}</caption>{rows}</table>"


def explain(problem: Problem, chosen: Indices, ranking: Ranking | None = None) -> Result:
    """The result of choosing `chosen`, with no bound yet."""
    model = problem.model
    ranking = ranking or model.rows.rank(chosen, 1)
    values = model.values(ranking)
    score = model.score_values(values, chosen)
    dropped = kept_weights(values, problem.weights, model.outliers)[1]
    fault = model.violation(chosen)
    if score.served < 0 and not fault:
        unserved = model.elements.label(int(np.argmax((values == -np.inf) & model.must_serve)))
        fault = "its overlap penalty is infinite" if model.penalty else f"it leaves {unserved} unserved"
    return Result(
        problem=problem,
        chosen=chosen,
        labels=np.where(dropped | (ranking.weights[:, 0] < model.floor), -1, ranking.owner),
        values=problem.in_own_terms(values),
        objective=problem.in_own_terms(score.utility if score.served == 0 else -np.inf),
        is_feasible=fault is None,
        notes=(*problem.system.notes, *([f"the plan is infeasible: {fault}"] if fault else [])),
    )
