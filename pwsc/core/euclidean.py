"""Finding near pairs in Euclidean space without a distance matrix.

A float32 matrix product gives each pair a squared distance that is certainly not too high. Only the pairs
that it lets through are measured exactly, so far-off data costs time and never accuracy.
"""

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, Indices, read_only
from pwsc.core.block import Block
from pwsc.core.compiled import kernel, summing_kernel
from pwsc.core.dense_filter import dense_entries_above
from pwsc.core.threads import single_threaded_blas
from pwsc.core.tiles import Tiles

_CENTRING_SAMPLE = 1024
_MOST_TILED_COLUMNS, _LEAST_TILED_POINTS = 3, 2000
_LARGEST_SAFE_SQUARE = 1e30
# An estimate is used as it is when its error is certainly below this share of it; typically it is far below.
_ROUGH_TOLERANCE = 1e-2


class EuclideanPairs:
    """Squared distances between sites and clients."""

    def __init__(self, clients: AnyArray, sites: AnyArray) -> None:
        dtype = np.result_type(clients, sites)
        self.clients = read_only(np.ascontiguousarray(clients, dtype))
        self.sites = self.clients if sites is clients else read_only(np.ascontiguousarray(sites, dtype))
        sample = self.clients[:: 1 + len(clients) // _CENTRING_SAMPLE].astype(np.float64)
        self._centre = np.median(sample, axis=0)
        self.unit = float(np.median(np.abs(sample - self._centre).max(axis=1))) or 1.0
        self._error_share = (clients.shape[1] + 8) * float(np.finfo(np.float32).eps)
        self._client_factors, self._client_errors = self._factors(self.clients)
        is_flat = (
            clients.shape[1] <= _MOST_TILED_COLUMNS and min(len(clients), len(sites)) >= _LEAST_TILED_POINTS
        )
        self._tiles = Tiles(self.clients) if is_flat else None
        self._largest_error = float(self._client_errors.max())

    def estimates(self, sites: Indices, clients: Indices | None = None) -> tuple[AnyArray, Floats]:
        """A row per site of squared distances in `unit`s that are not too high, and the sites' errors."""
        factors, site_errors = self._factors(self.sites[sites])
        factors[:, :-2] *= -2
        factors[:, -2:] = factors[:, :-3:-1].copy()
        client_factors = (
            self._client_factors if clients is None else self._client_factors.take(clients, axis=0)
        )
        with single_threaded_blas():
            return factors @ client_factors.T, site_errors

    def within(self, squared_reach: Floats, sites: Indices, exact: bool) -> Block:
        """Each site's clients within their reach, and maybe a few beyond it, with the squared distances."""
        if self._tiles and squared_reach.min() < np.inf:  # Whole rows keep the clients' order.
            return self._tiles.within(squared_reach, self.sites[sites].astype(np.float64))
        is_wanted = squared_reach >= 0
        clients = np.flatnonzero(is_wanted) if np.count_nonzero(is_wanted) < 0.7 * len(is_wanted) else None
        estimates, site_errors = self.estimates(sites, clients)
        # The tiny term lets through pairs whose squares underflow in float32.
        level = -((squared_reach if clients is None else squared_reach[clients]) / self.unit**2 + 1e-30)
        block = dense_entries_above(estimates, -1.0, level, np.arange(len(sites)))
        if clients is not None:
            block = block._replace(elements=clients.astype(np.uint32).take(block.elements))
        tolerance = 0.0 if exact else _ROUGH_TOLERANCE
        _measure(
            block, self.clients, self.sites, sites, self._client_errors, site_errors, tolerance, self.unit**2
        )
        return block

    def rough_gains(self, sites: Indices, reach: Floats, weights: Floats, is_root: bool) -> Floats | None:
        """Per site, the weighted sum of what its (squared) distances fall short of `reach` by.

        None if float32 is too coarse beside the typical reach.
        """
        unit = self.unit if is_root else self.unit**2
        estimates, site_errors = self.estimates(sites)
        probes = np.sort(reach[:: 1 + len(reach) // 64]) / unit
        typical_square = max(probes[len(probes) // 4], 0.0) ** (1 + is_root)
        if not (
            self._largest_error + site_errors.max() < _ROUGH_TOLERANCE * typical_square
            and reach.max() < 1e30 * unit
        ):
            return None
        gains, mean_weight = np.empty(len(sites)), weights.mean() or 1.0
        _sum_shortfalls(
            estimates,
            (reach / unit).astype(np.float32),
            (weights / mean_weight).astype(np.float32),
            is_root,
            gains,
        )
        return gains * unit * mean_weight

    def squared_span(self) -> float:
        """At least the squared distance of any pair."""
        low = np.minimum(self.clients.min(axis=0), self.sites.min(axis=0))
        return float(
            np.square(np.maximum(self.clients.max(axis=0), self.sites.max(axis=0)) - low, dtype=float).sum()
        )

    def _factors(self, points: AnyArray) -> tuple[AnyArray, Floats]:
        factors, errors = np.empty((len(points), points.shape[1] + 2), np.float32), np.empty(len(points))
        _fill_factors(read_only(points), self._centre, 1 / self.unit, self._error_share, factors, errors)
        return factors, errors


@summing_kernel
def _fill_factors(
    points: AnyArray, centre: Floats, scale: float, error_share: float, factors: AnyArray, errors: Floats
) -> None:
    """Rows (x, |x|² less its error, 1), whose product with (-2y, 1, |y|² less its error) is the estimate."""
    n_columns = points.shape[1]
    for row in range(len(points)):
        square = 0.0
        for column in range(n_columns):
            offset = (points[row, column] - centre[column]) * scale
            factors[row, column] = offset
            square += offset * offset
        errors[row] = error_share * square
        factors[row, n_columns], factors[row, n_columns + 1] = square - errors[row], 1.0
        if not square < _LARGEST_SAFE_SQUARE:  # It would overflow: make all its pairs pass.
            for column in range(n_columns):
                factors[row, column] = 0.0
            factors[row, n_columns] = -2 * _LARGEST_SAFE_SQUARE
            errors[row] = np.inf


@summing_kernel
def _measure(
    block: Block,
    clients: AnyArray,
    sites: AnyArray,
    site_of_row: Indices,
    client_errors: Floats,
    site_errors: Floats,
    tolerance: float,
    squared_unit: float,
) -> None:
    for row in range(len(site_of_row)):
        site = site_of_row[row]
        for entry in range(block.starts[row], block.starts[row + 1]):
            client, estimate = block.elements[entry], -block.weights[entry]
            error = client_errors[client] + site_errors[row]
            if error + 1e-30 < tolerance * estimate:
                block.weights[entry] = (estimate + error) * squared_unit
                continue
            square = 0.0
            for column in range(clients.shape[1]):
                offset = np.float64(clients[client, column]) - np.float64(sites[site, column])
                square += offset * offset
            block.weights[entry] = square


@summing_kernel
def _sum_shortfalls(
    squares: AnyArray, reach: AnyArray, weights: AnyArray, is_root: bool, gains: Floats
) -> None:
    zero = np.float32(0.0)
    for row in range(len(gains)):
        total = zero
        for client in range(len(reach)):
            square = squares[row, client] if squares[row, client] > zero else zero
            shortfall = reach[client] - (np.sqrt(square) if is_root else square)
            total += weights[client] * (shortfall if shortfall > zero else zero)
        gains[row] = total


@kernel
def keep_above(block: Block, level: Floats) -> None:
    """Drop, in place, the entries that do not exceed their level."""
    size, start = 0, 0
    for row in range(len(block.starts) - 1):
        for entry in range(start, block.starts[row + 1]):
            element, weight = block.elements[entry], block.weights[entry]
            block.elements[size], block.weights[size] = element, weight
            size += weight > level[element]
        start, block.starts[row + 1] = block.starts[row + 1], size
