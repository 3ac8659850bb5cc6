"""The incremental state of a choice among the rows of a block: who serves each element, and how well."""

from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import AnyArray, Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import inner_kernel, lean_kernel
from pwsc.core.trimming import trimmed_sum

# Rows of State.elements. BEST and SECOND are TOP and RUNNER_UP raised to GROUND, a finite stand-in for
# the floor: the lowest kept value under trimming, or LOWEST less PENALTY where the floor is -inf.
MASS, FLOOR, TOP, RUNNER_UP, GROUND, BEST, SECOND, LOWEST, PENALTY = range(9)
# Rows of State.rows. LOSS is what dropping a chosen row would lose; a last column stands for "no row".
COST, PRICE, LOSS = range(3)
# Places in State.totals.
UTILITY, UNSERVED, SPENT, CUT, RECORD_UTILITY, RECORD_UNSERVED = range(6)
# Places in State.counts.
N_CHOSEN, N_UNSERVED, WEAKEST, N_RECORDED, WORK, RANDOM = range(6)


class State(NamedTuple):
    """The first `n_forced` rows are forced, and stay at the front of `chosen`."""

    n_forced: int
    min_sets: int
    max_sets: int
    budget: float
    outliers: float
    disjoint: bool
    elements: Floats
    owner: AnyArray
    holder_spans: Indices
    """For each element, where its list of the chosen rows that hold it starts and ends."""
    holder_rows: AnyArray
    holder_weights: Floats
    rows: Floats
    is_chosen: Flags
    chosen: Indices
    record: Indices
    totals: Floats
    counts: Indices


@lean_kernel
def prepare(state: State, block: Block) -> None:
    """Make room for the holders, and set first penalties from what serving each element costs."""
    elements, spans = state.elements, state.holder_spans
    for row in range(len(block.starts) - 1):
        size = block.starts[row + 1] - block.starts[row]
        share = max(state.rows[COST, row], 0.0) / max(size, 1)
        for entry in range(block.starts[row], block.starts[row + 1]):
            element, weight = block.elements[entry], block.weights[entry]
            spans[element, 1] += 1
            if elements[FLOOR, element] == -np.inf:
                elements[LOWEST, element] = min(elements[LOWEST, element], weight)
                elements[TOP, element] = max(elements[TOP, element], weight)
                elements[PENALTY, element] = min(elements[PENALTY, element], share)
    start = 0
    for element in range(len(spans)):
        room = min(spans[element, 1], state.max_sets)
        spans[element, 0], spans[element, 1], start = start, start, start + room
        spread = elements[TOP, element] - elements[LOWEST, element]
        penalty = spread + elements[PENALTY, element] / elements[MASS, element]
        elements[PENALTY, element] = penalty if 0 < penalty < np.inf else 1.0
        elements[LOWEST, element] = elements[LOWEST, element] if spread >= 0 else 0.0


@lean_kernel
def restart(state: State, block: Block, rows: Indices, scratch: Floats) -> None:
    """Make `rows`, which begin with the forced ones, the choice."""
    spans = state.holder_spans
    for element in range(len(spans)):
        spans[element, 1] = spans[element, 0]
    for place in range(state.counts[N_CHOSEN]):
        state.is_chosen[state.chosen[place]] = False
    state.counts[N_CHOSEN] = len(rows)
    for place in range(len(rows)):
        row = rows[place]
        state.chosen[place], state.is_chosen[row] = row, True
        for entry in range(block.starts[row], block.starts[row + 1]):
            _append_holder(state, block.elements[entry], row, block.weights[entry])
    for element in range(len(spans)):
        _rank_holders(state, np.uint32(element))
    recount(state, scratch)
    state.totals[RECORD_UNSERVED] = np.inf
    note_record(state)


@inner_kernel
def recount(state: State, scratch: Floats) -> None:
    """Work out grounds, losses and totals afresh, which also clears rounding errors."""
    elements, totals = state.elements, state.totals
    totals[UTILITY], totals[UNSERVED], totals[SPENT], state.counts[N_UNSERVED] = 0.0, 0.0, 0.0, 0
    unserved, total, cut = trimmed_sum(elements[TOP], elements[MASS], state.outliers, scratch)
    for place in range(state.counts[N_CHOSEN]):
        row = state.chosen[place]
        state.rows[LOSS, row] = -state.rows[COST, row]
        total -= state.rows[COST, row]
        totals[SPENT] += state.rows[PRICE, row]
    for row in range(-1, state.n_forced):  # Neither a forced row nor "no row" can leave.
        state.rows[LOSS, row] = np.inf
    for element in range(elements.shape[1]):
        ground = max(elements[FLOOR, element], cut)
        if ground == -np.inf:
            ground = elements[LOWEST, element] - elements[PENALTY, element]
        elements[GROUND, element] = ground
        _account(state, np.uint32(element), 1.0)
    totals[UTILITY], totals[UNSERVED], totals[CUT] = total, unserved, cut
    state.counts[WORK] += elements.shape[1] * (16 if state.outliers > 0 else 6)
    find_weakest(state)


