"""Giving every row to its nearest centre and leaving out the worst, partition by partition."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pwsc.core.arrays import AnyArray, Flags, Floats, Indices, as_floats
from pwsc.core.metrics import Metric
from pwsc.core.point_system import PointSystem
from pwsc.core.rows import Rows
from pwsc.core.trimming import kept_weights
from pwsc.estimators.conventions import outlier_amount
from pwsc.estimators.partitions import Part, Partitions

Nearest: TypeAlias = Callable[[Any, Any], tuple[AnyArray, Floats]]
"""From points and centres to each point's nearest centre and its cost there, which is not negative."""

_COSTS_GATHERED = 200_000
_BINS = 2048
_INFINITY_BITS = int(np.float64(np.inf).view(np.int64))


class Assigned(NamedTuple):
    """The rows of one part with their nearest centres, before any is left out."""

    labels: AnyArray
    costs: Floats
    weights: Floats

    def kept(self, outliers: float) -> tuple[Floats, Flags]:
        """The weight that each row keeps, and which rows are wholly outliers."""
        return kept_weights(-self.costs, as_floats(self.weights, "weights"), outliers)


class Assignment:
    """All rows at their nearest centres, less exactly the worst `outliers` of weight.

    Attributes:
        assigned: A held `Assigned` per partition.
        shares: How much of the outlier weight falls in each partition.
    """

    def __init__(self, data: Partitions, centres: Any, nearest: Nearest, outliers: float = 0) -> None:
        self.data, self.centres, self.nearest, self.outliers = data, centres, nearest, outliers
        self.assigned = data.hold(partial(assign, nearest, centres), data.parts)
        self.shares = _outlier_shares(data, self.assigned, outliers).tolist()

    def cost_and_threshold(self) -> tuple[float, float]:
        """The kept rows' weighted cost, and the cost above which a row is an outlier (inf if none is)."""
        costs, worst_kept, best_dropped = np.transpose(self.data.map(_totals, self.assigned, self.shares))
        if not self.outliers:
            return float(costs.sum()), np.inf
        # New rows just beyond the worst kept one, if only by rounding, are no outliers.
        worst = worst_kept.max()
        return float(costs.sum()), float(
            min(worst * (1 + 1e-9), max(worst, np.nextafter(best_dropped.min(), 0)))
        )

    def labels(self) -> Any:
        """Each row's centre, or -1. Under Dask they are lazy, and need nothing that the fit held."""
        if self.data.is_lazy:
            label = partial(_labels_afresh, self.nearest, self.centres)
            return self.data.per_row(label, self.data.parts, self.shares, like=np.empty(0, np.int64))
        return self.data.per_row(_labels, self.assigned, self.shares, like=np.empty(0, np.int64))


def predicted_labels(data: Partitions, centres: Any, nearest: Nearest, threshold: float) -> Any:
    """Each row's nearest centre, or -1 if it costs more than `threshold` there."""
    label = partial(_labels_within, nearest, centres, threshold)
    return data.per_row(label, data.parts, like=np.empty(0, np.int64))


def outlier_weight(outliers: float, data: Partitions) -> float:
    """The weight to leave out. A share is rounded only where the weights count rows."""
    if data.has_whole_weights or isinstance(outliers, Integral):
        return outlier_amount(outliers, data.total_weight)
    outlier_amount(outliers, data.n_rows)
    return outliers * data.total_weight


def nearest_under(metric: Metric, metric_params: Mapping[str, Any] | None = None) -> Nearest:
    """Costs are distances. Parameters that the metric would estimate from the data must be given."""
    return partial(_nearest_under, metric, metric_params)


def assign(nearest: Nearest, centres: Any, part: Part) -> Assigned:
    if len(part.weights) == 0:
        return Assigned(np.empty(0, np.int32), np.empty(0), part.weights)
    return Assigned(*nearest(part.points, centres), part.weights)


def _nearest_under(
    metric: Metric, metric_params: Mapping[str, Any] | None, points: Any, centres: Any
) -> tuple[AnyArray, Floats]:
    system = PointSystem(points, centres, metric, metric_params)
    rows = Rows(system, np.full(system.n_elements, -np.inf), *system.axes())
    ranking = rows.rank(np.arange(system.n_sets), 1)
    return np.maximum(ranking.owner, 0).astype(np.int32), np.abs(ranking.weights[:, 0])


def _labels(assigned: Assigned, outliers: float) -> Indices:
    return np.where(assigned.kept(outliers)[1], -1, assigned.labels).astype(np.int64)


def _labels_afresh(nearest: Nearest, centres: Any, part: Part, outliers: float) -> Indices:
    return _labels(assign(nearest, centres, part), outliers)


def _labels_within(nearest: Nearest, centres: Any, threshold: float, part: Part) -> Indices:
    assigned = assign(nearest, centres, part)
    return np.where(assigned.costs > threshold, -1, assigned.labels).astype(np.int64)


def _totals(assigned: Assigned, outliers: float) -> tuple[float, float, float]:
    kept, dropped = assigned.kept(outliers)
    costs = np.where(kept > 0, assigned.costs, 0.0)
    return (kept * costs).sum(), costs.max(initial=0.0), assigned.costs[dropped].min(initial=np.inf)


def _outlier_shares(data: Partitions, assigned: Sequence[Any], outliers: float) -> Floats:
    """Histograms narrow the range of costs that holds the cut-off, until its rows are few enough to fetch.

    The range is one of bit patterns, which order non-negative floats as their values do.
    """
    shares = np.zeros(len(assigned))
    if outliers == 0:
        return shares
    low, high, n_inside = 0, _INFINITY_BITS, data.n_rows
    while n_inside > _COSTS_GATHERED and low < high:
        width = (high - low) // _BINS + 1
        counts, weights = np.stack(data.map(partial(_histogram, low, high, width), assigned), axis=1)
        from_top = np.cumsum(weights.sum(axis=0)[::-1])
        whole_bins = int(np.searchsorted(from_top, outliers - shares.sum(), side="right"))
        cut_bin = max(_BINS - 1 - whole_bins, 0)
        shares += weights[:, cut_bin + 1 :].sum(axis=1)
        low, high = low + cut_bin * width, min(high, low + (cut_bin + 1) * width - 1)
        n_inside = counts[:, cut_bin].sum()
    costs, weights = zip(*data.map(partial(_inside, low, high), assigned), strict=True)
    owner, weights = np.repeat(np.arange(len(costs)), list(map(len, costs))), np.concatenate(weights)
    kept = kept_weights(-np.concatenate(costs), weights, max(outliers - shares.sum(), 0.0))[0]
    return shares + np.bincount(owner, weights - kept, len(shares))


def _in_range(low: int, high: int, assigned: Assigned) -> tuple[Indices, Floats]:
    bits = assigned.costs.view(np.int64)
    inside = (bits >= low) & (bits <= high)
    return bits[inside], assigned.weights[inside]


def _histogram(low: int, high: int, width: int, assigned: Assigned) -> Floats:
    bits, weights = _in_range(low, high, assigned)
    bins = (bits - low) // width
    return np.stack([np.bincount(bins, minlength=_BINS), np.bincount(bins, weights, _BINS)])


def _inside(low: int, high: int, assigned: Assigned) -> tuple[Floats, Floats]:
    bits, weights = _in_range(low, high, assigned)
    if low == high:  # Any number of tied rows travel as one.
        bits, weights = np.array([low]), weights.sum(keepdims=True)
    return bits.view(np.float64), weights
