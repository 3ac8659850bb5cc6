"""A set system whose members are all stored."""

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import Block
from pwsc.core.block_checks import check_block
from pwsc.core.names import Axis
from pwsc.core.system import BulkSystem


class SparseSystem(BulkSystem):
    def __init__(self, table: Block, sets: Axis, elements: Axis, floor: float | Floats = 0.0) -> None:
        check_block(table, np.arange(sets.size), elements.align(floor, "floor"), sets, elements)
        self.table, self.floor = table, floor
        self.adopt_axes(sets, elements)

    def entries_above(self, level: Floats, sets: Indices) -> Block:
        return self.table.above(level, sets)

    def gains(self, level: Floats, element_weights: Floats, sets: Indices) -> Floats:
        return self.table.gains(level, element_weights, sets)

    def mean_set_size(self) -> float:
        return len(self.table.weights) / self.n_sets
