"""The Lagrangian relaxation of a working set, and the nodes of a search tree over it."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np
from attrs import define, evolve

from pwsc.core.arrays import AnyArray, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.model import Model
from pwsc.solvers import dual_kernels as dual
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.columns import narrowed, sorted_columns
from pwsc.solvers.dual_kernels import FREE, IN, OUT, Arrays, refine
from pwsc.solvers.selection import Selection

_NARROWING_SHARE = 0.7
_LARGEST_TOLERANCE = 5e-10


def rounding_share(model: Model, n_sets: int) -> float:
    """The most by which float64 sums over the elements or the chosen sets can be off, relatively."""
    return (model.n_elements + min(model.max_sets, n_sets) + 16) * float(np.finfo(float).eps)


class Pace(NamedTuple):
    iterations: int
    patience: int
    """Iterations without a better bound before the step shrinks."""


class Outcome(NamedTuple):
    bound: float
    step: float
    n_free: int
    candidate_size: int
    candidate_utility: float
    work: int


@define(eq=False)
class Node:
    """Decisions on the sets of a relaxation, with the state of the subgradient method under them."""

    status: AnyArray
    level: Floats
    momentum: Floats
    usage: Floats
    columns: Block
    n_in_columns: int
    """How many sets were free when `columns` was narrowed."""
    n_free: int
    bound: float = np.inf
    step: float = 0.5

    def copy(self) -> "Node":
        return evolve(
            self,
            status=self.status.copy(),
            level=self.level.copy(),
            momentum=self.momentum.copy(),
            usage=self.usage.copy(),
        )


class Relaxation:
    """The model with each floor raised to `level`. Its bounds hold for the choices among `sets`."""

    def __init__(self, model: Model, sets: Indices, rows: Block, level: Floats, cost: Floats) -> None:
        self.model, self.sets = model, sets
        floor, size = np.maximum(level, model.floor), len(sets)
        elements, set_data = np.zeros((8, model.n_elements)), np.zeros((5, size))
        elements[dual.MASS], elements[dual.FLOOR] = model.mass, floor
        set_data[dual.COST], set_data[dual.PRICE] = cost, model.prices[sets]
        self.problem = Arrays(
            model.min_sets,
            model.max_sets,
            model.budget,
            model.outliers,
            model.disjoint,
            rounding_share(model, size),
            rows,
            elements,
            set_data,
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.empty((2, model.n_elements if model.outliers else 0)),
        )
        self._space = _selection_space(size)
        self.columns = sorted_columns(rows, model.n_elements)
        figures = np.concatenate([model.mass, floor, cost, [model.outliers]])
        self.is_integral = not model.penalty and _is_whole(figures) and _is_whole(rows.weights)
        lowest = min(rows.weights.min(initial=0.0), floor[floor > -np.inf].min(initial=0.0))
        self.hopeless = 1.01 * float(lowest * model.mass.sum() - cost[cost > 0].sum()) - 1e-300
        """Below the utility of every feasible choice."""

    @classmethod
    def of(cls, model: Model, sets: Indices, level: Floats) -> "Relaxation":
        return cls(model, sets, model.rows.above(level, sets), level, model.cost[sets])

    def twin(self) -> "Relaxation":
        """The same relaxation with working space of its own, for another thread."""
        twin, problem = copy(self), self.problem
        spaces = ("elements", "sets", "free", "candidate", "scratch")
        twin.problem = problem._replace(**{name: getattr(problem, name).copy() for name in spaces})
        twin._space = _selection_space(len(self.sets))
        return twin

    def root(self, level: Floats) -> Node:
        status = np.full(len(self.sets), FREE, np.int8)
        status[np.searchsorted(self.sets, self.model.forced)] = IN
        size = len(status)
        return Node(status, level.copy(), np.zeros((2, len(level))), np.zeros(size), self.columns, size, size)

    def cutoff(self, incumbent: float) -> float:
        """Bounds up to this hold nothing better than `incumbent`, rounding errors aside."""
        if incumbent == -np.inf:
            return -np.finfo(float).max if self.model.penalty else self.hopeless
        cutoff = incumbent + abs(incumbent) * min(max(32 * self.problem.rounding, 1e-12), _LARGEST_TOLERANCE)
        return (
            max(cutoff, math.nextafter(math.floor(incumbent) + 1, -math.inf)) if self.is_integral else cutoff
        )

    def rounded(self, bound: float) -> float:
        return float(np.floor(bound)) if self.is_integral else bound

    def refine(self, node: Node, pace: Pace, incumbent: float, allowance: Allowance) -> Outcome:
        """Lower the node's bound, to -inf if it holds nothing better, and fix the sets that it decides."""
        cutoff, target = self.cutoff(incumbent), incumbent
        if incumbent == -np.inf:
            target = 1.1 * self.hopeless if self.hopeless < -1e-299 else -1.0
        state = (node.columns, node.status, node.level, node.momentum, node.usage, node.step)
        outcome = Outcome(*refine(self.problem, self._space, *state, *pace, target, cutoff))
        allowance.spend(outcome.work)
        node.bound = min(node.bound, outcome.bound) if min(node.bound, outcome.bound) > cutoff else -np.inf
        node.step, node.n_free = outcome.step, outcome.n_free
        if 0 < node.n_free < _NARROWING_SHARE * node.n_in_columns:
            allowance.spend(2 * len(node.columns.weights))
            self.narrow(node, self.problem.elements[dual.BASE])
        return outcome

    def visit(self, node: Node, pace: Pace, step: float, allowance: Allowance) -> bool:
        """Refine a node of a search and offer what it finds. Returns whether it may still hold better."""
        run = allowance.run
        if node.bound <= self.cutoff(run.incumbent):
            return False
        node.step = step
        outcome = self.refine(node, pace, run.incumbent, allowance)
        if node.bound == -np.inf:
            return False
        if node.n_free == 0:
            run.offer(self.sets[node.status == IN])
        elif outcome.candidate_utility > self.cutoff(run.incumbent):
            run.offer(self.candidate(outcome))
        return node.n_free > 0

    def narrow(self, node: Node, base: Floats | None = None) -> None:
        """Shorten the node's columns to the free sets, and to entries above `base`."""
        # Disjointness is propagated through the columns, so they must then keep the sets that are in.
        if not self.model.disjoint:
            is_free = node.status == FREE
            node.columns = narrowed(node.columns, is_free, self.model.floor if base is None else base)
            node.n_in_columns = int(is_free.sum())

    def candidate(self, outcome: Outcome) -> Indices:
        """The sets that the relaxation picked at its best bound in the last `refine`."""
        return self.sets[self.problem.candidate[: outcome.candidate_size]]

    @property
    def gross_gains(self) -> Floats:
        """After `refine`: each free set's gain at the last levels, before its cost."""
        return np.asarray(self.problem.sets[dual.GROSS_GAIN])

    def bounds_if_chosen(self, node: Node) -> Floats:
        """After `refine`: for each set, the bound on the node's choices that hold it."""
        undecided = np.where(node.status == OUT, -np.inf, self.problem.sets[dual.IF_IN])
        return np.where(node.status == IN, np.inf, undecided)


def _selection_space(size: int) -> Selection:
    gains, prices, net_gains = np.zeros((3, size))
    picks, n_picks = np.empty((3, size), np.int64), np.zeros(3, np.int64)
    return Selection(gains, prices, net_gains, picks, n_picks, np.ones(size), np.empty((2, size)))


def _is_whole(values: Floats) -> bool:
    return bool((values[:64] == np.floor(values[:64])).all() and (values == np.floor(values)).all())
