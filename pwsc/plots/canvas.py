"""What all plots share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from pwsc.core.arrays import Floats, Indices
from pwsc.core.problem import Problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_OPTIONS: dict[str, Any] = {"figsize": (8, 6), "layout": "constrained"}
LEFT_OUT_COLOUR = "0.65"

_LONGEST_TEXT = 30


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    from matplotlib import pyplot

    new: Axes = pyplot.subplots(**FIGURE_OPTIONS)[1]
    return new


def caption(ax: Axes, title: str, x: str, y: str) -> None:
    """Column names may hold dollar signs, which matplotlib would read as a formula."""
    ax.set_title(title, parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)


def shortened(name: object) -> str:
    text = " ".join(str(name).split())
    return text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 3] + "..."


def colours(labels: Any) -> Floats:
    """Strong colours first, and no grey, which marks what is left out."""
    from matplotlib import colormaps

    shades = [shade for shade in (*range(0, 20, 2), *range(1, 20, 2)) if shade not in (14, 15)]
    return np.asarray(colormaps["tab20"](np.take(shades, np.asarray(labels, np.int64), mode="wrap")))


def at_most(rows: Indices, limit: int) -> Indices:
    """A repeatable sample, since more marks only slow the drawing."""
    return (
        rows if len(rows) <= limit else np.sort(np.random.default_rng(0).choice(rows, limit, replace=False))
    )


def scatter(ax: Axes, places: Floats, **style: Any) -> Any:
    return ax.scatter(places[:, 0], places[:, 1], **style)


def crosses(ax: Axes, places: Floats, area: float) -> Any:
    """The mark of what is left out."""
    return scatter(ax, places, s=1.5 * area, marker="x", color=LEFT_OUT_COLOUR, linewidths=0.7)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def marker_area(n_points: int) -> float:
    return float(np.clip(20_000 / max(n_points, 1), 2, 24))


def objective_name(problem: Problem) -> str:
    return "cost" if problem.system.is_cost else "objective"
