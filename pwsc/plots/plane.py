"""The plane on which points of any dimension are drawn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pwsc.core.arrays import Floats


class Plane(NamedTuple):
    """A point x is drawn at `(x - origin) @ basis`."""

    origin: Floats
    basis: Floats
    axis_names: tuple[str, str]

    @classmethod
    def through(cls, points: Floats, scales: Floats, columns: Sequence[str]) -> "Plane":
        """The columns themselves up to two; above that, the principal components of `points / scales`."""
        n_columns = len(columns)
        if n_columns <= 2:
            return cls(np.zeros(n_columns), np.eye(n_columns, 2), (columns[0], (*columns, "row")[1]))
        origin = points.mean(axis=0)
        scaled = (points - origin) / scales
        variances, directions = np.linalg.eigh(scaled.T @ scaled)
        shares = variances[::-1] / (variances.sum() or 1.0)
        first, second = (f"component {at + 1} ({abs(shares[at]):.0%} of the variance)" for at in (0, 1))
        return cls(origin, directions[:, :-3:-1] / scales[:, None], (first, second))

    @property
    def is_line(self) -> bool:
        return len(self.origin) == 1

    def project(self, points: Floats) -> Floats:
        return (points - self.origin) @ self.basis

    def shadows(self, shapes: Floats) -> tuple[Floats, Floats, Floats]:
        """The widths, heights and angles of the ellipses that ellipsoids (as covariances) cast."""
        variances, directions = np.linalg.eigh(self.basis.T @ shapes @ self.basis)
        heights, widths = 2 * np.sqrt(np.maximum(variances, 0.0)).T
        return widths, heights, np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1]))
