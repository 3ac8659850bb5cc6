"""Descent on a whole problem: search a working set, then screen the other sets for the next one."""

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.model import Model, Score
from pwsc.core.rows import Ranking
from pwsc.core.threads import slices
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.swap_search import SwapSearch
from pwsc.solvers.working_set import cut_level, highest, how_many_fit

FIRST_DEPTH = 4
POOL_ENTRIES = 1_500_000
_MAX_ROUNDS = 40
_CHUNKS_BETWEEN_POLLS = 64


class Descent:
    """The current choice of a descent, with the working set in which it was found."""

    def __init__(self, model: Model, chosen: Indices, allowance: Allowance, rng: np.random.Generator) -> None:
        self.model, self.allowance, self.rng = model, allowance, rng
        self.depth = FIRST_DEPTH
        self.chosen = chosen
        self.ranking, self.score = self._assess(chosen)
        self.promising = rng.permutation(model.optional())
        """The optional sets, the most promising first."""
        self.search: SwapSearch | None = None

    def run(self, tolerance: float) -> None:
        """Descend until no move helps, or a round gains less than `tolerance` of the utility."""
        for round_number in range(_MAX_ROUNDS):
            before = self.score
            search = self.rebuild_search()
            search.start_from(self.chosen)
            search.descend(self.allowance)
            self.consider(search.best)
            is_flattered = self.is_flattered_by(search)
            is_settled = self.score <= (before.served, before.utility + tolerance * abs(before.utility))
            if self.allowance.run.should_stop():
                return
            if is_settled and is_flattered:
                self.deepen()
            elif len(search.sets) >= len(self.promising) + len(self.model.forced):
                if is_settled or not is_flattered:
                    return
            elif (is_settled and round_number > 0) or not self.screen():
                return

    def rebuild_search(self, entries: float = POOL_ENTRIES) -> SwapSearch:
        """A search over the choice and the most promising sets that fit."""
        model, level = self.model, cut_level(self.model, self.ranking)
        if model.rows.table is not None:
            entries *= 4
        likely = self.promising[: max(1, int(4 * entries * len(self.chosen) / self.depth / model.n_elements))]
        count = how_many_fit(model, level, likely if model.rows.table is None else self.promising, entries)
        if model.n_entries <= entries:
            count = len(self.promising)
        pool = np.concatenate([self.chosen, self.promising[: max(count, 3 * len(self.chosen), 16)]])
        self.search = SwapSearch(model, pool, level, self.rng)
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

    def screen(self) -> bool:
        """Order the optional sets by the best move for each. Returns whether any improves."""
        model, sets = self.model, self.model.optional()
        if len(sets) == 0:
            return False
        judge = SwapSearch(model, self.chosen, cut_level(model, self.ranking), self.rng)
        judge.start_from(self.chosen)
        changes, leaving = np.full(len(sets), -np.inf), np.zeros(len(sets), np.int64)
        for part in slices(len(sets), _CHUNKS_BETWEEN_POLLS * model.rows.chunk_size):
            if not self.allowance.run.should_stop():
                changes[part], leaving[part] = judge.rate_outsiders(sets[part])
        self.allowance.spend(model.n_entries / 2)
        self.promising = sets[_most_promising_first(changes, leaving)]
        return bool(changes.max() > 1e-12 * abs(self.score.utility))

    def _assess(self, chosen: Indices) -> tuple[Ranking, Score]:
        ranking = self.model.rows.rank(chosen, self.depth)
        self.allowance.spend(len(chosen) * self.model.rows.mean_set_size + 40 * self.model.n_elements)
        return ranking, self.model.score_values(self.model.values(ranking), chosen)


def _most_promising_first(changes: Floats, leaving: Indices) -> Indices:
    """Best first, but taking turns between the rows they replace, since near-twins all replace the same."""
    order = highest(changes, len(changes))
    groups = leaving[order]
    by_group = np.argsort(groups, kind="stable")
    place_in_group = np.empty(len(order), np.int64)
    place_in_group[by_group] = np.arange(len(order)) - np.searchsorted(groups[by_group], groups[by_group])
    n_groups = np.count_nonzero(place_in_group == 0)
    return order[np.argsort(np.minimum(np.arange(len(order)), place_in_group * n_groups), kind="stable")]
