"""The overlap ρ = ∫√(f f') of pairs of distributions: in closed form where there is one, else on a grid."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pwsc.core.arrays import Floats
from pwsc.problems.uncertain.families import Family, Parametric
from pwsc.problems.uncertain.objects import UncertainObjects

PairValues: TypeAlias = Callable[[slice, slice], Floats]
"""Gives the table for a slice of the first objects against a slice of the second."""

_EDGES_PER_OBJECT = 129
_GRID_TAIL = 1e-6
_GRID_WORK = 2e9
_FEWEST_BINS, _MOST_BINS = 128, 2048


class Column(NamedTuple):
    """One attribute of some objects, with stand-ins for unknown values, which callers leave out."""

    mean: Floats
    std: Floats
    family: Family

    @classmethod
    def of(cls, objects: UncertainObjects, column: int) -> "Column":
        mean, std, known = objects.mean[:, column], objects.std[:, column], objects.known[:, column]
        stand_in = np.argmax(known)
        mean, std = (np.nan_to_num(np.where(known, values, values[stand_in])) for values in (mean, std))
        return cls(mean, std, objects.families[column])

    @property
    def shapes(self) -> Floats:
        """The shape parameters of gammas; 1 for other families."""
        is_gamma = isinstance(self.family, Parametric) and self.family.name == "gamma"
        return self.family.parameters[0] if is_gamma else np.ones(len(self.mean))  # type: ignore[attr-defined]


def column_overlaps(first: Column, second: Column) -> PairValues:
    formula = _closed_form(first, second)
    uncertain = _by_formula(formula, first, second) if formula else _on_grid(first, second)
    has_atoms = first.family.is_discrete or second.family.is_discrete

    def overlaps(rows: slice, others: slice) -> Floats:
        values = np.minimum(uncertain(rows, others), 1.0)
        certain, other_certain = first.std[rows, None] == 0, second.std[others] == 0
        if not (certain.any() or other_certain.any()):
            return values
        both = certain & other_certain
        equal = both & (first.mean[rows, None] == second.mean[others])
        return np.where(both if has_atoms else certain | other_certain, equal, values)

    return overlaps


def root_masses(columns: Sequence[Column]) -> list[Floats]:
    """For each column, objects x bins: square roots of the masses on a grid that all of them share."""
    n_pairs = len(columns[0].mean) * len(columns[-1].mean)
    edges = _grid(columns, int(np.clip(_GRID_WORK / n_pairs, _FEWEST_BINS, _MOST_BINS)))
    return [np.sqrt(column.family.masses(edges, column.mean, column.std)) for column in columns]


def correlated_overlaps(first: UncertainObjects, second: UncertainObjects, linked: Any) -> Floats:
    """The joint overlap of normals over the values that `linked` (pairs x columns) marks for each pair."""
    is_pair, identity = linked[..., :, None] & linked[..., None, :], np.eye(first.shape[1])
    own = np.where(is_pair, first.covariances()[:, None], identity)
    other = np.where(is_pair, second.covariances()[None], identity)
    average, offsets = (own + other) / 2, np.where(linked, first.mean[:, None] - second.mean, 0.0)
    separation = (offsets * np.linalg.solve(average, offsets[..., None])[..., 0]).sum(axis=-1)
    own_size, other_size, average_size = (np.linalg.slogdet(each)[1] for each in (own, other, average))
    return np.asarray(np.exp(np.minimum((own_size + other_size) / 4 - average_size / 2 - separation / 8, 0)))


def _grid(columns: Sequence[Column], n_bins: int) -> Floats:
    """Edges that are dense where the objects are, so that a far or vague one does not coarsen the rest."""
    lows, highs = np.hstack(
        [[column.mean + column.std * end for end in column.family.span(_GRID_TAIL)] for column in columns]
    )
    edges = np.linspace(lows, highs, _EDGES_PER_OBJECT).ravel()
    reading_stds = [column.std[column.std > 0] for column in columns if column.family.name == "readings"]
    if len(stds := np.concatenate([[], *reading_stds])):
        # Readings are a histogram: in much finer bins, no two objects would overlap.
        width, origin = np.median(stds), np.median(lows)
        edges = origin + width * (np.round((edges - origin) / width) + 1 / np.pi)
    edges = np.unique(edges)
    # Rounding must not put equal values on different sides of an edge.
    nudge = 1e-9 * np.median(highs - lows)
    return np.asarray(edges[:: 1 + len(edges) // n_bins] + nudge)


def _on_grid(first: Column, second: Column) -> PairValues:
    roots = root_masses([first] if first is second else [first, second])
    return lambda rows, others: roots[0][rows] @ roots[-1][others].T


_Formula: TypeAlias = Callable[[Floats, Floats, Floats, Floats, Floats], Floats]


def _closed_form(first: Column, second: Column) -> _Formula | None:
    name = first.family.name
    if name != second.family.name:
        return None
    if name != "gamma":
        return {"norm": _normals, "uniform": _uniforms}.get(name)
    mean, std, shape = np.hstack([(side.mean, side.std, side.shapes) for side in (first, second)])
    if (shape == 1).all():
        return _exponentials
    return _gammas if np.ptp(mean - np.sqrt(shape) * std) <= 1e-9 * std.min() else None


def _by_formula(formula: _Formula, first: Column, second: Column) -> PairValues:
    std, other_std = (np.where(side.std > 0, side.std, 1.0) for side in (first, second))
    shapes, other_shapes = first.shapes, second.shapes

    def overlaps(rows: slice, others: slice) -> Floats:
        offsets = first.mean[rows, None] - second.mean[others]
        with np.errstate(over="ignore"):
            return formula(
                offsets, std[rows, None], other_std[others], shapes[rows, None], other_shapes[others]
            )

    return overlaps


def _normals(offset: Floats, std: Floats, other_std: Floats, *_: Floats) -> Floats:
    unit = 1 / (std + other_std)  # Squares of the deviations themselves could underflow.
    product = (std * unit) * (other_std * unit)
    variance = 1 - 2 * product
    return np.asarray(np.sqrt(2 * product / variance) * np.exp((offset * unit) ** 2 / (-4 * variance)))


def _uniforms(offset: Floats, std: Floats, other_std: Floats, *_: Floats) -> Floats:
    shared = np.clip(std + other_std - abs(offset) / np.sqrt(3), 0.0, 2 * np.minimum(std, other_std))
    return np.asarray(shared / (2 * np.sqrt(std) * np.sqrt(other_std)))


def _exponentials(offset: Floats, std: Floats, other_std: Floats, *_: Floats) -> Floats:
    later_by = offset - std + other_std
    decay = np.maximum(later_by / other_std, -later_by / std)
    return np.asarray(2 * np.sqrt(std) * np.sqrt(other_std) / (std + other_std) * np.exp(-decay / 2))


def _gammas(_: Floats, std: Floats, other_std: Floats, shape: Floats, other_shape: Floats) -> Floats:
    from scipy.special import gammaln

    def log_normaliser(shape: Floats, rate: Floats) -> Any:
        return gammaln(shape) - shape * np.log(rate)

    rate, other_rate = np.sqrt(shape) / std, np.sqrt(other_shape) / other_std
    own = (log_normaliser(shape, rate) + log_normaliser(other_shape, other_rate)) / 2
    return np.asarray(np.exp(log_normaliser((shape + other_shape) / 2, (rate + other_rate) / 2) - own))
