"""Running the bound, the search tree and the heuristics together, each feeding the others."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pwsc.core.run import Run
from pwsc.core.threads import thread_count
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.annealing import Annealer
from pwsc.solvers.bounding import Root
from pwsc.solvers.diving import Diver
from pwsc.solvers.dual_kernels import FREE, IN
from pwsc.solvers.local_search import descend
from pwsc.solvers.search_tree import SearchTree
from pwsc.solvers.working_set import highest

_FIRST_TOLERANCE = 1e-3
_FIRST_SLICE = 2e6
_LARGEST_SLICE = 1e9
_THREADED_SLICE = 2e7
POOL_FACTOR = 8


class Portfolio:
    """Descend, bound, then take turns at branching, diving and annealing, in slices that grow.

    Under a time limit the turns run on two threads. Without one they run in a fixed order, so that the
    answer can be repeated.
    """

    def __init__(self, run: Run, work: float, tree_share: float) -> None:
        self.run, self.total, self.tree_share = run, Allowance(run, work), tree_share
        self.tree: SearchTree | None = None
        self.divers: list[Diver] = []
        self._planned_gap = np.inf

    def solve(self) -> None:
        run, total = self.run, self.total
        with run.time_share(0.4):
            self.annealer = Annealer(descend(run, _FIRST_TOLERANCE))
        self.root = Root(run)
        self._tighten_root(Allowance(run, total.work / 2, time_share=0.5))
        work = min(max(_FIRST_SLICE, total.spent / 2), total.work / 2)
        while not total.is_over():
            if not self.root.is_settled:
                self._tighten_root(Allowance(run, work / 2, time_share=0.3))
            self._replan()
            self._take_turns(min(work, total.work - total.spent))
            work = min(1.5 * work, _LARGEST_SLICE)

    def _tighten_root(self, allowance: Allowance) -> None:
        """A better incumbent sharpens the steps, so now and then one is sought near the relaxation's choice."""
        root, rounds = self.root, 0
        while True:
            root.advance(allowance)
            rounds += 1
            is_last = root.is_settled or allowance.is_over()
            if (is_last or rounds.bit_count() == 1) and not self.run.should_stop():
                self._polish_relaxed_choice(allowance)
            if is_last:
                break
        self.total.spend(allowance.spent)

    def _polish_relaxed_choice(self, allowance: Allowance) -> None:
        relaxation, node, outcome = self.root.relaxation, self.root.node, self.root.outcome
        if relaxation and node and outcome:
            self.run.offer(relaxation.candidate(outcome))
            descent = self.annealer.descent
            if descent.search is None or len(descent.search.sets) < len(relaxation.sets):
                self._focus_annealer(len(relaxation.sets))
            self.annealer.polish(relaxation.candidate(outcome), allowance)

    def _focus_annealer(self, size: int) -> None:
        relaxation, node = self.root.relaxation, self.root.node
        if relaxation and node:
            promise = self.root.promise()
            size = min(size, np.count_nonzero(promise > -np.inf))
            self.annealer.descent.focus(relaxation.sets[highest(promise, size)])

    def _replan(self) -> None:
        """Start afresh from the root once the gap has halved: far more sets are then ruled out."""
        root, run = self.root, self.run
        if root.relaxation is None or root.node is None or run.should_stop():
            return
        if self.tree and not root.node.bound - run.incumbent < self._planned_gap / 2:
            return
        if self.tree:
            root.advance(self.total)
        self._planned_gap = root.node.bound - run.incumbent
        self.tree, self.divers = SearchTree(root.relaxation.twin(), root.node, run.offer), []

    def _diver(self, number: int) -> Diver:
        root = self.root
        assert root.relaxation and root.node
        while len(self.divers) <= number:
            self.divers.append(
                Diver(root.relaxation.twin(), root.node, root.promise(), self.run.rng.spawn(1)[0])
            )
        return self.divers[number]

    def _take_turns(self, work: float) -> None:
        run, tree = self.run, self.tree
        if tree is None:
            self._take_turn(self.annealer.improve, work)
            return
        rest = work * (1 - self.tree_share)
        if run.is_timed and work > _THREADED_SLICE and thread_count() > 1:
            self._refocus()
            proving = [(tree.explore, self.tree_share), (self._diver(0).improve, 1 - self.tree_share)]
            improving = [(self.annealer.improve, 0.5), (self._diver(1).improve, 0.5)]
            self._side_by_side(proving, improving, work)
            return
        self._take_turn(tree.explore, work * self.tree_share)
        if not self.total.is_over():
            self._take_turn(self._diver(0).improve, rest / 2)
        if not self.total.is_over():
            self._refocus()
            self._take_turn(self.annealer.improve, rest / 2)

    def _refocus(self) -> None:
        size = POOL_FACTOR * len(self.annealer.descent.chosen) * 2 ** self.run.rng.uniform(-1, 1)
        self._focus_annealer(max(200, int(size)))

    def _take_turn(self, task: Callable[[Allowance], None], work: float) -> None:
        allowance = Allowance(self.run, work)
        task(allowance)
        self.total.spend(allowance.spent)

    def _side_by_side(self, mine, theirs, work: float) -> None:
        def take(turns) -> None:
            for task, share in turns:
                self._take_turn(task, share * work)

        with ThreadPoolExecutor(1) as executor:
            other = executor.submit(take, theirs)
            try:
                take(mine)
                other.result()
            except BaseException:
                self.run.stop()
                raise
