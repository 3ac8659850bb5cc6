"""Trimmed Lloyd steps (k-means--): assign, leave out the worst, move each centre to the mean of its rows."""

from collections.abc import Callable

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, read_only
from pwsc.core.compiled import summing_kernel
from pwsc.estimators.assignment import Assigned, Assignment
from pwsc.estimators.nearest_mean import nearest_mean
from pwsc.estimators.partitions import Part, Partitions


def refine(
    data: Partitions,
    centres: Floats,
    outliers: float,
    max_steps: int,
    tolerance: float,
    should_stop: Callable[[float], bool],
) -> tuple[Assignment, int]:
    """Step until one gains less than `tolerance` of the cost. Gives the last assignment and the steps taken.

    `should_stop` is told the cost after each step.
    """
    previous, n_steps = np.inf, 0
    while True:
        assignment = Assignment(data, centres, nearest_mean, outliers)
        copies = [centres] * len(data.parts)
        pulls, weights, costs = zip(
            *data.map(_pull, data.parts, assignment.assigned, assignment.shares, copies), strict=True
        )
        cost, pull, weight = sum(costs), np.sum(pulls, axis=0), np.sum(weights, axis=0)[:, None]
        moves = pull / np.where(weight > 0, weight, 1.0)
        # What the last step gained, or what moving the centres would gain now: either may end the search.
        gain = min(previous - cost, (moves * pull).sum()) if n_steps else np.inf
        if should_stop(cost) or n_steps == max_steps or not gain > tolerance * cost:
            return assignment, n_steps
        previous, centres, n_steps = cost, centres + moves, n_steps + 1
        del assignment  # Or two would be in memory at once.


def _pull(part: Part, assigned: Assigned, outliers: float, centres: Floats) -> tuple[Floats, Floats, float]:
    """Per centre the weighted offsets and the weight of its kept rows, and their total cost."""
    pulls, weights = np.zeros(centres.shape), np.zeros(len(centres))
    kept, labels, costs = map(read_only, (assigned.kept(outliers)[0], assigned.labels, assigned.costs))
    cost = _add_offsets(read_only(part.points), kept, labels, costs, read_only(centres), pulls, weights)
    return pulls, weights, cost


@summing_kernel
def _add_offsets(
    points: AnyArray,
    kept: Floats,
    labels: AnyArray,
    costs: Floats,
    centres: Floats,
    pulls: Floats,
    weights: Floats,
) -> float:
    total = 0.0
    for row in range(len(points)):
        weight, label = kept[row], labels[row]
        if weight > 0:
            weights[label] += weight
            total += weight * costs[row]
            for column in range(points.shape[1]):
                pulls[label, column] += weight * (points[row, column] - centres[label, column])
    return total
