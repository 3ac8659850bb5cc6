"""Choose k sites so that the total cost of serving every client from its cheapest site is least."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Self, Unpack

from pwsc.core.building import system_from_costs
from pwsc.core.metrics import Metric, has_latitude_last
from pwsc.core.names import is_pandas
from pwsc.core.point_system import PointSystem
from pwsc.core.problem import Options, Problem
from pwsc.core.system import SetSystem
from pwsc.problems.graph_costs import system_from_graph


class PMedian(Problem):
    """The p-median problem. It takes the options of `Problem`; `element_weights` is each client's demand.

    Args:
        cost: A clients x sites array, DataFrame or sparse matrix. A cost that is inf, or missing from a
            sparse matrix, means that the site cannot serve the client; a stored 0 means that it is free.
        k: How many sites to open, forced ones included.
    """

    def __init__(self, cost: Any, k: int | None = None, **options: Unpack[Options]) -> None:
        super().__init__(cost if isinstance(cost, SetSystem) else system_from_costs(cost), k, **options)

    @classmethod
    def from_points(
        cls,
        X: Any,
        k: int | None = None,
        metric: Metric = "euclidean",
        sites: Any = None,
        metric_params: Mapping[str, Any] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Serve the rows of `X` from the rows of `sites`, by default `X` again. No matrix is stored.

        `metric` is any that scikit-learn knows, or a function of two points. "haversine" takes latitude
        and longitude in degrees, and gives kilometres; a DataFrame whose columns say so may have them in
        either order.
        """
        if metric == "haversine":
            X, sites = _latitude_first(X), _latitude_first(sites)
        system = PointSystem(X, _in_column_order_of(X, sites), metric, metric_params)
        if sites is None:
            system.notes = ("the sites are chosen among the given points",)
        return cls(system, k, **options)

    @classmethod
    def from_graph(
        cls,
        G: Any,
        k: int | None = None,
        weight: str | None = "weight",
        sites: Iterable[Hashable] | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Serve the nodes of a networkx graph from the nodes in `sites`, by default all of them.

        The cost is the shortest path from client to site. An edge without the attribute `weight` has
        length 1, as in networkx.
        """
        return cls(system_from_graph(G, weight, sites), k, **options)


def _latitude_first(points: Any) -> Any:
    return points.iloc[:, ::-1] if is_pandas(points, "DataFrame") and has_latitude_last(points) else points


def _in_column_order_of(points: Any, sites: Any) -> Any:
    if not (is_pandas(points, "DataFrame") and is_pandas(sites, "DataFrame")):
        return sites
    if set(sites.columns) != set(points.columns):
        raise ValueError(f"X has the columns {list(points.columns)}, but sites has {list(sites.columns)}")
    return sites[points.columns]
