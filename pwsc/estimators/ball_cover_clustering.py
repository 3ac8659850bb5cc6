"""Clustering with outliers and soft memberships."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from attrs import evolve
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from pwsc.core.arrays import Floats, Indices
from pwsc.core.metrics import Metric, check_column_order
from pwsc.core.names import is_pandas
from pwsc.core.point_system import PointSystem
from pwsc.core.result import Progress, Result
from pwsc.core.solver import Solver
from pwsc.estimators.clock import Clock
from pwsc.estimators.cluster_count import count_clusters
from pwsc.estimators.conventions import check_sizes, column_scales, seed_from
from pwsc.estimators.partitions import Part, Partitions, partitions_of
from pwsc.problems.ball_cover import BallCover
from pwsc.problems.balls.profile import Balls, Profile, memberships
from pwsc.problems.balls.survey import steady_sample
from pwsc.solving import solve

_WHOLE_UP_TO = 20_000
_SAMPLE_SHARE, _SAMPLE_RANGE, _SAMPLE_PER_CLUSTER = 0.01, (3_000, 10_000), 100


class BallCoverClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Cover the data with `n_clusters` balls; the points in none are outliers, labelled -1.

    Above 20,000 rows the balls are chosen on a sample, and all rows are then labelled. `X` may be a Dask
    array or DataFrame; labels and memberships are then lazy.

    Args:
        n_clusters: A number, or "auto" for the number of density peaks.
        metric: Any that scikit-learn knows, a function of two points, or "precomputed".
        profile: "likelihood", "published", or a `pwsc.problems.Profile`.
        scale: Divide each column by its mean absolute deviation first.
        solver: A solver or its name. The default is that of `pwsc.solve`.
        time_limit: Seconds. Finding k and the candidate balls counts, but is not cut short.
        certify: Solve on all rows, and bound the answer whichever the solver.

    Attributes:
        n_clusters_: The number of clusters found.
        center_indices_, center_names_: The rows at the centres, by position and by a DataFrame's index.
        cluster_centers_: Those rows; None for "precomputed".
        radii_: The balls' radii, after the columns are divided by `scales_`.
        result_: The solver's `Result`. That of a sample has no bound.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        metric: Metric = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        profile: Profile | str = "likelihood",
        scale: bool = False,
        solver: Solver | str | None = None,
        time_limit: float | None = None,
        certify: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.profile = profile
        self.scale = scale
        self.solver = solver
        self.time_limit = time_limit
        self.certify = certify
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, progress: Callable[[Progress], object] | None = None) -> Self:
        """`progress` is called as by `pwsc.solve`."""
        clock = Clock(self.time_limit, None)
        check_column_order(X, self.metric)
        data, seed = partitions_of(self, X), seed_from(self.random_state)
        rows = self._sample_rows(data, seed)
        points = self._sampled_points(data, rows)
        self.scales_ = column_scales(points) if self.scale else np.ones(data.n_columns)
        scaled = points / self.scales_ if self.scale else points
        pose = partial(BallCover, scaled, metric=self.metric, metric_params=self.metric_params)
        k = count_clusters(pose, len(rows)) if self.n_clusters == "auto" else self.n_clusters
        problem = pose(k, profile=self.profile)
        # The default solver finds its best answers through the bound, and sooner than without it.
        certify = self.certify or self.solver is None
        result = solve(problem, self.solver, clock.share(1.0), seed, certify=certify, progress=progress)
        self.result_ = result if len(rows) == data.n_rows else _of_sample(result, data.n_rows)
        balls = problem.balls.take(_in_use(result))
        self.n_clusters_, self.center_indices_, self.radii_ = (
            len(balls.radii),
            rows[balls.centres],
            balls.radii,
        )
        names = X.index[self.center_indices_] if is_pandas(X, "DataFrame") else self.center_indices_
        self.center_names_ = names.tolist()
        self.cluster_centers_ = None if self.metric == "precomputed" else points[balls.centres]
        distances = problem.system.distances
        self._cover = _Cover(
            balls._replace(centres=self.center_indices_),
            self.cluster_centers_,
            self.scales_ if self.scale else None,
            distances.metric,
            distances.metric_params,
        )
        self.labels_ = self._labels(data)
        return self

    def predict(self, X: Any) -> Any:
        """For each row, the ball that gives it the highest weight, or -1."""
        check_is_fitted(self)
        return self._labels(partitions_of(self, X, reset=False))

    def predict_proba(self, X: Any) -> Any:
        """Soft memberships: a row's weight in each ball over their sum. An outlier's are all 0."""
        check_is_fitted(self)
        data = partitions_of(self, X, reset=False)
        return data.per_row(self._cover.memberships, data.parts, like=np.empty((0, self.n_clusters_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _labels(self, data: Partitions) -> Any:
        return data.per_row(self._cover.labels, data.parts, like=np.empty(0, np.int64))

    def _sample_rows(self, data: Partitions, seed: int) -> Indices:
        if isinstance(self.n_clusters, str):
            if self.n_clusters != "auto":
                raise ValueError(f'n_clusters must be a number or "auto", not {self.n_clusters!r}')
            size = _SAMPLE_RANGE[1]
        else:
            check_sizes(self.n_clusters, data.n_rows)
            size = max(
                int(np.clip(_SAMPLE_SHARE * data.n_rows, *_SAMPLE_RANGE)),
                _SAMPLE_PER_CLUSTER * self.n_clusters,
            )
        if data.n_rows <= _WHOLE_UP_TO:
            return np.arange(data.n_rows)
        if self.certify and data.is_lazy:
            raise ValueError(
                "certify=True needs all rows on one machine, so it cannot take Dask input this large"
            )
        return steady_sample(data.n_rows, data.n_rows if self.certify else size, np.random.default_rng(seed))

    def _sampled_points(self, data: Partitions, rows: Indices) -> Any:
        if self.metric == "precomputed" and data.n_rows != data.n_columns:
            raise ValueError(f"a precomputed matrix must be square, not {data.n_rows} x {data.n_columns}")
        points = data.take(rows)
        if self.scale and self.metric == "precomputed":
            raise ValueError("scale=True needs columns, not precomputed distances")
        return points[:, rows] if self.metric == "precomputed" and len(rows) < data.n_rows else points


class _Cover(NamedTuple):
    """All that labelling needs, small enough to send to every worker."""

    balls: Balls
    centres: Any
    scales: Floats | None
    metric: Metric
    metric_params: Mapping[str, Any]

    def labels(self, part: Part) -> Indices:
        distances = self._distances(part.points)
        weights = np.where(distances < self.balls.radii, self.balls.weights(distances), -1.0)
        return np.where(weights.max(axis=1) >= 0, weights.argmax(axis=1), -1)

    def memberships(self, part: Part) -> Floats:
        return memberships(self.balls.weights(self._distances(part.points)))

    def _distances(self, points: Any) -> Floats:
        if points.shape[0] == 0:
            return np.empty((0, len(self.balls.radii)))
        if self.centres is None:
            return np.asarray(points[:, self.balls.centres], np.float64)
        points, centres = (
            rows if self.scales is None else rows / self.scales for rows in (points, self.centres)
        )
        return (
            PointSystem(points, centres, self.metric, self.metric_params)
            .distances(np.arange(centres.shape[0]))
            .T
        )


def _in_use(result: Result) -> Indices:
    used = result.chosen[np.unique(result.labels[result.labels >= 0])]
    if len(used) < len(result.chosen):
        warnings.warn(
            f"only {len(used)} of the {len(result.chosen)} clusters have points of their own: "
            "the data may have too few distinct points",
            ConvergenceWarning,
            stacklevel=3,
        )
    return used


def _of_sample(result: Result, n_rows: int) -> Result:
    note = f"solved on a sample of {len(result.labels):,} of the {n_rows:,} rows, so there is no bound"
    history = tuple(step._replace(bound=None) for step in result.history)
    return evolve(result, bound=None, history=history, notes=(*result.notes, note))
