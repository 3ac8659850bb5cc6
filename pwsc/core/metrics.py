"""Points under a metric: checked once, and mapped to Euclidean space where the metric allows it."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pwsc.core.arrays import AnyArray, describe
from pwsc.core.building import as_matrix
from pwsc.core.names import Axis, is_sparse, labels_of

Metric: TypeAlias = str | Callable[..., float]

EARTH_RADIUS_KM = 6371.0088
_SMALLEST_EXTENT, _LARGEST_COORDINATE = 1e-140, 1e70


def checked_points(points: Any, what: str = "X") -> Any:
    """A finite 2-D float array or CSR matrix with a point per row. A flat list is one column."""
    row_names, column_names = labels_of(points)
    if is_sparse(points):
        matrix = points.tocsr().astype(np.float64)
        if 0 in matrix.shape:
            raise ValueError(f"{what} is empty")
    else:
        matrix = as_matrix(np.reshape(np.asarray(points), (-1, 1)) if np.ndim(points) == 1 else points, what)
    values = matrix.data if is_sparse(matrix) else matrix
    size = max(-float(values.min(initial=0.0)), float(values.max(initial=0.0)))
    if 0 < size < _SMALLEST_EXTENT and matrix.shape[0] > 1:
        raise ValueError(
            f"all of {what} is below {_SMALLEST_EXTENT:g} in size, too small to square; scale it up"
        )
    if not size <= _LARGEST_COORDINATE:
        first = int(np.argmin(np.abs(values, dtype=np.float64) <= _LARGEST_COORDINATE))
        row, column = (
            [axis[first] for axis in matrix.tocoo().coords]
            if is_sparse(matrix)
            else divmod(first, matrix.shape[1])
        )
        rows, columns = Axis("row", matrix.shape[0], row_names), Axis("column", matrix.shape[1], column_names)
        value = matrix[row, column]
        limit = f"; the limit is {_LARGEST_COORDINATE:g}" if np.isfinite(value) else ""
        text = f"{value:g}" if limit else describe(value)
        raise ValueError(f"{what} has {text} in {rows.label(row)}, {columns.label(column)}{limit}")
    return matrix


def has_latitude_last(points: Any) -> bool:
    """Whether a DataFrame's column names say so."""
    columns = list(getattr(points, "columns", ()))
    return len(columns) == 2 and str(columns[1]).strip().casefold().startswith("lat")


def check_column_order(points: Any, metric: Metric) -> None:
    if str(metric).startswith("haversine") and has_latitude_last(points):
        raise ValueError(f"haversine takes latitude and then longitude, not {list(points.columns)}")


def in_scikit_learn_terms(metric: Metric, points: Any) -> Metric:
    """scikit-learn's haversine takes radians; coordinates beyond their range can only be degrees."""
    if metric != "haversine" or points.shape[1] != 2:
        return metric
    latitude, longitude = abs(points).max(axis=0)
    return "haversine_radians" if latitude <= np.pi / 2 + 1e-6 and longitude <= 2 * np.pi else metric


def embedded(points: AnyArray, metric: str) -> AnyArray:
    """Points whose Euclidean distances rank pairs as `metric` does."""
    if metric == "cosine":
        norms = np.sqrt(np.einsum("ij,ij->i", points, points, dtype=np.float64))
        return np.asarray(points / np.where(norms > 0, norms, 1.0)[:, None])
    if metric.startswith("haversine"):
        return _on_unit_sphere(points.astype(np.float64), in_degrees=metric == "haversine")
    return points


def _on_unit_sphere(points: AnyArray, in_degrees: bool) -> AnyArray:
    if points.shape[1] != 2:
        raise ValueError(f"haversine needs two columns, latitude then longitude, not {points.shape[1]}")
    latitude, longitude = (np.radians(points) if in_degrees else points).T
    beyond_pole = np.abs(latitude) > np.pi / 2 + 1e-6
    if beyond_pole.any():
        row = int(np.argmax(beyond_pole))
        raise ValueError(
            f"row {row} has the latitude {points[row, 0]:g}, beyond a pole; latitude comes first"
        )
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
