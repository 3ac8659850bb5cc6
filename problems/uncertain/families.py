"""The form of one column's distributions, apart from their means and standard deviations.

A value is its mean plus its standard deviation times a standard score drawn from its family, so changing
a column's units never touches the family.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from attrs import evolve, frozen

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import starts_of


class Family(ABC):
    """The standard scores of a column. Methods answer with an entry per object, or one for all of them."""

    name: str

    @property
    def is_discrete(self) -> bool:
        return self.name in ("binom", "readings")

    @abstractmethod
    def take(self, rows: Indices) -> "Family": ...

    @abstractmethod
    def span(self, tail: float) -> tuple[Floats, Floats]:
        """Scores with at most `tail` of the mass below the first, and as much above the second."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: tuple[int, int]) -> Floats:
        """Scores as draws x objects."""

    @abstractmethod
    def masses(self, edges: Floats, mean: Floats, std: Floats) -> Floats:
        """Objects x bins. A bin ends at its edge, which it includes; the last has no end."""


@frozen(eq=False)
class Parametric(Family):
    """The distribution `name` of scipy.stats, with an array for each of its shape parameters."""

    name: str
    parameters: tuple[Floats, ...] = ()

    def take(self, rows: Indices) -> Family:
        return evolve(self, parameters=tuple(values[rows] for values in self.parameters))

    def span(self, tail: float) -> tuple[Floats, Floats]:
        law = self._law()
        low, high = law.support()
        if tail > 0:
            low, high = law.ppf(tail), law.isf(tail)
        return (low - law.mean()) / law.std(), (high - law.mean()) / law.std()

    def draw(self, rng: np.random.Generator, size: tuple[int, int]) -> Floats:
        law = self._law()
        return np.asarray((law.rvs(size, random_state=rng) - law.mean()) / law.std())

    def masses(self, edges: Floats, mean: Floats, std: Floats) -> Floats:
        law, offsets = self._law(), edges[:, None] - mean
        scores = np.divide(offsets, std, out=np.where(offsets < 0, -np.inf, np.inf), where=std > 0)
        below = law.cdf(law.mean() + law.std() * scores).T
        return np.asarray(np.maximum(np.diff(below, prepend=0.0, append=1.0), 0.0))

    def _law(self) -> Any:
        from scipy import stats

        parameters = self.parameters
        if self.name == "binom":
            parameters = (parameters[0].astype(np.int64), parameters[1])
        return getattr(stats, self.name)(*parameters)


@frozen(eq=False)
class Readings(Family):
    """Equally likely scores: object i has `scores[starts[i]:starts[i + 1]]`, and at least one."""

    starts: Indices
    scores: Floats
    name: str = "readings"

    def take(self, rows: Indices) -> Family:
        counts = np.diff(self.starts)[rows]
        starts = starts_of(counts)
        shifts = np.repeat(self.starts[rows] - starts[:-1], counts)
        return Readings(starts, self.scores[np.arange(starts[-1]) + shifts])

    def span(self, tail: float) -> tuple[Floats, Floats]:
        firsts = self.starts[:-1]
        return np.minimum.reduceat(self.scores, firsts), np.maximum.reduceat(self.scores, firsts)

    def draw(self, rng: np.random.Generator, size: tuple[int, int]) -> Floats:
        return self.scores[rng.integers(self.starts[:-1], self.starts[1:], size)]

    def masses(self, edges: Floats, mean: Floats, std: Floats) -> Floats:
        counts, n_bins = np.diff(self.starts), len(edges) + 1
        owners = np.repeat(np.arange(len(counts)), counts)
        bins = np.searchsorted(edges, mean[owners] + std[owners] * self.scores)
        totals = np.bincount(owners * n_bins + bins, minlength=len(counts) * n_bins)
        return np.asarray(totals.reshape(-1, n_bins) / counts[:, None])


NORMAL = Parametric("norm")
UNIFORM = Parametric("uniform")
