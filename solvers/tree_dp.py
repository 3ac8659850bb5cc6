"""The tree DP as a solver: which tree, which tables, and what becomes of their answer."""

from typing import Any, NamedTuple

import numpy as np
from attrs import field, frozen

from pwsc.core.arrays import Floats, Indices, non_negative
from pwsc.core.memory import memory_shortage
from pwsc.core.model import Model
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.core.spanning_tree import best_members, spanning_tree
from pwsc.solvers.greedy import greedy_choices
from pwsc.solvers.tree_layout import Layout, checked_parents, element_indices, lay_out
from pwsc.solvers.tree_partition import COSTS_AT_ONCE, TreePartitions, table_limits

_PRICES_TRIED = 8
_STEPS_TO_READ_A_COST = 20


@frozen(eq=False)
class TreeDP(Solver):
    """Cut a tree over the elements into connected parts, each served by one set, at least cost.

    The sets of the best partition are filled up to k and scored as any other choice. They are optimal if
    the optimal clusters are subtrees, as well-separated ones are in the minimum spanning tree.

    Args:
        tree: An array of parents (-1 at the root) or a networkx tree. The default is `system.tree()`, or
            else a tree derived from the sets.
        anchored: Whether a set's home element must lie in its part. By default it must if the system has
            a `home`; where it has none, a set's home is its member of highest weight.
        max_steps: Decline a problem that is estimated to take more. Some billions run in a second.
    """

    tree: Any = field(default=None, repr=False)
    anchored: bool | None = None
    max_steps: float = field(default=1e11)

    def __attrs_post_init__(self) -> None:
        non_negative(self.max_steps, "max_steps")

    def declines(self, problem: Problem) -> list[str]:
        model = problem.model
        unsupported = {
            "it takes no money budget": model.budget < np.inf,
            "it takes no forced sets": len(model.forced) > 0,
            "it takes no overlap penalty but KeepHighest": model.disjoint or model.penalty is not None,
        }
        reasons = [reason for reason, applies in unsupported.items() if applies]
        if excess := _size(model, self._budget(model)).excess(self.max_steps):
            reasons.append(excess)
        return reasons

    def solve(self, problem: Problem, run: Run) -> None:
        model = problem.model
        if model.max_sets > 0:
            layout, homes = self._layout_and_homes(problem, run)
            if (budget := self._budget(model)) == model.outliers:
                _offer_partitions(TreePartitions(model, layout, homes, model.floor, budget), run)
            else:
                _search_price(layout, homes, run)
        if not run.has_solution:
            run.offer(_filled_up([], run))

    def _budget(self, model: Model) -> int:
        """The outlier budget that the tables count: all of it, or none if a price must stand in for it."""
        budget = int(model.outliers)
        is_whole = budget == model.outliers and not (model.mass % 1).any()
        if not is_whole:
            return 0
        counted = _size(model, budget)
        is_cheap = counted.steps <= max(self.max_steps / 4, _size(model, 0).steps)
        return budget if is_cheap and not counted.excess(np.inf) else 0

    def _layout_and_homes(self, problem: Problem, run: Run) -> tuple[Layout, Indices | None]:
        model, system = problem.model, problem.system
        tree = system.tree() if self.tree is None else self.tree
        anchored = system.home is not None if self.anchored is None else self.anchored
        homes = None
        if anchored or tree is None:
            homes = (
                best_members(model.rows, run.should_stop)
                if system.home is None
                else element_indices(system.home, model.n_sets, "home", 0, model.elements)
            )
            tree = spanning_tree(model.rows, homes, run.should_stop) if tree is None else tree
        return lay_out(checked_parents(tree, model.elements)), homes if anchored else None


class _Size(NamedTuple):
    what: str
    steps: float
    n_bytes: float

    def excess(self, max_steps: float) -> str | None:
        shortage = memory_shortage(self.n_bytes, self.what)
        if shortage or self.steps <= max_steps:
            return shortage
        return (
            f"{self.what} needs about {self.n_bytes / 1e9:,.1f} GB of memory and {self.steps:.1e} steps, "
            f"and max_steps is {max_steps:.1e}"
        )


def _size(model: Model, budget: int) -> _Size:
    n_sets, n_elements = int(model.allowed.sum()), model.n_elements
    n_parts, n_budgets = table_limits(model, budget)
    cells = float(n_parts) * n_budgets
    n_runs = 1 if budget == model.outliers else _PRICES_TRIED
    steps = n_runs * n_elements * n_sets * (_STEPS_TO_READ_A_COST + cells * (2 + min(n_parts, n_budgets)))
    open_tables = 8 * cells * n_sets * (3 + np.log2(n_elements))
    finished_tables = n_elements * (48 * cells + n_sets / 8)
    what = f"its table of {n_elements:,} elements x {n_sets:,} sets x {cells:,.0f} counts"
    return _Size(what, steps, open_tables + finished_tables + 8 * min(COSTS_AT_ONCE, n_sets * n_elements))


def _offer_partitions(partitions: TreePartitions, run: Run) -> Indices | None:
    """Gives the choice that came of the best partition."""
    choices = [_filled_up(partition.sets, run) for partition in partitions.solve(run.should_stop)]
    for chosen in choices:
        run.offer(chosen)
    return choices[0] if choices else None


def _search_price(layout: Layout, homes: Indices | None, run: Run) -> None:
    """In place of a budget, let every element fall back on one value, and look for the one that drops enough.

    The next value tried is the worst that the last answer keeps, or the middle of what is still open.
    """
    model = run.problem.model
    low, high, level = -np.inf, np.inf, _worst_kept(model, _filled_up([], run))
    for _ in range(_PRICES_TRIED):
        floor: Floats = np.maximum(model.floor, level)
        chosen = _offer_partitions(TreePartitions(model, layout, homes, floor, 0), run)
        if chosen is None or (worst := _worst_kept(model, chosen)) == level:
            return
        low, high = (low, level) if worst < level else (level, high)
        level = worst if low < worst < high else (low + high) / 2


def _worst_kept(model: Model, chosen: Indices) -> float:
    values = model.values(model.rows.rank(chosen, 1))
    return max(model.trim(values)[2], float(values[np.isfinite(values)].min(initial=0.0)))


def _filled_up(sets: Any, run: Run) -> Indices:
    model = run.problem.model
    return max(greedy_choices(model, run, np.unique(np.asarray(sets, np.int64))), key=model.score)
