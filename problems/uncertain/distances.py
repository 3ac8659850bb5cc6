"""Distances between uncertain objects.

Each function gives a table with a row for each of `first` and a column for each of `second`, which is
`first` again by default. A pair is measured on the columns that both know, and is NaN if there are none.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pwsc.core.arrays import Flags, Floats
from pwsc.core.memory import require_memory
from pwsc.core.threads import parallel_map, slices
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects, require_same_columns
from pwsc.problems.uncertain.overlap import Column, PairValues, column_overlaps, correlated_overlaps

_TILE = 192
_CELLS_PER_MATRIX_TILE = 500_000

_Measure: TypeAlias = Callable[[Floats, Floats], Floats]


def expected_squared_distance(first: UncertainObjects, second: UncertainObjects | None = None) -> Floats:
    """The mean squared distance between independent draws: |μ - μ'|² plus the variances of both.

    So the diagonal is twice an object's variance. A pair with unknowns is scaled up to all the columns.
    """
    pairs = _Pairs(first, second)

    def of_tile(rows: slice, others: slice) -> Floats:
        return first.shape[1] * pairs.mean_over_columns(
            rows, others, lambda column: pairs.mean_square(column, rows, others, variance_share=1.0)
        )

    return pairs.table(of_tile)


def hellinger_distance(
    first: UncertainObjects, second: UncertainObjects | None = None, *, multivariate: bool = False
) -> Floats:
    """√(1 - ρ), where ρ = ∫√(f f'): 0 for equal distributions and 1 for those that never meet.

    It is the root mean square over the attributes, or with `multivariate` that of the joint distributions.
    """
    return _from_overlaps(_Pairs(first, second), lambda overlap, _: np.sqrt(1 - overlap), multivariate)


def uncertain_distance(
    first: UncertainObjects, second: UncertainObjects | None = None, *, multivariate: bool = False
) -> Floats:
    """The compound distance Δ of Gullo, Ponti and Tagarelli, between 0 and 1.

    It is the root mean square of `compound` over the attributes, or with `multivariate` one such value for
    the joint distributions. It saturates once means differ by about 2, so standardise the columns first.
    """
    return _from_overlaps(_Pairs(first, second), compound, multivariate)


def compound(overlap: Floats, separation: Floats) -> Floats:
    """δ = √(1 - ρ) - (1 - √ρ)·exp(-E), where the separation E is (μ - μ')² + (σ² + σ'²)/3."""
    return np.asarray(np.maximum(np.sqrt(1 - overlap) - (1 - np.sqrt(overlap)) * np.exp(-separation), 0.0))


class _Pairs:
    def __init__(self, first: UncertainObjects, second: UncertainObjects | None) -> None:
        self.first = require_objects(first, "a distance")
        self.second = first if second is None else require_objects(second, "a distance")
        require_same_columns(self.second, first.shape[1], first.columns)
        require_memory(
            8 * len(first) * len(self.second),
            f"a table of {len(first):,} x {len(self.second):,} distances",
            "use a sample of the objects",
        )
        self.is_symmetric = self.second is first
        own = [Column.of(first, column) for column in range(first.shape[1])]
        other = own if self.is_symmetric else [Column.of(self.second, column) for column in range(len(own))]
        self.columns = list(zip(own, other, strict=True))
        self._known, self._other_known = first.known.T, self.second.known.T

    def table(self, of_tile: PairValues, tile: int = _TILE) -> Floats:
        table = np.empty((len(self.first), len(self.second)))

        def fill(place: tuple[slice, slice]) -> None:
            values = of_tile(*place)
            if self.is_symmetric:
                values = (values + values.T) / 2 if place[0] == place[1] else values
                table[place[::-1]] = values.T
            table[place] = values

        for rows in slices(len(self.first), tile):
            others = slices(len(self.second), tile)[rows.start // tile if self.is_symmetric else 0 :]
            parallel_map(fill, [(rows, part) for part in others])
        return table

    def shared(self, rows: slice, others: slice) -> Flags:
        """Columns x rows x others: whether both objects know the column."""
        return self._known[:, rows, None] & self._other_known[:, None, others]

    def mean_over_columns(self, rows: slice, others: slice, of_column: Callable[[int], Floats]) -> Floats:
        shared = self.shared(rows, others)
        total = sum(of_column(column) * known for column, known in enumerate(shared))
        with np.errstate(invalid="ignore"):
            return np.asarray(total / shared.sum(axis=0))

    def mean_square(self, column: int, rows: slice, others: slice, variance_share: float) -> Floats:
        own, other = self.columns[column]
        variances = variance_share * own.std[rows, None] ** 2 + variance_share * other.std[others] ** 2
        return (own.mean[rows, None] - other.mean[others]) ** 2 + variances


def _from_overlaps(pairs: _Pairs, measure: _Measure, multivariate: bool) -> Floats:
    overlaps = [column_overlaps(*sides) for sides in pairs.columns]
    correlated = _correlated_columns(pairs) if multivariate else np.zeros(len(overlaps), bool)

    def per_attribute(rows: slice, others: slice) -> Floats:
        def of_column(column: int) -> Floats:
            separation = pairs.mean_square(column, rows, others, variance_share=1 / 3)
            return measure(overlaps[column](rows, others), separation) ** 2

        return np.sqrt(pairs.mean_over_columns(rows, others, of_column))

    def joint(rows: slice, others: slice) -> Floats:
        shared = pairs.shared(rows, others)
        separation = shared.sum(axis=0) * pairs.mean_over_columns(
            rows, others, lambda column: pairs.mean_square(column, rows, others, variance_share=1 / 3)
        )
        overlap, alone = _linked_overlap(pairs, rows, others, shared, correlated)
        for column, of_column in enumerate(overlaps):
            overlap = overlap * np.where(alone[column], of_column(rows, others), 1.0)
        return np.where(shared.any(axis=0), measure(overlap, separation), np.nan)

    tile = int(np.sqrt(_CELLS_PER_MATRIX_TILE) / len(overlaps)) + 1 if correlated.any() else _TILE
    table = pairs.table(joint if multivariate else per_attribute, tile)
    if pairs.is_symmetric:  # The square root turns a rounding error of 1e-16 into 1e-8.
        np.fill_diagonal(table, 0 * table.diagonal())
    return table


def _correlated_columns(pairs: _Pairs) -> Flags:
    correlated = np.zeros(len(pairs.columns), bool)
    for objects in (pairs.first, pairs.second):
        if objects.correlation is not None:
            correlated |= (objects.correlation != 0).any(axis=0).sum(axis=0) > 1
    for column in np.flatnonzero(correlated):
        if any(side.family.name != "norm" for side in pairs.columns[column]):
            raise ValueError(
                f"column {column} is correlated on one side and not normal on the other, "
                "so there is no joint overlap; use multivariate=False"
            )
    return correlated


def _linked_overlap(
    pairs: _Pairs, rows: slice, others: slice, shared: Flags, correlated: Flags
) -> tuple[Any, Flags]:
    """The joint overlap of the correlated values, and which shared values it leaves to be multiplied in."""
    if not correlated.any():
        return 1.0, shared
    first, second = pairs.first[rows], pairs.second[others]
    linked = correlated & (first.std[:, None] > 0) & (second.std > 0)
    return correlated_overlaps(first, second, linked), shared & ~np.moveaxis(linked, 2, 0)
