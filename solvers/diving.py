"""Finding good choices by fixing the sets that the relaxation uses most, a few at a time."""

from functools import cached_property

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.bounding import Relaxed
from pwsc.solvers.dual_kernels import FREE, IN, OUT
from pwsc.solvers.relaxation import Node, Pace, Relaxation
from pwsc.solvers.working_set import highest

_PACE, _FIRST_STEP = Pace(iterations=40, patience=6), 0.2
_SHARE_FIXED_PER_STEP = 0.1
_NOISE = 0.2
_SHARE_KEPT = (0.2, 0.8)
_CORE_PER_CHOSEN_SET = 20


class Diver:
    """The first dive starts at the root; later ones first keep part of the best choice, and redo the rest."""

    def __init__(self, relaxed: Relaxed, rng: np.random.Generator) -> None:
        self.relaxed, self.rng = relaxed, rng
        self._node: Node | None = None

    @cached_property
    def relaxation(self) -> Relaxation:
        return self.relaxed.relaxation.twin()

    @cached_property
    def _start(self) -> Node:
        """The root, with only its most promising sets."""
        start = self.relaxed.node.copy()
        is_outside = start.status == FREE
        size = int(
            _CORE_PER_CHOSEN_SET * (np.count_nonzero(start.status == IN) + start.usage[is_outside].sum())
        )
        is_outside[highest(self.relaxed.promise(), max(size, 2 * len(start.level)))] = False
        start.status[is_outside] = OUT
        self.relaxation.narrow(start)
        self._node = start.copy()
        return start

    def improve(self, allowance: Allowance) -> None:
        start = self._start
        while not allowance.is_over():
            node = self._node or self._around_best(start.copy(), allowance.run.best)
            self._node = node if self.relaxation.visit(node, _PACE, _FIRST_STEP, allowance) else None
            if self._node:
                self._fix_most_used(node)

    def _fix_most_used(self, node: Node) -> None:
        free = np.flatnonzero(node.status == FREE)
        usage = node.usage[free]
        count = max(1, int(_SHARE_FIXED_PER_STEP * usage.sum()), int((usage > 0.99).sum()) // 2)
        node.status[free[highest(usage * (1 + _NOISE * self.rng.random(len(free))), count)]] = IN

    def _around_best(self, node: Node, best: Indices | None) -> Node:
        if best is not None:
            places = np.flatnonzero(np.isin(self.relaxation.sets, best) & (node.status == FREE))
            support = node.usage[places] + self.rng.random(len(places))
            node.status[places[highest(support, 1 + int(self.rng.uniform(*_SHARE_KEPT) * len(places)))]] = IN
        return node
