"""Rows of distances, from points under a metric or from a matrix."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Self, TypeVar

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.building import system_from_costs
from pwsc.core.compiled import lean_kernel
from pwsc.core.metrics import Metric, check_column_order, checked_points, in_scikit_learn_terms
from pwsc.core.names import Axis, is_sparse, labels_of
from pwsc.core.point_system import PointSystem
from pwsc.core.problem import Problem
from pwsc.core.spanning_tree import spanning_tree
from pwsc.core.threads import parallel_map, slices

Output = TypeVar("Output")

_CELLS_PER_CHUNK = 250_000
# With more columns than this, PointSystem's matrix product is no slower than the plain loop.
_MOST_PLAIN_COLUMNS = 64
# Other metrics are slow by the row, so few points have their distances stored.
_MOST_STORED_POINTS = 2000


class Distances:
    """The distances among the rows of `X`, computed on demand. With "precomputed", `X` holds them."""

    def __init__(self, X: Any, metric: Metric, metric_params: Mapping[str, Any] | None) -> None:
        check_column_order(X, metric)
        self.values = checked_points(X)
        self.points = Axis("point", self.values.shape[0], labels_of(X)[0])
        self.metric = in_scikit_learn_terms(metric, self.values)
        self._targets: Indices | slice = slice(None)
        self._system: PointSystem | None = None
        if metric == "precomputed":
            _check_matrix(self.values, labels_of(X))
            self.metric_params: Mapping[str, Any] = {}
        else:
            self._system = PointSystem(self.values, None, self.metric, metric_params)
            self.metric_params = self._system.metric_params
        self.width = self.points.size
        self._columns = self._plain_columns()
        self._matrix = self.values if self._system is None else None
        if self._system is not None and self._columns is None and self.width <= _MOST_STORED_POINTS:
            self._matrix = self._system.distances(np.arange(self.width))

    @property
    def n_columns(self) -> int | None:
        return None if self._system is None else int(self.values.shape[1])

    def to(self, targets: Indices) -> Self:
        """The distances from every point to only these."""
        narrowed = copy(self)
        narrowed._targets, narrowed.width = targets, len(targets)
        if self._columns is not None:
            narrowed._columns = self._columns.take(targets, axis=1)
        elif self._matrix is None:
            narrowed._system = PointSystem(self.values[targets], self.values, self.metric, self.metric_params)
        return narrowed

    def rows(self, origins: Indices) -> Floats:
        """A new array, with a row of distances for each of `origins`."""
        if self._matrix is not None:
            return np.ascontiguousarray(self._matrix[origins][:, self._targets], np.float64)
        if self._columns is None:
            assert self._system is not None
            return self._system.distances(origins)
        rows = np.zeros((len(origins), self.width))
        _euclidean_rows(np.ascontiguousarray(self.values[origins], np.float64), self._columns, rows)
        return rows

    def scan(self, origins: Indices, reduce: Callable[[Floats, slice], Output]) -> list[Output]:
        """`reduce` of the rows of each slice of `origins`, which are then let go."""
        chunks = slices(len(origins), max(4, _CELLS_PER_CHUNK // self.width))
        return parallel_map(lambda chunk: reduce(self.rows(origins[chunk]), chunk), chunks)

    def tree(self) -> Any:
        """The minimum spanning tree, as an array of parents."""
        if self._system is not None:
            return self._system.tree()
        return spanning_tree(Problem(system_from_costs(self.values)).model.rows, np.arange(self.width))

    def _plain_columns(self) -> Floats | None:
        """The transposed points, where whole Euclidean rows come fastest from a plain loop."""
        is_plain = (
            self.metric in ("euclidean", "l2") and not self.metric_params and not is_sparse(self.values)
        )
        if is_plain and self.values.shape[1] <= _MOST_PLAIN_COLUMNS:
            return np.array(self.values.T, np.float64, order="C")
        return None


def _check_matrix(matrix: Any, labels: tuple[Any, Any]) -> None:
    if is_sparse(matrix):
        raise ValueError("a precomputed matrix must be dense: balls need every distance")
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"a precomputed matrix must be square, not {matrix.shape[0]} x {matrix.shape[1]}")
    if matrix.min() < 0:
        row, column = divmod(int(matrix.argmin()), len(matrix))
        raise ValueError(f"Negative values in data: the distance in row {row}, column {column} is below 0")
    row_names, column_names = labels
    if row_names != column_names and set(row_names) == set(column_names):
        raise ValueError("the rows and columns of a precomputed matrix must be in the same order")


@lean_kernel
def _euclidean_rows(origins: Floats, columns: Floats, rows: Floats) -> None:
    for index in range(len(origins)):
        row = rows[index]
        for column in range(len(columns)):
            values, origin = columns[column], origins[index, column]
            for target in range(len(row)):
                row[target] += (values[target] - origin) ** 2
        for target in range(len(row)):
            row[target] = np.sqrt(row[target])
