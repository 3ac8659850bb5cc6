"""Getting free centres out of a local optimum, after Fritzke's breathing k-means.

The best data points are not always the seeds of the best means. So split the costliest clusters, let Lloyd
steps spread all centres, and have the engine choose the k of them that serve best.
"""

from collections.abc import Callable

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.core.point_system import PointSystem
from pwsc.core.problem import Problem
from pwsc.estimators.assignment import Assigned
from pwsc.estimators.lloyd import refine
from pwsc.estimators.nearest_mean import nearest_mean
from pwsc.estimators.partitions import Partitions
from pwsc.estimators.summary import Summary
from pwsc.solvers.local_search import LocalSearch
from pwsc.solving import solve

_DEEPEST_BREATH, _MOST_BREATHS = 5, 20
_PAIRS_IN_ALL_BREATHS = 30_000_000
_STEPS_IN, _STEPS_OUT, _STEPS_IF_APART = 5, 20, 2
_TOLERANCE = 1e-4


def breathe(
    sample: Summary,
    centres: Floats,
    outliers: float,
    rng: np.random.Generator,
    should_stop: Callable[[], bool],
) -> Floats:
    """Centres that cost no more on the sample. A breath that gains nothing makes the next one shallower."""
    data, k = Partitions(sample.points, sample.weights), len(centres)

    def settled(start: Floats, n_steps: int) -> tuple[Floats, float, int]:
        assignment, n_taken = refine(data, start, outliers, n_steps, _TOLERANCE, lambda _: should_stop())
        return assignment.centres, assignment.cost_and_threshold()[0], n_taken

    centres, cost, n_steps = settled(centres, _STEPS_OUT)
    # Centres that settle at once are in clusters that lie apart, where the solver's choice is hard to beat.
    depth = _DEEPEST_BREATH if n_steps > _STEPS_IF_APART else 1
    for _ in range(min(_MOST_BREATHS, _PAIRS_IN_ALL_BREATHS // (k * len(sample.rows)))):
        if depth == 0 or cost == 0 or should_stop():
            break
        more = settled(np.vstack([centres, _offshoots(sample, centres, outliers, depth, rng)]), _STEPS_IN)[0]
        system = PointSystem(sample.points, more, "sqeuclidean")
        problem = Problem(system, k, outliers=outliers, element_weights=sample.weights)
        chosen = solve(problem, LocalSearch(effort=0), start=range(k), certify=False).chosen
        new_centres, new_cost, _ = settled(more[chosen], _STEPS_OUT)
        depth -= new_cost > (1 - _TOLERANCE) * cost
        if new_cost < cost:
            centres, cost = new_centres, new_cost
    return centres


def _offshoots(
    sample: Summary, centres: Floats, outliers: float, count: int, rng: np.random.Generator
) -> Floats:
    """New centres part of the way from a centre to one of its kept rows, drawn by their cost."""
    assigned = Assigned(*nearest_mean(sample.points, centres), sample.weights)
    kept = assigned.kept(outliers)[0]
    costs = kept * np.where(kept > 0, assigned.costs, 0.0)
    rows = rng.choice(len(costs), count, p=costs / costs.sum())
    return np.asarray((centres[assigned.labels[rows]] + sample.points[rows]) / 2)
