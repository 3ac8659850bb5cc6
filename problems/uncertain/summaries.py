"""Two ways to describe a cluster of uncertain objects by one distribution.

In each column, a summary is that of the members that know it; NaN if none does.
"""

from typing import Any

import numpy as np
from attrs import frozen

from pwsc.core.arrays import AnyArray, Floats, whole_number
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects


@frozen(eq=False)
class _Summary:
    members: UncertainObjects

    def __attrs_post_init__(self) -> None:
        require_objects(self.members, "a summary")

    @property
    def mean(self) -> Floats:
        return self._average(self.members.mean)

    def _average(self, values: AnyArray) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(np.nansum(values, axis=-2) / self.members.known.sum(axis=0))


class MixturePrototype(_Summary):
    """The equal-weight mixture of the members: a draw from it is a draw from one of them."""

    @property
    def variance(self) -> Floats:
        return self._average((self.members.mean - self.mean) ** 2 + self.members.variance)

    def region(self, coverage: float = 0.95) -> tuple[Floats, Floats]:
        """The smallest box around those of the members."""
        low, high = self.members.region(coverage)
        return np.fmin.reduce(low), np.fmax.reduce(high)

    def sample(self, n_draws: int = 1, random_state: Any = None) -> Floats:
        """Draws x columns. What the drawn member does not know is NaN."""
        rng = np.random.default_rng(random_state)
        drawn = rng.integers(len(self.members), size=whole_number(n_draws, "n_draws"))
        return np.asarray(self.members[drawn].sample(1, rng)[0])


class UCentroid(_Summary):
    """The average of one draw from each member."""

    @property
    def variance(self) -> Floats:
        return np.asarray(self._average(self.members.variance) / self.members.known.sum(axis=0))

    def region(self, coverage: float = 0.95) -> tuple[Floats, Floats]:
        """The average of the members' boxes."""
        low, high = self.members.region(coverage)
        return self._average(low), self._average(high)

    def sample(self, n_draws: int = 1, random_state: Any = None) -> Floats:
        """Draws x columns."""
        return self._average(self.members.sample(n_draws, random_state))
