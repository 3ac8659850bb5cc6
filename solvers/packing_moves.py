"""The move that disjoint sets need: one row comes in, and all that overlap it go."""

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.core.block import Block
from pwsc.core.compiled import as_int, inner_kernel
from pwsc.solvers.swap_state import COST, LOSS, MASS, N_CHOSEN, PRICE, SPENT, State, drop

NO_ROW, SEVERAL_ROWS = -1, -2


@inner_kernel
def clashing_row(state: State, block: Block, row: int) -> int:
    """The chosen row that shares an element with `row`, or NO_ROW or SEVERAL_ROWS."""
    clash = NO_ROW
    for entry in range(block.starts[row], block.starts[row + 1]):
        holder = _holder_of(state, block.elements[entry])
        if holder != NO_ROW:
            clash = holder if clash in (NO_ROW, holder) else SEVERAL_ROWS
    return clash


@inner_kernel
def ejection_change(state: State, block: Block, row: int, is_counted: Floats) -> float:
    """The change in utility; -inf if an option forbids the move. `is_counted` is zero between calls."""
    change, count = -state.rows[COST, row], state.counts[N_CHOSEN] + 1
    spent = state.totals[SPENT] + state.rows[PRICE, row]
    for entry in range(block.starts[row], block.starts[row + 1]):
        change += state.elements[MASS, block.elements[entry]] * block.weights[entry]
        holder = _holder_of(state, block.elements[entry])
        if holder != NO_ROW and not is_counted[holder]:
            is_counted[holder], count = 1.0, count - 1
            change, spent = change - state.rows[LOSS, holder], spent - state.rows[PRICE, holder]
    for entry in range(block.starts[row], block.starts[row + 1]):
        is_counted[_holder_of(state, block.elements[entry])] = 0.0
    is_allowed = state.min_sets <= count < state.counts[N_CHOSEN] and spent <= state.budget
    return float(change if is_allowed else -np.inf)


@inner_kernel
def eject_for(state: State, block: Block, row: int) -> None:
    for entry in range(block.starts[row], block.starts[row + 1]):
        holder = _holder_of(state, block.elements[entry])
        if holder != NO_ROW:
            drop(state, block, holder)


@inner_kernel
def _holder_of(state: State, element: np.uint32) -> int:
    first = state.holder_spans[element, 0]
    is_held = state.holder_spans[element, 1] > first and state.elements[MASS, element] > 0
    return as_int(state.holder_rows[first]) if is_held else NO_ROW
