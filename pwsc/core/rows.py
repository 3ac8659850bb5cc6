"""Reading many sets of a system at once: in chunks, on all cores, with foreign rows checked."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import BYTES_PER_ENTRY, Block
from pwsc.core.block_checks import check_block
from pwsc.core.compiled import lean_kernel
from pwsc.core.memory import require_memory
from pwsc.core.names import Axis
from pwsc.core.sparse_system import SparseSystem
from pwsc.core.system import BulkSystem, SetSystem
from pwsc.core.threads import parallel_map, slices

Output = TypeVar("Output")

_ENTRIES_PER_CHUNK = 1_500_000
_ENTRIES_WORTH_THREADS = 200_000
_CHUNKS_PER_BATCH = 24
_SIZE_PROBES = 32


class Ranking(NamedTuple):
    """Each element's highest weights among some sets, best first and padded with -inf."""

    weights: Floats
    owner: Indices
    """The position of the first set with the highest weight, or -1."""


class Rows:
    def __init__(self, system: SetSystem, floor: Floats, sets: Axis, elements: Axis) -> None:
        if type(system).entries_above is SetSystem.entries_above:
            system = SparseSystem(_read_all(system), sets, elements, floor)
        self.system = system
        self._floor, self._sets, self._elements = floor, sets, elements
        self.mean_set_size = max(1.0, system.mean_set_size())
        self.chunk_size = max(1, int(_ENTRIES_PER_CHUNK / self.mean_set_size))
        self.batch_size = _CHUNKS_PER_BATCH * self.chunk_size
        """How many sets to read between looks at the clock."""

    @property
    def table(self) -> Block | None:
        """All rows, if they are stored."""
        return self.system.table if isinstance(self.system, SparseSystem) else None

    def approximate(self) -> "Rows":
        twin = self.system.approximate()
        return self if twin is self.system else Rows(twin, self._floor, self._sets, self._elements)

    def scan(self, level: Floats, sets: Indices, reduce: Callable[[Block, Indices], Output]) -> list[Output]:
        """`reduce` of each chunk of `sets` and its entries above `level`, which are then let go."""
        return parallel_map(lambda chunk: reduce(self._read(level, chunk), chunk), self.chunks(sets))

    def above(self, level: Floats, sets: Indices) -> Block:
        return Block.stack(self.scan(level, sets, lambda block, _: block))

    def whole(self, sets: Indices) -> Block:
        return self.above(np.full(self._elements.size, -np.inf), sets)

    def gains(self, level: Floats, element_weights: Floats, sets: Indices) -> Floats:
        def of_chunk(chunk: Indices) -> Floats:
            if type(self.system).gains is SetSystem.gains:
                return self._read(level, chunk).gains(level, element_weights, np.arange(len(chunk)))
            gains = np.asarray(self.system.gains(level, element_weights, chunk), np.float64)
            if gains.shape != chunk.shape or not gains.min() >= 0:
                raise ValueError(f"{type(self.system).__name__}.gains must give a number >= 0 for each set")
            return gains

        return np.concatenate([np.empty(0), *parallel_map(of_chunk, self.chunks(sets))])

    def rank(self, sets: Indices, depth: int) -> Ranking:
        size = self._elements.size
        ranking = Ranking(np.full((size, depth), -np.inf), np.full(size, -1))
        # Batches grow: the first few sets raise the level, so later ones bring few entries.
        start, batch = 0, max(4 * depth, self.chunk_size // 32)
        while start < len(sets):
            level = ranking.weights[:, -1].copy()
            _insert_rows(self.above(level, sets[start : start + batch]), start, ranking)
            start, batch = start + batch, 3 * (start + batch)
        return ranking

    def chunks(self, sets: Indices) -> list[Indices]:
        n_chunks = -(-len(sets) // self.chunk_size)
        if len(sets) * self.mean_set_size > _ENTRIES_WORTH_THREADS:
            n_chunks += n_chunks % 2
        return [sets[part] for part in slices(len(sets), -(-len(sets) // n_chunks))] if n_chunks else []

    def _read(self, level: Floats, sets: Indices) -> Block:
        block = self.system.entries_above(level, sets)
        if not isinstance(self.system, BulkSystem):
            block = Block.of(*block)
            check_block(block, sets, self._floor, self._sets, self._elements)
        return block


def _read_all(system: SetSystem) -> Block:
    if system.n_sets > 10 * _SIZE_PROBES:
        probe = system.read_members(np.linspace(0, system.n_sets - 1, _SIZE_PROBES).astype(np.int64))
        require_memory(
            system.n_sets * (300 + 3 * BYTES_PER_ENTRY * len(probe.weights) / _SIZE_PROBES),
            f"storing the members of {system.n_sets:,} sets",
            "override entries_above, so that they are computed on demand",
        )
    return system.read_members(np.arange(system.n_sets))


@lean_kernel
def _insert_rows(block: Block, first_position: int, ranking: Ranking) -> None:
    """Without branches, which could not be predicted."""
    top, owner = ranking
    for row in range(len(block.starts) - 1):
        for entry in range(np.uint64(block.starts[row]), np.uint64(block.starts[row + 1])):
            element, weight = block.elements[entry], block.weights[entry]
            owner[element] += (weight > top[element, 0]) * (first_position + row - owner[element])
            for place in range(top.shape[1]):
                held = top[element, place]
                top[element, place] = weight if weight > held else held
                weight = held if held < weight else weight
