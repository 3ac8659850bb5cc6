"""Which sets of a problem lie within which."""

from collections.abc import Callable

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.problem import Problem


class SubsetOrder:
    """Proper supersets and subsets, from the system if it gives them and else by comparing members."""

    def __init__(self, problem: Problem, should_stop: Callable[[], bool]) -> None:
        self._system, self._model, self._should_stop = problem.system, problem.model, should_stop
        self._is_optional = np.isin(np.arange(self._model.n_sets), self._model.optional())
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
        distances, sizes = self._compared(index, sets).T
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

    def _compared(self, index: int, sets: Indices) -> Floats:
        """For each of `sets`: its L1 distance from this set on their shared elements, and its size."""
        is_member, weights = self._spread(index)

        def of_chunk(block: Block, _: Indices) -> Floats:
            differences = np.abs(block.weights - weights[block.elements]) * is_member[block.elements]
            distances = np.bincount(block.row_of_entry(), differences, block.n_rows)
            return np.column_stack([distances, np.diff(block.starts)])

        return self._scan(sets, of_chunk)

    def _by_members(self, index: int, larger: bool) -> Indices:
        is_member = self._spread(index)[0]

        def of_chunk(block: Block, _: Indices) -> Floats:
            held = np.concatenate([[0], np.cumsum(is_member[block.elements])])
            return np.column_stack([np.diff(held[block.starts]), np.diff(block.starts)])

        shared, sizes = self._scan(np.arange(self._model.n_sets), of_chunk).T
        size = is_member.sum()
        return np.flatnonzero(
            (shared == size) & (sizes > size) if larger else (shared == sizes) & (sizes < size)
        )

    def _scan(self, sets: Indices, reduce: Callable[[Block, Indices], Floats]) -> Floats:
        everything = np.full(self._model.n_elements, -np.inf)
        return np.concatenate([np.empty((0, 2)), *self._model.rows.scan(everything, sets, reduce)])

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
