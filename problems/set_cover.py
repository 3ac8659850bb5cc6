"""Cover every element at the least total cost."""

from typing import Any, Self, Unpack

import numpy as np

from pwsc.core.problem import Options, Problem
from pwsc.problems.membership import as_system, with_equal_weights, within_radius


class SetCover(Problem):
    """Weighted set cover. It takes the options of `Problem`; `outliers` may stay uncovered.

    Args:
        sets: A mapping or list of sets, or a sets x elements array, DataFrame or sparse matrix in which any
            positive value marks a member.
        costs: One number for all sets, or one per set. By default the cost is the number of sets.
        k: Choose exactly this many. By default the costs decide.
    """

    def __init__(
        self, sets: Any, costs: Any = None, k: int | None = None, **options: Unpack[Options]
    ) -> None:
        system = with_equal_weights(as_system(sets), 0.0)
        system.floor, system.is_cost = -np.inf, True
        system.generality = system.axes()[0].amounts(1.0 if costs is None else costs, "costs")
        super().__init__(system, k, **options)

    @classmethod
    def from_costs(
        cls, cost: Any, radius: Any, costs: Any = None, k: int | None = None, **options: Unpack[Options]
    ) -> Self:
        """From a clients x sites table: a site covers the clients whose cost is at most `radius`.

        `radius` is one number, or one per client. `costs` is what opening each site costs.
        """
        return cls(within_radius(cost, radius), costs, k, **options)
