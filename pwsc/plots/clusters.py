"""Clusters, balls, outliers and error ellipses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pwsc.core.arrays import Floats, Indices, as_floats
from pwsc.core.names import labels_of
from pwsc.core.result import Result
from pwsc.plots.canvas import (
    LEFT_OUT_COLOUR,
    at_most,
    axes_or_new,
    caption,
    colours,
    counted,
    crosses,
    marker_area,
    scatter,
)
from pwsc.plots.plane import Plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 50_000
_MOST_ELLIPSES = 400
_MOST_NUMBERED_CENTRES = 60
# Outliers further than this many widths of the clusters are left off, or the clusters would be one dot.
_FRAME_WIDTHS = 5


def plot_clusters(
    X: Any,
    labels: Any,
    centers: Any = None,
    *,
    scales: Any = 1.0,
    columns: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Points coloured by label, with -1 as outliers. Rows with a blank are not drawn.

    Above two dimensions they are projected on the principal components of the clustered rows of `X / scales`.
    """
    return _Picture(X, labels, scales, columns, ax).with_centres(centers).ax


def plot_balls(model: Any, X: Any, *, columns: Sequence[str] | None = None, ax: Axes | None = None) -> Axes:
    """Balls and outliers of a fitted `BallCoverClustering` or `BallCoverDetector`, or a `BallCover` result.

    Outlines are drawn only for the Euclidean metric. A projected ball may hide outliers that lie outside it.
    """
    balls = _balls_of(model, X)
    picture = _Picture(X, balls.labels, balls.scales, columns, ax)
    is_detector = hasattr(model, "decision_function")
    if balls.metric in ("euclidean", "l2"):
        shapes = np.multiply.outer(np.square(balls.radii), np.diag(picture.scales**2))
        edges = "0.3" if is_detector else colours(range(len(shapes)))
        picture.outline(balls.centres, shapes, edgecolors=edges, linewidths=0.5 if is_detector else 1.5)
    if not is_detector:
        return picture.with_centres(balls.centres).ax
    picture.crosses.set(color="tab:red", sizes=[20], zorder=3)  # Here they are what one looks for.
    outliers = counted(int(np.count_nonzero(balls.labels)), "outlier")
    picture.ax.set_title(f"{counted(len(balls.radii), 'ball')}, {outliers}")
    return picture.ax


def plot_uncertain(objects: Any, labels: Any = None, centers: Any = None, *, ax: Axes | None = None) -> Axes:
    """`UncertainObjects` at their means, with ellipses of one standard deviation on a sample of them."""
    labels = np.zeros(len(objects), np.int64) if labels is None else labels
    known = objects.mean[objects.known.all(axis=1)]
    scales = known.std(axis=0) if len(known) else np.ones(1)
    columns = None if objects.columns is None else [str(column) for column in objects.columns]
    picture = _Picture(objects.mean, labels, np.where(scales > 0, scales, 1.0), columns, ax)
    for rows, edges in ((picture.outliers, LEFT_OUT_COLOUR), (picture.members, None)):
        rows = at_most(rows, _MOST_ELLIPSES)
        if len(rows):
            style = {"edgecolors": edges or colours(picture.labels[rows]), "linewidths": 0.6, "alpha": 0.5}
            picture.outline(objects.mean[rows], objects[rows].covariances(), **style)
    return picture.with_centres(centers).ax


class _Balls(NamedTuple):
    centres: Floats
    radii: Floats
    labels: Indices
    scales: Any
    metric: Any


def _balls_of(model: Any, X: Any) -> _Balls:
    if isinstance(model, Result):
        problem: Any = model.problem
        centres = as_floats(X, "X")[problem.centres[model.chosen]]
        return _Balls(
            centres, problem.radii[model.chosen], model.labels, 1.0, problem.system.distances.metric
        )
    labels = model.predict(X)
    if hasattr(model, "decision_function"):  # A detector calls every normal row 1.
        labels = np.minimum(labels, 0)
    return _Balls(
        model.cluster_centers_, model.radii_, labels, model.scales_, getattr(model, "metric", "euclidean")
    )


