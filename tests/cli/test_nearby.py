import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

from pwsc.cli.nearby import places_within
from pwsc.core.point_system import PointSystem


@pytest.mark.parametrize(("metric", "radius"), [("euclidean", 0), ("euclidean", 5), ("haversine", 900)])
def test_the_bands_miss_no_pair(metric, radius):
    points = np.random.default_rng(0).integers([-90, -180], [91, 181], (1300, 2)).astype(float)
    if metric == "haversine":
        distances = 6371.0088 * pairwise_distances(np.radians(points), metric=metric)
    else:
        distances = np.linalg.norm(points[:, None] - points, axis=2)
    table = places_within(PointSystem(points, metric=metric), radius).table
    found = np.zeros(distances.shape, bool)
    found[np.repeat(np.arange(len(points)), np.diff(table.starts)), table.elements] = True
    assert np.array_equal(found, distances <= radius)
