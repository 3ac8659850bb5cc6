"""Improving on a local optimum."""

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.solvers.allowance import CALL_OVERHEAD, Allowance
from pwsc.solvers.incumbent import Incumbent
from pwsc.solvers.swap_search import SwapSearch

_FIRST_SWEEPS, _GROWTH = 25.0, 1.4
_FIRST_HEAT, _LEAST_HEAT, _MOST_HEAT = 0.07, 1e-3, 1.0
# Moves among disjoint sets trade whole sets, so a cold search gets nowhere.
_LEAST_DISJOINT_HEAT = 0.25
_COOLER, _HOTTER, _JITTER = 0.7, 2.0, 0.4


class Annealer:
    """Rounds of annealing from the best choice, each longer than the last.

    A round that ends below its start was too hot for its length, and one that returns to it too cold.
    """

    def __init__(self, incumbent: Incumbent) -> None:
        self._least_heat = _LEAST_DISJOINT_HEAT if incumbent.model.disjoint else _LEAST_HEAT
        self.incumbent, self._sweeps, self._heat = (
            incumbent,
            _FIRST_SWEEPS,
            max(_FIRST_HEAT, self._least_heat),
        )

    def improve(self, allowance: Allowance) -> None:
        incumbent = self.incumbent
        while not allowance.is_over():
            search = self._search(allowance)
            work = self._sweeps * (2 * search.sweep_work + CALL_OVERHEAD)
            cooling = Allowance(allowance.run, min(work, allowance.left), time_share=0.95)
            search.anneal(
                incumbent.chosen, self._heat * np.exp(_JITTER * incumbent.run.rng.normal()), cooling
            )
            allowance.spend(cooling.spent)
            self._adapt(search)
            has_improved = self._harvest(search)
            is_partial = len(search.sets) < len(incumbent.promising)
            if has_improved and is_partial and not allowance.is_over():
                incumbent.screen(allowance)

    def polish(self, chosen: Indices, allowance: Allowance) -> None:
        """Descend from `chosen`, which may be too small or leave elements unserved."""
        search = self._search(allowance)
        chosen = chosen[search.holds(chosen)]
        if self.incumbent.model.disjoint and self.incumbent.model.shared_element(chosen):
            chosen = self.incumbent.model.forced
        search.start_from(chosen)
        search.descend(allowance)
        self._harvest(search)

    def _search(self, allowance: Allowance) -> SwapSearch:
        incumbent, run = self.incumbent, self.incumbent.run
        if run.best is not None and run.score > incumbent.score:
            incumbent.consider(run.best)
        if incumbent.search is None or not incumbent.search.holds(incumbent.chosen).all():
            search = incumbent.new_search()
            allowance.spend(len(search.sets) * incumbent.model.rows.mean_set_size / 2)
            return search
        return incumbent.search

    def _adapt(self, search: SwapSearch) -> None:
        served, utility = self.incumbent.score
        change, noise = search.score.utility - utility, 1e-9 * abs(utility)
        if search.score.served < served or change < -noise:
            self._heat = max(self._heat * _COOLER, self._least_heat)
        elif change <= noise:
            self._heat = min(self._heat * _HOTTER, _MOST_HEAT)
        self._sweeps = min(self._sweeps * _GROWTH, 1e9)

    def _harvest(self, search: SwapSearch) -> bool:
        incumbent = self.incumbent
        if search.best_score <= incumbent.score:
            return False
        if incumbent.consider(search.best):
            return incumbent.run.offer(incumbent.chosen)
        if incumbent.is_flattered_by(search):
            incumbent.lower_the_cut()
        return False
