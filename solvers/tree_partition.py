"""Cutting a tree into connected parts, each served by one set, at least cost."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, Indices
from pwsc.core.model import Model
from pwsc.core.threads import slices
from pwsc.solvers.tree_layout import Layout
from pwsc.solvers.tree_tables import convolved, enter_weights, finished, passed_up

COSTS_AT_ONCE = 16_000_000
_NONE = range(0)


class Partition(NamedTuple):
    cost: float
    """Minus the utility, with every element at the set of its part."""
    sets: Indices
    """A set per part. Unless anchored, one may occur twice."""


def table_limits(model: Model, budget: int) -> tuple[int, int]:
    """The largest shape of a table. Parts are counted only where their number can be a limit."""
    is_free = model.min_sets == 0 and model.max_sets >= min(model.n_elements, int(model.allowed.sum()))
    return 1 if is_free else min(model.max_sets, model.n_elements) + 1, budget + 1


class TreePartitions:
    """The DP over one tree. It keeps each subtree's finished table, and reruns one set to recover a part.

    Args:
        homes: Each set's home element, which must lie in its part; None for the free mode.
        floor: Each element's value outside every set.
        budget: How much weight may be dropped, in whole elements of whole weight.
    """

    def __init__(
        self, model: Model, layout: Layout, homes: Indices | None, floor: Floats, budget: int
    ) -> None:
        self._model, self._layout, self._floor = model, layout, floor
        self._limits = table_limits(model, budget)
        self._step = int(self._limits[0] > 1)
        self._sets, self._homes = model.candidates(), None
        if homes is not None:
            # In the order of their homes, the candidates anchored in a subtree are a range.
            home_vertices = np.argsort(layout.elements)[homes[self._sets]]
            order = np.argsort(home_vertices, kind="stable")
            self._sets, self._homes = self._sets[order], home_vertices[order]
        self._best: list[Floats] = []
        self._winners: list[Indices] = []
        self._joins: list[AnyArray] = []
        self._highest_value = 0.0

    def solve(self, should_stop: Callable[[], bool]) -> list[Partition]:
        """The best partition, then the best with the least number of sets allowed if that is another.

        There is none if told to stop, or if every partition leaves an element unserved.
        """
        if not self._fill_tables(should_stop):
            return []
        # Budget that is left over still trims something, at worst the highest value.
        spare = self._limits[1] - 1 - np.arange(self._best[-1].shape[1])
        costs = self._best[-1] + spare * self._highest_value
        ends = {_lowest_cell(costs, fewest) for fewest in (0, min(self._model.min_sets, len(costs) - 1))}
        ranked = sorted((costs[end], end) for end in ends if costs[end] < np.inf)
        return [Partition(float(cost), self._recover(*end)) for cost, end in ranked]

    def _fill_tables(self, should_stop: Callable[[], bool]) -> bool:
        layout, opening = self._layout, self._model.cost[self._sets]
        unfinished: dict[int, Floats] = {}
        for vertex, costs in enumerate(self._costs_by_vertex()):
            if should_stop():
                return False
            served = costs.reshape(1, 1, -1)
            if vertex in unfinished:
                served = convolved(served, unfinished.pop(vertex), self._limits)
            anchored = self._anchored_under(vertex)
            able = range(len(opening)) if self._homes is None else anchored
            left_out = self._left_out(vertex)[-1]
            best, winners = finished(served, left_out, opening, able, self._step, self._limits)
            offered, joins = passed_up(served, best, anchored)
            self._best.append(best)
            self._winners.append(winners)
            self._joins.append(np.packbits(joins, bitorder="little"))
            parent = layout.parents[vertex]
            unfinished[parent] = (
                convolved(unfinished[parent], offered, self._limits) if parent in unfinished else offered
            )
        return True

    def _costs_by_vertex(self) -> Iterator[Floats]:
        """What each candidate charges each vertex. Rows come by set, so many vertices are read at once."""
        for window in slices(self._model.n_elements, max(1, COSTS_AT_ONCE // len(self._sets))):
            yield from map(np.copy, self._costs(self._layout.elements[window], self._sets).T)

    def _costs(self, elements: Indices, sets: Indices) -> Floats:
        model = self._model
        level = np.full(model.n_elements, np.inf)
        level[elements] = self._floor[elements]
        row_of, column_of = np.zeros(model.n_sets, np.int64), np.zeros(model.n_elements, np.int64)
        row_of[sets], column_of[elements] = np.arange(len(sets)), np.arange(len(elements))
        values = np.tile(self._floor[elements], (len(sets), 1))
        model.rows.scan(
            level, sets, lambda block, chunk: enter_weights(block, row_of[chunk], column_of, values)
        )
        values[:, model.mass[elements] == 0] = 0.0
        self._highest_value = max(self._highest_value, float(values.max()))
        values *= -model.mass[elements]
        return values

    def _anchored_under(self, vertex: int) -> range:
        if self._homes is None:
            return _NONE
        return range(*self._homes.searchsorted((self._layout.first[vertex], vertex + 1)))

    def _left_out(self, vertex: int) -> list[Floats]:
        """The table of a vertex that is in no part: alone, then with each further child finished."""
        element = self._layout.elements[vertex]
        mass = self._model.mass[element]
        can_drop = 0 < mass < self._limits[1] and self._limits[1] > 1
        alone = np.full((1, int(mass) * can_drop + 1, 1), np.inf)
        alone[0, -1] = 0.0
        alone[0, 0] = -mass * self._floor[element] if mass else 0.0
        return self._running(
            alone, [self._best[child][:, :, None] for child in self._layout.children[vertex]]
        )

    def _running(self, start: Floats, offers: list[Floats]) -> list[Floats]:
        tables = [start]
        for offer in offers:
            tables.append(convolved(tables[-1], offer, self._limits))
        return tables

    def _recover(self, n_parts: int, used: int) -> Indices:
        sets, pending = [], [(len(self._best) - 1, n_parts, used)]
        while pending:
            top, n_parts, used = pending.pop()
            winner = int(self._winners[top][n_parts, used])
            if winner < 0:
                pending += self._split({top: self._left_out(top)}, {}, (top, n_parts, used))
            else:
                sets.append(self._sets[winner])
                pending += self._split(*self._rerun(top, winner), (top, n_parts - self._step, used))
        return np.array(sets, np.int64)

    def _rerun(self, top: int, candidate: int) -> tuple[dict[int, list[Floats]], dict[int, Floats]]:
        """For one candidate, the running tables and the offers of the vertices that its part may hold."""
        children, reach = self._layout.children, [top]
        byte, bit = divmod(candidate, 8)
        for vertex in reach:
            reach.extend(child for child in children[vertex] if self._joins[child][byte] >> bit & 1)
        costs = self._costs(self._layout.elements[reach], self._sets[candidate, None])[0]
        running: dict[int, list[Floats]] = {}
        offers: dict[int, Floats] = {}
        for vertex, cost in zip(reversed(reach), costs[::-1], strict=True):
            from_below = [self._offer(child, offers) for child in children[vertex]]
            running[vertex] = self._running(np.full((1, 1, 1), cost), from_below)
            bound = range(candidate in self._anchored_under(vertex))
            offers[vertex] = passed_up(running[vertex][-1], self._best[vertex], bound)[0]
        return running, offers

    def _offer(self, vertex: int, offers: dict[int, Floats]) -> Floats:
        return offers[vertex] if vertex in offers else self._best[vertex][:, :, None]

    def _split(
        self, running: dict[int, list[Floats]], offers: dict[int, Floats], start: tuple[int, int, int]
    ) -> list[tuple[int, int, int]]:
        """Walk down one part, and give the finished subtrees below it with their parts and budgets."""
        below: list[tuple[int, int, int]] = []
        inside = [start]
        while inside:
            vertex, n_parts, used = inside.pop()
            for child, before in zip(
                self._layout.children[vertex][::-1], running[vertex][-2::-1], strict=True
            ):
                offer = self._offer(child, offers)
                share = _best_share(before[:, :, 0], offer[:, :, 0], n_parts, used)
                n_parts, used = n_parts - share[0], used - share[1]
                joins = child in running and _cell(running[child][-1], share) <= _cell(offer, share)
                (inside if joins else below).append((child, *share))
        return below


def _cell(table: Floats, at: tuple[int, int]) -> float:
    return float(table[at][0]) if at[0] < table.shape[0] and at[1] < table.shape[1] else np.inf


def _lowest_cell(costs: Floats, fewest_parts: int = 0) -> tuple[int, int]:
    n_parts, used = divmod(int(costs[fewest_parts:].argmin()), costs.shape[1])
    return n_parts + fewest_parts, used


def _best_share(before: Floats, offer: Floats, n_parts: int, used: int) -> tuple[int, int]:
    """The parts and the budget that the child takes in the best way to reach the given totals."""
    totals = np.full((n_parts + 1, used + 1), np.inf)
    rest = before[: n_parts + 1, : used + 1]
    totals[::-1, ::-1][: rest.shape[0], : rest.shape[1]] = rest
    offer = offer[: n_parts + 1, : used + 1]
    return _lowest_cell(totals[: offer.shape[0], : offer.shape[1]] + offer)
