"""Finding and making add, drop and swap moves."""

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import as_int, inner_kernel, lean_kernel
from pwsc.core.trimming import trimmed_sum
from pwsc.solvers.packing_moves import NO_ROW, SEVERAL_ROWS, clashing_row, eject_for, ejection_change
from pwsc.solvers.swap_state import (
    BEST,
    COST,
    CUT,
    LOSS,
    MASS,
    N_CHOSEN,
    N_UNSERVED,
    PENALTY,
    PRICE,
    RANDOM,
    RUNNER_UP,
    SECOND,
    SPENT,
    TOP,
    UNSERVED,
    UTILITY,
    WEAKEST,
    WORK,
    State,
    add,
    drop,
    find_weakest,
    note_record,
    recount,
)

_TRIMMED_ATTEMPTS = 3
_ROUNDING = 1e-12


@inner_kernel
def best_move(
    state: State, block: Block, row: int, cost: float, price: float, regained: Floats
) -> tuple[float, int]:
    """The best way to bring a row in: its change in utility, and the chosen row that it replaces, or -1.

    `regained` is scratch space, zero between calls; a row marked -inf there is not replaced.
    """
    elements, gain = state.elements, -cost
    first, end = np.uint64(block.starts[row]), np.uint64(block.starts[row + 1])
    for entry in range(first, end):
        element, weight = block.elements[entry], block.weights[entry]
        best, second, mass = elements[BEST, element], elements[SECOND, element], elements[MASS, element]
        lower = weight if weight < best else best
        gain += mass * (weight - lower)
        regained[state.owner[element]] += mass * ((lower if lower > second else second) - second)

    count, excess = state.counts[N_CHOSEN], state.totals[SPENT] + price - state.budget
    clash = clashing_row(state, block, row) if state.disjoint else NO_ROW
    can_add = count < state.max_sets and excess <= 0 and clash == NO_ROW
    least, leaving = 0.0 if can_add else np.inf, NO_ROW
    if count <= end - first or excess > 0 or state.disjoint or state.outliers > 0:
        for place in range(state.n_forced, count):
            other = np.uint64(state.chosen[place])
            loss, regained[other] = state.rows[LOSS, other] - regained[other], 0.0
            if loss < least and state.rows[PRICE, other] >= excess and clash in (NO_ROW, as_int(other)):
                least, leaving = loss, as_int(other)
    else:  # With many chosen rows, only the weakest and those that share an element can be best.
        weakest = state.counts[WEAKEST]
        if weakest >= 0 and state.rows[LOSS, weakest] < least:
            least, leaving = state.rows[LOSS, weakest], weakest
        for entry in range(first, end):
            owner = state.owner[block.elements[entry]]
            loss, regained[owner] = state.rows[LOSS, owner] - regained[owner], 0.0
            if loss < least:
                least, leaving = loss, as_int(owner)
    if can_add and count < state.min_sets:
        return np.inf, NO_ROW
    return gain - least, leaving


@lean_kernel
def rate_moves(
    state: State,
    block: Block,
    costs: Floats,
    prices: Floats,
    regained: Floats,
    changes: Floats,
    regions: Indices,
) -> None:
    """For each row of any block: its best move's change, and who serves its heaviest member now."""
    for row in range(len(changes)):
        changes[row], regions[row] = best_move(state, block, row, costs[row], prices[row], regained)[0], -1
        heaviest = -np.inf
        for entry in range(np.uint64(block.starts[row]), np.uint64(block.starts[row + 1])):
            if block.weights[entry] > heaviest:
                heaviest, regions[row] = block.weights[entry], state.owner[block.elements[entry]]


