"""From repeated readings to their moments and standard scores."""

from typing import Any

import numpy as np

from pwsc.core.arrays import Floats, Indices, as_floats
from pwsc.core.block import starts_of
from pwsc.core.names import is_pandas, labels_of
from pwsc.problems.uncertain.checks import LARGEST, Cells, Labels
from pwsc.problems.uncertain.families import Readings


def read_readings(
    readings: Any, columns: Labels, names: Labels
) -> tuple[Cells, Floats, Floats, tuple[Readings, ...]]:
    """The layout, means, standard deviations and families of `readings[object][column]`."""
    own_names, own_columns = labels_of(readings)
    rows = readings.to_numpy() if is_pandas(readings, "DataFrame") else readings
    if not (hasattr(rows, "__len__") and all(hasattr(row, "__len__") for row in rows)):
        raise ValueError("readings must hold, for each object and each column, a list of numbers")
    cells = Cells(
        own_columns if columns is None else columns,
        own_names if names is None else names,
        readings=np.empty((len(rows), max(map(len, rows), default=0))),
    )
    mean, std, families = zip(
        *(_summarise(*_column(rows, column, cells)) for column in range(cells.shape[1])), strict=True
    )
    return cells, np.column_stack(mean), np.column_stack(std), families


def _column(rows: Any, column: int, cells: Cells) -> tuple[Indices, Floats]:
    """How many readings each object has in this column, and all of them in a row."""
    if isinstance(rows, np.ndarray) and rows.ndim == 3:
        values = as_floats(rows[:, column], "readings").ravel()
        owners = np.repeat(np.arange(len(rows)), rows.shape[2])
    else:
        lists = [_cell(row, column, cells.place(index, column)) for index, row in enumerate(rows)]
        values, owners = np.concatenate(lists), np.repeat(np.arange(len(lists)), list(map(len, lists)))
    for entry in np.flatnonzero(abs(values) > LARGEST)[:1]:
        place = cells.place(owners[entry], column)
        raise ValueError(
            f"readings must be finite and at most {LARGEST:g}, but {place} has {values[entry]:g}"
        )
    present = ~np.isnan(values)
    return np.bincount(owners[present], minlength=len(rows)), values[present]


def _cell(row: Any, column: int, place: str) -> Floats:
    if column >= len(row):
        raise ValueError(f"nothing is given for {place}; an empty list stands for no reading")
    values = np.atleast_1d(as_floats(row[column], f"the readings of {place}"))
    if values.ndim > 1:
        raise ValueError(f"the readings of {place} must be a flat list, not of the shape {values.shape}")
    return values


def _summarise(counts: Indices, values: Floats) -> tuple[Floats, Floats, Readings]:
    """The means, standard deviations and family of a column whose objects have `counts` of the `values`."""
    # An object with no reading gets a blank one, which makes its moments blank too.
    values = np.insert(values, starts_of(counts)[:-1][counts == 0], np.nan)
    counts = np.maximum(counts, 1)
    starts = starts_of(counts)
    firsts = starts[:-1]
    # Measured from the first reading, equal readings have a deviation of exactly 0.
    offsets = values - np.repeat(values[firsts], counts)
    mean_offset = np.add.reduceat(offsets, firsts) / counts
    offsets -= np.repeat(mean_offset, counts)
    std = np.sqrt(np.add.reduceat(offsets**2, firsts) / counts)
    divisors = np.repeat(std, counts)
    scores = np.divide(offsets, divisors, out=np.zeros(len(offsets)), where=divisors > 0)
    return values[firsts] + mean_offset, std, Readings(starts, scores)
