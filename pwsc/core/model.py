"""A problem in the one form that solvers work on, and the one evaluator that scores their answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.names import Axis
from pwsc.core.rows import Ranking, Rows
from pwsc.core.trimming import trimmed_sum


class Score(NamedTuple):
    """Higher is better, compared as a tuple: serving everything comes before utility."""

    served: float
    """Minus the weight that must be served and is not; 0 for a feasible choice."""
    utility: float


WORST_SCORE = Score(-np.inf, -np.inf)


@frozen(eq=False)
class Model:
    """Maximise the sum of `mass` times each element's value, less the `cost` of the chosen sets.

    An element's value is its highest weight in a chosen set, or its `floor` if that is higher; the lowest
    `outliers` of mass are left out. A scaled overlap penalty is already folded into `mass` and `cost`.
    Where there is a `penalty` function, the mass is zero and its value is subtracted too.
    """

    rows: Rows
    sets: Axis
    elements: Axis
    floor: Floats
    mass: Floats
    cost: Floats
    outliers: float
    min_sets: int
    max_sets: int
    forced: Indices
    allowed: Flags
    prices: Floats
    budget: float
    """Infinite, with zero prices, if there is none."""
    disjoint: bool
    penalty: Callable[[Indices], float] | None

    @property
    def n_sets(self) -> int:
        return self.sets.size

    @property
    def n_elements(self) -> int:
        return self.elements.size

    @property
    def n_entries(self) -> float:
        """An estimate, for systems that do not store their members."""
        return self.n_sets * self.rows.mean_set_size

    @property
    def must_serve(self) -> Flags:
        return np.asarray((self.floor == -np.inf) & (self.mass > 0))

    def candidates(self) -> Indices:
        """The sets that may be chosen, the forced ones among them."""
        return np.flatnonzero(self.allowed)

    def optional(self) -> Indices:
        """The sets that are neither forced nor forbidden."""
        free = self.allowed.copy()
        free[self.forced] = False
        return np.flatnonzero(free)

    def approximate(self) -> "Model":
        rows = self.rows.approximate()
        return self if rows is self.rows else evolve(self, rows=rows)

    def values(self, ranking: Ranking, place: int = 0) -> Floats:
        return np.maximum(ranking.weights[:, place], self.floor)

    def score(self, chosen: Indices) -> Score:
        """What `chosen` is worth. `violation` says whether it is allowed."""
        return self.score_values(self.values(self.rows.rank(chosen, 1)), chosen)

    def score_values(self, values: Floats, chosen: Indices) -> Score:
        """The score of `chosen`, given its elements' values."""
        unserved, total, _ = self.trim(values)
        penalty = self.penalty(chosen) if self.penalty else 0.0
        if penalty == np.inf:
            return WORST_SCORE
        return Score(-unserved, total - float(self.cost[chosen].sum()) - penalty)

    def trim(self, values: Floats) -> tuple[float, float, float]:
        """The unserved mass, the sum of the kept values, and the lowest of them (-inf with no outliers)."""
        return trimmed_sum(
            values, self.mass, self.outliers, np.empty((2, len(values) if self.outliers else 0))
        )

    def violation(self, chosen: Indices) -> str | None:
        """The first option that `chosen` breaks, in words."""
        if not self.min_sets <= len(chosen) <= self.max_sets:
            wanted = "exactly" if self.min_sets else "at most"
            return f"it has {self.sets.count(len(chosen))}, but must have {wanted} {self.max_sets}"
        if not self.allowed[chosen].all():
            return f"it has the forbidden {self.sets.label(chosen[~self.allowed[chosen]][0])}"
        if len(self.forced) and (missing := set(self.forced.tolist()) - set(chosen.tolist())):
            return f"it lacks the forced {self.sets.label(min(missing))}"
        if self.budget < np.inf and (spent := self.prices[chosen].sum()) > self.budget:
            return f"its price of {spent:g} is over the budget of {self.budget:g}"
        return self.shared_element(chosen) if self.disjoint else None

    def shared_element(self, chosen: Indices) -> str | None:
        shared = (self.rows.rank(chosen, 2).weights[:, 1] > -np.inf) & (self.mass > 0)
        return f"two of its sets share {self.elements.label(int(shared.argmax()))}" if shared.any() else None
