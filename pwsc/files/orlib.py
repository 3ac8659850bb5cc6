"""OR-Library's p-median, set-cover and facility-location files, and UflLib's simpler form of the last."""

import re
from typing import Any

import numpy as np

from pwsc import problems
from pwsc.core.arrays import Floats, Indices
from pwsc.core.memory import require_memory
from pwsc.core.problem import Problem
from pwsc.files.naming import named
from pwsc.files.number_stream import NumberStream, parse_numbers, positions

UFLLIB_TITLE = re.compile(r"\s*FILE\s*:.*", re.IGNORECASE)


def numbers_in(text: str) -> Floats:
    """The numbers of any of these formats. Some files hold the word "capacity" in place of that number."""
    return parse_numbers(
        UFLLIB_TITLE.sub("", text, 1) if UFLLIB_TITLE.match(text) else text.replace("capacity", "0")
    )


def read_pmed(stream: NumberStream) -> Problem:
    from scipy.sparse import csgraph, csr_array

    n_nodes = stream.size("the number of nodes")
    n_edges, k = stream.size("the number of edges", minimum=0), stream.size("the number of medians")
    edges = stream.table(n_edges, 3, f"the {n_edges:,} edges that the header promises")
    stream.finish()
    ends, lengths = np.sort(positions(edges[:, :2], n_nodes, "node")), edges[:, 2]
    if (lengths < 0).any():
        raise ValueError(f"edge {np.argmax(lengths < 0) + 1:,} has a negative length")
    require_memory(8.0 * n_nodes**2, f"the distance table of {n_nodes:,} nodes", "check the file's header")
    # Of a repeated edge the last counts: the published optima depend on it.
    last = n_edges - 1 - np.unique((ends[:, 0] * n_nodes + ends[:, 1])[::-1], return_index=True)[1]
    graph = csr_array((lengths[last], tuple(ends[last].T.astype(np.int32))), shape=(n_nodes, n_nodes))
    return named(problems.PMedian(csgraph.dijkstra(graph, directed=False).T, k))


def read_scp(stream: NumberStream) -> Problem:
    n_rows, n_columns = stream.size("the number of rows"), stream.size("the number of columns")
    costs = stream.take(n_columns, f"the costs of the {n_columns:,} columns that the header promises")
    _, starts, columns = stream.lists(n_rows, "row")
    stream.finish()
    return named(
        problems.SetCover(incidence(starts, positions(columns, n_columns, "column"), n_columns).T, costs)
    )


def read_rail(stream: NumberStream) -> Problem:
    n_rows, n_columns = stream.size("the number of rows"), stream.size("the number of columns")
    costs, starts, rows = stream.lists(n_columns, "column", n_leading=1)
    stream.finish()
    if n_rows > len(rows):
        raise ValueError(f"its header promises {n_rows:,} rows, but its columns cover at most {len(rows):,}")
    return named(problems.SetCover(incidence(starts, positions(rows, n_rows, "row"), n_rows), costs[:, 0]))


def read_cap(stream: NumberStream) -> Problem:
    """Capacities and demands are ignored: a cost is that of serving a client's whole demand."""
    n_sites, n_clients = stream.size("the number of sites"), stream.size("the number of clients")
    sites = stream.table(n_sites, 2, f"the {n_sites:,} sites that the header promises")
    clients = stream.table(n_clients, 1 + n_sites, f"the {n_clients:,} clients that the header promises")
    stream.finish()
    return named(problems.FacilityLocation(np.asfortranarray(clients[:, 1:]), sites[:, 1]))


def read_ufllib(stream: NumberStream) -> Problem:
    n_sites, n_clients = stream.size("the number of sites"), stream.size("the number of clients")
    stream.take(1, "the header")
    sites = stream.table(n_sites, 2 + n_clients, f"the {n_sites:,} sites that the header promises")
    stream.finish()
    if not np.array_equal(sites[:, 0], np.arange(1, n_sites + 1)):
        raise ValueError(f"its sites are not numbered 1 to {n_sites:,} in order")
    return named(problems.FacilityLocation(np.asfortranarray(sites[:, 2:].T), sites[:, 1]))


def incidence(starts: Indices, members: Indices, n_members: int) -> Any:
    """A sparse matrix of ones with a row per list. A member that is listed twice counts once."""
    from scipy.sparse import csr_array

    matrix = csr_array((np.ones(len(members)), members, starts), shape=(len(starts) - 1, n_members))
    matrix.sum_duplicates()
    matrix.data[:] = 1.0
    return matrix
