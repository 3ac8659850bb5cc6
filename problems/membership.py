"""Which sets hold which elements: the input that both covering problems share."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from pwsc.core.block import Block
from pwsc.core.building import system_from_costs
from pwsc.core.names import is_pandas, is_sparse
from pwsc.core.rows import Rows
from pwsc.core.sparse_system import SparseSystem
from pwsc.core.system import SetSystem


def is_matrix(sets: Any) -> bool:
    """Nested lists are no matrix: [[0, 1], [2]] lists the elements of two sets."""
    return isinstance(sets, np.ndarray) or is_sparse(sets) or is_pandas(sets, "DataFrame")


def as_system(sets: Any) -> SetSystem:
    if isinstance(sets, SetSystem):
        return sets
    if is_matrix(sets):
        return SetSystem.from_matrix(sets)
    if not isinstance(sets, Mapping) and not is_pandas(sets, "Series"):
        sets = list(sets)
        _refuse_matrix_as_lists(sets)
    return SetSystem.from_sets(sets)


def within_radius(cost: Any, radius: Any) -> SetSystem:
    """Each site of a clients x sites table holds the clients whose cost is at most `radius`."""
    system = system_from_costs(cost)
    reach = system.axes()[1].amounts(radius, "radius")
    return with_equal_weights(system, 1.0, level=np.nextafter(-reach, -np.inf))


def with_equal_weights(system: SetSystem, weight: float, level: Any = 0.0) -> SparseSystem:
    """A new system in which the members of `system` above `level` all have the same weight."""
    sets, elements = system.axes()
    level = np.full(elements.size, level)
    rows = Rows(system, elements.align(system.floor, "floor", default=0.0), sets, elements)
    members = rows.above(level, np.arange(sets.size))
    table = Block(members.starts, members.elements, np.full(len(members.elements), weight))
    return SparseSystem(table, sets, elements)


def _refuse_matrix_as_lists(rows: list[Any]) -> None:
    """Read as lists of elements, rows of flags or shares would silently describe another problem."""
    is_table = all(
        isinstance(row, list | tuple | np.ndarray) and len(row) == len(rows[0]) > 2 for row in rows
    )
    if (
        rows
        and is_table
        and all(isinstance(cell, Real) and 0 <= float(cell) <= 1 for row in rows for cell in row)
    ):
        raise ValueError(
            "each inner list must name the elements of a set, but these look like the rows of a 0/1 matrix "
            "or of shares; pass flags as np.array(sets), and shares as SetSystem.from_matrix(sets)"
        )
