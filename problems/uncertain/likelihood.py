"""How well a centre explains an object, given the object's errors and the clusters' own spread."""

from typing import Any

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.core.compiled import kernel, summing_kernel
from pwsc.problems.uncertain.objects import UncertainObjects

# So many objects, with a few dozen columns, stay in the cache while every centre passes over them.
_TILE = 512


class QuadraticCosts:
    """Object o costs `constants[o] + dᵀ P d` at a centre that lies d from its mean, with a P of its own.

    Attributes:
        means: Columns x objects; 0 where unknown.
        precisions: P as columns x columns x objects, or its diagonal as columns x 1 x objects.
    """

    def __init__(self, means: Floats, precisions: Floats, constants: Floats) -> None:
        self.means = np.ascontiguousarray(np.where(np.isnan(means), 0.0, means).T)
        self.precisions = np.ascontiguousarray(np.moveaxis(precisions, 0, 2))
        self.constants = constants

    @property
    def is_diagonal(self) -> bool:
        return bool(self.precisions.shape[1] == 1)

    def at(self, centres: Floats) -> Floats:
        """Centres x objects."""
        costs = np.tile(self.constants, (len(centres), 1))
        _add_forms(self.means, self.precisions, np.array(centres, order="C"), costs)
        return costs

    def pulls(self, centres: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Centres x columns: the sums of P d and of its squares, weighted by `shares` (centres x objects)."""
        sums, squares = np.zeros((2, *centres.shape))
        _add_pulls(self.means, self.precisions, np.array(centres, order="C"), shares, sums, squares)
        return sums, squares


def likelihood_costs(objects: UncertainObjects, spread: Floats, overall: Floats) -> QuadraticCosts:
    """Minus twice the log-likelihood at a centre, measured against knowing only the `overall` spread.

    With s for `spread` and S for `overall`, a known value costs (μ - c)²/(σ² + s²) plus the logarithm of
    (1 + σ²/s²)/(1 + σ²/S²). That term is the same at every centre, and without it trimming would keep the
    vaguest objects. An unknown value costs what a hopelessly vague one would: 1 + log(S²/s²).
    """
    known = objects.known
    std = np.where(known, objects.std, 0.0)
    precisions, own_size = _inverse(objects, std / spread)
    constants = own_size - _inverse(objects, std / overall)[1] + ~known @ (1 + 2 * np.log(overall / spread))
    factors = (known / spread)[:, :, None]
    precisions *= factors * (factors if objects.correlation is None else factors.mT)
    return QuadraticCosts(objects.mean, precisions, np.maximum(constants, 0.0))


def _inverse(objects: UncertainObjects, std: Floats) -> tuple[Floats, Any]:
    """The inverse and the log determinant of the identity plus each covariance, for these deviations."""
    if objects.correlation is None:
        variance = 1 + std**2
        return 1 / variance[:, :, None], np.log(variance).sum(axis=1)
    matrices = np.eye(std.shape[1]) + objects.correlation * std[:, :, None] * std[:, None, :]
    return np.asarray(np.linalg.inv(matrices), np.float64), np.linalg.slogdet(matrices)[1]


@kernel
def _add_forms(means: Floats, precisions: Floats, centres: Floats, costs: Floats) -> None:
    n_columns, width, n_objects = precisions.shape
    for start in range(0, n_objects, _TILE):
        end = min(start + _TILE, n_objects)
        for centre in range(len(centres)):
            total = costs[centre, start:end]
            for column in range(n_columns):
                for place in range(width):
                    partner = column if width == 1 else place
                    own, other = means[column, start:end], means[partner, start:end]
                    weights = precisions[column, place, start:end]
                    at_own, at_other = centres[centre, column], centres[centre, partner]
                    for index in range(len(total)):
                        total[index] += weights[index] * (own[index] - at_own) * (other[index] - at_other)


@summing_kernel
def _add_pulls(
    means: Floats, precisions: Floats, centres: Floats, shares: Floats, sums: Floats, squares: Floats
) -> None:
    n_columns, width, n_objects = precisions.shape
    pull = np.zeros(_TILE)
    for start in range(0, n_objects, _TILE):
        end = min(start + _TILE, n_objects)
        for centre in range(len(centres)):
            share = shares[centre, start:end]
            for column in range(n_columns):
                for place in range(width):
                    partner = column if width == 1 else place
                    values, weights = means[partner, start:end], precisions[column, place, start:end]
                    at = centres[centre, partner]
                    for index in range(len(share)):
                        pull[index] += weights[index] * (values[index] - at)
                total, square = 0.0, 0.0
                for index in range(len(share)):
                    total += share[index] * pull[index]
                    square += share[index] * pull[index] * pull[index]
                    pull[index] = 0.0
                sums[centre, column] += total
                squares[centre, column] += square
