import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import pairwise_distances

import pwsc
from pwsc.core.point_system import PointSystem
from pwsc.core.spanning_tree import best_members, spanning_tree


def is_tree(parents):
    ancestors = np.where(parents < 0, np.arange(len(parents)), parents)
    for _ in range(len(parents).bit_length()):
        ancestors = ancestors[ancestors]
    return (parents < 0).sum() == 1 and (parents[ancestors] < 0).all()


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan", "chebyshev"])
@pytest.mark.parametrize("on_grid", [False, True])
@pytest.mark.parametrize("has_sites", [False, True])
def test_the_tree_of_points_is_as_short_as_scipys(metric, on_grid, has_sites):
    rng = np.random.default_rng(0)
    points = rng.integers(1, 6, (90, 3)) if on_grid else rng.normal(size=(90, 3))
    parents = PointSystem(points, points[:5] + 1 if has_sites else None, metric).tree()
    # To scipy a zero is no edge, and adding one to all lengths keeps the tree.
    lengths = pairwise_distances(points, metric=metric) + 1
    below = np.flatnonzero(parents >= 0)
    assert is_tree(parents)
    assert lengths[below, parents[below]].sum() == pytest.approx(minimum_spanning_tree(lengths).sum())


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_one_point_is_a_tree(metric):
    assert PointSystem([[1.0, 2.0]], metric=metric).tree().tolist() == [-1]


def test_a_derived_tree_follows_the_sets_and_chains_what_they_leave_apart():
    sets = [{0: 1.0, 1: 5.0, 2: 2.0}, {3: 1.0, 4: 2.0}, {}, {5: 1.0, 6: 1.0, 7: 1.0}]
    rows = pwsc.Problem(pwsc.SetSystem.from_sets(sets)).model.rows
    homes = best_members(rows)
    parents = spanning_tree(rows, homes)
    edges = {frozenset(edge) for edge in enumerate(parents.tolist())}
    assert homes.tolist() == [1, 4, 0, 6]
    assert is_tree(parents)
    assert edges >= set(map(frozenset, [(0, 1), (1, 2), (3, 4), (5, 6), (6, 7)]))
