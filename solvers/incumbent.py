"""The choice that a local search holds, and the working sets around it."""

from time import perf_counter

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.core.model import Model, Score
from pwsc.core.rows import Ranking
from pwsc.core.run import Run
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.screening import screen
from pwsc.solvers.swap_search import SwapSearch
from pwsc.solvers.working_set import cut_level, how_many_fit

POOL_ENTRIES = 1_500_000
_FIRST_DEPTH = 3
_POOL_PER_CHOSEN_SET, _POOL_EXTRA = 6, 100
_SHORTLIST_SHARE = 0.25
# Sets off the shortlist are not worth a full screening for less than this share of the utility.
_NEGLIGIBLE_GAIN = 5e-3


class Incumbent:
    """A choice with its true score.

    Attributes:
        promising: The optional sets, the most promising first.
        search: The last working set, while it still suits.
        is_drifting: Whether moves change which sets are promising, as for points in few dimensions.
    """

    def __init__(self, model: Model, chosen: Indices, run: Run) -> None:
        self.model, self.run, self.chosen = model, run, chosen
        self._depth, self._seconds_per_set = _FIRST_DEPTH, np.inf
        self.ranking, self.score = self._assess(chosen)
        self.promising = run.rng.permutation(model.optional())
        self.search: SwapSearch | None = None
        self.is_drifting = False

    @property
    def usual_pool_size(self) -> int:
        return _POOL_PER_CHOSEN_SET * len(self.chosen) + _POOL_EXTRA

    def consider(self, chosen: Indices) -> bool:
        """Move to `chosen` if it truly is better."""
        if len(chosen) == len(self.chosen) and np.array_equal(np.sort(chosen), np.sort(self.chosen)):
            return False
        ranking, score = self._assess(chosen)
        if score <= self.score and len(self.chosen) >= self.model.min_sets:
            return False
        self.chosen, self.ranking, self.score = chosen, ranking, score
        return True

    def new_search(self, size: int | None = None, model: Model | None = None) -> SwapSearch:
        """A search over the choice and the `size` most promising sets; by default, as many as fit."""
        model, level = model or self.model, cut_level(self.model, self.ranking)
        pool = self.promising[:size]
        if size is None:
            for _ in range(2):  # The most promising sets are also the largest, so the first guess is high.
                pool = pool[: max(how_many_fit(model, level, pool, POOL_ENTRIES), self.usual_pool_size)]
        # Reading rows cannot be cut short by the time limit.
        affordable = max(self.run.seconds_left() / 2 / self._seconds_per_set, model.rows.batch_size)
        pool = pool[: int(min(len(pool), affordable))]
        self.search = SwapSearch(model, np.concatenate([self.chosen, pool]), level, self.run.rng)
        return self.search

    def is_flattered_by(self, search: SwapSearch) -> bool:
        """Whether the search believes in a better choice only because of its cut level."""
        served, utility = self.score
        return self._depth <= len(self.chosen) and search.best_score > (served, utility + 1e-5 * abs(utility))

    def lower_the_cut(self) -> None:
        self._depth, self.search = 2 * self._depth, None
        self.ranking = self.model.rows.rank(self.chosen, self._depth)

    def focus(self, promising: Indices) -> None:
        """Search only these sets from now on, the most promising first."""
        self.promising, self.search = promising, None

    def screen(self, allowance: Allowance, sampled: Model | None = None) -> None:
        """Put `promising` in order again: all of it if `sampled` is the judge, else perhaps only its head."""
        if len(self.promising) == 0 or self.run.should_stop():
            return
        shortlist = len(self.promising)
        if sampled is None and not self.is_drifting:
            shortlist = max(int(_SHORTLIST_SHARE * shortlist), self.usual_pool_size)
        judge = self.new_search(0, sampled)
        judge.start_from(self.chosen)
        negligible = _NEGLIGIBLE_GAIN * abs(self.score.utility)
        promising, was_stale = screen(judge, self.promising, shortlist, negligible, allowance)
        self.focus(promising)
        self.is_drifting |= was_stale

    def _assess(self, chosen: Indices) -> tuple[Ranking, Score]:
        began = perf_counter()
        ranking = self.model.rows.rank(chosen, self._depth)
        seconds_per_set = (perf_counter() - began) / (len(chosen) + 8) + 1e-9
        self._seconds_per_set = min(self._seconds_per_set, seconds_per_set)
        return ranking, self.model.score_values(self.model.values(ranking), chosen)
