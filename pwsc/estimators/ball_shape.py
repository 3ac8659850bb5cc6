"""Distances to the balls of a cover, measured by how the points spread within them."""

import numpy as np
from scipy.spatial.distance import cdist

from pwsc.core.arrays import Flags, Floats, Indices
from pwsc.core.threads import slices

# This share of the mean variance is added in every direction, so that flat ones do not count without limit.
_SHRINKAGE = 0.01
_CELLS_PER_CHUNK = 2_000_000


class BallShape:
    """The balls' means with their pooled covariance, kept as its main axes so that wide tables stay cheap.

    Points may have blanks (NaN); they are then measured on the columns that they have.
    """

    def __init__(self, groups: list[Floats]) -> None:
        self.means = np.array([group.mean(axis=0) for group in groups])
        offsets = np.concatenate([group - mean for group, mean in zip(groups, self.means, strict=True)])
        n_points, n_columns = offsets.shape
        variances, self._axes = _main_axes(offsets)
        # Few points in many columns say little about the covariance.
        added = (_SHRINKAGE + min(1.0, n_columns / n_points)) * (variances.sum() / n_columns) or 1.0
        self._unit, self._removed = np.sqrt(added), variances / (variances + added)

    def nearest(self, points: Floats) -> tuple[Indices, Floats]:
        """Each point's nearest ball and Mahalanobis distance, scaled up for blanks; NaN if all blank."""
        n_columns, n_blanks = points.shape[1], np.isnan(points).sum(axis=1)
        distances = cdist(self._whitened(points), self._whitened(self.means))
        for count in np.unique(n_blanks[(n_blanks > 0) & (n_blanks < n_columns)]).tolist():
            rows = np.flatnonzero(n_blanks == count)
            step = 1 + _CELLS_PER_CHUNK // (n_columns * max(count, len(self.means)))
            for chunk in slices(len(rows), step):
                some = points[rows[chunk]]
                offsets = self._completed(some[:, None] - self.means, np.isnan(some))
                lengths = np.linalg.norm(self._whitened(offsets), axis=2)
                distances[rows[chunk]] = lengths * np.sqrt(n_columns / (n_columns - count))
        return distances.argmin(axis=1), distances.min(axis=1)

    def blame(self, points: Floats, balls: Indices) -> Floats:
        """Each column's part in the squared distance from a point to its ball; 0 for a blank."""
        offsets, is_blank = points - self.means[balls], np.isnan(points)
        for row in np.flatnonzero(is_blank.any(axis=1)):
            offsets[row] = self._completed(offsets[None, None, row], is_blank[None, row])
        return np.where(is_blank, 0.0, offsets * self._damped(offsets, self._removed) / self._unit**2)

    def _whitened(self, offsets: Floats) -> Floats:
        return self._damped(offsets, 1 - np.sqrt(1 - self._removed)) / float(self._unit)

    def _damped(self, offsets: Floats, shares: Floats) -> Floats:
        """Less these shares of their parts along the axes."""
        return offsets - (offsets @ self._axes.T * shares) @ self._axes

    def _completed(self, offsets: Floats, is_blank: Flags) -> Floats:
        """Points x balls x columns, with the blanks (as many for each point) set to what the rest predicts.

        The distance is then the one that the covariance of the other columns gives.
        """
        blanks = is_blank.nonzero()[1].reshape(len(offsets), 1, -1)
        offsets, axes = np.where(is_blank[:, None], 0.0, offsets), self._axes.T[blanks[:, 0]]
        precisions = np.eye(blanks.shape[2]) - (axes * self._removed) @ axes.mT
        pulls = np.take_along_axis(self._damped(offsets, self._removed), blanks, axis=2)
        np.put_along_axis(offsets, blanks, -np.linalg.solve(precisions, pulls.mT).mT, axis=2)
        return offsets


def _main_axes(offsets: Floats) -> tuple[Floats, Floats]:
    """The variances along the principal axes, and those axes as rows. The faster way depends on the shape."""
    if offsets.shape[1] > len(offsets):
        _, lengths, axes = np.linalg.svd(offsets, full_matrices=False)
        return lengths**2 / len(offsets), axes
    variances, axes = np.linalg.eigh(offsets.T @ offsets / len(offsets))
    return np.maximum(variances, 0.0), axes.T
