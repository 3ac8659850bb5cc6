"""The abstract set system: what a problem must say for every solver to run on it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pwsc.core.arrays import Floats, Indices, as_floats, whole_number
from pwsc.core.block import Block, starts_of
from pwsc.core.memory import require_room_for
from pwsc.core.names import Axis


class SetSystem(ABC):
    """Sets that give weights to elements. A subclass sets `n_sets` and `n_elements` and writes `members`.

    Attributes that it may also set:

    - `generality`: what choosing a set costs; a number, or one per set.
    - `floor`: an element's value when no chosen set holds it; -inf means that it must be served.
    - `is_cost`: weights are negated costs, and results report a total cost.
    - `set_names`, `element_names`; `set_noun` and `element_noun` are the words that messages use.
    - `notes`: limits of the model that every result repeats, such as "centres are data points".
    - `home`: for `TreeDP`, the element at which each set is anchored.

    The members are read once and stored, unless the subclass overrides `entries_above`.
    """

    n_sets: int
    n_elements: int
    generality: Any = 0.0
    floor: Any = 0.0
    is_cost: bool = False
    set_names: Sequence[Hashable] | None = None
    element_names: Sequence[Hashable] | None = None
    set_noun: str = "set"
    element_noun: str = "element"
    notes: tuple[str, ...] = ()
    home: ArrayLike | None = None

    @abstractmethod
    def members(self, index: int) -> tuple[ArrayLike, ArrayLike]:
        """The elements of one set, each once, and their weights."""

    def entries_above(self, level: Floats, sets: Indices) -> Block:
        """A row for each of `sets`, with the members whose weight exceeds their `level` (which may be ±inf).

        Override this when the members are too many to store. It is called from several threads.
        """
        rows = self.read_members(sets)
        return rows.above(level, np.arange(len(sets)))

    def gains(self, level: Floats, element_weights: Floats, sets: Indices) -> Floats:
        """For each of `sets`, the weighted sum of what its members exceed a finite `level` by."""
        return self.entries_above(level, sets).gains(level, element_weights, np.arange(len(sets)))

    def mean_set_size(self) -> float:
        """About how many entries `entries_above` looks at per set. It decides how work is cut up."""
        return float(self.n_elements)

    def lowest_weight(self) -> float:
        """Where every set holds every element: a limit beneath all weights, to speed up a first pick."""
        return -np.inf

    def approximate(self) -> SetSystem:
        """A faster twin with nearly the same weights, for heuristics. Scores and bounds never use it."""
        return self

    def tree(self) -> Any:
        """For `TreeDP`: a tree over the elements, as an array of parents or a networkx graph.

        None lets the solver derive one from the sets.
        """
        return None

    def supersets(self, index: int) -> ArrayLike | None:
        """For `GrowShrink`: the proper supersets of a set. None lets the solver find them."""
        return None

    def subsets(self, index: int) -> ArrayLike | None:
        """For `GrowShrink`: the proper subsets of a set. None lets the solver find them."""
        return None

    def axes(self) -> tuple[Axis, Axis]:
        """The sets and the elements, with their names."""
        for size, noun in (("n_sets", self.set_noun), ("n_elements", self.element_noun)):
            if not hasattr(self, size):
                raise TypeError(f"{type(self).__name__} must set {size}")
            if whole_number(getattr(self, size), size, minimum=0) == 0:
                raise ValueError(f"the problem is empty: it has no {noun}s")
        require_room_for(int(self.n_sets), int(self.n_elements))
        return (
            Axis(self.set_noun, int(self.n_sets), self.set_names),
            Axis(self.element_noun, int(self.n_elements), self.element_names),
        )

    def read_members(self, sets: Indices) -> Block:
        """The whole rows of `sets`, from `members`."""
        all_elements, all_weights = [np.empty(0, np.int64)], [np.empty(0)]
        for index in sets.tolist():
            members, weights = self.members(index)
            elements, weights = np.asarray(members), as_floats(weights, f"the weights of set {index}")
            if elements.ndim != 1 or (elements.size and elements.dtype.kind not in "iu"):
                raise ValueError(f"members({index}) must give its elements as a list of integer indices")
            if elements.size and not 0 <= elements.min() <= elements.max() < self.n_elements:
                raise ValueError(
                    f"set {index} has an element index out of range: they run from 0 to {self.n_elements - 1}"
                )
            if weights.ndim and weights.shape != elements.shape:
                raise ValueError(
                    f"members({index}) gives {elements.size} elements but {weights.size} weights"
                )
            all_elements.append(elements.astype(np.int64, copy=False))
            all_weights.append(weights if weights.ndim else np.full(elements.size, weights))
        starts = starts_of([len(row) for row in all_elements[1:]])
        return Block.of(starts, np.concatenate(all_elements), np.concatenate(all_weights))

    @staticmethod
    def from_sets(
        sets: Mapping[Any, Iterable[Any]] | Iterable[Iterable[Any]], generality: Any = 0.0
    ) -> SetSystem:
        """From named sets (a mapping) or numbered ones (a list).

        Each set maps its elements to weights, or lists elements that then weigh 1.
        """
        from pwsc.core.building import system_from_sets

        return system_from_sets(sets, generality)

    @staticmethod
    def from_matrix(weights: Any, generality: Any = 0.0) -> SetSystem:
        """From a sets x elements array, DataFrame or scipy.sparse matrix. A zero is not a member."""
        from pwsc.core.building import system_from_matrix

        return system_from_matrix(weights, generality)


class BulkSystem(SetSystem):
    """A system defined by `entries_above`, which checks its own input: solvers take its rows on trust."""

    @abstractmethod
    def entries_above(self, level: Floats, sets: Indices) -> Block: ...

    def members(self, index: int) -> tuple[Indices, Floats]:
        if not 0 <= index < self.n_sets:
            raise IndexError(f"there is no {self.set_noun} {index}: they are numbered 0 to {self.n_sets - 1}")
        row = self.entries_above(np.full(self.n_elements, -np.inf), np.array([index], np.int64))
        return row.elements.astype(np.int64), row.weights

    def adopt_axes(self, sets: Axis, elements: Axis) -> None:
        self.n_sets, self.set_noun = sets.size, sets.noun
        self.n_elements, self.element_noun = elements.size, elements.noun
        self.set_names = sets.names if sets.is_named else None
        self.element_names = elements.names if elements.is_named else None
