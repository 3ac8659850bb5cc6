"""The steps of the tree DP.

A table holds least costs by finished parts and outlier budget used, and by the candidate set that serves the
part that is still open. Candidates are the last axis, so that the loops vectorise over them. A table is only
as large as its subtree can fill.
"""

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import kernel


def convolved(left: Floats, right: Floats, limits: tuple[int, int]) -> Floats:
    """The min-plus convolution of two tables, cut off at `limits`."""
    n_parts = min(left.shape[0] + right.shape[0] - 1, limits[0])
    n_budgets = min(left.shape[1] + right.shape[1] - 1, limits[1])
    joined = np.full((n_parts, n_budgets, left.shape[2]), np.inf)
    _convolve(left, right, joined)
    return joined


def finished(
    served: Floats, left_out: Floats, opening: Floats, able: range, step: int, limits: tuple[int, int]
) -> tuple[Floats, Indices]:
    """The best table with the open part closed by one of the `able` candidates, and who wins; -1 is no one.

    `step` is 1 if parts are counted, else 0.
    """
    shape = (min(max(served.shape[0] + step, left_out.shape[0]), limits[0]), left_out.shape[1])
    best, winners = np.full(shape, np.inf), np.full(shape, -1)
    best[: len(left_out)] = left_out[:, :, 0]
    _finish(served, opening, able.start, able.stop, step, best, winners)
    return best, winners


def passed_up(served: Floats, best: Floats, bound: range) -> tuple[Floats, Flags]:
    """What a child offers its parent: to join its part, or to be finished. `bound` candidates must join.

    Also gives the candidates for which joining is ever the choice.
    """
    offered, joins = np.empty((*best.shape, served.shape[2])), np.zeros(served.shape[2], np.bool_)
    joins[bound.start : bound.stop] = True
    _pass_up(served, best, bound.start, bound.stop, offered, joins)
    return offered, joins


@kernel
def enter_weights(block: Block, rows: Indices, column_of: Indices, matrix: Floats) -> None:
    for position in range(len(rows)):
        row = matrix[rows[position]]
        for entry in range(block.starts[position], block.starts[position + 1]):
            row[column_of[block.elements[entry]]] = block.weights[entry]


@kernel
def _convolve(left: Floats, right: Floats, joined: Floats) -> None:
    n_parts, n_budgets, n_candidates = joined.shape
    for parts in range(left.shape[0]):
        for used in range(left.shape[1]):
            one = left[parts, used]
            for more_parts in range(min(right.shape[0], n_parts - parts)):
                for more_used in range(min(right.shape[1], n_budgets - used)):
                    other, least = right[more_parts, more_used], joined[parts + more_parts, used + more_used]
                    for candidate in range(n_candidates):
                        least[candidate] = min(least[candidate], one[candidate] + other[candidate])


@kernel
def _finish(
    served: Floats, opening: Floats, start: int, stop: int, step: int, best: Floats, winners: Indices
) -> None:
    able_opening = opening[start:stop]
    for parts in range(min(served.shape[0], best.shape[0] - step)):
        for used in range(served.shape[1]):
            costs, least = served[parts, used, start:stop], best[parts + step, used]
            for candidate in range(len(costs)):
                if costs[candidate] + able_opening[candidate] < least:
                    least = costs[candidate] + able_opening[candidate]
                    best[parts + step, used], winners[parts + step, used] = least, start + candidate


@kernel
def _pass_up(served: Floats, best: Floats, start: int, stop: int, offered: Floats, joins: Flags) -> None:
    for parts in range(best.shape[0]):
        for used in range(best.shape[1]):
            least, row = best[parts, used], offered[parts, used]
            if parts < served.shape[0] and used < served.shape[1]:
                costs = served[parts, used]
                for candidate in range(len(row)):
                    joins[candidate] |= costs[candidate] < least
                    row[candidate] = min(costs[candidate], least)
                for candidate in range(start, stop):
                    row[candidate] = costs[candidate]
            else:
                for candidate in range(len(row)):
                    row[candidate] = np.inf if start <= candidate < stop else least
