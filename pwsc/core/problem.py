"""A set system with the options that say which choices are allowed and what they are worth."""

from collections.abc import Hashable, Iterable
from copy import copy
from functools import partial
from typing import Any, Self, TypedDict

import numpy as np
from attrs import field, fields, frozen

from pwsc.core.arrays import Floats, Indices, non_negative, whole_number
from pwsc.core.model import Model
from pwsc.core.names import Axis
from pwsc.core.overlap import Disjoint, KeepHighest, Overlap, OverlapFunction
from pwsc.core.result import Result, explain
from pwsc.core.rows import Rows
from pwsc.core.system import SetSystem

# Prices of 0.1 and 0.2 must fit a budget of 0.3.
_BUDGET_SLACK = 1 + 1e-13


class Options(TypedDict, total=False):
    """The keyword options of `Problem`, for adapters that pass them on."""

    max_sets: int | None
    forced: Iterable[Hashable]
    forbidden: Iterable[Hashable]
    budget: float | None
    prices: Any
    outliers: float
    element_weights: Any
    overlap: Overlap


def _as_tuple(sets: Any) -> tuple[Hashable, ...]:
    if sets is None:
        return ()
    return tuple(sets) if isinstance(sets, Iterable) and not isinstance(sets, str) else (sets,)


@frozen(eq=False, repr=False, slots=False)
class Problem:
    """Choose sets of `system` to maximise weight, less generality, less the overlap penalty.

    Sets are given by name if they have names, else by index. A dict or Series is aligned by label.

    Args:
        k: Choose exactly this many sets, forced ones included.
        max_sets: Choose at most this many. With neither, the number is free.
        forced: Sets that must be chosen.
        forbidden: Sets that must not be chosen.
        budget: The most that the `prices` of the chosen sets may add up to.
        outliers: How many of the worst-served elements to leave out; with `element_weights`, how much weight.
        element_weights: How many copies each element stands for.
        overlap: `KeepHighest`, `Disjoint`, or a function `(system, chosen) -> penalty`.
    """

    system: SetSystem
    k: int | None = None
    max_sets: int | None = field(default=None, kw_only=True)
    forced: tuple[Hashable, ...] = field(default=(), converter=_as_tuple, kw_only=True)
    forbidden: tuple[Hashable, ...] = field(default=(), converter=_as_tuple, kw_only=True)
    budget: float | None = field(default=None, kw_only=True)
    prices: Any = field(default=None, kw_only=True)
    outliers: float = field(default=0, kw_only=True)
    element_weights: Any = field(default=None, kw_only=True)
    overlap: Overlap = field(default=KeepHighest(), kw_only=True)
    model: Model = field(init=False)
    weights: Floats = field(init=False)
    """`element_weights` as an array."""

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.system, SetSystem):
            raise TypeError(
                f"a Problem needs a SetSystem, not a {type(self.system).__name__}; "
                "see SetSystem.from_sets and SetSystem.from_matrix"
            )
        self._compile(None)

    def replace(self, **options: Any) -> Self:
        """The same problem with some options changed. The sets are not read again."""
        changed = copy(self)
        for name, value in options.items():
            if name != "k" and name not in Options.__annotations__:
                raise TypeError(f"{name!r} is not an option of Problem")
            is_set_list = getattr(fields(Problem), name).converter
            object.__setattr__(changed, name, _as_tuple(value) if is_set_list else value)
        changed._compile(self.model.rows)
        return changed

    def evaluate(self, plan: Iterable[Hashable] | Result) -> Result:
        """Score any choice of sets. One that breaks an option has the status "infeasible", and a note."""
        return explain(self, self.indices(plan, "the plan"))

    def indices(self, plan: Iterable[Hashable] | Result, what: str) -> Indices:
        if isinstance(plan, Result):
            if plan.problem.system is self.system:
                return plan.chosen.copy()
            plan = plan.names
        return self.model.sets.positions(plan, what)

    def in_own_terms(self, utility: Any) -> Any:
        """A utility as this problem reports it: negated, if it is a cost problem."""
        return 0.0 - utility if self.system.is_cost else utility

    def __repr__(self) -> str:
        model = self.model
        count = f", k={self.k}" if self.k else f", max_sets={self.max_sets}" if self.max_sets else ""
        sizes = f"{model.sets.count(model.n_sets)}, {model.elements.count(model.n_elements)}"
        return f"{type(self).__name__}({sizes}{count})"

    def _compile(self, rows: Rows | None) -> None:
        sets, elements = self.system.axes()
        floor = elements.align(self.system.floor, "floor", default=0.0)
        if not floor.max() < np.inf:
            raise ValueError("a floor must be a finite number or -inf")
        weights = elements.amounts(
            1.0 if self.element_weights is None else self.element_weights, "element_weights"
        )
        cost = sets.amounts(self.system.generality, "generality", default=0.0)
        forced, allowed = self._forced_and_allowed(sets)
        min_sets, max_sets = self._size_limits(len(forced), int(allowed.sum()), sets.noun)
        outliers, scale = self._outliers(weights), self._overlap_scale(floor)
        prices, budget = self._prices_and_budget(sets)
        rows = rows or Rows(self.system, floor, sets, elements)
        if scale != 1:
            cost -= (1 - scale) * rows.gains(floor, weights, np.arange(sets.size))
        model = Model(
            rows=rows,
            sets=sets,
            elements=elements,
            floor=floor,
            mass=scale * weights,
            cost=cost,
            outliers=outliers,
            min_sets=min_sets,
            max_sets=max_sets,
            forced=forced,
            allowed=allowed,
            prices=prices,
            budget=budget,
            disjoint=isinstance(self.overlap, Disjoint),
            penalty=partial(_checked_penalty, self.overlap, self.system) if callable(self.overlap) else None,
        )
        object.__setattr__(self, "model", model)
        object.__setattr__(self, "weights", weights)

    def _forced_and_allowed(self, sets: Axis) -> tuple[Indices, Any]:
        forced = sets.positions(self.forced, "forced")
        allowed = np.ones(sets.size, bool)
        allowed[sets.positions(self.forbidden, "forbidden")] = False
        if not allowed[forced].all():
            raise ValueError(f"{sets.label(forced[~allowed[forced]][0])} is both forced and forbidden")
        return forced, allowed

    def _size_limits(self, n_forced: int, n_allowed: int, noun: str) -> tuple[int, int]:
        if self.k is not None and self.max_sets is not None:
            raise ValueError("give k (exactly) or max_sets (at most), not both")
        if self.k is None and self.max_sets is None:
            return 0, n_allowed
        name = "max_sets" if self.k is None else "k"
        limit = whole_number(getattr(self, name), name)
        if n_forced > limit:
            raise ValueError(f"{name} is {limit}, but {n_forced} {noun}s are forced, and {name} counts them")
        if self.k is None:
            return 0, min(limit, n_allowed)
        if limit > n_allowed:
            raise ValueError(f"k is {limit}, but there are only {n_allowed} {noun}s to choose from")
        return limit, limit

    def _outliers(self, weights: Floats) -> float:
        outliers = non_negative(self.outliers, "outliers")
        if self.element_weights is None and not outliers.is_integer():
            raise ValueError(f"outliers is a count of elements, so it cannot be {outliers:g}")
        if outliers and outliers >= weights.sum():
            raise ValueError(
                f"outliers is {outliers:g}, which leaves nothing of the {weights.sum():g} there are"
            )
        return outliers

    def _prices_and_budget(self, sets: Axis) -> tuple[Floats, float]:
        if (self.budget is None) != (self.prices is None):
            raise ValueError("budget and prices go together: give both or neither")
        if self.budget is None:
            return np.zeros(sets.size), np.inf
        return sets.amounts(self.prices, "prices"), non_negative(self.budget, "budget") * _BUDGET_SLACK

    def _overlap_scale(self, floor: Floats) -> float:
        """The share of the standard penalty that the model charges."""
        overlap = self.overlap
        if isinstance(overlap, type) or not (
            isinstance(overlap, KeepHighest | Disjoint) or callable(overlap)
        ):
            raise TypeError(f"overlap must be KeepHighest(), Disjoint() or a function, not {overlap!r}")
        if overlap != KeepHighest() and (floor.any() or self.outliers):
            raise ValueError("an overlap penalty other than KeepHighest(1) needs floors of 0 and no outliers")
        return (
            float(overlap.scale) if isinstance(overlap, KeepHighest) else float(isinstance(overlap, Disjoint))
        )


def _checked_penalty(overlap: OverlapFunction, system: SetSystem, chosen: Indices) -> float:
    chosen = np.sort(chosen)
    penalty = float(overlap(system, chosen))
    if not penalty >= 0:
        raise ValueError(
            f"an overlap function must not be negative or NaN, but gave {penalty} for {chosen.tolist()}"
        )
    return penalty
