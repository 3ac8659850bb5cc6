"""Checking the input of `UncertainObjects`, with errors that name the object and the column."""

from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

from pwsc.core.arrays import Flags, Floats, as_floats
from pwsc.core.names import Axis, is_pandas, labels_of

Labels: TypeAlias = Iterable[Hashable] | None

# Squares of anything larger, and their sums, overflow.
LARGEST = 1e150
_MATRIX_TOLERANCE = 1e-6
_SMALLEST_EIGENVALUE = 1e-12


class Cells:
    """The objects and columns of a family: those of its first table. A lone flat list is one column."""

    def __init__(self, columns: Labels, names: Labels, **parameters: Any) -> None:
        tables = {what: _as_table(values, what, flat_is_column=False) for what, values in parameters.items()}
        what = max(tables, key=lambda name: tables[name].ndim)
        first, shape = parameters[what], _as_table(tables[what], what).shape
        if len(shape) != 2 or 0 in shape:
            raise ValueError(f"{what} must be a table of objects x columns that is not empty, not {shape}")
        self._labels, self._what = labels_of(first), what
        self.objects = Axis("object", shape[0], self._labels[0] if names is None else names)
        self.columns = Axis("column", shape[1], self._labels[1] if columns is None else columns)
        self.shape = shape

    def read(self, values: Any, what: str) -> Floats:
        """A new objects x columns array, from a table, a value per column or one for all. NaN is let in."""
        table = _as_table(self._aligned(values, what), what, flat_is_column=self.shape[1] == 1)
        if table.shape not in (self.shape, (1, self.shape[1]), self.shape[1:], ()):
            raise ValueError(
                f"{what} has the shape {table.shape} but {self._what} has {self.shape}"
                + self._first_unmatched(table.shape)
            )
        table = np.array(np.broadcast_to(table, self.shape), order="C")
        self.refuse(np.abs(table) > LARGEST, table, f"{what} must be finite and at most {LARGEST:g}")
        return table

    def refuse(self, faulty: Flags, values: Floats, rule: str) -> None:
        if faulty.any():
            row, column = divmod(int(faulty.argmax()), self.shape[1])
            raise ValueError(f"{rule}, but {self.place(row, column)} has {values[row, column]:g}")

    def place(self, row: int, column: int) -> str:
        return f"{self.objects.label(row)}, {self.columns.label(column)}"

    def split_covariance(self, covariance: Any, mean: Floats) -> tuple[Floats, Floats]:
        """Standard deviations, and correlation matrices in which unknown and certain values stand alone."""
        matrices, (n_objects, n_columns) = as_floats(covariance, "covariance"), self.shape
        if matrices.shape not in ((n_objects, n_columns, n_columns), (n_columns, n_columns)):
            raise ValueError(
                f"covariance has the shape {matrices.shape}, but {n_objects} objects with {n_columns} "
                f"columns need {(n_objects, n_columns, n_columns)}"
                + self._first_unmatched(matrices.shape[:2] if matrices.ndim == 3 else ())
            )
        matrices = np.broadcast_to(matrices, (n_objects, n_columns, n_columns))
        variance = self.read(np.diagonal(matrices, axis1=1, axis2=2), "a variance")
        self.refuse(variance < 0, variance, "a covariance must be positive definite")
        std, known = np.sqrt(variance), ~np.isnan(mean + variance)
        with np.errstate(divide="ignore", invalid="ignore"):
            correlation = matrices / std[:, :, None] / std[:, None, :]
        correlation[(matrices == 0) | ~(known[:, :, None] & known[:, None, :])] = 0.0
        correlation[:, range(n_columns), range(n_columns)] = 1.0
        self._check_correlation(correlation)
        return std, (correlation + correlation.mT) / 2

    def _check_correlation(self, correlation: Floats) -> None:
        def refuse(faulty: Any, fault: str) -> None:
            if faulty.any():
                row, column = divmod(int(faulty.argmax()), self.shape[1])
                raise ValueError(
                    f"the covariance of {self.objects.label(row)} {fault}, at {self.columns.label(column)}"
                )

        refuse(np.isnan(correlation).any(axis=2), "is blank between two known values")
        refuse(np.isinf(correlation).any(axis=2), "is not positive definite")
        refuse((abs(correlation - correlation.mT) > _MATRIX_TOLERANCE).any(axis=2), "is not symmetric")
        faulty = np.zeros(self.shape, bool)
        for row in np.flatnonzero(np.linalg.eigvalsh(correlation)[:, 0] < _SMALLEST_EIGENVALUE)[:1]:
            corners = [correlation[row, :size, :size] for size in range(1, self.shape[1] + 1)]
            faulty[row] = [np.linalg.eigvalsh(corner)[0] < _SMALLEST_EIGENVALUE for corner in corners]
            faulty[row, -1] = True
        refuse(faulty, "is not positive definite")

    def _aligned(self, values: Any, what: str) -> Any:
        """Rows are matched by label. So are columns, unless they have names of their own, such as e_x."""
        rows, columns = self._labels
        if is_pandas(values, "Series") and columns is not None and set(values.index) == set(columns):
            return values[columns]
        if rows is None or columns is None or not is_pandas(values, "DataFrame"):
            return values
        if values.shape == self.shape and values.index.tolist() != rows:
            values = values.iloc[np.argsort(Axis("object", len(rows), rows).positions(values.index, what))]
        is_shuffled = values.columns.tolist() != columns and set(values.columns) == set(columns)
        return values[columns] if is_shuffled else values

    def _first_unmatched(self, shape: tuple[int, ...]) -> str:
        if len(shape) not in (1, 2) or shape == self.shape:
            return ""
        n_objects, n_columns = (self.shape[0], *shape)[-2:]
        if n_objects < self.shape[0]:
            return f": nothing is given for {self.place(n_objects, 0)}"
        if n_columns < self.shape[1]:
            return f": nothing is given for {self.place(0, n_columns)}"
        return (
            f": there is no object {self.shape[0]}"
            if n_objects > self.shape[0]
            else f": there is no column {self.shape[1]}"
        )


def _as_table(values: Any, what: str, flat_is_column: bool = True) -> Floats:
    if is_pandas(values, "DataFrame") or is_pandas(values, "Series"):
        values = _numbers_of_frame(values if values.ndim == 2 else values.to_frame(), what).reshape(
            values.shape
        )
    table = as_floats(values, what)
    return table[:, None] if table.ndim == 1 and flat_is_column else table


def _numbers_of_frame(frame: Any, what: str) -> Floats:
    import pandas as pd

    numbers = frame.apply(pd.to_numeric, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    for row, column in np.argwhere(np.isnan(numbers) & frame.notna().to_numpy(bool))[:1]:
        rows, columns = frame.index.tolist(), frame.columns.tolist()
        raise ValueError(
            f"{what} must hold only numbers, but object {rows[row]!r}, column {columns[column]!r} "
            f"has {frame.iat[row, column]!r}"
        )
    return np.asarray(numbers)
