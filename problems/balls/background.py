"""The density below which a point counts as background rather than as part of a cluster."""

import math
from typing import Any

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.problems.balls.survey import FARTHEST, Survey

_SPARSE_SHARE = 0.02
# The sparsest points may be wild ones, far outside the region that noise fills.
_WILD_SHARE = 0.004
_CHORD_ENDS = 32
_HOLE_RANK = 3
# Drops below the density of the sparse points, as logarithms.
_LEAST_DROP, _MOST_DROP = 0.3, 7.0
# Uniform noise has holes this deep by chance.
_CHANCE_DEPTH = 0.45
_DENSE_QUANTILE = 0.75
_LOST_TAIL = 0.005


def log_background(survey: Survey) -> float:
    """The logarithm of that density, in entries of the survey's sample per unit volume.

    Noise fills the space between clusters, so there the sparsest points show its density. Without noise they
    are the tails of clusters, and the level must lie well below them: holes between them show which it is.
    In no case may it cut off more than a sliver of a dense Gaussian cluster.
    """
    from scipy.special import gammaincinv

    dimension = survey.dimension
    densities = _log_density(max(survey.near_rank, 1), survey.near, dimension)
    sparse, dense = np.quantile(densities, [_SPARSE_SHARE, _DENSE_QUANTILE])
    hole_depth = sparse - _log_density(_HOLE_RANK, _hole_radius(survey), dimension)
    least_drop = _LEAST_DROP * dimension / 2
    drop = max(least_drop, min(2 * (hole_depth - _CHANCE_DEPTH), _MOST_DROP))
    # Within a Gaussian, the fall of the log density from its peak has a gamma distribution.
    fall_to_dense, fall_to_tail = gammaincinv(dimension / 2, [1 - _DENSE_QUANTILE, 1 - _LOST_TAIL])
    return float(min(sparse - drop, dense + fall_to_dense - fall_to_tail))


def _log_density(count: int, radius: Any, dimension: int) -> Any:
    log_unit_ball = dimension / 2 * math.log(math.pi) - math.lgamma(dimension / 2 + 1)
    return math.log(count) - dimension * np.log(radius) - log_unit_ball


def _hole_radius(survey: Survey) -> float:
    """How far the emptiest places on the chords between sparse points are from the data.

    Stewart's theorem gives the distances from a place on a chord, with no need for coordinates.
    """
    skipped = int(_WILD_SHARE * len(survey.sample) + 0.9)
    ends = np.argsort(-survey.near, kind="stable")[skipped : skipped + _CHORD_ENDS]
    if len(ends) <= _HOLE_RANK:
        return float(survey.near.max())
    squares = np.square(np.minimum(survey.within.rows(survey.sample[ends]) / survey.unit, FARTHEST))
    gaps: list[Floats] = []
    for first in range(1, len(ends)):
        for share in (0.25, 0.5, 0.75):
            mixed = share * squares[:first]
            mixed += (1 - share) * squares[first]
            mixed.partition(_HOLE_RANK - 1)
            gaps.append(mixed[:, _HOLE_RANK - 1] - share * (1 - share) * squares[first, ends[:first]])
    return math.sqrt(max(np.quantile(np.concatenate(gaps), 1 - _SPARSE_SHARE), survey.near.min() ** 2))
