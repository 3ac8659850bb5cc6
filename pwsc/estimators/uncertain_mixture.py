"""Refining centres into the most likely clusters, by expectation-maximisation on the kept objects."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
from attrs import evolve, frozen

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.threads import parallel_map, slices
from pwsc.core.trimming import kept_weights
from pwsc.problems.uncertain.likelihood import QuadraticCosts, likelihood_costs
from pwsc.problems.uncertain.objects import UncertainObjects
from pwsc.problems.uncertain.scales import scored_variance

Output = TypeVar("Output")

_CELLS_PER_CHUNK = 200_000
_TOLERANCE = 1e-4
_NEGLIGIBLE_COST = 100.0
_TINY = 1e-12


class Mixture(NamedTuple):
    """Normal clusters, in units of each column's overall spread."""

    centres: Floats
    shares: Floats
    spread: Floats
    """The standard deviation per column that all clusters have."""

    def costs(self, objects: UncertainObjects) -> QuadraticCosts:
        return likelihood_costs(objects, self.spread, np.ones(len(self.spread)))

    def explain(self, costs: QuadraticCosts) -> tuple[Indices, Floats, Floats]:
        """Each object's likeliest cluster, its cost under them all, and clusters x objects memberships."""
        table = costs.at(self.centres)
        # The costs leave out the spread's own term, which matters when spreads are compared.
        table += 2 * (np.log(self.spread).sum() - np.log(self.shares))[:, None]
        labels, lowest = table.argmin(axis=0), table.min(axis=0)
        excess = table - lowest
        memberships = np.exp(-0.5 * np.minimum(excess, _NEGLIGIBLE_COST))
        memberships *= excess < _NEGLIGIBLE_COST
        total = memberships.sum(axis=0)
        return labels, lowest - 2 * np.log(total), memberships / total

    def assign(self, objects: UncertainObjects) -> tuple[Indices, Floats]:
        pieces = self.by_chunk(objects, lambda costs, _: self.explain(costs)[:2])
        labels, costs = zip(*pieces, strict=True)
        return np.concatenate(labels), np.concatenate(costs)

    def by_chunk(
        self, objects: UncertainObjects, work: Callable[[QuadraticCosts, slice], Output]
    ) -> list[Output]:
        n_clusters, n_columns = self.centres.shape
        width = max(n_clusters, n_columns if objects.correlation is None else n_columns**2)
        chunks = slices(len(objects), 1 + _CELLS_PER_CHUNK // width)
        return parallel_map(
            lambda rows: work(self.costs(objects[rows] if chunks[1:] else objects), rows), chunks
        )


class Fit(NamedTuple):
    mixture: Mixture
    labels: Indices
    costs: Floats
    kept: Floats
    """The weight that each object keeps."""
    dropped: Flags

    @property
    def cost(self) -> float:
        return float(self.kept @ self.costs)

    @property
    def n_used(self) -> int:
        return int(np.count_nonzero(np.bincount(self.labels[~self.dropped])))


@frozen(eq=False)
class Refiner:
    """Fits mixtures to weighted objects, leaving out the `outliers` of weight that are explained worst.

    Attributes:
        narrowest: The least spread per column. Without it, a column with a few exact values, such as a
            flag, would be infinitely likely and so decide alone.
        has_one_spread: Whether all columns must have the same.
    """

    objects: UncertainObjects
    weights: Floats
    outliers: float
    narrowest: Floats
    has_one_spread: bool

    @property
    def outlier_share(self) -> float:
        return float(self.outliers / self.weights.sum())

    def on(self, rows: Indices, weights: Floats) -> "Refiner":
        return evolve(self, objects=self.objects[rows], weights=weights)

    def fit(self, mixture: Mixture) -> Fit:
        labels, costs = mixture.assign(self.objects)
        return Fit(mixture, labels, costs, *kept_weights(-costs, self.weights, self.outliers))

    def refine(self, start: Mixture, max_iter: int, should_stop: Callable[[], bool]) -> Fit:
        """Step until the cost settles, or a cluster would lose its last member."""
        best = self.fit(start)
        for _ in range(max_iter):
            if should_stop():
                break
            fit = self.fit(self.step(best))
            gain = best.cost - fit.cost
            if not gain > 0 or fit.n_used < best.n_used:
                break
            best = fit
            if gain < _TOLERANCE * fit.kept.sum():
                break
        return best

    def step(self, fit: Fit) -> Mixture:
        """Centres become precision-weighted means, and the spread takes a Fisher scoring step."""
        mixture, rows = fit.mixture, np.flatnonzero(fit.kept)
        objects, weights = self.objects[rows] if self.outliers else self.objects, fit.kept[rows]
        pieces = mixture.by_chunk(objects, lambda costs, part: _sums(mixture, costs, weights[part]))
        mass, stiffness, pulls, excess, information = (
            np.sum(terms, axis=0) for terms in zip(*pieces, strict=True)
        )
        shift = _solved(stiffness, pulls, mixture.spread)
        if self.has_one_spread:
            excess, information = excess.sum(), information.sum()
        variance = scored_variance(mixture.spread**2, excess, np.maximum(information, _TINY))
        narrowest = self.narrowest.min() if self.has_one_spread else self.narrowest
        spread = np.minimum(np.maximum(np.sqrt(variance), narrowest), 1.0)
        return Mixture(mixture.centres + shift, np.maximum(mass / mass.sum(), _TINY), spread)


def _sums(mixture: Mixture, costs: QuadraticCosts, weights: Floats) -> tuple[Floats, ...]:
    shares = mixture.explain(costs)[2] * weights
    pulls, squares = costs.pulls(mixture.centres, shares)
    diagonals = costs.precisions[:, 0] if costs.is_diagonal else np.diagonal(costs.precisions).T
    stiffness = np.tensordot(shares, costs.precisions, (1, 2))
    information = (costs.precisions**2).sum(axis=1) @ weights
    return shares.sum(axis=1), stiffness, pulls, squares.sum(axis=0) - diagonals @ weights, information


def _solved(stiffness: Floats, pulls: Floats, spread: Floats) -> Floats:
    """The ridge holds a centre still in a column that none of its members knows."""
    ridge = _TINY / spread**2
    if stiffness.shape[2] == 1:
        return np.asarray(pulls / (stiffness[:, :, 0] + ridge))
    return np.asarray(np.linalg.solve(stiffness + np.diag(ridge), pulls[:, :, None])[:, :, 0], np.float64)
