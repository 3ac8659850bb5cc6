"""Subgradient steps on the Lagrangian bound of one node of a search tree, and what the bound rules out."""

from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import as_int, inner_kernel, lean_kernel
from pwsc.core.trimming import trimmed_sum
from pwsc.solvers.selection import OVER, WITHIN, Selection, margins, select

FREE, IN, OUT = range(3)
# Rows of Arrays.elements. BASE is the floor raised by the sets that are in; CEILING the best free weight.
MASS, FLOOR, BASE, CEILING, LEVEL, RAISED, SLOPE, SCALE = range(8)
# Rows of Arrays.sets. IF_IN is the bound with the set forced in.
COST, PRICE, GROSS_GAIN, NET_GAIN, IF_IN = range(5)
# Rows of a node's momentum: running means of each element's slope, and of its square.
HEADING, UNREST = range(2)

_MEMORY, _LONG_MEMORY = 0.7, 0.9
_SHRINK, _GROW, _LARGEST_STEP = 0.6, 1.05, 1.5


class Arrays(NamedTuple):
    """A problem on a working set, with working space."""

    min_sets: int
    max_sets: int
    budget: float
    outliers: float
    disjoint: bool
    rounding: float
    """The most by which a sum can be off, as a share of the size of its terms."""
    rows: Block
    elements: Floats
    sets: Floats
    free: Indices
    candidate: Indices
    scratch: Floats


@lean_kernel
def refine(
    problem: Arrays,
    space: Selection,
    columns: Block,
    status: AnyArray,
    best_level: Floats,
    momentum: Floats,
    usage: Floats,
    step: float,
    iterations: int,
    patience: int,
    target: float,
    cutoff: float,
) -> tuple[float, float, int, int, float, int]:
    """Lower the node's bound, then fix the sets that it decides. Bounds up to `cutoff` hold nothing better.

    `columns` lists each element's sets, heaviest first. `usage` is each set's running share of being picked.
    The step shrinks after `patience` iterations without a better bound.
    Returns the fields of an `Outcome`; numba crashes if Ctrl-C arrives while it builds a named tuple.
    """
    elements = problem.elements
    n_free, n_in, fixed_cost, fixed_size, budget = _enter(problem, space, columns, status)
    need, room = max(problem.min_sets - n_in, 0), problem.max_sets - n_in
    best, work, stalled = np.inf, len(status) + 4 * len(best_level), 0
    if n_free < need or room < 0:
        return (-np.inf, step, 0, 0, -np.inf, work)
    for element in range(len(best_level)):
        elements[LEVEL, element] = best_level[element]
    leave, enter, candidate_size = 0.0, 0.0, n_in
    for _ in range(iterations):
        total, size, cut, cut_share = _sum_levels(problem)
        work += _sum_gains(problem, space, columns, n_free) + 10 * n_free + 20 * len(best_level)
        gain, gain_size, over_share = select(space, n_free, need, room, budget)
        bound = total + gain - fixed_cost + problem.rounding * (size + gain_size + fixed_size)
        stalled += 1
        if bound < best:
            step = min(step * _GROW, _LARGEST_STEP) if best < np.inf else step
            best, stalled = bound, 0
            leave, enter = margins(space, n_free, need, room)
            candidate_size = _remember(problem, space, best_level, n_free, n_in)
            if best <= cutoff or n_free == 0:
                break
        elif stalled >= patience:
            step, stalled = step * _SHRINK, 0
        work += _find_slope(problem, space, usage, n_free, cut, cut_share, over_share)
        if not _move_levels(problem, momentum, step * (bound - target)):
            step = 0.0
            break
    if best <= cutoff:
        return (best, step, 0, 0, -np.inf, work)
    still_free = _fix_sets(problem, status, n_free, best, leave, enter, cutoff)
    return (best, step, still_free, candidate_size, _utility(problem, candidate_size, n_in), work)


