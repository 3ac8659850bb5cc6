import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from pwsc.estimators import assignment, partitions
from pwsc.estimators.assignment import Assignment, nearest_under
from pwsc.estimators.nearest_mean import nearest_mean
from pwsc.estimators.partitions import Partitions
from pwsc.estimators.summary import summarise, uniform_sample


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(partitions, "_ROWS_PER_PART", 700)
    monkeypatch.setattr(assignment, "_COSTS_GATHERED", 20)


@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("has_weights", [False, True])
@pytest.mark.parametrize("outliers", [0, 1, 333, 2400])
def test_the_cut_off_across_parts_is_that_of_one_sorted_list(has_ties, has_weights, outliers):
    rng = np.random.default_rng(0)
    points = rng.integers(4, size=(2500, 1)) * 1.0 if has_ties else np.exp(9 * rng.normal(size=(2500, 1)))
    weights = rng.choice([0.25, 1.0, 3.5], 2500) if has_weights else np.ones(2500)
    costs = points[:, 0] ** 2
    worst_first = np.argsort(-costs, kind="stable")
    kept = np.clip(np.cumsum(weights[worst_first]) - outliers, 0, weights[worst_first])

    found = Assignment(Partitions(points, weights), np.zeros((1, 1)), nearest_mean, outliers)

    assert found.cost_and_threshold()[0] == pytest.approx(kept @ costs[worst_first])
    assert set(np.flatnonzero(found.labels() < 0)) == set(worst_first[kept == 0])


@pytest.mark.parametrize(("n_columns", "k"), [(1, 3), (2, 40), (7, 5), (60, 30)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nearest_mean_is_exact_in_groups_that_lie_far_apart(n_columns, k, dtype):
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(1500, n_columns)) + rng.choice([0, 0, 1e5, 1e12], (1500, 1))).astype(dtype)
    centres = points[:k] + rng.normal(size=(k, n_columns))
    squares = cdist(points, centres, "sqeuclidean")
    labels, costs = nearest_mean(points, centres)
    np.testing.assert_allclose(costs, squares.min(axis=1), rtol=1e-12)
    np.testing.assert_allclose(costs, squares[np.arange(1500), labels], rtol=1e-12)


def test_take_keeps_the_order_and_the_repeats():
    points, rows = np.arange(4000.0).reshape(-1, 2), np.array([1999, 0, 700, 699, 0])
    assert (Partitions(points).take(rows) == points[rows]).all()


def sorted_blobs(rng, sizes):
    return np.repeat(30.0 * np.eye(len(sizes)), sizes, axis=0) + rng.normal(size=(sum(sizes), len(sizes)))


@pytest.mark.parametrize("seed", range(10))
def test_outliers_weigh_no_more_in_the_summary_and_fill_little_of_it(seed):
    rng = np.random.default_rng(seed)
    points = sorted_blobs(rng, [1500, 1500, 1500])
    points[:200] = 1e12 * (rng.normal(size=(200, 3)) if seed % 2 else 1)
    summary = summarise(Partitions(points), 400, 3, nearest_mean, 200, rng)
    is_outlier = summary.rows < 200
    assert (summary.points == points[summary.rows]).all()
    assert summary.weights.sum() == pytest.approx(4500)
    assert summary.weights[is_outlier].sum() == pytest.approx(200)
    assert is_outlier.mean() < 0.25


@pytest.mark.parametrize("layout", [np.array, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_tiny_far_cluster_keeps_its_weight_in_the_summary(metric, layout):
    rng, sizes = np.random.default_rng(0), [2000, 3, 1000]
    summary = summarise(Partitions(layout(sorted_blobs(rng, sizes))), 200, 3, nearest_under(metric), 0, rng)
    weights = np.bincount(np.repeat([0, 1, 2], sizes)[summary.rows], summary.weights)
    np.testing.assert_allclose(weights, sizes)


def test_a_uniform_sample_follows_the_weights():
    weights = np.repeat([0.0, 1.0, 3.0], 1000)
    sample = uniform_sample(Partitions(np.zeros((3000, 1)), weights), 100, np.random.default_rng(0))
    assert np.bincount(sample.rows // 1000).tolist() == [0, 25, 75]