@lean_kernel
def sweep(
    state: State, block: Block, order: Indices, temperature: float, regained: Floats, scratch: Floats
) -> int:
    """Try each row once, and make its move if that passes the Metropolis test. Returns the moves made."""
    moves = 0
    for row in order:
        needed = temperature * np.log(_random(state)) if temperature > 0 else 0.0
        entering, leaving = _acceptable_move(state, block, row, needed, regained, scratch)
        if entering == leaving:
            continue
        if leaving == SEVERAL_ROWS:
            eject_for(state, block, row)
        elif leaving != NO_ROW:
            drop(state, block, leaving)
        if entering != NO_ROW:
            add(state, block, entering)
        if state.outliers > 0:
            recount(state, scratch)
        find_weakest(state)
        note_record(state)
        moves += 1
    return moves


@lean_kernel
def adapt_penalties(state: State, rise: float, fall: float, scratch: Floats) -> None:
    """Raise the penalties of unserved elements; if there are none, lower all."""
    elements = state.elements
    is_feasible = state.counts[N_UNSERVED] == 0 or state.totals[UNSERVED] <= 0
    for element in range(elements.shape[1]):
        factor = fall if is_feasible else rise if elements[TOP, element] == -np.inf else 1.0
        elements[PENALTY, element] = min(max(elements[PENALTY, element] * factor, 1e-100), 1e100)
    recount(state, scratch)


@inner_kernel
def _acceptable_move(
    state: State, block: Block, row: int, needed: float, regained: Floats, scratch: Floats
) -> tuple[int, int]:
    """The rows that enter and leave in a move for `row` that gains more than `needed`; (-1, -1) if none."""
    is_trimming, rejected = state.totals[CUT] > -np.inf, (NO_ROW, NO_ROW, NO_ROW)
    for _ in range(_TRIMMED_ATTEMPTS):
        if state.is_chosen[row]:
            if state.counts[N_CHOSEN] <= state.min_sets:
                break
            change, entering, leaving = -state.rows[LOSS, row], NO_ROW, row
        else:
            for other in rejected:
                regained[other] = -np.inf
            change, leaving = best_move(
                state, block, row, state.rows[COST, row], state.rows[PRICE, row], regained
            )
            entering = row
            state.counts[WORK] += 2 * (block.starts[row + 1] - block.starts[row]) + 30
        # Written so that a NaN from overflow is no move.
        if not change > needed + _ROUNDING * (abs(state.rows[LOSS, leaving]) if leaving != NO_ROW else 0.0):
            break
        # With values raised to the cut, the change is an overestimate.
        if not is_trimming or _trimmed_change(state, block, entering, leaving, scratch) > needed:
            return entering, leaving
        if NO_ROW in (entering, leaving):
            break
        rejected = (leaving, rejected[0], rejected[1])
    if state.disjoint and not state.is_chosen[row]:
        margin = _ROUNDING * abs(state.totals[UTILITY])
        if ejection_change(state, block, row, regained) > needed + margin:
            return row, SEVERAL_ROWS
    return NO_ROW, NO_ROW


@inner_kernel
def _trimmed_change(state: State, block: Block, entering: int, leaving: int, scratch: Floats) -> float:
    elements, values, cost = state.elements, scratch[2], 0.0
    for element in range(len(values)):
        values[element] = elements[RUNNER_UP if state.owner[element] == leaving else TOP, element]
    if entering != NO_ROW:
        cost += state.rows[COST, entering]
        for entry in range(block.starts[entering], block.starts[entering + 1]):
            values[block.elements[entry]] = max(values[block.elements[entry]], block.weights[entry])
    for place in range(state.counts[N_CHOSEN]):
        cost += state.rows[COST, state.chosen[place]] * (state.chosen[place] != leaving)
    unserved, total, _ = trimmed_sum(values, elements[MASS], state.outliers, scratch)
    state.counts[WORK] += 10 * len(values)
    return -np.inf if unserved > 0 else total - cost - state.totals[UTILITY] - _ROUNDING * abs(total)


@inner_kernel
def _random(state: State) -> float:
    """Uniform in (0, 1], from the high bits of a linear congruential generator."""
    bits = np.uint64(state.counts[RANDOM]) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    state.counts[RANDOM] = as_int(bits)
    return float((as_int(bits >> np.uint64(11)) + 1) / 2.0**53)
