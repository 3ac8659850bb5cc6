"""The partitions of a Dask array or DataFrame. Only small outputs ever reach the driver."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from pwsc.core.arrays import AnyArray, Floats, as_floats, describe
from pwsc.core.block import starts_of
from pwsc.core.metrics import checked_points
from pwsc.core.names import Axis
from pwsc.estimators.partitions import (
    Output,
    Part,
    Partitions,
    are_whole,
    is_dask,
    transformed_part,
    unit_weights,
)


class DaskPartitions(Partitions):
    """Work runs on the current Dask scheduler.

    The rows are read afresh on each pass, unless the caller has persisted them. Everything that is held has
    its recipe in the task graph, so the scheduler recomputes what a lost worker had.
    """

    is_lazy = True

    def __init__(self, X: Any, sample_weight: Any = None) -> None:
        blocks = _blocks_of(X)
        surveys = self.map(_survey, blocks)
        self.starts = starts_of([survey.n_rows for survey in surveys])
        self.n_columns = surveys[0].n_columns
        if self.n_rows == 0 or self.n_columns == 0:
            raise ValueError("X is empty")
        _refuse_bad_cells(surveys, self.starts, Axis("column", self.n_columns, getattr(X, "columns", None)))
        weights = self._weight_blocks(sample_weight)
        self.parts = self._tasks(_part, blocks, weights, self.starts[:-1].tolist())
        self.part_weights, self.has_whole_weights = np.diff(self.starts).astype(np.float64), True
        if sample_weight is not None:
            totals, whole = zip(*self.map(_weigh, weights), strict=True)
            self.part_weights, self.has_whole_weights = np.array(totals), all(whole)

    def map(self, function: Callable[..., Output], *arguments: Sequence[Any]) -> list[Output]:
        return list(dask.compute(*self._tasks(function, *arguments)))

    def hold(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> Sequence[Any]:
        return list(dask.persist(*self._tasks(function, *arguments)))

    def per_row(self, function: Callable[..., Any], *arguments: Sequence[Any], like: Any) -> Any:
        # dask.array.concatenate would drop empty chunks, which must stay to line up with the caller's.
        tasks, name = self._tasks(function, *arguments), f"rows-{uuid4().hex}"
        chunks = (tuple(np.diff(self.starts).tolist()), *((width,) for width in like.shape[1:]))
        layer = {(name, index, *[0] * (like.ndim - 1)): task.key for index, task in enumerate(tasks)}
        return da.Array(HighLevelGraph.from_collections(name, layer, tasks), name, chunks, meta=like)

    def transformed(self, function: Callable[[Any], Any]) -> Self:
        changed = copy(self)
        changed.parts = self._tasks(partial(transformed_part, function), self.parts)
        return changed

    @staticmethod
    def _tasks(function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        task = dask.delayed(function, pure=False)
        return [task(*items) for items in zip(*arguments, strict=True)]

    def _weight_blocks(self, sample_weight: Any) -> list[Any]:
        lengths = tuple(np.diff(self.starts).tolist())
        if sample_weight is None:
            return [None] * len(lengths)
        if not is_dask(sample_weight):
            weights = Axis("row", self.n_rows).amounts(np.asarray(sample_weight), "sample_weight")
            return np.split(weights, self.starts[1:-1])
        if not isinstance(sample_weight, da.Array):
            sample_weight = sample_weight.to_dask_array()
        if np.isnan(sample_weight.size):
            sample_weight = sample_weight.copy().compute_chunk_sizes()
        if sample_weight.shape != (self.n_rows,):
            raise ValueError(
                f"sample_weight needs a value for each of {self.n_rows} rows, not shape {sample_weight.shape}"
            )
        return list(sample_weight.rechunk((lengths,)).to_delayed())


class _Survey(NamedTuple):
    n_rows: int
    n_columns: int
    bad_cell: tuple[int, int, float] | None


def _blocks_of(X: Any) -> list[Any]:
    if getattr(X, "ndim", None) != 2:
        raise ValueError("X must be a Dask array or DataFrame with 2 dimensions")
    if isinstance(X, da.Array):
        return list(X.rechunk({1: -1}).to_delayed().ravel())
    # Full optimisation may merge partitions, and the labels would no longer line up with the caller's.
    return list(X.simplify().to_delayed(optimize_graph=False))


def _as_points(block: Any) -> AnyArray:
    values = np.asarray(block)
    return np.ascontiguousarray(values) if values.dtype == np.float32 else as_floats(values, "X")


def _survey(block: Any) -> _Survey:
    points = _as_points(block)
    n_rows, n_columns = points.shape
    try:
        if points.size:
            checked_points(points)
    except ValueError:  # The driver raises it anew, once it knows the row's number in the whole.
        row, column = divmod(int(np.abs(points).argmax()), n_columns)
        return _Survey(n_rows, n_columns, (row, column, float(points[row, column])))
    return _Survey(n_rows, n_columns, None)


def _refuse_bad_cells(surveys: list[_Survey], starts: AnyArray, columns: Axis) -> None:
    for survey, start in zip(surveys, starts, strict=False):
        if survey.bad_cell:
            row, column, value = survey.bad_cell
            text = f"{value:g}, which is too large," if np.isfinite(value) else describe(value)
            raise ValueError(f"X has {text} in row {start + row}, {columns.label(column)}")


def _part(block: Any, weights: Any, start: int) -> Part:
    points = _as_points(block)
    return Part(
        points, unit_weights(len(points)) if weights is None else as_floats(weights, "weights"), start
    )


def _weigh(weights: Floats) -> tuple[float, bool]:
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative")
    return float(weights.sum(dtype=np.float64)), are_whole(weights)
