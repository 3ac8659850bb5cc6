"""The scores by which the published methods were judged. F and Q reward one giant cluster: prefer ARI."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix

from pwsc.core.arrays import AnyArray
from pwsc.core.threads import slices
from pwsc.problems.uncertain.distances import expected_squared_distance
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects

_CELLS_PER_CHUNK = 8_000_000


def f_score(classes: Any, labels: Any) -> float:
    """The best F1 of any cluster for each class, averaged by the classes' shares. -1 is no cluster."""
    labels = _one_each(labels, len(classes))
    counts = contingency_matrix(classes, labels)
    class_sizes = counts.sum(axis=1)
    counts = counts[:, np.unique(labels) != -1]
    f1 = 2 * counts / (class_sizes[:, None] + counts.sum(axis=0))
    return float(class_sizes @ f1.max(axis=1, initial=0.0) / len(labels))


def q_score(objects: UncertainObjects, labels: Any) -> float:
    """The expected squared distance between clusters less that within them, over the largest of all.

    Each cluster and each pair of clusters counts once, whatever its size. Objects labelled -1 are left out.
    """
    labels = _one_each(labels, len(require_objects(objects, "q_score")))
    is_clustered = labels != -1
    if not is_clustered.any():
        return 0.0
    objects, groups = objects[is_clustered], np.unique(labels[is_clustered], return_inverse=True)[1]
    members = np.eye(groups.max() + 1)[groups]
    (sums, counts), largest = np.zeros((2, members.shape[1], members.shape[1])), 0.0
    for rows in slices(len(objects), 1 + _CELLS_PER_CHUNK // len(objects)):
        distances = expected_squared_distance(objects[rows], objects)
        np.fill_diagonal(distances[:, rows], np.nan)
        counts += members[rows].T @ ~np.isnan(distances) @ members
        sums += members[rows].T @ np.nan_to_num(distances, copy=False) @ members
        largest = max(largest, distances.max())
    means = sums / np.maximum(counts, 1)
    n_pairs = max(means.size - len(means), 1)
    return float(((means.sum() - means.trace()) / n_pairs - means.diagonal().mean()) / (largest or 1.0))


def theta_score(estimator: Any, objects: UncertainObjects, classes: Any, random_state: Any = 0) -> float:
    """Θ: the estimator's F on the distributions, less its F on one draw from each taken as certain."""
    drawn = UncertainObjects.normal(require_objects(objects, "theta_score").sample(1, random_state)[0], 0.0)
    informed, blind = (f_score(classes, clone(estimator).fit_predict(data)) for data in (objects, drawn))
    return informed - blind


def _one_each(labels: Any, size: int) -> AnyArray:
    if np.shape(labels) != (size,) or size == 0:
        raise ValueError(
            f"labels must hold one label for each of {size} objects, not the shape {np.shape(labels)}"
        )
    return np.asarray(labels)