@inner_kernel
def _enter(
    problem: Arrays, space: Selection, columns: Block, status: AnyArray
) -> tuple[int, int, float, float, float]:
    """Apply a node's decisions. Returns the number of free sets (-1 if infeasible), and what is fixed."""
    elements, rows = problem.elements, problem.rows
    is_feasible = _propagate(problem, columns, status)
    for element in range(elements.shape[1]):
        elements[BASE, element] = elements[FLOOR, element]
    n_free, n_in, cost, size, budget = 0, 0, 0.0, 0.0, problem.budget * (1 + problem.rounding)
    for index in range(len(status)):
        if status[index] == FREE:
            problem.free[n_free], space.prices[n_free], n_free = index, problem.sets[PRICE, index], n_free + 1
        elif status[index] == IN:
            problem.candidate[n_in], n_in = index, n_in + 1
            cost, size = cost + problem.sets[COST, index], size + abs(problem.sets[COST, index])
            budget -= problem.sets[PRICE, index]
            for entry in range(rows.starts[index], rows.starts[index + 1]):
                member = rows.elements[entry]
                elements[BASE, member] = max(elements[BASE, member], rows.weights[entry])
    for element in range(elements.shape[1]):
        entry, end = columns.starts[element], columns.starts[element + 1]
        while entry < end and status[columns.elements[entry]] != FREE:
            entry += 1
        elements[CEILING, element] = max(
            elements[BASE, element], columns.weights[entry] if entry < end else -np.inf
        )
    is_feasible &= trimmed_sum(elements[CEILING], elements[MASS], problem.outliers, problem.scratch)[0] == 0
    return n_free if is_feasible and budget >= 0 else -1, n_in, cost, size, budget


@inner_kernel
def _propagate(problem: Arrays, columns: Block, status: AnyArray) -> bool:
    """Under Disjoint, put out the sets that overlap one that is in. Returns False if two that are in do."""
    for element in range(len(columns.starts) - 1 if problem.disjoint else 0):
        n_in, first, end = 0, columns.starts[element], columns.starts[element + 1]
        for entry in range(first, end if problem.elements[MASS, element] > 0 else first):
            n_in += status[columns.elements[entry]] == IN
        if n_in > 1:
            return False
        for entry in range(first, end if n_in else first):
            if status[columns.elements[entry]] == FREE:
                status[columns.elements[entry]] = OUT
    return True


@inner_kernel
def _sum_levels(problem: Arrays) -> tuple[float, float, float, float]:
    """Bring the levels into range. Returns their trimmed sum, its size, the cut and the share kept there."""
    elements = problem.elements
    for element in range(elements.shape[1]):
        level = max(elements[LEVEL, element], elements[BASE, element])
        elements[LEVEL, element] = min(level, elements[CEILING, element])
    _, total, cut = trimmed_sum(elements[LEVEL], elements[MASS], problem.outliers, problem.scratch)
    size, below, at_cut = 0.0, 0.0, 0.0
    for element in range(elements.shape[1]):
        level, mass = elements[LEVEL, element], elements[MASS, element]
        elements[RAISED, element] = max(level, cut) if mass > 0 else np.inf
        size += mass * abs(max(level, cut)) if mass > 0 else 0.0
        below, at_cut = below + mass * (level < cut), at_cut + mass * (level == cut)
    return total, size, cut, 1 - (problem.outliers - below) / at_cut if at_cut > 0 else 1.0


@inner_kernel
def _sum_gains(problem: Arrays, space: Selection, columns: Block, n_free: int) -> int:
    gross, work = problem.sets[GROSS_GAIN], 0
    for place in range(n_free):
        gross[np.uint64(problem.free[place])] = 0.0
    for element in range(problem.elements.shape[1]):
        level, mass = problem.elements[RAISED, element], problem.elements[MASS, element]
        first, end = np.uint64(columns.starts[element]), np.uint64(columns.starts[element + 1])
        entry = first
        while entry < end and columns.weights[entry] > level:
            gross[columns.elements[entry]] += mass * (columns.weights[entry] - level)
            entry += np.uint64(1)
        work += as_int(entry - first)
    for place in range(n_free):
        index = np.uint64(problem.free[place])
        cost = problem.sets[COST, index]
        space.gains[place] = gross[index] - cost + problem.rounding * (gross[index] + abs(cost))
    return work


@inner_kernel
def _remember(problem: Arrays, space: Selection, best_level: Floats, n_free: int, n_in: int) -> int:
    for element in range(len(best_level)):
        if problem.elements[LEVEL, element] > -np.inf:
            best_level[element] = problem.elements[LEVEL, element]
    for place in range(n_free):
        problem.sets[NET_GAIN, problem.free[place]] = space.net_gains[place]
    for pick in range(space.n_picks[WITHIN]):
        problem.candidate[n_in + pick] = problem.free[space.picks[WITHIN, pick]]
    return int(n_in + space.n_picks[WITHIN])


