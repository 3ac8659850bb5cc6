"""Local search that scores each move in full: the only way under a penalty function."""

from collections.abc import Iterator

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.core.model import WORST_SCORE, Model, Score
from pwsc.solvers.allowance import Allowance

_KICK_MOVES = 3


def search_by_scoring(model: Model, chosen: Indices, allowance: Allowance) -> None:
    """Descend from `chosen`, then from random changes to the best choice, until the allowance is used."""
    run = allowance.run
    while not allowance.is_over():
        run.offer(_descend(model, chosen, allowance))
        chosen = chosen if run.best is None else run.best
        for _ in range(_KICK_MOVES):
            chosen = next(_neighbours(model, chosen, run.rng), chosen)


def _descend(model: Model, chosen: Indices, allowance: Allowance) -> Indices:
    score = _score(model, chosen, allowance)
    while True:
        for neighbour in _neighbours(model, chosen, allowance.run.rng):
            if allowance.is_over():
                return chosen
            if (new_score := _score(model, neighbour, allowance)) > score:
                chosen, score = neighbour, new_score
                break
        else:
            return chosen


def _score(model: Model, chosen: Indices, allowance: Allowance) -> Score:
    allowance.spend(len(chosen) * model.rows.mean_set_size)
    return WORST_SCORE if model.violation(chosen) else model.score_values(model.floor, chosen)


def _neighbours(model: Model, chosen: Indices, rng: np.random.Generator) -> Iterator[Indices]:
    """The choices one add, drop or swap away, in random order."""
    outside, movable = np.setdiff1d(model.optional(), chosen), np.setdiff1d(chosen, model.forced)
    for entering in rng.permutation(len(outside) + 1):
        for leaving in rng.permutation(len(movable) + 1):
            kept = chosen if leaving == len(movable) else chosen[chosen != movable[leaving]]
            neighbour = np.append(kept, outside[entering : entering + 1])
            is_move = entering < len(outside) or leaving < len(movable)
            if is_move and min(model.min_sets, len(chosen)) <= len(neighbour) <= model.max_sets:
                yield neighbour
