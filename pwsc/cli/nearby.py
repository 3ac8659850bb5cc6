"""Which places lie within a radius of each other, without measuring every pair."""

import numpy as np

from pwsc.core.block import Block
from pwsc.core.metrics import EARTH_RADIUS_KM
from pwsc.core.point_system import PointSystem
from pwsc.core.sparse_system import SparseSystem
from pwsc.core.threads import slices

_SITES_PER_BAND = 500
_ROUNDING_SLACK = 1.001


def places_within(places: PointSystem, radius: float) -> SparseSystem:
    """Each place as a site that holds the places near it. Those lie in a band of the first coordinate."""
    points, first = places.points, places.points[:, 0]
    margin = _ROUNDING_SLACK * (
        np.degrees(radius / EARTH_RADIUS_KM) if places.metric == "haversine" else radius
    )
    order, level = np.argsort(first), np.nextafter(-radius, -np.inf)
    blocks = []
    for part in slices(len(order), _SITES_PER_BAND):
        sites = order[part]
        band = np.flatnonzero((first >= first[sites[0]] - margin) & (first <= first[sites[-1]] + margin))
        local = PointSystem(points[band], points[sites], places.metric)
        near = local.entries_above(np.full(len(band), level), np.arange(len(sites)))
        blocks.append(Block.of(near.starts, band[near.elements], np.ones(len(near.elements))))
    in_file_order = Block.stack(blocks).above(np.zeros(len(points)), np.argsort(order))
    return SparseSystem(in_file_order, *places.axes())
