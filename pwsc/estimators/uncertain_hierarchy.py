"""U-AHC: hierarchical clustering of uncertain objects."""

from typing import Any, Literal, Self

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn.base import BaseEstimator, ClusterMixin

from pwsc.core.arrays import Floats, Indices
from pwsc.core.memory import require_memory
from pwsc.estimators.uncertain_input import standardised
from pwsc.estimators.uncertain_prototypes import prototype_linkage
from pwsc.problems.uncertain.distances import uncertain_distance
from pwsc.problems.uncertain.objects import UncertainObjects

_LINKAGES = ("ward", "prototype", "average", "complete", "single")


class UAHC(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Merge the nearest two clusters under the uncertain distance, until `n_clusters` are left.

    Args:
        linkage: "ward", "average", "complete" or "single" on the distances between objects, or the
            published "prototype": the distance between the clusters' mixtures, which tends to grow
            one giant cluster.
        multivariate: Compare joint distributions, not attribute by attribute. For prototypes, the
            attributes are then taken as independent.
        scale: Standardise the columns. Without that, the distance saturates on wide ones.

    Attributes:
        labels_: Each object's cluster; -1 where nothing is known.
        linkage_matrix_: All merges, in scipy's form. With "prototype" the heights may fall as well as rise.
        leaf_indices_: The object at each leaf: all but those of which nothing is known.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        linkage: Literal["ward", "prototype", "average", "complete", "single"] = "ward",
        multivariate: bool = False,
        scale: bool = True,
    ) -> None:
        self.n_clusters = n_clusters
        self.linkage = linkage
        self.multivariate = multivariate
        self.scale = scale

    def fit(self, objects: UncertainObjects, y: Any = None) -> Self:
        if self.linkage not in _LINKAGES:
            raise ValueError(f"linkage must be one of {', '.join(_LINKAGES)}, not {self.linkage!r}")
        data = standardised(self, objects)
        k, size = data.cluster_count(self.n_clusters), len(data.objects)
        require_memory(16 * size**2, f"UAHC on {size:,} objects", "use UncertainClustering, or a sample")
        self.linkage_matrix_, self.leaf_indices_ = self._merges(data.objects), data.rows
        self.labels_ = data.for_all(_cut(self.linkage_matrix_, k))
        return self

    def _merges(self, objects: UncertainObjects) -> Floats:
        if len(objects) == 1:
            return np.empty((0, 4))
        if self.linkage == "prototype":
            return prototype_linkage(objects, self.multivariate)
        distances = squareform(uncertain_distance(objects, multivariate=self.multivariate), checks=False)
        return np.asarray(hierarchy.linkage(distances, self.linkage))


def _cut(merges: Floats, n_clusters: int) -> Indices:
    """The clusters before the last `n_clusters - 1` merges. scipy cuts by height, which may tie or fall."""
    size = len(merges) + 1
    roots = np.arange(2 * size - n_clusters)
    for step in reversed(range(size - n_clusters)):
        roots[merges[step, :2].astype(np.int64)] = roots[size + step]
    return np.unique(roots[:size], return_inverse=True)[1]
