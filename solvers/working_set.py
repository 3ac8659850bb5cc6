"""Choosing the small explicit part of a problem that kernels work on: which sets, down to which level."""

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.model import Model
from pwsc.core.rows import Ranking

_UNCUT_ENTRIES = 5_000
_SIZE_PROBES = 48


def highest(values: Floats, count: int) -> Indices:
    """The positions of the `count` highest values, highest first; ties go to the lower position."""
    if 0 < count < len(values):
        threshold = np.partition(values, len(values) - count)[len(values) - count]
        positions = np.flatnonzero(values >= threshold)
        return positions[np.argsort(-values[positions], kind="stable")[:count]]
    return np.argsort(-values, kind="stable")[:count]


def cut_level(model: Model, ranking: Ranking) -> Floats:
    """A level so low that a choice near the ranked one leaves no element beneath it.

    Kernels take it for the floor, which can only flatter a choice, so bounds stay valid.
    """
    if model.disjoint:
        return np.full(model.n_elements, -np.inf)
    deepest = ranking.weights[:, -1]
    if model.n_entries <= _UNCUT_ENTRIES:
        return model.floor
    # Where the weights all tie, as in covering, a cut would hide whether the element is covered at all.
    return np.where(deepest < ranking.weights[:, 0], np.maximum(deepest, model.floor), model.floor)


def mean_row_size(model: Model, level: Floats, sets: Indices) -> float:
    """An estimate of how many entries each of `sets` has above `level`."""
    probes = sets[:: 1 + len(sets) // _SIZE_PROBES]
    sizes = model.rows.scan(level, probes, lambda block, _: len(block.weights))
    return 1.0 + sum(sizes) / max(1, len(probes))


def how_many_fit(model: Model, level: Floats, sets: Indices, entries: float) -> int:
    """How many of `sets` make a block of about `entries` entries above `level`."""
    if len(sets) * model.rows.mean_set_size <= entries:
        return len(sets)
    return min(len(sets), 1 + int(entries / mean_row_size(model, level, sets)))
