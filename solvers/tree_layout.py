"""A tree from the user, checked and put in the order in which the tree DP visits it."""

from typing import Any, NamedTuple

import numpy as np

from pwsc.core.arrays import Indices
from pwsc.core.names import Axis
from pwsc.core.spanning_tree import parents_from_edges


class Layout(NamedTuple):
    """Vertices are numbered in post-order, so the subtree of v is `first[v]` to v, and the root is last.

    The largest child comes first, which keeps the number of unfinished tables logarithmic.
    """

    elements: Indices
    """The element at each vertex."""
    parents: list[int]
    children: list[list[int]]
    first: Indices


def checked_parents(tree: Any, elements: Axis) -> Indices:
    """From an array of parents, or a networkx tree whose nodes are the elements (by name, if named)."""
    if hasattr(tree, "edges"):
        return _parents_of_graph(tree, elements)
    parents = element_indices(tree, elements.size, "a tree, given as parents,", -1, elements)
    if (n_roots := int((parents == -1).sum())) != 1:
        raise ValueError(f"a tree needs exactly one root, whose parent is -1, but this one has {n_roots}")
    below = np.flatnonzero(parents >= 0)
    _require_connected(parents_from_edges(elements.size, np.column_stack([below, parents[below]])), elements)
    return parents


def element_indices(values: Any, length: int, what: str, lowest: int, elements: Axis) -> Indices:
    indices = np.asarray(values)
    if indices.shape != (length,) or indices.dtype.kind not in "iu":
        raise ValueError(
            f"{what} must be {length} whole numbers, not {indices.dtype} of shape {indices.shape}"
        )
    if not lowest <= indices.min() <= indices.max() < elements.size:
        raise ValueError(f"{what} has an index out of range: they run from {lowest} to {elements.size - 1}")
    return indices.astype(np.int64)


def lay_out(parents: Indices) -> Layout:
    below: list[list[int]] = [[] for _ in parents]
    for element in np.flatnonzero(parents >= 0).tolist():
        below[parents[element]].append(element)
    top_down = [int(parents.argmin())]
    for element in top_down:
        top_down.extend(below[element])
    sizes = np.ones(len(parents), np.int64)
    for element in reversed(top_down[1:]):
        sizes[parents[element]] += sizes[element]
    first = np.zeros(len(parents), np.int64)
    for element in top_down:
        below[element].sort(key=lambda child: -sizes[child])
        start = first[element]
        for child in below[element]:
            first[child], start = start, start + sizes[child]
    vertex_of = first + sizes - 1
    elements = np.argsort(vertex_of)
    return Layout(
        elements,
        np.where(parents < 0, -1, vertex_of[parents])[elements].tolist(),
        [vertex_of[below[element]].tolist() for element in elements],
        first[elements],
    )


def _parents_of_graph(graph: Any, elements: Axis) -> Indices:
    nodes = list(graph)
    position = dict(zip(nodes, elements.positions(nodes, "the tree").tolist(), strict=True))
    parents = parents_from_edges(elements.size, [(position[u], position[v]) for u, v in graph.edges()])
    _require_connected(parents, elements)
    if graph.number_of_edges() >= elements.size:
        raise ValueError("the graph has a cycle, so it is no tree; see networkx.minimum_spanning_tree")
    return parents


def _require_connected(parents: Indices, elements: Axis) -> None:
    if (apart := np.flatnonzero(parents < 0)[1:]).size:
        raise ValueError(f"the tree does not connect {elements.label(apart[0])} to {elements.label(0)}")
