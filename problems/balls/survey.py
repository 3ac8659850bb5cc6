"""What the distances say about the data at every scale, and which points are worth a ball."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from pwsc.core.arrays import AnyArray, Flags, Floats, Indices
from pwsc.core.compiled import lean_kernel
from pwsc.problems.balls.distances import Distances

Output = TypeVar("Output")

_WHOLE_UP_TO = 10_000
_SAMPLE_PER_CLUSTER = 50
_LARGEST_SAMPLE = 40_000
# The group whose centre is sought is the core of a cluster: this share of it.
_USUAL_GROUP = 0.9
_HALVINGS, _SMALLEST_GROUP = 4, 5
# A point is no centre if another of its scale is among its nearest neighbours: this share of a group.
_SPACING = 0.2
# Doubling the neighbours doubles the volume where the density is even; around a small cluster, it takes more.
_THINNING = 2.5
_NEAR_RANK = 16
_UNIT_PROBES = 16
# In units; the square of this, summed over a sample, still fits float32.
FARTHEST = 1e16


class Survey:
    """Statistics of each point's nearest neighbours. They use only distances, so any metric will do.

    Attributes:
        sample: The points surveyed. A point of weight 3 is there three times; large data is sampled.
        within: The distances from any point to the sample.
        weight_each: The weight that one entry of `sample` stands for.
        unit: A typical distance. `near`, `nearer` and `scan` are in this unit.
        near: Each entry's distance to its neighbour of rank `near_rank`, or to the nearest unequal one.
        average_size: The entries in an average cluster.
        dimension: How fast the number of neighbours grows with distance.
        group_sizes: The scales surveyed, as numbers of neighbours.
    """

    def __init__(self, distances: Distances, k: int, weights: Floats) -> None:
        self.distances, self.k, self.weights = distances, k, weights
        self.sample = _sample(weights, min(max(_WHOLE_UP_TO, _SAMPLE_PER_CLUSTER * k), _LARGEST_SAMPLE))
        size = len(self.sample)
        self.weight_each = float(weights.sum()) / size
        self.within = distances.to(self.sample)
        self.unit = _typical(self.within.rows(self.sample[:: 1 + size // _UNIT_PROBES]))
        self.near_rank = min(size - 1, int(np.clip(size / k / 4, 2, _NEAR_RANK)))
        self._nearer_rank = min(size - 1, max(1, self.near_rank // 4))
        self.average_size = size / k
        self.group_sizes, self._usual = _group_sizes(size, max(1, round(_USUAL_GROUP * size / k)))
        self._spreads, self._spacings, self.near, self._nearer = map(
            np.concatenate, zip(*self.scan(self.sample, self._statistics), strict=True)
        )
        self.dimension = self._dimension()

    def scan(self, origins: Indices, reduce: Callable[[AnyArray, slice], Output]) -> list[Output]:
        """`reduce` of each slice of `origins` and their ascending distances to the sample."""

        def of_chunk(rows: Floats, chunk: slice) -> Output:
            ascending = np.empty(rows.shape, np.float32)
            _in_units(rows.ravel(), self.unit, ascending.ravel())
            ascending.sort(axis=1)
            return reduce(ascending, chunk)

        return self.within.scan(origins, of_chunk)

    def _dimension(self) -> int:
        """The maximum likelihood estimate from two ranks, rounded so that small changes leave it alone."""
        growing = (self._nearer > 0) & (self.near > self._nearer)
        if not growing.any():
            return 1
        growth = np.sum(1 / np.arange(self._nearer_rank, self.near_rank))
        estimate = growth / np.mean(np.log(self.near[growing] / self._nearer[growing]), dtype=np.float64)
        return int(np.clip(round(estimate), 1, self.distances.n_columns or len(self.sample)))

    def central_points(self) -> tuple[Indices, Flags]:
        """Points spread over the data, and for each the group sizes at which it is the most central."""
        suits = np.zeros((self.distances.points.size, len(self.group_sizes)), bool)
        for scale in range(len(self.group_sizes)):
            suits[self.sample[self._picks(scale)], scale] = True
        # Where few points differ, equal ones make up the number.
        unused = np.flatnonzero(~suits[:, self._usual])
        suits[unused[: max(0, self.k - (len(suits) - len(unused)))], self._usual] = True
        centres = np.flatnonzero(suits.any(axis=1))
        return centres, suits[centres]

    def _picks(self, scale: int) -> list[int]:
        """Entries by rising distance to their group, skipping those that have an earlier pick close by.

        At the size of an average cluster they must reach everywhere, so that clusters can touch or be split.
        A much smaller or larger cluster is worth a ball only where it makes a peak of its own.
        """
        order = np.argsort(self._spreads[:, scale], kind="stable")
        spacings = self._spacings[order, scale].astype(np.float64) * (self.unit * (1 + 1e-6))
        is_open = self._stands_apart(scale)[order] if scale < self._usual else np.ones(len(order), bool)
        in_order, picks = self.distances.to(self.sample[order]), []
        while is_open[place := int(is_open.argmax())]:
            row = in_order.rows(self.sample[order[place : place + 1]])[0]
            if scale == self._usual or row[:place].min(initial=np.inf) > spacings[place]:
                picks.append(int(order[place]))
            is_open &= row > spacings
            is_open[place] = False
        return picks

    def _stands_apart(self, scale: int) -> Flags:
        """Whether twice the neighbours take clearly more than twice the volume."""
        steps = slice(scale + 1, scale + 3)
        inner, outer = self._spacings[:, :-1][:, steps], self._spacings[:, 1:][:, steps]
        volume_ratios = _THINNING + 4 / np.sqrt(_SPACING * self.group_sizes[:-1][steps])
        return np.asarray((outer > inner * volume_ratios ** (1 / self.dimension)).any(axis=1))

    def _statistics(self, ascending: AnyArray, _: slice) -> tuple[AnyArray, ...]:
        spreads = np.add.reduceat(ascending, np.r_[0, self.group_sizes[:-1]], axis=1).cumsum(axis=1)
        spacings = ascending[:, (_SPACING * self.group_sizes).astype(np.int64)]
        near = np.maximum(ascending[:, self.near_rank], nearest_unequal(ascending), dtype=np.float64)
        return spreads, spacings, near, ascending[:, self._nearer_rank].copy()


def nearest_unequal(ascending: AnyArray) -> AnyArray:
    """The first positive distance of each row; 1 if all points are equal."""
    nearest = ascending[np.arange(len(ascending)), (ascending > 0).argmax(axis=1)]
    return np.where(nearest > 0, nearest, 1)


def _group_sizes(size: int, usual: int) -> tuple[Indices, int]:
    """Sizes that double from well below the usual one up to the whole sample, and the usual one's place."""
    smaller = [usual >> shift for shift in range(_HALVINGS, 0, -1) if usual >> shift >= _SMALLEST_GROUP]
    larger = [usual << shift for shift in range(size.bit_length()) if usual << shift < size]
    return np.array([*smaller, *larger, size]), len(smaller)


