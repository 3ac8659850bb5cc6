"""Chosen sites and the clients that they serve."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pwsc.core.arrays import Floats, as_floats
from pwsc.core.names import Axis, is_pandas, labels_of
from pwsc.core.result import Result
from pwsc.plots.canvas import (
    at_most,
    axes_or_new,
    caption,
    colours,
    counted,
    crosses,
    marker_area,
    scatter,
    shortened,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CLIENTS = 20_000
_MOST_NAMED_SITES = 40


def plot_sites(
    result: Result,
    clients: Any = None,
    sites: Any = None,
    *,
    geographic: bool | None = None,
    columns: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each client joined to its site. Crosses mark the clients that no site serves.

    Args:
        clients: Two coordinates for each client. A problem made from points brings its own.
        sites: The same for every candidate site. By default the sites are the clients.
        geographic: The coordinates are latitude and longitude in degrees. The default follows the metric.
    """
    from matplotlib.collections import LineCollection

    system: Any = result.problem.system
    if clients is None:
        if not hasattr(system, "points"):
            raise ValueError("this problem has no coordinates: give clients and sites, or use plot_loads")
        clients, sites = system.points, system.sites
    model = result.problem.model
    client_places = _coordinates(clients, model.elements)
    site_places = _coordinates(clients if sites is None else sites, model.sets)[result.chosen]
    ax = axes_or_new(ax)
    names = [str(name) for name in columns or labels_of(clients)[1] or ("x", "y")]
    if getattr(system, "metric", None) == "haversine" if geographic is None else geographic:
        client_places, site_places = _on_a_map(ax, client_places, site_places)
        names = ["longitude", "latitude"]
    else:
        ax.set_aspect("equal", adjustable="datalim")
    drawn = at_most(np.arange(len(client_places)), _MOST_CLIENTS)
    served, unserved = drawn[result.labels[drawn] >= 0], drawn[result.labels[drawn] < 0]
    labels, area = result.labels[served], marker_area(len(drawn))
    spokes = np.stack([client_places[served], site_places[labels]], axis=1)
    ax.add_collection(LineCollection(list(spokes), colors=colours(labels), linewidths=0.4, alpha=0.35))
    scatter(ax, client_places[served], s=area, color=colours(labels), linewidths=0, zorder=2)
    crosses(ax, client_places[unserved], area)
    scatter(ax, site_places, s=130, marker="*", color="black", edgecolors="white", linewidths=0.6, zorder=3)
    if len(site_places) <= _MOST_NAMED_SITES:
        _name_sites(ax, result, site_places)
    caption(ax, _title(result), *names[:2])
    return ax


def plot_loads(result: Result, *, ax: Axes | None = None) -> Axes:
    """A bar for what each chosen set serves, the largest first: for problems with no coordinates."""
    loads = result.per_set()["load"].sort_values(ascending=False, kind="stable")[:_MOST_NAMED_SITES]
    ax = axes_or_new(ax)
    ax.barh(range(len(loads)), loads.to_numpy())
    ax.set_yticks(range(len(loads)), list(map(shortened, loads.index)), parse_math=False)
    ax.invert_yaxis()
    system = result.problem.system
    load = f"{system.element_noun}s served" if result.problem.element_weights is None else "weight served"
    shown = f"the {len(loads)} busiest {system.set_noun}s" if len(loads) < len(result.chosen) else ""
    caption(ax, _title(result), load, shown)
    return ax


def _coordinates(places: Any, axis: Axis) -> Floats:
    if is_pandas(places, "DataFrame") and axis.is_named:
        places = np.column_stack([axis.align(column, "the coordinates") for _, column in places.items()])
    coordinates = as_floats(places, "the coordinates")
    if coordinates.shape != (axis.size, 2):
        raise ValueError(
            f"each of the {axis.size:,} {axis.noun}s needs two coordinates, but they have the shape "
            f"{coordinates.shape}; plot_clusters projects more dimensions"
        )
    return coordinates


def _on_a_map(ax: Axes, clients: Floats, sites: Floats) -> tuple[Floats, Floats]:
    """Longitude across. Places on both sides of the date line are kept together."""
    ax.set_aspect(1 / max(0.2, np.cos(np.radians(np.median(clients[:, 0])))), adjustable="datalim")
    clients, sites = clients[:, ::-1].copy(), sites[:, ::-1].copy()
    if np.ptp(clients[:, 0] % 360) < np.ptp(clients[:, 0]) - 1:
        clients[:, 0] %= 360
        sites[:, 0] %= 360
    return clients, sites


def _name_sites(ax: Axes, result: Result, places: Floats) -> None:
    backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 1}
    for name, place in zip(result.names, places, strict=True):
        ax.annotate(
            shortened(name),
            place,
            (5, 5),
            textcoords="offset points",
            size="small",
            bbox=backing,
            parse_math=False,
        )


def _title(result: Result) -> str:
    system, n_chosen = result.problem.system, len(result.chosen)
    served = f"{np.count_nonzero(result.labels >= 0):,} of {len(result.labels):,} {system.element_noun}s"
    return f"{counted(n_chosen, system.set_noun)} serving {served}"