class _Picture:
    """The points on their plane, to which centres and outlines can be added."""

    def __init__(
        self, X: Any, labels: Any, scales: Any, columns: Sequence[str] | None, ax: Axes | None
    ) -> None:
        points = as_floats(X, "X").reshape(len(X), -1)
        self.labels = np.asarray(labels, np.int64)
        if self.labels.shape != (len(points),):
            raise ValueError(
                f"there are {len(points):,} points, but labels has the shape {self.labels.shape}"
            )
        drawn = at_most(np.flatnonzero(np.isfinite(points).all(axis=1)), _MOST_POINTS)
        if len(drawn) == 0:
            raise ValueError("there is nothing to plot: every row has a blank")
        self.members, self.outliers = drawn[self.labels[drawn] >= 0], drawn[self.labels[drawn] < 0]
        self.scales = np.broadcast_to(as_floats(scales, "scales"), points.shape[1])
        names = columns or labels_of(X)[1] or [f"column {at + 1}" for at in range(points.shape[1])]
        core = self.members if len(self.members) else drawn
        self.plane = Plane.through(points[core], self.scales, [str(name) for name in names])
        self.ax = axes_or_new(ax)
        self._scatter(points, core)

    def with_centres(self, centres: Any) -> _Picture:
        if centres is None:
            return self
        places = self._places(centres)
        if len(places) > _MOST_NUMBERED_CENTRES:
            scatter(self.ax, places, s=25, marker="+", color="black", zorder=4)
            return self
        badge = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "linewidth": 0.5, "alpha": 0.85}
        for label, place in enumerate(places):
            self.ax.annotate(str(label), place, ha="center", va="center", size="x-small", bbox=badge)
        return self

    def outline(self, centres: Floats, shapes: Floats, **style: Any) -> None:
        from matplotlib.collections import EllipseCollection

        widths, heights, angles = self.plane.shadows(shapes)
        places = self._places(centres)
        if self.plane.is_line:
            ends = np.r_[places[:, 0] - widths / 2, places[:, 0] + widths / 2]
            self.ax.vlines(ends, 0, len(self.labels), colors=style.pop("edgecolors"), **style)
            return
        ellipses = EllipseCollection(
            widths, heights, angles, units="xy", offsets=places, offset_transform=self.ax.transData, **style
        )
        ellipses.set_facecolor("none")
        self.ax.add_collection(ellipses, autolim=False)

    def _places(self, points: Any, rows: Indices | None = None) -> Floats:
        places = self.plane.project(as_floats(points, "centers").reshape(-1, len(self.scales)))
        if self.plane.is_line:
            places[:, 1] = len(self.labels) / 2 if rows is None else rows
        return places

    def _scatter(self, points: Floats, core: Indices) -> None:
        members, outliers = (self._places(points[rows], rows) for rows in (self.members, self.outliers))
        area = marker_area(len(members) + len(outliers))
        self.crosses = crosses(self.ax, outliers, area)
        scatter(self.ax, members, s=area, color=colours(self.labels[self.members]), linewidths=0, zorder=2)
        n_clusters = len(np.unique(self.labels[self.labels >= 0]))
        n_outliers = int(np.count_nonzero((self.labels < 0) & np.isfinite(points).all(axis=1)))
        title = f"{counted(n_clusters, 'cluster')}, {counted(n_outliers, 'outlier')}"
        caption(self.ax, title, *self.plane.axis_names)
        self._frame(self._places(points[core], core), outliers)

    def _frame(self, core: Floats, outliers: Floats) -> None:
        widths, middle = np.ptp(core, axis=0), (core.min(axis=0) + core.max(axis=0)) / 2
        has_like_axes = len(self.scales) > 2 or (not self.plane.is_line and widths.max() < 5 * widths.min())
        reach = _FRAME_WIDTHS * (np.full(2, widths.max()) if has_like_axes else widths)
        in_frame = ((abs(outliers - middle) <= reach) | (reach == 0)).all(axis=1)
        if has_like_axes:
            self.ax.set_aspect("equal", adjustable="datalim" if in_frame.all() else "box")
        if not in_frame.all():
            shown = np.vstack([core, outliers[in_frame]])
            margin = 0.03 * np.where(reach > 0, reach, 1.0)
            low, high = shown.min(axis=0) - margin, shown.max(axis=0) + margin
            self.ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
            beyond = np.count_nonzero(((outliers < low) | (outliers > high)).any(axis=1))
            self.ax.text(
                1, 0, f"{beyond:,} beyond the frame", transform=self.ax.transAxes, ha="right", va="bottom"
            )
