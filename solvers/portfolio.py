"""Running the bound, the search tree and the heuristics together, each feeding the others."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias

import numpy as np

from pwsc.core.run import Run
from pwsc.core.threads import thread_count
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.annealing import Annealer
from pwsc.solvers.bounding import Relaxed, Root
from pwsc.solvers.descent import descend
from pwsc.solvers.diving import Diver
from pwsc.solvers.search_tree import SearchTree
from pwsc.solvers.working_set import highest

Turn: TypeAlias = tuple[Callable[[Allowance], None], float]
"""A task and the work that it gets."""

_FIRST_ROUND, _LARGEST_ROUND, _ROUND_GROWTH = 2e6, 1e9, 1.5
_LEAST_THREADED_ROUND = 2e7
_POOL_PER_CHOSEN_SET, _SMALLEST_POOL = 8, 200


class Portfolio:
    """Descend, bound, then take turns at branching, diving and annealing, in rounds that grow.

    Under a time limit the turns run on two threads. Without one they run in a fixed order, so that the
    answer can be repeated.
    """

    def __init__(self, run: Run, tree_share: float) -> None:
        self.run, self.tree_share = run, tree_share
        with run.time_share(0.4):
            self.annealer = Annealer(descend(run))
        self.root = Root(run)
        self._tree: SearchTree | None = None
        self._divers: list[Diver] = []
        self._planned_gap, self._round = np.inf, 0.0

    def advance(self, work: float) -> None:
        """Go on for this much work, or until the run should stop."""
        run, total = self.run, Allowance(self.run, work)
        if self._round == 0 and self.root.has_time():
            self._tighten_root(Allowance(run, 0.7 * work, time_share=0.5), total)
            self._round = max(_FIRST_ROUND, total.spent / 2)
        while not total.is_over():
            if not self.root.is_settled:
                self._tighten_root(Allowance(run, min(self._round, total.left) / 2, time_share=0.3), total)
            self._replan(total)
            self._take_turns(min(self._round, total.left), total)
            self._round = min(_ROUND_GROWTH * self._round, _LARGEST_ROUND)

    def _tighten_root(self, allowance: Allowance, total: Allowance) -> None:
        """A better incumbent sharpens the steps, so now and then one is sought near the relaxed choice."""
        root, rounds, is_last = self.root, 0, False
        while not is_last:
            root.advance(allowance)
            rounds, is_last = rounds + 1, root.is_settled or allowance.is_over()
            if root.relaxed and (is_last or rounds.bit_count() == 1) and not self.run.should_stop():
                self._polish(root.relaxed, allowance)
        total.spend(allowance.spent)

    def _polish(self, relaxed: Relaxed, allowance: Allowance) -> None:
        candidate, search = relaxed.relaxation.candidate(relaxed.outcome), self.annealer.incumbent.search
        if relaxed.outcome.candidate_utility > self.run.incumbent:
            self.run.offer(candidate)
        if search is None or not search.holds(candidate).all():
            self._focus_annealer(relaxed, 2.0)
        self.annealer.polish(candidate, allowance)

    def _focus_annealer(self, relaxed: Relaxed, factor: float) -> None:
        incumbent, promise = self.annealer.incumbent, relaxed.promise()
        size = max(int(factor * _POOL_PER_CHOSEN_SET * len(incumbent.chosen)), _SMALLEST_POOL)
        if size < len(promise) or incumbent.search is None or len(incumbent.search.sets) < len(promise):
            incumbent.focus(
                relaxed.relaxation.sets[highest(promise, min(size, int((promise > -np.inf).sum())))]
            )

    def _replan(self, total: Allowance) -> None:
        """Start afresh from the root once its gap has halved: far more sets are then ruled out."""
        root, run = self.root, self.run
        if root.relaxed is None or run.should_stop():
            return
        if self._tree:
            if not root.relaxed.node.bound - run.incumbent < self._planned_gap / 2:
                return
            root.advance(total)
        relaxation, node, _ = root.relaxed
        self._planned_gap = node.bound - run.incumbent
        self._tree, self._divers = SearchTree(relaxation.twin(), node), []

    def _take_turns(self, work: float, total: Allowance) -> None:
        relaxed, tree = self.root.relaxed, self._tree
        if relaxed is None or tree is None:
            self._in_order([(self.annealer.improve, work)], total)
            return

        def anneal(allowance: Allowance) -> None:
            self._focus_annealer(relaxed, 2 ** self.run.rng.uniform(-1, 1))
            self.annealer.improve(allowance)

        while len(self._divers) < 2:
            self._divers.append(Diver(relaxed, self.run.rng.spawn(1)[0]))
        first, second = self._divers
        branching, rest = (tree.explore, work * self.tree_share), work * (1 - self.tree_share)
        if self.run.is_timed and work > _LEAST_THREADED_ROUND and thread_count() > 1:
            improving = [(anneal, work / 2), (second.improve, work / 2)]
            self._side_by_side([branching, (first.improve, rest)], improving, total)
        else:
            self._in_order([branching, (first.improve, rest / 2), (anneal, rest / 2)], total)

    def _in_order(self, turns: Sequence[Turn], total: Allowance) -> None:
        for number, (task, work) in enumerate(turns):
            if not total.is_over():
                allowance = Allowance(self.run, work, time_share=1 / (len(turns) - number))
                task(allowance)
                total.spend(allowance.spent)

    def _side_by_side(self, mine: Sequence[Turn], theirs: Sequence[Turn], total: Allowance) -> None:
        with ThreadPoolExecutor(1) as executor:
            other = executor.submit(self._in_order, theirs, total)
            try:
                self._in_order(mine, total)
                other.result()
            except BaseException:
                self.run.stop()
                raise
