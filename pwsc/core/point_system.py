"""The cost of serving points from sites under a metric, computed on demand."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from pwsc.core.arrays import AnyArray, Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.dense_filter import dense_entries_above
from pwsc.core.euclidean import EuclideanPairs, keep_above
from pwsc.core.metrics import EARTH_RADIUS_KM, Metric, check_column_order, checked_points, embedded
from pwsc.core.names import Axis, is_sparse, labels_of
from pwsc.core.rows import Rows
from pwsc.core.spanning_tree import euclidean_spanning_tree, spanning_tree
from pwsc.core.system import BulkSystem, SetSystem

_STORED_DISTANCES = 150_000_000


class _Conversion(NamedTuple):
    """Between a metric's distances and squared Euclidean distances of the embedded points."""

    from_square: Callable[[Floats], Floats]
    to_square: Callable[[Floats], Floats]


def _arc(radius: float) -> _Conversion:
    return _Conversion(
        lambda square: 2 * radius * np.arcsin(np.minimum(np.sqrt(square) / 2, 1.0)),
        lambda arc: 4 * np.sin(np.minimum(arc / radius, np.pi) / 2) ** 2,
    )


_CONVERSIONS = {
    "euclidean": _Conversion(lambda square: np.sqrt(square, out=square), np.square),
    "l2": _Conversion(lambda square: np.sqrt(square, out=square), np.square),
    "sqeuclidean": _Conversion(lambda square: square, lambda square: square),
    "cosine": _Conversion(lambda square: square / 2, lambda distance: 2 * distance),
    "haversine": _arc(EARTH_RADIUS_KM),
    "haversine_radians": _arc(1.0),
}


