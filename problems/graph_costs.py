"""The cost of serving the nodes of a graph from some of them, along shortest paths."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from pwsc.core.arrays import non_negative
from pwsc.core.dense_system import DenseSystem
from pwsc.core.memory import require_memory
from pwsc.core.names import Axis
from pwsc.core.system import SetSystem
from pwsc.core.threads import slices

# scipy's search cannot be interrupted, so it gets a few sites at a time.
_CELLS_PER_SEARCH = 500_000


def system_from_graph(graph: Any, weight: str | None, sites: Iterable[Hashable] | None) -> SetSystem:
    import networkx as nx
    from scipy.sparse.csgraph import dijkstra

    if not isinstance(graph, nx.Graph):
        raise TypeError(f"from_graph needs a networkx graph, not a {type(graph).__name__}")
    nodes = Axis("node", len(graph), list(graph))
    sources = np.arange(nodes.size) if sites is None else nodes.positions(sites, "sites")
    if len(sources) == 0:
        raise ValueError("the problem is empty: it has no sites")
    require_memory(
        8.0 * len(sources) * nodes.size,
        f"the table of paths from {nodes.size:,} nodes to {len(sources):,} sites",
        "name fewer candidates with sites=",
    )
    lengths = _reversed_edge_lengths(graph, weight)
    costs = np.empty((len(sources), nodes.size))
    for part in slices(len(sources), max(1, _CELLS_PER_SEARCH // nodes.size)):
        costs[part] = dijkstra(lengths, directed=graph.is_directed(), indices=sources[part])
    site_names = [nodes.names[source] for source in sources]
    return DenseSystem(costs, Axis("site", len(sources), site_names), nodes, is_cost=True)


def _reversed_edge_lengths(graph: Any, weight: str | None) -> Any:
    """A sparse matrix, heads by tails. Of parallel edges it keeps the shortest; networkx adds them up."""
    from scipy.sparse import csr_array

    edges = list(graph.edges(data=True))
    if edges and weight not in (None, "weight") and not any(weight in data for _, _, data in edges):
        raise ValueError(f"no edge has the attribute {weight!r}")
    position = {node: index for index, node in enumerate(graph)}
    shortest: dict[tuple[int, int], float] = {}
    for tail, head, data in edges:
        length = non_negative(data.get(weight, 1), f"the length of edge ({tail!r}, {head!r})")
        pair = position[head], position[tail]
        shortest[pair] = min(length, shortest.get(pair, np.inf))
    heads, tails = np.array(list(shortest), np.int32).reshape(-1, 2).T
    return csr_array((np.array(list(shortest.values())), (heads, tails)), shape=(len(graph), len(graph)))
