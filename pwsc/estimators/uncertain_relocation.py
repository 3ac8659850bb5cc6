"""The search that UK-means, MMVar and UCPC share: move each object to where the total objective falls most.

For a cluster of n objects, S is the squared error of their means and V the sum of their variances.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pwsc.core.arrays import Floats, Indices
from pwsc.core.compiled import inlined_kernel, summing_kernel
from pwsc.core.threads import parallel_map, slices

_WORK_PER_CALL = 4_000_000
_TILE = 200
_BORDER_SHARE = 0.05
_BORDER_SWEEPS = 4
# Rounding must not pass for a gain, or ties would be moved to and fro for ever.
_TOLERANCE = 1e-11


class Criterion(IntEnum):
    UKMEANS = 0
    """S + V"""
    MMVAR = 1
    """(S + V)/n"""
    UCPC = 2
    """S + V + V/n"""


class Clusters(NamedTuple):
    """n, S and V of each cluster, and its centre."""

    sizes: Floats
    errors: Floats
    variances: Floats
    centres: Floats

    @classmethod
    def of(cls, means: Floats, variances: Floats, labels: Indices, n_clusters: int) -> "Clusters":
        size = len(labels)
        members = sparse.csc_array((np.ones(size), labels, np.arange(size + 1)), (n_clusters, size))
        sizes = np.bincount(labels, minlength=n_clusters).astype(np.float64)
        centres = members @ means / sizes[:, None]
        offsets = centres.take(labels, axis=0)
        offsets -= means
        errors = members @ np.einsum("ij,ij->i", offsets, offsets)
        return cls(sizes, errors, members @ variances, np.ascontiguousarray(centres))

    def objective(self, criterion: Criterion) -> float:
        total = self.errors + self.variances
        by_criterion = total, total / self.sizes, total + self.variances / self.sizes
        return float(by_criterion[criterion].sum())


class Relocation:
    """Objects, each with its total variance, in clusters that are not empty. `labels` changes in place.

    No object leaves a cluster that would then hold fewer than `smallest`.
    """

    def __init__(
        self, means: Floats, variances: Floats, labels: Indices, criterion: Criterion, smallest: float
    ) -> None:
        self.means, self.variances, self.labels = means, variances, labels
        self.criterion, self.smallest = criterion, max(float(smallest), 1.0)
        self.clusters = Clusters.of(means, variances, labels, int(labels.max()) + 1)
        self._rates = np.empty((2, 3, len(self.clusters.sizes)))
        for cluster in range(len(self.clusters.sizes)):
            _set_rates(self.clusters, cluster, int(criterion), self._rates)

    def settle(self, max_iter: int) -> int:
        """Pass over all objects until none moves, and count those passes.

        A pass prices all moves at once, which vectorises. Moves are then made one by one, each priced afresh,
        and only among the objects that would gain or nearly so.
        """
        n_border = int(_BORDER_SHARE * len(self.labels))
        for n_passes in range(1, max_iter + 1):
            changes = self.best_changes()
            border = np.flatnonzero(changes <= max(np.partition(changes, n_border)[n_border], 0.0))
            if not self.sweep(border):
                return n_passes
            for _ in range(_BORDER_SWEEPS):
                if not self.sweep(border):
                    break
        return max_iter

    def best_changes(self) -> Floats:
        """What each object's best move would add to the objective, were it allowed."""
        changes = np.empty(len(self.labels))

        def price(rows: slice) -> None:
            data = self.means[rows], self.variances[rows], self.labels[rows]
            _price(*data, self.clusters, self._rates, changes[rows])

        parallel_map(price, self._chunks(len(changes)))
        return changes

    def sweep(self, rows: Indices) -> int:
        """Give each of `rows` its best move, and count the moves."""
        data, rule = (self.means, self.variances, self.labels), (int(self.criterion), self.smallest)
        return sum(
            _sweep(*data, rows[part], self.clusters, self._rates, *rule) for part in self._chunks(len(rows))
        )

    def _chunks(self, size: int) -> list[slice]:
        return slices(size, 1 + _WORK_PER_CALL // self.clusters.centres.size)


@inlined_kernel
def _set_rates(clusters: Clusters, cluster: int, criterion: int, rates: Floats) -> None:
    """An object at squared distance d with variance v changes J by a·d + b·v + c, on joining or leaving.

    `rates` is (joining, leaving) x (a, b, c) x clusters. Parts that cancel between the two are left out.
    """
    size, variance = clusters.sizes[cluster], clusters.variances[cluster]
    for side in range(2):
        sign = 1.0 - 2.0 * side
        new_size = max(size + sign, 1.0)
        per_square, per_variance, fixed = size / new_size, 0.0, 0.0
        if criterion == 1:
            per_square, per_variance = per_square / new_size, 1 / new_size
            fixed = -(clusters.errors[cluster] + variance) / (size * new_size)
        elif criterion == 2:
            per_variance, fixed = 1 / new_size, -variance / (size * new_size)
        rates[side, 0, cluster] = sign * per_square
        rates[side, 1, cluster] = sign * per_variance
        rates[side, 2, cluster] = sign * fixed


@inlined_kernel
def _update(
    clusters: Clusters, cluster: int, sign: float, mean: Floats, variance: float, square: float
) -> None:
    new_size = clusters.sizes[cluster] + sign
    clusters.errors[cluster] += sign * square * clusters.sizes[cluster] / new_size
    clusters.variances[cluster] += sign * variance
    clusters.sizes[cluster] = new_size
    for column in range(len(mean)):
        clusters.centres[cluster, column] += (
            sign * (mean[column] - clusters.centres[cluster, column]) / new_size
        )


@inlined_kernel
def _measure(means: Floats, row: int, centres: Floats, squares: Floats) -> None:
    for cluster in range(len(squares)):
        square = 0.0
        for column in range(means.shape[1]):
            offset = means[row, column] - centres[cluster, column]
            square += offset * offset
        squares[cluster] = square


@inlined_kernel
def _change(rates: Floats, side: int, cluster: int, square: float, variance: float) -> float:
    return float(
        rates[side, 0, cluster] * square + rates[side, 1, cluster] * variance + rates[side, 2, cluster]
    )


@inlined_kernel
def _measure_tile(tile: Floats, centre: Floats, squares: Floats) -> None:
    """Four columns at a time, which spares most of the loads and stores of `squares`."""
    n_columns = len(centre)
    for index in range(_TILE):
        squares[index] = 0.0
    for first in range(0, n_columns - 3, 4):
        at = centre[first], centre[first + 1], centre[first + 2], centre[first + 3]
        rows = tile[first], tile[first + 1], tile[first + 2], tile[first + 3]
        for index in range(len(squares)):
            squares[index] += (
                (rows[0][index] - at[0]) ** 2
                + (rows[1][index] - at[1]) ** 2
                + (rows[2][index] - at[2]) ** 2
                + (rows[3][index] - at[3]) ** 2
            )
    for column in range(n_columns - n_columns % 4, n_columns):
        row, value = tile[column], centre[column]
        for index in range(len(squares)):
            squares[index] += (row[index] - value) ** 2


@summing_kernel
def _price(
    means: Floats, variances: Floats, labels: Indices, clusters: Clusters, rates: Floats, changes: Floats
) -> None:
    """A tile of objects is transposed, so that the loops vectorise over objects at any width."""
    tile = np.zeros((means.shape[1], _TILE))
    squares, own_squares, joining = np.empty(_TILE), np.empty(_TILE), np.empty(_TILE)
    for start in range(0, len(labels), _TILE):
        own, variance = labels[start : start + _TILE], variances[start : start + _TILE]
        for index in range(len(own)):
            joining[index] = np.inf
            for column in range(len(tile)):
                tile[column, index] = means[start + index, column]
        for cluster in range(len(clusters.sizes)):
            _measure_tile(tile, clusters.centres[cluster], squares)
            a, b, c = rates[0, 0, cluster], rates[0, 1, cluster], rates[0, 2, cluster]
            for index in range(len(own)):
                square, is_own = squares[index], own[index] == cluster
                change = np.inf if is_own else a * square + b * variance[index] + c
                joining[index] = change if change < joining[index] else joining[index]
                own_squares[index] = square if is_own else own_squares[index]
        for index in range(len(own)):
            leaving = _change(rates, 1, own[index], own_squares[index], variance[index])
            changes[start + index] = joining[index] + leaving


@summing_kernel
def _sweep(
    means: Floats,
    variances: Floats,
    labels: Indices,
    rows: Indices,
    clusters: Clusters,
    rates: Floats,
    criterion: int,
    smallest: float,
) -> int:
    n_clusters, n_moves = len(clusters.sizes), 0
    squares = np.empty(n_clusters)
    for row in rows:
        own, variance = labels[row], variances[row]
        _measure(means, row, clusters.centres, squares)
        best, joining = own, np.inf
        for cluster in range(n_clusters):
            change = np.inf if cluster == own else _change(rates, 0, cluster, squares[cluster], variance)
            best, joining = (cluster, change) if change < joining else (best, joining)
        leaving = _change(rates, 1, own, squares[own], variance)
        noise = _TOLERANCE * (abs(leaving) + abs(rates[1, 2, own])) + _TOLERANCE**2
        if joining + leaving < -noise and clusters.sizes[own] - 1 >= smallest:
            for cluster, sign in ((own, -1.0), (best, 1.0)):
                _update(clusters, cluster, sign, means[row], variance, squares[cluster])
                _set_rates(clusters, cluster, criterion, rates)
            labels[row] = best
            n_moves += 1
    return n_moves