class PointSystem(BulkSystem):
    """Set i is site i, and gives every point minus its distance. The sites are the points by default.

    `metric` is any that scikit-learn knows, or a function of two points. "haversine" takes latitude and
    longitude in degrees and gives kilometres; "haversine_radians" is scikit-learn's form.
    """

    is_cost = True
    floor = -np.inf

    def __init__(
        self,
        points: Any,
        sites: Any = None,
        metric: Metric = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
    ) -> None:
        check_column_order(points, metric)
        self.points = checked_points(points)
        self.sites = self.points if sites is None else checked_points(sites, "sites")
        if self.sites.shape[1] != self.points.shape[1]:
            raise ValueError(
                f"the points have {self.points.shape[1]} columns but the sites {self.sites.shape[1]}"
            )
        site_names = labels_of(points if sites is None else sites)[0]
        self.adopt_axes(
            Axis("site", self.sites.shape[0], site_names),
            Axis("point", self.points.shape[0], labels_of(points)[0]),
        )
        self.home = np.arange(self.n_sets) if sites is None else None
        self.metric = metric
        self.metric_params = {**fitted_metric_params(metric, self.points), **(metric_params or {})}
        self._pairs = self._euclidean_pairs()
        self._exact = True
        self._stored: tuple[AnyArray, Flags] | None = None

    def entries_above(self, level: Floats, sets: Indices) -> Block:
        if self._stored is not None:
            matrix, is_known = self._stored
            missing = sets[~is_known[sets]]
            matrix[missing], is_known[missing] = self._general_distances(missing), True
            return dense_entries_above(matrix, -1.0, level, sets)
        if self._pairs is None:
            return dense_entries_above(self._general_distances(sets), -1.0, level, np.arange(len(sets)))
        conversion = _CONVERSIONS[str(self.metric)]
        with np.errstate(over="ignore"):
            squared_reach = conversion.to_square(np.maximum(-level, 0.0)) * (1 + 1e-12)
        squared_reach[level > 0] = -np.inf
        near = self._pairs.within(squared_reach, sets, self._exact)
        np.negative(conversion.from_square(near.weights), out=near.weights)
        if not self._exact:
            return near
        keep_above(near, level)
        return near.trimmed()

    def gains(self, level: Floats, element_weights: Floats, sets: Indices) -> Floats:
        if self._pairs and not self._exact and not str(self.metric).startswith("haversine"):
            # A cosine distance is half a squared one.
            factor, is_root = 2.0 if self.metric == "cosine" else 1.0, self.metric in ("euclidean", "l2")
            gains = self._pairs.rough_gains(sets, -factor * level, element_weights, is_root)
            if gains is not None:
                return gains / factor
        return super().gains(level, element_weights, sets)

    def lowest_weight(self) -> float:
        if self._exact or self._pairs is None:
            return -np.inf
        return -float(_CONVERSIONS[str(self.metric)].from_square(np.array([self._pairs.squared_span()]))[0])

    def distances(self, sets: Indices) -> Floats:
        """A row of distances to all points for each of the given sites."""
        whole_rows = self.entries_above(np.full(self.n_elements, -np.inf), sets)
        return -whole_rows.weights.reshape(len(sets), self.n_elements)

    def approximate(self) -> SetSystem:
        """Euclidean distances come from float32 products; others are kept, in float32, once computed."""
        twin = copy(self)
        twin._exact = False
        is_storable = self._pairs is None and self.n_sets * self.n_elements <= _STORED_DISTANCES
        if is_storable and all(1e-15 < abs(points).max() < 1e15 for points in (self.points, self.sites)):
            twin._stored = np.empty((self.n_sets, self.n_elements), np.float32), np.zeros(self.n_sets, bool)
        return twin

    def tree(self) -> Indices:
        """The minimum spanning tree of the points."""
        if self._pairs is not None:
            return euclidean_spanning_tree(self._pairs.clients)
        among_points = self
        if self.sites is not self.points:
            among_points = PointSystem(self.points, None, self.metric, self.metric_params)
        rows = Rows(among_points, np.full(self.n_elements, -np.inf), *among_points.axes())
        return spanning_tree(rows, np.arange(self.n_elements))

    def _euclidean_pairs(self) -> EuclideanPairs | None:
        if (
            self.metric not in _CONVERSIONS
            or self.metric_params
            or is_sparse(self.points)
            or is_sparse(self.sites)
        ):
            return None
        if self.metric == "cosine" and not (self.points.any(axis=1).all() and self.sites.any(axis=1).all()):
            return None  # A zero vector has no direction, so no place on the sphere.
        points = embedded(self.points, str(self.metric))
        return EuclideanPairs(
            points, points if self.sites is self.points else embedded(self.sites, str(self.metric))
        )

    def _general_distances(self, sets: Indices) -> AnyArray:
        from sklearn.metrics import pairwise_distances

        if len(sets) == 0:
            return np.empty((0, self.n_elements))
        metric = "euclidean" if self.metric == "sqeuclidean" and not self.metric_params else self.metric
        distances = pairwise_distances(self.sites[sets], self.points, metric=metric, **self.metric_params)
        if not 0 <= distances.min() <= distances.max() < np.inf:
            row, point = divmod(int(np.argmin(np.isfinite(distances) & (distances >= 0))), self.n_elements)
            pair = f"site {sets[row]} and point {point}"
            raise ValueError(f"the metric {self.metric!r} gives {distances[row, point]} between {pair}")
        return np.ascontiguousarray(distances if metric == self.metric else distances**2, np.float64)


def distances_within_group(
    points: Any, sites: Any, metric: Metric, metric_params: Mapping[str, Any]
) -> AnyArray:
    """Points x sites, without a system's set-up. They are only good enough to compare sites by."""
    if metric not in _CONVERSIONS or metric_params or is_sparse(points) or is_sparse(sites):
        return PointSystem(points, sites, metric, metric_params).distances(np.arange(sites.shape[0])).T
    points, sites = embedded(points, str(metric)), embedded(sites, str(metric))
    # Measured from one of the group, the product loses nothing to the group's distance from the origin.
    points, sites = (np.subtract(rows, sites[0], dtype=np.float64) for rows in (points, sites))
    lengths = np.einsum("ij,ij->i", points, points)[:, None] + np.einsum("ij,ij->i", sites, sites)
    return _CONVERSIONS[str(metric)].from_square(np.maximum(lengths - 2 * (points @ sites.T), 0.0))


def fitted_metric_params(metric: Metric, points: Any) -> dict[str, Any]:
    """What two metrics estimate from the data, fixed once so that every batch is measured alike."""
    if metric == "seuclidean":
        return {"V": np.var(points, axis=0, ddof=1)}
    if metric == "mahalanobis":
        return {"VI": np.linalg.pinv(np.atleast_2d(np.cov(points.T)))}
    return {}
