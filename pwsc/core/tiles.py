"""Finding near pairs in few dimensions, where most of the clients can be passed over by their position."""

import numpy as np

from pwsc.core.arrays import AnyArray, Flags, Floats
from pwsc.core.block import Block
from pwsc.core.compiled import lean_kernel

_TILE = 32


class Tiles:
    """The clients in small compact groups, each with its bounding box."""

    def __init__(self, clients: AnyArray) -> None:
        size, n_columns = clients.shape
        n_tiles = -(-size // _TILE)
        order, slab, cuts = np.arange(size), n_tiles, int(np.ceil(n_tiles ** (1 / n_columns)))
        for column in range(n_columns):  # Slabs along one axis, each cut into slabs along the next.
            order = order[np.lexsort((clients[order, column], np.arange(size) // (slab * _TILE)))]
            slab = cuts ** (n_columns - 1 - column)
        self._order = np.pad(order, (0, n_tiles * _TILE - size), "edge").astype(np.uint32)
        tiles = clients[self._order].astype(np.float64).reshape(n_tiles, _TILE, n_columns)
        self._coordinates = np.ascontiguousarray(tiles.transpose(0, 2, 1))
        self._boxes = np.ascontiguousarray(np.stack([tiles.min(axis=1).T, tiles.max(axis=1).T]))

    def within(self, squared_reach: Floats, sites: Floats) -> Block:
        """Each site's clients within their reach, in no order, with the exact squared distances."""
        reach = squared_reach.take(self._order)
        reach[len(squared_reach) :] = -np.inf
        is_near = np.empty((len(sites), len(self._coordinates)), bool)
        n_near = _mark_near_tiles(self._boxes, reach, sites, np.empty((2, len(self._coordinates))), is_near)
        room = n_near * _TILE
        block = Block(np.zeros(len(sites) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        _collect(self._coordinates, self._order, reach, sites, is_near, np.empty(_TILE), block)
        return block.trimmed()


@lean_kernel
def _mark_near_tiles(boxes: Floats, reach: Floats, sites: Floats, scratch: Floats, is_near: Flags) -> int:
    farthest, gaps, n_near = scratch[0], scratch[1], 0
    for tile in range(len(gaps)):
        longest = -np.inf
        for place in range(_TILE):
            longest = max(longest, reach[tile * _TILE + place])
        farthest[tile] = longest
    for row in range(len(sites)):
        for tile in range(len(gaps)):
            gaps[tile] = 0.0
        for column in range(sites.shape[1]):
            position, low, high = sites[row, column], boxes[0, column], boxes[1, column]
            for tile in range(len(gaps)):
                below, above = low[tile] - position, position - high[tile]
                gap = below if below > above else above
                gaps[tile] += gap * gap if gap > 0 else 0.0
        for tile in range(len(gaps)):
            is_near[row, tile] = gaps[tile] <= farthest[tile]
            n_near += gaps[tile] <= farthest[tile]
    return n_near


@lean_kernel
def _collect(
    coordinates: Floats,
    order: AnyArray,
    reach: Floats,
    sites: Floats,
    is_near: Flags,
    squares: Floats,
    block: Block,
) -> None:
    size = np.uint64(0)
    for row in range(len(sites)):
        for tile in range(len(coordinates)):
            if not is_near[row, tile]:
                continue
            for place in range(len(squares)):
                squares[place] = 0.0
            for column in range(sites.shape[1]):
                position, values = sites[row, column], coordinates[tile, column]
                for place in range(len(squares)):
                    squares[place] += (values[place] - position) * (values[place] - position)
            for place in range(_TILE):
                client = np.uint64(tile * _TILE + place)
                block.elements[size], block.weights[size] = order[client], squares[place]
                size += np.uint64(squares[place] <= reach[client])
        block.starts[row + 1] = size
