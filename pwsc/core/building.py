"""Set systems from mappings, matrices and cost tables."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from pwsc.core.arrays import LARGEST_VALUE, AnyArray, as_floats
from pwsc.core.block import Block, starts_of
from pwsc.core.dense_system import DenseSystem
from pwsc.core.memory import require_room_for
from pwsc.core.names import Axis, is_pandas, is_sparse, labels_of
from pwsc.core.sparse_system import SparseSystem
from pwsc.core.system import SetSystem

_SPARSE_DENSITY = 0.25
_DENSITY_PROBE_ROWS = 64


def system_from_sets(
    sets: Mapping[Any, Iterable[Any]] | Iterable[Iterable[Any]], generality: Any
) -> SetSystem:
    pairs = list(sets.items() if hasattr(sets, "items") else enumerate(sets))
    named = [name for name, _ in pairs] if hasattr(sets, "items") else None
    rows = [_weighted(name, members) for name, members in pairs]
    element_names = _ordered({element: None for row in rows for element in row})
    _require_content((len(rows), len(element_names)), "set", "element")
    for name in element_names:
        if name is None or isinstance(name, bool | np.bool_) or (isinstance(name, float) and np.isnan(name)):
            raise ValueError(f"{name} cannot be an element; for a table of weights or flags use from_matrix")
    position = {name: index for index, name in enumerate(element_names)}
    table = Block.of(
        starts_of([len(row) for row in rows]),
        [position[element] for row in rows for element in row],
        as_floats([weight for row in rows for weight in row.values()], "weights"),
    )
    set_axis = Axis("set", len(rows), named)
    system = SparseSystem(table, set_axis, Axis("element", len(position), element_names))
    system.generality = set_axis.amounts(generality, "generality", default=0.0)
    return system


def system_from_matrix(weights: Any, generality: Any) -> SetSystem:
    set_names, element_names = labels_of(weights)
    matrix = weights if is_sparse(weights) else as_matrix(weights, "weights")
    _require_content(matrix.shape, "set", "element")
    sets, elements = Axis("set", matrix.shape[0], set_names), Axis("element", matrix.shape[1], element_names)
    system: SetSystem
    if is_sparse(matrix):
        system = SparseSystem(_sparse_rows(matrix, drop_zeros=True), sets, elements)
    elif np.mean(matrix[:: 1 + len(matrix) // _DENSITY_PROBE_ROWS] != 0) < _SPARSE_DENSITY:
        rows, columns = np.nonzero(matrix)
        table = Block.of(starts_of(np.bincount(rows, minlength=sets.size)), columns, matrix[rows, columns])
        system = SparseSystem(table, sets, elements)
    else:
        system = DenseSystem(matrix, sets, elements, is_cost=False)
    system.generality = sets.amounts(generality, "generality", default=0.0)
    return system


def system_from_costs(
    cost: Any, site_noun: str = "site", client_noun: str = "client", least: float = -LARGEST_VALUE
) -> SetSystem:
    """From a clients x sites table. A cost that is inf, or missing from a sparse matrix, is out of reach."""
    client_names, site_names = labels_of(cost)
    matrix = cost if is_sparse(cost) else as_matrix(cost, "cost")
    _require_content(matrix.shape, client_noun, site_noun)
    sites, clients = (
        Axis(site_noun, matrix.shape[1], site_names),
        Axis(client_noun, matrix.shape[0], client_names),
    )
    if not is_sparse(matrix):
        return DenseSystem(matrix.T, sites, clients, is_cost=True, least=least)
    table = _sparse_rows(matrix.T, drop_zeros=False)
    reachable = table.weights != np.inf
    starts = starts_of(reachable)[table.starts]
    system = SparseSystem(
        Block(starts, table.elements[reachable], -table.weights[reachable]), sites, clients, floor=-np.inf
    )
    if table.weights.min(initial=least) < least:
        raise ValueError(f"a cost cannot be {table.weights.min():g}")
    system.is_cost = True
    return system


def as_matrix(values: Any, what: str) -> AnyArray:
    """A 2-D float array. float32 and float64 arrays are not copied."""
    if is_pandas(values, "DataFrame") and all(dtype.kind in "biuf" for dtype in values.dtypes):
        is_single = set(values.dtypes) == {np.dtype(np.float32)}
        values = values.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan)
    is_plain = isinstance(values, np.ndarray) and not isinstance(values, np.ma.MaskedArray)
    is_float = is_plain and values.dtype in (np.float32, np.float64)
    matrix = np.asarray(values) if is_float else as_floats(values, what)
    if matrix.size == 0:
        raise ValueError(f"{what} is empty")
    if matrix.ndim != 2:
        raise ValueError(f"{what} must be a table with 2 dimensions, not {matrix.ndim}")
    return matrix


def _sparse_rows(matrix: Any, drop_zeros: bool) -> Block:
    """Duplicate entries add up, as everywhere in scipy."""
    rows = matrix.tocsr()
    if not rows.has_canonical_format or (drop_zeros and not rows.data.min(initial=1) > 0):
        rows = rows.copy()
        rows.sum_duplicates()
        if drop_zeros:
            rows.eliminate_zeros()
    # Kernels trust the indices, so the caller must not be able to change them later.
    return Block.of(rows.indptr.copy(), rows.indices.copy(), as_floats(rows.data, "a sparse matrix"))


def _weighted(name: Hashable, members: Any) -> Mapping[Hashable, Any]:
    if is_pandas(members, "Series") and members.index.dtype.kind in "iu" and members.dtype.kind in "iuf":
        raise TypeError(
            f"set {name!r} is a Series of numbers, which could be its elements or their weights: "
            "pass its .tolist() or its .to_dict()"
        )
    if isinstance(members, Mapping) or (is_pandas(members, "Series") and members.dtype.kind in "iuf"):
        return dict(members.items())
    if isinstance(members, str) or not isinstance(members, Iterable):
        raise TypeError(f"set {name!r} must list its elements or map them to weights, but it is {members!r}")
    if isinstance(members, set | frozenset):
        members = sorted(members, key=repr)  # Hash order changes from one process to the next.
    return dict.fromkeys(members.tolist() if isinstance(members, np.ndarray) else members, 1.0)


def _ordered(elements: Iterable[Any]) -> list[Any]:
    """Integers ascend, so that elements 0..n-1 line up with arrays; other names keep their first order."""
    names = list(elements)
    return sorted(names) if all(isinstance(name, int | np.integer) for name in names) else names


def _require_content(shape: tuple[int, ...], row_noun: str, column_noun: str) -> None:
    if len(shape) != 2:
        raise ValueError(f"a table of {row_noun}s by {column_noun}s must have 2 dimensions, not {len(shape)}")
    if 0 in shape:
        raise ValueError(f"the problem is empty: it has no {column_noun if shape[0] else row_noun}s")
    require_room_for(*shape)
