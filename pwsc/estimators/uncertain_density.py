"""The published density-based methods for uncertain objects."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import cluster_optics_dbscan

from pwsc.core.arrays import Floats, Indices, non_negative
from pwsc.estimators.uncertain_input import Prepared, standardised
from pwsc.estimators.uncertain_worlds import Worlds
from pwsc.problems.uncertain.objects import UncertainObjects

_CORE_SHARES = np.linspace(0.95, 0.05, 46)
_LEAST_RIVAL = 0.15
_CLEAR_GAP = 1.5


class _DensityBased(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        eps: float | None = None,
        *,
        min_samples: int = 5,
        n_worlds: int = 32,
        scale: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.n_worlds = n_worlds
        self.scale = scale
        self.random_state = random_state

    def _worlds(self, objects: UncertainObjects) -> tuple[Prepared, Worlds]:
        if self.eps is not None:
            non_negative(self.eps, "eps")
        data = standardised(self, objects)
        return data, Worlds(data.objects, self.n_worlds, self.min_samples, self.random_state)

    def _record(self, data: Prepared, core: Floats, labels_at: Callable[[float], Indices]) -> None:
        def clusters_at(eps: float) -> Indices:
            return _without_loners(labels_at(eps), min(self.min_samples, 2))

        self.eps_ = _chosen_radius(core, clusters_at) if self.eps is None else float(self.eps)
        self.labels_ = data.for_all(clusters_at(self.eps_))
        self.core_distances_ = data.for_all(core, np.nan)


class FDBSCAN(_DensityBased):
    """DBSCAN in which p is reachable from q if P(distance <= eps) · P(q is a core object) > 1/2.

    Args:
        eps: The radius; with `scale`, in standard deviations of the columns. By default, the largest at
            which the objects fall into more than one sizeable or distant cluster, if there is one.
        min_samples: How many objects within `eps` make a core, itself included.
        n_worlds: How many draws of all objects estimate the probabilities.

    Attributes:
        labels_: Each object's cluster; -1 for noise, and where nothing is known.
        eps_: The radius that was used.
        core_distances_: The radius from which each object is more likely a core than not.
    """

    def fit(self, objects: UncertainObjects, y: Any = None) -> Self:
        data, worlds = self._worlds(objects)
        thresholds = worlds.reach_thresholds()
        core = thresholds.diagonal().copy()
        self._record(data, core, _dbscan_labels(thresholds, core))
        return self


class FOPTICS(_DensityBased):
    """OPTICS on the reachability distances averaged over possible worlds, cut at the height `eps`.

    The arguments, `labels_` and `eps_` are those of `FDBSCAN`.

    Attributes:
        ordering_: The objects in the order of the reachability plot, less those of which nothing is known.
        reachability_, core_distances_: By object, as in scikit-learn's OPTICS.
    """

    def fit(self, objects: UncertainObjects, y: Any = None) -> Self:
        data, worlds = self._worlds(objects)
        ordering, reachability = _optics_order(worlds.mean_reachability())
        core = worlds.core.mean(axis=1)
        cut = partial(
            cluster_optics_dbscan, reachability=reachability, core_distances=core, ordering=ordering
        )
        self._record(data, core, lambda eps: cut(eps=eps))
        self.ordering_, self.reachability_ = data.rows[ordering], data.for_all(reachability, np.nan)
        return self


def _dbscan_labels(thresholds: Floats, core: Floats) -> Callable[[float], Indices]:
    """Labels by radius. Cores join if either reaches the other; the rest go with the first to reach them."""
    if len(core) < 2 or np.isinf(core).any():
        return lambda eps: np.where(core <= eps, 0, -1)
    links = np.minimum(thresholds, thresholds.T)
    for limit in (core, core[:, None]):
        np.maximum(links, limit, out=links)
    merges = hierarchy.linkage(squareform(links, checks=False), "single")
    source = thresholds.argmin(axis=0)
    reached_at = thresholds.min(axis=0)

    def labels_at(eps: float) -> Indices:
        groups = hierarchy.fcluster(merges, eps, "distance").astype(np.int64)
        return np.where(core <= eps, groups, np.where(reached_at <= eps, groups[source], -1))

    return labels_at


def _optics_order(table: Floats) -> tuple[Indices, Floats]:
    """scikit-learn's OPTICS would take core distances from the table itself, and not from the worlds."""
    size = len(table)
    ordering, reachability, waiting = np.empty(size, np.int64), np.full(size, np.inf), np.arange(size)
    for step in range(size):
        position = reachability[waiting].argmin()
        ordering[step], waiting = waiting[position], np.delete(waiting, position)
        reachability[waiting] = np.minimum(reachability[waiting], table[ordering[step], waiting])
    return ordering, reachability


def _without_loners(labels: Indices, smallest: int) -> Indices:
    """Numbered from 0. A vague object can be a core and still reach no particular neighbour: it is noise."""
    is_kept = (labels >= 0) & (np.bincount(labels + 1)[labels + 1] >= smallest)
    numbered = np.full(len(labels), -1)
    numbered[is_kept] = np.unique(labels[is_kept], return_inverse=True)[1]
    return numbered


def _chosen_radius(core: Floats, labels_at: Callable[[float], Indices]) -> float:
    """From the radius at which nearly all objects are cores, down to where the largest cluster has rivals."""
    if np.isinf(core).any():
        return 0.0
    radii = np.quantile(core, _CORE_SHARES).tolist()
    wide = _CLEAR_GAP * float(radii[0])
    if (n_distant := labels_at(wide).max() + 1) > 1:  # Clusters this far apart count, however unequal.
        return wide if n_distant > labels_at(radii[0]).max() else float(radii[0])
    for eps in radii:
        sizes = np.bincount(labels_at(eps) + 1)[1:]
        if sizes.sum() - sizes.max(initial=0) > _LEAST_RIVAL * sizes.max(initial=0):
            return float(eps)
    return float(radii[0])
