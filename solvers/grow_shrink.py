"""The search of Bothe and Horváth (2016)."""

import math

import numpy as np
from attrs import frozen

from pwsc.core.arrays import Indices, non_negative, whole_number
from pwsc.core.model import Model, Score
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.core.threads import slices
from pwsc.solvers.greedy import Greedy
from pwsc.solvers.subset_order import SubsetOrder


@frozen
class GrowShrink(Solver):
    """From a greedy choice, grow each set to its best superset, then resize a few at random; and repeat.

    No move carries a set to another region, so `LocalSearch` usually does better. Where no set lies within
    another, as in a p-median problem, the answer is the greedy one.

    Args:
        patience: Stop after this many rounds in a row without a gain.
        max_rounds: Stop after this many rounds in any case.
        sideways: The probability of keeping a random change that leaves the utility as it was.
        may_overlap: Whether a set may grow onto elements that another chosen set holds.
    """

    patience: int = 30
    max_rounds: int = 1000
    sideways: float = 0.5
    may_overlap: bool = True

    def __attrs_post_init__(self) -> None:
        whole_number(self.patience, "patience")
        whole_number(self.max_rounds, "max_rounds", minimum=0)
        if non_negative(self.sideways, "sideways") > 1:
            raise ValueError(f"sideways is a probability, so it cannot be {self.sideways}")

    def solve(self, problem: Problem, run: Run) -> None:
        if not run.has_solution:
            Greedy().solve(problem, run)
        if run.best is None:
            return
        walk, idle_rounds = _Walk(self, problem, run, run.best), 0
        for _ in range(self.max_rounds):
            if idle_rounds == self.patience or run.should_stop():
                return
            walk.grow()
            walk.resize_at_random()
            idle_rounds = 0 if run.offer(walk.chosen) else idle_rounds + 1


class _Walk:
    def __init__(self, settings: GrowShrink, problem: Problem, run: Run, chosen: Indices) -> None:
        self.settings, self.model, self.run = settings, problem.model, run
        self.order = SubsetOrder(problem, run.should_stop)
        self.chosen, self.score = chosen, self.model.score(chosen)
        self._movable = np.flatnonzero(~np.isin(chosen, self.model.forced))
        self._fully_grown: Indices | None = None

    def grow(self) -> None:
        if self.chosen is self._fully_grown:
            return
        self._fully_grown = self.chosen
        for position in self._movable.tolist():
            if not self.run.should_stop():
                self._grow_one(position)

    def resize_at_random(self) -> None:
        rng, changed = self.run.rng, self.chosen.copy()
        count = rng.integers(math.ceil(math.log2(len(self._movable) + 1)) or 1) + 1
        for position in rng.permutation(self._movable)[:count].tolist():
            substitutes = np.setdiff1d(self.order.neighbours(int(changed[position])), changed)
            if len(substitutes):
                changed[position] = rng.choice(substitutes)
        if np.array_equal(changed, self.chosen) or self.model.violation(changed):
            return
        score = self.model.score(changed)
        if score > self.score or (_ties(score, self.score) and rng.random() < self.settings.sideways):
            self.chosen, self.score = changed, score

    def _grow_one(self, position: int) -> None:
        model, current = self.model, int(self.chosen[position])
        supersets = np.setdiff1d(self.order.relatives(current, larger=True), self.chosen)
        if len(supersets) == 0:
            return
        others = model.rows.rank(np.delete(self.chosen, position), 1)
        if not self.settings.may_overlap:
            supersets = _keeping_clear(model, supersets, current, others.owner)
        without = model.values(others)
        for part in slices(len(supersets), model.rows.chunk_size):
            block = model.rows.above(without, supersets[part])
            for row, superset in enumerate(supersets[part].tolist()):
                if self.run.should_stop():
                    return
                changed, values = self.chosen.copy(), without.copy()
                elements, weights = block.row(row)
                changed[position], values[elements] = superset, weights
                score = model.score_values(values, changed)
                if score > self.score and not model.violation(changed):
                    self.chosen, self.score = changed, score


def _keeping_clear(model: Model, supersets: Indices, current: int, owners: Indices) -> Indices:
    """The supersets that add no element which has an owner."""
    level = np.where(owners >= 0, -np.inf, np.inf)
    level[model.rows.whole(np.array([current])).elements] = np.inf
    return np.concatenate(
        model.rows.scan(level, supersets, lambda block, sets: sets[np.diff(block.starts) == 0])
    )


def _ties(first: Score, second: Score) -> bool:
    return first.served == second.served and math.isclose(first.utility, second.utility, rel_tol=1e-12)
