"""Pick the set that adds most, again and again."""

import numpy as np
from attrs import frozen

from pwsc.core.arrays import Indices
from pwsc.core.block import Block
from pwsc.core.model import Model
from pwsc.core.problem import Problem
from pwsc.core.run import Run
from pwsc.core.solver import Solver
from pwsc.core.threads import parallel_map, slices
from pwsc.solvers import greedy_kernels as kernels
from pwsc.solvers.working_set import highest

_TABULATED_ENTRIES = 1_000_000
_WORK_PER_CALL = 50_000_000
_FIRST_BATCH = 16


@frozen
class Greedy(Solver):
    """Lazy greedy. `Result.chosen` lists the picks in order, forced sets first.

    Under a budget it picks both by gain and by gain per price, and keeps the better choice, since either
    alone can be arbitrarily bad. Where elements must be served it also tries cost per element served,
    and for disjoint sets gain per member.
    """

    def solve(self, problem: Problem, run: Run) -> None:
        model = problem.model
        if model.n_entries > _TABULATED_ENTRIES:
            model = model.approximate()
        for chosen in greedy_choices(model, run, model.forced):
            run.offer(chosen, ranked=True)


def greedy_choices(model: Model, run: Run, first: Indices) -> list[Indices]:
    """The sets `first` completed by each rule that suits the model. Some may be infeasible."""
    is_covering = model.min_sets == 0 and model.cost.any() and model.must_serve.any()
    rules = {
        kernels.BY_GAIN: True,
        kernels.PER_PRICE: model.budget < np.inf,
        kernels.PER_ELEMENT_SERVED: is_covering,
        kernels.PER_MEMBER: model.disjoint,
        kernels.FEWEST_MEMBERS: model.disjoint and model.min_sets > 0,
    }
    return [_Picker(model, run, rule).complete(first) for rule, applies in rules.items() if applies]


