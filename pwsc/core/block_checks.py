"""Checks on rows that come from outside, since kernels do not check their indices."""

import numpy as np

from pwsc.core.arrays import LARGEST_VALUE, Floats, Indices, describe
from pwsc.core.block import Block
from pwsc.core.compiled import kernel
from pwsc.core.names import Axis


def check_block(block: Block, rows: Indices, floor: Floats, sets: Axis, elements: Axis) -> None:
    """Raise ValueError unless `block` is well-formed and holds valid members of the sets in `rows`."""
    starts = block.starts
    if not (
        starts.shape == (len(rows) + 1,)
        and starts[0] == 0
        and block.elements.shape == block.weights.shape == (starts[-1],)
        and (starts[1:] >= starts[:-1]).all()
    ):
        raise ValueError(f"the starts, elements and weights of a block do not describe {len(rows)} sets")
    entry = _first_bad_entry(block, floor, np.full(elements.size, -1))
    if entry < 0:
        return
    owner = sets.label(rows[np.searchsorted(starts, entry, side="right") - 1])
    element, weight = int(block.elements.view(np.int32)[entry]), block.weights[entry]
    if not 0 <= element < elements.size:
        raise ValueError(f"{owner} has an element index out of range: they run from 0 to {elements.size - 1}")
    if not abs(weight) <= LARGEST_VALUE:
        raise ValueError(f"{owner} gives {elements.label(element)} the weight {describe(weight)}")
    if weight < 0 <= floor[element]:
        raise ValueError(f"{owner} gives {elements.label(element)} the negative weight {weight:g}")
    raise ValueError(f"{owner} holds {elements.label(element)} twice")


@kernel
def _first_bad_entry(block: Block, floor: Floats, last_row: Indices) -> int:
    for row in range(len(block.starts) - 1):
        for entry in range(block.starts[row], block.starts[row + 1]):
            element, weight = block.elements[entry], block.weights[entry]
            if element >= len(floor) or last_row[element] == row or not abs(weight) <= LARGEST_VALUE:
                return entry
            if weight < 0 and floor[element] >= 0:
                return entry
            last_row[element] = row
    return -1
