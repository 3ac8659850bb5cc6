"""A few weighted rows that stand for all the rows, under any metric.

Rough centres, the anchors, sort the rows into strata: by nearest anchor, and by cost there in rings of
growing size. Each stratum is sampled by its weight and its cost, and its sample carries exactly its weight.
So a small far cluster is always seen, and far outliers never weigh more in the summary than in the data.
Costs are capped at the outlier cut-off, so outliers get no more of the sample than the worst kept rows do.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.block import starts_of
from pwsc.core.names import is_sparse
from pwsc.core.trimming import lowest_kept
from pwsc.estimators.assignment import Assigned, Assignment, Nearest
from pwsc.estimators.partitions import Part, Partitions, stacked

_ANCHOR_ROUNDS = 12
_PILOT_ROWS_PER_ANCHOR = 16
_MOST_ANCHORS = 256
_RINGS = 4096


class Summary(NamedTuple):
    """Rows of the data, with weights that add up to the data's."""

    points: Any
    weights: Floats
    rows: Indices
    """Their row numbers."""
    is_whole: bool
    """Whether it is no sample: every row of positive weight is there, or an equal one that has its weight."""

    def distinct(self) -> "Summary":
        """With equal dense rows merged, in an order that does not depend on that of the data."""
        if is_sparse(self.points):
            return self
        points, first, group = np.unique(self.points, axis=0, return_index=True, return_inverse=True)
        return Summary(points, _sums(group.ravel(), self.weights), self.rows[first], self.is_whole)


def summarise(
    data: Partitions, size: int, n_clusters: int, nearest: Nearest, outliers: float, rng: np.random.Generator
) -> Summary:
    """About `size` rows on which `n_clusters` centres have nearly the trimmed cost they have on `data`."""
    if data.n_rows <= size:
        return _all_rows(data)
    n_anchors = min(2 * n_clusters + 16, _MOST_ANCHORS)
    pilot = uniform_sample(data, _PILOT_ROWS_PER_ANCHOR * n_anchors, rng)
    anchors, unit = _anchors(pilot, n_anchors, nearest, outliers, rng)
    assigned = Assignment(data, anchors, nearest).assigned
    strata, counts, weights = _joined(data.map(partial(_tally, unit), assigned))
    draws = _allot(size, strata % _RINGS, counts, weights.sum(axis=1), outliers)
    requests = _requests(strata, weights, draws, rng)
    return _gathered(data.map(partial(_draw_by_stratum, unit), data.parts, assigned, requests), False)


def uniform_sample(data: Partitions, size: int, rng: np.random.Generator) -> Summary:
    """Up to `size` rows, in order, each drawn by weight from its own stretch of the data."""
    if data.n_rows <= size:
        return _all_rows(data)
    requests = _requests(np.zeros(1, np.int64), data.part_weights[None], np.array([size]), rng)
    return _gathered(data.map(_draw_uniformly, data.parts, requests), False)


class _Request(NamedTuple):
    """The draws that fall in one part."""

    strata: Indices
    positions: Floats
    """How much of the stratum's weight in this part comes before the row."""
    weights: Floats


def _all_rows(data: Partitions) -> Summary:
    return _gathered(data.map(_weighted_rows, data.parts), True)


def _weighted_rows(part: Part) -> tuple[Any, Floats, Indices]:
    rows = np.flatnonzero(part.weights)
    return part.points[rows], part.weights[rows], rows + part.start


def _gathered(pieces: Sequence[tuple[Any, Floats, Indices]], is_whole: bool) -> Summary:
    points, weights, rows = zip(*pieces, strict=True)
    return Summary(stacked(points), np.concatenate(weights), np.concatenate(rows), is_whole)


