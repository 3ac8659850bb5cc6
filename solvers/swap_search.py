"""Descent and annealing over a working set."""

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.model import Model, Score
from pwsc.solvers import swap_state as layout
from pwsc.solvers.allowance import Allowance
from pwsc.solvers.swap_moves import adapt_penalties, rate_moves, sweep
from pwsc.solvers.swap_state import State, prepare, restart

_MAX_SWEEPS = 100
_ENTRIES_PER_CALL = 20_000_000
# In a descent, serving an element comes before all else.
_DESCENT_PENALTY = 1e4
_COOLING = 20.0
_PENALTY_RISE, _PENALTY_FALL = 1.1, 0.95


class SwapSearch:
    """Add, drop and swap moves among `pool`, with entries at or below `level` counted as `level`."""

    def __init__(self, model: Model, pool: Indices, level: Floats, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        self._row_of = np.full(model.n_sets, -1)
        self._row_of[pool] = 0
        self._row_of[model.forced] = -1
        self.sets = np.concatenate([model.forced, np.flatnonzero(self._row_of == 0)])
        self._row_of[self.sets] = np.arange(len(self.sets))
        self._block = model.rows.above(np.where(model.mass > 0, level, np.inf), self.sets)
        self._state = _empty_state(model, self.sets, len(self._block.weights), level)
        self._state.counts[layout.RANDOM] = rng.integers(2**62)
        self._regained = np.zeros(len(self.sets) + 1)
        self._scratch = np.empty((3, model.n_elements if model.outliers else 0))
        prepare(self._state, self._block)
        self._penalties = self._state.elements[layout.PENALTY].copy()
        self._has_penalties = bool(np.isinf(self._state.elements[layout.FLOOR]).any())
        order = len(model.forced) + rng.permutation(len(self.sets) - len(model.forced))
        self._order_parts = np.array_split(order, 1 + len(self._block.weights) // _ENTRIES_PER_CALL)
        self.sweep_work = 2 * len(self._block.weights) + 30 * len(self.sets)

    @property
    def best(self) -> Indices:
        """The best choice since the last start."""
        return self.sets[self._state.record[: self._state.counts[layout.N_RECORDED]]]

    @property
    def best_score(self) -> Score:
        """The score of `best` on the working set, which may flatter it."""
        return Score(-self._state.totals[layout.RECORD_UNSERVED], self._state.totals[layout.RECORD_UTILITY])

    @property
    def score(self) -> Score:
        """The same for the choice at which the search stands now."""
        return Score(-max(self._state.totals[layout.UNSERVED], 0.0), self._state.totals[layout.UTILITY])

    def holds(self, sets: Indices) -> Flags:
        return self._row_of[sets] >= 0

    def start_from(self, chosen: Indices, penalty_factor: float = _DESCENT_PENALTY) -> None:
        """`chosen` must be in the pool and break no option, but it may be too small."""
        rows, n_forced = self._row_of[chosen], len(self.model.forced)
        self._state.elements[layout.PENALTY] = penalty_factor * self._penalties
        rows = np.concatenate([np.arange(n_forced), rows[rows >= n_forced]])
        restart(self._state, self._block, rows, self._scratch)

    def descend(self, allowance: Allowance) -> None:
        """Make improving moves until there are none. Only the time limit cuts this short."""
        for _ in range(_MAX_SWEEPS):
            if self._sweep(0.0, allowance) == 0 and self._state.totals[layout.UNSERVED] <= 0:
                break
            if allowance.run.should_stop() and self.best_score.served == 0:
                break
            adapt_penalties(self._state, 2.0, 1.0, self._scratch)

    def anneal(self, chosen: Indices, heat: float, allowance: Allowance) -> None:
        """Cool from `heat` times a typical set's worth over the allowance, then descend."""
        self.start_from(chosen, penalty_factor=1.0)
        temperature = heat * self._typical_worth()
        while not allowance.is_over():
            self._sweep(temperature / _COOLING ** allowance.share_used(), allowance)
            if self._has_penalties:
                adapt_penalties(self._state, _PENALTY_RISE, _PENALTY_FALL, self._scratch)
        self.descend(allowance)

    def rate_outsiders(self, sets: Indices) -> tuple[Floats, Indices]:
        """For any sets, the change of the best move that brings each in, and a label for its region."""
        model, state = self.model, self._state

        def rate(block: Block, chunk: Indices) -> tuple[Floats, Indices]:
            changes, regions = np.empty(len(chunk)), np.empty(len(chunk), np.int64)
            regained = np.zeros(len(self._regained))
            rate_moves(state, block, model.cost[chunk], model.prices[chunk], regained, changes, regions)
            return changes, regions

        level = np.where(model.mass > 0, -np.inf if model.disjoint else state.elements[layout.SECOND], np.inf)
        changes, regions = zip(*model.rows.scan(level, sets, rate), strict=True)
        return np.concatenate(changes), np.concatenate(regions)

    def _sweep(self, temperature: float, allowance: Allowance) -> int:
        state, moves = self._state, 0
        for order in self._order_parts:
            moves += sweep(state, self._block, order, temperature, self._regained, self._scratch)
            allowance.spend(int(state.counts[layout.WORK]))
            state.counts[layout.WORK] = 0
            if allowance.run.seconds_left() == 0:
                break
        return moves

    def _typical_worth(self) -> float:
        """What the median chosen set adds, before its cost."""
        state = self._state
        rows = state.chosen[state.n_forced : state.counts[layout.N_CHOSEN]]
        worth = np.maximum(state.rows[layout.LOSS, rows], 0.0) + np.abs(state.rows[layout.COST, rows])
        worth = np.sort(worth[worth > 0])
        return float(worth[(len(worth) - 1) // 2]) if len(worth) else 0.0


def _empty_state(model: Model, sets: Indices, n_entries: int, level: Floats) -> State:
    elements = np.full((9, model.n_elements), np.inf)
    elements[layout.MASS], elements[layout.FLOOR], elements[layout.TOP] = (
        model.mass,
        np.maximum(level, model.floor),
        -np.inf,
    )
    rows = np.zeros((3, len(sets) + 1))
    rows[layout.COST, :-1], rows[layout.PRICE, :-1] = model.cost[sets], model.prices[sets]
    room = min(n_entries, model.n_elements * model.max_sets)
    return State(
        n_forced=len(model.forced),
        min_sets=model.min_sets,
        max_sets=model.max_sets,
        budget=model.budget,
        outliers=model.outliers,
        disjoint=model.disjoint,
        elements=elements,
        owner=np.zeros(model.n_elements, np.uint32),
        holder_spans=np.zeros((model.n_elements, 2), np.int64),
        holder_rows=np.empty(room, np.uint32),
        holder_weights=np.empty(room),
        rows=rows,
        is_chosen=np.zeros(len(sets), bool),
        chosen=np.empty(len(sets), np.int64),
        record=np.empty(len(sets), np.int64),
        totals=np.zeros(6),
        counts=np.zeros(6, np.int64),
    )
