"""Improving on a local optimum."""

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.solvers.allowance import CALL_OVERHEAD, Allowance
from pwsc.solvers.descent import Descent
from pwsc.solvers.swap_search import SwapSearch

_FIRST_SWEEPS, _GROWTH = 25.0, 1.4
_FIRST_HEAT, _LEAST_HEAT, _MOST_HEAT = 0.07, 1e-3, 1.0
_COOLER, _HOTTER, _JITTER = 0.7, 2.0, 0.4


class Annealer:
    """Rounds of annealing from the best choice, each longer than the last.

    A round that ends below its start was too hot for its length, and one that returns to it too cold.
    """

    def __init__(self, descent: Descent) -> None:
        self.descent, self._sweeps, self._heat = descent, _FIRST_SWEEPS, _FIRST_HEAT

    def improve(self, allowance: Allowance) -> None:
        descent = self.descent
        while not allowance.is_over():
            search = self._search()
            work = self._sweeps * (2 * search.sweep_work + CALL_OVERHEAD)
            cooling = Allowance(allowance.run, min(work, allowance.left), time_share=0.95)
            search.anneal(descent.chosen, self._heat * np.exp(_JITTER * descent.rng.normal()), cooling)
            allowance.spend(cooling.spent)
            self._adapt(search)
            has_improved = self._harvest(search)
            is_partial = len(search.sets) < len(descent.promising)
            if has_improved and is_partial and not allowance.is_over():
                descent.screen_again()

    def polish(self, chosen: Indices, allowance: Allowance) -> None:
        """Descend from `chosen`, which may be too small or leave elements unserved."""
        search = self._search()
        chosen = chosen[search.holds(chosen)]
        if self.descent.model.disjoint and self.descent.model.shared_element(chosen):
            chosen = self.descent.model.forced
        search.start_from(chosen)
        search.descend(allowance)
        self._harvest(search)

    def _search(self) -> SwapSearch:
        descent, run = self.descent, self.descent.allowance.run
        if run.best is not None and run.score > descent.score:
            descent.consider(run.best)
        if descent.search is None or not descent.search.holds(descent.chosen).all():
            return descent.rebuild_search()
        return descent.search

    def _adapt(self, search: SwapSearch) -> None:
        served, utility = self.descent.score
        change, noise = search.score.utility - utility, 1e-9 * abs(utility)
        if search.score.served < served or change < -noise:
            self._heat = max(self._heat * _COOLER, _LEAST_HEAT)
        elif change <= noise:
            self._heat = min(self._heat * _HOTTER, _MOST_HEAT)
        self._sweeps = min(self._sweeps * _GROWTH, 1e9)

    def _harvest(self, search: SwapSearch) -> bool:
        descent = self.descent
        if search.best_score <= descent.score:
            return False
        if descent.consider(search.best):
            return descent.allowance.run.offer(descent.chosen)
        if descent.is_flattered_by(search):
            descent.deepen()
        return False
