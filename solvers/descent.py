"""Descent on a whole problem: search a working set, then screen the other sets for the next one."""

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.core.model import Model
from pwsc.core.run import Run
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.greedy import greedy_choices
from pwsc.solvers.incumbent import POOL_ENTRIES, Incumbent
from pwsc.solvers.screening import on_sampled_elements

# Up to here, a system that computes its members gets a greedy start and one working set of all its sets.
_SMALL_ENTRIES = 300_000
_SETS_IN_A_FREE_START = 8
_TOLERANCE, _MAX_ROUNDS = 1e-3, 40
# The next round may gain this many times what the last two foretell.
_CAUTION = 4
# A drifting descent is on rugged ground, where a little annealing pays.
_SHAKEN_ROUNDS, _SHAKING_SWEEPS, _SHAKING_HEAT = (2, 3), 24, 0.05


def descend(run: Run) -> Incumbent:
    """Descend from the run's start, or from a fresh one, and offer the result."""
    model = run.problem.model.approximate()
    incumbent = Incumbent(model, first_choice(model, run), run)
    if not run.should_stop() or incumbent.score.served < 0:
        is_small = model.n_entries <= (_SMALL_ENTRIES if model.rows.table is None else POOL_ENTRIES)
        (_descend_among_all if is_small else _descend_in_rounds)(incumbent)
    run.offer(incumbent.chosen)
    return incumbent


def first_choice(model: Model, run: Run) -> Indices:
    """A choice that breaks no option, though it may be too small or leave elements unserved."""
    if run.best is not None:
        return run.best
    first, is_any_set_allowed = model.forced, model.budget == np.inf and not model.disjoint
    if run.start is not None and is_any_set_allowed:
        usable = run.start[model.allowed[run.start] & ~np.isin(run.start, first)]
        first = np.concatenate([first, usable])[: model.max_sets]
    is_large = model.rows.table is None and model.n_entries > _SMALL_ENTRIES
    if is_large and is_any_set_allowed and not model.penalty:
        is_free = model.min_sets == 0 and model.max_sets == model.allowed.sum()
        size = min(_SETS_IN_A_FREE_START, model.max_sets) if is_free else model.max_sets
        others = run.rng.permutation(np.setdiff1d(model.optional(), first, assume_unique=True))
        return np.concatenate([first, others[: max(0, size - len(first))]])
    choices = greedy_choices(model, run, first)
    if len(choices) > 1:
        choices.sort(key=lambda chosen: (model.violation(chosen) is None, model.score(chosen)))
    if model.disjoint and model.shared_element(choices[-1]):
        return first
    run.offer(choices[-1])
    return choices[-1]


def _descend_among_all(incumbent: Incumbent) -> None:
    for _ in range(_MAX_ROUNDS):
        if not _search_among(incumbent, incumbent.model.n_sets) or incumbent.run.should_stop():
            return


def _descend_in_rounds(incumbent: Incumbent) -> None:
    run, model = incumbent.run, incumbent.model

    def sampled() -> Model:
        return on_sampled_elements(model, incumbent.ranking, len(incumbent.chosen), run.rng)

    # Screening tells little about a random choice, so some random sets improve it first.
    _search_among(incumbent, 2 * incumbent.usual_pool_size // 3, sampled())
    incumbent.screen(Allowance(run), sampled())
    earlier_gain = 0.0
    for number in range(_MAX_ROUNDS):
        if run.should_stop():
            return
        before, shake = incumbent.score, incumbent.is_drifting and number in _SHAKEN_ROUNDS
        is_misled = _search_among(incumbent, incumbent.usual_pool_size, shake=shake)
        gain = incumbent.score.utility - before.utility if incumbent.score.served == before.served else np.inf
        # Unless the choice drifts, gains fall off geometrically.
        is_foreseeable = gain < earlier_gain and not incumbent.is_drifting
        next_gain = _CAUTION * gain * gain / earlier_gain if is_foreseeable else gain
        if number and not is_misled and next_gain <= _TOLERANCE * abs(before.utility):
            return
        earlier_gain = gain
        incumbent.screen(Allowance(run))


def _search_among(incumbent: Incumbent, size: int, sampled: Model | None = None, shake: bool = False) -> bool:
    """Returns whether the cut level misled the search, so that another may find more."""
    search = incumbent.new_search(size, sampled)
    search.start_from(incumbent.chosen)
    search.descend(Allowance(incumbent.run))
    if shake:
        search.anneal(
            search.best, _SHAKING_HEAT, Allowance(incumbent.run, _SHAKING_SWEEPS * search.sweep_work)
        )
    has_moved = incumbent.consider(search.best)
    is_flattered = sampled is None and incumbent.is_flattered_by(search)
    if is_flattered and not has_moved:
        incumbent.lower_the_cut()
    return is_flattered and (not has_moved or size >= incumbent.model.n_sets)
