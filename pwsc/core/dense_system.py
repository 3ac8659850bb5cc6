"""A set system read straight from a dense matrix, which is not copied when it is large."""

from copy import copy

import numpy as np

from pwsc.core.arrays import LARGEST_VALUE, AnyArray, Floats, Indices, describe
from pwsc.core.block import Block
from pwsc.core.dense_filter import dense_entries_above, dense_gains
from pwsc.core.names import Axis
from pwsc.core.system import BulkSystem, SetSystem
from pwsc.core.threads import parallel_map, slices

_COPIED_CELLS = 4_000_000
_CELLS_PER_CHECK = 1_000_000
_SYMMETRY_PROBES = 1000


class DenseSystem(BulkSystem):
    """A sets x elements float matrix of weights (0 is not a member) or of costs (inf is not a member)."""

    def __init__(
        self, matrix: AnyArray, sets: Axis, elements: Axis, is_cost: bool, least: float = 0.0
    ) -> None:
        _check_values(matrix, sets, elements, is_cost, least)
        small = matrix.size <= _COPIED_CELLS
        self.matrix = np.array(matrix, np.float64, order="C") if small else matrix
        self.is_cost, self.floor = is_cost, -np.inf if is_cost else 0.0
        self.adopt_axes(sets, elements)

    def entries_above(self, level: Floats, sets: Indices) -> Block:
        matrix, rows = self._contiguous(sets)
        if self.is_cost:
            return dense_entries_above(matrix, -1.0, level, rows)
        return dense_entries_above(matrix, 1.0, np.maximum(level, 0.0), rows)

    def gains(self, level: Floats, element_weights: Floats, sets: Indices) -> Floats:
        matrix, rows = self._contiguous(sets)
        return dense_gains(matrix, -1.0 if self.is_cost else 1.0, level, element_weights, rows)

    def approximate(self) -> SetSystem:
        """The transpose, where its rows are contiguous and the matrix looks symmetric."""
        if self.matrix.flags.c_contiguous or self.n_sets != self.n_elements:
            return self
        rows, columns = np.random.default_rng(0).integers(self.n_sets, size=(2, _SYMMETRY_PROBES))
        if not np.allclose(self.matrix[rows, columns], self.matrix[columns, rows], rtol=1e-5, atol=0):
            return self
        twin = copy(self)
        twin.matrix = self.matrix.T
        return twin

    def _contiguous(self, sets: Indices) -> tuple[AnyArray, Indices]:
        if self.matrix.flags.c_contiguous:
            return self.matrix, sets
        # Reading along the stored rows and transposing the small result misses the cache far less.
        stored = self.matrix.T
        picked = stored.take(sets, axis=1) if stored.flags.c_contiguous else stored[:, sets]
        return np.ascontiguousarray(picked.T), np.arange(len(sets))


def _check_values(matrix: AnyArray, sets: Axis, elements: Axis, is_cost: bool, least: float) -> None:
    stored = matrix.T if matrix.flags.f_contiguous else matrix

    def are_valid(values: AnyArray) -> AnyArray:
        wide = values.astype(np.float64, copy=False)
        return np.asarray((wide >= least) & ((wide <= LARGEST_VALUE) | (is_cost & (wide == np.inf))))

    # Read as unsigned integers, NaN and negative floats lie above all others, so one pass clears most data.
    bits = np.dtype(f"u{matrix.itemsize}")
    highest_plain = np.array(min(LARGEST_VALUE, float(np.finfo(matrix.dtype).max)), matrix.dtype).view(bits)

    def is_valid(rows: slice) -> bool:
        return bool(stored[rows].view(bits).max() <= highest_plain or are_valid(stored[rows]).all())

    if all(parallel_map(is_valid, slices(len(stored), max(1, _CELLS_PER_CHECK // stored.shape[1])))):
        return
    row, column = divmod(int(np.argmin(are_valid(matrix))), elements.size)
    value = matrix[row, column]
    kind = "negative " * bool(value < 0) + ("cost" if is_cost else "weight")
    raise ValueError(f"{sets.label(row)} gives {elements.label(column)} the {kind} {describe(value)}")
