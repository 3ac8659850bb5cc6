"""Trees over the elements of a set system, as arrays of parents in which the root has -1."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, Indices
from pwsc.core.block import Block
from pwsc.core.compiled import kernel
from pwsc.core.rows import Rows
from pwsc.core.threads import slices

_CHUNKS_PER_BATCH = 2


def euclidean_spanning_tree(points: AnyArray) -> Indices:
    """The minimum spanning tree by Prim's method, which measures each pair once and stores none."""
    from scipy.spatial.distance import cdist

    outside, names = np.array(points, np.float64), np.arange(len(points))
    reach, anchors = np.full(len(points), np.inf), np.zeros(len(points), np.int64)
    parents, newest = np.full(len(points), -1), 0
    for n_left in range(len(points) - 1, 0, -1):
        point, name = outside[newest, None].copy(), names[newest]
        for column in (outside, names, reach, anchors):
            column[newest] = column[n_left]
        squares = cdist(point, outside[:n_left], "sqeuclidean")[0]
        nearer = np.flatnonzero(squares < reach[:n_left])
        reach[nearer], anchors[nearer] = squares[nearer], name
        newest = int(reach[:n_left].argmin())
        parents[names[newest]] = anchors[newest]
    return parents


def spanning_tree(rows: Rows, homes: Indices, should_stop: Callable[[], bool] = lambda: False) -> Indices:
    """The heaviest spanning tree, where each set joins its home to each member by that member's weight.

    For points this is the minimum spanning tree. Borůvka's method reads the rows a few times and stores none.
    Pieces that no set joins, or that are still apart when it is told to stop, are put in a chain.
    """
    from scipy.cluster.hierarchy import DisjointSet

    n_elements = rows.system.n_elements
    pieces, edges = DisjointSet(range(n_elements)), []
    piece_of = np.arange(n_elements)
    while pieces.n_subsets > 1:
        heaviest, ends = np.full(n_elements, -np.inf), np.zeros((n_elements, 2), np.int64)
        for sets, block in _batches(rows, should_stop):
            _find_ways_out(block, homes[sets], piece_of, heaviest, ends)
        joining = [edge for edge in ends[heaviest > -np.inf].tolist() if pieces.merge(*edge)]
        if not joining:
            break
        edges += joining
        piece_of = np.array([pieces[element] for element in range(n_elements)])
    return parents_from_edges(n_elements, [*edges, *pairwise(np.unique(piece_of))])


def best_members(rows: Rows, should_stop: Callable[[], bool] = lambda: False) -> Indices:
    """Each set's member of highest weight, the middle one if several tie; element 0 for an empty set."""
    best = np.zeros(rows.system.n_sets, np.int64)
    for sets, block in _batches(rows, should_stop):
        _find_best_members(block, best[sets])
    return best


def parents_from_edges(n_vertices: int, edges: object) -> Indices:
    """Root the tree at vertex 0. A vertex that the edges do not reach gets -1 too."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import breadth_first_order

    ends = np.array(edges, np.int64).reshape(-1, 2)
    graph = coo_matrix((np.ones(len(ends)), tuple(ends.T)), shape=(n_vertices, n_vertices))
    parents: Indices = breadth_first_order(graph.tocsr(), 0, directed=False)[1].astype(np.int64)
    return np.maximum(parents, -1)


def _batches(rows: Rows, should_stop: Callable[[], bool]) -> Iterator[tuple[slice, Block]]:
    for sets in slices(rows.system.n_sets, _CHUNKS_PER_BATCH * rows.chunk_size):
        if should_stop():
            return
        yield sets, rows.whole(np.arange(sets.start, sets.stop))


@kernel
def _find_ways_out(block: Block, homes: Indices, piece_of: Indices, heaviest: Floats, ends: Indices) -> None:
    for row in range(len(homes)):
        home = homes[row]
        for entry in range(block.starts[row], block.starts[row + 1]):
            member, weight = block.elements[entry], block.weights[entry]
            if piece_of[member] != piece_of[home]:
                for piece in (piece_of[member], piece_of[home]):
                    if weight > heaviest[piece]:
                        heaviest[piece], ends[piece, 0], ends[piece, 1] = weight, home, member


@kernel
def _find_best_members(block: Block, best: Indices) -> None:
    for row in range(len(best)):
        highest, n_tied = -np.inf, 0
        for entry in range(block.starts[row], block.starts[row + 1]):
            if block.weights[entry] > highest:
                highest, n_tied = block.weights[entry], 0
            n_tied += block.weights[entry] == highest
        to_skip = n_tied // 2
        for entry in range(block.starts[row], block.starts[row + 1]):
            if block.weights[entry] == highest:
                if to_skip == 0:
                    best[row] = block.elements[entry]
                to_skip -= 1
