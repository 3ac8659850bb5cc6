"""What the estimators on uncertain objects do with their input, before they cluster it."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import KNNImputer

from pwsc.core.arrays import Flags, Floats, Indices, whole_number
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects
from pwsc.problems.uncertain.scales import standard_scales

_DONORS = 1000
_NEIGHBOURS = 3
_IMPUTER_MEGABYTES = 32


class Prepared(NamedTuple):
    """The objects of which something is known, as `(value - origin) / unit`."""

    objects: UncertainObjects
    is_used: Flags
    origin: Floats
    unit: Floats

    @property
    def rows(self) -> Indices:
        return np.flatnonzero(self.is_used)

    def for_all(self, values: Any, blank: float = -1) -> Any:
        """A value for each object that was given, from one for each that is used."""
        spread_out = np.full(len(self.is_used), blank, np.result_type(values, np.int64))
        spread_out[self.is_used] = values
        return spread_out

    def cluster_count(self, n_clusters: Any) -> int:
        if whole_number(n_clusters, "n_clusters") > len(self.objects):
            raise ValueError(
                f"n_clusters={n_clusters} is more than the {len(self.objects)} objects with a known value"
            )
        return int(n_clusters)


def prepared(objects: UncertainObjects, origin: Floats, unit: Floats) -> Prepared:
    is_used = ~objects.is_blank
    used = objects if is_used.all() else objects[is_used]
    return Prepared(evolve(used.rescaled(origin, unit), names=None), is_used, origin, unit)


def standardised(estimator: Any, objects: Any) -> Prepared:
    """For the published methods, which need every value: see `filled`."""
    origin, unit = standard_scales(require_objects(objects, type(estimator).__name__))
    data = prepared(objects, origin, unit if estimator.scale else np.ones(len(unit)))
    estimator.n_features_in_ = len(unit)
    return data._replace(objects=filled(data.objects))


def filled(objects: UncertainObjects) -> UncertainObjects:
    """Each unknown value is that of the objects nearest in the known ones, with the column's usual error.

    Filling in the column's average would draw the object towards whichever cluster lies in the middle.
    """
    known = objects.known
    if known.all():
        return objects
    rng = np.random.default_rng(0)
    order = rng.permutation(len(objects))
    donors = np.unique(np.concatenate([order[column][:_DONORS] for column in known[order].T]))
    imputer = KNNImputer(n_neighbors=_NEIGHBOURS, weights="distance", keep_empty_features=True)
    with config_context(working_memory=_IMPUTER_MEGABYTES, transform_output="default"):
        mean = imputer.fit(objects.mean[donors]).transform(objects.mean)
    usual = [np.median(std[std >= 0]) if (std >= 0).any() else 0.0 for std in objects.std[donors].T]
    return evolve(objects, mean=mean, std=np.where(known, objects.std, usual))


def warn_if_empty(n_used: int, n_clusters: int) -> None:
    if n_used < n_clusters:
        warnings.warn(
            f"found only {n_used} distinct clusters for n_clusters={n_clusters}; some objects may be equal",
            ConvergenceWarning,
            stacklevel=4,
        )
