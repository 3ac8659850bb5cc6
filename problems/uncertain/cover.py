"""`UncertainCover`."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from pwsc.core.arrays import Flags, Floats, Indices, non_negative, whole_number
from pwsc.core.block import Block
from pwsc.core.dense_filter import dense_entries_above, dense_gains
from pwsc.core.names import Axis
from pwsc.core.problem import Options, Problem
from pwsc.core.system import BulkSystem, SetSystem
from pwsc.problems.ball_cover import BallCover
from pwsc.problems.uncertain.distances import uncertain_distance
from pwsc.problems.uncertain.likelihood import QuadraticCosts, likelihood_costs
from pwsc.problems.uncertain.objects import UncertainObjects, require_objects
from pwsc.problems.uncertain.scales import common_scale, intrinsic_scales, standard_scales

_MOST_STORED_COSTS = 10_000_000
# For pairs with no known column in common; uncertain distances end at 1.
_OUT_OF_REACH = 100.0


class UncertainCover(Problem):
    """Choose k of the objects as centres for all of them.

    An object with an unknown value is no centre, and one with nothing known is labelled -1 at no cost.

    Args:
        weights: What the objective is.
            "likelihood": the total cost of the objects at their centres, where a value costs
            (μ - c)²/(σ² + s²), with s the `spread`, plus a term for its vagueness that no centre changes.
            "expected": the total expected squared distance to the centres, which cost nothing themselves.
            "balls": the utility of `BallCover` under the uncertain distance; `system.home` has the centres.
            With the first two, set i is the centre `objects[i]`.
        spread: The clusters' own standard deviation: a number, or one per column, in the columns' units.
            By default, that of k clusters that share the room which the kept objects take up.
        scale: Standardise the columns, so that their units do not matter.
    """

    objects: UncertainObjects

    def __init__(
        self,
        objects: UncertainObjects,
        k: int | None = None,
        *,
        weights: Literal["likelihood", "expected", "balls"] = "likelihood",
        spread: Any = None,
        scale: bool = True,
        **options: Unpack[Options],
    ) -> None:
        require_objects(objects, "UncertainCover")
        if spread is not None and weights != "likelihood":
            raise ValueError(f"spread belongs to the likelihood weights, not to {weights!r}")
        system: SetSystem
        if weights == "likelihood":
            system = _likelihood_system(objects, spread, scale, k, options)
        elif weights == "expected":
            system = _expected_system(_standardised(objects, scale))
        elif weights == "balls":
            system = _ball_system(
                _standardised(objects, scale), _cluster_count(k, options), _mass(objects, options)
            )
        else:
            raise ValueError(f"weights must be 'likelihood', 'expected' or 'balls', not {weights!r}")
        object.__setattr__(self, "objects", objects)
        super().__init__(system, k, **options)

    def _forced_and_allowed(self, sets: Axis) -> tuple[Indices, Flags]:
        forced, allowed = super()._forced_and_allowed(sets)
        complete = self.objects.is_complete[np.asarray(self.system.home)]
        if not complete[forced].all():
            raise ValueError(
                f"{sets.label(forced[~complete[forced]][0])} is forced, but has an unknown value"
            )
        if not complete.all() and complete.sum() < (self.k or 1):
            raise ValueError(
                f"only {complete.sum()} of the {sets.noun}s have no unknown value, and {self.k or 1} must be "
                "chosen; UncertainClustering does not need such centres"
            )
        return forced, allowed & complete

    def _outliers(self, weights: Floats) -> float:
        return super()._outliers(weights * ~self.objects.is_blank)


class ObjectSystem(BulkSystem):
    """Set i is object i as a centre. `cost_rows` gives centres x objects, and is stored if it is small."""

    is_cost = True
    notes = ("centres are objects",)

    def __init__(self, objects: UncertainObjects, cost_rows: Callable[[Indices], Floats]) -> None:
        size = len(objects)
        self.adopt_axes(Axis("centre", size, objects.names), Axis("object", size, objects.names))
        self.home, self._cost_rows = np.arange(size), cost_rows
        self._blank = np.flatnonzero(objects.is_blank)
        self.floor = np.full(size, -np.inf)
        self.floor[self._blank] = 0.0
        self._stored = self._computed(np.arange(size)) if size**2 <= _MOST_STORED_COSTS else None

    def entries_above(self, level: Floats, sets: Indices) -> Block:
        costs, rows = self._costs(sets)
        return dense_entries_above(costs, -1.0, level, rows)

    def gains(self, level: Floats, element_weights: Floats, sets: Indices) -> Floats:
        costs, rows = self._costs(sets)
        return dense_gains(costs, -1.0, level, element_weights, rows)

    def _costs(self, sets: Indices) -> tuple[Floats, Indices]:
        return (self._computed(sets), np.arange(len(sets))) if self._stored is None else (self._stored, sets)

    def _computed(self, sets: Indices) -> Floats:
        costs = self._cost_rows(sets)
        costs[:, self._blank] = np.inf
        return costs


def default_spread(k: int, n_columns: int, outlier_share: float) -> float:
    """As a share of the overall spread: the side of a box with a kth of the kept objects' volume."""
    return float(((1 - outlier_share) / k) ** (1 / n_columns))


