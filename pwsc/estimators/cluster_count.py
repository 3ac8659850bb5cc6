"""How many clusters there are: the peaks among as many balls as pay for themselves."""

import math
from collections.abc import Callable

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.core.result import Result
from pwsc.problems.ball_cover import BallCover
from pwsc.problems.balls.likelihood import Likelihood
from pwsc.solving import solve

_FIRST_LIMIT, _LAST_LIMIT = 64, 256
_FULL_SHARE = 0.9
# A ball whose points have lower log odds than this, on average, is a patch of the noise.
_LEAST_MEAN_WEIGHT = 2.0
# A valley holds less than this share of the lower peak, and that by more than chance.
_VALLEY_SHARE, _VALLEY_DEVIATIONS = 0.7, 2.0


def count_clusters(pose: Callable[..., BallCover], n_points: int) -> int:
    """`pose(**options)` gives the problem. Outliers lie in no ball, or in one that is no peak."""
    limit, profile = _FIRST_LIMIT, Likelihood(size_power=1.0, price=math.log(n_points))
    while True:
        problem = pose(max_sets=limit, profile=profile)
        result = solve(problem)
        if len(result.chosen) < _FULL_SHARE * limit or limit >= _LAST_LIMIT:
            return max(1, _count_peaks(problem, result))
        limit *= 2


def _count_peaks(problem: BallCover, result: Result) -> int:
    """A long or heavy-tailed cluster takes several balls. Only its highest is cut off from all higher ones."""
    balls = problem.balls.take(result.chosen)
    distances = problem.system.distances.rows(balls.centres)
    members = [np.flatnonzero(result.labels == ball) for ball in range(len(result.chosen))]
    is_dense = [result.values[own].sum() > _LEAST_MEAN_WEIGHT * len(own) for own in members]
    order = [ball for ball in np.argsort(-balls.heights, kind="stable") if is_dense[ball]]

    def is_joined(low: int, high: int) -> bool:
        if distances[low, balls.centres[high]] >= balls.radii[low] + balls.radii[high]:
            return False
        # The difference of the squared distances is a point's place along the line through both centres.
        unit = balls.radii[high]
        places = [
            (distances[low, own] / unit) ** 2 - (distances[high, own] / unit) ** 2
            for own in (members[low], members[high])
        ]
        return not _has_valley(*places)

    return sum(not any(is_joined(low, high) for high in order[:rank]) for rank, low in enumerate(order))


def _has_valley(first: Floats, second: Floats) -> bool:
    """Whether two groups of numbers thin out between their medians."""
    both, stations = np.concatenate([first, second]), np.linspace(np.median(first), np.median(second), 7)
    counts = (np.abs(both - stations[:, None]) <= abs(stations[1] - stations[0])).sum(axis=1)
    peak, valley = min(counts[0], counts[-1]), counts[2:-2].min()
    return bool(
        valley < _VALLEY_SHARE * peak and peak - valley > _VALLEY_DEVIATIONS * math.sqrt(peak + valley)
    )
