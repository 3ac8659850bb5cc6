"""The published methods that cut uncertain objects into k clusters."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import kmeans_plusplus

from pwsc.core.arrays import Floats, Indices, non_negative, whole_number
from pwsc.core.solver import Solver
from pwsc.estimators.clock import Clock
from pwsc.estimators.conventions import seed_from
from pwsc.estimators.nearest_mean import nearest_mean
from pwsc.estimators.uncertain_input import standardised
from pwsc.estimators.uncertain_relocation import Clusters, Criterion, Relocation
from pwsc.problems.uncertain.cover import UncertainCover
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects
from pwsc.problems.uncertain.scales import standard_scales
from pwsc.solvers.local_search import LocalSearch
from pwsc.solving import solve

_SMALLEST_SAMPLE, _SAMPLE_PER_CLUSTER = 1000, 50
_SAMPLE_PASSES = 4
_FEWEST_CANDIDATES = 4000


class _Relocating(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    _criterion: ClassVar[Criterion]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        scale: bool = True,
        init: Literal["k-means++", "random"] = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, objects: UncertainObjects, y: Any = None) -> Self:
        data = standardised(self, objects)
        k = data.cluster_count(self.n_clusters)
        whole_number(self.max_iter, "max_iter")
        means, std = np.ascontiguousarray(data.objects.mean), data.objects.std
        variances = np.einsum("ij,ij->i", std, std)
        search = self._search(means, variances, self._start(means, variances))
        self.n_iter_ = search.settle(self.max_iter)
        clusters = Clusters.of(means, variances, search.labels, k)
        self.labels_, self.objective_ = data.for_all(search.labels), clusters.objective(self._criterion)
        self.cluster_centers_ = data.origin + data.unit * clusters.centres
        return self

    def _smallest_share(self) -> float:
        return 0.0

    def _search(self, means: Floats, variances: Floats, labels: Indices) -> Relocation:
        smallest = self._smallest_share() * len(means) / self.n_clusters
        return Relocation(means, variances, labels, self._criterion, smallest)

    def _start(self, means: Floats, variances: Floats) -> Indices:
        """The best of `n_init` partitions, which are tried on a sample where the objects are many."""
        if self.init not in ("k-means++", "random"):
            raise ValueError(f"init must be 'k-means++' or 'random', not {self.init!r}")
        rng = np.random.default_rng(seed_from(self.random_state))
        rows = _sample(means, _SMALLEST_SAMPLE + _SAMPLE_PER_CLUSTER * self.n_clusters, rng)
        is_whole = len(rows) == len(means)
        sample, sample_variances = means[rows], variances[rows]
        trials = [
            self._trial(sample, sample_variances, self.max_iter if is_whole else _SAMPLE_PASSES, rng)
            for _ in range(whole_number(self.n_init, "n_init"))
        ]
        best = min(trials, key=self._badness)
        return best.labels if is_whole else _nearest_labels(means, best.clusters.centres)

    def _trial(self, means: Floats, variances: Floats, max_iter: int, rng: np.random.Generator) -> Relocation:
        if self.init == "random":
            search = self._search(means, variances, rng.permutation(len(means)) % self.n_clusters)
        else:
            seeds = kmeans_plusplus(means, self.n_clusters, random_state=int(rng.integers(2**31)))[0]
            criterion = Criterion.UKMEANS if self._criterion == Criterion.MMVAR else self._criterion
            search = Relocation(means, variances, _nearest_labels(means, seeds), criterion, 1)
        search.settle(max_iter)
        return search

    def _badness(self, trial: Relocation) -> float:
        return trial.clusters.objective(trial.criterion)


class UKMeans(_Relocating):
    """UK-means, also known as CK-means: the least expected squared distance to the centres.

    The variances add only a constant, so this is k-means on the means.

    Args:
        scale: Standardise the columns, so that their units do not matter.
        init: "k-means++", or the published "random" partition.
        n_init: How many starts to try.
        max_iter: The most passes over all objects.

    Attributes:
        labels_: Each object's cluster; -1 where nothing is known.
        cluster_centers_: In the columns' units.
        objective_: On the standardised columns, with `scale`.
    """

    _criterion = Criterion.UKMEANS


class UCPC(_Relocating):
    """The least expected squared distance to the clusters' U-centroids. See `UKMeans` for the rest."""

    _criterion = Criterion.UCPC


