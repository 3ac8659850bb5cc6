"""The search that UK-means, MMVar and UCPC share: move each object to where the total objective falls most.

For a cluster of n objects, S is the squared error of their means and V the sum of their variances.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pwsc.core.arrays import Floats, Indices
from pwsc.core.compiled import inlined_kernel, summing_kernel
from pwsc.core.threads import slices

_WORK_PER_CALL = 100_000_000
_BORDER_SHARE = 0.08
_BORDER_PASSES = 30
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
        self._margins = np.zeros(len(labels))

    def settle(self, max_iter: int) -> int:
        """Pass over all objects until none moves, and count those passes.

        Nearly all moves are made by the objects on the borders, so these get many cheap passes in between.
        """
        everything = np.arange(len(self.labels))
        n_border = int(_BORDER_SHARE * len(everything))
        for n_passes in range(1, max_iter + 1):
            if not self.sweep(everything):
                return n_passes
            border = np.flatnonzero(self._margins <= np.partition(self._margins, n_border)[n_border])
            for _ in range(_BORDER_PASSES):
                if not self.sweep(border):
                    break
        return max_iter

    def sweep(self, rows: Indices) -> int:
        """Give each of `rows` its best move, and count the moves."""
        data = self.means, self.variances, self.labels, self._margins
        return sum(
            _sweep(*data, rows[part], self.clusters, int(self.criterion), self.smallest)
            for part in slices(len(rows), 1 + _WORK_PER_CALL // self.clusters.centres.size)
        )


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


@summing_kernel
def _sweep(
    means: Floats,
    variances: Floats,
    labels: Indices,
    margins: Floats,
    rows: Indices,
    clusters: Clusters,
    criterion: int,
    smallest: float,
) -> int:
    n_clusters, n_moves = len(clusters.sizes), 0
    rates, squares = np.empty((2, 3, n_clusters)), np.empty(n_clusters)
    for cluster in range(n_clusters):
        _set_rates(clusters, cluster, criterion, rates)
    for row in rows:
        own, variance = labels[row], variances[row]
        _measure(means, row, clusters.centres, squares)
        best, joining = own, np.inf
        for cluster in range(n_clusters):
            change = (
                rates[0, 0, cluster] * squares[cluster]
                + rates[0, 1, cluster] * variance
                + rates[0, 2, cluster]
            )
            change = np.inf if cluster == own else change
            best, joining = (cluster, change) if change < joining else (best, joining)
        leaving = rates[1, 0, own] * squares[own] + rates[1, 1, own] * variance + rates[1, 2, own]
        margins[row] = abs(joining + leaving)
        noise = _TOLERANCE * (abs(leaving) + abs(rates[1, 2, own])) + _TOLERANCE**2
        if joining + leaving < -noise and clusters.sizes[own] - 1 >= smallest:
            for cluster, sign in ((own, -1.0), (best, 1.0)):
                _update(clusters, cluster, sign, means[row], variance, squares[cluster])
                _set_rates(clusters, cluster, criterion, rates)
            labels[row] = best
            n_moves += 1
    return n_moves
