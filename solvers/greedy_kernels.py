"""Rating sets by what they would add, and picking them lazily from a heap."""

from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import as_int, inlined_kernel, inner_kernel, kernel, lean_kernel
from pwsc.core.trimming import trimmed_sum

BY_GAIN, PER_PRICE, PER_ELEMENT_SERVED, PER_MEMBER, FEWEST_MEMBERS = range(5)


class Picks(NamedTuple):
    """A greedy choice in the making. A set's rating is (tier, key); the tier rewards serving the unserved."""

    rule: int
    min_sets: int
    max_sets: int
    budget: float
    disjoint: bool
    is_weighted: bool
    """False if all mass is 1, which spares a cache miss per entry."""
    mass: Floats
    cost: Floats
    prices: Floats
    cheapest_first: Indices
    values: Floats
    is_held: Flags
    is_open: Flags
    is_chosen: Flags
    tier: Floats
    key: Floats
    chosen: Indices
    n_chosen: Indices
    spent: Floats


@inlined_kernel
def set_rating(picks: Picks, index: int, served: float, gain: float) -> None:
    if picks.rule == PER_PRICE:
        price = max(picks.prices[index], 1e-100)
        served, gain = served / price, gain / price if gain > 0 else gain
    elif picks.rule == PER_ELEMENT_SERVED and served > 0:
        served, gain = 1.0, gain / served
    picks.tier[index], picks.key[index] = served, gain


@lean_kernel
def rate_by_gains(picks: Picks, sets: Indices, gains: Floats) -> None:
    for position in range(len(sets)):
        set_rating(picks, sets[position], 0.0, gains[position] - picks.cost[sets[position]])


@inlined_kernel
def _served_and_gain(picks: Picks, block: Block, row: int) -> tuple[float, float]:
    served, gain = 0.0, 0.0
    for entry in range(np.uint64(block.starts[row]), np.uint64(block.starts[row + 1])):
        element, weight = block.elements[entry], block.weights[entry]
        value, mass = picks.values[element], picks.mass[element] if picks.is_weighted else 1.0
        higher = weight if weight > value else value
        served += mass if value == -np.inf else 0.0
        gain += mass * (higher - (0.0 if value == -np.inf else value))
    return served, gain


@lean_kernel
def rate_rows(picks: Picks, block: Block, rows: Indices, sets: Indices) -> None:
    """Rate `sets`, which are the given `rows` of the block, and close those that would break disjointness."""
    for position in range(len(sets)):
        _rate_row(picks, block, rows[position], sets[position])


@inlined_kernel
def _rate_row(picks: Picks, block: Block, row: int, index: int) -> None:
    served, gain = _served_and_gain(picks, block, row)
    set_rating(picks, index, served, gain - picks.cost[index])
    if picks.disjoint:
        size = block.starts[row + 1] - block.starts[row]
        if picks.rule == PER_MEMBER:
            picks.key[index] /= max(size, 1)
        elif picks.rule == FEWEST_MEMBERS:
            picks.tier[index] = -size
        for entry in range(block.starts[row], block.starts[row + 1]):
            picks.is_open[index] &= not picks.is_held[block.elements[entry]]


@kernel
def rate_rows_trimmed(picks: Picks, block: Block, sets: Indices, outliers: float) -> None:
    values, scratch = np.empty(len(picks.values)), np.empty((2, len(picks.values)))
    unserved, total, _ = trimmed_sum(picks.values, picks.mass, outliers, scratch)
    for row in range(len(sets)):
        served, gain = _served_and_gain(picks, block, row)
        if (
            served >= unserved
        ):  # Otherwise the unserved still use up all the outliers, and nothing is trimmed.
            for element in range(len(values)):
                values[element] = picks.values[element]
            for entry in range(block.starts[row], block.starts[row + 1]):
                values[block.elements[entry]] = max(values[block.elements[entry]], block.weights[entry])
            still_unserved, new_total, _ = trimmed_sum(values, picks.mass, outliers, scratch)
            served, gain = unserved - still_unserved, new_total - total
        set_rating(picks, sets[row], served, gain - picks.cost[sets[row]])


