"""k-means with outliers, with the centres at data points."""

from typing import Any, Unpack

from pwsc.core.point_system import PointSystem
from pwsc.core.problem import Options, Problem


class KMeansOutliers(Problem):
    """Choose k points as centres, at the least total squared distance of all but the `outliers` worst points.

    Set i is the centre `X[i]`. Free centres cost at least half as much; `TrimmedKMeans` finds those.
    """

    system: PointSystem

    def __init__(self, X: Any, k: int | None = None, **options: Unpack[Options]) -> None:
        system = PointSystem(X, metric="sqeuclidean")
        system.set_noun = "centre"
        system.notes = ("centres are data points",)
        super().__init__(system, k, **options)

    @property
    def points(self) -> Any:
        return self.system.points
