"""The two kinds of input to k-medoids, points and a distance matrix, behind one interface."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from pwsc.core.arrays import AnyArray, Floats, Indices, describe
from pwsc.core.building import system_from_costs
from pwsc.core.metrics import check_column_order, checked_points, in_scikit_learn_terms
from pwsc.core.names import is_sparse
from pwsc.core.point_system import PointSystem, distances_within_group, fitted_metric_params
from pwsc.core.system import SetSystem
from pwsc.core.threads import parallel_map, slices
from pwsc.estimators.assignment import Nearest, nearest_under, outlier_weight
from pwsc.estimators.partitions import Part, Partitions, checked_weights, is_dask, partitions_of, stacked
from pwsc.estimators.scaling import trimmed_scales
from pwsc.estimators.summary import summarise, uniform_sample

_WHOLE_ROWS = 30_000
_USUAL_SUMMARY, _SUMMARY_ROWS_PER_CLUSTER = 11_000, 10
_PRODUCTS_PER_SUMMARY_PASS = 5e9
_ROWS_PER_LOOKUP = 1250
_METRIC_SAMPLE = 100_000
# Up to here equal rows are merged and sorted, so that ties fall the same way in any order of the rows.
_SORTED_ROWS, _SORTED_CELLS = 500, 1_000_000


class Posed(NamedTuple):
    """The system that the solver sees. Its sets are named by their row numbers."""

    system: SetSystem
    weights: Floats
    is_whole: bool


class PointSpace:
    """Rows under a metric. Centres are points."""

    def fit(self, estimator: Any, X: Any, sample_weight: Any, rng: np.random.Generator) -> Partitions:
        check_column_order(X, estimator.metric)
        self.scales: Floats | None = None
        data = partitions_of(estimator, X, sample_weight, accept_sparse=True)
        if estimator.scale:
            if is_sparse(X):
                raise ValueError("scale=True needs dense input")
            self.scales = trimmed_scales(
                data, outlier_weight(estimator.outliers, data) / data.total_weight, rng
            )
            data = self._scaled(data)
        self.metric, self.metric_params = estimator.metric, dict(estimator.metric_params or {})
        if self.metric in ("haversine", "seuclidean", "mahalanobis"):
            sample = uniform_sample(data, _METRIC_SAMPLE, rng).points
            self.metric = in_scikit_learn_terms(self.metric, sample)
            self.metric_params = fitted_metric_params(self.metric, sample) | self.metric_params
        self.nearest: Nearest = nearest_under(self.metric, self.metric_params)
        self.within_group = partial(
            distances_within_group, metric=self.metric, metric_params=self.metric_params
        )
        return data

    def new_data(self, estimator: Any, X: Any, sample_weight: Any) -> Partitions:
        return self._scaled(partitions_of(estimator, X, sample_weight, reset=False, accept_sparse=True))

    def pose(
        self, data: Partitions, estimator: Any, wanted: Indices, outliers: float, rng: np.random.Generator
    ) -> Posed:
        """The `wanted` rows are among the sites, whether or not the summary holds them."""
        k, size = estimator.n_clusters, estimator.summary_size
        if size is None:
            is_small = data.n_rows <= _WHOLE_ROWS
            affordable = max(int((_PRODUCTS_PER_SUMMARY_PASS / data.n_columns) ** 0.5), _USUAL_SUMMARY // 4)
            size = (
                data.n_rows if is_small else min(_USUAL_SUMMARY, affordable) + _SUMMARY_ROWS_PER_CLUSTER * k
            )
        summary = summarise(data, size, k, self.nearest, outliers, rng)
        if len(summary.rows) <= _SORTED_ROWS and len(summary.rows) * data.n_columns <= _SORTED_CELLS:
            dense = summary.points.toarray() if is_sparse(summary.points) else summary.points
            summary = summary._replace(points=dense).distinct()
        extra, sites = np.setdiff1d(wanted, summary.rows), None
        if len(extra):
            more = data.take(extra)
            sites = stacked(
                [summary.points, more if is_sparse(summary.points) or not is_sparse(more) else more.toarray()]
            )
        system = self.system(summary.points, sites)
        system.set_names, system.element_names = (
            [*summary.rows.tolist(), *extra.tolist()],
            summary.rows.tolist(),
        )
        return Posed(system, summary.weights, summary.is_whole)

    def system(self, points: Any, sites: Any) -> PointSystem:
        return PointSystem(points, sites, self.metric, self.metric_params)

    def centres(self, data: Partitions, rows: Indices) -> Any:
        return data.take(rows)

    def distances(self, points: Any, centres: Any) -> Floats:
        if points.shape[0] == 0:
            return np.empty((0, centres.shape[0]))
        return self.system(points, centres).distances(np.arange(centres.shape[0])).T

    def in_given_units(self, centres: Any) -> Any:
        return centres if self.scales is None else centres * self.scales

    def rows_nearest_to(self, data: Partitions, points: Any) -> Indices:
        points = checked_points(points, "init") / (1.0 if self.scales is None else self.scales)
        rows, costs = np.stack(data.map(partial(_nearest_rows, self.nearest, points), data.parts), axis=1)
        return np.unique(rows[costs.argmin(axis=0), np.arange(len(points))].astype(np.int64))

    def _scaled(self, data: Partitions) -> Partitions:
        return data if self.scales is None else data.transformed(partial(np.multiply, 1 / self.scales))


class MatrixSpace:
    """Rows of distances to the rows of the fit. Centres are column numbers."""

    def fit(self, estimator: Any, X: Any, sample_weight: Any, rng: np.random.Generator) -> Partitions:
        if estimator.scale or is_dask(X):
            raise ValueError('metric="precomputed" takes neither scale=True nor a Dask collection')
        matrix = self._checked(estimator, X, reset=True)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(f"a precomputed matrix must be square, not {matrix.shape}")
        return Partitions(
            _with_diagonal(matrix), checked_weights(sample_weight, X, matrix.shape[0]), whole=True
        )

    def new_data(self, estimator: Any, X: Any, sample_weight: Any) -> Partitions:
        matrix = self._checked(estimator, X, reset=False)
        return Partitions(matrix, checked_weights(sample_weight, X, matrix.shape[0]))

    def pose(
        self, data: Partitions, estimator: Any, wanted: Indices, outliers: float, rng: np.random.Generator
    ) -> Posed:
        matrix, weights, _ = data.parts[0]
        system = system_from_costs(matrix, site_noun="column", client_noun="row", least=0.0)
        system.set_names = range(data.n_rows)
        return Posed(system, weights, True)

    def centres(self, data: Partitions, rows: Indices) -> Indices:
        return rows

    def distances(self, matrix: Any, columns: Indices) -> Floats:
        if is_sparse(matrix):
            stored, distances = matrix[:, columns].tocoo(), np.full((matrix.shape[0], len(columns)), np.inf)
            distances[stored.coords] = stored.data
        else:
            distances = matrix.take(columns, axis=1) if matrix.flags.c_contiguous else matrix[:, columns]
        if not distances.min(initial=0.0) >= 0:
            raise ValueError(f"a precomputed distance cannot be {describe(distances.min())}")
        return distances

    def nearest(self, matrix: Any, columns: Indices) -> tuple[AnyArray, Floats]:
        def of_rows(rows: slice) -> tuple[AnyArray, AnyArray]:
            distances = self.distances(matrix[rows], columns)
            return distances.argmin(axis=1), distances.min(axis=1)

        labels, costs = zip(*parallel_map(of_rows, slices(matrix.shape[0], _ROWS_PER_LOOKUP)), strict=True)
        return np.concatenate(labels, dtype=np.int32), np.abs(np.concatenate(costs), dtype=np.float64)

    def in_given_units(self, centres: Indices) -> None:
        return None

    def rows_nearest_to(self, data: Partitions, points: Any) -> Indices:
        raise ValueError("with a precomputed matrix, init must give row numbers")

    def _checked(self, estimator: Any, X: Any, reset: bool) -> Any:
        """The values are checked as they are read: a pass over a large matrix costs as much as the search."""
        dtypes = [np.float64, np.float32]
        return validate_data(
            estimator, X, reset=reset, accept_sparse="csr", dtype=dtypes, ensure_all_finite=False
        )


def _with_diagonal(matrix: Any) -> Any:
    """Neighbour graphs leave out each row's distance to itself."""
    if not is_sparse(matrix):
        return matrix
    stored, diagonal = matrix.tocoo(), np.arange(matrix.shape[0])
    coordinates = [np.concatenate([axis, diagonal]) for axis in stored.coords]
    return sparse.csr_array(
        (np.concatenate([stored.data, np.zeros(len(diagonal))]), coordinates), matrix.shape
    )


def _nearest_rows(nearest: Nearest, points: Any, part: Part) -> Floats:
    if len(part.weights) == 0:
        return np.full((2, len(points)), np.inf)
    rows, costs = nearest(points, part.points)
    return np.stack([rows + part.start, costs])
