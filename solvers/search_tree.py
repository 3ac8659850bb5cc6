"""Branching on a relaxation."""

import heapq
from itertools import count

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.dual_kernels import FREE, IN, OUT
from pwsc.solvers.relaxation import Node, Pace, Relaxation

_PACE, _FIRST_STEP = Pace(iterations=35, patience=6), 0.8
_NODES_PER_PLUNGE = 100
_MOST_TWINS = 64
_WAITING_BYTES = 2e8


class SearchTree:
    """Depth-first plunges, each from the open node with the best bound, so that the overall bound falls."""

    def __init__(self, relaxation: Relaxation, root: Node) -> None:
        self.relaxation, self.root = relaxation, root.copy()
        self._stack = [root.copy()]
        self._waiting: list[tuple[float, int, Node]] = []
        self._ticket = count()
        self._most_waiting = _WAITING_BYTES / (9 * len(root.status) + 16 * len(root.level) + 600)
        self.n_nodes = 0

    @property
    def bound(self) -> float:
        """No choice in the tree beats both this and the incumbent."""
        waiting = -self._waiting[0][0] if self._waiting else -np.inf
        return self.relaxation.rounded(max([waiting, *(node.bound for node in self._stack)]))

    def explore(self, allowance: Allowance) -> None:
        while (self._stack or self._waiting) and not allowance.is_over():
            node = self._stack.pop() if self._stack else heapq.heappop(self._waiting)[2]
            self._stack += self._children(node, allowance)
            self.n_nodes += 1
            if self.n_nodes % _NODES_PER_PLUNGE == 0:
                self._end_plunge()
                allowance.run.tighten(self.bound)
        allowance.run.tighten(self.bound)

    def _children(self, node: Node, allowance: Allowance) -> list[Node]:
        was_free = node.n_free
        if not self.relaxation.visit(node, _PACE, _FIRST_STEP, allowance):
            return []
        if node.n_free < was_free // 2:
            return [node]
        index = self._branching_set(node)
        taken = node.copy()
        # A choice with a twin in its place is no better than one in the other branch.
        taken.status[index], node.status[self._twins(node, index)] = IN, OUT
        return [node, taken]

    def _branching_set(self, node: Node) -> int:
        """The free set whose choice is most in doubt, weighted by how much rides on it."""
        stakes = (node.usage * (1 - node.usage) + 1e-6) * self.relaxation.gross_gains
        return int(np.argmax(np.where(node.status == FREE, stakes, -np.inf)))

    def _twins(self, node: Node, index: int) -> Indices:
        """The free sets that equal this one in every way, itself included."""
        model, sets, gains = self.relaxation.model, self.relaxation.sets, self.relaxation.gross_gains
        alike = np.flatnonzero((gains == gains[index]) & (node.status == FREE))
        if len(alike) > 1:
            for figures in (model.cost, model.prices):
                alike = alike[figures[sets[alike]] == figures[sets[index]]]
        if not 1 < len(alike) <= _MOST_TWINS:
            return np.array([index])
        rows = model.rows.whole(sets[alike])
        own = rows.row(int(np.searchsorted(alike, index)))
        others = map(rows.row, range(len(alike)))
        return alike[
            [
                np.array_equal(elements, own[0]) and np.array_equal(weights, own[1])
                for elements, weights in others
            ]
        ]

    def _end_plunge(self) -> None:
        """Past the memory limit the search stays depth-first."""
        if len(self._waiting) < self._most_waiting:
            for node in self._stack:
                node.columns, node.n_in_columns = self.root.columns, self.root.n_in_columns
                heapq.heappush(self._waiting, (-node.bound, next(self._ticket), node))
            self._stack = []
