"""The default profile: a ball is a Gaussian, and weighs a point by its log odds against the background."""

import math

import numpy as np
from attrs import frozen

from pwsc.core.arrays import AnyArray, Flags, Floats, Indices, non_negative
from pwsc.core.compiled import lean_kernel
from pwsc.problems.balls.background import log_background
from pwsc.problems.balls.profile import Balls, Profile
from pwsc.problems.balls.survey import Survey, nearest_unequal

# A centre picked for groups of some size gets the balls fitted to between these multiples of it.
_FEWEST, _MOST = 0.6, 3.0
# From one ball to the next around a centre, count times variance cubed grows by this factor.
_STEP = 2.5
# Equal and nearly equal points must not make a ball of no width and endless weight.
_LEAST_SHARE_OF_GAP, _LEAST_SHARE_OF_NEAR = 0.25, 0.01
_LOWEST_HEIGHT = 0.5
# The fit to the nearest points cuts off their tails, and real clusters are not round.
_WIDENING = 1.3
# As multiples of an average cluster. A ball in this range may well be two clusters that overlap.
_EVENED_SIZES = (0.8, 1.6)
# A ball below this share of an average cluster needs a sparse shell around it, or it is a chance clump.
_SMALL, _SHELL_SHARE, _SHELL_DEVIATIONS = 0.35, 0.35, 3.5


@frozen
class Likelihood(Profile):
    """Each ball is a spherical Gaussian fitted to the m points nearest its centre.

    A member weighs the logarithm of the Gaussian's density there over the background's, and the ball ends
    where that is 0. Its generality is m, as in the likelihood of a Poisson process, so a ball that spans
    empty space does not pay. Width, dimension and background all come from the distances.

    Args:
        evenness: From 0 to 1, how much less a ball earns for holding more than an average cluster.
            At 0 overlapping clusters get merged, and at 1 large ones get split.
        background: A factor on the estimated background density. Raise it to call more points outliers.
        price: Generality added to every ball. Where k is free, it is the gain that justifies a cluster.
    """

    evenness: float = 0.6
    background: float = 1.0
    price: float = 0.0

    def __attrs_post_init__(self) -> None:
        non_negative(self.price, "price")
        if non_negative(self.evenness, "evenness") > 1:
            raise ValueError(f"evenness must be from 0 to 1, not {self.evenness}")
        if non_negative(self.background, "background") == 0:
            raise ValueError("background must be positive")

    def balls(self, survey: Survey, centres: Indices | None) -> Balls:
        if centres is None:
            centres, suits = survey.central_points()
        else:
            suits = np.ones((len(centres), len(survey.group_sizes)), bool)
        places, counts, mean_squares = _fits(survey, centres, suits)
        variances = _WIDENING * mean_squares / survey.dimension
        low, high = np.multiply(_EVENED_SIZES, survey.average_size)
        sizes = counts * (low / np.clip(counts, low, high)) ** self.evenness
        peaks = np.log(sizes) - survey.dimension / 2 * np.log(2 * np.pi * variances)
        heights = np.maximum(peaks - log_background(survey) - math.log(self.background), _LOWEST_HEIGHT)
        radii = survey.unit * np.sqrt(2 * variances * heights)
        return Balls(centres[places], radii, survey.weight_each * counts + self.price, heights, parabola)


def parabola(distances: Floats, radii: Floats) -> Floats:
    shares = distances / radii
    return np.subtract(1.0, np.square(shares, out=shares), out=shares)


def _fits(survey: Survey, centres: Indices, suits: Flags) -> tuple[Indices, Indices, Floats]:
    """For each ball: its place in `centres`, its number of points, and their mean squared distance."""
    sizes, near = survey.group_sizes, float(np.median(survey.near))

    def of_chunk(ascending: AnyArray, chunk: slice) -> tuple[Indices, Indices, Floats]:
        least = np.maximum(
            _LEAST_SHARE_OF_GAP * nearest_unequal(ascending), _LEAST_SHARE_OF_NEAR * near, dtype=np.float64
        )
        limits = (_MOST * (suits[chunk] * sizes).max(axis=1)).astype(np.int64)
        steps = np.zeros((len(ascending), min(limits.max(), ascending.shape[1])))
        _mark_steps(ascending, np.square(least), limits, near**2, steps)
        places, ranks = (steps > 0).nonzero()
        multiples = (ranks[:, None] + 1) / sizes
        wanted = np.asarray(
            (suits[chunk][places] & (multiples >= _FEWEST) & (multiples <= _MOST)).any(axis=1)
        )
        for ball in np.flatnonzero(wanted & (ranks + 1 < _SMALL * survey.average_size)):
            wanted[ball] = _stands_apart(ascending[places[ball]], ranks[ball] + 1, survey.dimension)
        return places[wanted] + chunk.start, ranks[wanted] + 1, steps[places, ranks][wanted]

    places, counts, mean_squares = map(np.concatenate, zip(*survey.scan(centres, of_chunk), strict=True))
    return places, counts, mean_squares


def _stands_apart(ascending: AnyArray, count: int, dimension: int) -> bool:
    """Whether the shell that doubles the volume of the nearest `count` points holds clearly fewer."""
    shell = int(ascending.searchsorted(ascending[count - 1] * 2 ** (1 / dimension), "right")) - count
    return shell < _SHELL_SHARE * count and count - shell > _SHELL_DEVIATIONS * math.sqrt(count + shell)


@lean_kernel
def _mark_steps(
    ascending: AnyArray, least_squares: Floats, limits: Indices, anchor: float, steps: Floats
) -> None:
    """Write the mean squared distance at the last count before each step: a gap in the data ends a ball.

    Steps are counted from `anchor`, which does not depend on the order of the points.
    """
    for row in range(len(ascending)):
        total, mean, next_step = 0.0, 0.0, 0.0
        for count in range(1, min(limits[row] + 1, ascending.shape[1]) + 1):
            total += np.float64(ascending[row, count - 1]) ** 2
            previous, mean = mean, max(total / max(count - 1, 1), least_squares[row])
            extent = count * (mean / anchor) ** 3
            if extent >= next_step:
                next_step = _STEP ** (np.floor(np.log(extent) / np.log(_STEP)) + 1)
                if count > 1:
                    steps[row, count - 2] = previous
        if limits[row] >= ascending.shape[1]:
            steps[row, ascending.shape[1] - 1] = mean