class MMVar(_Relocating):
    """The least total variance of the clusters' mixture prototypes. See `UKMeans` for the rest.

    That objective is lowest for one giant cluster and some single objects. So "k-means++" starts from
    the best k-means partition, and the clusters are kept from shrinking.

    Args:
        min_share: No object leaves a cluster that would then hold less than this share of n / k.
            The published method has 0, with `init="random"`.
    """

    _criterion = Criterion.MMVAR

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        min_share: float = 0.8,
        scale: bool = True,
        init: Literal["k-means++", "random"] = "k-means++",
        n_init: int = 10,
        max_iter: int = 300,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            n_clusters, scale=scale, init=init, n_init=n_init, max_iter=max_iter, random_state=random_state
        )
        self.min_share = min_share

    def _smallest_share(self) -> float:
        if non_negative(self.min_share, "min_share") > 1:
            raise ValueError(f"min_share must be at most 1, not {self.min_share}")
        return self.min_share


class UKMedoids(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """k-medoids under the expected squared distance: `UncertainCover` with `weights="expected"`.

    Args:
        scale: Standardise the columns, so that their units do not matter.
        solver: A solver or its name. The default is one descent of `LocalSearch`, in which, beyond a few
            thousand objects, the centres come from a sample.
        certify: Also bound the objective.

    Attributes:
        labels_: Each object's cluster; -1 where nothing is known.
        medoid_indices_, cluster_centers_: The objects that are centres, and their means.
        objective_, result_: The total cost, and the solver's `Result` with its bound and gap.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        scale: bool = True,
        solver: Solver | str | None = None,
        certify: bool = False,
        time_limit: float | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.solver = solver
        self.certify = certify
        self.time_limit = time_limit
        self.random_state = random_state

    def fit(self, objects: UncertainObjects, y: Any = None) -> Self:
        require_objects(objects, type(self).__name__)
        k, clock = whole_number(self.n_clusters, "n_clusters"), Clock(self.time_limit, None)
        seed, is_quick = seed_from(self.random_state), self.solver is None and not self.certify
        problem = UncertainCover(objects, k, weights="expected", scale=self.scale)
        self.result_ = solve(
            _with_sampled_centres(problem, k, seed) if is_quick else problem,
            LocalSearch(effort=0) if is_quick else self.solver,
            time_limit=clock.share(1.0),
            seed=seed,
            certify=self.certify,
        )
        self.labels_, self.objective_ = self.result_.labels, self.result_.objective
        self.medoid_indices_, self.n_features_in_ = self.result_.chosen, objects.shape[1]
        self.cluster_centers_ = objects.mean[self.medoid_indices_]
        return self


def _with_sampled_centres(problem: UncertainCover, k: int, seed: int) -> UncertainCover:
    """With a fixed number of candidates, time grows only in step with the number of objects."""
    candidates, size = problem.model.candidates(), _FEWEST_CANDIDATES + _SAMPLE_PER_CLUSTER * k
    if len(candidates) <= size:
        return problem
    origin, unit = standard_scales(problem.objects)
    kept = candidates[
        _sample((problem.objects.mean[candidates] - origin) / unit, size, np.random.default_rng(seed))
    ]
    problem.system.notes = (f"centres are a sample of the objects: {size:,} of {len(candidates):,}",)
    problem.system.set_names = None  # Names may repeat, so the centres go by index.
    return problem.replace(forbidden=np.setdiff1d(candidates, kept))


def _sample(means: Floats, size: int, rng: np.random.Generator) -> Indices:
    """Half of the draws go by squared distance from the origin, so that a small far cluster is seen."""
    if len(means) <= size:
        return np.arange(len(means))
    squares = np.einsum("ij,ij->i", means, means)
    rates = 1 + squares / (squares.mean() or 1.0)
    return np.argpartition(rng.exponential(size=len(means)) / rates, size)[:size]


def _nearest_labels(means: Floats, centres: Floats) -> Indices:
    """A cluster that is left empty, as by equal centres, takes an object from the largest."""
    labels = nearest_mean(means, centres)[0].astype(np.int64)
    for empty in np.flatnonzero(np.bincount(labels, minlength=len(centres)) == 0):
        labels[np.argmax(labels == np.bincount(labels).argmax())] = empty
    return labels
