"""Each point's nearest centre. Squared distances come from differences, so they are exact anywhere."""

import numpy as np

from pwsc.core.arrays import AnyArray, Floats, read_only
from pwsc.core.compiled import kernel, summing_kernel
from pwsc.core.euclidean import EuclideanPairs
from pwsc.core.threads import slices

_TILE = 128
_SCREENED_COLUMNS, _SCREENED_CELLS = 12, 1000
_CELLS_SCREENED_AT_ONCE = 250_000


def nearest_mean(points: AnyArray, centres: AnyArray) -> tuple[AnyArray, Floats]:
    points, centres = read_only(points), np.array(centres, np.float64, order="C")
    labels, costs = np.empty(len(points), np.int32), np.empty(len(points))
    if points.shape[1] < _SCREENED_COLUMNS or centres.size < _SCREENED_CELLS:
        _find_nearest(points, centres, np.zeros((points.shape[1] + 4, _TILE)), labels, costs)
        return labels, costs
    pairs = EuclideanPairs(centres, points)
    for rows in slices(len(points), 1 + _CELLS_SCREENED_AT_ONCE // sum(centres.shape)):
        estimates, _ = pairs.estimates(np.arange(rows.start, rows.stop))
        guesses = estimates.argmin(axis=1)
        _confirm_nearest(points[rows], centres, estimates, guesses, pairs.unit**2, labels[rows], costs[rows])
    return labels, costs


@kernel
def _find_nearest(
    points: AnyArray, centres: Floats, scratch: Floats, labels: AnyArray, costs: Floats
) -> None:
    """A tile of points is transposed into `scratch`, so that the loops vectorise over points at any width."""
    n_columns = points.shape[1]
    squares, least, nearest = scratch[-1], scratch[-2], scratch[-3]
    for start in range(0, len(points), _TILE):
        size = min(_TILE, len(points) - start)
        for place in range(size):
            least[place], nearest[place] = np.inf, 0
            for column in range(n_columns):
                scratch[column, place] = points[start + place, column]
        for centre in range(len(centres)):
            for column in range(0, n_columns, 2):
                # An odd last column is paired with a row of zeros.
                xs, ys, x = scratch[column], scratch[column + 1], centres[centre, column]
                y = centres[centre, column + 1] if column + 1 < n_columns else 0.0
                for place in range(size):
                    so_far = squares[place] if column else 0.0
                    squares[place] = so_far + ((xs[place] - x) ** 2 + (ys[place] - y) ** 2)
            for place in range(size):
                square, best, label = squares[place], least[place], nearest[place]
                nearest[place] = label + (centre - label) * (square < best)
                least[place] = min(best, square)
        for place in range(size):
            labels[start + place], costs[start + place] = nearest[place], least[place]


@summing_kernel
def _confirm_nearest(
    points: AnyArray,
    centres: Floats,
    estimates: AnyArray,
    guesses: AnyArray,
    squared_unit: float,
    labels: AnyArray,
    costs: Floats,
) -> None:
    """The estimates are never too high, so only centres estimated below the guess's true cost can beat it."""
    for row in range(len(points)):
        label = guesses[row]
        least = _squared_distance(points, row, centres, label)
        reach, n_rivals = np.float32(least / squared_unit * (1 + 1e-6) + 1e-30), 0
        for centre in range(len(centres)):
            n_rivals += estimates[row, centre] <= reach
        for centre in range(len(centres) if n_rivals > 1 else 0):
            if estimates[row, centre] <= reach:
                square = _squared_distance(points, row, centres, centre)
                if square < least:
                    least, label = square, centre
        labels[row], costs[row] = label, least


@summing_kernel
def _squared_distance(points: AnyArray, row: int, centres: Floats, centre: int) -> float:
    square = 0.0
    for column in range(points.shape[1]):
        square += (points[row, column] - centres[centre, column]) ** 2
    return square
