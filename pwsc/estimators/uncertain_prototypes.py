"""The published linkage of U-AHC: clusters are as far apart as their mixture prototypes."""

import numpy as np

from pwsc.core.arrays import AnyArray, Floats
from pwsc.core.threads import slices
from pwsc.problems.uncertain.distances import compound
from pwsc.problems.uncertain.objects import UncertainObjects
from pwsc.problems.uncertain.overlap import Column, root_masses

_CELLS_PER_CHUNK = 1_000_000


class Prototypes:
    """The mixtures of the clusters, which fill the first `count` places. Arrays are columns x places.

    Attributes:
        roots: For each column, the square roots of the masses in its bins.
    """

    def __init__(self, objects: UncertainObjects, multivariate: bool) -> None:
        self.count, self.multivariate = len(objects), multivariate
        self.sizes = np.ones(self.count)
        self.mean, self.variance = objects.mean.T.copy(), objects.variance.T.copy()
        self.roots = [
            _single(root_masses([Column.of(objects, column)])[0]) for column in range(len(self.mean))
        ]

    def distances(self, places: slice) -> Floats:
        """From the clusters at `places` to all."""
        live = slice(self.count)
        overlap = np.minimum(np.array([roots[places] @ roots[live].T for roots in self.roots], np.float64), 1)
        separation = (self.mean[:, places, None] - self.mean[:, None, live]) ** 2
        separation += (self.variance[:, places, None] + self.variance[:, None, live]) / 3
        if self.multivariate:
            return compound(overlap.prod(axis=0), separation.sum(axis=0))
        return np.asarray(np.sqrt((compound(overlap, separation) ** 2).mean(axis=0)))

    def merge(self, kept: int, freed: int) -> None:
        """Mix two clusters into the first one's place, and move the last cluster into the second's."""
        pair = [kept, freed]
        shares = self.sizes[pair] / self.sizes[pair].sum()
        between = shares.prod() * (self.mean[:, kept] - self.mean[:, freed]) ** 2
        self.variance[:, kept] = self.variance[:, pair] @ shares + between
        self.mean[:, kept] = self.mean[:, pair] @ shares
        self.sizes[kept] += self.sizes[freed]
        for roots in self.roots:
            roots[kept] = np.sqrt(shares @ roots[pair] ** 2)
        self.count -= 1
        for values in (self.sizes, self.mean.T, self.variance.T, *self.roots):
            values[freed] = values[self.count]


def prototype_linkage(objects: UncertainObjects, multivariate: bool) -> Floats:
    """The merges, in scipy's form.

    A merged prototype can be nearer to a cluster than both its parts were, which rules out neighbour
    chains. Each cluster keeps a lower bound on its least distance, checked only when it is the lowest.
    """
    prototypes, size = Prototypes(objects, multivariate), len(objects)
    table = np.empty((size, size))
    for rows in slices(size, 1 + _CELLS_PER_CHUNK // objects.mean.size):
        table[rows] = prototypes.distances(rows)
    np.fill_diagonal(table, np.inf)
    lowest, nodes, merges = table.min(axis=1), np.arange(size), np.empty((size - 1, 4))
    for step in range(size - 1):
        last = prototypes.count - 1
        (kept, freed), height = _nearest_pair(table[: last + 1, : last + 1], lowest[: last + 1])
        merges[step] = *sorted(nodes[[kept, freed]]), height, prototypes.sizes[[kept, freed]].sum()
        prototypes.merge(kept, freed)
        nodes[kept], nodes[freed], lowest[freed] = size + step, nodes[last], lowest[last]
        table[freed, :last], table[:last, freed] = table[last, :last], table[:last, last]
        distances = prototypes.distances(slice(kept, kept + 1))[0]
        table[freed, freed] = distances[kept] = np.inf
        table[kept, :last] = table[:last, kept] = distances
        lowest[:last] = np.minimum(lowest[:last], distances)
        lowest[kept] = distances.min()
    return merges


def _nearest_pair(table: Floats, lowest: Floats) -> tuple[list[int], float]:
    while True:
        place = int(lowest.argmin())
        other = int(table[place].argmin())
        if table[place, other] <= lowest[place]:
            return sorted((place, other)), table[place, other]
        lowest[place] = table[place, other]


def _single(roots: Floats) -> AnyArray:
    """float32, without the far tails, whose products would be subnormal and so very slow."""
    return np.where(roots > 1e-8, roots, 0.0).astype(np.float32)
