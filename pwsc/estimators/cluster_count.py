"""How many clusters there are: the peaks among as many balls as pay for themselves."""

import math
from collections.abc import Callable

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.result import Result
from pwsc.problems.ball_cover import BallCover
from pwsc.problems.balls.likelihood import Likelihood
from pwsc.solving import solve

_FIRST_LIMIT, _LAST_LIMIT = 64, 256
_FULL_SHARE = 0.9
# A ball whose points have lower log odds than this, on average, is a patch of the noise.
_LEAST_MEAN_WEIGHT = 2.0
_LEAST_PROMINENCE = 1.0
# Valleys are sought in a tube between two centres that holds this share of their balls' points.
_TUBE_SHARE = 0.8
# A valley holds less than this share of the lower peak, and that by more than chance.
_VALLEY_SHARE, _VALLEY_DEVIATIONS = 0.7, 2.0


def count_clusters(pose: Callable[..., BallCover], n_points: int) -> int:
    """`pose(**options)` gives the problem. Outliers lie in no ball, or in one that is no peak."""
    limit, profile = _FIRST_LIMIT, Likelihood(evenness=0.0, price=2 * math.log(n_points))
    while True:
        problem = pose(max_sets=limit, profile=profile)
        result = solve(problem)
        if len(result.chosen) < _FULL_SHARE * limit or limit >= _LAST_LIMIT:
            return max(1, _count_peaks(problem, result))
        limit *= 2


def _count_peaks(problem: BallCover, result: Result) -> int:
    """A long or heavy-tailed cluster takes several balls, with no valley between them."""
    balls = problem.balls.take(result.chosen)
    distances = problem.system.distances.rows(balls.centres)
    members = [np.flatnonzero(result.labels == ball) for ball in range(len(result.chosen))]
    is_dense = [result.values[own].sum() > _LEAST_MEAN_WEIGHT * len(own) for own in members]
    order = [ball for ball in np.argsort(-balls.heights, kind="stable") if is_dense[ball]]

    def is_joined(low: int, high: int) -> bool:
        length = distances[low, balls.centres[high]]
        if length == 0 or length >= balls.radii[low] + balls.radii[high]:
            return bool(length == 0)
        return not _has_valley(distances[low] / length, distances[high] / length, members[low], members[high])

    peak_of = np.arange(len(members))
    for rank, low in enumerate(order):
        peaks = sorted({peak_of[high] for high in order[:rank] if is_joined(low, high)}, key=order.index)
        # A ball that touches several peaks is the pass between them, and a slight one makes them one.
        slight = [peak for peak in peaks if balls.heights[peak] - balls.heights[low] < _LEAST_PROMINENCE]
        if peaks:
            peak_of[np.isin(peak_of, [low, *slight])] = peaks[0]
    return len(set(peak_of[order]))


def _has_valley(to_first: Floats, to_second: Floats, first: Indices, second: Indices) -> bool:
    """Whether the data thins out between two groups, given the distances to their centres, 1 apart."""
    along = (to_first**2 - to_second**2 + 1) / 2
    across = to_first**2 - along**2
    in_tube = along[across <= np.quantile(across[np.r_[first, second]], _TUBE_SHARE) + 1e-9]
    stations = np.linspace(np.median(along[first]), np.median(along[second]), 7)
    counts = (np.abs(in_tube - stations[:, None]) <= abs(stations[1] - stations[0])).sum(axis=1)
    peak, valley = min(counts[0], counts[-1]), counts[1:-1].min()
    return bool(
        valley < _VALLEY_SHARE * peak and peak - valley > _VALLEY_DEVIATIONS * math.sqrt(peak + valley)
    )