def _cluster_count(k: int | None, options: Options) -> int:
    count = options.get("max_sets") if k is None else k
    if count is None:
        raise ValueError("give k or max_sets, from which the size of a cluster is estimated")
    return whole_number(count, "max_sets" if k is None else "k")


def _mass(objects: UncertainObjects, options: Options) -> Floats:
    """How many copies each object counts for: none, if nothing is known of it."""
    given = options.get("element_weights")
    copies = Axis("object", len(objects), objects.names).amounts(
        1.0 if given is None else given, "element_weights"
    )
    return copies * ~objects.is_blank


def _standardised(objects: UncertainObjects, scale: bool) -> UncertainObjects:
    origin, unit = standard_scales(objects)
    return objects.rescaled(origin, unit if scale else 1.0)


def _likelihood_system(
    objects: UncertainObjects, spread: Any, scale: bool, k: int | None, options: Options
) -> ObjectSystem:
    outliers = non_negative(options.get("outliers", 0), "outliers")
    total = _mass(objects, options).sum()
    share = outliers / total if outliers < total else 0.0  # `Problem` refuses too many.
    origin, unit = intrinsic_scales(objects, share)
    unit = unit if scale else common_scale(unit)
    if spread is None:
        spread = unit * default_spread(_cluster_count(k, options), len(unit), share)
    relative = Axis("column", len(unit), objects.columns).amounts(spread, "spread") / unit
    if not relative.all():
        raise ValueError("spread must be positive in every column")
    costs = likelihood_costs(objects.rescaled(origin, unit), relative, np.maximum(relative, 1.0))
    return ObjectSystem(objects, partial(_at_objects, costs))


def _at_objects(costs: QuadraticCosts, centres: Indices) -> Floats:
    return costs.at(costs.means.T[centres])


def _expected_system(objects: UncertainObjects) -> ObjectSystem:
    known = objects.known
    weights = known * (objects.shape[1] / np.maximum(known.sum(axis=1, keepdims=True), 1))
    variance = np.nan_to_num(objects.variance)
    costs = QuadraticCosts(objects.mean, weights[:, :, None], (weights * variance).sum(axis=1))
    return ObjectSystem(objects, partial(_expected_rows, costs, variance))


def _expected_rows(costs: QuadraticCosts, variance: Floats, centres: Indices) -> Floats:
    rows = _at_objects(costs, centres)
    rows += variance[centres] @ costs.precisions[:, 0]
    rows[np.arange(len(centres)), centres] = 0.0
    return rows


def _ball_system(objects: UncertainObjects, k: int, mass: Floats) -> SetSystem:
    complete = objects.is_complete
    distances = np.nan_to_num(uncertain_distance(objects), copy=False, nan=_OUT_OF_REACH)
    np.fill_diagonal(distances, 0.0)
    centres = np.flatnonzero(complete) if complete.any() and not complete.all() else None
    system = BallCover(distances, k, metric="precomputed", centres=centres, element_weights=mass).system
    system.element_noun, system.element_names = "object", objects.names
    return system