@inner_kernel
def add(state: State, block: Block, row: int) -> None:
    state.chosen[state.counts[N_CHOSEN]], state.is_chosen[row] = row, True
    state.counts[N_CHOSEN] += 1
    state.rows[LOSS, row] = -state.rows[COST, row]
    state.totals[UTILITY] -= state.rows[COST, row]
    state.totals[SPENT] += state.rows[PRICE, row]
    for entry in range(block.starts[row], block.starts[row + 1]):
        element, weight = block.elements[entry], block.weights[entry]
        _append_holder(state, element, row, weight)
        if weight > state.elements[RUNNER_UP, element]:
            _settle(state, element)
    state.counts[WORK] += 12 * (block.starts[row + 1] - block.starts[row])


@inner_kernel
def drop(state: State, block: Block, row: int) -> None:
    place = state.n_forced
    while state.chosen[place] != row:
        place += 1
    state.counts[N_CHOSEN] -= 1
    state.chosen[place], state.is_chosen[row] = state.chosen[state.counts[N_CHOSEN]], False
    state.totals[UTILITY] += state.rows[COST, row]
    state.totals[SPENT] -= state.rows[PRICE, row]
    for entry in range(block.starts[row], block.starts[row + 1]):
        element = block.elements[entry]
        place, last = state.holder_spans[element, 0], state.holder_spans[element, 1] - 1
        while state.holder_rows[place] != row:
            place += 1
        state.holder_rows[place], state.holder_weights[place] = (
            state.holder_rows[last],
            state.holder_weights[last],
        )
        state.holder_spans[element, 1] = last
        if block.weights[entry] >= state.elements[RUNNER_UP, element]:
            _settle(state, element)
    state.counts[WORK] += 16 * (block.starts[row + 1] - block.starts[row])


@inner_kernel
def find_weakest(state: State) -> None:
    weakest, least = -1, np.inf
    for place in range(state.n_forced, state.counts[N_CHOSEN]):
        loss = state.rows[LOSS, np.uint64(state.chosen[place])]
        if loss < least:
            weakest, least = state.chosen[place], loss
    state.counts[WEAKEST] = weakest
    state.counts[WORK] += state.counts[N_CHOSEN]


@inner_kernel
def note_record(state: State) -> None:
    """Remember the choice if it is the best since the last restart."""
    totals, count = state.totals, state.counts[N_CHOSEN]
    unserved = totals[UNSERVED] if state.counts[N_UNSERVED] > 0 else 0.0
    unserved = unserved if count >= state.min_sets else np.inf
    is_tied = unserved == totals[RECORD_UNSERVED]
    if unserved < totals[RECORD_UNSERVED] or (
        is_tied and (unserved == np.inf or totals[UTILITY] > totals[RECORD_UTILITY])
    ):
        totals[RECORD_UTILITY], totals[RECORD_UNSERVED], state.counts[N_RECORDED] = (
            totals[UTILITY],
            unserved,
            count,
        )
        for place in range(count):
            state.record[place] = state.chosen[place]


@inner_kernel
def _append_holder(state: State, element: np.uint32, row: int, weight: float) -> None:
    place = state.holder_spans[element, 1]
    state.holder_rows[place], state.holder_weights[place] = row, weight
    state.holder_spans[element, 1] = place + 1


@inner_kernel
def _settle(state: State, element: np.uint32) -> None:
    _account(state, element, -1.0)
    _rank_holders(state, element)
    _account(state, element, 1.0)


@inner_kernel
def _rank_holders(state: State, element: np.uint32) -> None:
    top = runner_up = state.elements[FLOOR, element]
    owner = np.uint32(len(state.is_chosen))
    for place in range(state.holder_spans[element, 0], state.holder_spans[element, 1]):
        weight = state.holder_weights[place]
        owner = state.holder_rows[place] if weight > top else owner
        top, runner_up = max(top, weight), max(runner_up, min(top, weight))
    state.elements[TOP, element], state.elements[RUNNER_UP, element], state.owner[element] = (
        top,
        runner_up,
        owner,
    )


@inner_kernel
def _account(state: State, element: np.uint32, sign: float) -> None:
    """Enter an element in the losses and totals, or with sign -1 take it out."""
    elements = state.elements
    mass, top, ground = sign * elements[MASS, element], elements[TOP, element], elements[GROUND, element]
    best, second = max(top, ground), max(elements[RUNNER_UP, element], ground)
    elements[BEST, element], elements[SECOND, element] = best, second
    state.rows[LOSS, state.owner[element]] += mass * (best - second)
    if top > -np.inf:
        state.totals[UTILITY] += mass * top
    elif mass != 0:
        state.totals[UNSERVED] += mass
        state.counts[N_UNSERVED] += int(sign)
