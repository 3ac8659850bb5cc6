"""What `pwsc cluster` says, whether the rows were in memory or not."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pwsc import plots
from pwsc.cli.cluster_methods import Outcome
from pwsc.cli.dataset import Dataset
from pwsc.cli.report import Report, aligned
from pwsc.core.arrays import Indices
from pwsc.estimators.conventions import column_scales
from pwsc.plots.canvas import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COORDINATES_SHOWN = 6


class Clustering(NamedTuple):
    """`counts` has the number of outliers, then the size of each cluster. `chosen` are rows of the input."""

    method: str
    model: Any
    scaling: str | None
    counts: Indices
    chosen: Indices
    seconds: float

    def report(
        self, data: Dataset, write: Callable[[str], list[str]], draw: Callable[[Axes], object]
    ) -> Report:
        outcome, centres = Outcome.of(self.method, self.model), np.asarray(self.model.cluster_centers_)
        n_outliers, sizes, n_rows = int(self.counts[0]), self.counts[1:].tolist(), int(self.counts.sum())
        coordinates = dict(zip(data.names[:_COORDINATES_SHOWN], centres.T.tolist(), strict=False))
        lines = [*data.lines(), *([("scaled", self.scaling)] if self.scaling else [])]
        lines += [("outliers", f"{n_outliers:,} ({n_outliers / n_rows:.1%})"), *outcome.lines()]
        if len(data.names) > _COORDINATES_SHOWN:
            lines.append(("centres", f"the first {_COORDINATES_SHOWN} columns are shown; --json has all"))
        figures = {
            "chosen": self.chosen,
            "method": self.method,
            "scaled": bool(self.scaling),
            "seconds": self.seconds,
        }
        figures |= {"k": len(sizes), "sizes": sizes, "n_outliers": n_outliers, "centers": centres}
        return Report(
            title=f"{data.table.source.name}: {counted(n_rows, 'row')} in {counted(len(sizes), 'cluster')} "
            f"by {self.method}, {self.seconds:.3g} s",
            lines=lines,
            table=aligned(
                {"cluster": range(len(sizes)), "rows": sizes}
                | {f"{name} ": values for name, values in coordinates.items()}
            ),
            figures=outcome.figures() | figures | data.figures(),
            notes=[*data.notes(), *outcome.notes],
            write=write,
            draw=draw,
        )

    def draw(self, X: Any, labels: Indices, names: list[str], ax: Axes) -> None:
        model = self.model
        if self.method == "ball-cover":
            plots.plot_balls(model, X, columns=names, ax=ax)
        elif self.method == "uncertain":
            plots.plot_uncertain(X, labels, model.cluster_centers_, ax=ax)
        else:
            scales = column_scales(np.asarray(X)[labels >= 0]) if self.scaling else 1.0
            plots.plot_clusters(
                X,
                labels,
                model.cluster_centers_,
                scales=scales,
                columns=names,
                ax=ax,
            )


def label_counts(labels: Indices, n_clusters: int) -> Indices:
    return np.bincount(labels + 1, minlength=n_clusters + 1)
