"""Balls as a set system. All balls around one centre read the same row of distances."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import lean_kernel
from pwsc.core.euclidean import keep_above
from pwsc.core.names import Axis
from pwsc.core.system import BulkSystem
from pwsc.problems.balls.distances import Distances
from pwsc.problems.balls.profile import Balls

Output = TypeVar("Output")

_MOST_STORED_DISTANCES = 12_000_000
_SIZE_PROBES = 2000


class BallSystem(BulkSystem):
    """A centre's neighbourhood is the points in its largest ball. They are stored only where they are few."""

    def __init__(self, distances: Distances, balls: Balls) -> None:
        _check(balls, distances.points.size)
        self.distances, self.balls = distances, balls.take(np.lexsort((balls.radii, balls.centres)))
        self.adopt_axes(Axis("ball", len(balls.radii)), distances.points)
        self.generality, self.home = self.balls.generality, self.balls.centres
        self.hubs, self._hub_of = np.unique(self.balls.centres, return_inverse=True)
        self._reach = self.balls.radii[np.cumsum(np.bincount(self._hub_of)) - 1]
        sizes = self._estimated_sizes()
        self._mean_size = float(sizes[self._hub_of].mean())
        self._stored: Block | None = None
        if sizes.sum() <= _MOST_STORED_DISTANCES:
            self._stored = Block.stack(self._scan(np.arange(len(self.hubs)), lambda near, _: near))

    def entries_above(self, level: Floats, sets: Indices) -> Block:
        if self._stored is not None:
            return self._weighed(self._stored, self._hub_of[sets], sets, level)
        order = np.argsort(sets)
        ascending = sets[order]
        hubs, first, rows = np.unique(self._hub_of[ascending], return_index=True, return_inverse=True)
        first = np.append(first, len(sets))

        def of_hubs(near: Block, chunk: slice) -> Block:
            span = slice(first[chunk.start], first[chunk.stop])
            return self._weighed(near, rows[span] - chunk.start, ascending[span], level)

        block = Block.stack(self._scan(hubs, of_hubs))
        return block if np.array_equal(sets, ascending) else block.above(level, np.argsort(order))

    def mean_set_size(self) -> float:
        return self._mean_size

    def tree(self) -> Any:
        return self.distances.tree()

    def supersets(self, index: int) -> Indices:
        holds_all, holds_others = self._compared_with(index)
        return np.flatnonzero(holds_all & holds_others)

    def subsets(self, index: int) -> Indices:
        holds_all, holds_others = self._compared_with(index)
        return np.flatnonzero(~holds_all & ~holds_others)

    def _compared_with(self, index: int) -> tuple[Flags, Flags]:
        """Which balls hold all members of this one, and which hold any other point."""
        is_member = np.zeros(self.n_elements, bool)
        is_member[self.members(index)[0]] = True
        size = int(is_member.sum())

        def of_hubs(near: Block, _: slice | None = None) -> Floats:
            limits = np.empty((near.n_rows, 2))
            _fill_limits(near, is_member, size, limits)
            return limits

        if self._stored is not None:
            limits = of_hubs(self._stored)
        else:
            limits = np.concatenate(self._scan(np.arange(len(self.hubs)), of_hubs))
        farthest_member, nearest_other = limits[self._hub_of].T
        return self.balls.radii > farthest_member, self.balls.radii > nearest_other

    def _scan(self, hubs: Indices, reduce: Callable[[Block, slice], Output]) -> list[Output]:
        """`reduce` of the neighbourhoods of each slice of `hubs`, with distances in place of weights."""

        def of_chunk(rows: Floats, chunk: slice) -> Output:
            near = Block(
                np.zeros(len(rows) + 1, np.int64), np.empty(rows.size, np.uint32), np.empty(rows.size)
            )
            _copy_near(rows, self._reach[hubs[chunk]], near)
            near = near.trimmed()
            return reduce(Block(near.starts, near.elements.copy(), near.weights.copy()), chunk)

        return self.distances.scan(self.hubs[hubs], of_chunk)

    def _weighed(self, near: Block, rows: Indices, sets: Indices, level: Floats) -> Block:
        room = int((near.starts[rows + 1] - near.starts[rows]).sum())
        inside = Block(np.zeros(len(rows) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        radii, heights = self.balls.radii[sets], self.balls.heights[sets]
        _copy_inside(near, rows, radii, heights, level, inside)
        inside, sizes = inside.trimmed(), np.diff(inside.starts)
        shares = self.balls.falloff(inside.weights, np.repeat(radii, sizes))
        if inside.weights.size and not 0 <= np.min(shares) <= np.max(shares) <= 1:
            raise ValueError("a profile's falloff must give numbers from 0 to 1")
        np.multiply(shares, np.repeat(heights, sizes), out=inside.weights)
        keep_above(inside, level)
        return inside.trimmed()

    def _estimated_sizes(self) -> Floats:
        probes = np.arange(0, self.n_elements, 1 + self.n_elements // _SIZE_PROBES)
        shares = self.distances.to(probes).scan(
            self.hubs, lambda rows, chunk: (rows < self._reach[chunk, None]).mean(axis=1)
        )
        return np.asarray(self.n_elements * np.concatenate(shares))


def _check(balls: Balls, n_points: int) -> None:
    if len({np.shape(values) for values in balls[:-1]}) > 1 or np.ndim(balls.radii) != 1:
        raise ValueError("a profile must give one centre, radius, generality and height per ball")
    if not ((balls.centres >= 0) & (balls.centres < n_points)).all():
        raise ValueError(f"a profile's centres must be point numbers from 0 to {n_points - 1}")
    if not ((balls.radii > 0) & (balls.heights >= 0) & np.isfinite(balls.radii + balls.heights)).all():
        raise ValueError("a profile's radii must be positive and its heights not negative, and both finite")


@lean_kernel
def _copy_near(distances: Floats, reach: Floats, near: Block) -> None:
    size = 0
    for row in range(len(distances)):
        for element in range(distances.shape[1]):
            distance = distances[row, element]
            near.elements[size], near.weights[size] = element, distance
            size += distance < reach[row]
        near.starts[row + 1] = size


@lean_kernel
def _copy_inside(
    near: Block, rows: Indices, radii: Floats, heights: Floats, level: Floats, inside: Block
) -> None:
    """Each ball's members with their distances, less those whose level even its full height cannot pass."""
    size = 0
    for ball in range(len(rows)):
        radius, height = radii[ball], heights[ball]
        for entry in range(near.starts[rows[ball]], near.starts[rows[ball] + 1]):
            element, distance = near.elements[entry], near.weights[entry]
            inside.elements[size], inside.weights[size] = element, distance
            size += (distance < radius) & (height > level[element])
        inside.starts[ball + 1] = size


@lean_kernel
def _fill_limits(near: Block, is_member: Flags, n_members: int, limits: Floats) -> None:
    """Per centre, how far off the farthest member and the nearest other point are; inf if out of reach."""
    for row in range(len(limits)):
        seen, farthest, nearest = 0, 0.0, np.inf
        for entry in range(near.starts[row], near.starts[row + 1]):
            if is_member[near.elements[entry]]:
                seen, farthest = seen + 1, max(farthest, near.weights[entry])
            else:
                nearest = min(nearest, near.weights[entry])
        limits[row, 0], limits[row, 1] = farthest if seen == n_members else np.inf, nearest