@lean_kernel
def price_cap(picks: Picks) -> float:
    """The most that the next pick may cost, if the cheapest sets are then to make up the number."""
    cap, missing = picks.budget - picks.spent[0], picks.min_sets - picks.n_chosen[0] - 1
    for index in picks.cheapest_first:
        if missing <= 0:
            break
        if not picks.is_chosen[index]:
            cap, missing = cap - picks.prices[index], missing - 1
    return float(cap)


@lean_kernel
def is_worth_taking(picks: Picks, index: int) -> bool:
    return bool(picks.n_chosen[0] < picks.min_sets or picks.tier[index] > 0 or picks.key[index] > 0)


@lean_kernel
def take(picks: Picks, block: Block, row: int, index: int) -> None:
    for entry in range(block.starts[row], block.starts[row + 1]):
        element = block.elements[entry]
        picks.values[element] = max(picks.values[element], block.weights[entry])
        picks.is_held[element] = picks.mass[element] > 0
    picks.chosen[picks.n_chosen[0]] = index
    picks.n_chosen[0] += 1
    picks.spent[0] += picks.prices[index]
    picks.is_open[index], picks.is_chosen[index] = False, True


@inlined_kernel
def _outranks(heap: Floats, place: int, tier: float, key: float, index: float) -> bool:
    """The heap holds (tier, key, index) itself, to spare cache misses."""
    row = np.uint64(place)
    wins_on_key = (heap[row, 1] > key) | ((heap[row, 1] == key) & (heap[row, 2] < index))
    return bool((heap[row, 0] > tier) | ((heap[row, 0] == tier) & wins_on_key))


@inner_kernel
def _pop(heap: Floats, last: int) -> None:
    """Move the hole at the top down to a leaf, and put the last rating in it."""
    place, one = np.uint64(0), np.uint64(1)
    while place + place + one < np.uint64(last):
        child = place + place + one
        child += np.uint64(
            _outranks(heap, as_int(child + one), heap[child, 0], heap[child, 1], heap[child, 2])
        )
        heap[place, 0], heap[place, 1], heap[place, 2] = heap[child, 0], heap[child, 1], heap[child, 2]
        place = child
    if place != np.uint64(last):
        _push(heap, as_int(place), heap[last, 0], heap[last, 1], heap[last, 2])


@inner_kernel
def _push(heap: Floats, place: int, tier: float, key: float, index: float) -> None:
    while place > 0 and not _outranks(heap, (place - 1) // 2, tier, key, index):
        parent = (place - 1) // 2
        heap[place, 0], heap[place, 1], heap[place, 2] = heap[parent, 0], heap[parent, 1], heap[parent, 2]
        place = parent
    heap[place, 0], heap[place, 1], heap[place, 2] = tier, key, index


@lean_kernel
def pick_lazily(picks: Picks, table: Block, queue: Indices, heap: Floats, work_limit: int) -> bool:
    """Pick from `queue`, best rated first, whose ratings may be stale. Returns whether picking is over.

    Ratings only fall as sets are picked, so one that stays on top after a fresh look is the best. The
    others wait in a heap, which most never leave.
    """
    size, front, work, cap, top, fresh = 0, 0, 0, price_cap(picks), as_int(0), -1
    while (size > 0 or front < len(queue)) and picks.n_chosen[0] < picks.max_sets:
        if work > work_limit:
            return False
        index = queue[front] if front < len(queue) else -1
        if index < 0 or (
            size > 0 and _outranks(heap, top, picks.tier[index], picks.key[index], float(index))
        ):
            index, size = int(heap[top, 2]), size - 1
            _pop(heap, size)
        else:
            front += 1
        if index == fresh:
            if not is_worth_taking(picks, index):
                break
            take(picks, table, index, index)
            cap = price_cap(picks)
            continue
        _rate_row(picks, table, index, index)
        work += table.starts[index + 1] - table.starts[index] + 50
        picks.is_open[index] &= picks.prices[index] <= cap
        if picks.is_open[index]:
            _push(heap, size, picks.tier[index], picks.key[index], float(index))
            size, fresh = size + 1, index
    return True
