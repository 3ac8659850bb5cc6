"""The recommended way to cluster data that comes with errors."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from pwsc.core.arrays import Floats, Indices, whole_number
from pwsc.core.result import Progress, Result
from pwsc.core.solver import Solver
from pwsc.estimators.assignment import nearest_under
from pwsc.estimators.clock import Clock
from pwsc.estimators.conventions import outlier_amount, seed_from
from pwsc.estimators.partitions import Partitions
from pwsc.estimators.summary import summarise
from pwsc.estimators.uncertain_input import Prepared, filled, prepared, warn_if_empty
from pwsc.estimators.uncertain_mixture import Fit, Mixture, Refiner
from pwsc.problems.uncertain.cover import UncertainCover, default_spread
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects, require_same_columns
from pwsc.problems.uncertain.scales import common_scale, intrinsic_scales, resolutions
from pwsc.solvers.local_search import LocalSearch
from pwsc.solving import solve

_SMALLEST_SUMMARY, _SUMMARY_OBJECTS_PER_CLUSTER = 1500, 20
_MOST_SUMMARY_GROWTH = 10
_NARROW_START = 0.25
_STEPS_ON_ALL_OBJECTS = 10
_LEAST_SPREAD = 1e-12


class UncertainClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Clusters in which a precise value counts for more than a vague one.

    The solver picks objects as centres on `UncertainCover`, or on a summary of it. From those, the most
    likely centres, cluster sizes and spread per column are found, with each value's error added to it.

    Args:
        outliers: The share (a float) or number (an int) to leave out, of the objects with a known value.
        scale: Fit a spread per column, so that units do not matter. If False, all columns have the same.
        solver: A solver or its name. The default is one descent of `LocalSearch`.
        certify: Afterwards, solve and bound `UncertainCover` on all objects with the fitted spread.
        n_init: How many starts to try.
        max_iter: The most refinement steps per start.

    Attributes:
        labels_: Each object's cluster; -1 for an outlier, and where nothing is known.
        cluster_centers_, spread_: The centres and the clusters' own deviations, in the columns' units.
        weights_: The clusters' shares.
        medoid_indices_: For each centre, the nearest object with no unknown value; -1 if there is none.
        objective_: Minus twice the log-likelihood of the kept objects, up to a constant. It has no bound.
        result_: With `certify` and time left, the `Result` in which the centres are objects; else None.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        outliers: float = 0,
        *,
        scale: bool = True,
        solver: Solver | str | None = None,
        certify: bool = False,
        n_init: int = 4,
        max_iter: int = 100,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.outliers = outliers
        self.scale = scale
        self.solver = solver
        self.certify = certify
        self.n_init = n_init
        self.max_iter = max_iter
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(
        self, objects: UncertainObjects, y: Any = None, progress: Callable[[Progress], object] | None = None
    ) -> Self:
        clock, rng = Clock(self.time_limit, progress), np.random.default_rng(seed_from(self.random_state))
        data, outliers = self._prepared(require_objects(objects, type(self).__name__))
        narrowest = np.maximum(resolutions(data.objects), _LEAST_SPREAD)
        refiner = Refiner(data.objects, np.ones(len(data.objects)), outliers, narrowest, not self.scale)
        summary = self._summary(refiner, rng)
        fit = self._best_start(summary, rng, clock)
        if summary is not refiner:
            fit = refiner.refine(fit.mixture, min(self.max_iter, _STEPS_ON_ALL_OBJECTS), clock.is_up)
        self._record(data, fit)
        can_certify = self.certify and clock.seconds_left() > 0
        self.result_ = self._certified(objects, outliers, rng, clock) if can_certify else None
        clock.is_up(self.objective_)
        return self

    def predict(self, objects: UncertainObjects) -> Indices:
        """Each object's likeliest cluster; -1 if nothing is known, or it fits worse than all the kept."""
        data = self._new_data(objects)
        if not len(data.objects):
            return np.full(len(objects), -1)
        labels, costs = self._mixture.assign(data.objects)
        return np.asarray(data.for_all(np.where(costs > self._threshold, -1, labels)))

    def predict_proba(self, objects: UncertainObjects) -> Floats:
        """Objects x clusters: the probability of each cluster, for an object that is no outlier."""
        data = self._new_data(objects)
        probabilities = np.tile(self.weights_, (len(objects), 1))
        if len(data.objects):
            pieces = self._mixture.by_chunk(data.objects, lambda costs, _: self._mixture.explain(costs)[2])
            probabilities[data.is_used] = np.hstack(pieces).T
        return probabilities

    def _prepared(self, objects: UncertainObjects) -> tuple[Prepared, int]:
        whole_number(self.n_init, "n_init")
        whole_number(self.max_iter, "max_iter", minimum=0)
        n_known = max(len(objects) - int(objects.is_blank.sum()), 1)
        outliers = outlier_amount(self.outliers, n_known)
        origin, unit = intrinsic_scales(objects, outliers / n_known)
        data = prepared(objects, origin, unit if self.scale else common_scale(unit))
        if data.cluster_count(self.n_clusters) > n_known - outliers:
            raise ValueError(
                f"outliers={self.outliers} leaves {n_known - outliers} objects for {self.n_clusters} clusters"
            )
        self.n_features_in_, self._columns = objects.shape[1], objects.columns
        return data, outliers

    @property
    def _summary_size(self) -> int:
        return _SMALLEST_SUMMARY + _SUMMARY_OBJECTS_PER_CLUSTER * self.n_clusters

    def _summary(self, refiner: Refiner, rng: np.random.Generator) -> Refiner:
        objects = refiner.objects
        growth = min(1 / (1 - refiner.outlier_share), _MOST_SUMMARY_GROWTH)
        size = int(2 * self._summary_size * growth)
        if len(objects) <= size:
            return refiner
        # Vague values are drawn in, or their noise would pass for small far clusters.
        points = Partitions(np.ascontiguousarray(np.nan_to_num(objects.mean / (1 + objects.variance))))
        summary = summarise(
            points, size, self.n_clusters, nearest_under("sqeuclidean"), refiner.outliers, rng
        )
        return refiner.on(summary.rows, summary.weights)

    def _best_start(self, refiner: Refiner, rng: np.random.Generator, clock: Clock) -> Fit:
        """The spread decides which centres look best, so the starts try a wide, a narrow and the fitted."""
        k, n_columns = self.n_clusters, self.n_features_in_
        complete = filled(refiner.objects)
        wide = np.full(n_columns, default_spread(k, n_columns, refiner.outlier_share))
        fits: list[Fit] = []
        for start in range(self.n_init):
            spread = (wide, _NARROW_START * wide)[start] if start < 2 else _best(fits).mixture.spread
            problem = UncertainCover(
                complete,
                k,
                spread=spread,
                outliers=refiner.outliers,
                element_weights=refiner.weights,
                forbidden=rng.permutation(len(complete))[self._summary_size :],
            )
            chosen = self._solved(problem, rng, clock, 0.5 / (self.n_init - start), certify=False).chosen
            mixture = Mixture(complete.mean[chosen], np.full(k, 1 / k), spread)
            fits.append(refiner.refine(mixture, self.max_iter, clock.is_up))
            if clock.is_up():
                break
        return _best(fits)

    def _certified(
        self, objects: UncertainObjects, outliers: int, rng: np.random.Generator, clock: Clock
    ) -> Result:
        problem = UncertainCover(
            objects, self.n_clusters, spread=self.spread_, scale=self.scale, outliers=outliers
        )
        return self._solved(problem, rng, clock, 1.0, certify=True)

    def _solved(
        self, problem: UncertainCover, rng: np.random.Generator, clock: Clock, share: float, certify: bool
    ) -> Result:
        return solve(
            problem,
            LocalSearch(effort=0) if self.solver is None and not certify else self.solver,
            time_limit=clock.share(share),
            seed=int(rng.integers(2**31)),
            certify=certify,
            progress=lambda _: clock.is_up(),
        )

    def _record(self, data: Prepared, fit: Fit) -> None:
        self._mixture, self._origin, self._unit = fit.mixture, data.origin, data.unit
        self.cluster_centers_ = data.origin + data.unit * fit.mixture.centres
        self.spread_, self.weights_ = data.unit * fit.mixture.spread, fit.mixture.shares
        self.labels_ = data.for_all(np.where(fit.dropped, -1, fit.labels))
        self.medoid_indices_, self.objective_ = _medoids(data, fit.mixture), fit.cost
        # Rounding must not turn the worst kept object into an outlier when it is seen again.
        self._threshold = fit.costs[~fit.dropped].max() + 1e-9 if fit.dropped.any() else np.inf
        warn_if_empty(fit.n_used, self.n_clusters)

    def _new_data(self, objects: UncertainObjects) -> Prepared:
        check_is_fitted(self, "cluster_centers_")
        require_same_columns(require_objects(objects, "predict"), self.n_features_in_, self._columns)
        return prepared(objects, self._origin, self._unit)


def _best(fits: list[Fit]) -> Fit:
    return min(fits, key=lambda fit: (-fit.n_used, fit.cost))


def _medoids(data: Prepared, mixture: Mixture) -> Indices:
    complete = data.objects.is_complete
    if not complete.any():
        return np.full(len(mixture.centres), -1)
    nearest = nearest_under("sqeuclidean")(
        mixture.centres / mixture.spread, data.objects.mean[complete] / mixture.spread
    )[0]
    return np.asarray(data.rows[complete][nearest])