@inner_kernel
def _find_slope(
    problem: Arrays,
    space: Selection,
    usage: Floats,
    n_free: int,
    cut: float,
    cut_share: float,
    over_share: float,
) -> int:
    """Per element, the share of it that is kept less the number of picked sets that exceed its level."""
    elements, rows, work = problem.elements, problem.rows, 0
    for element in range(elements.shape[1]):
        level = elements[LEVEL, element]
        elements[SLOPE, element] = 1.0 if level > cut else cut_share if level == cut else 0.0
    for place in range(n_free):
        usage[np.uint64(problem.free[place])] *= _LONG_MEMORY
    for which in range(OVER, WITHIN + 1):
        share = over_share if which == OVER else 1 - over_share
        for pick in range(space.n_picks[which]):
            index = problem.free[space.picks[which, pick]]
            usage[index] += (1 - _LONG_MEMORY) * share
            work += rows.starts[index + 1] - rows.starts[index]
            for entry in range(np.uint64(rows.starts[index]), np.uint64(rows.starts[index + 1])):
                member = rows.elements[entry]
                elements[SLOPE, member] -= share * (rows.weights[entry] > elements[RAISED, member])
    return work


@inner_kernel
def _move_levels(problem: Arrays, momentum: Floats, drop: float) -> bool:
    """Step so that the bound would fall by about `drop` if it were linear. Returns False at an optimum.

    An element moves in proportion to its distance from its ceiling, and less the more its slope swings, so
    that dense and sparse regions converge together.
    """
    elements, size = problem.elements, problem.elements.shape[1]
    mean_depth, norm, slope_norm = 0.0, 0.0, 0.0
    for element in range(size):
        depth = elements[CEILING, element] - elements[RAISED, element]
        elements[SCALE, element] = depth if depth > 0 else 0.0
        mean_depth += elements[SCALE, element] / size
    for element in range(size):
        level = elements[LEVEL, element]
        most = 0.0 if level <= elements[BASE, element] else np.inf
        least = 0.0 if level >= elements[CEILING, element] else -np.inf
        slope = elements[SLOPE, element]
        heading = max(min(_MEMORY * momentum[HEADING, element] + (1 - _MEMORY) * slope, most), least)
        unrest = _LONG_MEMORY * momentum[UNREST, element] + (1 - _LONG_MEMORY) * slope * slope
        scale = (elements[SCALE, element] / mean_depth + 0.3 if mean_depth > 0 else 1.0) / np.sqrt(
            unrest + 0.3
        )
        momentum[HEADING, element], momentum[UNREST, element], elements[SCALE, element] = (
            heading,
            unrest,
            scale,
        )
        squared_slope = elements[MASS, element] * min(slope, most) ** 2
        norm += scale * (
            _MEMORY * elements[MASS, element] * heading * heading + (1 - _MEMORY) * squared_slope
        )
        slope_norm += squared_slope
    if slope_norm == 0:
        return False
    for element in range(size):
        elements[LEVEL, element] -= drop / norm * elements[SCALE, element] * momentum[HEADING, element]
    return True


@inner_kernel
def _fix_sets(
    problem: Arrays, status: AnyArray, n_free: int, bound: float, leave: float, enter: float, cutoff: float
) -> int:
    still_free = 0
    for place in range(n_free):
        index = problem.free[place]
        gain = problem.sets[NET_GAIN, index]
        problem.sets[IF_IN, index] = bound + min(gain - leave, 0.0)
        if problem.sets[IF_IN, index] <= cutoff:
            status[index] = OUT
        elif bound - max(gain - enter, 0.0) <= cutoff:
            status[index] = IN
        else:
            still_free += 1
    return still_free


@inner_kernel
def _utility(problem: Arrays, size: int, n_in: int) -> float:
    """The utility of the candidate on the working set; -inf if it leaves elements unserved."""
    elements, rows, cost = problem.elements, problem.rows, 0.0
    for element in range(elements.shape[1]):
        elements[SLOPE, element] = elements[BASE, element]
    for place in range(size):
        index = problem.candidate[place]
        cost += problem.sets[COST, index]
        for entry in range(rows.starts[index], rows.starts[index + 1 if place >= n_in else index]):
            member = rows.elements[entry]
            elements[SLOPE, member] = max(elements[SLOPE, member], rows.weights[entry])
    unserved, total, _ = trimmed_sum(elements[SLOPE], elements[MASS], problem.outliers, problem.scratch)
    return total - cost if unserved == 0 else -np.inf
