"""The values at which each element can be served: the part of the CP-SAT model that shrinking cuts down."""

from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block, starts_of
from pwsc.core.model import Model
from pwsc.core.run import Run
from pwsc.solvers.bounding import Dual

_FLOOR, _OUTLIER = -1, -2
_MOST_EXACT_PORTIONS = 2**32
_ROUNDED_PORTIONS = 2**26
_BOUND_SLACK = 1e-9


class Portions(NamedTuple):
    """Each element's mass as `counts` portions of a `size`, since an outlier budget can cut an element."""

    size: Floats
    counts: Indices
    left_out: tuple[int, int]
    """The fewest and the most portions that are outliers. They differ where the masses had to be rounded."""

    @property
    def is_exact(self) -> bool:
        return self.left_out[0] == self.left_out[1]


class Menu(NamedTuple):
    """Offers, grouped by element. Each portion of an element takes one.

    An offer is a value with the sets that give it, as positions in `sets`. One with no sets is always open:
    it is the element's floor or, with the value 0, its being an outlier.
    """

    sets: Indices
    portions: Portions
    element: Indices
    value: Floats
    is_outlier: Flags
    holder_starts: Indices
    holders: Indices


class Entries(NamedTuple):
    """Ascending set indices, and a row for each."""

    sets: Indices
    rows: Block


def all_entries(model: Model) -> Entries:
    return Entries(model.candidates(), model.rows.above(model.floor, model.candidates()))


def useful_entries(run: Run, dual: Dual) -> Entries:
    """Only what the best choice so far uses, and what a better one could."""
    model = run.problem.model
    if run.best is None or not run.has_solution:
        return all_entries(model)
    room = np.zeros(model.n_sets)
    room[dual.sets] = np.maximum(dual.bound_if_chosen - run.incumbent, 0.0)
    room += _BOUND_SLACK * (abs(run.incumbent) + model.mass @ np.abs(dual.level))
    is_in_best = np.isin(np.arange(model.n_sets), run.best)
    current = model.values(model.rows.rank(run.best, 1))
    # Serving an element below its level lowers the bound by the shortfall times the mass that is kept.
    portions = _portions_of(model)
    least_kept = portions.size * portions.is_exact

    def useful(rows: Block, sets: Indices) -> Block:
        owners, elements = sets[rows.row_of_entry()], rows.elements
        kept = least_kept[elements] * (dual.level[elements] - rows.weights) <= room[owners]
        kept |= is_in_best[owners] & (rows.weights == current[elements])
        return Block(starts_of(kept)[rows.starts], elements[kept], rows.weights[kept])

    sets = np.union1d(dual.sets, run.best)
    return Entries(sets, Block.stack(model.rows.scan(model.floor, sets, useful)))


def menu_of(model: Model, entries: Entries) -> Menu:
    """Entries that give one element the same weight become one offer."""
    (sets, rows), portions = entries, _portions_of(model)
    floored = np.flatnonzero(model.floor > -np.inf)
    trimmable = np.arange(model.n_elements if model.outliers else 0)
    element = np.concatenate([rows.elements, floored, trimmable])
    value = np.concatenate([rows.weights, model.floor[floored], np.zeros(len(trimmable))])
    holder = np.concatenate(
        [rows.row_of_entry(), np.full(len(floored), _FLOOR), np.full(len(trimmable), _OUTLIER)]
    )
    order = np.lexsort((holder, value, element))
    order = order[portions.counts[element[order]] > 0]
    element, value, holder = element[order], value[order], holder[order]
    is_first = np.ones(len(order), bool)
    is_first[1:] = (np.diff(element) != 0) | (np.diff(value) != 0) | (holder[:-1] < 0)
    first, is_set = np.flatnonzero(is_first), holder >= 0
    holder_starts = starts_of(is_set)[np.append(first, len(order))]
    return Menu(
        sets, portions, element[first], value[first], holder[first] == _OUTLIER, holder_starts, holder[is_set]
    )


def _portions_of(model: Model) -> Portions:
    mass = model.mass
    if not model.outliers:
        return Portions(mass, (mass > 0).astype(np.int64), (0, 0))
    amounts = np.append(mass, model.outliers)
    for size in (amounts[amounts > 0].min(), *10.0 ** -np.arange(7)):
        counts = np.rint(amounts / size)
        if counts.sum() <= _MOST_EXACT_PORTIONS and np.allclose(counts * size, amounts, rtol=1e-15, atol=0):
            common = np.gcd.reduce(counts.astype(np.int64))
            whole = counts.astype(np.int64) // common
            return Portions(np.full(len(mass), size * common), whole[:-1], (int(whole[-1]), int(whole[-1])))
    # Each element may round what it keeps up or down, whichever gains, so the model is a relaxation.
    size = mass.sum() / _ROUNDED_PORTIONS
    count = np.ceil(mass / size).astype(np.int64)
    left_out = int(count.sum() - (mass.sum() - model.outliers) / size)
    return Portions(np.full(len(mass), size), count, (left_out - len(mass) - 1, left_out + len(mass) + 1))
