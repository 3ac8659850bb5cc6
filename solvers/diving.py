"""Finding good choices by fixing the sets that the relaxation uses most, a few at a time."""

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.dual_kernels import FREE, IN, OUT
from pwsc.solvers.relaxation import Node, Pace, Relaxation
from pwsc.solvers.working_set import highest

PACE = Pace(iterations=40, patience=6)
STEP = 0.2
FIXED_PER_STEP = 0.1
NOISE = 0.2
KEPT_RANGE = (0.2, 0.8)
CORE_FACTOR = 20


class Diver:
    """The first dive starts at the root; later ones first keep part of the best choice, and redo the rest."""

    def __init__(self, relaxation: Relaxation, root: Node, promise: Floats, rng: np.random.Generator) -> None:
        self.relaxation, self.rng = relaxation, rng
        self._start = root.copy()
        size = int(
            CORE_FACTOR * (np.count_nonzero(root.status == IN) + root.usage[root.status == FREE].sum())
        )
        is_outside = self._start.status == FREE
        is_outside[highest(promise, max(size, 2 * relaxation.model.n_elements))] = False
        self._start.status[is_outside] = OUT
        relaxation.narrow(self._start)
        self._node: Node | None = self._start.copy()

    def improve(self, allowance: Allowance) -> None:
        relaxation, run = self.relaxation, allowance.run
        while not allowance.is_over():
            node = self._node = self._node or self._around_best(allowance)
            node.step = STEP
            outcome = relaxation.refine(node, PACE, run.incumbent, allowance)
            if outcome.candidate_utility > relaxation.cutoff(run.incumbent):
                run.offer(relaxation.candidate(outcome))
            if node.bound == -np.inf:
                self._node = None
            elif node.n_free == 0:
                run.offer(relaxation.sets[node.status == IN])
                self._node = None
            else:
                self._fix_most_used(node)

    def _fix_most_used(self, node: Node) -> None:
        free = np.flatnonzero(node.status == FREE)
        usage = node.usage[free]
        count = max(1, int(FIXED_PER_STEP * usage.sum()), np.count_nonzero(usage > 0.99) // 2)
        node.status[free[highest(usage * (1 + NOISE * self.rng.random(len(free))), count)]] = IN

    def _around_best(self, allowance: Allowance) -> Node:
        node, best = self._start.copy(), allowance.run.best
        if best is not None:
            places = np.flatnonzero(np.isin(self.relaxation.sets, best) & (node.status == FREE))
            support = node.usage[places] + self.rng.random(len(places))
            node.status[places[highest(support, 1 + int(self.rng.uniform(*KEPT_RANGE) * len(places)))]] = IN
        return node
