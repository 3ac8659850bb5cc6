"""What a weight profile must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.problems.balls.survey import Survey


class Balls(NamedTuple):
    """Ball i holds the points at less than `radii[i]` from the point `centres[i]`.

    It gives a member the weight `heights[i] * falloff(distance, radii[i])`.
    """

    centres: Indices
    radii: Floats
    generality: Floats
    heights: Floats
    falloff: Callable[[Floats, Floats], Floats]
    """From arrays of distances and radii to numbers from 0 to 1."""

    def take(self, balls: Indices) -> "Balls":
        return Balls(
            self.centres[balls], self.radii[balls], self.generality[balls], self.heights[balls], self.falloff
        )

    def weights(self, distances: Floats) -> Floats:
        """The weights of any points, given their distances to the balls' centres, a column per ball."""
        points, balls = (distances < self.radii).nonzero()
        weights = np.zeros(distances.shape)
        weights[points, balls] = self.heights[balls] * self.falloff(
            distances[points, balls], self.radii[balls]
        )
        return weights


class Profile(ABC):
    """Decides which balls there are, what they cost, and what they give their members."""

    @abstractmethod
    def balls(self, survey: Survey, centres: Indices | None) -> Balls:
        """The candidate balls, around `centres` if the user named any."""


def memberships(weights: Floats) -> Floats:
    """Each row of weights over its sum. A row of zeros stays as it is."""
    totals = weights.sum(axis=1, keepdims=True)
    return np.asarray(weights / np.where(totals > 0, totals, 1.0))
