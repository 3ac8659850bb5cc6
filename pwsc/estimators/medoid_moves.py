"""Improving medoids that were found on a summary, partition by partition.

Each row is first tried on the summary's members of its cluster. The best few per cluster are then tried on
all of its members, and the best of those becomes its medoid.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from pwsc.core.arrays import AnyArray, Flags, Floats, Indices
from pwsc.core.block import starts_of
from pwsc.core.trimming import kept_weights
from pwsc.estimators.assignment import Assigned, Assignment
from pwsc.estimators.clock import Clock
from pwsc.estimators.partitions import Part

Distances: TypeAlias = Callable[[Any, Any], Floats]

_SHORTLIST = 12
_ROWS_TRIED = 250_000
_MEMBERS_TRIED_ON = 256
_TOLERANCE = 2e-3
# A round cannot be cut short, so it starts only if there is time for this many passes over the rows.
_PASSES_PER_ROUND = 2


def refine_medoids(
    assignment: Assignment,
    rows: Indices,
    is_fixed: Flags,
    summary: Part,
    distances: Distances,
    max_rounds: int,
    clock: Clock,
    seconds_per_pass: float,
) -> tuple[Indices, Assignment, int]:
    """The medoids' row numbers, the assignment to them, and the number of rounds."""
    data, cost, rounds = assignment.data, assignment.cost_and_threshold()[0], 0
    while (
        rounds < max_rounds
        and not clock.is_up(cost)
        and clock.seconds_left() > _PASSES_PER_ROUND * seconds_per_pass
    ):
        rounds += 1
        shortlist = _shortlist(assignment, rows, summary, distances)
        shortlist[is_fixed] = rows[is_fixed, None]
        points = data.take(shortlist.ravel())
        total = partial(_total_costs, distances, points, shortlist.shape[1])
        best = np.sum(data.map(total, data.parts, assignment.assigned, assignment.shares), axis=0).argmin(
            axis=1
        )
        places = np.arange(len(rows)) * shortlist.shape[1] + best
        if not best.any() or len(np.unique(shortlist.flat[places])) < len(rows):
            break
        moved, before = Assignment(data, points[places], assignment.nearest, assignment.outliers), cost
        cost = moved.cost_and_threshold()[0]
        if cost < before:
            rows, assignment = shortlist.flat[places], moved
        if cost >= before * (1 - _TOLERANCE):
            break
    return rows, assignment, max(rounds, 1)


def _shortlist(assignment: Assignment, rows: Indices, summary: Part, distances: Distances) -> Indices:
    """A line per cluster: its medoid, then the rows that serve its part of the summary best."""
    data = assignment.data
    labels, costs = assignment.nearest(summary.points, assignment.centres)
    weights = kept_weights(-costs, summary.weights, assignment.outliers)[0]
    members = []
    for group in _groups(np.where(weights > 0, labels, -1), len(rows)):
        some = group[:: 1 + len(group) // _MEMBERS_TRIED_ON]
        members.append((summary.points[some], weights[some]))
    rate = partial(_rate_rows, distances, members, min(1.0, _ROWS_TRIED / data.n_rows))
    found, scores = np.concatenate(data.map(rate, data.parts, assignment.assigned), axis=2)
    best = np.argsort(scores, axis=1, kind="stable")[:, :_SHORTLIST]
    found = np.where(np.isfinite(scores), found, rows[:, None]).astype(np.int64)
    return np.column_stack([rows, np.take_along_axis(found, best, axis=1)])


def _rate_rows(
    distances: Distances, members: list[tuple[Any, Floats]], share: float, part: Part, assigned: Assigned
) -> Floats:
    """Per cluster, the row numbers and scores of the best among the `share` of rows nearest its medoid."""
    best = np.full((2, len(members), _SHORTLIST), np.inf)
    for cluster, group in enumerate(_groups(np.where(part.weights > 0, assigned.labels, -1), len(members))):
        points, weights = members[cluster]
        if len(group) and len(weights):
            group = group[np.argsort(assigned.costs[group], kind="stable")[: 1 + int(share * len(group))]]
            scores = weights @ distances(points, part.points[group])
            leaders = np.argsort(scores, kind="stable")[:_SHORTLIST]
            best[:, cluster, : len(leaders)] = group[leaders] + part.start, scores[leaders]
    return best


def _total_costs(
    distances: Distances, candidates: Any, per_cluster: int, part: Part, assigned: Assigned, outliers: float
) -> Floats:
    totals, kept = np.zeros((candidates.shape[0] // per_cluster, per_cluster)), assigned.kept(outliers)[0]
    for cluster, group in enumerate(_groups(np.where(kept > 0, assigned.labels, -1), len(totals))):
        own = candidates[cluster * per_cluster : (cluster + 1) * per_cluster]
        if len(group):
            totals[cluster] = kept[group] @ distances(part.points[group], own)
    return totals


def _groups(labels: AnyArray, n_groups: int) -> list[Indices]:
    """The positions of each label from 0 on."""
    return np.split(
        np.argsort(labels, kind="stable"), starts_of(np.bincount(labels + 1, minlength=n_groups + 1))[1:-1]
    )[1:]
