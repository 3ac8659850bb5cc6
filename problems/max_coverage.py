"""Choose k sets that together cover the most weight."""

from typing import Any, Self, Unpack

from pwsc.core.problem import Options, Problem
from pwsc.core.sparse_system import SparseSystem
from pwsc.core.system import SetSystem
from pwsc.problems.membership import as_system, is_matrix, with_equal_weights, within_radius


class MaxCoverage(Problem):
    """Maximum coverage. It takes the options of `Problem`; `element_weights` is what each element is worth.

    Args:
        sets: A mapping or list of sets, or a sets x elements array, DataFrame or sparse matrix. In a matrix
            any positive value marks a member, so counts and repeated entries cover an element once.
            A set given as `{element: share}` covers each element in part, and the highest share counts.
        k: How many sets to choose, forced ones included.
    """

    def __init__(self, sets: Any, k: int | None = None, **options: Unpack[Options]) -> None:
        system = as_system(sets)
        if is_matrix(sets) and not _stores_only_ones(system):
            system = with_equal_weights(system, 1.0)
        super().__init__(system, k, **options)

    @classmethod
    def from_costs(cls, cost: Any, radius: Any, k: int | None = None, **options: Unpack[Options]) -> Self:
        """From a clients x sites table: a site covers the clients whose cost is at most `radius`.

        `radius` is one number, or one per client.
        """
        return cls(within_radius(cost, radius), k, **options)


def _stores_only_ones(system: SetSystem) -> bool:
    return isinstance(system, SparseSystem) and bool((system.table.weights == 1).all())
