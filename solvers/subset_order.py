"""Which sets of a problem lie within which."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.problem import Problem
from pwsc.core.threads import slices

_CHUNKS_BETWEEN_POLLS = 8


class SubsetOrder:
    """Proper supersets and subsets, from the system if it gives them and else by comparing members."""

    def __init__(self, problem: Problem, should_stop: Callable[[], bool]) -> None:
        self._system, self._model, self._should_stop = problem.system, problem.model, should_stop
        self._is_optional = np.isin(np.arange(self._model.n_sets), self._model.optional())
        self._everything = np.full(self._model.n_elements, -np.inf)
        self._relatives: dict[tuple[int, bool], Indices] = {}
        self._nearest: dict[int, Indices] = {}

    def relatives(self, index: int, larger: bool) -> Indices:
        """The proper supersets (`larger`) or subsets of a set that are neither forced nor forbidden."""
        if (index, larger) not in self._relatives:
            given = self._system.supersets(index) if larger else self._system.subsets(index)
            sets = self._by_members(index, larger) if given is None else self._checked(given, index)
            self._relatives[index, larger] = sets[self._is_optional[sets]]
        return self._relatives[index, larger]

    def neighbours(self, index: int) -> Indices:
        """Of the minimal supersets and of the maximal subsets, those with the most similar weights."""
        if index not in self._nearest:
            self._nearest[index] = np.array(self._next(index, True) + self._next(index, False), np.int64)
        return self._nearest[index]

    def _next(self, index: int, larger: bool) -> list[int]:
        sets = self.relatives(index, larger)
        distances, sizes = self._distances(index, sets), self._scan(sets, self._everything, _row_sizes)
        is_open, found, least = np.ones(len(sets), bool), [], np.inf
        for place in np.argsort(distances, kind="stable").tolist():
            if distances[place] > least * (1 + 1e-12) or self._should_stop():
                break
            if not is_open[place]:
                continue
            between = np.flatnonzero(np.isin(sets, self.relatives(int(sets[place]), not larger)))
            if len(between) == 0:
                found.append(int(sets[place]))
                least = distances[place]
            else:
                # What lies beyond the closest set in between needs no look of its own.
                closest = between[sizes[between].argmin() if larger else sizes[between].argmax()]
                is_open &= ~np.isin(sets, self.relatives(int(sets[closest]), larger))
        return found

    def _distances(self, index: int, sets: Indices) -> Floats:
        """For each of `sets`, the L1 distance from this set's weights on their shared elements."""
        is_member, weights = self._spread(index)

        def of_chunk(block: Block, _: Indices) -> Floats:
            differences = np.abs(block.weights - weights[block.elements])
            return np.bincount(block.row_of_entry(), differences, block.n_rows).astype(np.float64)

        return self._scan(sets, np.where(is_member, -np.inf, np.inf), of_chunk)

    def _by_members(self, index: int, larger: bool) -> Indices:
        sizes = self._sizes
        sets = np.flatnonzero(sizes > sizes[index] if larger else sizes < sizes[index])
        if len(sets) == 0:
            return sets
        shared = self._scan(sets, np.where(self._spread(index)[0], -np.inf, np.inf), _row_sizes)
        return np.asarray(sets[shared == np.minimum(sizes[sets], sizes[index])])

    @cached_property
    def _sizes(self) -> Floats:
        return self._scan(np.arange(self._model.n_sets), self._everything, _row_sizes)

    def _scan(self, sets: Indices, level: Floats, measure: Callable[[Block, Indices], Floats]) -> Floats:
        """A number for each of `sets`; NaN, which passes no comparison, once time is up."""
        found, rows = np.full(len(sets), np.nan), self._model.rows
        for part in slices(len(sets), _CHUNKS_BETWEEN_POLLS * rows.chunk_size):
            if not self._should_stop():
                found[part] = np.concatenate(rows.scan(level, sets[part], measure))
        return found

    def _spread(self, index: int) -> tuple[Flags, Floats]:
        row = self._model.rows.whole(np.array([index]))
        is_member, weights = np.zeros(self._model.n_elements, bool), np.zeros(self._model.n_elements)
        is_member[row.elements], weights[row.elements] = True, row.weights
        return is_member, weights

    def _checked(self, given: object, index: int) -> Indices:
        sets = np.asarray(given if isinstance(given, np.ndarray) else list(given))  # type: ignore[call-overload]
        if sets.size and not (sets.dtype.kind in "iu" and 0 <= sets.min() <= sets.max() < self._model.n_sets):
            raise ValueError(
                f"the supersets and subsets of set {index} must be indices from 0 to {self._model.n_sets - 1}"
            )
        return np.unique(sets.astype(np.int64))


def _row_sizes(block: Block, _: Indices) -> Floats:
    return np.diff(block.starts).astype(np.float64)
