"""Rows of a set system as flat arrays: the one form in which kernels see sets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pwsc.core.arrays import Floats, Indices
from pwsc.core.compiled import kernel, summing_kernel

BYTES_PER_ENTRY = 12


class Block(NamedTuple):
    """Row r holds `elements[starts[r]:starts[r + 1]]`, each once, with their `weights` (CSR layout)."""

    starts: Indices
    elements: NDArray[np.uint32]
    weights: Floats

    @classmethod
    def of(cls, starts: Any, elements: Any, weights: Any) -> "Block":
        """A block from arrays of any numeric type. Indices are unsigned, which spares kernels a sign test."""
        elements = np.asarray(elements)
        if elements.dtype == np.int32:
            elements = elements.view(np.uint32)
        elif elements.dtype != np.uint32:
            elements = np.clip(elements.astype(np.int64), -1, 2**31 - 1).astype(np.uint32)
        layout: Any = ("C", "W", "E")
        return cls(
            np.require(starts, np.int64, layout),
            np.require(elements, np.uint32, layout),
            np.require(weights, np.float64, layout),
        )

    @classmethod
    def stack(cls, blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        if not blocks:
            return cls.of([0], [], [])
        return cls(
            starts_of(np.concatenate([np.diff(block.starts) for block in blocks])),
            np.concatenate([block.elements for block in blocks]),
            np.concatenate([block.weights for block in blocks]),
        )

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def row(self, index: int) -> tuple[NDArray[np.uint32], Floats]:
        span = slice(self.starts[index], self.starts[index + 1])
        return self.elements[span], self.weights[span]

    def row_of_entry(self) -> Indices:
        return np.repeat(np.arange(self.n_rows), np.diff(self.starts))

    def above(self, level: Floats, rows: Indices) -> "Block":
        """The given rows, with only the entries that exceed their element's level."""
        room = int((self.starts[rows + 1] - self.starts[rows]).sum())
        kept = Block(np.zeros(len(rows) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        _copy_above(self, level, rows, kept)
        return kept.trimmed()

    def trimmed(self) -> "Block":
        """Without the spare room behind the last row."""
        return Block(self.starts, self.elements[: self.starts[-1]], self.weights[: self.starts[-1]])

    def gains(self, level: Floats, element_weights: Floats, rows: Indices) -> Floats:
        gains = np.empty(len(rows))
        _sum_gains(self, level, element_weights, rows, gains)
        return gains


def starts_of(lengths: Any) -> Indices:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


@kernel
def _copy_above(block: Block, level: Floats, rows: Indices, kept: Block) -> None:
    size = 0
    for position in range(len(rows)):
        row = rows[position]
        for entry in range(block.starts[row], block.starts[row + 1]):
            element, weight = block.elements[entry], block.weights[entry]
            kept.elements[size], kept.weights[size] = element, weight
            size += weight > level[element]
        kept.starts[position + 1] = size


@summing_kernel
def _sum_gains(block: Block, level: Floats, element_weights: Floats, rows: Indices, gains: Floats) -> None:
    for position in range(len(rows)):
        row, total = rows[position], 0.0
        for entry in range(block.starts[row], block.starts[row + 1]):
            element = block.elements[entry]
            total += element_weights[element] * max(block.weights[entry] - level[element], 0.0)
        gains[position] = total
