"""Reachability between uncertain objects, estimated from possible worlds: one draw of every object each."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from pwsc.core.arrays import Floats, whole_number
from pwsc.core.compiled import kernel
from pwsc.core.memory import require_memory
from pwsc.core.threads import parallel_map, slices
from pwsc.estimators.conventions import seed_from
from pwsc.problems.uncertain.objects import UncertainObjects

_CELLS_PER_CHUNK = 250_000


class Worlds:
    """`core` is objects x worlds: the radius that holds `min_samples` objects there, its own among them."""

    def __init__(self, objects: UncertainObjects, n_worlds: int, min_samples: int, random_state: Any) -> None:
        size = len(objects)
        require_memory(
            28 * size**2, f"reachability among {size:,} objects", "use UncertainClustering, or a sample"
        )
        draws = objects.sample(whole_number(n_worlds, "n_worlds"), seed_from(random_state))
        self._points = np.array(draws.transpose(1, 2, 0), order="C")
        self.core = np.full((size, n_worlds), np.inf)
        if whole_number(min_samples, "min_samples") <= size:
            for world, points in enumerate(draws):
                self.core[:, world] = _core_distances(points, min_samples)

    def mean_reachability(self) -> Floats:
        """From each object to each other: the larger of its core distance and their distance, on average."""
        return self._table(lambda distances, core: np.maximum(distances, core, out=distances).mean(axis=2))

    def reach_thresholds(self) -> Floats:
        """From each object q to each p: the least ε at which P(distance <= ε) · P(q is a core) > 1/2."""
        n_worlds = self.core.shape[1]
        near = np.arange(n_worlds // 2, n_worlds)
        # With i + 1 worlds in which the pair is near, q must be a core in one more than this many.
        cores = n_worlds**2 // (2 * (near + 1))

        def thresholds(distances: Floats, core: Floats) -> Floats:
            distances.sort(axis=2)
            return np.asarray(np.maximum(distances[..., near[0] :], np.sort(core)[..., cores]).min(axis=2))

        return self._table(thresholds)

    def _table(self, reduce: Callable[[Floats, Floats], Floats]) -> Floats:
        size, n_worlds = self.core.shape
        table = np.empty((size, size))

        def fill(rows: slice) -> None:
            squares = np.zeros((rows.stop - rows.start, size, n_worlds))
            _add_squares(self._points[rows], self._points, squares)
            table[rows] = reduce(np.sqrt(squares, out=squares), self.core[rows, None])

        parallel_map(fill, slices(size, 1 + _CELLS_PER_CHUNK // self.core.size))
        return table


def _core_distances(points: Floats, min_samples: int) -> Floats:
    farthest = NearestNeighbors(n_neighbors=min_samples).fit(points).kneighbors(points)[1][:, -1]
    return np.asarray(np.linalg.norm(points - points[farthest], axis=1))


@kernel
def _add_squares(origins: Floats, points: Floats, squares: Floats) -> None:
    for point in range(len(points)):
        for origin in range(len(origins)):
            for column in range(points.shape[1]):
                for world in range(points.shape[2]):
                    offset = origins[origin, column, world] - points[point, column, world]
                    squares[origin, point, world] += offset * offset
