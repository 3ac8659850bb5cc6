import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from pwsc.core import euclidean
from pwsc.core.dense_filter import dense_entries_above
from pwsc.core.point_system import PointSystem
from pwsc.core.trimming import trimmed_sum

AWKWARD = {
    "plain": lambda points: points,
    "float32": lambda points: points.astype(np.float32),
    "shifted": lambda points: points + 1e9,
    "tiny": lambda points: points * 1e-30,
    "two far groups": lambda points: points + 1e8 * (np.arange(len(points))[:, None] % 2),
    "wild rows": lambda points: points * np.where(np.arange(len(points))[:, None] < 3, 1e40, 1),
    "mostly equal": lambda points: points * (np.arange(len(points))[:, None] < 9) * 1e-25,
}


def as_dense(block, n_elements):
    dense = np.full((block.n_rows, n_elements), -np.inf)
    dense[block.row_of_entry(), block.elements] = block.weights
    return dense


@pytest.mark.parametrize("n_columns", [1, 2, 3, 5])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock"])
@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_the_entries_above_a_level_are_exact(change, metric, n_columns, monkeypatch):
    monkeypatch.setattr(euclidean, "_LEAST_TILED_POINTS", 100)
    rng = np.random.default_rng(0)
    points = change(rng.normal(size=(150, n_columns)))
    weights = -cdist(points, points, metric)
    level = weights[rng.integers(150, size=150), np.arange(150)] * (1 + 1e-6)
    level[::7], level[1::2] = -np.inf, np.inf
    found = as_dense(PointSystem(points, metric=metric).entries_above(level, np.arange(150)), 150)
    np.testing.assert_allclose(found, np.where(weights > level, weights, -np.inf), rtol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock"])
@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_the_approximate_twin_is_close_wherever_the_data_lies(change, metric):
    points = change(np.random.default_rng(1).normal(size=(150, 5)))
    twin, exact = PointSystem(points, metric=metric).approximate(), cdist(points, points, metric)
    np.testing.assert_allclose(twin.distances(np.arange(150)), exact, rtol=1e-2)


def test_haversine_takes_degrees_and_gives_kilometres():
    places = np.random.default_rng(2).uniform([-90, -180], [90, 180], (70, 2))
    found = PointSystem(places, metric="haversine").distances(np.arange(70))
    np.testing.assert_allclose(found, 6371.0088 * haversine_distances(np.radians(places)), atol=1e-6)


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_a_float32_matrix_is_compared_with_a_float64_level_exactly(sign):
    rng = np.random.default_rng(3)
    matrix = rng.choice([0, 0.1, 0.3, -0.7, 1e-40], (9, 200)).astype(np.float32)
    level = sign * matrix[0].astype(float) + rng.choice([-1e-12, -1e-60, 0, 1e-60, 1e-12], 200)
    weights = sign * matrix.astype(float)
    found = as_dense(dense_entries_above(matrix, sign, level, np.arange(9)), 200)
    np.testing.assert_array_equal(found, np.where(weights > level, weights, -np.inf))


@pytest.mark.parametrize("seed", range(20))
def test_trimming_weights_equals_trimming_repeats(seed):
    rng = np.random.default_rng(seed)
    values, counts = rng.integers(-5, 5, 40).astype(float), rng.integers(0, 4, 40)
    outliers = int(rng.integers(counts.sum()))
    total = trimmed_sum(values, counts.astype(float), float(outliers), np.empty((2, 40)))[1]
    assert total == np.sort(np.repeat(values, counts))[outliers:].sum()
