"""k-medoids as an estimator over `PMedian`."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from time import perf_counter
from typing import Any, Self

import numpy as np
from attrs import evolve
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from pwsc.core.arrays import Indices, whole_number
from pwsc.core.metrics import Metric
from pwsc.core.names import Axis, is_pandas
from pwsc.core.point_system import PointSystem
from pwsc.core.result import Progress, Result
from pwsc.core.solver import Solver
from pwsc.estimators.assignment import Assignment, outlier_weight, predicted_labels
from pwsc.estimators.clock import Clock
from pwsc.estimators.conventions import check_sizes, seed_from
from pwsc.estimators.medoid_moves import refine_medoids
from pwsc.estimators.medoid_spaces import MatrixSpace, PointSpace, Posed
from pwsc.estimators.partitions import Part, Partitions
from pwsc.problems.p_median import PMedian
from pwsc.solvers.greedy import Greedy
from pwsc.solvers.local_search import LocalSearch
from pwsc.solving import solve

_METHODS = ("alternate", "pam")
_NAMED_STARTS = ("heuristic", "random", "k-medoids++", "build")
_SOLVER_TIME_SHARE = 0.3


class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Choose `n_clusters` rows so that the total distance from each row to its nearest is least.

    No distance matrix is needed. Large data, and a Dask array or DataFrame, is summarised; the medoids found
    on the summary are then improved on all rows.

    Args:
        metric: Any that scikit-learn knows, a function of two rows, or "precomputed". In a sparse
            precomputed matrix a missing pair is out of reach.
        method: Accepted as in scikit-learn-extra. Both "pam" and "alternate" get the swap search.
        init: Row numbers to start from, or the points nearest to which to start. "build" starts greedily;
            scikit-learn-extra's other names leave the start to the solver.
        max_iter: The most rounds on all rows after a summary. At 0 the start is the answer.
        fixed: Rows that must be medoids, by index label for a DataFrame. `n_clusters` counts them.
        outliers: A float is a share of the rows, an int a count; with sample weights, of their weight.
        solver: A solver or its name. The default is one descent of `LocalSearch`, or `Auto` with `certify`.
        certify: Compute `bound_` and `gap_`. Only data that is solved whole has them.
        scale: Divide each column by its spread. Distances are then in those units.
        summary_size: How many rows the solver sees. By default up to 30,000 are solved whole.
        time_limit: Seconds for the search. Summarising and one pass over the rows are never cut short.

    Attributes:
        medoid_indices_: The medoids' row numbers, and `medoid_names_` their index labels.
        cluster_centers_: The medoids; None for a precomputed matrix.
        inertia_: The weighted sum of the kept rows' distances to their medoids.
        threshold_: `predict` calls a row an outlier if its distance is above this.
        result_: The solver's result on the rows that it saw, whose `names` are row numbers. It refers
            to a precomputed matrix, so a pickle of such a fit has None instead.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: Metric = "euclidean",
        method: str = "pam",
        init: Any = "random",
        max_iter: int = 300,
        random_state: Any = 0,
        *,
        metric_params: Mapping[str, Any] | None = None,
        fixed: Iterable[Hashable] | None = None,
        outliers: float = 0,
        solver: Solver | str | None = None,
        certify: bool = False,
        scale: bool = False,
        summary_size: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.method = method
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.metric_params = metric_params
        self.fixed = fixed
        self.outliers = outliers
        self.solver = solver
        self.certify = certify
        self.scale = scale
        self.summary_size = summary_size
        self.time_limit = time_limit

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> Self:
        """`progress` is called as the work goes on."""
        clock, rng = Clock(self.time_limit, progress), np.random.default_rng(seed_from(self.random_state))
        space = self._space = MatrixSpace() if self.metric == "precomputed" else PointSpace()
        data = space.fit(self, X, sample_weight, rng)
        self._check_settings(data.n_rows)
        outliers = outlier_weight(self.outliers, data)
        self._outlier_share = outliers / data.total_weight
        names = Axis("row", data.n_rows, X.index if is_pandas(X, "DataFrame") else None)
        fixed = names.positions(() if self.fixed is None else self.fixed, "fixed")
        start = self._start_rows(data)
        posed = space.pose(data, self, np.union1d(fixed, start), outliers, rng)
        self.result_ = self._solve(posed, fixed, start, outliers, rng, clock)
        rows, self.n_iter_ = self._filled_up(np.array(self.result_.names), data.n_rows), 1
        began = perf_counter()
        assignment = Assignment(data, space.centres(data, rows), space.nearest, outliers)
        if isinstance(space, PointSpace) and isinstance(posed.system, PointSystem) and not posed.is_whole:
            summary = Part(posed.system.points, posed.weights, 0)
            rows, assignment, self.n_iter_ = refine_medoids(
                assignment,
                rows,
                np.isin(rows, fixed),
                summary,
                space.within_group,
                self.max_iter,
                clock,
                perf_counter() - began,
            )
        self._record(rows, names, assignment)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest medoid, or -1 if it lies farther out than every row that the fit kept."""
        return predicted_labels(self._new_data(X), self._centres, self._space.nearest, self.threshold_)

    def transform(self, X: Any) -> Any:
        """Each row's distance to each medoid."""
        data = self._new_data(X)
        measure = partial(_distances_of_part, self._space.distances, self._centres)
        return data.per_row(measure, data.parts, like=np.empty((0, self.n_clusters)))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of X, with the same share left out as in the fit."""
        data = self._new_data(X, sample_weight)
        outliers = self._outlier_share * data.total_weight
        return -Assignment(data, self._centres, self._space.nearest, outliers).cost_and_threshold()[0]

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        holds_matrix = "result_" in state and isinstance(self._space, MatrixSpace)
        return state | {"result_": None} if holds_matrix else state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _check_settings(self, n_rows: int) -> None:
        check_sizes(self.n_clusters, n_rows, self.summary_size)
        whole_number(self.max_iter, "max_iter", minimum=0)
        if self.method not in _METHODS:
            raise ValueError(f"method must be one of {_METHODS}, not {self.method!r}")
        if isinstance(self.init, str) and self.init not in _NAMED_STARTS:
            raise ValueError(
                f"init must be row numbers, points, or one of {_NAMED_STARTS}, not {self.init!r}"
            )

    def _start_rows(self, data: Partitions) -> Indices:
        if isinstance(self.init, str):
            return np.empty(0, np.int64)
        if np.ndim(self.init) == 2:
            rows = self._space.rows_nearest_to(data, self.init)
        else:
            rows = Axis("row", data.n_rows).positions(self.init, "init")
        if len(rows) > self.n_clusters:
            raise ValueError(f"init has {len(rows)} rows, but n_clusters is {self.n_clusters}")
        return rows

    def _solve(
        self,
        posed: Posed,
        fixed: Indices,
        start: Indices,
        outliers: float,
        rng: np.random.Generator,
        clock: Clock,
    ) -> Result:
        k = min(self.n_clusters, posed.system.n_sets)
        problem = PMedian(posed.system, k, forced=fixed, outliers=outliers, element_weights=posed.weights)
        solver, first = self.solver, start.tolist() or None
        if solver is None and not (self.certify and posed.is_whole):
            solver = LocalSearch(effort=0)
        if self.max_iter == 0 or (isinstance(self.init, str) and self.init == "build"):
            kept = np.concatenate([fixed, np.setdiff1d(start, fixed)])[:k]
            built = solve(
                problem.replace(forced=kept), Greedy(), clock.share(_SOLVER_TIME_SHARE), certify=False
            )
            if self.max_iter == 0:
                return built
            first = built.names
        result = solve(
            problem,
            solver,
            time_limit=clock.share(1.0 if posed.is_whole else _SOLVER_TIME_SHARE),
            seed=int(rng.integers(2**31)),
            start=first,
            certify=self.certify and posed.is_whole,
            progress=lambda state: clock.is_up(state.objective if posed.is_whole else None),
        )
        if posed.is_whole:
            return result
        note = "only a summary of the rows was solved, so there is no bound"
        return evolve(result, bound=None, history=(), notes=(note,))

    def _filled_up(self, rows: Indices, n_rows: int) -> Indices:
        others = np.setdiff1d(np.arange(min(2 * self.n_clusters, n_rows)), rows)
        return np.concatenate([rows, others])[: self.n_clusters]

    def _record(self, rows: Indices, names: Axis, assignment: Assignment) -> None:
        self._centres, self._n_features_out = assignment.centres, self.n_clusters
        self.medoid_indices_, self.medoid_names_ = rows, [names.names[row] for row in rows]
        self.cluster_centers_ = self._space.in_given_units(self._centres)
        self.labels_ = assignment.labels()
        self.inertia_, self.threshold_ = assignment.cost_and_threshold()
        self.bound_, self.gap_ = self.result_.bound, self.result_.gap
        is_lazy = assignment.data.is_lazy
        labels = self._space.nearest(self._centres, self._centres)[0] if is_lazy else self.labels_
        if (n_distinct := np.count_nonzero(np.bincount(labels + 1)[1:])) < self.n_clusters:
            message = f"found only {n_distinct} distinct points, so some of the clusters are empty"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _new_data(self, X: Any, sample_weight: Any = None) -> Partitions:
        check_is_fitted(self, "medoid_indices_")
        return self._space.new_data(self, X, sample_weight)


def _distances_of_part(distances: Callable[[Any, Any], Any], centres: Any, part: Part) -> Any:
    return distances(part.points, centres)
