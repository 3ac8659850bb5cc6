"""The Lagrangian bound of a whole problem."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import Block
from pwsc.core.model import Model
from pwsc.core.run import Run
from pwsc.core.threads import slices
from pwsc.solvers.allowance import CALL_OVERHEAD, Allowance
from pwsc.solvers.dual_kernels import OUT
from pwsc.solvers.relaxation import Node, Outcome, Pace, Relaxation, rounding_share
from pwsc.solvers.working_set import cut_level, highest, how_many_fit

_BLOCK_ENTRIES = 9_000_000
_COMFORTABLE_ENTRIES = 1_500_000
_CORE_ENTRIES = 2_000_000
_DEPTHS = (8, 4, 2)
_WORK_PER_CALL = 5e7
_PACE = Pace(iterations=50, patience=7)
_LOOK = Pace(iterations=1, patience=1)
_SMALL_STEP, _SMALLEST_STEP = 0.05, 1e-3
# The share of the gap that a round of steps must close to be worth another.
_CRAWL = 0.005
_WORK_PER_ENTRY, _LEAST_WORK, _MOST_WORK = 200, 30 * CALL_OVERHEAD, 1.2e9


class Dual(NamedTuple):
    """A bound, with what it says about choices that beat the incumbent: they use only `sets`."""

    level: Floats
    bound: float
    sets: Indices
    bound_if_chosen: Floats


class Relaxed(NamedTuple):
    """A relaxation of all sets that are not ruled out, with its root node and how that last fared."""

    relaxation: Relaxation
    node: Node
    outcome: Outcome

    def promise(self) -> Floats:
        """For each set, how likely it is to be in a better choice; -inf if it cannot be."""
        bounds = self.relaxation.bounds_if_chosen(self.node)
        return np.where((self.node.usage > 0.01) & (bounds > -np.inf), np.inf, bounds)


def certify_answer(run: Run) -> None:
    """Report a bound, for an effort in proportion to the problem."""
    entries = run.problem.model.n_entries
    work = max(float(np.clip(_WORK_PER_ENTRY * entries, _LEAST_WORK, _MOST_WORK)), min(5 * entries, 1e10))
    Root(run).tighten(Allowance(run, np.inf if run.is_timed else work))


def tighten_bound(run: Run) -> Dual:
    """Report a bound, and return it with the sets that it leaves."""
    root = Root(run)
    root.tighten(Allowance(run, 3 * _MOST_WORK, time_share=0.3))
    dual = root.price(root.level, Allowance(run))
    return dual or Dual(root.level, np.inf, root.sets, np.full(len(root.sets), np.inf))


class Root:
    """The bound before any branching.

    If the sets that are not ruled out fit in memory, `relaxed` holds them.
    Until then the levels are tuned on the most promising sets, and all are priced now and then.
    """

    def __init__(self, run: Run) -> None:
        self.run, self.model = run, run.problem.model
        self.sets = self.model.candidates()
        self._chosen = self.model.forced if run.best is None else run.best
        self.relaxed: Relaxed | None = None
        self._priced: Dual | None = None
        self._core, self._trust = self._chosen, 1.0
        self._cut, self._is_crawling = self.model.floor, False

    @cached_property
    def level(self) -> Floats:
        return _first_level(self.model, self._chosen)

    @property
    def is_settled(self) -> bool:
        """Whether more steps would hardly lower the bound."""
        if self.relaxed is None:
            return self._trust < _SMALLEST_STEP
        node = self.relaxed.node
        return self._is_crawling or node.step < _SMALLEST_STEP or node.bound == -np.inf or node.n_free == 0

    def has_time(self) -> bool:
        """A small problem gets a first bound even when time is up."""
        return self.run.seconds_left() > 0 or self.model.n_entries <= _COMFORTABLE_ENTRIES

    def tighten(self, allowance: Allowance) -> None:
        if self.has_time():
            self.advance(allowance)
        while not (self.is_settled or allowance.is_over()):
            self.advance(allowance)

    def advance(self, allowance: Allowance) -> None:
        if self.relaxed:
            relaxation, node, _ = self.relaxed
        elif built := self._build(allowance):
            relaxation, node = built, built.root(self.level)
        else:
            self._tune_on_core(allowance)
            return
        before = node.bound
        self.relaxed = Relaxed(relaxation, node, self._descend(relaxation, node, allowance))
        gap = node.bound - self.run.incumbent
        self._is_crawling = node.step < _SMALL_STEP and before - node.bound < _CRAWL * gap
        self.level = node.level
        self.run.tighten(relaxation.rounded(node.bound))

    def price(self, level: Floats, allowance: Allowance) -> Dual | None:
        """The bound at `level` from the gains of all sets that are left; None if time runs out."""
        model, sets = self.model, self.sets
        level = np.maximum(level, model.trim(level)[2])
        gains = np.empty(len(sets))
        for part in slices(len(sets), model.rows.batch_size):
            if part.start and self.run.seconds_left() == 0:
                return None
            self.run.should_stop()
            gains[part] = model.rows.gains(level, model.mass, sets[part])
        allowance.spend(len(sets) * model.rows.mean_set_size / 2)
        # At a fixed level, the relaxation is that of empty sets which earn their gains.
        slack = rounding_share(model, len(sets)) * (gains + np.abs(model.cost[sets]))
        empty = Block.of(np.zeros(len(sets) + 1), [], [])
        relaxation = Relaxation(model, sets, empty, level, model.cost[sets] - gains - slack)
        relaxation.is_integral = False
        node = relaxation.root(level)
        outcome = relaxation.refine(node, _LOOK, self.run.incumbent, allowance)
        self.run.tighten(node.bound)
        is_left = (node.status != OUT) & ((node.bound > -np.inf) | np.isin(sets, model.forced))
        return Dual(
            level,
            outcome.bound,
            sets[is_left],
            np.minimum(relaxation.bounds_if_chosen(node), outcome.bound)[is_left],
        )

    def _build(self, allowance: Allowance) -> Relaxation | None:
        """The relaxation of all sets that are left, with the deepest cut that fits."""
        model, sets = self.model, self.sets
        ranking = model.rows.rank(self._chosen, _DEPTHS[0])
        for depth in _DEPTHS:
            self._cut = cut_level(model, ranking._replace(weights=ranking.weights[:, :depth]))
            room = _BLOCK_ENTRIES if depth == _DEPTHS[-1] else _COMFORTABLE_ENTRIES
            if how_many_fit(model, self._cut, sets, room) == len(sets):
                relaxation = Relaxation.of(model, sets, self._cut)
                allowance.spend(30 * len(relaxation.columns.weights))
                return relaxation
        return None

    def _descend(self, relaxation: Relaxation, node: Node, allowance: Allowance) -> Outcome:
        iterations = int(
            np.clip(_WORK_PER_CALL / (1 + len(node.columns.weights)), _PACE.patience + 2, _PACE.iterations)
        )
        return relaxation.refine(node, _PACE._replace(iterations=iterations), self.run.incumbent, allowance)

    def _tune_on_core(self, allowance: Allowance) -> None:
        model = self.model
        priced = self._priced = self._priced or self.price(self.level, allowance)
        if priced is None or allowance.is_over():
            return
        self.sets = priced.sets
        leaders = priced.sets[highest(priced.bound_if_chosen, len(priced.sets))]
        room = how_many_fit(model, self._cut, leaders[: max(1000, len(leaders) // 8)], _CORE_ENTRIES)
        room = max(room, model.min_sets)
        spread = self.run.rng.permutation(leaders)[: room // 2]
        core = np.unique(np.concatenate([self._chosen, self._core, leaders[:room], spread]))
        relaxation = Relaxation.of(model, core, self._cut)
        node = relaxation.root(priced.level)
        allowance.spend(30 * len(relaxation.columns.weights))
        for _ in range(3):
            if node.bound > -np.inf and not self.run.should_stop():
                self._descend(relaxation, node, allowance)
        self._core = core[highest(node.usage, room // 2)]
        trial = self.price(priced.level + self._trust * (node.level - priced.level), allowance)
        if trial is not None and trial.bound < priced.bound:
            self._priced, self.level, self.sets = trial, trial.level, trial.sets
            self._trust = min(1.0, 1.3 * self._trust)
        else:
            self._trust /= 2


def _first_level(model: Model, chosen: Indices) -> Floats:
    """Each element's value in `chosen`, less its share of its set's cost: finite, and at least the floor."""
    ranking = model.rows.rank(chosen, 1)
    values, is_served = model.values(ranking), ranking.owner >= 0
    load = np.bincount(ranking.owner[is_served], model.mass[is_served], len(chosen))
    shares = np.maximum(model.cost[chosen], 0.0) / np.where(load > 0, load, np.inf)
    values[is_served] -= shares[ranking.owner[is_served]]
    values[values == -np.inf] = values[values > -np.inf].min(initial=0.0)
    return np.maximum(values, model.floor)