class _Picker:
    def __init__(self, model: Model, run: Run, rule: int) -> None:
        self.model, self.run = model, run
        # Where a rating is cheap, a round of Python costs as much as many of them.
        is_costly = model.outliers or model.penalty
        self._batch = self._least_batch = max(_FIRST_BATCH, 0 if is_costly else model.rows.chunk_size // 2)
        optional = model.optional()
        needs_reserve = model.budget < np.inf and model.min_sets > 0
        self.picks = kernels.Picks(
            rule=rule,
            min_sets=model.min_sets,
            max_sets=model.max_sets,
            budget=model.budget,
            disjoint=model.disjoint,
            is_weighted=bool((model.mass != 1).any()),
            mass=model.mass,
            cost=model.cost,
            prices=model.prices,
            cheapest_first=optional[np.argsort(model.prices[optional])] if needs_reserve else optional[:0],
            values=np.maximum(model.floor, model.rows.system.lowest_weight() if model.min_sets else -np.inf),
            is_held=np.zeros(model.n_elements, bool),
            is_open=model.allowed.copy(),
            is_chosen=np.zeros(model.n_sets, bool),
            tier=np.full(model.n_sets, np.inf),
            key=np.zeros(model.n_sets),
            chosen=np.empty(model.max_sets, np.int64),
            n_chosen=np.zeros(1, np.int64),
            spent=np.zeros(1),
        )

    @property
    def chosen(self) -> Indices:
        return self.picks.chosen[: self.picks.n_chosen[0]]

    def complete(self, first: Indices) -> Indices:
        model = self.model
        for part in slices(len(first), model.rows.chunk_size):
            self._take(first[part])
        table = model.rows.table
        if table is None and model.n_entries <= _TABULATED_ENTRIES:
            table = model.rows.whole(np.arange(model.n_sets))
        if table is not None and not (model.outliers or model.penalty):
            self._pick_from_table(table)
        else:
            while len(self.chosen) < model.max_sets and not self._must_stop() and self._pick_one():
                pass
        self._make_up_the_number()
        return self.chosen.copy()

    def _must_stop(self) -> bool:
        """Past the time limit, picking goes on only to serve what must be served."""
        return self.run.should_stop() and (
            self.run.has_solution or self.model.trim(self.picks.values)[0] == 0
        )

    def _take(self, sets: Indices) -> None:
        rows = self.model.rows.whole(sets)
        for row, index in enumerate(sets.tolist()):
            kernels.take(self.picks, rows, row, index)

    def _pick_from_table(self, table: Block) -> None:
        picks = self.picks
        chunks = self.model.rows.chunks(np.arange(self.model.n_sets))
        parallel_map(lambda sets: kernels.rate_rows(picks, table, sets, sets), chunks)
        heap = np.empty((self.model.n_sets, 3))
        while len(sets := self._open_sets()):
            queue = self._best_rated(sets, len(sets))
            if kernels.pick_lazily(picks, table, queue, heap, _WORK_PER_CALL) or self._must_stop():
                break

    def _open_sets(self) -> Indices:
        picks = self.picks
        if picks.budget < np.inf:
            picks.is_open[picks.prices > kernels.price_cap(picks)] = False
        return np.flatnonzero(picks.is_open)

    def _best_rated(self, sets: Indices, count: int) -> Indices:
        tiers, keys = self.picks.tier[sets], self.picks.key[sets]
        if tiers.min() == tiers.max():
            return sets[highest(keys, count)]
        leading = np.flatnonzero(tiers == tiers.max())
        if len(leading) >= count:
            return sets[leading[highest(keys[leading], count)]]
        return sets[np.lexsort((-keys, -tiers))[:count]]

    def _pick_one(self) -> bool:
        """Rate the most promising sets afresh, in growing batches, until a fresh one is on top."""
        picks, is_fresh, batch = self.picks, np.zeros(self.model.n_sets, bool), self._batch
        self._renew_upper_ratings()
        while len(sets := self._open_sets()):
            if is_fresh.any() and self.run.should_stop():
                sets = sets[is_fresh[sets]] if is_fresh[sets].any() else sets
            leaders = self._best_rated(sets, batch)
            if is_fresh[leaders[0]]:
                self._batch = max(self._least_batch, batch // 4)
                is_worth_it = kernels.is_worth_taking(picks, leaders[0])
                self._take(leaders[: int(is_worth_it)])
                return is_worth_it
            stale = np.sort(leaders[~is_fresh[leaders]])
            self._rate(stale)
            is_fresh[stale] = True
            largest = _FIRST_BATCH if self.model.penalty else self.model.rows.batch_size
            batch = min(2 * batch, max(largest, _FIRST_BATCH))
        return False

    def _renew_upper_ratings(self) -> None:
        """Gains under trimming or a penalty function can rise, so their old ratings are no upper limit."""
        model, picks = self.model, self.picks
        if not (model.outliers or model.penalty):
            return
        cut = model.trim(picks.values)[2]
        picks.tier[:] = np.inf
        if cut > -np.inf:
            sets = self._open_sets()
            for part in slices(len(sets), model.rows.batch_size):
                if not self.run.should_stop():
                    gains = model.rows.gains(np.maximum(picks.values, cut), model.mass, sets[part])
                    kernels.rate_by_gains(picks, sets[part], gains)

    def _rate(self, sets: Indices) -> None:
        model, picks = self.model, self.picks
        if model.penalty:
            current = model.penalty(self.chosen)
            for index in sets.tolist():
                penalty = model.penalty(np.append(self.chosen, index))
                picks.is_open[index] = penalty < np.inf
                gain = -model.cost[index] - penalty + (current if current < np.inf else 0.0)
                kernels.set_rating(picks, index, 0.0, gain)
        elif model.outliers:
            model.rows.scan(
                picks.values,
                sets,
                lambda rows, chunk: kernels.rate_rows_trimmed(picks, rows, chunk, model.outliers),
            )
        elif model.disjoint or picks.values.min() == -np.inf:
            level = np.full(model.n_elements, -np.inf) if model.disjoint else picks.values
            model.rows.scan(
                level, sets, lambda rows, chunk: kernels.rate_rows(picks, rows, np.arange(len(chunk)), chunk)
            )
        else:
            kernels.rate_by_gains(picks, sets, model.rows.gains(picks.values, model.mass, sets))

    def _make_up_the_number(self) -> None:
        """When time ran out, stale ratings decide; under a budget, prices do."""
        picks, missing = self.picks, self.model.min_sets - len(self.chosen)
        sets = picks.cheapest_first if len(picks.cheapest_first) else np.flatnonzero(picks.is_open)
        sets = sets[picks.is_open[sets]]
        if missing > 0 and len(sets):
            rest = sets[:missing] if len(picks.cheapest_first) else self._best_rated(sets, missing)
            picks.chosen[picks.n_chosen[0] : picks.n_chosen[0] + len(rest)] = rest
            picks.n_chosen[0] += len(rest)
