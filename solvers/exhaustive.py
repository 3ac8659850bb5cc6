"""Trying every allowed choice."""

from collections.abc import Iterator
from itertools import combinations, islice
from math import comb
from typing import ClassVar

import numpy as np
from attrs import frozen

from pwsc.core.arrays import Floats, Indices, whole_number
from pwsc.core.block import Block
from pwsc.core.compiled import kernel
from pwsc.core.model import Model
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.core.trimming import trimmed_sum
from pwsc.solvers.greedy import Greedy

# Counting stops here: the exact number could have a million digits.
_COUNTLESS = 10**18
# Reading this many weights takes as long as the fixed work of scoring one choice.
_WEIGHTS_PER_CHOICE = 2_000
# Under a penalty that the kernel cannot see, any choice may need the evaluator, and counts as this many.
_SLOW_CHOICE = 32
_BATCH = 4096


@frozen
class Exhaustive(Solver):
    """Score every choice. It is exact under any penalty, and only for tiny problems.

    Args:
        max_choices: Decline problems with more choices. A choice that is slow to score counts as several.
    """

    max_choices: int = 10_000_000
    gives_bound: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        whole_number(self.max_choices, "max_choices")

    def n_choices(self, problem: Problem) -> int:
        """How many choices `solve` would score, up to 10**18."""
        n_optional, count = len(problem.model.optional()), 0
        for size in _sizes(problem.model):
            count += comb(n_optional, min(size, n_optional - size, 64))
            if count >= _COUNTLESS:
                return _COUNTLESS
        return count

    def declines(self, problem: Problem) -> list[str]:
        model, count = problem.model, self.n_choices(problem)
        limit = max(1, self.max_choices // _work_per_choice(model))
        if count <= limit:
            return []
        counted = f"{count:,}" if count < _COUNTLESS else "over 10^18"
        return [f"there are {counted} choices, and on a problem like this it tries at most {limit:,}"]

    def solve(self, problem: Problem, run: Run) -> None:
        if run.is_timed:
            Greedy().solve(problem, run)
        for choices in _batches(problem.model):
            scores = _scores_without_penalty(problem.model, choices)
            for index in np.lexsort(-scores.T[::-1]):
                if tuple(scores[index]) <= run.score:
                    break
                if run.should_stop():
                    return
                run.offer(choices[index])
            if run.should_stop():
                return
        run.tighten(run.incumbent)


def _sizes(model: Model) -> range:
    """How many sets may join the forced ones."""
    left_to_spend = model.budget - model.prices[model.forced].sum()
    spent = np.cumsum(np.sort(model.prices[model.optional()]))
    affordable = int((spent <= left_to_spend + 1e-9 * model.budget).sum())
    n_forced = len(model.forced)
    return range(max(0, model.min_sets - n_forced), min(model.max_sets - n_forced, affordable) + 1)


def _work_per_choice(model: Model) -> int:
    n_chosen = len(model.forced) + max(_sizes(model), default=0)
    n_weights = model.n_elements + n_chosen * model.rows.mean_set_size
    return int(n_weights / _WEIGHTS_PER_CHOICE) + (_SLOW_CHOICE if model.penalty or model.disjoint else 1)


def _batches(model: Model) -> Iterator[Indices]:
    """Every choice within the budget, as the rows of small arrays."""
    optional, length = model.optional().tolist(), max(1, _BATCH // _work_per_choice(model))
    for size in _sizes(model):
        extras = combinations(optional, size)
        while batch := list(islice(extras, length)):
            forced = np.tile(model.forced, (len(batch), 1))
            choices = np.sort(np.hstack([forced, np.array(batch, np.int64)]))
            yield choices[model.prices[choices].sum(axis=1) <= model.budget]


def _scores_without_penalty(model: Model, choices: Indices) -> Floats:
    """A row per choice that its true `Score` cannot exceed, so that few choices need the slow evaluator."""
    sets, positions = np.unique(choices, return_inverse=True)
    scores, scratch = np.empty((len(choices), 2)), np.empty((3, model.n_elements))
    rows = model.rows.above(model.floor, sets)
    _score_each(
        rows, positions.reshape(choices.shape), model.floor, model.mass, model.outliers, scratch, scores
    )
    scores[:, 1] -= model.cost[choices].sum(axis=1)
    return scores


@kernel
def _score_each(
    rows: Block,
    choices: Indices,
    floor: Floats,
    mass: Floats,
    outliers: float,
    scratch: Floats,
    scores: Floats,
) -> None:
    values = scratch[2]
    for index in range(len(choices)):
        for element in range(len(values)):
            values[element] = floor[element]
        for row in choices[index]:
            for entry in range(rows.starts[row], rows.starts[row + 1]):
                values[rows.elements[entry]] = max(values[rows.elements[entry]], rows.weights[entry])
        unserved, total, _ = trimmed_sum(values, mass, outliers, scratch)
        scores[index, 0], scores[index, 1] = -unserved, total
