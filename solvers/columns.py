"""A block turned on its side: each element's sets, heaviest first, so that a scan can stop at its level."""

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import lean_kernel

_SORTED_AT_ONCE = 100_000


def sorted_columns(rows: Block, n_elements: int) -> Block:
    starts = np.zeros(n_elements + 2, np.int64)
    columns = Block(starts, np.empty_like(rows.elements), np.empty_like(rows.weights))
    _transpose(rows, columns)
    columns = columns._replace(starts=starts[:-1])
    if len(rows.weights) and rows.weights.min() < rows.weights.max():
        # Sorting a few columns at a time stays in the cache.
        edges = np.searchsorted(columns.starts, np.arange(0, len(rows.weights), _SORTED_AT_ONCE))
        for first, end in zip(edges.tolist(), [*edges[1:].tolist(), n_elements], strict=True):
            span = slice(columns.starts[first], columns.starts[end])
            weights, sets = columns.weights[span].copy(), columns.elements[span].copy()
            column_of = np.repeat(np.arange(end - first), np.diff(columns.starts[first : end + 1]))
            _refill(columns, columns.starts[first:end].copy(), column_of, sets, weights, np.argsort(-weights))
    return columns


def narrowed(columns: Block, is_kept: AnyArray, base: Floats) -> Block:
    """Only the entries of kept sets that exceed their element's base."""
    kept = Block(
        np.zeros_like(columns.starts), np.empty_like(columns.elements), np.empty_like(columns.weights)
    )
    _copy_kept(columns, is_kept, base, kept)
    return kept.trimmed()


@lean_kernel
def _transpose(rows: Block, columns: Block) -> None:
    cursors = columns.starts
    for element in rows.elements:
        cursors[element + 2] += 1
    for place in range(2, len(cursors)):
        cursors[place] += cursors[place - 1]
    for row in range(len(rows.starts) - 1):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            place = cursors[rows.elements[entry] + 1]
            columns.elements[place], columns.weights[place] = row, rows.weights[entry]
            cursors[rows.elements[entry] + 1] = place + 1


@lean_kernel
def _refill(
    columns: Block, cursors: Indices, column_of: Indices, sets: AnyArray, weights: Floats, order: Indices
) -> None:
    for entry in order:
        place = cursors[column_of[entry]]
        columns.elements[place], columns.weights[place] = sets[entry], weights[entry]
        cursors[column_of[entry]] = place + 1


@lean_kernel
def _copy_kept(columns: Block, is_kept: AnyArray, base: Floats, kept: Block) -> None:
    size = 0
    for element in range(len(base)):
        for entry in range(columns.starts[element], columns.starts[element + 1]):
            if columns.weights[entry] <= base[element]:
                break
            kept.elements[size], kept.weights[size] = columns.elements[entry], columns.weights[entry]
            size += is_kept[columns.elements[entry]]
        kept.starts[element + 1] = size
