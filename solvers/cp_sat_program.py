"""A menu as a CP-SAT program. It is a relaxation: rounding may flatter a choice, but never excludes one."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from pwsc.core.arrays import Indices
from pwsc.core.block import starts_of
from pwsc.core.model import Model
from pwsc.core.run import Run
from pwsc.core.trimming import kept_weights
from pwsc.solvers.cp_sat_losses import whole_losses
from pwsc.solvers.cp_sat_menu import Menu

_BUDGET_UNITS = 2**30


class Program:
    """A variable for each set, and one for each offer that counts the portions which take it."""

    def __init__(self, model: Model, menu: Menu, incumbent: float) -> None:
        self.model, self.menu = model, menu
        self.losses = whole_losses(model, menu, incumbent)
        self.cp = cp_model.CpModel()
        self.opened = [self.cp.new_bool_var("") for _ in menu.sets]
        self.taken: list[Any] = []

    def build(self, run: Run) -> bool:
        """Add the constraints and the objective; False if time ran out first."""
        menu, counts = self.menu, self.menu.portions.counts
        starts = starts_of(np.bincount(menu.element, minlength=len(counts)))
        for count, (first, last) in zip(counts.tolist(), pairwise(starts.tolist()), strict=True):
            if run.should_stop():
                return False
            if count:
                self._add_element(count, range(first, last))
        if self.model.outliers:
            left_out = [self.taken[offer] for offer in np.flatnonzero(menu.is_outlier)]
            self.cp.add_linear_constraint(cp_model.LinearExpr.sum(left_out), *menu.portions.left_out)
        self._add_options()
        if self.model.disjoint:
            self._forbid_overlap()
        costs = self.model.cost[menu.sets]
        losers = [opened if cost >= 0 else ~opened for opened, cost in zip(self.opened, costs, strict=True)]
        losses = [*self.losses.of_offer.tolist(), *self.losses.of_set.tolist()]
        self.cp.minimize(cp_model.LinearExpr.weighted_sum([*self.taken, *losers], losses))
        return True

    def exclude(self, chosen: Indices) -> None:
        flags = np.isin(self.menu.sets, chosen)
        self.cp.add_bool_or([~x if flag else x for x, flag in zip(self.opened, flags, strict=True)])

    def hint(self, chosen: Indices) -> None:
        model, menu, portions = self.model, self.menu, self.menu.portions
        values = model.values(model.rows.rank(chosen, 1))
        kept_mass = kept_weights(values, model.mass, model.outliers)[0][menu.element]
        kept = np.rint(kept_mass / portions.size[menu.element])
        left_out = portions.counts[menu.element] - kept
        taken = np.where(menu.is_outlier, left_out, kept * (menu.value == values[menu.element]))
        hints = np.concatenate([np.isin(menu.sets, chosen), taken]).astype(np.int64)
        self.cp.proto.solution_hint.vars.extend(range(len(hints)))
        self.cp.proto.solution_hint.values.extend(hints.tolist())

    def chosen(self, solution: Sequence[int]) -> Indices:
        return self.menu.sets[np.flatnonzero([solution[index] for index in range(len(self.opened))])]

    def _add_element(self, count: int, offers: range) -> None:
        menu = self.menu
        taken = [self.cp.new_int_var(0, count, "") for _ in offers]
        self.taken += taken
        for offer, variable in zip(offers, taken, strict=True):
            positions = menu.holders[menu.holder_starts[offer] : menu.holder_starts[offer + 1]]
            holders = [self.opened[position] for position in positions.tolist()]
            if holders and count == 1:
                self.cp.add_bool_or([~variable, *holders])
            elif holders:
                self.cp.add(variable <= count * cp_model.LinearExpr.sum(holders))
        self.cp.add_linear_constraint(cp_model.LinearExpr.sum(taken), count, count)

    def _add_options(self) -> None:
        model = self.model
        self.cp.add_linear_constraint(cp_model.LinearExpr.sum(self.opened), model.min_sets, model.max_sets)
        self.cp.add_bool_and([self.opened[at] for at in np.searchsorted(self.menu.sets, model.forced)])
        if model.budget < np.inf:
            prices = model.prices[self.menu.sets]
            unit = 2.0 ** np.frexp(model.budget)[1] / _BUDGET_UNITS
            limit = int(model.budget / unit) + 1
            whole = np.where(prices > model.budget, limit + 1, np.floor(prices / unit)).astype(np.int64)
            self.cp.add(cp_model.LinearExpr.weighted_sum(self.opened, whole.tolist()) <= limit)

    def _forbid_overlap(self) -> None:
        rows = self.model.rows.whole(self.menu.sets)
        holders = rows.row_of_entry()[np.argsort(rows.elements, kind="stable")]
        starts = starts_of(np.bincount(rows.elements, minlength=self.model.n_elements))
        for element in np.flatnonzero(self.model.mass):
            self.cp.add_at_most_one(
                [self.opened[at] for at in holders[starts[element] : starts[element + 1]]]
            )
