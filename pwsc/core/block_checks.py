"""Checks on rows that come from outside, since kernels do not check their indices."""

import numpy as np

from pwsc.core.arrays import LARGEST_VALUE, AnyArray, Flags, Floats, Indices, describe
from pwsc.core.block import Block
from pwsc.core.compiled import as_int, kernel
from pwsc.core.names import Axis
from pwsc.core.threads import parallel_map, slices

_ENTRIES_PER_CHECK = 700_000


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
    may_be_negative = floor < 0

    def first_bad_entry(part: slice) -> int:
        return _first_bad_entry(
            block, part.start, part.stop, may_be_negative, np.full(elements.size, -1, np.int32)
        )

    step = 1 + len(rows) * max(_ENTRIES_PER_CHECK, elements.size) // max(len(block.weights), 1)
    entry = next(
        (entry for entry in parallel_map(first_bad_entry, slices(len(rows), step)) if entry >= 0), -1
    )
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
def _first_bad_entry(block: Block, first: int, end: int, may_be_negative: Flags, last_row: AnyArray) -> int:
    for row in range(first, end):
        for entry in range(np.uint64(block.starts[row]), np.uint64(block.starts[row + 1])):
            element, weight = block.elements[entry], block.weights[entry]
            if element >= len(last_row) or last_row[element] == row or not abs(weight) <= LARGEST_VALUE:
                return as_int(entry)
            if weight < 0 and not may_be_negative[element]:
                return as_int(entry)
            last_row[element] = row
    return -1