def _anchors(
    pilot: Summary, count: int, nearest: Nearest, outliers: float, rng: np.random.Generator
) -> tuple[Any, float]:
    """Rows drawn in batches by their capped cost, as in k-means||, and the mean such cost that is left."""
    costs, mass = np.full(len(pilot.rows), np.inf), pilot.weights
    chosen: list[int] = []
    while len(chosen) < count and mass.any():
        batch = min(-(-count // _ANCHOR_ROUNDS), np.count_nonzero(mass))
        with np.errstate(divide="ignore", over="ignore"):
            picks = np.argsort(rng.exponential(size=len(mass)) / (mass / mass.max()))[:batch]
        chosen.extend(picks)
        costs = np.minimum(costs, nearest(pilot.points, pilot.points[picks])[1])
        # The pilot may hold more than its share of the outliers.
        margin = min(1.5 * outliers + 4 * pilot.weights.mean(), (outliers + pilot.weights.sum()) / 2)
        cap = -lowest_kept(-costs, pilot.weights, margin, np.empty((2, len(costs))))
        mass = pilot.weights / pilot.weights.sum() * np.minimum(costs, min(cap, np.finfo(float).max))
    return pilot.points[chosen], max(float(mass.sum()), np.finfo(float).tiny)


def _strata(unit: float, assigned: Assigned) -> Indices:
    """Ring 0 holds the costs up to `unit`, and each further ring those up to twice the last one's."""
    with np.errstate(divide="ignore"):
        rings = np.clip(np.ceil(np.log2(assigned.costs) - np.log2(unit)), 0, _RINGS - 1)
    return np.asarray(rings + assigned.labels * _RINGS, np.int64)


def _tally(unit: float, assigned: Assigned) -> tuple[Indices, Floats, Floats]:
    """The strata of a part, with their numbers of rows and their weights."""
    counted = assigned.weights > 0
    strata, group = np.unique(_strata(unit, assigned)[counted], return_inverse=True)
    return strata, np.bincount(group).astype(np.float64), _sums(group, assigned.weights[counted])


def _joined(tallies: Sequence[tuple[Indices, Floats, Floats]]) -> tuple[Indices, Floats, Floats]:
    """All strata, their numbers of rows, and their weights in each part."""
    strata = np.unique(np.concatenate([tally[0] for tally in tallies]))
    counts, weights = np.zeros(len(strata)), np.zeros((len(strata), len(tallies)))
    for part, (own_strata, own_counts, own_weights) in enumerate(tallies):
        places = np.searchsorted(strata, own_strata)
        counts[places] += own_counts
        weights[places, part] = own_weights
    return strata, counts, weights


def _allot(size: int, rings: Indices, counts: Floats, weights: Floats, outliers: float) -> Indices:
    """Draws per stratum: half go by weight and half by capped cost, and none is left without one."""
    cap = -lowest_kept(-rings.astype(np.float64), weights, float(outliers), np.empty((2, len(rings))))
    costs = weights * np.exp2(np.minimum(rings - cap, 0.0))
    draws = np.zeros(len(rings))
    # What a stratum cannot use, having too few rows, is offered to the others.
    for _ in range(3):
        is_open = draws < counts
        if is_open.any():
            shares = sum(mass * is_open / max((mass * is_open).sum(), 1e-300) for mass in (weights, costs))
            draws = np.minimum(draws + (size - draws.sum()) * shares / 2, counts)
    return np.maximum(np.rint(draws), 1).astype(np.int64)


def _requests(strata: Indices, weights: Floats, draws: Indices, rng: np.random.Generator) -> list[_Request]:
    """Lay each stratum's weight out through the parts, cut it into equal stretches, and draw once in each."""
    ends = np.cumsum(weights, axis=1)
    totals, n_parts = ends[:, -1], weights.shape[1]
    owners = np.repeat(np.arange(len(strata)), draws)
    shares = (np.arange(len(owners)) - starts_of(draws)[owners] + rng.random(len(owners))) / draws[owners]
    # Stratum s spans s to s + 1 on one line, so that one search serves all.
    line = (ends / totals[:, None] + np.arange(len(strata))[:, None]).ravel()
    parts = np.searchsorted(line, np.minimum(owners + shares, np.nextafter(owners + 1, 0)), "right") % n_parts
    within = np.maximum(shares * totals[owners] - (ends - weights)[owners, parts], 0.0)
    stretches = totals / draws
    by_part = np.split(
        np.argsort(parts, kind="stable"), np.cumsum(np.bincount(parts, minlength=n_parts))[:-1]
    )
    return [_Request(strata[owners[some]], within[some], stretches[owners[some]]) for some in by_part]


def _draw_uniformly(part: Part, request: _Request) -> tuple[Any, Floats, Indices]:
    return _draw(part, np.zeros(len(part.weights), np.int64), request)


def _draw_by_stratum(
    unit: float, part: Part, assigned: Assigned, request: _Request
) -> tuple[Any, Floats, Indices]:
    return _draw(part, _strata(unit, assigned), request)


def _draw(part: Part, strata: Indices, request: _Request) -> tuple[Any, Floats, Indices]:
    order = np.flatnonzero(part.weights)
    order = order[np.argsort(strata[order], kind="stable")]
    first, end = (np.searchsorted(strata[order], request.strata, side) for side in ("left", "right"))
    before = np.concatenate([[0.0], np.cumsum(part.weights[order])])
    places = np.searchsorted(before, before[first] + request.positions, side="right") - 1
    rows, group = np.unique(order[np.clip(places, first, end - 1)], return_inverse=True)
    return part.points[rows], _sums(group, request.weights), rows + part.start


def _sums(groups: Indices, weights: Floats) -> Floats:
    return np.bincount(groups, weights).astype(np.float64)