def steady_sample(n_rows: int, limit: int, rng: np.random.Generator) -> Indices:
    """At most `limit` rows, one from each stretch of the data. Appending a few rows seldom changes it."""
    stretch = math.ceil(n_rows / limit + 0.1) if n_rows > limit else 1  # Round sizes are off the steps.
    starts = np.arange(0, n_rows, stretch)
    rows = starts + (stretch * rng.random(len(starts))).astype(np.int64)
    return rows[rows < n_rows]


def _sample(weights: Floats, limit: int) -> Indices:
    total = weights.sum()
    if total <= limit and (weights == np.rint(weights)).all():
        return np.repeat(np.arange(len(weights)), weights.astype(np.int64))
    rng = np.random.default_rng(0)
    if (weights == weights[0]).all():
        return steady_sample(len(weights), limit, rng)
    size = min(limit, 2 * int(np.count_nonzero(weights)))
    positions: Floats = (np.arange(size) + rng.random(size)) * (total / size)
    return np.searchsorted(np.cumsum(weights), positions)


def _typical(distances: Floats) -> float:
    positive = distances[(distances > 0) & (distances < np.inf)]
    return float(np.quantile(positive, 0.5, method="lower")) if positive.size else 1.0


@lean_kernel
def _in_units(distances: Floats, unit: float, scaled: AnyArray) -> None:
    for index in range(len(distances)):
        scaled[index] = min(distances[index] * (1 / unit), FARTHEST)
