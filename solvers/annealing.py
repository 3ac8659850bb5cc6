"""Improving on a local optimum."""

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.solvers.allowance import CALL_OVERHEAD, Allowance
from pwsc.solvers.descent import Descent
from pwsc.solvers.swap_search import SwapSearch

_FIRST_SWEEPS = 12.0
_GROWTH = 1.2
HEAT_RANGE = (0.02, 0.3)


class Annealer:
    """Rounds of annealing from the best choice, at varying heat, each longer than the last."""

    def __init__(self, descent: Descent) -> None:
        self.descent, self._sweeps = descent, _FIRST_SWEEPS

    def improve(self, allowance: Allowance) -> None:
        descent = self.descent
        while not allowance.is_over():
            search = self._search()
            work = self._sweeps * (2 * search.sweep_work + CALL_OVERHEAD)
            cooling = Allowance(allowance.run, min(work, allowance.left), time_share=0.95)
            search.anneal(descent.chosen, float(np.exp(descent.rng.uniform(*np.log(HEAT_RANGE)))), cooling)
            allowance.spend(cooling.spent)
            self._sweeps = min(self._sweeps * _GROWTH, 1e9)
            self._harvest(search)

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

    def _harvest(self, search: SwapSearch) -> None:
        descent = self.descent
        if search.best_score <= descent.score:
            return
        if descent.consider(search.best):
            descent.allowance.run.offer(descent.chosen)
        elif descent.is_flattered_by(search):
            descent.deepen()
