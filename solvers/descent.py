"""Descent on a whole problem: search a working set, then screen the other sets for the next one."""

from time import perf_counter

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.core.model import Model, Score
from pwsc.core.rows import Ranking
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.screening import on_sampled_elements, screen
from pwsc.solvers.swap_search import SwapSearch
from pwsc.solvers.working_set import cut_level, how_many_fit

_FIRST_DEPTH = 3
_POOL_ENTRIES = 1_500_000
_ALL_AT_ONCE_ENTRIES = 300_000
# Pool sizes: so many sets per chosen one, plus a constant.
_OPENING_POOL, _MAIN_POOL = (4, 120), (6, 100)
# A drifting descent is on rugged ground, where a little annealing pays.
_SHAKEN_ROUNDS, _SHAKING_SWEEPS, _SHAKING_HEAT = (2, 3), 24, 0.05
_STALE_GAIN = 5e-3
_CAUTION = 4
_SHORTLIST_SHARE = 0.25
_TOLERANCE, _MAX_ROUNDS = 1e-3, 40


class Descent:
    """The current choice of a descent, with the working set in which it was found."""

    def __init__(self, model: Model, chosen: Indices, allowance: Allowance, rng: np.random.Generator) -> None:
        self.model, self.allowance, self.rng = model, allowance, rng
        self.depth = _FIRST_DEPTH
        self.chosen, self._seconds_per_set = chosen, np.inf
        self.ranking, self.score = self._assess(chosen)
        self.promising = rng.permutation(model.optional())
        """The optional sets, the most promising first."""
        self.search: SwapSearch | None = None
        self._is_drifting = False
        """Whether moves change which sets are promising, as they do for points in few dimensions."""

    def run(self) -> None:
        """Descend until no move helps, or a round on a large problem gains next to nothing."""
        model, run = self.model, self.allowance.run
        if model.n_entries <= (_ALL_AT_ONCE_ENTRIES if model.rows.table is None else _POOL_ENTRIES):
            for _ in range(_MAX_ROUNDS):
                if not self._search_among(model.n_sets) or run.should_stop():
                    break
            return
        # Screening tells little about a random choice, so some random sets improve it first.
        self._search_among(
            self._pool_size(_OPENING_POOL), on_sampled_elements(model, len(self.chosen), self.rng)
        )
        self._screen(len(self.promising), on_sampled_elements(model, len(self.chosen), self.rng))
        earlier_gain = 0.0
        for round_number in range(_MAX_ROUNDS):
            if run.should_stop():
                return
            before = self.score
            shake = self._is_drifting and round_number in _SHAKEN_ROUNDS
            is_misled = self._search_among(self._pool_size(_MAIN_POOL), shake=shake)
            gain = self.score.utility - before.utility if self.score.served == before.served else np.inf
            # Unless the choice drifts, gains fall off geometrically, so the next can be foreseen.
            next_gain = (
                gain if self._is_drifting or gain >= earlier_gain else _CAUTION * gain * gain / earlier_gain
            )
            if round_number and not is_misled and next_gain <= _TOLERANCE * abs(before.utility):
                return
            earlier_gain = gain
            self.screen_again()

    def screen_again(self) -> None:
        shortlist = max(int(_SHORTLIST_SHARE * len(self.promising)), self._pool_size(_MAIN_POOL))
        self._screen(len(self.promising) if self._is_drifting else shortlist, self.model)

    def rebuild_search(self, size: int | None = None, model: Model | None = None) -> SwapSearch:
        """A search over the choice and the `size` most promising sets; by default, as many as fit."""
        model, level = model or self.model, cut_level(self.model, self.ranking)
        pool = self.promising[:size]
        if size is None:
            for _ in range(2):  # The most promising sets are also the largest, so the first guess is high.
                pool = pool[
                    : max(how_many_fit(model, level, pool, _POOL_ENTRIES), self._pool_size(_MAIN_POOL))
                ]
        if len(pool) > model.rows.batch_size:  # Reading rows cannot be cut short by the time limit.
            affordable = self.allowance.run.seconds_left() / 2 / self._seconds_per_set
            pool = pool[: int(min(len(pool), max(affordable, model.rows.batch_size)))]
        self.search = SwapSearch(model, np.concatenate([self.chosen, pool]), level, self.rng)
        self.allowance.spend(len(pool) * model.rows.mean_set_size / 2 + self.search.sweep_work)
        return self.search

    def focus(self, promising: Indices) -> None:
        """Search only these optional sets from now on, the most promising first."""
        self.promising, self.search = promising, None

    def consider(self, chosen: Indices) -> bool:
        """Move to `chosen` if it truly is better."""
        if len(chosen) == len(self.chosen) and np.array_equal(np.sort(chosen), np.sort(self.chosen)):
            return False
        ranking, score = self._assess(chosen)
        if score <= self.score and len(self.chosen) >= self.model.min_sets:
            return False
        self.chosen, self.ranking, self.score = chosen, ranking, score
        return True

    def is_flattered_by(self, search: SwapSearch) -> bool:
        """Whether the search believes in a better choice only because of its cut level."""
        served, utility = self.score
        return self.depth <= len(self.chosen) and search.best_score > (served, utility + 1e-5 * abs(utility))

    def deepen(self) -> None:
        self.depth, self.search = 2 * self.depth, None
        self.ranking = self.model.rows.rank(self.chosen, self.depth)

    def _pool_size(self, rule: tuple[float, int]) -> int:
        per_chosen, extra = rule
        return int(per_chosen * len(self.chosen)) + extra

    def _search_among(self, size: int, model: Model | None = None, shake: bool = False) -> bool:
        """Returns whether the cut level misled the search, so that another may find more."""
        search = self.rebuild_search(size, model)
        search.start_from(self.chosen)
        search.descend(self.allowance)
        if shake:
            cooling = Allowance(self.allowance.run, _SHAKING_SWEEPS * search.sweep_work)
            search.anneal(search.best, _SHAKING_HEAT, cooling)
        has_moved = self.consider(search.best)
        is_flattered = model is None and self.is_flattered_by(search)
        if is_flattered and not has_moved:
            self.deepen()
        return is_flattered and (not has_moved or size >= self.model.n_sets)

    def _screen(self, shortlist: int, model: Model) -> None:
        if len(self.promising) and not self.allowance.run.should_stop():
            judge = SwapSearch(model, self.chosen, cut_level(model, self.ranking), self.rng)
            judge.start_from(self.chosen)
            self.search = None
            negligible = _STALE_GAIN * abs(self.score.utility)
            self.promising, is_stale = screen(judge, self.promising, shortlist, negligible, self.allowance)
            self._is_drifting |= is_stale

    def _assess(self, chosen: Indices) -> tuple[Ranking, Score]:
        began = perf_counter()
        ranking = self.model.rows.rank(chosen, self.depth)
        self._seconds_per_set = min(
            self._seconds_per_set, (perf_counter() - began) / (len(chosen) + 8) + 1e-9
        )
        self.allowance.spend(len(chosen) * self.model.rows.mean_set_size + 40 * self.model.n_elements)
        return ranking, self.model.score_values(self.model.values(ranking), chosen)
