"""Rows in partitions, so that one piece of code serves an array in memory and a Dask collection."""

import sys
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from pwsc.core.arrays import Floats, Indices
from pwsc.core.metrics import checked_points
from pwsc.core.names import Axis, is_pandas, is_sparse, labels_of
from pwsc.core.threads import parallel_map, slices

Output = TypeVar("Output")

_ROWS_PER_PART = 32_768


class Part(NamedTuple):
    """Consecutive rows, the first of which has the number `start`."""

    points: Any
    """A finite, C-ordered float32 or float64 array, or a CSR matrix. It may be the caller's own."""
    weights: Floats
    """Unit weights take no memory: pass them through `as_floats` on the way to a kernel."""
    start: int


class Partitions:
    """Checked rows in memory, cut into fixed chunks. `DaskPartitions` is the same past one machine.

    Attributes:
        parts: A handle per `Part`, to be passed to `map`, `hold` or `per_row`.
        starts: Each part's first row number, and the number of rows.
        part_weights: Each part's total weight.
    """

    is_lazy = False

    def __init__(self, points: Any, weights: Floats | None = None, whole: bool = False) -> None:
        """`whole` keeps all rows in one part."""
        n_rows, self.n_columns = points.shape
        self.has_whole_weights = weights is None or are_whole(weights)
        weights = unit_weights(n_rows) if weights is None else weights
        self.parts: Sequence[Any] = [
            Part(points[rows], weights[rows], rows.start)
            for rows in slices(n_rows, n_rows if whole else _ROWS_PER_PART)
        ]
        self.starts = np.array([part.start for part in self.parts] + [n_rows])
        self.part_weights = np.array([part.weights.sum() for part in self.parts])

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    @property
    def total_weight(self) -> float:
        return float(self.part_weights.sum())

    def map(self, function: Callable[..., Output], *arguments: Sequence[Any]) -> list[Output]:
        """`function` for each partition, in parallel, with the outputs brought here.

        Each argument has an item per partition: `parts`, what `hold` gave, or plain values.
        """
        return parallel_map(lambda items: function(*items), list(zip(*arguments, strict=True)))

    def hold(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> Sequence[Any]:
        """Like `map`, but the outputs stay where they were computed, as arguments for later calls."""
        return self.map(function, *arguments)

    def per_row(self, function: Callable[..., Any], *arguments: Sequence[Any], like: Any) -> Any:
        """Like `map`, for outputs with a row per row, which are joined; under Dask, lazily.

        `like` is an array with the type and the columns of those outputs.
        """
        return np.concatenate(self.map(function, *arguments))

    def transformed(self, function: Callable[[Any], Any]) -> Self:
        """These rows with `function` applied to each part's points, whose shape it must keep."""
        changed = copy(self)
        changed.parts = self.map(partial(transformed_part, function), self.parts)
        return changed

    def take(self, rows: Indices) -> Any:
        """The points with the given row numbers, in that order."""
        distinct, position = np.unique(rows, return_inverse=True)
        wanted = np.split(distinct, np.searchsorted(distinct, self.starts[1:-1]))
        needed = [index for index, some in enumerate(wanted) if len(some)]
        found = self.map(_points_at, [self.parts[i] for i in needed], [wanted[i] for i in needed])
        return stacked(found)[position]


def partitions_of(
    estimator: Any, X: Any, sample_weight: Any = None, *, reset: bool = True, accept_sparse: bool = False
) -> Partitions:
    """Check an estimator's input as scikit-learn does. With `reset`, as in `fit`, record its columns."""
    if is_dask(X):
        from pwsc.estimators.dask_partitions import DaskPartitions

        data: Partitions = DaskPartitions(X, sample_weight)
        no_rows = X._meta if hasattr(X, "columns") else np.empty((0, data.n_columns))
        validate_data(estimator, no_rows, reset=reset, skip_check_array=True)
    else:
        points = validate_data(
            estimator,
            X,
            reset=reset,
            accept_sparse="csr" if accept_sparse else False,
            dtype=[np.float64, np.float32],
            order="C",
            ensure_all_finite=False,
        )
        data = Partitions(_finite(points, X), checked_weights(sample_weight, X, points.shape[0]))
    if data.total_weight == 0:
        raise ValueError("sample_weight is zero for every row")
    return data


def is_dask(value: object) -> bool:
    return "dask" in sys.modules and bool(sys.modules["dask"].is_dask_collection(value))


def unit_weights(n_rows: int) -> Floats:
    return np.broadcast_to(1.0, n_rows)


def are_whole(weights: Floats) -> bool:
    return bool((weights == np.rint(weights)).all())


def stacked(blocks: Sequence[Any]) -> Any:
    return sparse.vstack(blocks, format="csr") if is_sparse(blocks[0]) else np.concatenate(blocks)


def transformed_part(function: Callable[[Any], Any], part: Part) -> Part:
    return part._replace(points=function(part.points))


def _points_at(part: Part, rows: Indices) -> Any:
    return part.points[rows - part.start]


def _finite(points: Any, given: Any) -> Any:
    try:
        return checked_points(points)
    except ValueError:
        if is_pandas(given, "DataFrame"):  # Reading its labels is slow, so only an error pays for them.
            checked_points(given.astype(np.float64))
        raise


def checked_weights(sample_weight: Any, X: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if not is_pandas(sample_weight, "Series"):
        return Axis("row", n_rows).amounts(np.asarray(sample_weight), "sample_weight")
    names = labels_of(X)[0]
    # Only a DataFrame has labels to align with.
    weights = sample_weight.to_numpy() if names is None else sample_weight
    return Axis("row", n_rows, names).amounts(weights, "sample_weight")
