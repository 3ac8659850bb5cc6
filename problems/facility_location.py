"""Open the sites for which opening cost plus service cost is least."""

from typing import Any, Unpack

from pwsc.core.building import system_from_costs
from pwsc.core.problem import Options, Problem


class FacilityLocation(Problem):
    """Uncapacitated facility location. It takes the options of `Problem`; `element_weights` is demand.

    Args:
        cost: The cost of serving each client from each site, clients x sites, as for `PMedian`.
        opening_cost: One number for all sites, or one per site.
        k: Open exactly this many. By default the costs decide.
    """

    def __init__(
        self, cost: Any, opening_cost: Any, k: int | None = None, **options: Unpack[Options]
    ) -> None:
        system = system_from_costs(cost)
        system.generality = system.axes()[0].amounts(opening_cost, "opening_cost")
        super().__init__(system, k, **options)
