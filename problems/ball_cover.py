"""Clustering with outliers: cover the points with k balls."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, Unpack

import numpy as np

from pwsc.core.arrays import Floats, Indices, whole_number
from pwsc.core.metrics import Metric
from pwsc.core.problem import Options, Problem
from pwsc.core.result import Result
from pwsc.problems.balls.distances import Distances
from pwsc.problems.balls.likelihood import Likelihood
from pwsc.problems.balls.profile import Balls, Profile, memberships
from pwsc.problems.balls.published import Published
from pwsc.problems.balls.survey import Survey
from pwsc.problems.balls.system import BallSystem

_PROFILES: dict[str, Profile] = {"likelihood": Likelihood(), "published": Published()}
_CLUSTERS_EXPECTED_IF_FREE = 30


class BallCover(Problem):
    """Choose balls around data points so that they hold the points well. The objective is a utility.

    `Result.labels` are the hard labels, with -1 for the outliers: the points in no chosen ball.

    Args:
        X: A point per row, dense or sparse; or their distances, with `metric="precomputed"`.
        metric: Any that scikit-learn knows, or a function of two points.
        profile: "likelihood", "published", or a `Profile`, such as `Published(theta=0.2)`.
        centres: The points that may be centres, or "all". By default the profile picks them.
    """

    system: BallSystem

    def __init__(
        self,
        X: Any,
        k: int | None = None,
        *,
        metric: Metric = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        profile: Profile | str = "likelihood",
        centres: Iterable[Hashable] | Literal["all"] | None = None,
        **options: Unpack[Options],
    ) -> None:
        profile, distances = as_profile(profile), Distances(X, metric, metric_params)
        points, given = distances.points, options.get("element_weights")
        weights = points.amounts(1.0 if given is None else given, "element_weights")
        if not weights.any():
            raise ValueError("element_weights is zero for every point")
        expected = _expected_clusters(k, options.get("max_sets"), points.size)
        named: Indices | None
        if isinstance(centres, str) and centres == "all":
            named = np.arange(points.size)
        else:
            named = None if centres is None else points.positions(centres, "centres")
        if named is not None and len(named) == 0:
            raise ValueError("centres is empty")
        system = BallSystem(distances, profile.balls(Survey(distances, expected, weights), named))
        system.notes = (
            "centres are data points"
            if len(system.hubs) == points.size
            else f"centres are a sample of the data: {len(system.hubs):,} of {points.size:,} points",
        )
        super().__init__(system, k, **options)

    @property
    def balls(self) -> Balls:
        """All candidate balls, by set index."""
        return self.system.balls

    @property
    def centres(self) -> Indices:
        """For each ball, the row of `X` at its centre."""
        return self.balls.centres

    @property
    def radii(self) -> Floats:
        return self.balls.radii

    def memberships(self, plan: Iterable[Hashable] | Result) -> Floats:
        """Points x chosen balls: a point's weight in each ball over their sum; all 0 for an outlier."""
        chosen = self.indices(plan, "the plan")
        block = self.model.rows.whole(chosen)
        weights = np.zeros((self.system.n_elements, len(chosen)))
        weights[block.elements, block.row_of_entry()] = block.weights
        weights[self.evaluate(chosen.tolist()).labels < 0] = 0.0
        return memberships(weights)


def as_profile(profile: Profile | str) -> Profile:
    if isinstance(profile, Profile):
        return profile
    if not isinstance(profile, str) or profile not in _PROFILES:
        raise ValueError(f'profile must be "likelihood", "published" or a Profile, not {profile!r}')
    return _PROFILES[profile]


def _expected_clusters(k: int | None, max_sets: int | None, n_points: int) -> int:
    """The number of clusters that sets the scale of the candidate balls."""
    if k is None:
        limit = _CLUSTERS_EXPECTED_IF_FREE if max_sets is None else whole_number(max_sets, "max_sets")
        return max(1, min(limit, n_points // 8))
    if whole_number(k, "k") > n_points:
        raise ValueError(f"k is {k}, but there are only {n_points} points")
    return int(k)
