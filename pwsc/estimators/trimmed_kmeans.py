"""k-means that leaves out the worst rows."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from attrs import evolve
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from pwsc.core.arrays import AnyArray, Floats, Indices, non_negative, whole_number
from pwsc.core.result import Progress, Result, relative_gap
from pwsc.core.solver import Solver
from pwsc.estimators.assignment import Assignment, outlier_weight, predicted_labels
from pwsc.estimators.breathing import breathe
from pwsc.estimators.clock import Clock
from pwsc.estimators.conventions import check_sizes, seed_from
from pwsc.estimators.lloyd import refine
from pwsc.estimators.nearest_mean import nearest_mean
from pwsc.estimators.partitions import Part, Partitions, partitions_of
from pwsc.estimators.scaling import trimmed_scales
from pwsc.estimators.summary import Summary, summarise
from pwsc.problems.kmeans_outliers import KMeansOutliers
from pwsc.solvers.local_search import LocalSearch
from pwsc.solving import solve

_SAMPLE_ROWS_PER_SUMMARY_ROW = 16
_CERTIFIED_ROWS = 5000
_SOLVER_TIME_SHARE = 0.5


class TrimmedKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-means on all but the worst rows, which are labelled -1.

    The rows are summarised, `KMeansOutliers` is solved on the summary, and trimmed Lloyd steps refine its
    centres on all rows. X may be a Dask array or DataFrame; what is per row then comes back as a lazy array.

    Args:
        outliers: A float is a share of the rows, an int a count; with sample weights, of their weight.
        solver: A solver or its name, for the summary. The default is one descent of `LocalSearch`.
        certify: Compute `bound_` and `gap_`. Only data that is solved whole, not summarised, has them.
        scale: Divide each column by its spread, measured without its extremes. Costs are then in those units.
        summary_size: About how many rows the solver sees. The default grows with `n_clusters`.
        max_iter: The most Lloyd steps on all rows.
        tol: They stop when one gains less than this share of the cost.
        time_limit: Seconds for the search. Summarising and one pass over the rows are never cut short.

    Attributes:
        cluster_centers_: The centres, in the units of X.
        inertia_: The weighted sum of the kept rows' squared distances to their centres.
        threshold_: `predict` calls a row an outlier if its squared distance is above this.
        bound_: No centres, data points or not, cost less than this. It and `gap_` may be None.
        center_indices_: The rows that the solver chose, from which the centres started.
        result_: The solver's result on the summary, without a bound unless that was all the data.
        notes_: Limits that apply to this fit.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        outliers: float = 0.05,
        *,
        solver: Solver | str | None = None,
        certify: bool = False,
        scale: bool = False,
        summary_size: int | None = None,
        max_iter: int = 300,
        tol: float = 1e-6,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.outliers = outliers
        self.solver = solver
        self.certify = certify
        self.scale = scale
        self.summary_size = summary_size
        self.max_iter = max_iter
        self.tol = tol
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> Self:
        """`progress` is called as the work goes on, with the cost once there is one for all rows."""
        clock = Clock(self.time_limit, progress)
        data = partitions_of(self, X, sample_weight)
        self._check_settings(data.n_rows)
        outliers = outlier_weight(self.outliers, data)
        self._outlier_share = outliers / data.total_weight
        rng = np.random.default_rng(seed_from(self.random_state))
        self.scales_ = trimmed_scales(data, self._outlier_share, rng) if self.scale else None
        data = self._scaled(data)
        centres = self._starting_centres(data, outliers, rng, clock)
        assignment, self.n_iter_ = refine(data, centres, outliers, self.max_iter, self.tol, clock.is_up)
        self._record(assignment)
        return self

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre, or -1 if it lies farther out than every row that the fit kept."""
        return predicted_labels(self._new_data(X), self._centres, nearest_mean, self.threshold_)

    def transform(self, X: Any) -> Any:
        """Each row's distance to each centre."""
        data = self._new_data(X)
        like = np.empty((0, len(self._centres)))
        return data.per_row(partial(_distances, self._centres), data.parts, like=like)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the cost of X, with the same share left out as in the fit."""
        data = self._new_data(X, sample_weight)
        assignment = Assignment(data, self._centres, nearest_mean, self._outlier_share * data.total_weight)
        return -assignment.cost_and_threshold()[0]

    def _check_settings(self, n_rows: int) -> None:
        check_sizes(self.n_clusters, n_rows, self.summary_size)
        whole_number(self.max_iter, "max_iter", minimum=0)
        non_negative(self.tol, "tol")

    def _starting_centres(
        self, data: Partitions, outliers: float, rng: np.random.Generator, clock: Clock
    ) -> Floats:
        """Solve a small summary, then refine on a larger one, which spares most passes over all rows."""
        size = self._summary_size(data.n_rows)
        summarised = partial(summarise, n_clusters=self.n_clusters, nearest=nearest_mean, outliers=outliers)
        large = summarised(data, _SAMPLE_ROWS_PER_SUMMARY_ROW * size, rng=rng)
        sample = Partitions(large.points, large.weights)
        small = summarised(sample, size, rng=rng).distinct()
        small = small._replace(rows=large.rows[small.rows], is_whole=small.is_whole and large.is_whole)
        self.result_ = self._solve(small, outliers, rng, clock)
        self.center_indices_ = self._filled_up(small.rows[self.result_.chosen])
        centres: Floats = np.resize(small.points[self.result_.chosen], (self.n_clusters, data.n_columns))
        centres = centres.astype(np.float64)
        centres = breathe(small if small.is_whole else large, centres, outliers, rng, clock.is_up)
        if large.is_whole:
            return centres
        refined, _ = refine(sample, centres, outliers, self.max_iter, self.tol, lambda _: clock.is_up())
        return np.asarray(refined.centres)

    def _summary_size(self, n_rows: int) -> int:
        if self.summary_size is not None:
            return self.summary_size
        if self.certify and n_rows <= _CERTIFIED_ROWS:
            return n_rows
        # The solver's work grows with the square of this, so very many clusters get fewer rows each.
        return min(1000 + 20 * self.n_clusters, 5000 + 4 * self.n_clusters)

    def _solve(self, summary: Summary, outliers: float, rng: np.random.Generator, clock: Clock) -> Result:
        k = min(self.n_clusters, len(summary.rows))
        result = solve(
            KMeansOutliers(summary.points, k, outliers=outliers, element_weights=summary.weights),
            LocalSearch(effort=0) if self.solver is None else self.solver,
            time_limit=clock.share(_SOLVER_TIME_SHARE),
            seed=int(rng.integers(2**31)),
            certify=self.certify and summary.is_whole,
            progress=lambda _: clock.is_up(),
        )
        return result if summary.is_whole else evolve(result, bound=None, history=())

    def _filled_up(self, rows: Indices) -> Indices:
        if len(rows) == self.n_clusters:
            return rows
        warnings.warn(
            f"found only {len(rows)} distinct points, so some of the {self.n_clusters} clusters are empty",
            ConvergenceWarning,
            stacklevel=4,
        )
        return np.concatenate([rows, np.setdiff1d(np.arange(self.n_clusters), rows)])[: self.n_clusters]

    def _record(self, assignment: Assignment) -> None:
        self._centres = assignment.centres
        self.cluster_centers_ = self._centres * (1.0 if self.scales_ is None else self.scales_)
        self.labels_ = assignment.labels()
        self.inertia_, self.threshold_ = assignment.cost_and_threshold()
        self._n_features_out = self.n_clusters
        self.bound_ = self.gap_ = None
        self.notes_: tuple[str, ...] = ()
        if self.certify and self.result_.bound is None:
            self.notes_ = ("there is no bound, as only a summary of the rows was solved",)
        elif self.certify and self.result_.bound is not None:
            # A cluster's best member serves it at no more than twice the cost of its mean.
            self.bound_ = min(max(self.result_.bound / 2, 0.0), self.inertia_)
            self.gap_ = relative_gap(self.inertia_, self.bound_)
            self.notes_ = ("the bound is half of that for centres at data points, so it is seldom tight",)

    def _new_data(self, X: Any, sample_weight: Any = None) -> Partitions:
        check_is_fitted(self, "cluster_centers_")
        return self._scaled(partitions_of(self, X, sample_weight, reset=False))

    def _scaled(self, data: Partitions) -> Partitions:
        return data if self.scales_ is None else data.transformed(partial(np.multiply, 1 / self.scales_))


def _distances(centres: Floats, part: Part) -> AnyArray:
    return np.asarray(cdist(part.points, centres))
