from itertools import product

import numpy as np
import pytest

import pwsc
from pwsc.problems import KMeansOutliers
from pwsc.solvers import tree_partition
from pwsc.solvers.tree_layout import lay_out
from pwsc.solvers.tree_partition import TreePartitions
from tests.oracle import Case
from tests.tiny_problems import ListedSystem

OUT, FLOOR, JOIN, TOP = range(4)


def partitions(problem, parents, homes):
    model = problem.model
    dp = TreePartitions(model, lay_out(np.array(parents)), homes, model.floor, int(model.outliers))
    return dp.solve(lambda: False)


def least_cost_by_brute_force(cost, floor_cost, opening, mass, parents, homes, k, z, spare_cost, sets):
    """Every vertex is dropped, left at its floor, joined to its parent's part, or the top of a part."""
    least, n = np.inf, len(parents)
    for roles in product(range(4), repeat=n):
        used = sum(mass[v] for v in range(n) if roles[v] == OUT)
        strays = (v for v in range(n) if roles[v] == JOIN and (parents[v] < 0 or roles[parents[v]] < JOIN))
        if roles.count(TOP) > k or used > z or next(strays, None) is not None:
            continue
        parts = {}
        for vertex in (v for v in range(n) if roles[v] >= JOIN):
            top = vertex
            while roles[top] != TOP:
                top = parents[top]
            parts.setdefault(top, []).append(vertex)
        total = (z - used) * spare_cost + sum(floor_cost[v] for v in range(n) if roles[v] == FLOOR)
        for part in parts.values():
            able = [c for c in sets if homes is None or homes[c] in part]
            total += min((opening[c] + sum(cost[c][v] for v in part) for c in able), default=np.inf)
        least = min(least, total)
    return least


@pytest.mark.parametrize("seed", range(150))
def test_the_dp_equals_brute_force_over_tree_partitions(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n, n_sets = int(rng.integers(1, 7)), int(rng.integers(2, 6))
    monkeypatch.setattr(tree_partition, "COSTS_AT_ONCE", int(rng.choice([8, 1000])))
    names = rng.permutation(n)
    parents = np.full(n, -1)
    parents[names[1:]] = names[rng.integers(np.arange(1, n))]
    is_cost = rng.random() < 0.6
    weights = rng.integers(1, 20, (n_sets, n)) * (-1.0 if is_cost else 1.0)
    is_member = rng.random(weights.shape) < 0.8
    floor = rng.choice([-np.inf, -np.inf, -12.0], n) if is_cost else np.zeros(n)
    opening = rng.integers(0, 8, n_sets) * float(rng.integers(2))
    mass = rng.choice([0, 1, 1, 2, 3], n) if rng.random() < 0.5 else np.ones(n, int)
    z = int(rng.integers(max(1, min(4, mass.sum()))))
    k = None if rng.random() < 0.2 else int(rng.integers(1, n_sets))
    homes = rng.integers(n, size=n_sets) if rng.random() < 0.5 else None
    sets = [{int(e): weights[c, e] for e in np.flatnonzero(is_member[c])} for c in range(n_sets)]
    system = ListedSystem(Case(sets, floor, opening, is_cost))
    problem = pwsc.Problem(system, max_sets=k, outliers=z, element_weights=mass)

    values = np.where(mass > 0, np.maximum(np.where(is_member, weights, -np.inf), floor), 0.0)
    costs = (-values * mass).tolist(), (-np.where(mass > 0, floor, 0.0) * mass).tolist()
    rules = (opening, mass.tolist(), parents.tolist(), homes, k or n, z, max(values.max(), 0.0))
    expected = least_cost_by_brute_force(*costs, *rules, range(n_sets))
    found = partitions(problem, parents, homes)

    assert (found[0].cost if found else np.inf) == expected
    if found:
        assert len(found[0].sets) <= (k or n)
        assert least_cost_by_brute_force(*costs, *rules, set(found[0].sets)) == expected


PATH, ON_A_LINE = [-1, 0, 1, 2, 3, 4, 5], [0, 1, 2, 10, 11, 13, 50]


@pytest.mark.parametrize(
    ("parents", "points", "k", "z", "optimum"),
    [
        ([-1, 0, 0], [0, -1, 1], 1, 0, 2),
        ([-1, 0, 1], [100, 1, 0], 1, 1, 1),
        ([-1, 0, 1, 1, 1, 4, 0], [0, 100, 200, 300, 50, 50, 0], 2, 3, 0),
        ([-1, 0, 0, 0], [100, 0, 1, 50], 2, 1, 2500),
        (PATH, ON_A_LINE, 1, 0, 1816),
        (PATH, ON_A_LINE, 2, 0, 255),
        (PATH, ON_A_LINE, 2, 1, 7),
        (PATH, ON_A_LINE, 3, 1, 3),
    ],
)
def test_anchored_optima_of_known_cases(parents, points, k, z, optimum):
    problem = KMeansOutliers(points, k, outliers=z)
    assert partitions(problem, parents, np.arange(len(points)))[0].cost == optimum
